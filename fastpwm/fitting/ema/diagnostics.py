"""Whether Markov chains agree, and how many independent samples they are worth."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fastpwm.models.terms import Floats


class Mixing(NamedTuple):
    """The worst R-hat and the least effective sample size over all quantities."""

    rhat: float
    effective_size: float


def mixing(draws: Floats) -> Mixing:
    """Split R-hat and effective size (Gelman et al. 2013) for draws of shape (steps, chains, quantities).

    Quantities that never vary, such as the elements that the gauge pins at 0, are left out.
    """
    steps = len(draws) // 2
    halves = np.concatenate([draws[-2 * steps : -steps], draws[-steps:]], axis=1)
    halves = halves[..., np.ptp(halves, axis=(0, 1)) > 1e-9]
    if steps < 2 or not halves.size:
        return Mixing(np.inf, 0.0)
    within = halves.var(axis=0, ddof=1).mean(axis=0)
    total = within * (steps - 1) / steps + halves.mean(axis=0).var(axis=0, ddof=1)
    spectra = abs(np.fft.rfft(halves - halves.mean(axis=0), 2 * steps, axis=0)) ** 2
    covariances = np.fft.irfft(spectra.mean(axis=1), axis=0)[: steps - steps % 2] / (steps - 1)
    correlations = 1 - (within - covariances) / total
    # Geyer's rule: sums of adjacent lags are positive and falling, until noise takes over.
    pairs = np.minimum.accumulate(correlations[::2] + correlations[1::2], axis=0).clip(0)
    slowest = max((2 * pairs.sum(axis=0) - 1).max(), 1)
    rhat = np.sqrt(total / within.clip(1e-30)).max()
    return Mixing(float(rhat), float(steps * halves.shape[1] / slowest))
