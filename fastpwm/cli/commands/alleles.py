"""fastpwm alleles"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from fastpwm.cli import options as shared
from fastpwm.cli.files import check_files
from fastpwm.cli.motif_input import load_motifs
from fastpwm.cli.variant_output import effect_options, write_effects
from fastpwm.scanning.variants.functions import allele_scorer


@click.command("alleles")
@click.argument("motifs")
@click.argument("ref", metavar="REF_SEQS", type=shared.INPUT)
@click.argument("alt", metavar="ALT_SEQS", type=shared.INPUT)
@effect_options(all=False)
def command(motifs: str, ref: str, alt: str, quiet: bool, **options: Any) -> None:
    """Compare the sites of MOTIFS in pairs of allele sequences.

    The records of the two FASTA files pair up in order. The table is that of `fastpwm variants`, for the
    stretch from each pair's first difference to its last.
    """
    library, output = load_motifs(motifs, options), options.pop("output")
    check_files([ref, alt, options["background"]], output)
    write_effects(allele_scorer(library, Path(ref), Path(alt), **options), output, quiet)
