"""False discovery rates, from counts of the hits at each p-value rather than from the hits themselves."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fastpwm.models.grid import GridMatrix
from fastpwm.models.terms import Floats
from fastpwm.scanning.cutoffs import Cutoffs
from fastpwm.sequences.chunks import UNKNOWN, Chunk


def valid_windows(chunk: Chunk, widths: NDArray[np.int64]) -> NDArray[np.int64]:
    """For each width, how many of the chunk's windows hold no unknown base."""
    edges = np.flatnonzero(np.diff(chunk.codes != UNKNOWN, prepend=False, append=False))
    starts, ends = edges[::2], edges[1::2]
    return np.array([np.maximum(np.minimum(ends - w + 1, chunk.stop) - starts, 0).sum() for w in widths])


def qvalue_table(
    grids: Sequence[GridMatrix], cutoffs: Cutoffs, batches: Iterable[tuple[Chunk, NDArray[np.int32]]]
) -> Floats:
    """Benjamini and Hochberg's q-value for each entry of `cutoffs.tails`, from a whole scan's rows.

    Each matrix is corrected for its own tests: the valid windows on the strands that it scans.
    """
    widths, width_index = np.unique([grid.matrix.width for grid in grids], return_inverse=True)
    table, windows, counted = np.zeros(len(cutoffs.tails)), np.zeros(len(widths), np.int64), None
    for chunk, rows in batches:
        np.add.at(table, cutoffs.entries(rows[:, 1] >> 1, rows[:, 2]), 1.0)
        if chunk is not counted:
            windows += valid_windows(counted := chunk, widths)
    bounds = pairwise([*cutoffs.lookup[:, 2].tolist(), len(table)])
    for grid, index, (start, stop) in zip(grids, width_index, bounds, strict=True):
        expected, found = (
            cutoffs.tails[start:stop] * windows[index] * sum(grid.strands),
            table[start:stop].cumsum(),
        )
        rates = np.divide(expected, found, out=np.ones(stop - start), where=found > expected)
        table[start:stop] = np.minimum.accumulate(rates[::-1])[::-1]
    return table
