"""The options that the commands on peaks share."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from fastpwm.cli import options as shared
from fastpwm.cli.motif_input import Command, motif_options
from fastpwm.io.files import refuse_overwriting

_OPTIONS = [
    click.argument("motifs"),
    click.argument("sequences", metavar="SEQS", type=shared.INPUT),
    click.option(
        "--regions",
        type=shared.INPUT,
        metavar="BED",
        help="The peaks, if SEQS is a genome: BED or narrowPeak.",
    ),
    click.option(
        "--width", type=int, help="Use this many bases around each summit.  [default: the whole peak]"
    ),
    click.option("--pvalue", type=float, help="A good site has at most this p-value.  [default: 1e-4]"),
    click.option("--score", type=float, help="A good site has at least this score, in bits."),
    click.option(
        "--relative", type=float, help="A good site is this far (0 to 1) from the worst score to the best."
    ),
    click.option(
        "--own-thresholds", is_flag=True, help="Use the thresholds in the motif file, as HOMER does."
    ),
    click.option(
        "--short-motifs",
        type=click.Choice(["skip", "best"]),
        default="best",
        show_default=True,
        help="For motifs that cannot reach the p-value: no good site, or their best sites.",
    ),
    shared.background,
    shared.pseudocount,
    shared.strand,
    shared.mask_lowercase,
    motif_options,
]


def peak_options(command: Command) -> Command:
    """Add MOTIFS, SEQS, and the options that say what the peaks are and what a good site is."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def peak_path(argument: str, options: dict[str, Any], *outputs: str | None) -> Path:
    """The path of SEQS, once it is clear that the files named in `options` can be read and are kept."""
    files = [argument, *map(options.get, ("regions", "background", "controls", "control_regions", "genome"))]
    if files.count("-") > 1:
        raise click.UsageError("only one file can be read from standard input")
    for output in outputs:
        refuse_overwriting(output, files)
    return Path(argument)
