"""The error-model-averaged likelihood, by rescanning every window."""

import numpy as np
from scipy.special import gammaln

from bench.reference.scanning import window_scores


def lowest_energies(codes, starts, energies):
    """For regions that begin at `starts` in `codes`, with an unknown base after each."""
    padded = np.append(codes, np.full(len(energies), 4))
    return -np.maximum.reduceat(window_scores(padded, -energies).max(axis=0), starts)


def log_likelihood(bins, classes, prior):
    """`classes` has the shape (..., regions), and `prior` (bins, classes)."""
    members = np.eye(len(prior))[bins] if np.ndim(classes) > 1 else None
    total = 0
    for x, alpha in enumerate(prior.T):
        counts = np.bincount(bins, classes == x, len(prior)) if members is None else (classes == x) @ members
        total += (gammaln(counts + alpha) - gammaln(alpha)).sum(axis=-1)
        total -= gammaln(counts.sum(axis=-1) + alpha.sum()) - gammaln(alpha.sum())
    return total
