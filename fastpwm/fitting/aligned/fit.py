"""From the rows of a table to a `Fit`: nested models, the reference site, errors and findings."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from fastpwm.errors import InputError
from fastpwm.fitting.aligned.design import Design, Pairs, chosen_parameters
from fastpwm.fitting.aligned.likelihoods import Binomial, Family, Normal
from fastpwm.fitting.aligned.regression import Regression
from fastpwm.fitting.parameters import Parameters, flatten
from fastpwm.fitting.result import Fit
from fastpwm.fitting.rows import Rows, encode, ranges
from fastpwm.fitting.validation import cross_validated, explained
from fastpwm.models.energy import EnergyModel, Mode
from fastpwm.models.motif import Motif
from fastpwm.models.score_matrix import ScoreMatrix
from fastpwm.models.terms import BASES, Floats, Terms
from fastpwm.sequences.chunks import UNKNOWN, Codes
from fastpwm.sequences.memory import decode

#: The p-value at which a curve that was not asked for is kept.
_KEEP_CURVE = 1e-4
#: The same where the additive terms show nothing. A curve then bends to the noise, more than F allows for.
_BEYOND_DOUBT = 1e-10


def fit_aligned(
    assay: str,
    rows: Rows,
    family: Family,
    frame: tuple[int, int],
    *,
    curve: str,
    bend: str,
    physical: bool = True,
    pairs: Pairs,
    palindromic: bool,
    reference: str | None,
    overdispersion: bool = False,
    folds: int,
    seed: int,
) -> Fit:
    """Fit the sites of `rows`, for which `read_sites` gave `frame`, to the measurements in `family`.

    `bend` is the assay's curve. `curve` is that, "linear", or "auto" for the better of the two. Without
    `physical`, the signal has units of its own, so a straight line gives scores and not energies.
    """
    if curve not in ("auto", "linear", bend):
        raise InputError(f"found the curve {curve!r}; for these values, expected auto, linear or {bend}")
    sites, (start, length) = rows.values["sites"], frame
    labels, parts = rows.read_groups(), rows.folds(folds, seed)
    if (sites == sites[0]).all() or not family.observed.var() > 1e-200:
        same = "site" if (sites == sites[0]).all() else "value, so no site is enriched"
        raise rows.table.error(None, f"every row has the same {same}; expected sites that differ in binding")
    parameters = chosen_parameters(pairs, start, sites.shape[1], palindromic)
    given = None if reference is None else _given_reference(reference, frame, parameters.width)
    gaps = np.flatnonzero((sites == UNKNOWN).any(axis=0)).tolist()
    designs = [Design.of(sites, Parameters(parameters.width, (), palindromic), gaps)]
    designs += [Design.of(sites, parameters, gaps)] if parameters.pairs else []

    def climb(family: Family) -> tuple[Regression, dict[str, float]]:
        first = Regression.linear(designs[0], family, rows.values["groups"], len(labels))
        return _nested(first, bend if curve == "auto" else curve, curve == "auto", designs[1:])

    if isinstance(family, Normal):  # so that tolerances do not depend on the units
        family = Normal(family.observed, family.weights / family.weights.mean() / family.observed.var())
    best, tests = climb(family)
    dispersion = best.dispersion
    if overdispersion and isinstance(family, Binomial) and (dispersion - 1) * best.freedom**0.5 > 3:
        best, tests = climb(family.discounted(best.signal, best.freedom))
    notes = rows.account() + _check_signal(best, tests, rows)

    site = _reference(best, sites, given)
    errors, undetermined = _errors(best, site)
    model, kept = _model(best, site, undetermined, physical)
    kept |= {
        "intercepts": dict(zip(labels, best.intercepts.tolist(), strict=True)),
        "reference": decode(site),
        "undetermined": undetermined,
        "start": start,
        "length": length,
        "columns": rows.columns,
        "left_out": rows.left_out,
    }
    held_out = cross_validated(best.held_out, parts)
    statistics = {"sites": len(sites), "reference": decode(site), "curve": best.curve}
    statistics |= {"parameters": len(sites) - best.freedom}
    statistics |= explained(family.r_squared, best.signal, held_out, best.freedom) | tests
    statistics |= _levels(best, model, labels) | (
        {"dispersion": dispersion} if isinstance(family, Binomial) else {}
    )
    return Fit(
        model,
        assay,
        parameters=kept,
        statistics=statistics,
        notes=notes + _findings(best, undetermined, start),
        errors=[errors],
        converged=best.converged,
        observed=family.observed,
        fitted=best.signal,
    )


def _nested(
    best: Regression, curve: str, optional: bool, richer: list[Design]
) -> tuple[Regression, dict[str, float]]:
    """Add the curve and then the pairs, since either can mimic the other and the curve costs less."""
    tests = {"additive_p": best.overall_p_value()}
    if curve != "linear" and not (optional and best.freedom < 5):
        if isinstance(best.family, Normal) and best.freedom > 0:  # the prior must weigh against real noise
            best = replace(
                best, family=Normal(best.family.observed, best.family.weights / max(best.dispersion, 1e-6))
            )
        bent = best.bent(curve)
        tests[f"{curve}_p"] = p = bent.p_value(best.deviance, best.freedom)
        needed = _KEEP_CURVE if tests["additive_p"] < 1e-3 else _BEYOND_DOUBT
        best = best if optional and not p < needed else bent
    for design in richer:
        wider = best.widened(design)
        tests["pairs_p"] = wider.p_value(best.deviance, best.freedom)
        best = wider
    return best, {name: value for name, value in tests.items() if not math.isnan(value)}


def _check_signal(best: Regression, tests: dict[str, float], rows: Rows) -> list[str]:
    if (p := tests.get("additive_p", 0)) < 0.01 or min(tests.values()) < _BEYOND_DOUBT:
        return []
    if isinstance(best.family, Binomial) and (best.dispersion < 2 or 2 * best.freedom > len(rows)):
        problem = f"the counts show no enrichment that depends on the site (p = {p:.2g})"
        raise rows.table.error(None, f"{problem}; check the columns, and that the sites are aligned")
    return [f"The sites explain no more than chance would (p = {p:.2g}), so the matrix may be noise."]


def _given_reference(reference: str, frame: tuple[int, int], width: int) -> Codes:
    (start, length), codes = frame, encode(reference.strip())
    if len(codes) not in (width, length) or (codes > UNKNOWN).any():
        sizes = " or ".join(map(str, sorted({width, length})))
        raise InputError(f"found the reference {reference!r}; expected {sizes} bases or gaps")
    return codes if len(codes) == width else codes[start : start + width]


def _reference(best: Regression, sites: Codes, given: Codes | None) -> Codes:
    """At each position the given base, else one that most sites have, else the best one that any has."""
    counts = np.array([np.bincount(column, minlength=5)[:4] for column in sites.T])
    parameters = best.design.parameters
    singles = parameters.terms(best.vector[: parameters.size]).singles
    usual = 2 * counts.max(axis=1) > counts.sum(axis=1)
    site = np.where(usual, counts.argmax(axis=1), np.where(counts > 0, singles, np.inf).argmin(axis=1))
    return (site if given is None else np.where(given == UNKNOWN, site, given)).astype(np.uint8)


def _model(best: Regression, site: Codes, undetermined: Floats, physical: bool) -> tuple[Any, dict[str, Any]]:
    """The model with the reference site at 0, and what else its predictions need."""
    parameters = best.design.parameters
    fitted = parameters.terms(best.vector[: parameters.size])
    singles, pairs = fitted.singles.copy(), {}
    for (i, j), table in fitted.pairs.items():
        singles[i] += table[:, site[j]]
        singles[j] += table[site[i]]
        pairs[i, j] = table - table[:, [site[j]]] - table[site[i]] + table[site[i], site[j]]
    singles += 1e-7 * undetermined[: singles.size].reshape(-1, 4)  # so that a tie goes to the known base
    terms = Terms(singles - singles[np.arange(len(site)), site, None], pairs)
    offset = float(fitted.evaluate(site))
    levels = best.vector[parameters.size : best.design.size].tolist()
    gaps = dict(zip(best.design.gaps, levels, strict=True))
    kept = {"curve": best.curve, "offset": offset, "amplitude": best.amplitude, "gaps": gaps}
    if best.curve == "linear" and not physical:
        return ScoreMatrix(-terms, physical=False) if pairs else Motif(0 - terms.singles, "scores"), kept
    model = EnergyModel(Mode(terms, palindromic=parameters.palindromic))
    if best.curve == "sigmoid":
        return replace(model, mu=-offset - model.best_energy), kept
    return replace(model, nonspecific=-offset if best.curve == "plateau" else None), kept


def _errors(best: Regression, site: Codes) -> tuple[Terms, Floats]:
    """Standard errors against the reference, and which terms, laid out flat, the sites leave open."""
    parameters = best.design.parameters
    own = slice(parameters.size)
    unit = parameters.errors(best.vector[own], best.covariance.part(own), reference=decode(site))
    flat = flatten(unit)
    spread = math.inf if math.isnan(best.dispersion) else best.dispersion**0.5
    return parameters.unflatten(np.multiply(flat, spread, out=flat.copy(), where=flat > 0)), np.isinf(flat)


def _levels(best: Regression, model: Any, labels: list[str]) -> dict[str, float]:
    """The fitted numbers that are not in the matrix."""
    levels = {}
    if best.curve == "plateau":
        levels = {"nonspecific_energy": model.nonspecific}
    elif best.curve == "sigmoid":
        levels = {"mu": model.mu, "amplitude": best.amplitude}
    shifts = zip(labels[1:12], best.intercepts[1:] - best.intercepts[0], strict=False)
    return levels | {f"{label or '(blank)'} against {labels[0]}": float(shift) for label, shift in shifts}


def _findings(best: Regression, undetermined: Floats, start: int) -> list[str]:
    notes, width = [], best.design.parameters.width
    singles = undetermined[: 4 * width].reshape(-1, 4)
    whole = singles.sum(axis=1) >= 3
    columns = np.flatnonzero(whole) + start + 1
    named = [f"position{'s' * (len(columns) > 1)} {ranges(columns)}"] if len(columns) else []
    partly = [f"{BASES[base]}{column + start + 1}" for column, base in np.argwhere(singles & ~whole[:, None])]
    named += partly[:12] + [f"{len(partly) - 12} more bases"] * (len(partly) > 12)
    named += [f"{count:,} pair terms"] if (count := int(undetermined[4 * width :].sum())) else []
    if named:
        notes.append(
            f"Not determined by this library: {', '.join(named)}. "
            "Their standard errors are infinite, and their values in the matrix are placeholders."
        )
    if isinstance(best.family, Binomial) and best.family.sparse:
        notes.append("Many rows have no reads in one pool, so r2 is the share of the deviance explained.")
    if math.isnan(best.dispersion):
        notes.append(
            "There are no more rows than parameters, so the noise and the standard errors are unknown."
        )
    return notes
