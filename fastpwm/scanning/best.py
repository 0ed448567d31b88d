"""The best site of each matrix in each segment of a chunk, from the score of every window."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastpwm._kernels import vector
from fastpwm.models.grid import GridMatrix
from fastpwm.sequences.chunks import Chunk

#: About how many sites become hits at a time.
BATCH_SIZE = 1 << 15


class BestSites(NamedTuple):
    """Tables of matrices x segments. Among equal scores the first start wins, and then the plus strand."""

    chunk: Chunk
    scores: NDArray[np.int32]
    places: NDArray[np.int64]  # 2 * start in the segment + strand; negative if there is no valid window

    @classmethod
    def of(cls, grids: Sequence[GridMatrix], chunk: Chunk) -> BestSites:
        layout = vector.tiles.Layout(chunk.codes, chunk.bounds)
        shape = (len(grids), chunk.segments)
        scores, places = np.empty(shape, np.int32), np.empty(shape, np.int64)
        for grid, score, place in zip(grids, scores, places, strict=True):
            grid.kernel_scores.best(layout, score, place)
        return cls(chunk, scores, places)

    def rows(self, thresholds: NDArray[np.int64]) -> Iterator[tuple[Chunk, NDArray[np.int32]]]:
        """The sites that reach their thresholds, as the scan kernel's rows, a few segments at a time."""
        step = BATCH_SIZE // len(thresholds) + 1
        for first in range(0, self.chunk.segments, step):
            part = self.chunk.between(first, first + step)
            scores, places = self.scores.T[first : first + step], self.places.T[first : first + step]
            segment, matrix = found = np.nonzero((scores >= thresholds) & (places >= 0))
            place = places[found]
            position = part.bounds[segment] + (place >> 1)
            rows = np.stack([position, 2 * matrix + (place & 1), scores[found]], axis=1, dtype=np.int32)
            yield part, rows.take(np.argsort(position << 32 | matrix), axis=0)
