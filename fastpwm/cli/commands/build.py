"""fastpwm build"""

from __future__ import annotations

from dataclasses import replace
from typing import Any, get_args

import click

from fastpwm.cli import options as shared
from fastpwm.cli.feedback import counted, say
from fastpwm.cli.motif_input import is_consensus, load_motifs
from fastpwm.cli.motif_output import background_option, to_option
from fastpwm.io.files import refuse_overwriting
from fastpwm.io.motifs.sites import read_sites
from fastpwm.io.motifs.writing import format_of, write_motifs
from fastpwm.models.build import Method, from_sites


@click.command("build", short_help="Build a motif from aligned sites or a consensus.")
@click.argument("sites")
@click.option(
    "--method",
    type=click.Choice(get_args(Method), case_sensitive=False),
    help="The matrix to build.  [default: counts]",
)
@background_option
@click.option(
    "--pseudocount",
    type=click.FloatRange(0),
    help="Total added to each position.  [default: 0.1 for methods that take logarithms, otherwise 0]",
)
@click.option(
    "--stringency",
    type=click.FloatRange(0, min_open=True),
    help="Berg and von Hippel's lambda, which divides energies.  [default: 1]",
)
@click.option(
    "--mismatches", type=click.IntRange(0), help="Mismatches allowed, for a consensus.  [default: 0]"
)
@click.option("--id", help="The motif's ID.  [default: from the file]")
@click.option("--name", help="The factor's name.")
@to_option("[default: from the output's extension, or else table]")
@shared.output
@shared.quiet
def command(
    sites: str, mismatches: int | None, to: str | None, output: str | None, quiet: bool, **options: Any
) -> None:
    """Build a motif from aligned sites or a consensus.

    SITES is FASTA, a file of one site a line with an optional weight, or IUPAC letters such as TGASTCA.
    """
    given = {key: value for key, value in options.items() if value is not None}
    if is_consensus(sites):
        if unused := given.keys() - {"id", "name"}:
            raise click.UsageError(f"--{min(unused)} goes with a file of sites, not with a consensus")
        motifs = [replace(motif, **given) for motif in load_motifs(sites, {"mismatches": mismatches})]
        origin = counted(len(motifs), "consensus word")
    elif mismatches is not None:
        raise click.UsageError("--mismatches goes with a consensus such as TGASTCA, not with a file of sites")
    else:
        refuse_overwriting(output, [sites])
        found = read_sites(sites)
        motifs = [from_sites(found.sites, found.weights, **{"id": found.id, "name": found.name, **given})]
        origin = counted(len(found.sites), "weighted site" if found.weights else "site")
    write_motifs(motifs, output, to or format_of(output) or "table", background=options["background"])
    say(f"Built {motifs[0].degenerate_consensus} ({motifs[0].kind}) from {origin}.", quiet)
