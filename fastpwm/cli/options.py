"""Options that mean the same in every command."""

from __future__ import annotations

import click

#: A file to read, or "-" for standard input.
INPUT = click.Path(exists=True, dir_okay=False, allow_dash=True)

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
regions = click.option(
    "--regions", type=INPUT, metavar="BED", help="Use only these regions of the sequences: BED or narrowPeak."
)
prior = click.option(
    "--prior",
    type=INPUT,
    metavar="BIGWIG|BED",
    help="Weigh each site by its mean accessibility: a bigWig file, or scored regions.",
)
