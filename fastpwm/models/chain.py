"""Terms in the arrays that kernels take."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastpwm.errors import InputError
from fastpwm.models.terms import Floats, Terms

#: Whether the forward and the reverse strand count.
Strands = tuple[bool, bool]

_STRANDS: dict[str, Strands] = {"both": (True, True), "+": (True, False), "-": (False, True)}
_NO_COLUMNS, _NO_PAIRS = np.zeros((2, 0, 2), np.int32), np.zeros((2, 0, 16))


def as_strands(strand: str | None, *, rna: bool = False) -> Strands:
    if strand is not None and strand not in tuple(_STRANDS):  # a saved fit may hold anything
        raise InputError(f"found the strand {strand!r}; expected 'both', '+' or '-'")
    return _STRANDS[strand or ("+" if rna else "both")]


class Chain(NamedTuple):
    """A matrix and its reverse complement. A pair of bases has the index first + 4 * second."""

    steps: Floats  # (2, width, 4) by base, or with adjacent pairs (2, width, 16) by base and next base
    columns: NDArray[np.int32]  # (2, n, 2): the columns of pairs that are not adjacent
    distant: Floats  # (2, n, 16): their values

    @classmethod
    def of(cls, terms: Terms) -> Chain:
        steps = np.empty((2, terms.width, 4))
        steps[0], steps[1] = terms.singles, terms.singles[::-1, ::-1]
        if not terms.pairs:
            return cls(steps, _NO_COLUMNS, _NO_PAIRS)
        if any(j == i + 1 for i, j in terms.pairs):
            steps = np.tile(steps, 4)
        last, columns, distant = terms.width - 1, [], []
        for (i, j), table in terms.pairs.items():
            forward, reverse = table.T.ravel(), table.ravel()[::-1]
            if j == i + 1:
                steps[0, i] += forward
                steps[1, last - j] += reverse
            else:
                columns.append([(i, j), (last - j, last - i)])
                distant.append([forward, reverse])
        return cls(
            steps,
            np.array(columns, np.int32).reshape(-1, 2, 2).swapaxes(0, 1).copy(),
            np.array(distant, np.float64).reshape(-1, 2, 16).swapaxes(0, 1).copy(),
        )

    def losses(self) -> tuple[Chain, float]:
        """Terms of 0 or more, and a bound, such that a site's value is the bound minus its losses.

        The bound is the best site's value unless there are distant pairs.
        """
        if self.steps.shape[2] == 4:
            highest = self.steps.max(axis=2, keepdims=True)
            steps, bound = highest - self.steps, float(highest[0].sum())
        else:
            totals = self.steps.reshape(2, -1, 4, 4).copy()  # strand, column, next base, base
            rest = np.zeros((2, totals.shape[1] + 1, 4))  # the best from a column on, given its base
            for column in reversed(range(totals.shape[1])):
                totals[:, column] += rest[:, column + 1, :, None]
                rest[:, column] = totals[:, column].max(axis=1)
            bound = float(rest[0, 0].max())
            rest[:, 0] = rest[:, 0].max(axis=1, keepdims=True)
            steps = np.full(totals.shape, np.inf)
            np.subtract(rest[:, :-1, None, :], totals, out=steps, where=totals > -np.inf)
        if not self.distant.size:
            return Chain(steps.reshape(self.steps.shape), self.columns, self.distant), bound
        highest = self.distant.max(axis=2, keepdims=True)
        losses = Chain(steps.reshape(self.steps.shape), self.columns, highest - self.distant)
        return losses, bound + float(highest[0].sum())


@lru_cache(maxsize=64)
def feature_routes(width: int, pairs: tuple[tuple[int, int], ...]) -> NDArray[np.int32]:
    """Rows of (value of a chain, term that is part of it), which carry derivatives back to the terms.

    Values are numbered through `steps` and then `distant`, and terms through the singles and then the pairs.
    """
    numbers = np.arange(1.0, 1 + 4 * width + 16 * len(pairs))
    singles, tables = numbers[: 4 * width].reshape(-1, 4), numbers[4 * width :].reshape(-1, 4, 4)
    routes = []
    # A value holds at most one single and one pair, so a chain of either kind's numbers shows where they go.
    for of_singles, of_pairs in ((1, 0), (0, 1)):
        chain = Chain.of(Terms(singles * of_singles, dict(zip(pairs, tables * of_pairs, strict=True))))
        found = np.concatenate([chain.steps.ravel(), chain.distant.ravel()])
        routes.append(np.column_stack([np.flatnonzero(found), found[found > 0] - 1]))
    return np.concatenate(routes).astype(np.int32)
