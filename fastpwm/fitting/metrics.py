"""Measures of agreement between predictions and data."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from fastpwm.models.terms import Floats


def pearson(first: ArrayLike, second: ArrayLike) -> float:
    """Pearson's r over the pairs that are finite; NaN if either side is constant."""
    x, y = _finite(first, second)
    if len(x) < 2 or np.ptp(x) == 0 or np.ptp(y) == 0:
        return math.nan
    return float(np.corrcoef(x / abs(x).max(), y / abs(y).max())[0, 1])


def spearman(first: ArrayLike, second: ArrayLike) -> float:
    return pearson(*map(ranks, _finite(first, second)))


def auroc(positives: ArrayLike, negatives: ArrayLike) -> float:
    """The chance that a positive scores above a negative, ties counting half."""
    n, m = np.size(positives), np.size(negatives)
    return float((ranks(np.append(positives, negatives))[:n].mean() - (n + 1) / 2) / m)


def ranks(values: ArrayLike) -> Floats:
    """Ranks from 1, with ties sharing their mean. Importing scipy.stats would take longer than most fits."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts - 1) / 2)[inverse]


def _finite(first: ArrayLike, second: ArrayLike) -> Floats:
    both = np.array([first, second], dtype=np.float64)
    return both[:, np.isfinite(both).all(axis=0)]
