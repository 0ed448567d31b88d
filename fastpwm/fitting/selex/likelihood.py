"""The chance that a read came from each round, given its sequence (Rube et al. 2022).

A *step* leads from one sequenced round to the next, through one or more selections. Each selection multiplies
a read's abundance by odds / (1 + odds), where odds = e^activity * sum of e^-E over windows + e^nonspecific.
Conditioning on each read's total over the rounds removes its unknown abundance in the library.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastpwm.fitting.optimiser import minimise
from fastpwm.fitting.parameters import Parameters
from fastpwm.fitting.seeding import word_codes
from fastpwm.models.terms import Floats, Terms
from fastpwm.parallel import ordered_map
from fastpwm.scanning.partition import Sums, Windows
from fastpwm.sequences.encoded import Sequences
from fastpwm.sequences.rounds import Batch, Rounds

R = TypeVar("R")

#: The columns of `State.steps`. Any further ones are the effects of a read's dinucleotide counts.
ACTIVITY, NONSPECIFIC, DEPTH = range(3)
#: Precisions of weak priors, which keep finite what the reads leave open. Energies are in kT.
SINGLES_RIDGE, PAIRS_RIDGE, ACTIVITY_RIDGE, NONSPECIFIC_RIDGE, COMPOSITION_RIDGE = 0.25, 10.0, 1.0, 0.02, 1.0
#: Larger experiments are prepared anew in each pass, which bounds the memory.
_KEPT_BASES = 60_000_000


@dataclass(frozen=True)
class Design:
    """How reads are bound. With `composition`, dinucleotide counts may shift their abundance as well."""

    left: str = ""
    right: str = ""
    strand: str = "both"
    palindromic: bool = False
    composition: bool = False

    def span(self, rounds: Rounds) -> int:
        """The length of a usual read with its flanks."""
        return len(self.left) + rounds.length + len(self.right)

    def windows(self, reads: Sequences, threads: int | None = 1) -> Windows:
        return Windows(reads, left=self.left, right=self.right, threads=threads)


class State(NamedTuple):
    """The energies of each mode, a row of parameters for each step, and the loss that they reached."""

    modes: list[Terms]
    steps: Floats
    loss: float = np.inf
    converged: bool = False

    def with_last(self, terms: Terms) -> State:
        return State([*self.modes[:-1], terms], self.steps)


class _Prepared(NamedTuple):
    windows: Windows
    totals: Floats  # of each read
    later: Floats  # each read's counts after each step
    covariates: Floats


class _Point(NamedTuple):
    """One batch under one state. Arrays have a row for each step and a column for each read."""

    sums: list[Sums]
    specific: Floats
    loss: float
    later: Floats  # the chance of coming from a round after the step
    slopes: Floats  # of the step's ln enrichment against ln odds, over the odds


def log_bound(specific: Floats, steps: Floats) -> tuple[Floats, Floats]:
    """For each step and read, ln P(bound in one selection), and the odds."""
    odds = np.exp(steps[:, ACTIVITY, None]) * specific + np.exp(steps[:, NONSPECIFIC, None])
    return np.log(odds / (1 + odds)), odds


class Likelihood:
    """Minus ln likelihood of an experiment, with its derivatives against a flat vector."""

    def __init__(self, rounds: Rounds, design: Design, threads: int = 1) -> None:
        self.rounds, self.design, self._threads = rounds, design, threads
        self._selections = np.diff(rounds.numbers)[:, None].astype(np.float64)
        self._depths = np.diff(np.log(rounds.totals))[:, None]
        bases = design.span(rounds) * sum(len(reads) for reads, _ in rounds.batches)
        self._kept = list(map(self._prepare, rounds.batches)) if bases <= _KEPT_BASES else None

    def start(self, terms: Terms) -> State:
        """A state for one mode, in which the best reads are far from saturation."""
        steps = np.zeros((len(self._selections), 3 + 16 * self.design.composition))
        batch = self._kept[0] if self._kept else self._prepare(self.rounds.batches[0])
        specific = batch.windows.sums(terms, strand=self.design.strand).values
        scale = np.log(specific.mean() + 1e-300)
        steps[:, NONSPECIFIC] = -5.0
        bound = log_bound(specific * np.exp(-scale - 5), steps)[0]
        steps[:, DEPTH] = -(self._selections * bound).mean(axis=1)
        return State([terms + (scale + 5)], steps)

    def fit(self, state: State, tolerance: float = 1e-2, max_iterations: int = 200) -> State:
        """The best state with the widths and pairs of this one."""
        layout = Layout(state, self.design)
        optimum = minimise(
            lambda vector: self.loss(layout, vector),
            layout.vector(state),
            curvature=lambda vector: self.information(layout, vector),
            ridge=layout.ridge,
            tolerance=tolerance,
            max_iterations=max_iterations,
            max_step=2.0,
        )
        return layout.state(optimum.vector)._replace(loss=optimum.loss, converged=optimum.converged)

    def value(self, state: State) -> float:
        return sum(self._map(lambda batch: self._point(batch, state).loss))

    def loss(self, layout: Layout, vector: Floats) -> tuple[float, Floats]:
        state = layout.state(vector)

        def task(batch: _Prepared) -> Floats:
            point = self._point(batch, state)
            residuals = batch.totals * point.later - batch.later
            of_odds = residuals * point.slopes
            scales = np.exp(state.steps[:, :DEPTH])
            of_scales = np.column_stack([of_odds @ point.specific, of_odds.sum(axis=1)]) * scales
            of_steps = np.hstack([of_scales, residuals @ batch.covariates.T])
            of_specific = np.dot(scales[:, ACTIVITY], of_odds)
            of_modes = [sums.gradient(of_specific).flat for sums in point.sums]
            return np.concatenate([[point.loss], *of_modes, of_steps.ravel()])

        total = reduce(np.add, self._map(task))
        return float(total[0]), total[1:] @ layout.basis

    def information(self, layout: Layout, vector: Floats) -> Floats:
        """Fisher's information."""
        state = layout.state(vector)
        scales, steps = np.exp(state.steps[:, :DEPTH]), range(len(state.steps))

        def task(batch: _Prepared) -> Floats:
            point = self._point(batch, state)
            specific, later = point.specific, point.later
            # Each step's ln enrichment has these derivatives against its own parameters.
            own = [
                np.vstack([point.slopes[j] * specific * activity, point.slopes[j] * other, batch.covariates])
                for j, (activity, other) in enumerate(scales)
            ]
            spread = [
                [batch.totals * later[max(j, k)] * (1 - later[min(j, k)]) for k in steps] for j in steps
            ]
            of_steps = np.block([[own[j] * spread[j][k] @ own[k].T for k in steps] for j in steps])
            # Energies act through ln of the specific sum, as the activity of every step does.
            shared = [sum(spread[j][k] * own[k][ACTIVITY] for k in steps) for j in steps]
            root = np.sqrt(np.maximum(sum(shared[j] * own[j][ACTIVITY] for j in steps), 1e-300))
            rows = [sums.jacobian(log=True) for sums in point.sums]
            for jacobian, sums in zip(rows, point.sums, strict=True):
                jacobian *= (root * sums.values / specific.clip(1e-300)).astype(np.float32)[:, None]
            jacobian = rows[0] if len(rows) == 1 else np.hstack(rows)
            mixed = np.vstack([own[j] * (shared[j] / root) for j in steps]).astype(np.float32) @ jacobian
            return np.block([[jacobian.T @ jacobian, mixed.T], [mixed, of_steps]])

        return layout.basis.T @ sum(self._map(task)) @ layout.basis

    def gain(self, state: State) -> float:
        """How far the state's loss lies below that of a model that ignores the sequence."""
        totals = self.rounds.totals
        return float(-totals @ np.log(totals / totals.sum())) - state.loss

    def residuals(self, state: State) -> Floats:
        """How many more selections each read went through than the state expects."""

        def task(batch: _Prepared) -> Floats:
            return self._selections[:, 0] @ (batch.later / batch.totals - self._point(batch, state).later)

        return np.concatenate(list(self._map(task)))

    def _point(self, batch: _Prepared, state: State) -> _Point:
        sums = [batch.windows.sums(terms, strand=self.design.strand) for terms in state.modes]
        specific = reduce(np.add, (part.values for part in sums))
        gains, odds = log_bound(specific, state.steps)
        gains *= self._selections
        gains += np.dot(state.steps[:, DEPTH:], batch.covariates) + self._depths
        later = _running_sums(gains.copy())
        np.exp(later.clip(max=600, out=later), out=later)
        _running_sums(later[::-1])
        whole = 1 + later[0]
        loss = batch.totals @ np.log(whole) - np.vdot(batch.later, gains)
        return _Point(sums, specific, loss, later / whole, self._selections / (odds * (1 + odds)))

    def _prepare(self, batch: Batch) -> _Prepared:
        later = _running_sums(batch.counts[::-1].astype(np.float64))[::-1].copy()
        covariates = np.ones((1, len(batch.reads)))
        if self.design.composition:
            covariates = np.vstack([covariates, dinucleotide_excess(batch.reads)])
        return _Prepared(self.design.windows(batch.reads), later[0], later[1:], covariates)

    def _map(self, task: Callable[[_Prepared], R]) -> Iterator[R]:
        if self._kept:
            return ordered_map(task, self._kept, self._threads)
        return ordered_map(lambda batch: task(self._prepare(batch)), self.rounds.batches, self._threads)


