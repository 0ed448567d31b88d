"""The default method: many seeds, a few steps of EM on each, and the best refined in width and frame."""

from __future__ import annotations

import numpy as np

from fastpwm.discovery.corpus import Corpus
from fastpwm.discovery.em import Expectation, SiteModel, converge, rate_of
from fastpwm.discovery.frames import as_palindrome, refine
from fastpwm.discovery.seeds import CHANCE, Seed, random_seeds, substring_seeds, word_seeds
from fastpwm.discovery.settings import Settings

#: Seeds are compared on as many bases as give the best word this strength, and no fewer than this.
_ENOUGH_STRENGTH = 150.0
_FEWEST_BASES = 60_000
#: Up to this size, a motif may well repeat no word often enough to show.
_FEW_SEQUENCES, _FEW_BASES = 100, 50_000


def candidates(corpus: Corpus, settings: Settings, rng: np.random.Generator) -> list[Expectation]:
    """Candidate motifs."""
    seeds = [] if settings.seeds == "random" else word_seeds(corpus, settings.max_width, 12)
    strength = seeds[0].strength if seeds else 0.0
    needed = corpus.bases * _ENOUGH_STRENGTH / strength if strength > CHANCE else 0
    sample = corpus.head(max(needed, _FEWEST_BASES))
    few = len(corpus) <= _FEW_SEQUENCES and corpus.bases <= _FEW_BASES
    if settings.seeds == "substrings" or (settings.seeds == "auto" and few):
        seeds = seeds if settings.seeds == "auto" else []
        for width in settings.widths(10, 14, 20):
            seeds += substring_seeds(sample.head(_FEW_BASES), width, 6)
    if settings.seeds == "random" or not seeds:
        seeds = random_seeds(sample, settings, rng)
    states = [converge(_start(seed, sample, settings), 3) for seed in seeds]
    states = [converge(state, 5) for state in _best(states, max(6, len(states) // 3))]
    states = [refine(state) for state in _best(states, 3)]
    if settings.palindromic is None:
        folded = [as_palindrome(state, 0.5) for state in states]
        states += [refine(state) for state in folded if state]
    return states


def _start(seed: Seed, corpus: Corpus, settings: Settings) -> Expectation:
    (width,) = settings.widths(len(seed.bases) + 2 * (len(seed.bases) < 10))
    rate = rate_of(max(seed.density * corpus.bases, 2), corpus, settings)
    state = Expectation(corpus, SiteModel(seed.probabilities(corpus.frequencies, width), rate), settings)
    return (as_palindrome(state) or state) if settings.palindromic else state


def _best(states: list[Expectation], count: int) -> list[Expectation]:
    """The states with the most evidence, leaving out those that have found the sites of a better one."""
    kept: list[Expectation] = []
    covered: list[np.ndarray] = []
    for state in sorted(states, key=lambda state: -state.merit):
        sites, width = state.placed(0.1), state.model.width
        if any(
            sites.weight @ cover[sites.start + width // 2] > 0.6 * sites.weight.sum() for cover in covered
        ):
            continue
        kept.append(state)
        if len(kept) == count:
            break
        covered.append(np.zeros(len(state.corpus.codes), np.bool_))
        covered[-1][sites.start[:, None] + np.arange(width)] = True
    return kept
