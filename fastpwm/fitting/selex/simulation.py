"""Reads from a SELEX experiment on a known model."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from numbers import Integral
from typing import Any

import numpy as np

from fastpwm.errors import InputError
from fastpwm.models.background import BackgroundLike, as_background
from fastpwm.models.energy import EnergyModel
from fastpwm.models.modes import checked_number
from fastpwm.models.terms import Floats
from fastpwm.scanning.occupancy import occupancy
from fastpwm.sequences.chunks import Codes
from fastpwm.sequences.encoded import Sequences
from fastpwm.sequences.rounds import MAX_LENGTH, MAX_ROUND

#: A selection is applied in this many parts, which keeps a few reads from taking over.
_PARTS = 8
_AT_ONCE = 50_000


def simulate_selex(
    model: Any,
    *,
    length: int = 20,
    reads: int = 100_000,
    rounds: Iterable[int] = (0, 1),
    mu: float | None = None,
    aligned: bool = False,
    left: str = "",
    right: str = "",
    strand: str | None = None,
    background: BackgroundLike = None,
    seed: int = 0,
) -> dict[int, Sequences]:
    """The reads of each round, by its number, from a library too large to run out. `fit_selex` takes them.

    Each selection keeps a read with the chance Z / (1 + Z), where Z sums e^(mu - E) over its windows. Reads
    come from sequential Monte Carlo: resampling by that chance, and Metropolis moves that keep them distinct.

    Parameters
    ----------
    model : EnergyModel, Fit, motif or (width, 4) array of energies in kT
    length, reads : int
        The length of the variable region, and the number of reads in each round.
    rounds : iterable of int
        The rounds that are sequenced; 0 is the library.
    mu : float, optional
        The chemical potential, measured from the best site. By default the model's own, or else -2.
    aligned : bool
        Each read is one site on the forward strand, so `length` is the model's width.
    left, right, strand
        As for `fit_selex`.
    background : optional
        The library's base frequencies; uniform by default.
    """
    model = getattr(model, "model", model)
    if not isinstance(model, EnergyModel):
        model = EnergyModel.from_motif(model) if hasattr(model, "score_matrices") else EnergyModel(model)
    mu = checked_number(next(given for given in (mu, model.mu, -2.0) if given is not None), "mu", 100)
    length, strand = (model.width, strand or "+") if aligned else (length, strand)
    wanted, shortest = sorted(rounds), max(model.width - len(left + right), 1)
    limits = [("length", length, shortest, MAX_LENGTH), ("reads", reads, 1, 10**8)]
    for name, value, least, most in [*limits, *(("round", r, 0, MAX_ROUND) for r in wanted or [-1])]:
        if not (isinstance(value, Integral) and least <= int(value) <= most):
            raise InputError(f"found {name}={value!r}; expected a whole number from {least} to {most:,}")

    def log_bound(codes: Codes) -> Floats:
        flanked = Sequences.from_matrix(codes).with_flanks(left, right)
        log_odds = occupancy(model, flanked, strand=strand, threads=1)[:, 0] + (model.best_energy + mu)
        return np.minimum(log_odds, 0) - np.log1p(np.exp(-abs(log_odds)))

    rng, frequencies = np.random.default_rng(seed), as_background(background).frequencies
    drawn: dict[int, list[Codes]] = {number: [] for number in wanted}
    for start in range(0, reads, _AT_ONCE):
        size = min(reads - start, _AT_ONCE)
        pool = _Pool(max(size, 2000), length, frequencies, log_bound, rng)
        for number in range(wanted[-1] + 1):
            if number:
                pool.select()
            if number in drawn:
                drawn[number].append(rng.permutation(pool.codes)[:size] if number else pool.fresh(size))
    return {number: Sequences.from_matrix(np.concatenate(parts)) for number, parts in drawn.items()}


class _Pool:
    """Reads distributed as the library times P(bound) to the power of the selections so far."""

    def __init__(
        self,
        size: int,
        length: int,
        frequencies: Floats,
        log_bound: Callable[[Codes], Floats],
        rng: np.random.Generator,
    ) -> None:
        self._length, self._limits, self._log_bound, self._rng = (
            length,
            frequencies.cumsum()[:3],
            log_bound,
            rng,
        )
        self.codes, self._power = self.fresh(size), 0.0
        self._logs = log_bound(self.codes)

    def fresh(self, size: int, length: int | None = None) -> Codes:
        draws = self._rng.random((size, length or self._length), np.float32)
        return np.sum([draws >= limit for limit in self._limits], axis=0, dtype=np.uint8)

    def select(self) -> None:
        size = len(self.codes)
        for _ in range(_PARTS):
            weights = np.exp((self._logs - self._logs.max()) / _PARTS).cumsum()
            kept = weights.searchsorted((np.arange(size) + self._rng.random()) * (weights[-1] / size))
            self.codes, self._logs, self._power = self.codes[kept], self._logs[kept], self._power + 1 / _PARTS
            for _ in range(4):
                self._move()

    def _move(self) -> None:
        """Redraw a tenth of each read's bases, and accept by Metropolis's rule."""
        size, changes = len(self.codes), 1 + self._length // 10
        proposed = self.codes.copy()
        places = self._rng.integers(self._length, size=(size, changes))
        np.put_along_axis(proposed, places, self.fresh(size, changes), axis=1)
        logs = self._log_bound(proposed)
        accepted = self._power * (self._logs - logs) < self._rng.exponential(size=size)
        self.codes[accepted], self._logs[accepted] = proposed[accepted], logs[accepted]
