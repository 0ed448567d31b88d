"""The choices of the original BEEML-PBM: its position effect, background weights and regression."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from fastpwm.fitting.pbm.binding import Regression
from fastpwm.fitting.pbm.probes import Measured
from fastpwm.fitting.seeding import reverse_complements, word_codes
from fastpwm.models.terms import Floats
from fastpwm.sequences.chunks import Codes

WIDTH = 10
_WORD, _TOP_PAIRS, _BINS, _RIDGE = 8, 25, 200, 0.01
# The loss is scaled as if the matrix left a quarter of the variance, which is what the tolerances assume.
_PRECISION = 4.0


def merged_words(codes: Codes) -> NDArray[np.intp]:
    """The 8-mer at each start, as the lesser code of its two strands; 4^8 where a base is unknown."""
    return np.append(np.minimum(np.arange(4**_WORD), reverse_complements(_WORD)), 4**_WORD)[
        word_codes(codes, _WORD)
    ]


def word_medians(words: NDArray[np.intp], values: Floats) -> Floats:
    """For each 8-mer's code, the median over the probes that hold it, each once; NaN if none does."""
    order = np.argsort(values, kind="stable")
    keys = np.sort((words[order] * len(values) + np.arange(len(values))[:, None]).ravel())
    word, rank = np.divmod(keys[np.diff(keys, prepend=-1) > 0], len(values))
    bounds = np.searchsorted(word, np.arange(4**_WORD + 1))
    seen = np.flatnonzero(np.diff(bounds))
    middle = bounds[seen] + bounds[seen + 1] - 1
    medians = np.full(4**_WORD, np.nan)
    medians[seen] = (values[order[rank[middle // 2]]] + values[order[rank[(middle + 1) // 2]]]) / 2
    return medians


def position_effect(codes: Codes, intensities: Floats) -> Floats:
    """For each start, how bright the best 8-mers' probes are when the word is there, against their mean."""
    words = merged_words(codes)
    totals, counts = np.zeros((2, words.shape[1]))
    for word in np.argsort(-word_medians(words, intensities))[:_TOP_PAIRS]:
        found = words == word
        rows = found.any(axis=1)
        if rows.any() and (mean := intensities[rows].mean()) > 0:
            totals += np.bincount(found[rows].argmax(axis=1), intensities[rows] / mean, len(totals))
            counts += np.bincount(found[rows].argmax(axis=1), minlength=len(totals))
    if not (seen := np.flatnonzero(counts)).size:
        return np.ones(len(totals))
    return np.interp(np.arange(len(totals)), seen, totals[seen] / counts[seen]).clip(1e-3)


def background_weights(values: Floats) -> Floats:
    """The chance that each probe is not background, whose histogram mirrors the part left of the mode."""
    median = np.median(values)
    limit = median + 2 * 1.4826 * np.median(abs(values - median))
    counts, edges = np.histogram(values[values < limit], _BINS)
    if not counts.any():
        return np.ones(len(values))
    # A tricube window over a tenth of the bins, as in LOWESS.
    kernel = (1 - abs(np.linspace(-1, 1, _BINS // 10 + 1)) ** 3) ** 3
    smooth = np.convolve(counts, kernel / kernel.sum(), "same")
    mode = int(smooth.argmax())
    mirrored = 2 * mode - np.arange(_BINS)
    background = np.interp(mirrored, np.arange(_BINS), smooth, left=0)
    weights = (1 - background / np.maximum(counts, 1)).clip(0) * (np.arange(_BINS) >= mode)
    return np.append(weights, 1.0)[(np.searchsorted(edges, values, "right") - 1).clip(0, _BINS)]


def regression(data: Measured) -> Regression:
    """Squared errors under background weights, about a line that is fitted without weights."""
    ones, weights = np.ones(len(data.values)), np.empty(len(data.values))
    for number in np.unique(data.array):
        weights[data.array == number] = background_weights(data.values[data.array == number])
    return Regression(
        data.probes, data.values, _PRECISION * weights, ones, ones[None], ones, _PRECISION * _RIDGE
    )
