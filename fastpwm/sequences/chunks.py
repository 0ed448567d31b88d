"""Streams of base codes, cut into the chunks that kernels work on."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastpwm.sequences.labels import Labels

UNKNOWN, NOT_A_BASE = 4, 8
#: About how many letters a source reads at a time.
PIECE_SIZE = 1 << 19

Codes = NDArray[np.uint8]


class Piece(NamedTuple):
    """The next stretch of a stream of codes, in which every record is followed by one UNKNOWN."""

    codes: Codes
    starts: NDArray[np.int64]  # of the records that begin here
    names: Labels | None  # of those records; None if they are only numbered
    progress: float | None = None  # the share of the input that has been read


@dataclass(slots=True)
class Chunk:
    """Consecutive *segments*, each a record or, at the chunk's ends, part of one.

    Segment i owns the windows that start in `codes[bounds[i]:bounds[i + 1]]`, and begins at position
    `origins[i]` of record number `first_record + i`. If the last record is `unfinished`, `codes` goes on past
    the last bound, far enough to complete its windows.
    """

    codes: Codes
    bounds: NDArray[np.int64]
    origins: NDArray[np.int64]
    first_record: int
    names: Labels | None
    unfinished: bool
    progress: float | None

    @property
    def stop(self) -> int:
        return int(self.bounds[-1])

    @property
    def segments(self) -> int:
        return len(self.origins)

    @property
    def finished(self) -> int:
        """How many records end in this chunk."""
        return self.segments - self.unfinished

    def between(self, first: int, last: int) -> Chunk:
        """The segments from `first` up to `last`, over the same codes."""
        return replace(
            self,
            bounds=self.bounds[first : last + 1],
            origins=self.origins[first:last],
            first_record=self.first_record + first,
            names=None if self.names is None else self.names.between(first, last),
            unfinished=self.unfinished and last >= self.segments,
        )


class Source(ABC):
    """Anything that sequences come from."""

    #: The `Regions` that the records are, if they come from a genome.
    regions: Any = None

    @abstractmethod
    def pieces(self) -> Iterator[Piece]: ...

    def repeatable(self) -> Source:
        """A source with the same records that can be read more than once."""
        return self

    def for_background(self) -> Source:
        """What an automatic background is estimated from. Reading it leaves this source readable."""
        return self.repeatable()

    def chunks(self, size: int, overlap: int, max_records: int = 1 << 16) -> Iterator[Chunk]:
        """Chunks of at most `size` window starts, for windows of up to `overlap` + 1 bases.

        A record is split only if it is longer than `size`, and then at multiples of `size`.
        """
        pieces = self.pieces()
        held = next(pieces, None)  # its starts always begin with 0
        record = origin = 0
        while held is not None:
            following = next(pieces, None)
            codes, starts, names, progress = held
            at = first = 0
            while at < len(codes) and (following is None or len(codes) - at > size + overlap):
                if len(codes) - at <= size and len(starts) - first <= max_records:
                    last, end = len(starts), len(codes)
                else:
                    last = min(int(starts.searchsorted(at + size, "right")) - 1, first + max_records)
                    end = int(starts[last])
                if unfinished := last == first:
                    end = at + size
                count = last - first + unfinished
                bounds = np.empty(count + 1, np.int64)
                np.subtract(starts[first : first + count], at, out=bounds[:-1])
                bounds[0], bounds[-1] = 0, end - at
                origins = np.zeros(count, np.int64)
                origins[0] = origin
                own_names = None if names is None else names.between(first, first + count)
                own_codes = codes[at : end + overlap * unfinished]
                yield Chunk(own_codes, bounds, origins, record, own_names, unfinished, progress)
                origin = origin + size if unfinished else 0
                at, record, first = end, record + last - first, last
            if following is None:
                return
            rest_names = None if names is None else names.between(first)
            rest = Piece(codes[at:], np.maximum(starts[first:] - at, 0), rest_names)
            held = join_pieces([rest, following])


def join_pieces(pieces: list[Piece]) -> Piece:
    starts, filled = [np.zeros(0, np.int64)], 0
    for piece in pieces:
        starts.append(piece.starts + filled)
        filled += len(piece.codes)
    named = [piece.names for piece in pieces if piece.names is not None]
    return Piece(
        np.concatenate([np.zeros(0, np.uint8), *(piece.codes for piece in pieces)]),
        np.concatenate(starts),
        Labels.concatenate(named) if named else None,
        pieces[-1].progress if pieces else None,
    )


def record_names(names: Labels | None, first: int, count: int) -> Labels:
    """`names`, or for records that have none their numbers, counted from 0."""
    return Labels.of(range(first, first + count)) if names is None else names
