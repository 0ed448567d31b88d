"""Scans written to files as they run."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from fastpwm._kernels import vector
from fastpwm.io.files import PathLike, open_output
from fastpwm.scanning.formats import FORMATS, format_name
from fastpwm.scanning.hits import Hits
from fastpwm.scanning.search import Search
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


def write_scan(search: Search, path: PathLike | None, format: str | None = None) -> int:
    """Write the hits and return their number. By default the file's extension sets the format."""
    encode, write, by_position = FORMATS[format_name(path, format)]
    counts = []

    def finish(hits: Hits) -> Any:
        counts.append(len(hits))
        return encode(hits)

    if by_position and search.source.regions is not None:
        from fastpwm.scanning.position_order import map_by_position

        blocks = map_by_position(search, finish)
    else:
        blocks = search.map(finish)
    with open_output(path) as stream:
        write(stream, search.no_hits(), blocks)
    return sum(counts)
