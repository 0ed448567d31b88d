"""fastpwm compare"""

from __future__ import annotations

from typing import Any

import click

from fastpwm.cli import options as shared
from fastpwm.cli.feedback import counted, say
from fastpwm.cli.motif_input import load_motifs, motif_options
from fastpwm.cli.motif_output import write_rows
from fastpwm.models.compare import Match, compare


@click.command("compare", short_help="Find which motifs of a library resemble yours.")
@click.argument("motifs_a")
@click.argument("motifs_b")
@click.option(
    "--top", type=click.IntRange(1), default=5, show_default=True, help="Matches to list per motif."
)
@click.option(
    "--min-similarity", type=click.FloatRange(-1, 1), default=-1.0, help="Leave out weaker matches."
)
@motif_options
@shared.output
@shared.quiet
def command(motifs_a: str, motifs_b: str, top: int, min_similarity: float, **options: Any) -> None:
    """For each motif of MOTIFS_A, list the most similar of MOTIFS_B with the best offset and strand.

    Similarity is a correlation of base frequencies, 1 for the same motif. --select, --kind and the like apply
    to MOTIFS_A; to use them on MOTIFS_B, pass it through `fastpwm convert` first.
    """
    queries = load_motifs(motifs_a, options)
    targets = load_motifs(motifs_b, options)
    matches = compare(queries, targets, top=top, min_similarity=min_similarity)
    write_rows(options["output"], Match._fields, matches)
    say(f"Compared {counted(len(queries), 'motif')} with {len(targets):,}.", options["quiet"])
