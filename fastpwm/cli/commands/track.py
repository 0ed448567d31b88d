"""fastpwm track"""

from __future__ import annotations

from typing import Any

import click

from fastpwm.cli import options as shared
from fastpwm.cli.feedback import counted, progress_bar, say
from fastpwm.cli.motif_input import load_motifs, motif_options
from fastpwm.io.tracks import FORMATS
from fastpwm.scanning.track import track


@click.command("track", short_help="Write scores or occupancy along a genome.")
@click.argument("motifs")
@click.argument("genome", type=shared.INPUT)
@click.option(
    "--value",
    type=click.Choice(["score", "occupancy"]),
    help="Log2 odds, or the expected number of bound sites.  [default: score, without --mu or --prior]",
)
@click.option("--mu", type=float, help="The chemical potential, in kT from the best site.  [default: 0]")
@click.option("--bin-size", type=int, default=1, show_default=True, help="Bases per interval.")
@click.option(
    "--anchor",
    type=click.Choice(["start", "middle"]),
    default="start",
    show_default=True,
    help="The base of a window that holds its value; the start is the leftmost on either strand.",
)
@click.option("--minimum", type=float, help="Leave out intervals with a lower value.")
@shared.regions
@shared.prior
@shared.scoring
@motif_options
@click.option(
    "--format",
    type=click.Choice(FORMATS, case_sensitive=False),
    help="[default: bigwig for .bw and .bigwig, or else bedgraph]",
)
@shared.output
@shared.threads
@shared.quiet
def command(motifs: str, genome: str, quiet: bool, **options: Any) -> None:
    """Write the score or occupancy along GENOME, as bigWig or bedGraph.

    Strands, several motifs and the bases of a bin are combined by the highest score, or the sum of the
    occupancies. Positions with no valid window are left out.
    """
    library = load_motifs(motifs, options)
    with progress_bar("Writing", quiet) as progress:
        rows = track(library, genome, progress=progress, **options)
    what = library[0].id if len(library) == 1 else f"{len(library):,} motifs combined (--select picks one)"
    say(f"{counted(rows, 'interval')} for {what}", quiet)
