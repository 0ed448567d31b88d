"""What `predict`, `evaluate` and `report` do with an ensemble, and reading its kind of table."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastpwm.errors import FastpwmWarning
from fastpwm.fitting.ema.ensemble import as_ensemble
from fastpwm.fitting.ema.likelihood import ema_likelihood, joint_counts
from fastpwm.fitting.ema.posterior import as_experiment
from fastpwm.fitting.ema.sites import lowest_energies
from fastpwm.fitting.metrics import spearman
from fastpwm.fitting.result import Fit, Panel
from fastpwm.io.inputs import read_sequences
from fastpwm.io.tables import Column, read_table
from fastpwm.models.terms import Floats
from fastpwm.sequences.encoded import Sequences


def read_signal(
    table: Any, signal: Column | None = None, *, sequence_column: Column | None = None
) -> tuple[Sequences, Floats]:
    """The regions of a table (a path or a DataFrame) and one column of measurements, for `fit_ema`."""
    table = read_table(table)
    if not (usable := table.has_sequence(sequence_column)).all():
        problem = (
            f"found no DNA sequence; left out {(~usable).sum():,} of {len(table):,} rows for that reason"
        )
        warnings.warn(str(table.error(int(usable.argmin()), problem)), FastpwmWarning, stacklevel=2)
        table = table.take(usable)
    return read_sequences(table.sequences(sequence_column)), table.numbers(signal)


def predict(fit: Fit, sequences: Sequences, *, threads: int | None = None) -> Floats:
    """Each sequence's hit fraction."""
    return as_ensemble(fit).hit_fractions(sequences, threads=threads)


def evaluate(
    fit: Fit,
    data: Any,
    values: ArrayLike | None = None,
    *,
    sequence_column: Column | None = None,
    column: Column | None = None,
    threads: int | None = None,
) -> dict[str, float]:
    """Equation 3 and its parts for the mean matrix at cutoff 1, with the default bins and a flat prior."""
    ensemble = as_ensemble(fit)
    if values is None:
        table = read_table(data)
        column = table.find(str(fit.parameters.get("signal"))) if column is None else column
        data, values = read_signal(table, column, sequence_column=sequence_column)
    sequences, signal, bins, _ = as_experiment(data, values, None, fit.model.width)
    bound = lowest_energies(ensemble.mean, 1, sequences, fit.parameters["strand"]) < 1
    parts = ema_likelihood(joint_counts(bins, bound, (bins.max() + 1, 2)))._asdict()
    fractions = ensemble.hit_fractions(sequences, threads=threads)
    return parts | {"bound_regions": int(bound.sum()), "spearman": spearman(fractions, signal)}


def panels(fit: Fit) -> list[Panel]:
    parameters = as_ensemble(fit).parameters
    histogram, profiles = parameters["site_histogram"], parameters["profiles"]
    middles = (np.arange(len(histogram)) + 0.5) / len(histogram)
    plots = [Panel("Sites that any sample binds", "hit fraction", "sites", middles, {"": histogram}, "lines")]
    for number in np.unique(profiles[:, 0]):
        _, signal, bound = profiles[profiles[:, 0] == number].T
        plots.append(Panel(f"Experiment {number:.0f}", "signal", "fraction bound", signal, {"": bound}))
    return plots
