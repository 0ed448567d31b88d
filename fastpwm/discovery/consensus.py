"""CONSENSUS (Hertz & Stormo 1999): alignments that grow greedily, one sequence at a time."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from fastpwm._kernels.alignments import log_gamma
from fastpwm.discovery.corpus import Corpus, Indices, Placed
from fastpwm.discovery.em import Expectation, estimate
from fastpwm.discovery.frames import from_alignment
from fastpwm.discovery.settings import Settings
from fastpwm.models.terms import Floats

_MOST_SEQUENCES, _MOST_BASES = 40, 40_000
#: The beam holds this many alignments over their size: a pair says little about what will follow.
_BEAM = 1500
_CHILDREN = 3


def candidates(corpus: Corpus, settings: Settings, rng: np.random.Generator) -> list[Expectation]:
    """At each of a few widths, the alignment with the lowest E-value."""
    corpus = corpus.take(slice(_MOST_SEQUENCES)).head(_MOST_BASES)
    found = []
    for width in settings.widths(10, 15, 20):
        choices = corpus.choices(width)[corpus.choices(width) > 0]
        grown = list(_grow(corpus, width, rng))
        if grown:
            evalues = [
                log_alignments(choices, len(cells)) + log_pvalue(score, len(cells), width, corpus.frequencies)
                for cells, score in grown
            ]
            cells = grown[-1 if settings.model == "oops" else int(np.argmin(evalues))][0]
            found.append(from_alignment(corpus, Placed.at(cells), width, settings))
    return found


def _grow(corpus: Corpus, width: int, rng: np.random.Generator) -> Iterator[tuple[Indices, float]]:
    """The best alignment of 2, 3 ... sites, as cells of `Placed.at`, with its log likelihood ratio."""
    beam = 2 * rng.permutation(corpus.starts(width))[:_BEAM, None]
    counts, _ = _score(corpus, beam, width)
    for size in range(2, np.count_nonzero(corpus.choices(width)) + 1):
        children = [_children(corpus, cells, matrix) for cells, matrix in zip(beam, counts, strict=True)]
        beam = np.unique(np.sort(np.concatenate(children), axis=1), axis=0)
        counts, scores = _score(corpus, beam, width)
        kept = np.argsort(-scores, kind="stable")[: _BEAM // size]
        beam, counts = beam[kept], counts[kept]
        yield beam[0], float(scores[kept[0]])


def _children(corpus: Corpus, cells: Indices, counts: Floats) -> Indices:
    """The alignment with the best window added of each of the unused sequences that match it best."""
    sums, bounds = corpus.odds(estimate(counts, corpus, 1.0)), 2 * corpus.sequences.bounds
    shares = sums.posteriors().ravel()
    best = np.maximum.reduceat(shares, bounds[:-1]) * sums.values
    best[corpus.owners(cells >> 1)] = 0
    owners = np.argsort(-best, kind="stable")[: min(_CHILDREN, np.count_nonzero(best))]
    added = [bounds[owner] + shares[bounds[owner] : bounds[owner + 1]].argmax() for owner in owners]
    return np.column_stack([np.tile(cells, (len(added), 1)), np.array(added, np.int64)])


def _score(corpus: Corpus, beam: Indices, width: int) -> tuple[Floats, Floats]:
    """Each alignment's counts, and its log likelihood ratio against the background."""
    bases = corpus.columns(Placed.at(beam.ravel()), width)[1].reshape(*beam.shape, width)
    counts = np.stack([(bases == base).sum(axis=1) for base in range(4)], axis=-1).astype(np.float64)
    surprise = corpus.log_weights(width)[beam >> 1].sum(axis=1)
    return counts, information(counts, corpus.frequencies).sum(axis=1) + surprise


def information(counts: Floats, frequencies: Floats) -> Floats:
    """Sum n ln(n / (total p)) over the bases, along the last axis."""
    expected = counts.sum(axis=-1, keepdims=True) * frequencies
    return (counts * np.log(np.maximum(counts, 1e-300) / expected)).sum(axis=-1)


def log_alignments(choices: Floats, sites: int) -> float:
    """ln of the number of ways to take one site from each of `sites` of the sequences."""
    return math.log(math.comb(len(choices), sites)) + sites * float(np.log(choices).mean())


def log_pvalue(score: float, sites: int, width: int, frequencies: Floats) -> float:
    """ln of the chance that random sites reach this summed `information`, by a large-deviation estimate."""
    from scipy.special import log_ndtr

    three = np.indices((sites + 1,) * 3).reshape(3, -1).T
    three = three[three.sum(axis=1) <= sites]
    columns = np.column_stack([three, sites - three.sum(axis=1)])
    logs = math.lgamma(sites + 1) - log_gamma(columns + 1).sum(axis=1) + columns @ np.log(frequencies)
    values = information(columns, frequencies)
    low, high = 0.0, 8.0
    for _ in range(30):  # for the tilt under which the score is the mean
        tilt = (low + high) / 2
        weights = np.exp((tilted := logs + tilt * values) - tilted.max())
        mean = weights @ values / weights.sum()
        low, high = (tilt, high) if width * mean < score else (low, tilt)
    cumulant = width * (tilted.max() + math.log(weights.sum()))
    spread = tilt * math.sqrt(width * (weights @ (values - mean) ** 2) / weights.sum())
    return float(cumulant - tilt * score + spread**2 / 2 + log_ndtr(-spread))
