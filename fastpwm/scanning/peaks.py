"""The best site in each ChIP-seq peak, and its distance from the summit."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from fastpwm._kernels import vector
from fastpwm.io.bed import RegionsLike
from fastpwm.io.files import PathLike
from fastpwm.io.inputs import SequencesLike
from fastpwm.io.peaks import Peaks, read_peaks, whole_chunks
from fastpwm.models.background import BackgroundLike
from fastpwm.models.grid import grid_matrices
from fastpwm.models.library import Models
from fastpwm.models.score_matrix import DEFAULT_PSEUDOCOUNT
from fastpwm.parallel import ordered_map, thread_count
from fastpwm.scanning import hits
from fastpwm.scanning.composition import resolve_background
from fastpwm.scanning.cutoffs import Cutoffs, Rule
from fastpwm.scanning.output.columns import Columns, decoded
from fastpwm.scanning.records import chunk_limits
from fastpwm.sequences.chunks import Chunk
from fastpwm.sequences.intervals import Integers

COLUMNS = (*hits.COLUMNS, "peak", "distance", "good")


def stream_peak_sites(
    motifs: Models,
    peaks: Peaks,
    *,
    pvalue: float | None = None,
    score: float | None = None,
    relative: float | None = None,
    own_thresholds: bool = False,
    short_motifs: str = "best",
    background: BackgroundLike | PathLike = None,
    pseudocount: float = DEFAULT_PSEUDOCOUNT,
    strand: str | None = None,
    threads: int | None = None,
) -> Iterator[tuple[Integers, Columns]]:
    """The table of `peak_sites` in batches of whole peaks: each row's peak number, and coded columns."""
    rule, threads = Rule(pvalue, score, relative, own_thresholds, short_motifs), thread_count(threads)
    resolved = resolve_background(background, peaks.source)
    grids = grid_matrices(rule.scored(motifs), background=resolved, pseudocount=pseudocount, strand=strand)
    cutoffs, every_score = Cutoffs(grids, rule, threads), Cutoffs(grids, Rule(pvalue=1.0), threads)
    table, regions = hits.MotifTable([grid.matrix for grid in grids]), peaks.regions

    def task(chunk: Chunk) -> tuple[Integers, Columns]:
        numbers = chunk.first_record + np.arange(chunk.segments)
        layout = vector.tiles.Layout(chunk.codes, chunk.bounds)
        summits = regions.summit[numbers] - regions.start[numbers]
        best, at = (np.empty((len(grids), chunk.segments), dtype) for dtype in (np.int32, np.int64))
        for index, grid in enumerate(grids):
            # A short motif often has equal sites in a peak, and the first would pull distances leftwards.
            grid.kernel_scores.best(layout, best[index], at[index], summits)
        scores, places = best.T.ravel(), at.T.ravel()
        peak, matrix = np.repeat(numbers, len(grids)), np.tile(np.arange(len(grids)), chunk.segments)
        found, start, width = places >= 0, regions.start[peak] + (places >> 1), table.widths[matrix]
        names = regions.names.between(chunk.first_record, chunk.first_record + chunk.segments)
        pvalues = np.ones(len(peak))
        pvalues[found] = every_score.pvalues(matrix[found], scores[found])
        used, chrom = np.unique(regions.chrom_index[numbers], return_inverse=True)
        return peak, {
            "chrom": (regions.chrom_labels.take(used), chrom.repeat(len(grids))),
            "start": np.where(found, start, -1),
            "end": np.where(found, start + width, -1),
            "motif": (table.ids, matrix),
            "score": np.where(found, scores * cutoffs.units[matrix], -np.inf),
            "strand": (hits.STRANDS_OR_NONE, np.where(found, places & 1, 2)),
            "pvalue": pvalues,
            "name": (table.names, matrix),
            "peak": (names, peak - chunk.first_record),
            "distance": np.where(found, start + (width - 1) / 2 - regions.summit[peak], np.nan),
            "good": found & (scores >= cutoffs.thresholds[matrix]),
        }

    return ordered_map(task, whole_chunks(peaks.sequences, 1 << 18, chunk_limits(4 * len(grids))[1]), threads)


def peak_sites(
    motifs: Models,
    sequences: SequencesLike,
    *,
    regions: RegionsLike = None,
    width: int | None = None,
    mask_lowercase: bool = False,
    **options: Any,
) -> Any:
    """The best site of each motif in each peak, however weak, as a data frame in the peaks' order.

    Among equal sites, the one nearest the summit is taken. The columns are those of a hit table, and then
    `peak`, the peak's name; `distance`, from the summit to the site's middle, positive towards higher
    coordinates; and `good`, whether the site passes the threshold. The index holds each row's peak number. A
    peak with no valid window has the start and end -1, and the score minus infinity.

    Parameters
    ----------
    motifs
        A motif, a fitted model, or any number of them.
    sequences
        The peaks, in any form that `scan` takes; or with `regions`, a genome.
    regions : optional
        The peaks, in any form that `read_regions` takes. A narrowPeak file gives summits; otherwise a peak's
        summit is its middle.
    width : int, optional
        Search this many bases around each summit, instead of the whole peak.
    **options
        `pvalue` (default 1e-4), `score`, `relative`, `own_thresholds`, `short_motifs` (here "best" by
        default), `background`, `pseudocount`, `strand`, `mask_lowercase` and `threads`, as for `scan`.
    """
    import pandas as pd

    peaks = read_peaks(sequences, regions, width, mask_lowercase)
    numbers, batches = zip(*stream_peak_sites(motifs, peaks, **options), strict=True)
    columns = {key: np.concatenate([decoded(batch[key]) for batch in batches]) for key in COLUMNS}
    return pd.DataFrame(columns, np.concatenate(numbers))
