"""Partition sums and their gradient, by indexed lookups and `bincount`."""

import numpy as np

from bench.reference.scanning import window_scores


def _log_weights(codes, energies, pairs):
    return window_scores(codes, -energies, {columns: -table for columns, table in (pairs or {}).items()})


def log_window_values(codes, energies, pairs=None, mu=None, exclusive=False):
    """ln of what each window adds to its sum, of shape (2, ..., windows). Exact at any range."""
    logs = _log_weights(codes, energies, pairs)
    if mu is None:
        return logs
    logs = -np.logaddexp(0, -logs - mu)
    return logs + np.log1p(-np.exp(logs[::-1]) / 2) if exclusive else logs


def log_sums(codes, energies, pairs=None, mu=None, exclusive=False, weights=1.0):
    """ln of the sum for codes of shape (length,). `weights` broadcasts to (2, windows)."""
    with np.errstate(divide="ignore"):
        logs = log_window_values(codes, energies, pairs, mu, exclusive) + np.log(weights)
    return np.logaddexp.reduce(logs.ravel(), initial=-np.inf)


def occupancy(codes, scores):
    """ln of the summed 2^score, for codes of shape (sequences, length)."""
    return np.log(np.exp2(window_scores(codes, scores)).sum(axis=(0, 2)))


def value_and_gradient(codes, energies, loss, pairs=None):
    """A loss on the Boltzmann sums of probes without N, of shape (probes, length), and its gradient."""
    width, pairs = len(energies), pairs or {}
    weights = np.exp(_log_weights(codes, energies, pairs))
    value, slopes = loss(weights.sum(axis=(0, 2)))
    weights *= -slopes[:, None]
    forward, reverse = weights.reshape(2, -1)
    columns = [codes[:, column : column + weights.shape[2]].ravel() for column in range(width)]
    of_singles = np.zeros((width, 4))
    for column, bases in enumerate(columns):
        of_singles[column] += np.bincount(bases, forward, 4)
        of_singles[-1 - column] += np.bincount(bases, reverse, 4)[::-1]
    of_pairs = {
        (i, j): (
            np.bincount(4 * columns[i] + columns[j], forward, 16)
            + np.bincount(4 * columns[-1 - i] + columns[-1 - j], reverse, 16)[::-1]
        ).reshape(4, 4)
        for i, j in pairs
    }
    return value, of_singles, of_pairs
