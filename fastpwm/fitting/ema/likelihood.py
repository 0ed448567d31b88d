"""The error-model-averaged likelihood of Kinney, Tkačik & Callan (2007), and the bins that it counts in."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastpwm.errors import InputError
from fastpwm.models.terms import Floats

Integers = NDArray[np.int64]

#: By default bins hold 20 regions, as in the paper, or as many more as keeps their number to 300.
BIN_SIZE, MOST_BINS = 20, 300
MISSING = -1


class EmaLikelihood(NamedTuple):
    """ln L = regions * (information - entropy - correction), all in nats.

    Attributes
    ----------
    information, entropy : float
        Plug-in estimates of the mutual information of bin and class, and of the entropy of the bins.
    correction : float
        What averaging over error models costs against the best one. It is never negative.
    gain : float
        ln L less that of a model that binds nothing.
    """

    log_likelihood: float
    regions: int
    information: float
    entropy: float
    correction: float
    gain: float


def bin_signal(signal: ArrayLike, bin_size: int | None = None) -> Integers:
    """Each value's bin, from 0 for the lowest, or -1 for NaN.

    Bins hold equal numbers of values, at most `bin_size`, except that equal values always share a bin. So the
    bins depend only on the ranks, and not on the order of the rows.
    """
    signal = np.asarray(signal, np.float64)
    known = ~np.isnan(signal)
    if bin_size is None:
        bin_size = max(BIN_SIZE, math.ceil(known.sum() / MOST_BINS))
    if not bin_size >= 1:
        raise InputError(f"found the bin size {bin_size}; expected 1 or more")
    _, value, ties = np.unique(signal[known], return_inverse=True, return_counts=True)
    middles = (np.cumsum(ties) - ties / 2) * math.ceil(len(value) / bin_size) // max(len(value), 1)
    bins = np.full(signal.shape, MISSING)
    bins[known] = np.unique(middles, return_inverse=True)[1][value]
    return bins


def joint_counts(bins: Integers, classes: ArrayLike, shape: tuple[int, ...]) -> Integers:
    """The number of regions in each bin (rows) and class (columns)."""
    return np.bincount(bins * shape[1] + np.asarray(classes), minlength=math.prod(shape)).reshape(shape)


def dirichlet_prior(error_prior: ArrayLike, bins: int, classes: int) -> Floats:
    """Pseudocounts by bin and class, from one number or from rows that are stretched over the bins."""
    rows = np.asarray(error_prior, np.float64)
    if rows.ndim == 0:
        rows = np.full((1, classes), rows)
    if rows.ndim != 2 or rows.shape[1] != classes or not len(rows):
        raise InputError(
            f"found an error prior of shape {rows.shape}; expected one number, or rows from low to high "
            f"signal with {classes} columns from unbound to bound"
        )
    if not ((rows > 0) & (rows <= 1e9)).all():
        raise InputError("the error prior must hold pseudocounts above 0 and at most 1e9")
    known, wanted = np.linspace(0, 1, len(rows)), np.linspace(0, 1, bins)
    return np.column_stack([np.interp(wanted, known, column) for column in rows.T])


def log_likelihood(counts: NDArray[np.number], prior: Floats) -> float:
    """Equation 3, for any Dirichlet prior."""
    from scipy.special import gammaln

    cells = gammaln(counts + prior) - gammaln(prior)
    return float(cells.sum() - (gammaln((counts + prior).sum(axis=0)) - gammaln(prior.sum(axis=0))).sum())


def ema_likelihood(counts: ArrayLike, *, error_prior: ArrayLike = 1.0) -> EmaLikelihood:
    """The likelihood of a table of counts, averaged over all error models, and its parts.

    Parameters
    ----------
    counts : (bins, classes) array
        The number of regions in each bin of the signal and each predicted class, such as unbound and bound.
    error_prior : float or (rows, classes) array
        Dirichlet pseudocounts for each class's distribution over the bins; 1 is the paper's flat prior.
        Rows run from the lowest bin to the highest and are interpolated.

    Examples
    --------
    >>> round(ema_likelihood([[3, 0], [1, 2], [0, 4]]).log_likelihood, 6)
    -10.134599
    """
    counts = np.asarray(counts, np.float64)
    if counts.ndim != 2 or not (np.isfinite(counts) & (counts >= 0)).all() or not counts.any():
        raise InputError("expected a table of counts, with a row per bin and a column per class")
    prior, regions = dirichlet_prior(error_prior, *counts.shape), counts.sum()
    value, entropy = log_likelihood(counts, prior), _entropy(counts.sum(axis=1))
    information = entropy + _entropy(counts.sum(axis=0)) - _entropy(counts)
    gain = value - log_likelihood(counts.sum(axis=1, keepdims=True), prior[:, :1])
    correction = float(information - entropy - value / regions)
    return EmaLikelihood(value, round(regions), information, entropy, correction, gain)


def _entropy(counts: Floats) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-(shares * np.log(shares)).sum())
