"""What predicts a probe's intensity: binding modes, and apart from them the array's artefacts."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastpwm.fitting.pbm.binding import Site
from fastpwm.fitting.pbm.probes import Design, Probes
from fastpwm.fitting.pbm.words import Table, Words
from fastpwm.models.energy import EnergyModel, Mode
from fastpwm.models.terms import Floats, Terms

#: Tables of words. An offset adds to the intensity, and a gain multiplies the bound protein by e^gain.
COMPOSITION, LONG_WORDS = ("short_offset", "short_gain"), ("long_offset", "long_gain")


def words_of(probes: Probes, table: str) -> Words:
    return probes.short_words if table in COMPOSITION else probes.long_words


@dataclass(frozen=True, eq=False)
class ArrayModel:
    """intensity = response(baseline + offset + e^gain * bound protein), up to `ceiling`.

    `response` holds the corners of a rising broken line, as a row of inputs and a row of outputs.

    A fit weights each probe by 1 / noise^`noise_power`. A power of 2 is efficient if the model is true, but
    it all but ignores the bound probes. So the less a model explains of the dim ones, the lower its power.
    """

    sites: list[Site]
    baseline: float = 0.0
    tables: Mapping[str, Table] = field(default_factory=dict)
    response: Floats | None = None
    converged: bool = True
    noise_power: float = 0.0
    ceiling: float = math.inf

    def bound(self, probes: Probes) -> Floats:
        return sum((site.scale * site.sums(probes).values for site in self.sites), np.zeros(len(probes)))

    def offset(self, probes: Probes) -> Floats:
        return self._words(probes, "offset")

    def gain(self, probes: Probes) -> Floats:
        return np.exp(self._words(probes, "gain").clip(-3, 3))

    def _words(self, probes: Probes, role: str) -> Floats:
        parts = (words_of(probes, name).values(t) for name, t in self.tables.items() if name.endswith(role))
        return np.zeros(len(probes)) + sum(parts)

    def linear(self, probes: Probes) -> Floats:
        return self.baseline + self.offset(probes) + self.gain(probes) * self.bound(probes)

    def respond(self, linear: Floats) -> tuple[Floats, Floats]:
        """The response, continued straight beyond its ends, and its slope."""
        if self.response is None:
            return linear, np.ones(len(linear))
        inputs, outputs = self.response
        piece = np.searchsorted(inputs[1:-1], linear)
        slopes = (np.diff(outputs) / np.diff(inputs))[piece]
        return outputs[piece] + slopes * (linear - inputs[piece]), slopes

    def predict(self, probes: Probes) -> Floats:
        return np.minimum(self.respond(self.linear(probes))[0], self.ceiling)

    def energy_model(self) -> EnergyModel:
        """The energies alone. The modes' offsets give their best sites the ratios of their intensities."""
        modes, first = [], _peak_intensity(self.sites[0])
        for site in self.sites:
            terms = Mode(site.terms).gauged().terms
            modes.append(Mode(terms, math.log(first / _peak_intensity(site)), palindromic=site.palindromic))
        return EnergyModel(modes, mu=self.sites[0].mu - min(mode.offset for mode in modes))

    def parameters(self, design: Design, units: tuple[float, float]) -> dict[str, Any]:
        """What a prediction needs beside the energy model."""
        sites = [{"mu": s.mu, "scale": s.scale, "position_effect": np.exp(s.profile)} for s in self.sites]
        return {
            "design": design._asdict(),
            "units": list(units),
            "modes": sites,
            "baseline": self.baseline,
            "ceiling": self.ceiling,
            "response": self.response,
            "words": dict(self.tables),
        }

    @classmethod
    def restored(cls, model: EnergyModel, parameters: Mapping[str, Any]) -> ArrayModel:
        sites = [
            Site(at_mu(mode.terms, own["mu"]), np.log(own["position_effect"]), float(own["scale"]))
            for mode, own in zip(model.modes, parameters["modes"], strict=True)
        ]
        return cls(
            sites,
            float(parameters["baseline"]),
            parameters["words"],
            parameters["response"],
            ceiling=float(parameters["ceiling"]),
        )


def at_mu(energies: Terms, mu: float) -> Terms:
    """Energies less a chemical potential that is measured from their best site."""
    return energies + ((-energies).best_site()[1] - mu)


def _peak_intensity(site: Site) -> float:
    """What the mode's best site adds to a probe, at an average position."""
    return max(site.scale * float(np.exp(site.profile).mean()) / (1 + math.exp(-site.mu)), 1e-12)
