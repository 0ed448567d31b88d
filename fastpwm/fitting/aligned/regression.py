"""One regression: signal = the group's intercept + amplitude * response(energy)."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray

from fastpwm.fitting.aligned.design import Design
from fastpwm.fitting.aligned.likelihoods import Binomial, Family, Normal, response
from fastpwm.fitting.optimiser import Covariance, minimise
from fastpwm.models.terms import Floats

# A prior of 10 kT, for the energies that counts of 0 or a flat part of the curve would let grow for ever.
_RIDGE = 0.01


@dataclass(frozen=True)
class Regression:
    """The data and a vector: the design's, an intercept per group, and for a sigmoid ln of its amplitude."""

    design: Design
    family: Family
    groups: NDArray[np.intp]
    group_count: int
    curve: str
    vector: Floats
    converged: bool = True

    @classmethod
    def linear(cls, design: Design, family: Family, groups: NDArray[np.intp], count: int) -> Regression:
        vector = np.append(np.zeros(design.size), np.full(count, family.observed.mean()))
        return cls(design, family, groups, count, "linear", vector).solved()

    @property
    def intercepts(self) -> Floats:
        return self.vector[self.design.size :][: self.group_count]

    @property
    def amplitude(self) -> float:
        return math.exp(self.vector[-1]) if self.curve == "sigmoid" else 1.0

    @cached_property
    def energies(self) -> Floats:
        return self.design.energies(self.vector[: self.design.size])

    @cached_property
    def _response(self) -> tuple[Floats, Floats]:
        heights, slopes = response(self.curve, self.energies)
        return self.amplitude * heights, self.amplitude * slopes

    @cached_property
    def signal(self) -> Floats:
        return self.intercepts[self.groups] + self._response[0]

    @property
    def deviance(self) -> float:
        return max(2 * self.family.loss(self.signal)[0], 0.0)

    def objective(self) -> tuple[float, Floats]:
        loss, slopes = self.family.loss(self.signal)
        return loss, self._gradient(slopes)

    def _gradient(self, slopes: Floats) -> Floats:
        heights, steepness = self._response
        of_groups = np.bincount(self.groups, slopes, self.group_count)
        of_amplitude = [slopes @ heights] * (self.curve == "sigmoid")
        return np.concatenate([self.design.gradient(slopes * steepness), of_groups, of_amplitude])

    def information(self) -> Floats:
        precision, size = self.family.precision(self.signal), self.design.size
        others = [self.groups == group for group in range(self.group_count)]
        others += [self._response[0]] * (self.curve == "sigmoid")
        edge = np.array([self._gradient(precision * column) for column in others])
        return np.block([[self.design.gram(precision * self._response[1] ** 2), edge[:, :size].T], [edge]])

    @cached_property
    def covariance(self) -> Covariance:
        """For a dispersion of 1."""
        return Covariance.from_information(self.information())

    @property
    def freedom(self) -> int:
        """The rows less the parameters that they determine."""
        return len(self.groups) - self.covariance.root.shape[1]

    @cached_property
    def dispersion(self) -> float:
        """The variance of the noise, as a multiple of what the family's weights say. NaN if unknown."""
        counts = isinstance(self.family, Binomial)
        if self.freedom < 1:
            return 1.0 if counts else math.nan
        squares = self.family.loss(self.signal)[1] ** 2 / self.family.precision(self.signal)
        return max(float(squares.sum()) / self.freedom, 1.0 if counts else 1e-20)

    def solved(self) -> Regression:
        """At the optimum, with the smallest terms that reach it."""
        size, straight = self.design.size, self.curve == "linear"
        ridge = np.zeros(len(self.vector))
        if not (straight and isinstance(self.family, Normal)):
            ridge[: self.design.parameters.size] = self.design.parameters.ridge(_RIDGE)
        # Intercepts come in the data's units, and the limit on a step is meant for energies.
        units = np.ones(len(self.vector))
        units[size : size + self.group_count] = self.family.observed.std() or 1
        latest = self

        def objective(vector: Floats) -> tuple[float, Floats]:
            nonlocal latest
            latest = replace(self, vector=vector * units)
            loss, gradient = latest.objective()
            return loss, gradient * units

        optimum = minimise(
            objective,
            self.vector / units,
            curvature=lambda _: latest.information() * np.outer(units, units),
            ridge=ridge,
            tolerance=1e-7 if straight else 0.03,
            max_step=2 if ridge.any() else math.inf,
            refresh=4,
        )
        vector = np.append(self.design.simplest(optimum.vector[:size]), (optimum.vector * units)[size:])
        return replace(self, vector=vector, converged=optimum.converged)

    def bent(self, curve: str) -> Regression:
        """From a linear fit, the fit of a curve, started at the best stretch and shift of the energies."""
        if curve == "linear":
            return self
        some = slice(None, None, len(self.groups) // 5000 + 1)
        energies = self.energies[some]
        target = (self.family.observed - self.intercepts[self.groups])[some]
        unit = 1 / (energies.std() or 1) if curve == "sigmoid" else 1.0
        starts, least = [], 1e-3 * (target.std() or 1)
        for stretch, bend in product((1, 1.5, 2.5, 4), np.quantile(energies, (0.01, 0.1, 0.3, 0.5, 0.8, 1))):
            heights = response(curve, unit * stretch * (energies - bend))[0]
            amplitude = 1.0
            if curve == "sigmoid":
                amplitude = max(((heights - heights.mean()) * target).mean() / (heights.var() + 1e-12), least)
            left = target - amplitude * heights
            starts.append((left.var(), unit * stretch, bend, left.mean(), amplitude))
        _, stretch, bend, level, amplitude = min(starts)
        own = stretch * self.vector[: self.design.size]
        own[0] -= stretch * bend
        vector = np.concatenate([own, self.intercepts + level, [math.log(amplitude)] * (curve == "sigmoid")])
        return replace(self, curve=curve, vector=vector).solved()

    def widened(self, design: Design) -> Regression:
        """The fit of a design with more terms, starting from this one."""
        old = self.design.parameters
        own = design.parameters.vector(old.terms(self.vector[: old.size]))
        return replace(self, design=design, vector=np.append(own, self.vector[old.size :])).solved()

    def held_out(self, test: NDArray[np.bool_]) -> Floats:
        """The signals of some rows, from a new fit to the others that knows nothing of this one."""
        train = ~test
        part = self.linear(
            self.design.take(train), self.family.take(train), self.groups[train], self.group_count
        )
        return replace(self, vector=part.bent(self.curve).vector).signal[test]

    def p_value(self, deviance: float, freedom: int) -> float:
        """The F test of this fit against a simpler one nested in it."""
        from scipy.special import fdtrc

        if (added := freedom - self.freedom) < 1:
            return 1.0
        ratio = max(deviance - self.deviance, 0) / added / self.dispersion
        known = isinstance(self.family, Binomial) and self.dispersion == 1
        return float(fdtrc(added, 1e9 if known else self.freedom, ratio))

    def overall_p_value(self) -> float:
        """The test against intercepts alone."""
        family = self.family

        def total(values: Floats) -> Floats:
            return np.bincount(self.groups, family.weights * values).astype(float)[self.groups] + 1e-100

        if isinstance(family, Binomial):
            flat = np.log(total(family.first) / total(family.second))
        else:
            flat = total(family.observed) / total(np.ones(1))
        return self.p_value(2 * family.loss(flat)[0], len(flat) - self.group_count)
