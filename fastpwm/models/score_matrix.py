"""What a scan needs from any model: a score for every site."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from fastpwm.models.background import Background
from fastpwm.models.terms import Terms

DEFAULT_PSEUDOCOUNT = 0.1


@dataclass(frozen=True, eq=False)
class ScoreMatrix:
    """Scores of the sites of one width; higher is better, and minus infinity rules a site out.

    Attributes
    ----------
    terms : Terms
        In bits (log2 odds) when `physical`, otherwise in the matrix's own units.
    id, name : str
        What the hit table's `motif` and `name` columns show.
    physical : bool
        Whether 2^score is a likelihood ratio, so that occupancy means something.
    rna : bool
        Whether only the forward strand is scanned by default.
    threshold : float or None
        The model's own cutoff, in the units of `terms`.
    """

    terms: Terms
    id: str = "motif"
    name: str = ""
    physical: bool = True
    rna: bool = False
    threshold: float | None = None

    @property
    def width(self) -> int:
        return self.terms.width

    def score_matrices(
        self, background: Background | None = None, pseudocount: float = DEFAULT_PSEUDOCOUNT
    ) -> Sequence[ScoreMatrix]:
        return [self]


@runtime_checkable
class Model(Protocol):
    """Anything that can be scanned: a motif, a score matrix, an energy model."""

    @property
    def id(self) -> str: ...

    @property
    def name(self) -> str: ...

    def score_matrices(
        self, background: Background | None = None, pseudocount: float = DEFAULT_PSEUDOCOUNT
    ) -> Sequence[ScoreMatrix]:
        """One matrix per binding mode and spacing, against a background (uniform by default)."""


def energy_scores(energies: Terms, background: Background) -> Terms:
    """Bits from energies in kT: (-E - ln <e^-E>) / ln 2, which no change of gauge alters."""
    affinity = -energies
    return (affinity + -affinity.log_mean_exp(background.frequencies)) * (1 / math.log(2))
