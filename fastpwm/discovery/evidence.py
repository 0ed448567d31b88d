"""Marginal likelihoods, which charge a motif for each number that was fitted."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from fastpwm._kernels.alignments import log_gamma
from fastpwm.models.terms import Floats

#: A column's prior mixes three Dirichlet distributions: conserved, degenerate and close to the background.
_CONCENTRATIONS = np.array([0.25, 1.5, 30.0])[:, None, None]
_LOG_SHARES = np.log([0.35, 0.5, 0.15])[:, None]


def _log_beta(values: Floats) -> Floats:
    return log_gamma(values).sum(axis=-1) - log_gamma(values.sum(axis=-1))


def column_evidence(counts: Floats, frequencies: Floats, palindromic: bool = False) -> Floats:
    """For each column, ln of its counts' probability under the prior over that under `frequencies`.

    A palindrome's mirrored columns share one distribution, and each gets half of their joint evidence.
    """
    if palindromic:
        pooled = counts + counts[::-1, ::-1]
        evidence = column_evidence(pooled, frequencies) / 2
        if len(counts) % 2:
            # The middle column only says whether the pair is A:T or C:G.
            middle, prior = pooled[len(counts) // 2, :2], 2 * frequencies[:2]
            evidence[len(counts) // 2] = dirichlet_gain(middle, prior, 2 * prior)
        return evidence
    prior = _CONCENTRATIONS * frequencies
    logs = _log_beta(counts + prior) - _log_beta(prior) + _LOG_SHARES
    return np.logaddexp.reduce(logs) - counts @ np.log(frequencies)


def dirichlet_gain(counts: Floats, probabilities: ArrayLike, prior: Floats) -> float:
    """ln of the counts' probability under a Dirichlet prior over that under `probabilities`."""
    return float(_log_beta(counts + prior) - _log_beta(prior) - counts @ np.log(probabilities))
