"""Predictions from a model that has no assay: a matrix from another tool, or a discovered motif."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastpwm.errors import InputError
from fastpwm.fitting.metrics import pearson, spearman
from fastpwm.fitting.result import Fit
from fastpwm.io.tables import Column, read_table
from fastpwm.models.terms import Floats
from fastpwm.scanning.occupancy import occupancy
from fastpwm.scanning.scanner import Scanner
from fastpwm.sequences.encoded import Sequences


def predict(fit: Fit, sequences: Sequences, *, threads: int | None = None) -> Floats:
    """ln Z, as `occupancy` gives it. For scores with no physical scale, the best site's score."""
    if all(matrix.physical for matrix in fit.model.score_matrices()):
        return occupancy(fit.model, sequences, threads=threads)[:, 0]
    hits = Scanner(fit.model, pvalue=1, threads=threads).scan(sequences, best=True)
    scores = np.full(len(sequences), -np.inf)
    np.maximum.at(scores, hits.record, hits.score)
    return scores


def evaluate(
    fit: Fit,
    data: Any,
    values: ArrayLike | None = None,
    *,
    sequence_column: Column | None = None,
    column: Column | None = None,
    threads: int | None = None,
) -> dict[str, float]:
    """The correlations of the fit's predictions with a table's measurements, or with `values`."""
    if values is None:
        table = read_table(data)
        table = table.take(table.has_sequence(sequence_column))
        data, values = table.sequences(sequence_column), table.numbers(column)
    predicted, observed = fit.predict(data, threads=threads), np.asarray(values, np.float64)
    if observed.shape != predicted.shape:
        raise InputError(
            f"found {observed.size:,} values for {len(predicted):,} sequences; expected one each"
        )
    if (used := int((np.isfinite(predicted) & np.isfinite(observed)).sum())) < 3:
        raise InputError(f"found {used} sequences with a value and room for a site; expected at least 3")
    r = pearson(predicted, observed)
    return {"sequences": used, "r": r, "r2": r**2, "spearman": spearman(predicted, observed)}
