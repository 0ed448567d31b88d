"""Bacterial one-hybrid selection: cells grow at a rate set by their site's occupancy.

ln(after / before) = intercept + amplitude / (1 + e^(E - mu)), as in GRaMS (Christensen et al. 2011).
"""

from __future__ import annotations

from typing import Any

import numpy as np

from fastpwm.errors import InputError
from fastpwm.fitting.aligned.design import Pairs
from fastpwm.fitting.aligned.fit import fit_aligned
from fastpwm.fitting.aligned.likelihoods import Binomial, Family, Normal
from fastpwm.fitting.aligned.prediction import evaluate_rows, panels, rows_like
from fastpwm.fitting.aligned.prediction import predict_signal as predict
from fastpwm.fitting.result import Fit
from fastpwm.fitting.rows import Positions, Rows, Where
from fastpwm.io.tables import Column

__all__ = ["evaluate", "fit_b1h", "panels", "predict"]

_NAMES = {
    "before": r"before|initial|input|start|unselected|library|^pre|(?<![a-z])[nt]_?0$",
    "after": r"after|final|output|(?<!un)selected|^post|^end|(?<![a-z])(n_?t|[nt]_?[1-9]\d*h?)$",
}


def fit_b1h(
    data: Any,
    before: Any = None,
    after: Any = None,
    *,
    column: Any = None,
    sequence_column: Column | None = None,
    where: Where = None,
    groups: Any = None,
    positions: Positions = None,
    reference: str | None = None,
    pairs: Pairs = None,
    palindromic: bool = False,
    overdispersion: bool = True,
    folds: int = 5,
    seed: int = 0,
) -> Fit:
    """Fit energies in kT and a chemical potential to the growth of cells that carry aligned sites.

    Parameters
    ----------
    data : path, DataFrame or mapping of columns; or sequences
    before, after : column or array, optional
        Each site's reads before and after selection. By default the columns that are named so, or "input"
        and "selected", and the like. With arrays, `data` is the sequences.
    column : column or array, optional
        Growth rates, in place of counts. A table's only column of numbers is used if "growth" is in its name.
    where, groups, positions, reference, pairs, palindromic, overdispersion, folds, seed
        As for `fit_specseq`.

    Returns
    -------
    Fit
        It predicts ln(after / before), or the growth rate.
    """
    columns = {"before": before, "after": after, "values": column, "groups": groups}
    rows = Rows(data, columns, sequence_column=sequence_column, where=where)
    _read(rows)
    frame = rows.read_sites(positions)
    return fit_aligned(
        "b1h",
        rows,
        _growth(rows),
        frame,
        curve="sigmoid",
        bend="sigmoid",
        pairs=pairs,
        palindromic=palindromic,
        reference=reference,
        overdispersion=overdispersion,
        folds=folds,
        seed=seed,
    )


def evaluate(
    fit: Fit,
    data: Any,
    before: Any = None,
    after: Any = None,
    *,
    column: Any = None,
    sequence_column: Column | None = None,
    where: Where = None,
    threads: int | None = None,
) -> dict[str, float]:
    """The correlations of the predictions with ln(after / before), or with growth rates."""
    columns = {"before": before, "after": after, "values": column}
    options: dict[str, Any] = {"sequence_column": sequence_column, "where": where}
    given = any(value is not None for value in columns.values())
    rows = Rows(data, columns, **options) if given else rows_like(fit, data, columns, **options)
    _read(rows)
    return evaluate_rows(fit, rows, _growth(rows).observed)


def _read(rows: Rows) -> None:
    if rows.columns["values"] is not None and any(rows.columns[role] is not None for role in _NAMES):
        raise InputError("found both growth rates and counts; expected --column, or --before and --after")
    if (
        rows.columns["values"] is not None
        or len(rows.named("growth")) == len(rows.table.numeric_columns()) == 1
    ):
        rows.read_numbers("values")
    else:
        rows.read_counts(_NAMES)


def _growth(rows: Rows) -> Family:
    values, weights = rows.values, np.ones(len(rows))
    if "values" in values:
        return Normal(values["values"], weights)
    return Binomial(values["after"], values["before"], weights)
