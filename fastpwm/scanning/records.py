"""Results per chunk and segment, gathered into results per record."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from fastpwm.sequences.chunks import Chunk, record_names
from fastpwm.sequences.labels import Labels


class RecordTable(NamedTuple):
    """A row of `values` for each record from `first_record` on. It may be empty, inside a long record."""

    values: np.ndarray
    first_record: int
    labels: Labels | None
    progress: float | None

    @property
    def names(self) -> Labels:
        return record_names(self.labels, self.first_record, len(self.values))


def whole_records(
    results: Iterable[tuple[Chunk, np.ndarray]], merge: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> Iterator[RecordTable]:
    """A table per chunk, of the records that end there. `merge(earlier, later)` joins a record's parts."""
    carried = None
    for chunk, values in results:
        if carried is not None:
            values[0] = merge(carried, values[0])
        carried = values[-1].copy() if chunk.unfinished else None
        labels = None if chunk.names is None else chunk.names.between(0, chunk.finished)
        yield RecordTable(values[: chunk.finished], chunk.first_record, labels, chunk.progress)


def chunk_limits(matrices: int) -> tuple[int, int]:
    """The bases and records per chunk that keep a task short and its table small."""
    return (1 << 20) >> max((matrices - 1).bit_length() - 8, 0), min((1 << 19) // matrices + 1, 1 << 16)
