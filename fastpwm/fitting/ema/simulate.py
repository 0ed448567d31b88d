"""Regions and signals from a known matrix, with noise that no simple error model fits."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from fastpwm.errors import InputError
from fastpwm.fitting.ema.sites import lowest_energies
from fastpwm.models.terms import Floats, checked_matrix
from fastpwm.sequences.encoded import Sequences


def simulate_ema(
    energies: ArrayLike,
    *,
    regions: int = 3000,
    length: int = 100,
    cutoff: ArrayLike = 1.0,
    planted: float = 0.4,
    separation: float = 4.0,
    seed: int = 0,
) -> tuple[Sequences, Floats]:
    """Random regions, some with a planted site, and a signal that depends on whether each is bound.

    The signal is sinh(x / 3), where x is `separation` times the region's class plus Student's t noise with 3
    degrees of freedom, which is half as wide again for bound regions. Both strands bind.

    Parameters
    ----------
    energies : (width, 4) array
        Lower binds better. Each column's minimum is taken as 0.
    cutoff : float or floats
        A region's class is the number of cutoffs above its lowest energy.
    planted : float
        The share of regions that get a site. The sites' energies centre on the cutoff, so about half bind.
    """
    matrix, cutoffs, rng = checked_matrix(energies), np.ravel(cutoff), np.random.default_rng(seed)
    if not (np.isfinite(matrix).all() and matrix.std(axis=1).any() and length >= len(matrix) and regions > 0):
        raise InputError("expected finite energies that differ, and regions at least as long as the matrix")
    matrix = matrix - matrix.min(axis=1, keepdims=True)
    codes = rng.integers(4, size=(regions, length), dtype=np.uint8)
    rows = np.flatnonzero(rng.random(regions) < planted)
    thresholds = _frequencies_around(matrix, cutoffs.mean()).cumsum(axis=1)[:, :3]
    sites = (rng.random((len(rows), len(matrix), 1)) > thresholds).sum(axis=2)
    sites = np.where(rng.random((len(rows), 1)) < 0.5, sites, 3 - sites[:, ::-1])
    starts = rng.integers(length - len(matrix) + 1, size=(len(rows), 1))
    codes[rows[:, None], starts + np.arange(len(matrix))] = sites
    sequences = Sequences.from_matrix(codes)
    classes = (lowest_energies(matrix, cutoffs.max(), sequences, "both")[:, None] < cutoffs).sum(axis=1)
    noise = rng.standard_t(3, regions) * np.where(classes, 1.5, 1)
    return sequences, np.sinh(((separation * classes + noise) / 3).clip(-700, 700))


def _frequencies_around(matrix: Floats, energy: float) -> Floats:
    """Boltzmann frequencies at the temperature whose mean site has about this energy."""
    weights = np.exp(-np.geomspace(0.01, 100, 200)[:, None, None] * matrix / matrix.max())
    weights /= weights.sum(axis=2, keepdims=True)
    return weights[abs((weights * matrix).sum(axis=(1, 2)) - energy).argmin()]
