"""How much of the data a regression explains, on its own rows and on rows that it has not seen."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fastpwm.errors import InputError
from fastpwm.fitting.metrics import pearson, spearman
from fastpwm.models.terms import Floats

# More held-out rows than this would add time, and change no figure in its first two digits.
_ENOUGH = 10_000


def cross_validated(held_out: Callable[[NDArray[np.bool_]], Floats], folds: NDArray[np.intp]) -> Floats:
    """Each row's prediction from the other folds. In a large table, the later folds stay NaN."""
    predicted = np.full(len(folds), np.nan)
    for fold in np.unique(folds) if np.ptp(folds) else ():
        if np.isfinite(predicted).sum() < _ENOUGH:
            predicted[folds == fold] = held_out(folds == fold)
    return predicted


def r_squared(predicted: Floats, observed: Floats, weights: Floats | None = None) -> float:
    """One less the share of the variance that is left, over the rows with a prediction."""
    known = np.isfinite(predicted)
    if not np.ptp(observed := observed[known]):
        return math.nan
    weights = None if weights is None else weights[known]
    variance = np.average((observed - np.average(observed, weights=weights)) ** 2, weights=weights)
    return float(1 - np.average((observed - predicted[known]) ** 2, weights=weights) / variance)


def explained(
    score: Callable[[Floats], float], fitted: Floats, held_out: Floats, freedom: int
) -> dict[str, float]:
    """R², which `score` gives, as fitted, adjusted and cross-validated, where each can be had."""
    r2 = score(fitted)
    figures = {
        "r2": r2,
        "adjusted_r2": 1 - (1 - r2) * (len(fitted) - 1) / freedom if freedom > 0 else math.nan,
        "cross_validated_r2": score(held_out) if np.isfinite(held_out).any() else math.nan,
    }
    return {name: value for name, value in figures.items() if not math.isnan(value)}


def agreement(predicted: Floats, observed: Floats) -> dict[str, float]:
    """The figures of `Fit.evaluate`. They are correlations, since read depths and units vary between runs."""
    if (used := int(np.isfinite(predicted).sum())) < 3:
        raise InputError(f"found {used} sequences with a value and a prediction; expected at least 3")
    r = pearson(predicted, observed)
    return {"sequences": used, "r": r, "r2": r**2, "spearman": spearman(predicted, observed)}
