"""The ensemble of a finished run, with what its summary and figures need to know about the data."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from fastpwm.fitting.ema.ensemble import Ensemble
from fastpwm.fitting.ema.likelihood import ema_likelihood
from fastpwm.fitting.ema.posterior import Experiment, Posterior
from fastpwm.fitting.ema.sampler import State
from fastpwm.fitting.ema.sites import one_hot, score_matrix, sites_below
from fastpwm.models.iupac import degenerate_word
from fastpwm.models.terms import Floats, Terms

#: A hit may equal its threshold, but a site at the cutoff, as with one clipped element, is not bound.
THRESHOLD = -0.9999
HISTOGRAM_BARS = 20


def summarised(posterior: Posterior, state: State, converged: bool, threads: int) -> Ensemble:
    samples, cutoffs = posterior.in_gauge(state.samples.reshape(-1, len(state.centre)))
    mean, strand = samples.mean(axis=0), posterior.strand
    ensemble = Ensemble(
        score_matrix(mean, threshold=THRESHOLD, rna=strand == "+"),
        "ema",
        parameters={
            "samples": samples.astype(np.float32),
            "cutoffs": cutoffs.astype(np.float32),
            "strand": strand,
        },
        errors=[Terms(samples.std(axis=0))],
        converged=converged,
    )
    words = sites_below(mean, cutoffs.mean(axis=0).max(), posterior.sequences, strand, best=True).words
    statistics: dict[str, Any] = {"consensus": degenerate_word(_frequencies(words))}
    counts, profiles, notes = posterior.counts(np.append(mean, cutoffs.mean(axis=0))), [], []
    for k, (experiment, rows) in enumerate(zip(posterior.experiments, posterior.rows, strict=True)):
        fractions = ensemble.hit_fractions(experiment.sequences, experiment=k + 1, threads=threads)
        profiles.append(_profile(k + 1, experiment, fractions))
        figures = _figures(fractions, counts[rows], posterior.prior[rows], cutoffs[:, k])
        suffix = f"_{k + 1}" * (len(posterior.rows) > 1)
        statistics |= {name + suffix: value for name, value in figures.items()}
        where = f" of experiment {k + 1}" * bool(suffix)
        if experiment.missing:
            notes.append(f"Left out {experiment.missing:,} regions{where} that have no signal.")
        if np.cov(fractions, experiment.bins)[0, 1] < 0:
            notes.append(f"The bound regions{where} have the lower signal.")
        if (counts[rows].sum(axis=0) < 0.002 * len(fractions)).any() and posterior.classes > 2:
            notes.append(f"A class{where} is almost empty: use fewer classes or larger bins.")
    sites = ensemble.scan(posterior.experiments[0].sequences, min_fraction=0, threads=threads)
    histogram = np.histogram(sites["hit_fraction"], HISTOGRAM_BARS, (0, 1))[0]
    mixing, (chains, temperatures, _) = state.mixing(posterior), state.points.shape
    statistics |= {
        "median_deviation": float(np.median(samples.std(axis=0))),
        "chains": chains,
        "temperatures": temperatures,
        "samples": len(samples),
        "proposals": state.proposals,
        "worst_rhat": mixing.rhat,
        "least_effective_size": round(mixing.effective_size),
    }
    if not converged:
        notes.append(
            "The chains have not converged: allow more samples or temperatures, or use a smaller width."
        )
    parameters = ensemble.parameters | {"profiles": np.vstack(profiles), "site_histogram": histogram}
    return replace(ensemble, parameters=parameters, statistics=statistics, notes=notes)


def _frequencies(words: Any) -> Floats:
    counts = one_hot(words).sum(axis=0, dtype=np.float64).reshape(-1, 4) + 0.25
    return counts / counts.sum(axis=1, keepdims=True)


def _profile(number: int, experiment: Experiment, fractions: Floats) -> Floats:
    """A row per bin: the experiment's number, the middle signal, and the mean hit fraction."""
    sizes = np.bincount(experiment.bins)
    middles = np.sort(experiment.signal)[np.cumsum(sizes) - (sizes + 1) // 2]
    return np.column_stack(
        [np.full(len(sizes), number), middles, np.bincount(experiment.bins, fractions) / sizes]
    )


def _figures(fractions: Floats, counts: Any, prior: Floats, cutoffs: Floats) -> dict[str, Any]:
    """The likelihood is the mean matrix's."""
    parts = ema_likelihood(counts, error_prior=prior)
    figures: dict[str, Any] = {
        "regions": parts.regions,
        "bins": len(counts),
        "bound_regions": int((fractions > 0.5).sum()),
        "log_likelihood_gain": parts.gain,
        "information": parts.information,
        "correction": parts.correction,
    }
    if (cutoffs != 1).any():
        figures["cutoff"] = ", ".join(f"{c.mean():.3f} ± {c.std():.3f}" for c in cutoffs.T)
    return figures
