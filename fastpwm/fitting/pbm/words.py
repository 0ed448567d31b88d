"""Terms that add one value for each word of a probe, fitted by ridge regression.

A table of values is written in WYK coordinates, where each coefficient belongs to a pattern of some of a
word's bases. So one table of 8-mers holds all shorter and gapped words too. On an array these features are
nearly uncorrelated. Then the spread of their scores shows how large each class of coefficients is, which
sets its penalty, and conjugate gradients need only a few steps.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastpwm.fitting.seeding import word_codes
from fastpwm.models.terms import Floats
from fastpwm.models.wyk import WYK
from fastpwm.sequences.chunks import Codes

Table = NDArray[np.float32]

_STEPS = 12


class Words:
    """The words of `length` at each start of each row of `codes`. A word with an unknown base adds 0.

    With `by_position` a table has a row of values for each start; otherwise the starts share its values.
    """

    def __init__(self, codes: Codes, length: int, *, by_position: bool) -> None:
        from scipy.sparse import csr_array

        words = word_codes(codes, length)
        known = words < 4**length
        self.starts = words.shape[1]
        self.basis = _basis(length, self.starts if by_position else 0)
        columns = words * known + np.arange(self.starts, dtype=np.int32) * (4**length * by_position)
        self._counts = csr_array(
            (known.astype(np.float32).ravel(), columns.ravel(), np.arange(len(words) + 1) * self.starts),
            shape=(len(words), len(self.basis.order)),
        )

    def values(self, table: Table) -> Table:
        return self._counts @ table

    def refitted(self, table: Table | None, slopes: Floats, curvatures: Floats, max_order: int = 8) -> Table:
        """A better table, given a loss's downhill slope and its curvature against each probe's sum.

        The sums keep a mean of 0, and only patterns of up to `max_order` bases are used.
        """
        basis, weights = self.basis, curvatures.astype(np.float32)
        total = float(weights.sum())

        def scores(pull: Table) -> Table:
            return basis.coefficients(self._counts.T @ (pull - weights * (pull.sum() / total)))

        def weighted(of: Table) -> Table:
            return weights * self.values(of)

        pull = (slopes - curvatures * (slopes.sum() / total)).astype(np.float32)
        information, noise = total * self.starts, float(pull @ pull) * self.starts
        estimates = scores(pull)
        if table is not None:
            estimates += information / len(table) * basis.coefficients(table)
            pull = pull + weighted(table)
        excess = basis.excess(estimates.astype(np.float64) ** 2 / noise) * (basis.order <= max_order)
        priors = np.sqrt(excess / information).astype(np.float32)
        solution = _conjugate_gradients(
            lambda x: x + priors * scores(weighted(basis.table(priors * x))),
            priors * scores(pull),
            (1 + excess).astype(np.float32),
        )
        table = basis.table(priors * solution)
        return table - self.values(table).mean() / self.starts


def _conjugate_gradients(product: Callable[[Table], Table], target: Table, diagonal: Table) -> Table:
    solution: NDArray[Any] = np.zeros_like(target)
    residual: NDArray[Any] = target
    direction: NDArray[Any] = target / diagonal
    size = residual @ direction
    for _ in range(_STEPS):
        if size < 1:
            break
        image = product(direction)
        step = size / (direction @ image)
        solution, residual = solution + step * direction, residual - step * image
        previous, size = size, residual @ (residual / diagonal)
        direction = residual / diagonal + size / previous * direction
    return solution


class _Basis:
    """An orthogonal basis for tables, in which every vector has a mean square of 1."""

    _own: Table | float
    _other: Table | float

    def __init__(self, length: int, starts: int) -> None:
        digits = np.array(np.unravel_index(np.arange(4**length), (4,) * length)).T
        used = digits > 0
        order, span = used.sum(axis=1), length - used[:, ::-1].argmax(axis=1)
        # A pattern that skips the first base repeats one at the next start.
        shape = np.where(used[:, 0], order * 10 + span, 0)
        if starts:
            waves = np.arange(starts)
            cosines = np.cos(np.pi * np.outer(waves + 0.5, waves) / starts) * np.where(waves, 2**0.5, 1)
            self._left, self._right = cosines.astype(np.float32), _products(length)
            self._own, self._other, self._partner = 1.0, 0.0, np.arange(starts * 4**length)
            groups: NDArray[Any] = np.digitize(waves, [1, 2, 3, 5, 9, 17]).repeat(4**length)
            order, shape = np.tile(order, starts), np.tile(shape, starts)
        else:
            self._left = self._right = _products(length // 2)
            groups = self._pair_strands(digits, span, used[:, 0])
        self.order = order
        self._classes = np.where(shape > 0, 100 * groups + shape, 0)

    def _pair_strands(self, digits: NDArray, span: NDArray, used: NDArray) -> NDArray[np.bool_]:
        """Use the sum and the difference of a pattern and its reverse complement, and say which are sums."""
        index, source = np.arange(len(digits)), span[:, None] - 1 - np.arange(digits.shape[1])
        mirrored = np.take_along_axis(digits, source, axis=1) * (source >= 0)
        self._partner = np.where(used, np.ravel_multi_index(tuple(mirrored.T), (4,) * digits.shape[1]), index)
        sign = (-1.0) ** (digits > 1).sum(axis=1)  # complementing negates Y and K
        alone = self._partner == index
        self._own = np.where(alone, 1, np.sign(self._partner - index) * 0.5**0.5).astype(np.float32)
        self._other = np.where(alone, 0, sign * 0.5**0.5).astype(np.float32)
        return np.where(alone, sign > 0, index < self._partner)

    def table(self, coefficients: Table) -> Table:
        return (self._left @ self._mixed(coefficients).reshape(len(self._left), -1) @ self._right.T).ravel()

    def coefficients(self, table: Table) -> Table:
        """The transpose of `table`, which is its inverse times the table's size."""
        return self._mixed((self._left.T @ table.reshape(len(self._left), -1) @ self._right).ravel())

    def excess(self, squared_scores: Floats) -> Floats:
        """For each coefficient, how far its class's mean squared z-score exceeds what chance would give."""
        sizes = np.maximum(np.bincount(self._classes), 1)
        excess = np.bincount(self._classes, squared_scores) / sizes - 1 - np.sqrt(2 / sizes)
        return excess.clip(0)[self._classes] * (self._classes > 0)

    def _mixed(self, values: Table) -> Table:
        return self._own * values + self._other * values[self._partner]


_basis = cache(_Basis)


def _products(length: int) -> Table:
    return reduce(np.kron, [np.column_stack([np.ones(4), WYK])] * length).astype(np.float32)
