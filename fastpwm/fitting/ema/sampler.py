"""Markov chains over matrices and cutoffs.

One step flies the compiled billiard among the windows near the cutoffs, which is reversible for the
likelihood that those windows imply. A scan of all regions then accepts the end point by the ratio of the true
likelihood to that one. So the target is exact whatever the list of windows misses.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastpwm.fitting.ema.diagnostics import Mixing, mixing
from fastpwm.fitting.ema.planes import billiards, plane_normals
from fastpwm.fitting.ema.posterior import Posterior
from fastpwm.fitting.ema.sites import sites_below, word_energies
from fastpwm.models.terms import Floats
from fastpwm.parallel import ordered_map

if TYPE_CHECKING:
    from fastpwm._kernels.vector.billiard import Billiard


class Stage(NamedTuple):
    """Steps per chain, and flights per step."""

    steps: int
    flights: int


#: Each stage of the warm-up ends by adapting the metric, the list of windows and the length of a flight.
WARM_UP = (Stage(15, 1), Stage(20, 1), Stage(25, 2), Stage(30, 3), Stage(40, 5), Stage(50, 8))
ROUND = Stage(25, 10)
#: The planes that a flight should meet: this many per dimension, up to a limit that keeps steps short.
MET_PER_DIMENSION, MOST_MET = 25, 2000
#: Chains whose R-hat is still above this after the warm-up get this many temperatures, and warm up again.
TEMPER_ABOVE, TEMPERATURES = 1.5, 4


@dataclass(frozen=True)
class State:
    """All that a run needs to go on, after `stage` stages.

    `points` has the shape (chains, temperatures, size), coldest first. `samples` and their `gains` (by
    experiment) have the shape (steps, chains, ...) and hold the last stage of the warm-up, or all since.
    """

    stage: int
    points: Floats
    centre: Floats
    covariance: Floats
    duration: float
    samples: Floats
    gains: Floats
    proposals: int = 0

    @property
    def sampling(self) -> bool:
        return self.stage > len(WARM_UP)

    @property
    def root(self) -> Floats:
        """The metric: the kernel's position y stands for the point `centre + root @ y`."""
        return np.asarray(np.linalg.cholesky(self.covariance), np.float64)

    @property
    def planes_to_meet(self) -> int:
        return min(MET_PER_DIMENSION * len(self.centre), MOST_MET)

    def mixing(self, posterior: Posterior) -> Mixing:
        """Of the elements and cutoffs in the reporting gauge, and of the likelihood."""
        parts = [*posterior.in_gauge(self.samples), self.gains]
        return mixing(np.concatenate([part.reshape(*part.shape[:2], -1) for part in parts], axis=2))


