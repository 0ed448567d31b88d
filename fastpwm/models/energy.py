"""The biophysical model of binding that every fit produces."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastpwm.errors import InputError
from fastpwm.models.background import BackgroundLike, as_background
from fastpwm.models.gauges import Gauge, fix_gauge
from fastpwm.models.modes import Mode, Spacer, checked_number
from fastpwm.models.motif import Motif
from fastpwm.models.saturation import boltzmann_frequencies, bound_sites
from fastpwm.models.score_matrix import DEFAULT_PSEUDOCOUNT, ScoreMatrix
from fastpwm.models.terms import Floats, Terms

__all__ = ["EnergyModel", "Mode", "Spacer"]

MAX_MU = 1000.0

#: One site, several, or base codes (0 to 3) of shape (..., width).
Sites = str | bytes | Iterable[str] | Iterable[bytes] | NDArray[np.integer]


@dataclass(frozen=True, eq=False, init=False)
class EnergyModel:
    """Binding energies in kT; lower binds better.

    Modes exclude each other, so their weights add: e^-E = sum over modes of e^-E_mode, plus e^-nonspecific.

    Parameters
    ----------
    modes : (width, 4) array, Terms, Mode, or a sequence of Mode
        The main mode comes first.
    nonspecific : float, optional
        The energy of binding to any site, on the same scale as the modes. In a sum over a sequence it counts
        once per strand for each window of the model's `width`.
    mu : float, optional
        The chemical potential, measured from the best site: P(bound) = 1 / (1 + e^(E - best_energy - mu)).
    id, name : str
        An identifier, and the factor's name.
    rna : bool
        Whether only the forward strand is scanned by default.
    metadata : mapping
        Anything else, such as how the model was made.

    Examples
    --------
    >>> model = EnergyModel([[0, 2, 2, 2], [2, 0, 1, 2]], mu=0)
    >>> model.consensus, model.energy(["AC", "TG"]).tolist(), float(model.occupancy("AC"))
    ('AC', [0.0, 3.0], 0.5)
    """

    modes: tuple[Mode, ...]
    nonspecific: float | None
    mu: float | None
    _: KW_ONLY
    id: str
    name: str
    rna: bool
    metadata: Mapping[str, Any]

    def __init__(
        self,
        modes: Mode | Terms | Sequence[Mode | Terms] | ArrayLike,
        nonspecific: float | None = None,
        mu: float | None = None,
        *,
        id: str = "model",
        name: str = "",
        rna: bool = False,
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        several = isinstance(modes, list | tuple) and any(isinstance(mode, Mode | Terms) for mode in modes)
        given: Any = modes if several else [modes]
        fields = {
            "modes": tuple(mode if isinstance(mode, Mode) else Mode(mode) for mode in given),
            "nonspecific": None
            if nonspecific is None
            else checked_number(nonspecific, "non-specific energy"),
            "mu": None if mu is None else _checked_mu(mu),
            "id": id,
            "name": name,
            "rna": rna,
            "metadata": dict(metadata or {}),
        }
        for key, value in fields.items():
            object.__setattr__(self, key, value)

    @classmethod
    def from_motif(
        cls,
        motif: Any,
        background: BackgroundLike = None,
        pseudocount: float = DEFAULT_PSEUDOCOUNT,
        *,
        stringency: float = 1.0,
        mu: float | None = None,
    ) -> EnergyModel:
        """Energies from a motif's log odds (Berg & von Hippel), with the best site at 0.

        `stringency` is the lambda of the selection that gave the sites; energies are divided by it.
        """
        if not 0 < stringency < math.inf:
            raise InputError(f"found the stringency {stringency}; expected a number above 0")
        matrices = motif.score_matrices(as_background(background), pseudocount)
        if not all(matrix.physical for matrix in matrices):
            raise InputError(f"motif {motif.id} holds scores with no physical scale, so it has no energies")
        modes = [Mode(matrix.terms * (-math.log(2) / stringency)) for matrix in matrices]
        model = cls(modes, mu=mu, id=motif.id, name=motif.name, rna=matrices[0].rna)
        if all(np.isfinite(table).all() for mode in modes for table in mode.terms.pairs.values()):
            model = model.gauged()
        return model.shifted(-model.best_energy)

    def to_motif(self, mode: int = 0) -> Motif:
        """One mode as a matrix of energies with the best base at 0, at its first spacing.

        Pair terms cannot be kept: the matrix gives the exact cost of each single change to the best site.
        """
        singles = fix_gauge(self.modes[mode].site_energies()[0], "best")[0].singles
        label = self.id if mode == 0 else f"{self.id}.mode{mode % len(self.modes) + 1}"
        return Motif(singles, "energies", id=label, name=self.name, rna=self.rna)

    def __repr__(self) -> str:
        sites = ", ".join(mode.consensus for mode in self.modes)
        return f"<EnergyModel {f'{self.id} {self.name}'.strip()}: {sites}>"

    @property
    def width(self) -> int:
        """The width of the main mode, at its first spacing."""
        return self.modes[0].width

    @property
    def consensus(self) -> str:
        """The best site of the main mode, with N for a spacer."""
        return self.modes[0].consensus

    def site_energies(self) -> list[Terms]:
        """One `Terms` for each mode and spacing, in order, with offsets and spacer costs included."""
        return list(self._site_energies)

    @cached_property
    def _site_energies(self) -> tuple[Terms, ...]:
        return tuple(terms for mode in self.modes for terms in mode.site_energies())

    @cached_property
    def best_energy(self) -> float:
        """The lowest energy of any site in any one mode and spacing. `mu` is measured from it."""
        return -max((-terms).best_site()[1] for terms in self._site_energies)

    def gauged(self, gauge: Gauge = "best") -> EnergyModel:
        """The same model with the best site's terms at 0 ("best") or each column's mean at 0 ("mean").

        What leaves the terms goes into the modes' offsets, so not even `energy` changes.
        """
        return replace(self, modes=tuple(mode.gauged(gauge) for mode in self.modes))

    def shifted(self, energy: float) -> EnergyModel:
        """The model with `energy` added to every site, which changes no score and no occupancy."""
        modes = tuple(replace(mode, offset=mode.offset + energy) for mode in self.modes)
        nonspecific = None if self.nonspecific is None else self.nonspecific + energy
        return replace(self, modes=modes, nonspecific=nonspecific)

    def reverse_complement(self) -> EnergyModel:
        return replace(self, modes=tuple(mode.reverse_complement() for mode in self.modes))

    def log_partition(self, background: BackgroundLike = None, *, nonspecific: bool = True) -> float:
        """ln <e^-E>: the mean weight of a site drawn from the background, summed over modes and spacings.

        For one mode and a uniform background, add `width` * ln 4 to get ln of the sum over all sites.
        A Markov background is used at its full order.
        """
        background = as_background(background)
        under = getattr(background, "log_mean_exp", lambda terms: terms.log_mean_exp(background.frequencies))
        logs = [under(-terms) for terms in self._site_energies]
        if nonspecific and self.nonspecific is not None:
            logs.append(-self.nonspecific)
        return float(np.logaddexp.reduce(logs))

    def score_matrices(
        self, background: BackgroundLike = None, pseudocount: float = DEFAULT_PSEUDOCOUNT
    ) -> Sequence[ScoreMatrix]:
        """Scores in bits, (-E - ln <e^-E>) / ln 2, in the order of `site_energies`.

        The mean covers all modes and spacings at once, so their scores can be compared. Non-specific binding
        and `pseudocount` play no part, and only the background's base frequencies count.
        """
        log_mean = self.log_partition(as_background(background).frequencies, nonspecific=False)
        return [
            ScoreMatrix((terms + log_mean) * (-1 / math.log(2)), label, self.name, rna=self.rna)
            for terms, label in zip(self._site_energies, self._labels(), strict=True)
        ]

    def _labels(self) -> Iterable[str]:
        for number, mode in enumerate(self.modes, 1):
            stem = f"{self.id}.mode{number}" if len(self.modes) > 1 else self.id
            lengths = mode.spacer.lengths if mode.spacer else ()
            yield from [f"{stem}.gap{length}" for length in lengths] if len(lengths) > 1 else [stem]

    def energy(self, sites: Sites) -> Floats:
        """The energy of each aligned site, read on the given strand, non-specific binding included.

        A site is bound in every mode and spacing that has its length; no mode slides along it. It may hold N
        only where the base makes no difference, as in a spacer. One string gives one number.
        """
        if isinstance(sites, str | bytes):
            return self.energy([sites])[0]  # type: ignore[arg-type]
        if isinstance(sites, np.ndarray) and sites.dtype.kind in "iu":
            return self._energy_of_codes(sites)
        words = [site if isinstance(site, bytes) else str(site).encode("ascii", "replace") for site in sites]
        lengths = np.array([len(word) for word in words])
        energies = np.empty(len(words))
        for length in np.unique(lengths):
            rows = np.flatnonzero(lengths == length)
            letters = np.frombuffer(b"".join([words[row] for row in rows]), np.uint8)
            energies[rows] = self._energy_of_codes(_CODES[letters].reshape(len(rows), length))
        return energies

    def _energy_of_codes(self, sites: NDArray[np.integer]) -> Floats:
        length = sites.shape[-1] if sites.ndim else 0
        fitting = [terms for terms in self._site_energies if terms.width == length]
        if not fitting:
            widths = " or ".join(map(str, sorted({terms.width for terms in self._site_energies})))
            raise InputError(
                f"found a site of {length} bases; expected {widths} (use scan or occupancy for sequences)"
            )
        if (unknown := (sites < 0) | (sites > 3)).any():
            for column in np.flatnonzero(unknown.reshape(-1, length).any(axis=0)):
                if any(_depends_on(terms, int(column)) for terms in fitting):
                    raise InputError(f"a site has an unknown base at position {column + 1}; expected ACGT")
            sites = np.where(unknown, 0, sites)
        log_weight = np.logaddexp.reduce([-terms.evaluate(sites) for terms in fitting])
        return -(log_weight if self.nonspecific is None else np.logaddexp(log_weight, -self.nonspecific))

    def affinity(self, sites: Sites) -> Floats:
        """Boltzmann weights e^-(E - best_energy): relative occupancy at low concentration."""
        return np.exp(self.best_energy - self.energy(sites))

    def occupancy(self, sites: Sites, mu: float | None = None) -> Floats:
        """The Fermi-Dirac probability that each aligned site is bound, at `mu` or else the model's own."""
        return np.exp(-np.logaddexp(0, self.energy(sites) - self.best_energy - self._mu(mu)))

    def frequencies(
        self, mu: float | None = None, background: BackgroundLike = None, *, mode: int = 0
    ) -> Floats:
        """Base frequencies, shape (width, 4), among the background sites that are bound.

        They are those of one mode at its first spacing, with non-specific binding. `mu` defaults to the
        model's own; with neither, or at minus infinity, they are the limit of low concentration.
        """
        base_frequencies = as_background(background).frequencies
        log_weights = -self.modes[mode].site_energies()[0] + self.best_energy
        log_plateau = -math.inf if self.nonspecific is None else self.best_energy - self.nonspecific
        if mu == -math.inf or (mu is None and self.mu is None):
            log_specific = log_weights.log_mean_exp(base_frequencies)
            specific = boltzmann_frequencies(log_weights, base_frequencies)
        else:
            # With odds k and n: (k + n) / (1 + k + n) = (n + logistic(ln k - ln(1 + n))) / (1 + n).
            log_plateau += (mu := self._mu(mu))
            log_odds = log_weights + (mu - float(np.logaddexp(0, log_plateau)))
            log_specific, specific = bound_sites(log_odds, base_frequencies)
        share = math.exp(log_specific - np.logaddexp(log_specific, log_plateau))
        return share * specific + (1 - share) * base_frequencies

    def _mu(self, mu: float | None) -> float:
        if mu is None and self.mu is None:
            raise InputError(f"model {self.id} has no chemical potential; give mu")
        return _checked_mu(self.mu if mu is None else mu)


_CODES = np.full(256, 4, np.uint8)
_CODES[list(b"ACGTUacgtu")] = [0, 1, 2, 3, 3] * 2


def _checked_mu(mu: float | None) -> float:
    return checked_number(mu, "chemical potential", MAX_MU)


def _depends_on(terms: Terms, column: int) -> bool:
    return len(set(terms.singles[column])) > 1 or any(column in pair for pair in terms.pairs)
