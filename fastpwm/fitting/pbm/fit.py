"""From an array to a fit."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from fastpwm.errors import InputError
from fastpwm.fitting.metrics import pearson
from fastpwm.fitting.pbm import published as original
from fastpwm.fitting.pbm import steps
from fastpwm.fitting.pbm.binding import MU_RANGE, Free, solve, standard_errors
from fastpwm.fitting.pbm.evaluation import agreement, site_energies
from fastpwm.fitting.pbm.model import COMPOSITION, LONG_WORDS, ArrayModel
from fastpwm.fitting.pbm.probes import Measured, Prepared, prepare
from fastpwm.fitting.pbm.selection import (
    Selection,
    held_out_r2,
    is_specific,
    refit,
    supports,
    with_best_strands,
    with_best_weights,
)
from fastpwm.fitting.pbm.steps import WIDTH_LIMITS, WIDTHS
from fastpwm.fitting.result import Fit, as_fit
from fastpwm.fitting.search import palindromic_starts
from fastpwm.io.arrays import as_arrays
from fastpwm.io.tables import Column
from fastpwm.models.library import Models
from fastpwm.models.terms import Terms

ModelKind = Literal["auto", "pwm", "dinucleotide"]
#: One matrix is nearly enough if it reaches this share of the held-out R² of all the binding terms.
NEARLY_ENOUGH = 0.95
# The gain in held-out R² by which a free matrix shows that binding is not symmetric.
_MIN_ASYMMETRY = 0.01
# Matrices whose energies correlate less than this are different motifs.
_MIN_LIKENESS = 0.8


def fit_pbm(
    sequences: Any,
    intensities: ArrayLike | None = None,
    *,
    model: ModelKind | None = None,
    width: int | None = None,
    palindromic: bool = False,
    start: Models | None = None,
    published: bool = False,
    sequence_column: Column | None = None,
    column: Column | None = None,
    factor: str | None = None,
    design: str | None = None,
    decimal: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Fit:
    """Fit binding energies, in kT, to a protein binding microarray.

    Parameters
    ----------
    sequences, intensities
        Probes from their free end, with or without their linker, and their intensities, not logarithms.
        Without `intensities`, the first argument is a file or table, or a list of replicates to fit jointly.
    model : "auto", "pwm" or "dinucleotide"
        "pwm" is one matrix, and "dinucleotide" adds terms for adjacent bases. The default, "auto", adds
        those, further modes and terms for array artefacts, each only where held-out probes support it.
    width : int, optional
        The width of the main mode. By default it is searched for, from 8 to 14, or more for a wider start.
    palindromic : bool
        Tie the main mode's strands, and report whether that predicts as well as a free matrix.
    start : motif, optional
        Start from this matrix instead of from the brightest words.
    published : bool
        Follow the original BEEML-PBM: its position effect, background weights and squared loss, at width 10.
        The model is then "pwm" by default.
    sequence_column, column, factor, design, decimal
        As for `read_arrays`.
    seed : int
        Decides which probes are held out.
    threads : int, optional
        By default the cores that the process may use. No result depends on it.

    Raises
    ------
    InputError
        Also if no specificity is found: the best matrix does not predict held-out probes.
    """
    kind = model or ("pwm" if published else "auto")
    if kind not in get_args(ModelKind) or (published and kind == "auto"):
        raise InputError(f"found the model {kind!r}; expected pwm, dinucleotide or, unless published, auto")
    if width is not None and width not in range(WIDTH_LIMITS[0], WIDTH_LIMITS[1] + 1):
        raise InputError(f"found the width {width}; expected {WIDTH_LIMITS[0]} to {WIDTH_LIMITS[1]}")
    reading = {"sequence_column": sequence_column, "column": column, "factor": factor, "design": design}
    arrays = as_arrays(sequences, intensities, decimal=decimal, **reading)
    starts = [] if start is None else [_start_terms(as_fit(start).model)]
    # Sums in BLAS would otherwise depend on the number of cores.
    with threadpool_limits(1, "blas"):
        prepared = prepare(arrays, overhang=not published, seed=seed, threads=threads)
        width = width or (original.WIDTH if published else None)
        frames = steps.Frames(_widths(width, prepared.data.probes.design.length), palindromic)
        fitter = _Fitter(prepared, *prepared.data.split(), frames, starts)
        return fitter.auto() if kind == "auto" else fitter.plain(kind == "dinucleotide", published)


def _start_terms(model: Any) -> Terms:
    if (matrix := model.score_matrices()[0]).physical:
        return Terms(site_energies(model)[0].singles)
    costs = matrix.terms.singles.max(axis=1, keepdims=True) - matrix.terms.singles
    return Terms(2 * costs / (costs.max() or 1))  # a consensus, whose units mean nothing


def _widths(width: int | None, length: int) -> tuple[int, int]:
    if width is None:
        return WIDTHS[0], min(WIDTHS[1], length - 2)
    if width >= length:
        raise InputError(f"found the width {width}; expected less than the probes' {length} variable bases")
    return int(width), int(width)


@dataclass
class _Fitter:
    """Terms are chosen on `training` and `held`, and then fitted to all the probes."""

    prepared: Prepared
    training: Measured
    held: Measured
    frames: steps.Frames
    starts: list[Terms]
    statistics: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def plain(self, pairs: bool, published: bool) -> Fit:
        """The frame and the position effect are found beside a passing offset for composition.

        Without it they would bend to imitate composition. Where composition is so strong that the energies
        would then do the same, and turn a weak motif into a false one, the offset stays.
        """
        data, training, held = self.prepared.data, self.training, self.held
        adjusted = steps.refit_sites(_with_offset(self._first_matrix(), training), training)
        model = steps.refit_sites(replace(adjusted, tables={}), training, "energies")
        if not published:
            if _likeness(model, adjusted) < _MIN_LIKENESS:
                model = adjusted
                self.notes.append(
                    "A matrix alone would imitate base composition, so an offset for it is kept."
                )
            model = with_best_weights(model, training, held, "energies")
        self.statistics["held_out_r2_(one_matrix)"] = r2 = held_out_r2(model, held)
        if r2 < 0.8 * held_out_r2(adjusted, held):
            self.notes.append("Base composition is strong here, and may have flattened the matrix: use auto.")
        refine = self._as_published if published else partial(_polished, free="energies")
        model = matrix = refine(model, data)
        if pairs:
            model = refine(replace(model, sites=[model.sites[0].with_pairs()]), data)
        if published:
            errors = standard_errors(original.regression(data), model.sites, "energies")
        else:
            errors = standard_errors(steps.regression_of(model, data), model.sites, "all")
        return self._result(model, matrix, errors)

    def auto(self) -> Fit:
        data, training = self.prepared.data, self.training
        with_offset = replace(self._first_matrix(), noise_power=1.0)
        selection = Selection(_polished(replace(with_offset, tables={}), training), training, self.held)
        selection.add_artefacts(with_offset)
        matrix = selection.model
        selection.add_binding_terms()
        self.notes.append(_verdict(matrix, selection.model, self.held))
        model = _polished(refit(with_best_weights(selection.model, training, self.held), data), data)
        matrix = model if matrix is selection.model else steps.refit_sites(matrix, data)
        errors = standard_errors(steps.regression_of(model, data), model.sites, "all")
        selection.add_long_words()
        if "long words" in selection.r2:
            model = steps.refit_words(model, data, LONG_WORDS)
        for number, (stage, r2) in enumerate(selection.r2.items()):
            self.statistics[f"held_out_r2_({'+ ' * (number > 0)}{stage})".replace(" ", "_")] = r2
        return self._result(model, matrix, errors)

    def _first_matrix(self) -> ArrayModel:
        """The best matrix beside a rough offset for composition, palindromic if that was asked for."""
        training, held = self.training, self.held
        rough = _with_offset(ArrayModel([]), training)
        starts = self.starts or steps.starts_from(training, training.values - rough.linear(training.probes))
        frames = self.frames.widened_for(starts[0], training.probes.design.length)
        free = steps.first_matrix(rough, training, starts, replace(frames, palindromic=False))
        if not is_specific(free, held):
            raise InputError(
                "no specificity found: the best matrix predicts held-out probes no better than chance; "
                "check that each intensity is beside its own probe"
            )
        free = with_best_strands(free, training, held)
        if not frames.palindromic:
            return free
        tied = steps.first_matrix(rough, training, palindromic_starts(free.sites[0].terms), frames)
        return self._compared(with_best_strands(tied, training, held), free)

    def _compared(self, tied: ArrayModel, free: ArrayModel) -> ArrayModel:
        """Report the homodimer test, and return the palindrome."""
        self.statistics["held_out_r2_(free)"] = held_out_r2(free, self.held)
        self.statistics["held_out_r2_(palindrome)"] = held_out_r2(tied, self.held)
        if supports(self.held, tied, free, _MIN_ASYMMETRY):
            self.notes.append("A free matrix predicts better than the palindrome: binding is not symmetric.")
        else:
            self.notes.append("The palindrome predicts as well as a free matrix, as expected of a homodimer.")
        return tied

    def _as_published(self, model: ArrayModel, data: Measured) -> ArrayModel:
        (site,), (centre, spread) = model.sites, self.prepared.units
        effect = original.position_effect(data.probes.codes, centre + spread * data.values)
        starts = np.arange(len(site.profile)).clip(max=len(effect) - 1)
        site = site._replace(profile=np.log(effect[starts, None] / effect.sum()))
        found = solve(original.regression(data), [site], "energies", tolerance=0.01)
        return ArrayModel(found.sites, float(found.coefficients[0]), converged=found.converged)

    def _result(self, model: ArrayModel, matrix: ArrayModel, errors: list[Terms]) -> Fit:
        data, (centre, spread) = self.prepared.data, self.prepared.units
        model = replace(model, ceiling=float(data.values.max()))
        observed, fitted = centre + spread * data.values, centre + spread * model.predict(data.probes)
        training = agreement(data.probes.variable, observed, fitted)
        statistics = self.prepared.counts | {"mu": model.sites[0].mu, "noise_power": model.noise_power}
        statistics |= self.statistics
        statistics |= {f"training_{name}": training[name] for name in ("probe_r2", "8mer_r2")}
        if model.sites[0].mu < MU_RANGE[0]:
            self.notes.append("No site is near saturation, so mu is only an upper bound.")
        return Fit(
            model.energy_model(),
            "pbm",
            parameters=model.parameters(data.probes.design, self.prepared.units),
            statistics=statistics,
            notes=self.notes,
            errors=errors,
            converged=model.converged,
            matrix=matrix.energy_model().to_motif(),
            observed=observed,
            fitted=fitted,
        )


def _with_offset(model: ArrayModel, data: Measured) -> ArrayModel:
    """With terms for single bases and pairs of bases at each position."""
    return steps.refit_words(model, data, COMPOSITION[:1], max_order=2)


def _likeness(*models: ArrayModel) -> float:
    first, second = (model.sites[0].terms.singles for model in models)
    return pearson(*((matrix - matrix.mean(axis=1, keepdims=True)).ravel() for matrix in (first, second)))


def _polished(model: ArrayModel, data: Measured, free: Free = "all") -> ArrayModel:
    """Two rounds, since the weights follow the model."""
    return steps.refit_sites(steps.refit_sites(model, data, free), data, free, tolerance=0.1)


def _verdict(matrix: ArrayModel, richer: ArrayModel, held: Measured) -> str:
    one, most = held_out_r2(matrix, held), held_out_r2(richer, held)
    if richer is matrix:
        return f"One matrix is enough: no further binding term improves on its held-out R2 of {one:.3f}."
    degree = "nearly" if one >= NEARLY_ENOUGH * most else "not"
    return (
        f"One matrix is {degree} enough: further binding terms take "
        f"held-out R2 from {one:.3f} to {most:.3f}, with artefact terms on both sides."
    )
