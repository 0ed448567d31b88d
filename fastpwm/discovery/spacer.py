"""EM for two blocks with a spacer of variable length (Cardon & Stormo 1992)."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

import numpy as np

from fastpwm.discovery.corpus import Corpus
from fastpwm.discovery.em import Expectation, SiteModel, converge, rate_of
from fastpwm.discovery.seeds import word_seeds
from fastpwm.discovery.settings import Settings
from fastpwm.models.terms import Floats

#: The starts are compared on the first number of bases, and the best is framed on the second.
_SAMPLE_BASES, _MOST_BASES = 60_000, 200_000


def candidates(corpus: Corpus, settings: Settings, rng: np.random.Generator) -> list[Expectation]:
    """Start from an enriched word as either block, with the other still blank, at every second spacing."""
    sample, block = corpus.head(_SAMPLE_BASES), settings.min_width
    gaps = np.arange(settings.spacer[0], settings.spacer[1] + 1)
    blank, rate = np.tile(corpus.frequencies, (block, 1)), rate_of(len(sample) / 2, sample, settings)
    states = []
    for seed, order, gap in product(word_seeds(corpus, min(block, 6), 4), (1, -1), gaps[::2].tolist()):
        matrix = np.vstack([seed.probabilities(corpus.frequencies, block), blank][::order])
        # One spacing is cheap, and lets the blank block learn before the others blur its columns.
        states.append(converge(Expectation(sample, SiteModel(matrix, rate, gaps=(gap,)), settings), 12))
    spread = []
    for state in sorted(states, key=lambda state: -state.merit)[:6]:
        spacing = 0.02 + 0.5 ** abs(gaps - state.model.gaps[0])
        spread.append(converge(state.of(gaps=tuple(gaps.tolist()), spacing=spacing / spacing.sum()), 20))
    if not spread:
        return []
    best = max(spread, key=lambda state: state.merit)
    return [_shift_blocks(converge(Expectation(corpus.head(_MOST_BASES), best.model, settings), 30))]


def _shift_blocks(best: Expectation) -> Expectation:
    for _ in range(best.model.width):
        trial = max((converge(state, 4) for state in _neighbours(best)), key=lambda state: state.merit)
        trial = converge(trial, 30)
        if trial.merit <= best.merit:
            break
        best = trial
    return best


def _neighbours(state: Expectation) -> Iterator[Expectation]:
    """The model with either block, or both, moved by one base."""
    left, right = np.split(state.model.probabilities, 2)
    blank = state.corpus.frequencies
    for first, second in ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1)):
        spacing = _moved(state.model.spacing, first - second, state.model.spacing.min())
        matrix = np.vstack([_moved(left, first, blank), _moved(right, second, blank)])
        yield state.of(probabilities=matrix, spacing=spacing / spacing.sum())


def _moved(rows: Floats, step: int, filler: Floats) -> Floats:
    """The rows from `step` on, which is -1, 0 or 1, filled up to their former number."""
    return np.concatenate([[filler], rows, [filler]])[1 + step :][: len(rows)]
