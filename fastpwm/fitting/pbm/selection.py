"""The choice of terms for `auto`: each is kept only if it predicts held-out probes better."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

import numpy as np

from fastpwm.fitting.metrics import pearson, ranks
from fastpwm.fitting.pbm import steps
from fastpwm.fitting.pbm.binding import Free, Regression, Site
from fastpwm.fitting.pbm.model import COMPOSITION, LONG_WORDS, ArrayModel
from fastpwm.fitting.pbm.probes import Measured

MAX_MODES = 3
#: The least gain in weighted held-out R² for each kind of term, and the least z-score of that gain.
MIN_ARTEFACT_GAIN, MIN_PAIR_GAIN, MIN_MODE_GAIN, MIN_Z = 0.001, 0.003, 0.005, 2.0
_NEGLIGIBLE = 0.002
# Against the brightest mode. Fainter ones are mostly artefacts, such as hairpins, and would litter a scan.
_MIN_BRIGHTNESS = 0.08


def held_out_r2(model: ArrayModel, held: Measured) -> float:
    """R² of the predictions, which are cut off where the scanner was saturated."""
    return max(pearson(held.values - steps.errors_of(model, held).residuals, held.values), 0) ** 2


def is_specific(model: ArrayModel, held: Measured) -> bool:
    """Whether the sites predict held-out probes beyond chance, which passes about one array in 2,000."""
    bound, rest = model.bound(held.probes), held.values - model.offset(held.probes)
    if pearson(bound, ranks(rest)) * len(rest) ** 0.5 > 4:
        return True
    # Ranks miss a signal that lies in a few bright probes, and for those no normal approximation holds.
    rng, found = np.random.default_rng(0), bound @ rest
    return bool(np.ptp(bound)) and all(bound @ rng.permutation(rest) < found for _ in range(2000))


def supports(held: Measured, old: ArrayModel, new: ArrayModel, min_gain: float) -> bool:
    """Whether `new` predicts the probes better than `old`, by enough to matter and beyond chance."""
    before, after = steps.errors_of(old, held), steps.errors_of(new, held)
    weights = np.sqrt(before.weights * after.weights)
    gains = weights * (before.residuals**2 - after.residuals**2)
    values = held.values - np.average(held.values, weights=weights)
    return bool(gains.sum() > max(min_gain * weights @ values**2, MIN_Z * gains.std() * len(gains) ** 0.5))


def with_best_weights(
    model: ArrayModel, training: Measured, held: Measured, free: Free = "all"
) -> ArrayModel:
    """The model under 1 / variance weights, unless those predict worse."""
    return _unless_worse(steps.refit_sites(replace(model, noise_power=2.0), training, free), model, held)


def with_best_strands(model: ArrayModel, training: Measured, held: Measured) -> ArrayModel:
    """The model with one position effect and strands that exclude each other, unless that predicts worse."""
    sites = [site._replace(profile=site.profile.mean(axis=1, keepdims=True)) for site in model.sites]
    return _unless_worse(steps.refit_sites(replace(model, sites=sites), training), model, held)


def _unless_worse(preferred: ArrayModel, other: ArrayModel, held: Measured) -> ArrayModel:
    return preferred if held_out_r2(preferred, held) > held_out_r2(other, held) - _NEGLIGIBLE else other


class Selection:
    """A model that grows by stages. `r2` holds the held-out R² after each stage that was kept."""

    def __init__(self, model: ArrayModel, training: Measured, held: Measured) -> None:
        self.model, self.training, self.held = model, training, held
        self.r2 = {"one matrix": held_out_r2(model, held)}

    def offer(self, name: str, candidate: ArrayModel | None, min_gain: float) -> bool:
        if candidate is None or not supports(self.held, self.model, candidate, min_gain):
            return False
        self.model, self.r2[name] = candidate, held_out_r2(candidate, self.held)
        return True

    def add_artefacts(self, with_offset: ArrayModel) -> None:
        """`with_offset` is the matrix that was found beside a rough offset for composition."""
        candidate = with_offset
        for max_order in (2, 3):
            candidate = steps.refit_words(candidate, self.training, COMPOSITION, max_order)
            candidate = steps.refit_sites(candidate, self.training)
        candidate = refit(candidate, self.training)
        self.offer("composition", candidate, MIN_ARTEFACT_GAIN)
        self.offer(
            "response",
            refit(steps.refit_response(self.model, self.training), self.training),
            MIN_ARTEFACT_GAIN,
        )

    def add_binding_terms(self) -> None:
        self.offer("dinucleotides", self._with_pairs(), MIN_PAIR_GAIN)
        for number in range(2, MAX_MODES + 1):
            if not self.offer(f"mode {number}", self._with_mode(), MIN_MODE_GAIN):
                break
            self.offer(f"mode {number} dinucleotides", self._with_pairs(), MIN_PAIR_GAIN)

    def add_long_words(self) -> None:
        """They take up whatever is left, and come last so that they cannot change an energy."""
        self.offer("long words", steps.refit_words(self.model, self.training, LONG_WORDS), MIN_ARTEFACT_GAIN)

    def _with_pairs(self) -> ArrayModel:
        *others, last = self.model.sites
        return refit(replace(self.model, sites=[*others, last.with_pairs()]), self.training)

    def _with_mode(self) -> ArrayModel | None:
        model, data = self.model, self.training
        errors = steps.errors_of(model, data)
        seeds = steps.seeds_of(data, errors.residuals * np.sqrt(errors.weights), 4)
        if not (
            starts := [steps.seed_terms(seed) for seed in seeds if seed.z > 5 and not _is_run(seed.word)]
        ):
            return None
        covariates = np.array([np.ones(len(data.values)), errors.linear])
        rest = Regression(
            data.probes,
            errors.residuals / errors.slopes,
            errors.weights * errors.slopes**2,
            model.gain(data.probes),
            covariates,
        )
        width = min(10, model.sites[0].terms.width)
        site, _ = steps.find_site(rest, starts[:2], steps.Frames((width, model.sites[0].terms.width)))
        candidate = refit(replace(model, sites=[*model.sites, site._replace(scale=0.0)]), data)
        peaks = [brightness(site, data) for site in candidate.sites]
        faint = min(peaks) <= _MIN_BRIGHTNESS * max(peaks)
        return None if faint or _is_run((-candidate.sites[-1].terms).best_site()[0]) else candidate


def brightness(site: Site, data: Measured) -> float:
    """What a mode adds to the probes that it binds best."""
    return site.scale * float(np.quantile(site.sums(data.probes).values, 0.999))


def _is_run(word: str) -> bool:
    """Whether a site is mostly one base. Runs light up on arrays of any protein, so they make no mode."""
    bases = word.replace("N", "")
    return max(Counter(bases).values()) > 0.8 * len(bases)


def refit(model: ArrayModel, data: Measured) -> ArrayModel:
    """One more round for the sites, then for the composition terms and response, if the model has them."""
    model = steps.refit_sites(model, data)
    model = steps.refit_words(model, data, [name for name in COMPOSITION if name in model.tables])
    return model if model.response is None else steps.refit_response(model, data)
