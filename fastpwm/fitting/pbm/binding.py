"""Weighted regression of intensities on the bound protein of one or more binding modes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastpwm.fitting.optimiser import Covariance, minimise
from fastpwm.fitting.parameters import Parameters, adjacent_pairs
from fastpwm.fitting.pbm.probes import OVERHANG, Probes
from fastpwm.models.terms import BASES, Floats, Terms
from fastpwm.scanning.partition import Sums

#: Penalties, as 1 / variance of a prior, on centred energies and on pair terms.
RIDGE, PAIR_RIDGE = 0.5, 30.0
#: The same on each step in ln of the position effect: inside a probe, where a site overhangs it, and in the
#: difference between the strands. A looser effect fits the quirks of one slide, and predicts others worse.
SMOOTHNESS, EDGE_SMOOTHNESS, STRAND_SMOOTHNESS = 2000.0, 50.0, 20_000.0
#: Beyond these values of mu, intensities hardly change, so a penalty stops it from drifting.
MU_RANGE, _MU_PENALTY = (-3.0, 6.0), 10.0
_SAMPLE = 8000

#: What a regression adjusts besides mu.
Free = Literal["energies", "positions", "all"]


class Site(NamedTuple):
    """One mode on the array.

    `terms` are energies less mu, and `scale` is the intensity of a bound site. `profile` is ln of the
    position effect, with a row per start. It has a column per strand, or else one, and then the strands
    exclude each other as in BEEML-PBM.
    """

    terms: Terms
    profile: Floats
    scale: float = 1.0
    palindromic: bool = False

    @property
    def layout(self) -> Parameters:
        return Parameters(self.terms.width, self.terms.pairs, self.palindromic)

    @property
    def mu(self) -> float:
        """The chemical potential, measured from the best site."""
        return (-self.terms).best_site()[1]

    def with_pairs(self) -> Site:
        pairs = {at: np.zeros((4, 4)) for at in adjacent_pairs(self.terms.width)}
        return self._replace(terms=Terms(self.terms.singles, pairs))

    def sums(self, probes: Probes) -> Sums:
        effect = np.exp(self.profile)
        if (beyond := probes.codes.shape[1] - self.terms.width + 1 - len(effect)) > 0:
            effect = np.vstack([effect, np.tile(effect[-2 * OVERHANG :].mean(axis=0), (beyond, 1))])
        shared = effect.shape[1] == 1
        return probes.windows.sums(
            self.terms, mu=0, exclusive=shared, position_weights=effect[:, 0] if shared else effect
        )


def new_site(terms: Terms, probes: Probes, *, palindromic: bool = False) -> Site:
    """A site with the usual position effect: binding falls to about a third towards the glass."""
    starts = np.arange(probes.codes.shape[1] - terms.width + 1)
    return Site(terms, np.outer(-starts / probes.codes.shape[1], np.ones(2)), palindromic=palindromic)


@dataclass(frozen=True, eq=False)
class Regression:
    """values = gain * (sum over sites of scale * bound) + coefficients @ covariates, with weighted errors.

    The scales and coefficients are solved for at each step, under `line_weights` if those are given.
    """

    probes: Probes
    values: Floats
    weights: Floats
    gain: Floats
    covariates: Floats
    line_weights: Floats | None = None
    ridge: float = RIDGE

    @cached_property
    def sample(self) -> Regression:
        """The brightest probes and some of the others, weighted to stand for them all."""
        if (stride := len(self.values) // (_SAMPLE // 2)) < 3:
            return self
        copies = stride * (np.arange(len(self.values)) % stride == 0)
        copies[np.argsort(-self.values, kind="stable")[: _SAMPLE // 2]] = 1
        rows = np.flatnonzero(copies)
        return replace(
            self,
            probes=self.probes.take(rows),
            values=self.values[rows],
            weights=(self.weights * copies)[rows],
            gain=self.gain[rows],
            covariates=self.covariates[:, rows],
            line_weights=None if self.line_weights is None else (self.line_weights * copies)[rows],
        )


class Solution(NamedTuple):
    sites: list[Site]
    coefficients: Floats
    loss: float
    converged: bool


def solve(
    regression: Regression,
    sites: Sequence[Site],
    free: Free = "all",
    *,
    tolerance: float = 0.3,
    max_iterations: int = 200,
) -> Solution:
    """Refine the sites. The loss is about minus ln likelihood if the weights are 1 / variance."""
    objective = Objective(regression, sites, free)
    found = minimise(
        objective,
        objective.start,
        curvature=objective.curvature,
        ridge=objective.ridge,
        tolerance=tolerance,
        max_iterations=max_iterations,
        max_step=1.5,
        refresh=8,
    )
    objective(found.vector)
    return Solution(objective.sites, objective.coefficients, found.loss, found.converged)


def standard_errors(regression: Regression, sites: Sequence[Site], free: Free) -> list[Terms]:
    """For each site, the errors of its energies against its best bases, by the sandwich estimate."""
    objective = Objective(regression, sites, free)
    objective(objective.start)
    rows, prior = objective.jacobian(regression), np.diag(objective.ridge) + objective.barrier
    information = rows.T @ rows + prior
    # The few brightest probes pull the fit towards themselves, so their residuals understate the noise (HC3).
    whitened = rows @ Covariance.from_information(information).root.astype(np.float32)
    leverage = np.einsum("ij,ij->i", whitened, whitened).clip(max=0.8)
    rows *= (objective.residuals * np.sqrt(regression.weights) / (1 - leverage))[:, None]
    covariance = Covariance.from_information(information, rows.T @ rows + prior)
    return [
        block.layout.errors(objective.start[block.of_energies], covariance.part(block.of_energies))
        for block in objective.blocks
    ]


class _Block:
    """One site's share of the vector: its energies or only their mean, then its profile's steps."""

    def __init__(self, site: Site, free: Free, first: int, ridge: float) -> None:
        self.site, self.layout = site, site.layout
        self.vector = self.layout.vector(site.terms)
        size = 1 if free == "positions" else self.layout.size
        self.basis = self.layout.basis[:, :size]
        self.steps, inverse, penalties = _profile_steps(*site.profile.shape)
        count = 0 if free == "energies" else len(penalties)
        self.start = np.append(self.vector[:size], inverse[:count] @ site.profile.ravel())
        self.ridge = np.append(self.layout.ridge(ridge, PAIR_RIDGE)[:size], penalties[:count])
        self.of_energies, self.of_steps = (
            slice(first, first + size),
            slice(first + size, first + size + count),
        )
        self.moves = count > 0

    def at(self, vector: Floats) -> Site:
        own = vector[self.of_energies]
        site = self.site._replace(terms=self.layout.terms(np.append(own, self.vector[len(own) :])))
        if self.moves:
            site = site._replace(profile=(self.steps @ vector[self.of_steps]).reshape(site.profile.shape))
        return site


@cache
def _profile_steps(starts: int, strands: int) -> tuple[Floats, Floats, Floats]:
    """A basis for profiles, the map from a profile to its coordinates, and their penalties.

    The coordinates are the steps between starts, and with two strands also those of the strands' difference.
    """
    edges = np.arange(starts - 1)
    steps = (np.arange(starts)[:, None] > edges) - 1.0 * (starts // 2 > edges)
    penalties = np.where(np.minimum(edges, edges[::-1]) < OVERHANG, EDGE_SMOOTHNESS, SMOOTHNESS)
    if strands == 2:
        differences = np.column_stack([steps, np.ones(starts)])
        steps = np.hstack([np.kron(steps, [[1], [1]]), np.kron(differences, [[1], [-1]])])
        penalties = np.concatenate([penalties, np.full(starts - 1, STRAND_SMOOTHNESS), [EDGE_SMOOTHNESS]])
    level = np.ones((len(steps), 1))
    return steps, np.linalg.inv(np.hstack([steps, level]))[:-1], penalties


class Objective:
    """The loss of a regression as a function of one vector. It keeps the state of its last call."""

    def __init__(self, regression: Regression, sites: Sequence[Site], free: Free) -> None:
        self.regression = regression
        self.blocks: list[_Block] = []
        for site in sites:
            first = self.blocks[-1].of_steps.stop if self.blocks else 0
            self.blocks.append(_Block(site, free, first, regression.ridge))
        self.start = np.concatenate([block.start for block in self.blocks])
        self.ridge = np.concatenate([block.ridge for block in self.blocks])

    def __call__(self, vector: Floats) -> tuple[float, Floats]:
        data, sites = self.regression, [block.at(vector) for block in self.blocks]
        sums = [site.sums(data.probes) for site in sites]
        columns = np.vstack([*(own.values * data.gain for own in sums), data.covariates])
        line_weights = data.weights if data.line_weights is None else data.line_weights
        inverse, line = _line(columns, data.values, line_weights, len(sites))
        self.residuals = line @ columns - data.values
        self.sites = [site._replace(scale=float(scale)) for site, scale in zip(sites, line, strict=False)]
        self.coefficients = line[len(sites) :]
        pull = data.weights * self.residuals
        slopes = np.outer(line[: len(sites)], pull)
        if data.line_weights is not None:  # the line is then not at the loss's minimum, so its change counts
            change = inverse @ (columns @ pull)
            slopes -= (
                line_weights
                * (np.outer(line, change @ columns) + np.outer(change, self.residuals))[: len(sites)]
            )
        loss, gradient = self._mu_penalty(len(vector))
        for block, site, own, slope in zip(self.blocks, sites, sums, slopes, strict=True):
            found = own.gradient(slope * data.gain, position_weights=block.moves)
            gradient[block.of_energies] += found.flat @ block.basis
            if found.position_weights is not None:
                gradient[block.of_steps] = (
                    found.position_weights.ravel() * np.exp(site.profile.ravel())
                ) @ block.steps
        return loss + pull @ self.residuals / 2, gradient

    def _mu_penalty(self, size: int) -> tuple[float, Floats]:
        loss, gradient, self.barrier = 0.0, np.zeros(size), np.zeros((size, size))
        for block, site in zip(self.blocks, self.sites, strict=True):
            word, mu = (-site.terms).best_site()
            if excess := mu - np.clip(mu, *MU_RANGE):
                own = block.of_energies
                slope = -block.layout.design(np.array([[*map(BASES.index, word)]]))[0, : block.basis.shape[1]]
                loss += _MU_PENALTY * excess**2 / 2
                gradient[own] = _MU_PENALTY * excess * slope
                self.barrier[own, own] = _MU_PENALTY * np.outer(slope, slope)
        return loss, gradient

    def curvature(self, _: Floats) -> Floats:
        rows = self.jacobian(self.regression.sample)
        return rows.T @ rows + self.barrier

    def jacobian(self, data: Regression) -> NDArray[np.float32]:
        """The derivatives of the weighted residuals, less the part that scales and coefficients take up."""
        root, parts, columns = np.sqrt(data.weights), [], []
        for block, site in zip(self.blocks, self.sites, strict=True):
            sums = site.sums(data.probes)
            columns.append(sums.values * data.gain)
            factor = (site.scale * data.gain * root)[:, None]
            parts.append(sums.jacobian() @ block.basis.astype(np.float32) * factor.astype(np.float32))
            if block.moves:
                shares = sums.posteriors().reshape(len(root), -1)[:, : 2 * len(site.profile)]
                steps = block.steps.repeat(2 // site.profile.shape[1], axis=0).astype(np.float32)
                parts.append(shares @ steps * (factor * sums.values[:, None]).astype(np.float32))
        rows = np.hstack(parts)
        linear = np.linalg.qr((np.vstack([*columns, data.covariates]) * root).T)[0].astype(np.float32)
        rows -= linear @ (linear.T @ rows)
        return rows


def _line(columns: Floats, values: Floats, weights: Floats, positive: int) -> tuple[Floats, Floats]:
    """The inverse normal matrix and the least-squares coefficients, the first few kept from below 0."""
    weighted = columns * weights
    normal, moments = weighted @ columns.T, weighted @ values
    sizes = np.sqrt(np.diag(normal))
    scales = np.divide(1, sizes, out=np.zeros_like(sizes), where=sizes > 1e-30)
    while True:
        outer = np.outer(scales, scales)
        inverse = np.linalg.inv(normal * outer + 1e-10 * np.eye(len(scales))) * outer
        line = inverse @ moments
        if not (negative := line[:positive] < 0).any():
            return inverse, line
        scales[:positive][negative] = 0
