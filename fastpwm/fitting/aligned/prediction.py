"""What a fit to aligned sites says about other sites."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastpwm.errors import FastpwmWarning, InputError
from fastpwm.fitting.aligned.design import Design
from fastpwm.fitting.aligned.likelihoods import response
from fastpwm.fitting.parameters import Parameters, flatten
from fastpwm.fitting.result import Fit, Panel
from fastpwm.fitting.rows import Rows
from fastpwm.fitting.validation import agreement
from fastpwm.io.inputs import read_sequences
from fastpwm.models.energy import EnergyModel
from fastpwm.models.terms import BASES, Floats, Terms
from fastpwm.sequences.chunks import Codes
from fastpwm.sequences.encoded import Sequences


def aligned_sites(
    sequences: Sequences, width: int, start: int, length: int
) -> tuple[Codes, NDArray[np.bool_]]:
    """The sites in the sequences that have the model's width or the library's length, and which those are."""
    lengths = sequences.lengths
    usable = (lengths == width) | (lengths == length)
    if not usable.all():
        expected = f"expected aligned sites of {' or '.join(map(str, sorted({width, length})))}"
        if not usable.any():
            found = f"found a sequence of {lengths[0]} bases"
            raise InputError(f"{found}; {expected} (to search longer sequences, use scan or occupancy)")
        others = f"{(~usable).sum():,} sequences of other lengths have no prediction"
        warnings.warn(f"{others}; {expected} bases", FastpwmWarning, stacklevel=2)
    firsts = (sequences.bounds[:-1] + start * (lengths != width))[usable]
    if not len(firsts):
        return np.empty((0, width), np.uint8), usable
    return np.lib.stride_tricks.sliding_window_view(sequences.codes, width)[firsts], usable


def signals(fit: Fit, sequences: Sequences) -> Floats:
    """The signal of each site, without its group's intercept."""
    kept, terms = fit.parameters, _energies(fit)
    sites, usable = aligned_sites(sequences, terms.width, kept["start"], kept["length"])
    predicted = np.full(len(sequences), np.nan)
    if not len(sites):
        return predicted
    open_terms = np.pad(kept["undetermined"][: 4 * terms.width].reshape(-1, 4), ((0, 0), (0, 1)))
    if open_terms.any() and (count := open_terms[np.arange(terms.width), sites].any(axis=1).sum()):
        problem = f"{count:,} sites hold a base whose energy the library did not determine"
        warnings.warn(f"{problem}, so their predictions may be far off", FastpwmWarning, stacklevel=2)
    parameters = Parameters(terms.width, terms.pairs)
    vector = np.append(parameters.vector(terms), list(kept["gaps"].values()))
    energies = Design.of(sites, parameters, kept["gaps"]).energies(vector) + kept["offset"]
    predicted[usable] = kept["amplitude"] * response(kept["curve"], energies)[0]
    return predicted


def intercept(fit: Fit, group: str | None) -> float:
    """That of a group, by default the largest."""
    intercepts = fit.parameters["intercepts"]
    if group is not None and str(group) not in intercepts:
        raise InputError(f"found the group {group!r}; the fit has {', '.join(map(repr, intercepts))}")
    return next(iter(intercepts.values())) if group is None else intercepts[str(group)]


def predict_signal(
    fit: Fit, sequences: Sequences, *, group: str | None = None, threads: int | None = None
) -> Floats:
    """The log ratio of counts for each site, in the largest group unless `group` names another."""
    return intercept(fit, group) + signals(fit, sequences)


def rows_like(fit: Fit, data: Any, columns: Mapping[str, Any], **options: Any) -> Rows:
    """The rows of new data, with the fit's own columns for those that are not given."""
    rows = Rows(data, columns, **options)
    for role, name in fit.parameters["columns"].items():
        if rows.columns.get(role) is None and name is not None and rows.table.find(name):
            rows.columns[role] = name
    return rows


def evaluate_rows(fit: Fit, rows: Rows, observed: Floats, signal: Any = signals) -> dict[str, float]:
    """The agreement with `observed`. Rows of a group that the fit knows get its intercept."""
    predicted = signal(fit, read_sequences(rows.values["sequences"].tolist()))
    if (column := rows.columns.get("groups")) is not None:
        known, usual = fit.parameters["intercepts"], intercept(fit, None)
        predicted += [known.get(label, usual) for label in rows.table.text(column)]
    return agreement(predicted, observed)


def energy_table(fit: Fit) -> Any:
    """The terms of a Spec-seq, one-hybrid or aligned affinity fit, with their standard errors.

    Returns
    -------
    DataFrame
        `position` (from 1, or as "3-4" for a pair), `base`, `energy` against the reference site, and `error`.
        Both are NaN for a term that the library did not determine. Where the values have no physical scale,
        `score` takes the place of `energy`.
    """
    import pandas as pd

    if "undetermined" not in fit.parameters:
        raise InputError("a table of energies needs a regression on aligned sites")
    terms, first = _energies(fit), fit.parameters["start"] + 1
    labels = [(f"{column + first}", base) for column in range(terms.width) for base in BASES]
    labels += [(f"{i + first}-{j + first}", a + b) for i, j in terms.pairs for a in BASES for b in BASES]
    name, sign = ("energy", 1) if isinstance(fit.model, EnergyModel) else ("score", -1)
    table = pd.DataFrame(labels, columns=["position", "base"])
    table[name], table["error"] = (sign * flatten(terms)).round(10) + 0.0, flatten(fit.errors[0])
    table.loc[fit.parameters["undetermined"], [name, "error"]] = np.nan
    return table


def panels(fit: Fit) -> list[Panel]:
    """Each base's energy by position, and the fitted curve."""
    terms, kept = _energies(fit), fit.parameters
    shown = np.where(kept["undetermined"][: 4 * terms.width].reshape(-1, 4), np.nan, terms.singles)
    unit = "energy (kT)" if isinstance(fit.model, EnergyModel) else "loss of signal"
    positions = np.arange(terms.width) + kept["start"] + 1
    drawn = [
        Panel("Against the reference", "position", unit, positions, dict(zip(BASES, shown.T, strict=True)))
    ]
    if kept["curve"] != "linear":
        best = fit.model.best_energy
        energies = np.linspace(best, max(-kept["offset"], best) + 6, 100)
        heights = kept["amplitude"] * response(kept["curve"], energies + kept["offset"])[0]
        series = {"": heights + intercept(fit, None)}
        drawn.append(Panel(kept["curve"].capitalize(), unit, "signal", energies, series, "lines"))
    return drawn


def _energies(fit: Fit) -> Terms:
    model = fit.model
    return model.site_energies()[0] if isinstance(model, EnergyModel) else -model.score_matrices()[0].terms
