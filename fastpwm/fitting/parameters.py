"""The map between an optimiser's flat vector and the energies of one mode."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from fastpwm.fitting.optimiser import Covariance
from fastpwm.models.gauges import Gauge, fix_gauge
from fastpwm.models.terms import BASES, Floats, Terms
from fastpwm.models.wyk import WYK

Pair = tuple[int, int]


def adjacent_pairs(width: int) -> tuple[Pair, ...]:
    return tuple((column, column + 1) for column in range(width - 1))


def flatten(terms: Terms) -> Floats:
    """The singles, then each pair's table: the order of `Gradient.flat` and of a Jacobian's columns."""
    return np.concatenate([terms.singles.ravel(), *(table.ravel() for table in terms.pairs.values())])


@dataclass(frozen=True, init=False)
class Parameters:
    """Coordinates without redundancy: the mean energy of all sites, 3 per column and 9 per pair of columns.

    Element 0, the mean energy, serves as minus the chemical potential, a mode's offset or an intercept. The
    rest are WYK coordinates, scaled so that their sum of squares is that of the centred energies.

    Parameters
    ----------
    pairs : iterable of (i, j)
        0-based columns, i < j. A palindrome also gets their mirror images.
    palindromic : bool
        Tie each site's energy to that of its reverse complement, which about halves the size.
    """

    width: int
    pairs: tuple[Pair, ...]
    palindromic: bool

    def __init__(self, width: int, pairs: Iterable[Pair] = (), palindromic: bool = False) -> None:
        chosen = set(pairs)
        if palindromic:
            chosen |= {(width - 1 - j, width - 1 - i) for i, j in chosen}
        object.__setattr__(self, "width", width)
        object.__setattr__(self, "pairs", tuple(sorted(chosen)))
        object.__setattr__(self, "palindromic", palindromic)

    @cached_property
    def basis(self) -> Floats:
        """Flat energies are `basis @ vector`. A flat gradient or Jacobian times `basis` is the vector's."""
        return _basis(self)

    @property
    def size(self) -> int:
        return self.basis.shape[1]

    @cached_property
    def order(self) -> NDArray[np.intp]:
        """For each element: 0 for the mean energy, 1 for a single-base term and 2 for a pair term."""
        return np.where(self.basis[4 * self.width :].any(axis=0), 2, np.arange(self.size) > 0)

    def ridge(self, singles: float, pairs: float | None = None) -> Floats:
        """A penalty for `minimise`, which leaves the mean energy free."""
        return np.array([0.0, singles, singles if pairs is None else pairs])[self.order]

    def terms(self, vector: Floats) -> Terms:
        return self.unflatten(self.basis @ vector)

    def vector(self, terms: Terms) -> Floats:
        """The coordinates nearest to `terms`, in any gauge. Missing pairs are 0; others are dropped."""
        centred, mean = fix_gauge(terms, "mean")
        pairs = {at: centred.pairs.get(at, np.zeros((4, 4))) for at in self.pairs}
        return np.append(mean, flatten(Terms(centred.singles, pairs)) @ self.basis[:, 1:])

    def unflatten(self, flat: Floats) -> Terms:
        singles, tables = flat[: 4 * self.width], flat[4 * self.width :]
        return Terms(singles.reshape(-1, 4), dict(zip(self.pairs, tables.reshape(-1, 4, 4), strict=True)))

    def design(self, sites: NDArray[np.integer]) -> Floats:
        """For aligned base codes (n, width), the matrix whose product with a vector is each site's energy.

        An unknown base or a gap (code 4) counts as the mean of the four bases.
        """
        bases = np.vstack([np.eye(4), np.full(4, 0.25)])[sites]
        pairs = [(bases[:, i, :, None] * bases[:, j, None, :]).reshape(-1, 16) for i, j in self.pairs]
        return np.hstack([bases.reshape(len(sites), 4 * self.width), *pairs]) @ self.basis

    def errors(
        self, vector: Floats, covariance: Covariance, gauge: Gauge = "best", *, reference: str | None = None
    ) -> Terms:
        """Each energy's standard error in a gauge, or against a `reference` site; inf if undetermined."""
        if gauge == "best":
            reference = reference or (-self.terms(vector)).best_site()[0]
        if reference is None:
            return self.unflatten(covariance.errors(self.basis * (self.order > 0)))
        site = np.array([BASES.index(base) for base in reference])

        def change(*columns: int) -> Floats:
            """The contrasts of each variant at these columns against the reference."""
            variants = np.tile(site, (4 ** len(columns), 1))
            variants[:, columns] = list(np.ndindex((4,) * len(columns)))
            return self.design(variants) - self.design(site[None])

        singles = [change(column) for column in range(self.width)]
        pairs = [change(i, j) - singles[i].repeat(4, 0) - np.tile(singles[j], (4, 1)) for i, j in self.pairs]
        return self.unflatten(covariance.errors(np.vstack([*singles, *pairs]).round(12)))


@lru_cache(maxsize=64)
def _basis(of: Parameters) -> Floats:
    singles = np.kron(np.eye(of.width), WYK / 2)
    pairs = np.kron(np.eye(len(of.pairs)), np.kron(WYK, WYK) / 4)
    free = np.block(
        [
            [singles, np.zeros((len(singles), pairs.shape[1]))],
            [np.zeros((len(pairs), singles.shape[1])), pairs],
        ]
    )
    if of.palindromic:
        mirror = flatten(of.unflatten(np.arange(len(free), dtype=float)).reverse_complement()).astype(int)
        # The reverse complement maps each coordinate to plus or minus one other, or itself.
        tied = free + free[mirror]
        first = abs(free.T @ free[mirror]).argmax(axis=1) >= np.arange(free.shape[1])
        tied = tied[:, first & tied.any(axis=0)]
        free = tied / np.linalg.norm(tied, axis=0)
    basis = np.column_stack([(np.arange(len(free)) < 4 * of.width) / of.width, free])
    basis.flags.writeable = False
    return basis
