"""Half-open intervals, as columns of starts and ends."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from fastpwm.sequences.labels import offsets

Integers = NDArray[np.int64]


def spread(firsts: Integers, counts: Integers) -> tuple[Integers, Integers]:
    """For each i in turn, the pairs of i and each of the `counts[i]` numbers from `firsts[i]` on."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) + (firsts - offsets(counts)[:-1])[owners]


def overlaps(
    starts: Integers, ends: Integers, tile_starts: Integers, tile_ends: Integers
) -> tuple[Integers, Integers, Integers, Integers]:
    """Each overlap of an interval with a tile: both their numbers, its start and its size.

    The tiles are in order and do not overlap each other.
    """
    firsts = tile_ends.searchsorted(starts, "right")
    interval, tile = spread(firsts, np.where(ends > starts, tile_starts.searchsorted(ends) - firsts, 0))
    start = np.maximum(starts[interval], tile_starts[tile])
    return interval, tile, start, np.minimum(ends[interval], tile_ends[tile]) - start


def groups(keys: NDArray[np.integer]) -> list[tuple[int, Integers]]:
    """Each distinct key, in order, with the places that hold it."""
    order = np.argsort(keys, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
    return [(int(keys[part[0]]), part) for part in parts if len(part)]
