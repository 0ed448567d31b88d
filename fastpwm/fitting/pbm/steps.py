"""The steps of a fit. Each takes a model and training probes, and returns a better model."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fastpwm.errors import InputError
from fastpwm.fitting.pbm.binding import Free, Regression, Site, new_site, solve
from fastpwm.fitting.pbm.model import ArrayModel, words_of
from fastpwm.fitting.pbm.probes import Measured
from fastpwm.fitting.search import Trial, search
from fastpwm.fitting.seeding import SHAPES, Seed, find_seeds
from fastpwm.models.terms import Floats, Terms

#: Residuals beyond this many standard deviations count in proportion to their size, not its square (Huber).
OUTLIER = 4.0
# A column must explain this share of the remaining variance. Real arrays make far smaller gains significant.
_COLUMN_GAIN = 0.0015
#: The widths that are searched, and those that can be asked for.
WIDTHS, WIDTH_LIMITS = (8, 14), (4, 30)
_SHAPES = (*SHAPES, (3, 11))  # Gal4's half-sites are 11 bases apart
_RESPONSE_QUANTILES = (0, 0.1, 0.5, 0.9, 0.98, 0.997, 1)


class Errors(NamedTuple):
    """How a model misses its data. `weights` go with `residuals`, and `slopes` are those of the response."""

    linear: Floats
    residuals: Floats
    weights: Floats
    slopes: Floats


def errors_of(model: ArrayModel, data: Measured, linear: Floats | None = None) -> Errors:
    """Residuals and robust weights, with each replicate brought to the scale of the model."""
    linear = model.linear(data.probes) if linear is None else linear
    fitted, slopes = model.respond(linear)
    residuals, weights = np.empty((2, len(fitted)))
    for number in (arrays := np.flatnonzero(np.bincount(data.array))):
        own = data.array == number
        values = data.values[own]
        if number != arrays[0]:
            slope, intercept = np.polyfit(fitted[own], values, 1) if np.ptp(fitted[own]) else (1, 0)
            values = (values - intercept) / max(slope, 0.1)
        # A saturated probe is only known to be at least as bright as it reads.
        residuals[own] = (values - fitted[own]).clip(np.where(data.saturated[own], 0, -np.inf))
        weights[own] = _weights(fitted[own], residuals[own], model.noise_power)
    return Errors(linear, residuals, weights, slopes)


def _weights(fitted: Floats, residuals: Floats, power: float) -> Floats:
    """Weights that fall as the noise grows with the signal, scaled so that a loss is about -ln likelihood."""
    signal, sizes = (fitted - np.median(fitted)).clip(0), abs(residuals) + 1e-6
    limit = np.full(len(sizes), np.inf)
    for _ in range(3):  # outliers must not set the scale that they are judged by
        usual = np.minimum(sizes, 2 * limit)
        floor = usual[signal == 0].mean()
        spread = floor + signal * max((usual - floor).sum(), 0) / max(signal.sum(), 1e-12)
        limit = OUTLIER * np.sqrt(np.pi / 2) * spread
    weights = np.minimum(1, limit / sizes) / spread**power
    return weights / np.mean(weights * usual**2)


def regression_of(model: ArrayModel, data: Measured) -> Regression:
    """The regression for the binding terms, with the artefacts and the response held as they are."""
    errors = errors_of(model, data)
    values = errors.linear + errors.residuals / errors.slopes - model.offset(data.probes)
    weights = errors.weights * errors.slopes**2
    return Regression(data.probes, values, weights, model.gain(data.probes), np.ones((1, len(values))))


def refit_sites(model: ArrayModel, data: Measured, free: Free = "all", tolerance: float = 1.0) -> ArrayModel:
    found = solve(regression_of(model, data), model.sites, free, tolerance=tolerance)
    return replace(model, sites=found.sites, baseline=float(found.coefficients[0]), converged=found.converged)


def refit_words(model: ArrayModel, data: Measured, names: Iterable[str], max_order: int = 8) -> ArrayModel:
    probes, bound = data.probes, model.bound(data.probes)
    for name in names:
        binding = bound * model.gain(probes)
        errors = errors_of(model, data, model.baseline + model.offset(probes) + binding)
        slopes = errors.slopes * (binding if name.endswith("gain") else 1)
        if not slopes.any():
            continue
        table = words_of(probes, name).refitted(
            model.tables.get(name),
            errors.weights * slopes * errors.residuals,
            errors.weights * slopes**2,
            max_order,
        )
        model = replace(model, tables={**model.tables, name: table})
        # The words have a mean of 0, so the level and the scale of binding have to follow them.
        target = errors.linear + errors.residuals / errors.slopes - model.offset(probes)
        root = np.sqrt(errors.weights) * errors.slopes
        columns = np.column_stack([bound * model.gain(probes) * root, root])
        factor, baseline = np.linalg.lstsq(columns, target * root, rcond=None)[0]
        if factor > 0:
            sites = [site._replace(scale=site.scale * float(factor)) for site in model.sites]
            model, bound = replace(model, sites=sites, baseline=float(baseline)), bound * factor
    return model


def refit_response(model: ArrayModel, data: Measured) -> ArrayModel:
    errors = errors_of(model, data)
    if len(corners := np.unique(np.quantile(errors.linear, _RESPONSE_QUANTILES))) < 3:
        return model
    ramps = errors.linear[:, None].clip(corners[:-1], corners[1:]) - corners[:-1]
    root, target = np.sqrt(errors.weights), model.respond(errors.linear)[0] + errors.residuals
    slopes = np.linalg.lstsq(np.column_stack([ramps * root[:, None], root]), target * root, rcond=None)[0]
    slopes = slopes[:-1].clip(0.2, 5)
    outputs = np.append(0, np.cumsum(slopes * np.diff(corners)))
    outputs += np.average(target - ramps @ slopes, weights=errors.weights)
    return replace(model, response=np.array([corners, outputs]))


def seeds_of(data: Measured, signal: Floats, count: int) -> list[Seed]:
    return find_seeds(data.probes.variable, _clipped(signal), count=count, shapes=_SHAPES)


def seed_terms(seed: Seed) -> Terms:
    return seed.terms(10, 1.5) + 1


def starts_from(data: Measured, signal: Floats) -> list[Terms]:
    if not (seeds := seeds_of(data, signal, 3)):
        raise InputError("no specificity found: no word goes with a higher intensity")
    return list(map(seed_terms, seeds))


@dataclass(frozen=True)
class Frames:
    """The matrices that a search may consider."""

    widths: tuple[int, int]
    palindromic: bool = False

    def widened_for(self, start: Terms, length: int) -> Frames:
        """With room for a wide start, such as two half-sites far apart, unless the width is fixed."""
        least, most = self.widths
        if least == most or start.width <= most:
            return self
        return replace(self, widths=(least, min(start.width + 2, WIDTH_LIMITS[1], length - 2)))


def find_site(regression: Regression, starts: Sequence[Terms], frames: Frames) -> tuple[Site, Floats]:
    """The best plain matrix from these starts, and the coefficients of the regression's covariates."""
    sample = regression.sample
    cost = max(_COLUMN_GAIN * len(regression.values) / 2, 1.5 * np.log(len(regression.values)))

    def fit(terms: Terms, _: Trial | None) -> Trial:
        site = new_site(terms, sample.probes, palindromic=frames.palindromic)
        found = solve(sample, [site], "all", tolerance=cost / 10, max_iterations=25)
        return Trial(found.sites[0].terms, found.loss, found)

    best = search(fit, starts, widths=frames.widths, column_cost=cost, palindromic=frames.palindromic).state
    return best.sites[0], best.coefficients


def first_matrix(model: ArrayModel, data: Measured, starts: Sequence[Terms], frames: Frames) -> ArrayModel:
    """Add the first site to a model that has at most an offset, and fit its position effect."""
    values, ones = _clipped(data.values), np.ones(len(data.values))
    covariates = np.array([ones, model.offset(data.probes)] if model.tables else [ones])
    site, coefficients = find_site(
        Regression(data.probes, values, ones * 2 / values.var(), ones, covariates), starts, frames
    )
    tables = {name: table * np.float32(coefficients[-1]) for name, table in model.tables.items()}
    return refit_sites(ArrayModel([site], float(coefficients[0]), tables), data)


def _clipped(values: Floats) -> Floats:
    """Without the extremes that specks of dust give, unless those are all that varies."""
    low, median, high, top = np.quantile(values, [0.001, 0.5, 0.99, 0.999])
    clipped = values.clip(low, min(top, high + 3 * (high - median)))
    return clipped if np.ptp(clipped) else values
