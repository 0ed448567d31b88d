"""Finding the modes of an experiment with no seed, on as few of its reads as the signal allows."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from fastpwm.errors import InputError
from fastpwm.fitting.search import Trial, palindromic_starts, reframed, search
from fastpwm.fitting.seeding import SHAPES, Seed, Shape, find_seeds
from fastpwm.fitting.selex.likelihood import Design, Likelihood, State
from fastpwm.models.terms import BASES, Floats, Terms
from fastpwm.sequences.rounds import Rounds

#: The fewest and the most reads to search on, over all rounds.
_SMALLEST, _LARGEST = 24_000, 240_000
#: A seed's z that makes a sample large enough, and one that chance alone can give.
_CLEAR, _CHANCE = 7.5, 5.0
#: The ln likelihood that a mode must gain on a sample for its width to be settled there.
_ENOUGH = 300.0
_SEED_COST = 1.5
#: The columns added at each end to test for sites that overhang the reads.
_TRIAL_OVERHANG = 3


class Finder:
    """A sample of the reads, which grows while the signal on it is faint."""

    def __init__(self, rounds: Rounds, design: Design, widths: tuple[int, int], seed: int) -> None:
        self._rounds, self._widths, self._seed, self._size = rounds, widths, seed, float(_SMALLEST)
        self.sample = self._drawn(design)

    @property
    def design(self) -> Design:
        return self.sample.design

    def aligned(self) -> State:
        """The fit of aligned sites, from their log odds."""
        reads, counts = self.sample.rounds.batches[0]
        first, last = (
            np.array([np.bincount(column, row, 4) for column in reads.matrix().T]) + 1
            for row in counts[[0, -1]]
        )
        start = Terms(np.log(first / last) / np.ptp(self._rounds.numbers))
        return _rough_fit(self.sample, self.sample.start(start))

    def add_mode(self, state: State | None, word: str | None = None) -> State | None:
        """The state with one more mode, or None if no word is enriched beyond what it explains."""
        seeds = self._seeds(state)
        if state is None and not word:
            self._check_order(seeds)
        if not word and not (seeds and seeds[0].z > _CHANCE):
            return None
        seeds = [Seed(word, 0)] if word else [seed for seed in seeds if seed.z > 0.6 * seeds[0].z]
        starts = [seed.terms(cost=_SEED_COST) for seed in seeds]
        if self.design.palindromic:
            starts = [centred for start in starts for centred in palindromic_starts(start)]
        found = self._search(starts, partial(_joined, state) if state else self.sample.start)
        gain = self.sample.value(state) - found.loss if state else self.sample.gain(found)
        return self._search_from(found) if gain < _ENOUGH and self._grow(_ENOUGH / max(gain, 1)) else found

    def guess_flanks(self, state: State, unknown: tuple[int, int]) -> State:
        """If sites overhang the reads, add this many bases outside each flank, chosen by likelihood.

        Without them, each further column would lose the sites at the ends of the reads, and the search would
        stop at the motif's core.
        """
        plain, known = self.sample, self.design
        left, right = (min(min(unknown) if known.palindromic else n, _TRIAL_OVERHANG) for n in unknown)

        def flanked(guess: str, split: int = unknown[0]) -> Likelihood:
            design = replace(known, left=guess[:split] + known.left, right=known.right + guess[split:])
            return Likelihood(plain.rounds, design)

        # As many blank columns as bases keep the same windows, so this model contains the present one.
        wider = state.with_last(reframed(state.modes[0], left, right))
        wider = _rough_fit(flanked("A" * (left + right), left), wider)
        if state.loss - wider.loss <= (left + right + 1) * self._column_cost:
            return state

        def likeliest(guesses: Iterable[str]) -> str:
            return min(guesses, key=lambda guess: flanked(guess).value(wider))

        def searched(guess: str) -> State:
            self.sample = flanked(guess)
            return self._search_from(wider)

        wider = searched(guess := likeliest(base * sum(unknown) for base in BASES))
        for place in sorted(range(len(guess)), key=lambda place: abs(place + 0.5 - unknown[0])):
            guess = likeliest([guess[:place] + base + guess[place + 1 :] for base in BASES])
        if (wider := searched(guess)).loss < state.loss:
            return wider
        self.sample = plain
        return state

    @property
    def _column_cost(self) -> float:
        """BIC for all the reads, of which the sample sees its share, but more than chance usually gives."""
        total = self._rounds.totals.sum()
        return max(1.5 * math.log(total) * self.sample.rounds.totals.sum() / total, 4.0)

    def _search_from(self, state: State) -> State:
        return self._search(state.modes[-1:], state.with_last)

    def _search(self, starts: Iterable[Terms], state_of: Callable[[Terms], State]) -> State:
        """The best frame and width of the last mode."""

        def fit(terms: Terms, previous: Trial | None) -> Trial:
            fitted = _rough_fit(self.sample, previous.state.with_last(terms) if previous else state_of(terms))
            return Trial(fitted.modes[-1], fitted.loss, fitted)

        design, (least, most) = self.design, self._widths
        widths = least, min(most, design.span(self._rounds))
        return search(
            fit, starts, widths=widths, column_cost=self._column_cost, palindromic=design.palindromic
        ).state

    def _drawn(self, design: Design) -> Likelihood:
        return Likelihood(self._rounds.sample(self._size / len(self._rounds.numbers), self._seed), design)

    def _grow(self, factor: float) -> bool:
        largest = min(_LARGEST, self._rounds.totals.max() * len(self._rounds.numbers))
        if room := self._size < largest:
            self._size = min(self._size * max(factor, 1.5), largest)
            self.sample = self._drawn(self.design)
        return bool(room)

    def _seeds(self, state: State | None) -> list[Seed]:
        while True:
            signal = self._mean_rounds() if state is None else self.sample.residuals(state)
            seeds = self._words(signal, SHAPES)
            if (seeds and seeds[0].z >= _CLEAR) or not self._grow(3.2):
                return seeds

    def _mean_rounds(self) -> Floats:
        counts = self.sample.rounds.batches[0].counts
        return np.array(self._rounds.numbers, np.float64) @ counts / counts.sum(axis=0)

    def _words(self, signal: Floats, shapes: tuple[Shape, ...]) -> list[Seed]:
        reads, counts = self.sample.rounds.batches[0]
        copies = counts.sum(axis=0)
        weights, both = copies if copies.max() > 1 else None, self.design.strand == "both"
        return find_seeds(reads, signal, weights=weights, shapes=shapes, both_strands=both, max_bases=10**7)

    def _check_order(self, enriched: list[Seed]) -> None:
        depleted = self._words(-self._mean_rounds(), SHAPES[:1])
        if enriched and depleted and depleted[0].z > 2 * max(enriched[0].z, _CHANCE):
            raise InputError(
                f"the later rounds show no enrichment, but {depleted[0].word} is strongly depleted; "
                "give the rounds in order, the input library first"
            )


def _rough_fit(likelihood: Likelihood, start: State) -> State:
    return likelihood.fit(start, tolerance=0.3, max_iterations=30)


def _joined(state: State, terms: Terms) -> State:
    """With a new mode that adds a fifth to the weight of a random read."""
    even = np.full(4, 0.25)
    present = np.logaddexp.reduce([(-mode).log_mean_exp(even) for mode in state.modes])
    return state._replace(modes=[*state.modes, terms + ((-terms).log_mean_exp(even) - present + math.log(5))])
