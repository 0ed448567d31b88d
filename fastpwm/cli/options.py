"""Options that mean the same in every command."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """One decorator for several options, which the help lists in this order."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def thresholds(*, short_motifs: str) -> Callable[[Command], Command]:
    """The options that say which sites pass, with the command's default for --short-motifs."""
    return together(
        click.option(
            "--pvalue", type=float, help="A site passes with at most this p-value.  [default: 1e-4]"
        ),
        click.option("--score", type=float, help="A site passes with at least this score, in bits."),
        click.option(
            "--relative", type=float, help="A site passes this far (0 to 1) from the worst score to the best."
        ),
        click.option(
            "--own-thresholds", is_flag=True, help="Use the thresholds in the motif file, as HOMER does."
        ),
        click.option(
            "--short-motifs",
            type=click.Choice(["skip", "best"]),
            default=short_motifs,
            show_default=True,
            help="For motifs that cannot reach the p-value: no site passes, or their best sites do.",
        ),
    )


#: A file to read, or "-" for standard input.
INPUT = click.Path(exists=True, dir_okay=False, allow_dash=True)

sequences = click.argument("sequences", metavar="SEQS", type=INPUT)
output = click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, allow_dash=True),
    help="Write here instead of standard output. The extension sets the compression.",
)
threads = click.option(
    "--threads", type=click.IntRange(1, 1024), help="Threads to use.  [default: the cores available]"
)
quiet = click.option("-q", "--quiet", is_flag=True, help="Show no progress and no summary.")
seed = click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Random seed.")
pseudocount = click.option(
    "--pseudocount",
    type=click.FloatRange(0),
    default=0.1,
    show_default=True,
    help="Total added to each position's counts, spread by the background.",
)
strand = click.option(
    "--strand",
    type=click.Choice(["both", "+", "-"]),
    help="Strands to scan.  [default: both, but + for RNA motifs]",
)
background = click.option(
    "--background",
    default="uniform",
    show_default=True,
    metavar="uniform|auto|A,C,G,T|FILE",
    help="Base frequencies: auto estimates them from the input, and FILE is a MEME background file.",
)
mask_lowercase = click.option(
    "--mask-lowercase", is_flag=True, help="Treat soft-masked (lower-case) bases as N."
)
scoring = together(background, pseudocount, strand, mask_lowercase)
regions = click.option(
    "--regions", type=INPUT, metavar="BED", help="Use only these regions of the sequences: BED or narrowPeak."
)
prior = click.option(
    "--prior",
    type=INPUT,
    metavar="BIGWIG|BED",
    help="Weigh each site by its mean accessibility: a bigWig file, or scored regions.",
)
