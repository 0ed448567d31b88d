"""Predicting an array, and measuring the agreement as Zhao & Stormo (2011) did."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from fastpwm.errors import InputError
from fastpwm.fitting.metrics import pearson, spearman
from fastpwm.fitting.pbm import steps
from fastpwm.fitting.pbm.binding import new_site
from fastpwm.fitting.pbm.model import ArrayModel, at_mu
from fastpwm.fitting.pbm.probes import MAX_LENGTH, Design, Probes, prepare
from fastpwm.fitting.pbm.published import merged_words, word_medians
from fastpwm.fitting.result import Fit, Panel
from fastpwm.io.arrays import ProbeArray, as_arrays
from fastpwm.io.tables import Column, write_table
from fastpwm.models.energy import EnergyModel, Mode
from fastpwm.models.terms import Floats, Terms
from fastpwm.sequences.encoded import Sequences

_PROBES_AT_ONCE = 50_000
# In kT. It stands in for the infinite energy of a base that a matrix rules out.
_MAX_COST = 30.0


def predict(fit: Fit, sequences: Sequences, *, threads: int | None = None) -> Floats:
    """Intensities in the units of the training array, up to its brightest."""
    if (longest := sequences.lengths.max(initial=0)) > MAX_LENGTH:
        raise InputError(f"found {longest:,} bases in a probe; the limit is {MAX_LENGTH:,} (use occupancy)")
    try:
        model, design = ArrayModel.restored(fit.model, fit.parameters), Design(**fit.parameters["design"])
        centre, spread = fit.parameters["units"]
        predicted = np.empty(len(sequences))
        for start in range(0, len(sequences), _PROBES_AT_ONCE):
            rows = slice(start, start + _PROBES_AT_ONCE)
            codes = design.matrix(design.variable(sequences.take(rows)))
            predicted[rows] = centre + spread * model.predict(Probes(codes, design, threads))
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError, IndexError) as error:
        raise InputError(f"the array parameters of model {fit.model.id} are damaged ({error})") from None
    return predicted


def evaluate(
    fit: Fit,
    data: Any,
    intensities: Any = None,
    *,
    replicate: Any = None,
    sequence_column: Column | None = None,
    column: Column | None = None,
    factor: str | None = None,
    design: str | None = None,
    decimal: str | None = None,
    medians: Any = None,
    threads: int | None = None,
) -> dict[str, float]:
    """The agreement of predictions with one array, over probes and over 8-mer medians.

    Parameters
    ----------
    replicate : path, table or ProbeArray, optional
        Another array of the same protein. It gives the R² between the two arrays' 8-mer medians. A matrix
        that was not fitted here gets its mu and position effect from it, or without it from `data`.
    medians : path, optional
        Write each 8-mer's observed and predicted median here.
    """
    if isinstance(intensities, str | os.PathLike):
        raise InputError("found two arrays; evaluate one at a time, and give the other as the replicate")
    reading = {"sequence_column": sequence_column, "column": column, "factor": factor, "decimal": decimal}
    array, *others = as_arrays(data, intensities, design=design, **reading)
    if others:
        raise InputError(f"found {1 + len(others)} arrays; choose one with the option design")
    if len(array.intensities) < 3 or np.ptp(array.intensities) == 0:
        raise InputError("found too few probes, or constant intensities; expected 3 or more that differ")
    other = None if replicate is None else as_arrays(replicate, **reading)[0]
    if not fit.parameters:
        fit = calibrated(fit.model, other or array, threads)
    variable = _variable(array)
    predicted = predict(fit, variable, threads=threads)
    figures = agreement(variable, array.intensities, predicted, medians)
    figures["probe_spearman"] = spearman(predicted, array.intensities)
    if other is not None:
        both = (word_medians(_words(_variable(own)), own.intensities) for own in (array, other))
        figures["replicate_8mer_r2"] = r2 = pearson(*both) ** 2
        figures["8mer_r2_ratio"] = figures["8mer_r2"] / r2 if r2 else np.nan
    return figures


def agreement(variable: Sequences, observed: Floats, predicted: Floats, path: Any = None) -> dict[str, float]:
    words, r = _words(variable), pearson(observed, predicted)
    medians = word_medians(words, observed), word_medians(words, predicted)
    if path is not None:
        seen = np.flatnonzero(np.isfinite(medians[0]))
        names = Sequences.from_matrix(np.array(np.unravel_index(seen, (4,) * 8)).T)
        write_table(path, {"word": list(names), "observed": medians[0][seen], "predicted": medians[1][seen]})
    return {"probes": len(observed), "probe_r": r, "probe_r2": r**2, "8mer_r2": pearson(*medians) ** 2}


def calibrated(model: Any, array: ProbeArray, threads: int | None = None) -> Fit:
    """A model's energies as they are, with each mode's mu, scale and position effect fitted."""
    data, units, _ = prepare([array], overhang=True, seed=0, threads=threads)
    energies, length = site_energies(model), data.probes.design.length
    if (width := max(terms.width for terms in energies)) > length:
        raise InputError(
            f"model {model.id} has {width} columns, more than the probes' {length} variable bases"
        )
    fitted = ArrayModel(
        [new_site(at_mu(terms, 0), data.probes)._replace(scale=0.0) for terms in energies],
        ceiling=float(data.values.max()),
    )
    for _ in range(2):
        fitted = steps.refit_sites(fitted, data, "positions")
    parameters = fitted.parameters(data.probes.design, units)
    return Fit(fitted.energy_model(), "pbm", parameters=parameters, converged=fitted.converged)


def site_energies(model: Any) -> list[Terms]:
    """The finite energies of each mode and spacing of any model, with its best site at 0."""
    own = model if isinstance(model, EnergyModel) else EnergyModel.from_motif(model)
    finite = [
        Terms(
            terms.singles.clip(max=terms.singles.min(axis=1, keepdims=True) + _MAX_COST),
            {at: table.clip(max=_MAX_COST) for at, table in terms.pairs.items()},
        )
        for terms in own.site_energies()
    ]
    return [Mode(terms).gauged().terms for terms in finite]


def panels(fit: Fit) -> list[Panel]:
    effect, design = fit.parameters["modes"][0]["position_effect"], Design(**fit.parameters["design"])
    names = ["both strands"] if effect.shape[1] == 1 else ["forward", "reverse"]
    starts = np.arange(len(effect)) + 1 - len(design.flanks[0])
    series = dict(zip(names, effect.T / effect.mean(), strict=True))
    found = [
        Panel(
            "Position effect", "site's start from the free end", "relative binding", starts, series, "lines"
        )
    ]
    prefix = "held_out_r2_"
    stages = {
        name[len(prefix) + 1 : -1].replace("_", " "): r2
        for name, r2 in fit.statistics.items()
        if name.startswith(prefix)
    }
    if len(stages) > 1:
        found.append(
            Panel(
                "Held-out probes",
                "",
                "R\N{SUPERSCRIPT TWO}",
                list(stages),
                {"": list(stages.values())},
                "bars",
            )
        )
    return found


def _variable(array: ProbeArray) -> Sequences:
    # A few probes may share their ends by design.
    return (
        Design.of(array.sequences).variable(array.sequences)
        if len(array.sequences) >= 100
        else array.sequences
    )


def _words(variable: Sequences) -> Any:
    if (longest := variable.lengths.max()) > MAX_LENGTH:
        raise InputError(f"found {longest:,} bases in a probe; the limit is {MAX_LENGTH:,}")
    return merged_words(Design("", "", 8, overhang=False).matrix(variable))
