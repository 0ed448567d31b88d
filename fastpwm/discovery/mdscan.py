"""MDScan (Liu, Brutlag & Liu 2002), for sequences in order of how strongly they are bound."""

from __future__ import annotations

import math

import numpy as np

from fastpwm.discovery.consensus import information
from fastpwm.discovery.corpus import Corpus, Placed
from fastpwm.discovery.em import Expectation, estimate
from fastpwm.discovery.frames import from_alignment
from fastpwm.discovery.settings import Settings
from fastpwm.models.terms import Floats

_MOST_WORDS, _MOST_BASES = 8000, 200_000
_CANDIDATES = 30


def candidates(corpus: Corpus, settings: Settings, rng: np.random.Generator) -> list[Expectation]:
    """At each of a few widths, the best of the candidates that the top sequences give."""
    corpus, found = corpus.head(_MOST_BASES), []
    for width in settings.widths(8, 12, 16):
        seeds = _gather(corpus.take(slice(settings.top)), width)
        if len(seeds):
            sites, _ = max((_revise(corpus, counts) for counts in seeds), key=lambda pair: pair[1])
            found.append(from_alignment(corpus, sites, width, settings))
    return found


def least_matches(width: int, frequencies: Floats) -> int:
    """Three standard deviations more equal bases than two random words have."""
    equal = float(frequencies @ frequencies)
    return min(math.ceil(width * equal + 3 * math.sqrt(width * equal * (1 - equal))), width)


def _scores(counts: Floats, surprises: Floats, frequencies: Floats) -> Floats:
    """For alignments of x sites: ln x times the mean log likelihood ratio of a site, for each column."""
    sites = counts[:, 0].sum(axis=1)
    return (
        np.log(sites) / counts.shape[1] * (information(counts, frequencies).sum(axis=1) + surprises) / sites
    )


def _one_hot(corpus: Corpus, sites: Placed, width: int) -> np.ndarray:
    return np.eye(4, dtype=np.float32)[corpus.columns(sites, width)[1]]


def _gather(top: Corpus, width: int) -> Floats:
    """The counts of the best candidates, each of which is a word with those that match it."""
    starts = top.starts(width)[:_MOST_WORDS]
    if not len(starts):
        return np.zeros((0, width, 4))
    sites = Placed.at(np.concatenate([2 * starts + strand for strand in range(top.strands)]))
    words = _one_hot(top, sites, width).reshape(-1, 4 * width)
    summed = np.column_stack([words, top.log_weights(width)[sites.start]])
    least = least_matches(width, top.frequencies)
    blocks = np.array_split(words[: len(starts)], len(starts) // 256 + 1)
    totals = np.concatenate([(seeds @ words.T >= least) @ summed for seeds in blocks]).astype(np.float64)
    counts = totals[:, :-1].reshape(-1, width, 4)
    return counts[np.argsort(-_scores(counts, totals[:, -1], top.frequencies), kind="stable")[:_CANDIDATES]]


def _revise(corpus: Corpus, counts: Floats) -> tuple[Placed, float]:
    """Add and drop sites while the score rises. Each round keeps the best number of the best windows."""
    width, best, kept = len(counts), -math.inf, Placed.at(np.zeros(0, np.int64))
    surprises = corpus.log_weights(width)
    for _ in range(20):
        odds = corpus.window_values(corpus.odds(estimate(counts, corpus, 1.0)))
        cells = np.flatnonzero(odds > min(20.0, odds.max() / 2))
        sites = Placed.at(cells, odds[cells]).peaks(width)
        sites = sites.take(np.argsort(-sites.weight, kind="stable")).unweighted()
        running = _one_hot(corpus, sites, width).cumsum(axis=0, dtype=np.float64)
        scores = _scores(running, surprises[sites.start].cumsum(), corpus.frequencies)
        if scores.max() <= best:
            break
        last = int(scores.argmax())
        best, kept, counts = float(scores[last]), sites.take(slice(last + 1)), running[last]
    return kept, best