class Layout:
    """The map between an optimiser's vector and states shaped like a given one."""

    def __init__(self, like: State, design: Design) -> None:
        self.modes = [Parameters(terms.width, terms.pairs, design.palindromic) for terms in like.modes]
        self._shape = like.steps.shape
        blocks = [*(mode.basis for mode in self.modes), np.eye(like.steps.size)]
        ends = np.cumsum([(0, 0), *(block.shape for block in blocks)], axis=0)
        #: Where each mode, and last the steps, lie in a vector.
        self.slices = list(map(slice, ends[:-1, 1], ends[1:, 1]))
        self.basis = np.zeros(ends[-1])
        for block, first, columns in zip(blocks, ends[:-1, 0], self.slices, strict=True):
            self.basis[first : first + len(block), columns] = block
        of_steps = np.full(self._shape, COMPOSITION_RIDGE)
        of_steps[:, : DEPTH + 1] = ACTIVITY_RIDGE, NONSPECIFIC_RIDGE, 0
        of_modes = [mode.ridge(SINGLES_RIDGE, PAIRS_RIDGE) for mode in self.modes]
        self.ridge = np.concatenate([*of_modes, of_steps.ravel()])

    def vector(self, state: State) -> Floats:
        return np.concatenate([*map(Parameters.vector, self.modes, state.modes), state.steps.ravel()])

    def state(self, vector: Floats) -> State:
        *modes, steps = (vector[part] for part in self.slices)
        return State(list(map(Parameters.terms, self.modes, modes)), steps.reshape(self._shape))


def _running_sums(rows: Floats) -> Floats:
    """Cumulative sums down the rows, in place; `cumsum` is slow along so short an axis."""
    for row in range(1, len(rows)):
        rows[row] += rows[row - 1]
    return rows


def dinucleotide_excess(reads: Sequences) -> NDArray[np.float64]:
    """Each read's count of the 16 dinucleotides, less an even share."""
    owners = np.repeat(np.arange(len(reads)), np.diff(reads.bounds))[:-1]
    counts = np.bincount(owners * 17 + word_codes(reads.codes, 2), minlength=17 * len(reads))
    known = counts.reshape(-1, 17)[:, :16].T
    return known - known.mean(axis=0)
