"""A set of sequences held in memory, at one byte per base."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastpwm._kernels import columns
from fastpwm.errors import InputError
from fastpwm.sequences.chunks import UNKNOWN, Codes, Piece, Source, join_pieces, record_names
from fastpwm.sequences.labels import Labels, offsets, take_ranges
from fastpwm.sequences.memory import MemorySource, decode


@dataclass(frozen=True, eq=False)
class Sequences(Source):
    """Encoded sequences, which every function takes without encoding them again.

    Sequence i is `codes[bounds[i]:bounds[i + 1] - 1]`, and one UNKNOWN follows it.
    """

    codes: Codes
    bounds: NDArray[np.int64]
    labels: Labels | None = None

    @classmethod
    def collect(cls, source: Source) -> Sequences:
        if isinstance(source, Sequences):
            return source
        whole = join_pieces(list(source.pieces()))
        return cls(whole.codes, np.append(whole.starts, len(whole.codes)), whole.names)

    @classmethod
    def from_matrix(cls, codes: NDArray[np.integer], labels: Labels | None = None) -> Sequences:
        """From codes 0 to 4, of shape (sequences, length)."""
        padded = np.full((len(codes), codes.shape[1] + 1), UNKNOWN, np.uint8)
        padded[:, :-1] = codes
        return cls(padded.ravel(), np.arange(len(codes) + 1, dtype=np.int64) * padded.shape[1], labels)

    @classmethod
    def concatenate(cls, parts: Iterable[Sequences]) -> Sequences:
        """The parts in order. Names are kept if every part has them."""
        parts = list(parts)
        whole = join_pieces([piece for part in parts for piece in part.pieces()])
        named = all(part.labels is not None for part in parts)
        return cls(whole.codes, np.append(whole.starts, len(whole.codes)), whole.names if named else None)

    def pieces(self) -> Iterator[Piece]:
        yield Piece(self.codes, self.bounds[:-1], self.labels)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, index: int) -> str:
        index = range(len(self))[index]
        return decode(self.codes[self.bounds[index] : self.bounds[index + 1] - 1])

    def __iter__(self) -> Iterator[str]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return f"<Sequences: {len(self):,}, with {len(self.codes) - len(self):,} bases>"

    @property
    def names(self) -> Labels:
        return record_names(self.labels, 0, len(self))

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.bounds) - 1

    def take(self, which: ArrayLike | slice) -> Sequences:
        """The sequences chosen by indices, a Boolean mask or a slice."""
        indices = np.arange(len(self))[which]  # type: ignore[index]
        labels = None if self.labels is None else self.labels.take(indices)
        return Sequences(*take_ranges(self.codes, self.bounds, indices), labels)

    def matrix(self) -> Codes:
        """A view of the codes with shape (sequences, length), for sequences of one length."""
        lengths = self.lengths
        if (other := np.flatnonzero(lengths != lengths[:1])).size:
            first, different = self.names.take(np.array([0, other[0]]))
            raise InputError(
                f"sequence {different} has {lengths[other[0]]} bases and sequence {first} has {lengths[0]}; "
                "expected aligned sequences of one length"
            )
        return self.codes.reshape(len(self), -1 if len(self) else 1)[:, :-1]

    def with_flanks(self, left: str = "", right: str = "") -> Sequences:
        """Each sequence between two constant ones."""
        if not left and not right:
            return self
        flanks = Sequences.collect(MemorySource({"left flank": left, "right flank": right}))
        end, (before, after) = len(self.codes), flanks.lengths
        starts = np.tile(np.array([end, 0, end + before + 1]), (len(self), 1))
        lengths = np.tile(np.array([before, 0, after + 1]), (len(self), 1))
        starts[:, 1], lengths[:, 1] = self.bounds[:-1], self.lengths
        bounds = offsets(lengths.ravel())
        codes = columns.gather_ranges(np.concatenate([self.codes, flanks.codes]), starts.ravel(), bounds)
        return Sequences(codes, bounds[::3].copy(), self.labels)
