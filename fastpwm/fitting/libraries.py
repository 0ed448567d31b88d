"""Simulated experiments on libraries of sites, for planning an assay and for testing a fit."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastpwm.errors import InputError
from fastpwm.fitting.aligned.likelihoods import logistic
from fastpwm.fitting.rows import as_strings, encode
from fastpwm.fitting.scales import SCALES, from_signal
from fastpwm.models.energy import EnergyModel
from fastpwm.models.library import as_library
from fastpwm.models.terms import Floats
from fastpwm.scanning.occupancy import occupancy
from fastpwm.sequences.encoded import Sequences

MAX_SITES = 10_000_000


def simulate_specseq(
    model: Any, sites: Any = 4096, *, reads: int = 1_000_000, mu: float | None = None, seed: int = 0
) -> Any:
    """Simulate the read counts of a Spec-seq experiment.

    Parameters
    ----------
    model : EnergyModel, Fit, motif, or (width, 4) array of energies in kT
    sites : int, or sequences of the model's width
        A number gives every possible site if there are no more than that. Otherwise it gives that many
        draws of the best site with three changes on average, without repeats.
    reads : int
        The reads in each pool. The library's sites vary in abundance by about 30%.
    mu : float, optional
        The chemical potential, measured from the best site. By default the model's own, or else 0.

    Returns
    -------
    DataFrame
        `sequence`, `bound` and `unbound`.
    """
    rng, words, bound = _occupancies(model, sites, mu, 0.0, seed)
    pools = {"bound": bound, "unbound": 1 - bound}
    return _sequenced(words, pools, reads, rng)


def simulate_b1h(
    model: Any,
    sites: Any = 4096,
    *,
    reads: int = 1_000_000,
    mu: float | None = None,
    amplitude: float = 5.0,
    seed: int = 0,
) -> Any:
    """Simulate a one-hybrid selection, as a DataFrame of `sequence`, `before` and `after`.

    Cells whose site is always bound outgrow the others by the factor e^amplitude. `mu` is by default the
    model's own, or else 2. The other arguments are those of `simulate_specseq`.
    """
    rng, words, bound = _occupancies(model, sites, mu, 2.0, seed)
    _check("amplitude", amplitude, 0, 100)
    return _sequenced(words, {"before": np.ones(len(words)), "after": np.exp(amplitude * bound)}, reads, rng)


def simulate_affinity(
    model: Any,
    sites: Any = 4096,
    *,
    scale: str | None = None,
    noise: float = 0.2,
    length: int | None = None,
    seed: int = 0,
) -> Any:
    """Simulate measurements of binding, as a DataFrame of `sequence` and a column named after the scale.

    Parameters
    ----------
    model, sites
        As for `simulate_specseq`. A model's non-specific energy gives a plateau.
    scale : str, optional
        As for `fit_affinity`; by default "energy". The best site has an energy of 0 and a Kd of 1. An
        activity is the occupancy at the model's `mu`, or else at 0.
    noise : float
        The standard deviation: in kT, or for an activity, as a share of the true values' own.
    length : int, optional
        Make unaligned sequences of this length, half of which hold a site drawn by its affinity. Their
        activity is the partition sum.
    """
    import pandas as pd

    scale = scale or ("energy" if length is None else "activity")
    if scale not in SCALES:
        raise InputError(f"found the scale {scale!r}; expected one of {', '.join(SCALES)}")
    _check("noise", noise, 0, 1000)
    model, rng = _energy_model(model), np.random.default_rng(seed)
    if length is None:
        words = _library(model, sites, rng)
        signal = model.best_energy - model.energy(words)
        activity = logistic(signal + (model.mu or 0))
    else:
        words = _with_planted_sites(model, sites, length, rng)
        signal = (
            occupancy(model, words, threads=1)[:, 0]
            + model.log_partition(nonspecific=False)
            + model.best_energy
        )
        activity = np.exp(signal)
    signal, spread = (activity, noise * activity.std()) if scale == "activity" else (signal, noise)
    return pd.DataFrame({"sequence": words, scale: from_signal(rng.normal(signal, spread), scale)})


def simulate_classifier(
    model: Any, sites: Any = 4096, *, mu: float | None = None, sharp: bool = True, seed: int = 0
) -> Any:
    """Simulate sites and non-sites, as a DataFrame of `sequence` and the Boolean `site`.

    A sequence is a site if it is bound more than half the time, or without `sharp`, with the probability that
    it is bound. `mu` is by default the model's own, or else 4. See `simulate_specseq` for the rest.
    """
    import pandas as pd

    rng, words, bound = _occupancies(model, sites, mu, 4.0, seed)
    return pd.DataFrame({"sequence": words, "site": bound > (0.5 if sharp else rng.random(len(words)))})


def _energy_model(model: Any) -> EnergyModel:
    if isinstance(model, np.ndarray) or (isinstance(model, list) and np.ndim(model) == 2):
        return EnergyModel(model)
    if len(library := as_library(model)) != 1:
        raise InputError(f"found {len(library):,} motifs; expected one, so select it")
    return library[0] if isinstance(library[0], EnergyModel) else EnergyModel.from_motif(library[0])


def _check(name: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:
        raise InputError(f"found {name}={value}; expected {least:,} to {most:,}")


def _library(model: EnergyModel, sites: Any, rng: np.random.Generator) -> list[str]:
    if not isinstance(sites, int | np.integer):
        return as_strings(sites)
    _check("sites", int(sites), 1, MAX_SITES)
    if 4**model.width <= sites:
        codes = np.indices((4,) * model.width, np.uint8).reshape(model.width, -1).T
    else:
        shape = (sites, model.width)
        changes = rng.integers(1, 4, shape, np.uint8) * (rng.random(shape) < min(3 / model.width, 0.75))
        codes = (encode(model.consensus) + changes) % 4
    return list(dict.fromkeys(Sequences.from_matrix(codes)))


def _with_planted_sites(model: EnergyModel, count: Any, length: int, rng: np.random.Generator) -> list[str]:
    if not isinstance(count, int | np.integer):
        raise InputError("with a length, expected the number of sequences to make")
    _check("length", length, model.width, 1_000_000)
    _check("sites", int(count), 1, 20 * MAX_SITES // length)
    codes = rng.integers(4, size=(count, length), dtype=np.uint8)
    chosen = np.flatnonzero(rng.random(count) < 0.5)
    starts = rng.integers(length - model.width + 1, size=len(chosen))
    for column, frequencies in enumerate(model.frequencies(-np.inf)):
        codes[chosen, starts + column] = rng.choice(4, len(chosen), p=frequencies)
    codes[::2] = 3 - codes[::2, ::-1]
    return list(Sequences.from_matrix(codes))


def _occupancies(
    model: Any, sites: Any, mu: float | None, usual: float, seed: int
) -> tuple[np.random.Generator, list[str], Floats]:
    model, rng = _energy_model(model), np.random.default_rng(seed)
    words = _library(model, sites, rng)
    return rng, words, model.occupancy(words, usual if mu is None and model.mu is None else mu)


def _sequenced(words: list[str], pools: dict[str, Floats], reads: int, rng: np.random.Generator) -> Any:
    import pandas as pd

    _check("reads", reads, 1, 10**12)
    abundance = rng.lognormal(0, 0.3, len(words))
    counts = {
        name: rng.multinomial(int(reads), abundance * kept / (abundance @ kept))
        for name, kept in pools.items()
    }
    return pd.DataFrame({"sequence": words, **counts})
