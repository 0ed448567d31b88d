"""Many short strings, held without a Python object each."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fastpwm._kernels import columns


@dataclass(frozen=True, eq=False)
class Labels:
    """Label i is the UTF-8 text `joined[bounds[i]:bounds[i + 1]]`."""

    joined: bytes
    bounds: NDArray[np.int64]

    @classmethod
    def of(cls, labels: Iterable[object]) -> Labels:
        texts = list(map(str, labels))
        joined = "".join(texts)
        sizes = map(len, texts if joined.isascii() else (text.encode(errors="replace") for text in texts))
        return cls(joined.encode(errors="replace"), offsets(np.fromiter(sizes, np.int64, len(texts))))

    @classmethod
    def concatenate(cls, parts: Iterable[Labels]) -> Labels:
        parts = list(parts)
        lengths = np.concatenate([np.zeros(0, np.int64), *(np.diff(part.bounds) for part in parts)])
        return cls(b"".join(part.joined for part in parts), offsets(lengths))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __iter__(self) -> Iterator[str]:
        return (self.joined[a:b].decode(errors="replace") for a, b in pairwise(self.bounds.tolist()))

    def between(self, start: int, stop: int | None = None) -> Labels:
        bounds = self.bounds[start : None if stop is None else stop + 1]
        return Labels(self.joined[bounds[0] : bounds[-1]], bounds - bounds[0])

    def take(self, indices: NDArray[np.integer]) -> Labels:
        joined, bounds = take_ranges(np.frombuffer(self.joined, np.uint8), self.bounds, indices)
        return Labels(joined.tobytes(), bounds)

    def factorized(self) -> tuple[Labels, NDArray[np.int32]]:
        """The distinct labels, and each label's place among them."""
        places: dict[str, int] = {}
        codes = np.fromiter((places.setdefault(label, len(places)) for label in self), np.int32, len(self))
        return Labels.of(places), codes

    def array(self) -> NDArray[np.object_]:
        return np.fromiter(self, object, len(self))


def offsets(lengths: NDArray[np.integer]) -> NDArray[np.int64]:
    """Where items of these lengths start when laid end to end, and last their total."""
    bounds = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=bounds[1:])
    return bounds


def take_ranges(
    values: NDArray[np.uint8], bounds: NDArray[np.int64], indices: NDArray[np.integer]
) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """The chosen ranges of `values` laid end to end, and their new bounds."""
    starts = bounds[:-1][indices]
    taken = offsets(bounds[1:][indices] - starts)
    return columns.gather_ranges(values, starts, taken), taken
