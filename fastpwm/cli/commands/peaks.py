"""fastpwm peaks"""

from __future__ import annotations

from typing import Any

import click
import numpy as np

from fastpwm.cli import options as shared
from fastpwm.cli.feedback import counted, progress_bar, say
from fastpwm.cli.motif_input import load_motifs
from fastpwm.cli.peak_input import peak_options, peak_path
from fastpwm.io import text
from fastpwm.io.bed import Regions
from fastpwm.io.files import open_output
from fastpwm.io.peaks import read_peaks
from fastpwm.scanning.output.columns import as_lines
from fastpwm.scanning.peaks import COLUMNS, stream_peak_sites


@click.command("peaks", short_help="Find the best site in each ChIP-seq peak.")
@peak_options
@click.option(
    "--without-site",
    type=click.Path(dir_okay=False),
    metavar="BED",
    help="Also write the peaks that have no good site of any motif: candidates for indirect binding.",
)
@shared.output
@shared.threads
@shared.quiet
def command(motifs: str, sequences: str, without_site: str | None, quiet: bool, **options: Any) -> None:
    """Find the best site in each ChIP-seq peak, and its distance from the summit.

    SEQS holds the peaks, or with --regions is a genome. Writes a row per peak and motif, however weak the
    site; the column `good` is 1 if it passes the threshold.
    """
    if without_site:
        load_motifs(motifs, options | {"output": without_site})  # refuses to overwrite a motif file
    library, output = load_motifs(motifs, options), options.pop("output")
    path = peak_path(sequences, options, output, without_site)
    peaks = read_peaks(path, *map(options.pop, ("regions", "width", "mask_lowercase")))
    batches = stream_peak_sites(library, peaks, **options)
    count = len(peaks.sequences)
    nearest, searched = np.full(count, np.inf), np.zeros(count, bool)
    with progress_bar("Searching", quiet) as progress, open_output(output) as stream:
        stream.write(text.header(*COLUMNS))
        for peak, batch in batches:
            stream.write(as_lines(batch).data)
            good = batch["good"]
            np.minimum.at(nearest, peak[good], np.abs(batch["distance"][good]))
            searched[peak[batch["start"] >= 0]] = True
            progress(peak[-1] / count)
        found = np.isfinite(nearest)
        if without_site:
            _write_bed(peaks.regions.take(searched & ~found), without_site)
    summary = f"{found.sum():,} of {counted(count, 'peak')} ({found.mean():.0%}) have a good site"
    summary += f", at a median of {np.median(nearest[found]):g} bases from the summit" if found.any() else ""
    say(summary + f"; {count - searched.sum():,} have no valid window" * (not searched.all()), quiet)


def _write_bed(regions: Regions, path: str) -> None:
    chroms = text.labelled(regions.chrom_labels, regions.chrom_index)
    with open_output(path) as stream:
        places = text.integers(regions.start), text.integers(regions.end)
        stream.write(text.tab_separated(chroms, *places, text.labelled(regions.names)).data)