def first_state(posterior: Posterior, points: Floats, temperatures: int = 1) -> State:
    """Chains at these points, with a metric in which the planes near them face all ways evenly."""
    centre = points.mean(axis=0)
    energies, cutoffs = posterior.split(centre)
    sites = sites_below(energies, cutoffs.max(), posterior.sequences, posterior.strand, best=True)
    experiments = posterior.of_region[sites.regions]
    gaps = abs(word_energies(energies, sites.words)[:, None] - cutoffs[experiments])
    which = experiments * cutoffs.shape[1] + gaps.argmin(axis=1)
    nearest = np.argsort(gaps.min(axis=1), kind="stable")[: len(gaps) // 2]
    normals = plane_normals(posterior, sites.words[nearest], which[nearest])
    covariance: Any = np.linalg.inv(10 * normals.T @ normals + 50 * np.eye(len(centre)))
    covariance += np.diag(points.var(axis=0)) / 10
    nothing = np.zeros((0, *points.shape)), np.zeros((0, len(points), len(cutoffs)))
    return State(0, points[:, None].repeat(temperatures, axis=1), centre, covariance, 1.0, *nothing)


class Chain:
    """One chain and its hotter copies, for as long as the metric of `state` and the list of windows hold."""

    def __init__(self, posterior: Posterior, state: State, points: Floats, kernel: Billiard) -> None:
        self.posterior, self.state, self.kernel = posterior, state, kernel
        self.root, self.walls = state.root, posterior.walls(len(state.centre))
        self.points, self.gains = points.copy(), np.array([posterior.gains_at(point) for point in points])
        # ln L spreads by about the root of the size, and neighbours swap well if their spreads overlap.
        self.coldness = (1 + len(state.centre) ** -0.5) ** -np.arange(len(points))
        self.accepted = 0

    def step(self, flights: int, parity: int, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
        """Move each copy and swap every other pair. Returns the cold point, its gains, and all proposals."""
        proposed = np.array([self._move(rung, flights, rng) for rung in range(len(self.points))])
        for cold in range(parity, len(self.points) - 1, 2):
            pair = [cold, cold + 1]
            if rng.exponential() > np.diff(self.coldness[pair]) @ np.diff(self.gains[pair].sum(axis=1)):
                self.points[pair], self.gains[pair] = self.points[pair[::-1]], self.gains[pair[::-1]]
        return self.points[0].copy(), self.gains[0].copy(), proposed

    def _move(self, rung: int, flights: int, rng: np.random.Generator) -> Floats:
        state, coldness = self.state, self.coldness[rung]
        position = np.linalg.solve(self.root, self.points[rung] - state.centre)
        velocities, seed = rng.standard_normal((flights, len(position))), int(rng.integers(2**63))
        expected = self.kernel.fly(
            position, velocities, state.duration, coldness, seed, 5 * state.planes_to_meet
        )
        point = state.centre + self.root @ position
        if (self.walls[0] @ point + self.walls[1]).min() >= 0:  # which rounding could undo
            gains = self.posterior.gains_at(point)
            if rng.exponential() > coldness * (expected - (gains - self.gains[rung]).sum()):
                self.points[rung], self.gains[rung] = point, gains
                self.accepted += 1
        return point


def run_chains(
    posterior: Posterior,
    state: State,
    *,
    seed: int = 0,
    threads: int = 1,
    may_temper: bool = False,
    tick: Callable[[], None] = lambda: None,
) -> Iterator[State]:
    """The state after each further stage of the warm-up, then after each round of samples, without end."""
    chains: list[Chain] = []
    while True:
        if may_temper and _needs_tempering(posterior, state):
            state = replace(state, stage=len(WARM_UP) - 3, points=state.points.repeat(TEMPERATURES, axis=1))
        if not (state.sampling and chains):
            new_kernel = billiards(posterior, state.centre, state.root)
            chains = [Chain(posterior, state, points, new_kernel()) for points in state.points]
        yield (state := _run_stage(chains, state, seed, threads, tick))


def _needs_tempering(posterior: Posterior, state: State) -> bool:
    if state.stage != len(WARM_UP) or state.points.shape[1] > 1:
        return False
    # Heat would dissolve a motif that gains little more than its elements cost.
    strong = state.gains.sum(axis=2).mean() > 4 * len(state.centre)
    return bool(strong and state.mixing(posterior).rhat > TEMPER_ABOVE)


def _run_stage(chains: list[Chain], state: State, seed: int, threads: int, tick: Callable[[], None]) -> State:
    stage = WARM_UP[state.stage] if state.stage < len(WARM_UP) else ROUND
    streams = [np.random.default_rng([seed, k, state.stage, state.proposals]) for k in range(len(chains))]
    for chain in chains:
        chain.accepted = chain.kernel.proposals = 0
    steps = []
    for step in range(stage.steps):  # threads meet after each, which lets an interrupt through
        tasks = [(stage.flights, step % 2, stream) for stream in streams]
        moves = ordered_map(lambda job: job[0].step(*job[1]), zip(chains, tasks, strict=True), threads)
        steps.append(list(moves))
        tick()
    samples, gains, proposed = (np.array([[move[k] for move in step] for step in steps]) for k in range(3))
    met = sum(chain.kernel.proposals for chain in chains)
    if state.sampling:
        samples, gains = np.concatenate([state.samples, samples]), np.concatenate([state.gains, gains])
    elif state.stage < len(WARM_UP):
        count = proposed[..., 0].size
        acceptance = sum(chain.accepted for chain in chains) / count
        state = _adapted(state, proposed, met / count / stage.flights, acceptance)
    points = np.array([chain.points for chain in chains])
    return replace(
        state,
        stage=state.stage + 1,
        points=points,
        samples=samples,
        gains=gains,
        proposals=state.proposals + met,
    )


def _adapted(state: State, proposed: Floats, met: float, acceptance: float) -> State:
    """Rejected points count too, since the next list must cover wherever the kernel goes."""
    size = len(state.centre)
    points = proposed[len(proposed) // 4 :].reshape(-1, size)
    covariance = (len(points) * np.cov(points.T) + size * state.covariance) / (len(points) + size)
    # In the new metric, the same duration would cover this much more ground.
    stretch = np.sqrt(np.trace(np.linalg.solve(state.covariance, covariance)) / size)
    change = state.planes_to_meet / max(met, 1) * min(1, 0.1 + 2 * acceptance) / stretch
    return replace(state, centre=points.mean(axis=0), covariance=covariance, duration=state.duration * change)
