"""Equivalent ways to write the same energies.

A constant can move between columns, and a row or column of a pair's table can move into the single-base
terms, without changing any site's energy. A gauge picks one form, so that matrices can be compared.
"""

from __future__ import annotations

from typing import Literal

import numpy as np

from fastpwm.errors import InputError
from fastpwm.models.terms import BASES, Floats, Terms

Gauge = Literal["best", "mean"]


def fix_gauge(energies: Terms, gauge: Gauge) -> tuple[Terms, float]:
    """Energies in a gauge, and the constant to add to them to recover each site's energy.

    In the "best" gauge every term that involves a base of the best site is 0, so single-base terms are the
    costs of single mutations. In the "mean" gauge each column, and each row and column of a pair, averages 0.
    """
    if gauge not in ("best", "mean"):
        raise InputError(f"found the gauge {gauge!r}; expected 'best' or 'mean'")
    if gauge == "best":
        reference = np.eye(4)[[BASES.index(base) for base in (-energies).best_site()[0]]]
    else:
        reference = np.full((energies.width, 4), 0.25)
    singles, pairs, constant = energies.singles.copy(), {}, 0.0
    for (i, j), table in energies.pairs.items():
        of_first, of_second = _average(table, reference[j]), _average(table.T, reference[i])
        overall = float(_average(of_first, reference[i]))
        pairs[i, j] = (table - of_first[:, None]) - (of_second - overall)
        singles[i] += of_first - overall
        singles[j] += of_second - overall
        constant += overall
    levels = _average(singles, reference)
    return Terms(singles - levels[:, None], pairs), constant + float(levels.sum())


def _average(values: Floats, weights: Floats) -> Floats:
    """The weighted mean along the last axis, in which infinity of weight 0 plays no part."""
    means: Floats = (np.where(weights > 0, values, 0.0) * weights).sum(axis=-1)
    if not np.isfinite(means).all():
        raise InputError("found an infinite energy, which this gauge cannot express; expected finite ones")
    return means


def is_palindromic(energies: Terms, tolerance: float = 1e-6) -> bool:
    """Whether every site has the energy of its reverse complement, in whatever gauge the terms are."""
    if energies.pairs and all(np.isfinite(table).all() for table in energies.pairs.values()):
        of_pairs, _ = fix_gauge(Terms(np.zeros_like(energies.singles), energies.pairs), "mean")
        energies = Terms(energies.singles + of_pairs.singles, of_pairs.pairs)
    one = Terms(energies.singles - energies.singles.min(axis=1, keepdims=True), energies.pairs)
    other = one.reverse_complement()
    tables = [(one.pairs.get(at, 0.0), other.pairs.get(at, 0.0)) for at in {*one.pairs, *other.pairs}]
    return all(np.allclose(a, b, rtol=0, atol=tolerance) for a, b in [(one.singles, other.singles), *tables])


def symmetrised(energies: Terms) -> Terms:
    """The palindromic terms that give each site the mean of its own and its reverse complement's energy."""
    other = energies.reverse_complement()
    absent = np.zeros((4, 4))
    pairs = {
        at: (energies.pairs.get(at, absent) + other.pairs.get(at, absent)) / 2
        for at in {*energies.pairs, *other.pairs}
    }
    return Terms((energies.singles + other.singles) / 2, pairs)
