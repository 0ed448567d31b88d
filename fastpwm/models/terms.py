"""A value for every site of a fixed width: one term per base, plus terms for pairs of bases."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastpwm.errors import InputError

BASES = "ACGT"
MAX_WIDTH = 200
#: How many earlier columns may be waiting for their partner at once. Exact sums cost 4 to this power.
MAX_OPEN_PAIRS = 5

Floats = NDArray[np.float64]


class Trellis(NamedTuple):
    """All sites as paths. Reading base b at column c in state s adds `values[c, s, b]` and leads to
    `targets[c, s, b]`. Paths start and end in state 0; a state remembers the bases that pairs still need."""

    values: Floats
    targets: NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class Terms:
    """The additive form shared by scores and energies.

    Parameters
    ----------
    singles : (width, 4) array
        One value per column and base, in the order A, C, G, T.
    pairs : mapping of (i, j) to (4, 4) array
        For 0-based columns i < j, one value per base at i (rows) and base at j.
    """

    singles: Floats
    pairs: Mapping[tuple[int, int], Floats] = field(default_factory=dict)

    def __post_init__(self) -> None:
        singles = checked_matrix(self.singles)
        pairs = {}
        for (i, j), table in sorted(self.pairs.items()):
            if not 0 <= i < j < len(singles):
                raise InputError(f"pair ({i}, {j}) must name two columns, 0 <= i < j < {len(singles)}")
            pairs[int(i), int(j)] = table = checked_matrix(table)
            if len(table) != 4:
                raise InputError(f"pair ({i}, {j}) has shape {table.shape}; expected (4, 4)")
        object.__setattr__(self, "singles", singles)
        object.__setattr__(self, "pairs", pairs)

    @property
    def width(self) -> int:
        return len(self.singles)

    def __mul__(self, factor: float) -> Terms:
        return Terms(self.singles * factor, {at: table * factor for at, table in self.pairs.items()})

    def __neg__(self) -> Terms:
        return self * -1.0

    def __add__(self, constant: float) -> Terms:
        """Add a constant to every site's value, spread evenly over the columns."""
        return Terms(self.singles + constant / self.width, self.pairs)

    def reverse_complement(self) -> Terms:
        """The terms that give each site the value of its reverse complement."""
        last = self.width - 1
        pairs = {(last - j, last - i): table[::-1, ::-1].T for (i, j), table in self.pairs.items()}
        return Terms(self.singles[::-1, ::-1], pairs)

    def evaluate(self, sites: NDArray[np.integer]) -> Floats:
        """The value of each row of base codes (0 to 3) in `sites`, of shape (..., width)."""
        values = self.singles[np.arange(self.width), sites].sum(axis=-1)
        for (i, j), table in self.pairs.items():
            values = values + table[sites[..., i], sites[..., j]]
        return values

    @cached_property
    def trellis(self) -> Trellis:
        if not self.pairs:
            return Trellis(self.singles[:, None, :], np.zeros((self.width, 1, 4), np.int32))
        waiting = [sorted({i for i, j in self.pairs if i < c <= j}) for c in range(self.width + 1)]
        depth = max(map(len, waiting))
        if depth > MAX_OPEN_PAIRS:
            raise InputError(f"{depth} pair terms span one column; the limit is {MAX_OPEN_PAIRS}")
        states = np.arange(4**depth)[:, None]
        values = np.repeat(self.singles[:, None, :], len(states), axis=1)
        targets = np.zeros(values.shape, np.int32)
        for c in range(self.width):
            base_at = {i: states >> 2 * k & 3 for k, i in enumerate(waiting[c])} | {c: np.arange(4)[None, :]}
            for i in waiting[c]:
                if (i, c) in self.pairs:
                    values[c] += self.pairs[i, c][base_at[i], base_at[c]]
            for k, i in enumerate(waiting[c + 1]):
                targets[c] += base_at[i] << 2 * k
        return Trellis(values, targets)

    def best_site(self) -> tuple[str, float]:
        """The site of highest value (the first in alphabetical order among ties), and that value."""
        values, targets = self.trellis
        totals = np.empty_like(values)
        rest = np.zeros(values.shape[1])
        for c in reversed(range(self.width)):
            totals[c] = values[c] + rest[targets[c]]
            rest = totals[c].max(axis=1)
        letters, state = [], 0
        for c in range(self.width):
            base = totals[c, state].argmax()
            letters.append(BASES[base])
            state = targets[c, state, base]
        return "".join(letters), float(rest[0])

    def log_mean_exp(self, frequencies: Floats) -> float:
        """ln of the mean of e^value over all 4^width sites, their bases drawn independently."""
        values, targets = self.trellis
        rest = np.zeros(values.shape[1])
        for c in reversed(range(self.width)):
            rest = np.logaddexp.reduce(values[c] + np.log(frequencies) + rest[targets[c]], axis=1)
        return float(rest[0])


def checked_matrix(values: ArrayLike, columns: int = 4) -> Floats:
    """A read-only float copy of a matrix with one row per position, free of NaN."""
    try:
        matrix = np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"expected a matrix of numbers with {columns} values per position") from None
    if matrix.ndim != 2 or matrix.shape[1] != columns or not len(matrix):
        raise InputError(f"found a matrix of shape {matrix.shape}; expected (width, {columns})")
    if len(matrix) > MAX_WIDTH:
        raise InputError(f"found {len(matrix)} positions; the limit is {MAX_WIDTH}")
    if np.isnan(matrix).any():
        raise InputError(f"position {np.isnan(matrix).any(axis=1).argmax() + 1} holds NaN; expected numbers")
    matrix.flags.writeable = False
    return matrix
