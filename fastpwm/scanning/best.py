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
    """Tables of SITE, records x matrices. Among equal scores the first start wins, then the plus strand."""
    size, max_records = site_limits(grids)
    chunks = source.chunks(size, max(grid.matrix.width for grid in grids) - 1, max_records)
    tables = ordered_map(lambda chunk: (chunk, sites_of_chunk(grids, chunk)), chunks, threads)
    return whole_records(tables, better_sites)


def site_limits(grids: Sequence[GridMatrix]) -> tuple[int, int]:
    return chunk_limits(len(grids))


def sites_of_chunk(grids: Sequence[GridMatrix], chunk: Chunk) -> np.ndarray:
    """A chunk's table of SITE, from the score of every window."""
    layout = vector.tiles.Layout(chunk.codes, chunk.bounds)
    shape = (len(grids), chunk.segments)
    scores, places = np.empty(shape, np.int32), np.empty(shape, np.int64)
    for grid, score, place in zip(grids, scores, places, strict=True):
        grid.kernel_scores.best(layout, score, place)
    sites = np.empty(shape, SITE)
    sites["score"], sites["place"] = np.where(places < 0, RULED_OUT, scores), places + 2 * chunk.origins
    return sites.T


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
    table = keys.reshape(-1, matrices)
    sites = np.empty(table.shape, SITE)
    sites["score"] = table >> 32
    sites["place"] = (~table & 2**32 - 1) + 2 * (chunk.origins - chunk.bounds[:-1])[:, None]
    return sites


def rows_of_sites(chunk: Chunk, sites: np.ndarray, cutoffs: Cutoffs) -> np.ndarray:
    """The sites of a chunk's table that reach their thresholds, as the scan kernel's rows."""
    segment, matrix = np.nonzero(sites["score"] >= cutoffs.thresholds)
    score, place = sites["score"][segment, matrix], sites["place"][segment, matrix]
    position = (place >> 1) + (chunk.bounds[:-1] - chunk.origins)[segment]
    rows = np.stack([position, 2 * matrix + (place & 1), score], axis=1, dtype=np.int32)
    return rows.take(np.argsort(position << 32 | np.arange(len(rows))), axis=0)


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
