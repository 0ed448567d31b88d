"""Averages of Fermi-Dirac occupancy over all 4^width sites, without listing them.

The logistic function is an integral of exponentials along a vertical line s = c + it, for any 0 < c < 1:

    1 / (1 + e^-x) = 1 / (2 pi) * integral of pi / sin(pi s) * e^(s x) dt

The mean of e^(s x) factorises over the columns, and the trapezoid rule converges geometrically on this
integrand, so the result is exact nearly to rounding and needs no grid of energies.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from fastpwm.models.terms import Floats, Terms

#: The integrand falls as e^(-pi t), so nothing is left beyond this t.
_REACH = 11.0
#: Values of c to choose from. Near the saddle point the integrand hardly oscillates, so nothing cancels.
_LINES = 1 / (1 + np.exp(-np.linspace(-6, 6, 25)))
_CELLS_AT_ONCE = 2**21


def bound_sites(log_odds: Terms, frequencies: Floats) -> tuple[float, Floats]:
    """ln of the mean occupancy of random sites, and the base frequencies (width, 4) among those bound.

    `log_odds` gives each site's ln(bound / unbound), and `frequencies` the bases that sites are drawn from.
    """
    heights = [(log_odds * c).log_mean_exp(frequencies) - math.log(math.sin(math.pi * c)) for c in _LINES]
    c = _LINES[np.argmin(heights)]
    tilted = log_odds * c
    log_scale = tilted.log_mean_exp(frequencies)
    # The poles at 0 and 1 each add an error: the mean of e^(s x) there, times e^(-2 pi distance / step).
    poles = [(c, 0.0), (1 - c, log_odds.log_mean_exp(frequencies))]
    step = 2 * math.pi * min(distance / (40 + max(height - log_scale, 0)) for distance, height in poles)
    s = c + 1j * np.arange(step / 2, _REACH, step)
    steps = _step_probabilities(tilted, frequencies)
    totals = np.zeros((log_odds.width, 4))
    for part in np.array_split(s, math.ceil(len(s) * steps.size / _CELLS_AT_ONCE)):
        totals += np.tensordot(step / np.sin(np.pi * part), _phases(log_odds, steps, part.imag), 1).real
    totals = np.maximum(totals, 0)
    log_mean = log_scale + math.log(totals[0].sum())
    return log_mean, totals / totals.sum(axis=1, keepdims=True)


def boltzmann_frequencies(log_weights: Terms, frequencies: Floats) -> Floats:
    """Base frequencies (width, 4) among random sites that are kept in proportion to e^value."""
    return _phases(log_weights, _step_probabilities(log_weights, frequencies), np.zeros(1))[0].real


def _step_probabilities(log_weights: Terms, frequencies: Floats) -> Floats:
    """The chance of each step through the trellis, for sites kept in proportion to e^value."""
    values, targets = log_weights.trellis
    steps, rest = np.empty_like(values), np.zeros(values.shape[1])
    for column in reversed(range(len(values))):
        totals = values[column] + np.log(frequencies) + rest[targets[column]]
        rest = np.logaddexp.reduce(totals, axis=1)
        steps[column] = np.exp(totals - np.where(np.isfinite(rest), rest, 0)[:, None])
    return steps


def _phases(terms: Terms, steps: Floats, t: Floats) -> NDArray[np.complex128]:
    """For each t, column and base: the mean of e^(i t value) over paths, counting those with that base."""
    values, targets = terms.trellis
    weights = steps[..., None] * np.exp(1j * np.where(steps > 0, values, 0)[..., None] * t)
    onward = np.empty_like(weights)
    rest = np.ones((values.shape[1], len(t)), np.complex128)
    for column in reversed(range(len(values))):
        onward[column] = weights[column] * rest[targets[column]]
        rest = onward[column].sum(axis=1)
    result = np.empty((len(t), len(values), 4), np.complex128)
    so_far = np.zeros_like(rest)
    so_far[0] = 1
    for column in range(len(values)):
        result[:, column] = np.einsum("st,sbt->tb", so_far, onward[column])
        flows, so_far = so_far[:, None] * weights[column], np.zeros_like(rest)
        np.add.at(so_far, targets[column], flows)
    return result
