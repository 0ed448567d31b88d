"""How a site's energy becomes a signal, and how far a measurement may lie from that signal."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fastpwm.fitting.validation import r_squared
from fastpwm.models.terms import Floats


def response(curve: str, energies: Floats) -> tuple[Floats, Floats]:
    """The signal of each energy, and its slope.

    "linear" is -E. "plateau" is ln(e^-E + 1), with E measured from the non-specific energy. "sigmoid" is the
    occupancy 1 / (1 + e^E), with E measured from the chemical potential.
    """
    if curve == "linear":
        return -energies, np.full(len(energies), -1.0)
    bound = logistic(-energies)
    return (softplus(-energies), -bound) if curve == "plateau" else (bound, bound * (bound - 1))


def logistic(values: Floats) -> Floats:
    return 1 / (1 + np.exp(-values.clip(-700, 700)))


def softplus(values: Floats) -> Floats:
    return values.clip(0) + np.log1p(np.exp(-abs(values)))


@dataclass(frozen=True)
class Normal:
    """Measurements with noise of one spread, or of the relative precisions in `weights`."""

    observed: Floats
    weights: Floats

    def take(self, rows: NDArray[np.bool_]) -> Normal:
        return Normal(self.observed[rows], self.weights[rows])

    def loss(self, signal: Floats) -> tuple[float, Floats]:
        """Half the deviance, and its slope against each signal."""
        slopes = self.weights * (signal - self.observed)
        return float(slopes @ (signal - self.observed)) / 2, slopes

    def precision(self, signal: Floats) -> Floats:
        return self.weights

    def r_squared(self, signal: Floats) -> float:
        return r_squared(signal, self.observed, self.weights)


@dataclass(frozen=True)
class Binomial:
    """Reads in two pools, whose log ratio is the signal. `weights` discount overdispersed rows."""

    first: Floats
    second: Floats
    weights: Floats

    @cached_property
    def observed(self) -> Floats:
        return np.log((self.first + 0.5) / (self.second + 0.5))

    @cached_property
    def reads(self) -> Floats:
        return self.first + self.second

    @cached_property
    def _least(self) -> Floats:
        """Each row's loss at its own ratio."""
        return sum(n * np.log(self.reads / np.maximum(n, 1)) for n in (self.first, self.second))  # type: ignore[return-value]

    def take(self, rows: NDArray[np.bool_]) -> Binomial:
        return Binomial(self.first[rows], self.second[rows], self.weights[rows])

    def loss(self, signal: Floats) -> tuple[float, Floats]:
        losses = self.reads * softplus(signal) - self.first * signal - self._least
        return float(self.weights @ losses), self.weights * (self.reads * logistic(signal) - self.first)

    def precision(self, signal: Floats) -> Floats:
        return self.weights * self.reads * logistic(signal) * logistic(-signal)

    @property
    def sparse(self) -> bool:
        """Whether many rows lack reads in one pool, which makes their log ratios meaningless."""
        return bool((self.first * self.second == 0).mean() > 0.1)

    def r_squared(self, signal: Floats) -> float:
        """Of the log ratios, or if they are sparse, the share of the deviance explained. NaN is skipped."""
        if not self.sparse:
            return r_squared(signal, self.observed)
        part = self.take(known := np.isfinite(signal))
        flat = np.log((part.weights @ part.first + 1e-9) / (part.weights @ part.second + 1e-9))
        return 1 - part.loss(signal[known])[0] / max(part.loss(np.full(known.sum(), flat))[0], 1e-9)

    def discounted(self, signal: Floats, freedom: int) -> Binomial:
        """With Williams's (1982) weights, which bring Pearson's chi-squared down to its degrees of freedom.

        Otherwise the few sites with the most reads would decide the fit, though they depart from the model
        as far as any other.
        """
        squares = self.loss(signal)[1] ** 2 / self.precision(signal)
        low, high = 1e-9, 1.0
        for _ in range(20):
            weights = 1 / (1 + (middle := (low * high) ** 0.5) * (self.reads - 1))
            low, high = (middle, high) if weights @ squares > freedom else (low, middle)
        return replace(self, weights=weights)


Family = Normal | Binomial
