"""The best site of each matrix in each sequence."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from fastpwm._kernels import vector
from fastpwm.models.grid import RULED_OUT, GridMatrix
from fastpwm.parallel import ordered_map
from fastpwm.scanning.cutoffs import Cutoffs
from fastpwm.scanning.hits import Hits, MotifTable
from fastpwm.scanning.records import RecordTable, chunk_limits, whole_records
from fastpwm.sequences.chunks import Chunk, Source

#: An integer score, and 2 * start + strand. A sequence with no valid window has the score RULED_OUT.
SITE = np.dtype([("score", np.int32), ("place", np.int64)], align=True)


def best_sites(grids: Sequence[GridMatrix], source: Source, threads: int) -> Iterator[RecordTable]:
    """Tables of SITE, records x matrices. Among equal scores the first start wins, and then the plus strand."""

    def task(chunk: Chunk) -> tuple[Chunk, np.ndarray]:
        layout = vector.tiles.Layout(chunk.codes, chunk.bounds)
        shape = (len(grids), chunk.segments)
        scores, places = np.empty(shape, np.int32), np.empty(shape, np.int64)
        for grid, score, place in zip(grids, scores, places, strict=True):
            grid.kernel_scores.best(layout, score, place)
        sites = np.empty(shape, SITE)
        sites["score"], sites["place"] = np.where(places < 0, RULED_OUT, scores), places + 2 * chunk.origins
        return chunk, sites.T

    size, max_records = chunk_limits(len(grids))
    chunks = source.chunks(size, max(grid.matrix.width for grid in grids) - 1, max_records)
    return whole_records(ordered_map(task, chunks, threads), better_sites)


def better_sites(earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
    return np.where(later["score"] > earlier["score"], later, earlier)


def best_of_rows(chunk: Chunk, batches: Iterable[np.ndarray], matrices: int) -> np.ndarray:
    """A chunk's table of SITE, from the rows of the scan kernel. Only hits count."""
    keys = np.full(chunk.segments * matrices, RULED_OUT << 32, np.int64)
    for rows in batches:
        position, label, score = rows.T.astype(np.int64)
        segment = np.repeat(np.arange(chunk.segments), np.diff(position.searchsorted(chunk.bounds)))
        np.maximum.at(
            keys, segment * matrices + (label >> 1), (score << 32) + 2**32 - 1 - 2 * position - (label & 1)
        )
    keys = keys.reshape(-1, matrices)
    sites = np.empty(keys.shape, SITE)
    sites["score"], sites["place"] = (
        keys >> 32,
        (~keys & 2**32 - 1) + 2 * (chunk.origins - chunk.bounds[:-1])[:, None],
    )
    return sites


def hits_of_sites(table: RecordTable, cutoffs: Cutoffs, motifs: MotifTable) -> Hits:
    """The sites of a table that reach their thresholds."""
    segment, matrix = np.nonzero(table.values["score"] >= cutoffs.thresholds)
    score, place = table.values["score"][segment, matrix], table.values["place"][segment, matrix]
    hits = Hits(
        segment.astype(np.int32),
        place >> 1,
        matrix.astype(np.int32),
        (place & 1).astype(np.bool_),
        score * cutoffs.units[matrix],
        cutoffs.pvalues(matrix, score),
        motifs,
        table.labels,
        table.first_record,
        len(table.values),
    )
    return hits[np.argsort(segment << 40 | hits.start, kind="stable")]
