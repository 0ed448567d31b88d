"""Spec-seq: ln(bound / unbound) = intercept - energy (Stormo 2013)."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastpwm.fitting.aligned.design import Pairs
from fastpwm.fitting.aligned.fit import fit_aligned
from fastpwm.fitting.aligned.likelihoods import Binomial
from fastpwm.fitting.aligned.prediction import evaluate_rows, panels, rows_like
from fastpwm.fitting.aligned.prediction import predict_signal as predict
from fastpwm.fitting.result import Fit
from fastpwm.fitting.rows import Positions, Rows, Where
from fastpwm.io.tables import Column

__all__ = ["evaluate", "fit_specseq", "panels", "predict"]

_NAMES = {
    "bound": r"(?<!un)(?<!un.)(?<!no[nt])(?<!no[nt].)bound|^b$",
    "unbound": r"(un|no[nt]).?bound|free|^ub?$",
}


def fit_specseq(
    data: Any,
    bound: Any = None,
    unbound: Any = None,
    *,
    sequence_column: Column | None = None,
    where: Where = None,
    groups: Any = None,
    positions: Positions = None,
    reference: str | None = None,
    pairs: Pairs = None,
    palindromic: bool = False,
    curve: str = "auto",
    overdispersion: bool = True,
    folds: int = 5,
    seed: int = 0,
) -> Fit:
    """Fit energies in kT to the bound and unbound read counts of aligned sites, by binomial regression.

    Parameters
    ----------
    data : path, DataFrame or mapping of columns; or sequences
        Sites have one length, and may be padded with "-".
    bound, unbound : column or array, optional
        By default the columns that are named so. With arrays, `data` is the sequences.
    where : str, list of str, or mapping, optional
        Use only the rows that meet these conditions, such as "Property=un" or "Library!=R9N,R9NN".
    groups : column or array, optional
        Each of its values gets an intercept. By default, a column that tells repeated sequences apart;
        "none" pools all rows.
    positions : "FIRST-LAST" or (first, last), optional
        The part of each sequence to model, counted from 1.
    reference : str, optional
        The site whose energy is 0. By default each position's majority base, or else its best.
    pairs : str or list of (i, j), optional
        Terms for pairs of positions: "adjacent", "all", or a list such as "3-4,3-7".
    palindromic : bool
        Give each site the energy of its reverse complement.
    curve : "auto", "linear" or "plateau"
        Whether the energies level off at a fitted non-specific energy. By default an F test decides.
    overdispersion : bool
        Where the counts scatter more than sampling explains, limit the weight of deeply read sites.
    folds, seed : int
        The parts for cross-validation (0 for none), and the seed that assigns the sites to them.

    Returns
    -------
    Fit
        It predicts ln(bound / unbound). `energy_table` lists its energies and their standard errors.
    """
    columns = {"bound": bound, "unbound": unbound, "groups": groups}
    rows = Rows(data, columns, sequence_column=sequence_column, where=where)
    rows.read_counts(_NAMES)
    frame = rows.read_sites(positions)
    return fit_aligned(
        "specseq",
        rows,
        _counts(rows),
        frame,
        curve=curve,
        bend="plateau",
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
    bound: Any = None,
    unbound: Any = None,
    *,
    sequence_column: Column | None = None,
    where: Where = None,
    threads: int | None = None,
) -> dict[str, float]:
    """The correlations of the predictions with ln(bound / unbound)."""
    columns = {"bound": bound, "unbound": unbound}
    rows = rows_like(fit, data, columns, sequence_column=sequence_column, where=where)
    rows.read_counts(_NAMES)
    return evaluate_rows(fit, rows, _counts(rows).observed)


def _counts(rows: Rows) -> Binomial:
    return Binomial(rows.values["bound"], rows.values["unbound"], np.ones(len(rows)))
