"""The options that the commands on peaks share."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from fastpwm.cli import options as shared
from fastpwm.cli.files import check_files
from fastpwm.cli.motif_input import motif_options

#: MOTIFS, SEQS, and the options that say what the peaks are and what a good site is.
peak_options = shared.together(
    click.argument("motifs"),
    shared.sequences,
    click.option(
        "--regions",
        type=shared.INPUT,
        metavar="BED",
        help="The peaks, if SEQS is a genome: BED or narrowPeak.",
    ),
    click.option(
        "--width", type=int, help="Use this many bases around each summit.  [default: the whole peak]"
    ),
    shared.thresholds(short_motifs="best"),
    shared.scoring,
    motif_options,
)


def peak_path(argument: str, options: dict[str, Any], *outputs: str | None) -> Path:
    """The path of SEQS, once it is clear that the files named in `options` can be read and are kept."""
    files = [argument, *map(options.get, ("regions", "background", "controls", "control_regions", "genome"))]
    check_files(files, *outputs)
    return Path(argument)
