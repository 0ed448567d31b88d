"""Gibbs sampling (Lawrence et al. 1993), also for any number of sites (MotifSampler; Thijs et al. 2001)."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from fastpwm._kernels import alignments
from fastpwm.discovery.corpus import Corpus, Placed
from fastpwm.discovery.em import Expectation, SiteModel, converge, estimate, model_of, rate_of
from fastpwm.discovery.frames import best_frame, profile
from fastpwm.discovery.settings import Settings
from fastpwm.parallel import ordered_map

_MOST_BASES = 50_000
#: The sequences are held out in turn in this many groups, so that one call of the kernel serves several.
_GROUPS = 6
_SWEEPS, _SWEEPS_PER_SHIFT, _LONGEST_SHIFT = 60, 4, 4


def candidates(corpus: Corpus, settings: Settings, rng: np.random.Generator) -> list[Expectation]:
    """The best state of each of `restarts` chains."""
    corpus = corpus.head(_MOST_BASES)
    widths = settings.widths(10, 15, 20)

    def run(task: tuple[int, int]) -> Expectation:
        chain = Chain(replace(corpus, threads=1), settings, widths[task[0] % len(widths)], task[1])
        return chain.run()

    seeds = rng.integers(1 << 63, size=settings.restarts).tolist()
    return list(ordered_map(run, enumerate(seeds), corpus.threads))


def draw(state: Expectation, rng: np.random.Generator) -> Placed:
    """Sites drawn from their posterior."""
    posteriors = state.posteriors()
    if state.settings.model == "anr":
        starts = alignments.draw_sites(state.conditionals, state.model.width, int(rng.integers(1 << 63)))
        reverse = rng.random(len(starts)) * posteriors[starts].sum(axis=1) < posteriors[starts, 1]
        return Placed.at(2 * starts + reverse)
    running = np.append(0, posteriors.cumsum(dtype=np.float64))
    edges = running[2 * state.corpus.sequences.bounds]
    targets = edges[:-1] + rng.random(len(state.corpus))
    return Placed.at(running.searchsorted(targets[targets < edges[1:]], "right") - 1)


class Chain:
    """One sampler, from a random alignment."""

    def __init__(self, corpus: Corpus, settings: Settings, width: int, seed: int) -> None:
        self.corpus, self.settings, self.width = corpus, settings, width
        self.rng = np.random.default_rng(seed)
        self.groups = list(corpus.batches(math.ceil(len(corpus.codes) / _GROUPS)))
        self.rate = rate_of(max(len(corpus), 5), corpus, settings)
        self.sites = [Placed.at(np.zeros(0, np.int64))] * len(self.groups)

    def run(self) -> Expectation:
        states, first_rate = [], self.rate
        for sweep in range(1, _SWEEPS + 1):
            self.sweep()
            if sweep % _SWEEPS_PER_SHIFT:
                continue
            # Width and rate stay fixed at first: with no motif yet, both would shrink to nothing.
            settled = sweep > _SWEEPS // 2
            self.shift(settled)
            model = model_of(self.corpus.count(self.alignment(), self.width), self.corpus, self.settings)
            self.rate = (model.rate + first_rate) / 2 if settled else first_rate
            states.append(Expectation(self.corpus, model, self.settings))
            states = [max(states, key=lambda state: state.merit)] if settled else []
        return converge(states[0], 1)  # the mean over the sites' posterior, in place of one draw

    def alignment(self) -> Placed:
        return Placed(*map(np.concatenate, zip(*self.sites, strict=True)))

    def sweep(self) -> None:
        """Draw each group's sites afresh, with the matrix of the other groups' sites."""
        palindromic, pseudocount = bool(self.settings.palindromic), max(self.settings.pseudocount, 1.0)
        counts = [self.corpus.count(sites, self.width) for sites in self.sites]
        for index, (offset, group) in enumerate(self.groups):
            others = np.sum(counts, axis=0) - counts[index] * (len(counts) > 1)
            model = SiteModel(estimate(others, group, pseudocount, palindromic), self.rate)
            drawn = draw(Expectation(group, model, self.settings), self.rng)
            self.sites[index] = drawn._replace(start=drawn.start + offset)
            counts[index] = group.count(drawn, self.width)

    def shift(self, resize: bool) -> None:
        """Move all the sites together, out of the local optimum of a motif that is off by a few columns."""
        palindromic = bool(self.settings.palindromic)
        _, gains = profile(self.corpus, self.alignment(), self.width, _LONGEST_SHIFT, palindromic)
        settings = (
            self.settings if resize else replace(self.settings, min_width=self.width, max_width=self.width)
        )
        start, stop = best_frame(gains, settings, palindromic)
        forward, backward = start - _LONGEST_SHIFT, self.width + _LONGEST_SHIFT - stop
        self.sites = [
            sites._replace(start=sites.start + np.where(sites.reverse, backward, forward))
            for sites in self.sites
        ]
        self.width = stop - start
