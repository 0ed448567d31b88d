"""A matrix of one value per position and base, which knows what kind of values it holds."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal, get_args

import numpy as np

from fastpwm.errors import InputError
from fastpwm.models.background import Background, BackgroundLike, as_background
from fastpwm.models.score_matrix import DEFAULT_PSEUDOCOUNT, ScoreMatrix, energy_scores
from fastpwm.models.terms import BASES, Floats, Terms, checked_matrix

Kind = Literal["counts", "probabilities", "log-odds", "energies", "affinities", "scores"]

#: The number of sites that probabilities stand for when their source gives none, as in MEME.
DEFAULT_SITES = 20.0


@dataclass(frozen=True, eq=False)
class Motif:
    """A position-specific matrix.

    Parameters
    ----------
    values : (width, 4) array
        One row per position, in the order A, C, G, T.
    kind : str
        "counts"; "probabilities"; "log-odds", in bits; "energies", in kT, lower binding better;
        "affinities", which multiply across positions; or "scores", higher being better, with no
        physical scale.
    id, name : str
        An identifier, and the factor's name.
    nsites : float, optional
        The number of sites behind probabilities. It sets the weight of the pseudocount.
    rna : bool
        Whether the motif was declared as RNA, and so is scanned on the forward strand by default.
    threshold : float, optional
        The motif's own cutoff, in the units of its scores.
    metadata : mapping
        Whatever else the source said.
    """

    values: Floats
    kind: Kind = "counts"
    _: KW_ONLY
    id: str = "motif"
    name: str = ""
    nsites: float | None = None
    rna: bool = False
    threshold: float | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.kind not in get_args(Kind):
            raise InputError(f"found the kind {self.kind!r}; expected one of {', '.join(get_args(Kind))}")
        values = checked_matrix(self.values)
        _check_range(values, self.kind)
        if self.nsites is not None and not 0 < self.nsites < math.inf:
            raise InputError(f"found {self.nsites} sites; expected a number above 0")
        object.__setattr__(self, "values", values)

    def __repr__(self) -> str:
        return f"<Motif {f'{self.id} {self.name}'.strip()}: {self.consensus}, {self.kind}>"

    @property
    def width(self) -> int:
        return len(self.values)

    @property
    def consensus(self) -> str:
        """The best base of each position; the first in alphabetical order among ties."""
        best = self.values.argmin(axis=1) if self.kind == "energies" else self.values.argmax(axis=1)
        letters = "ACGU" if self.rna else BASES
        return "".join(letters[base] for base in best)

    def reverse_complement(self) -> Motif:
        return replace(self, values=self.values[::-1, ::-1])

    def probabilities(self, background: BackgroundLike = None, pseudocount: float = 0.0) -> Floats:
        """Base frequencies among the motif's sites, shape (width, 4).

        Counts become (count + pseudocount * background) / (position total + pseudocount). Other kinds take
        no pseudocount: they give the frequencies of background sites selected in proportion to 2^score.
        """
        frequencies = as_background(background).frequencies
        if self.kind in ("counts", "probabilities"):
            if not 0 <= pseudocount < math.inf:
                raise InputError(f"found the pseudocount {pseudocount}; expected 0 or more")
            counts = self.values
            if self.kind == "probabilities":
                counts = _normalised(counts, frequencies) * (self.nsites or DEFAULT_SITES)
            return _normalised(counts + pseudocount * frequencies, frequencies)
        if self.kind == "scores":
            raise InputError(
                f"motif {self.id} holds scores with no physical scale, so it has no probabilities"
            )
        bits = self.scores(background)
        return _normalised(frequencies * np.exp2(bits - bits.max(axis=1, keepdims=True)), frequencies)

    def scores(self, background: BackgroundLike = None, pseudocount: float = DEFAULT_PSEUDOCOUNT) -> Floats:
        """The score of each position and base, shape (width, 4): log2 odds, unless `kind` is "scores"."""
        background = as_background(background)
        if self.kind in ("log-odds", "scores"):
            return self.values
        with np.errstate(divide="ignore"):
            if self.kind in ("counts", "probabilities"):
                return np.log2(self.probabilities(background, pseudocount) / background.frequencies)
            energies = self.values if self.kind == "energies" else -np.log(self.values)
        return energy_scores(Terms(energies), background).singles

    def score_matrices(
        self, background: Background | None = None, pseudocount: float = DEFAULT_PSEUDOCOUNT
    ) -> Sequence[ScoreMatrix]:
        terms = Terms(self.scores(background, pseudocount))
        return [ScoreMatrix(terms, self.id, self.name, self.kind != "scores", self.rna, self.threshold)]


def _normalised(weights: Floats, when_empty: Floats) -> Floats:
    """Rows scaled to sum 1. A position that is all zero says nothing, and takes `when_empty`."""
    totals = weights.sum(axis=1, keepdims=True)
    return (
        weights / totals if totals.all() else _normalised(np.where(totals, weights, when_empty), when_empty)
    )


def _check_range(values: Floats, kind: Kind) -> None:
    """Refuse values that `kind` cannot hold. Infinity may rule a base out, but not a whole position."""
    if kind in ("counts", "probabilities", "affinities"):
        wrong = (values < 0) | (values > (1.001 if kind == "probabilities" else 1e300))
        empty = ~values.any(axis=1) if kind == "affinities" else np.array([not values.any()])
    else:
        goodness = -values if kind == "energies" else values
        wrong = (goodness > 1e9) | ((goodness < -1e9) & np.isfinite(goodness))
        empty = np.isinf(values).all(axis=1)
    if wrong.any():
        position, base = np.argwhere(wrong)[0]
        raise InputError(
            f"position {position + 1} has {values[position, base]:g} for {BASES[base]}, which {kind} cannot be"
        )
    if empty.any():
        raise InputError(f"position {empty.argmax() + 1} allows no base")
