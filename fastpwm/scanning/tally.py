"""What a scan has read so far."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from fastpwm._kernels import vector
from fastpwm.sequences.chunks import Chunk


class Tally:
    """Counts the records and bases of the latest pass over a source, and reports the progress of them all."""

    def __init__(self, progress: Callable[[float | None], None], passes: int = 1) -> None:
        self._progress, self._passes, self._done = progress, passes, 0

    def watch(self, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
        self.records, self.length, self.bases = 0, 0, np.zeros(4, np.int64)
        for chunk in chunks:
            self.records += chunk.finished
            self.length += chunk.stop - chunk.finished
            self.bases += vector.letters.count_words(chunk.codes, chunk.stop, 1)
            self._progress(chunk.progress and (self._done + chunk.progress) / self._passes)
            yield chunk
        self._done += 1

    @property
    def gc(self) -> float:
        return float(self.bases[1:3].sum() / max(self.bases.sum(), 1))
