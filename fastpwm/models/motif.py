"""A matrix of one value per position and base, which knows what kind of values it holds."""

from __future__ import annotations

import html
import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from fastpwm.errors import InputError
from fastpwm.models.background import Background, BackgroundLike, as_background
from fastpwm.models.exchange import FRAME_FIELDS, biopython_fields, frame_fields
from fastpwm.models.iupac import degenerate_word
from fastpwm.models.letter_stacks import svg_logo
from fastpwm.models.score_matrix import DEFAULT_PSEUDOCOUNT, ScoreMatrix, energy_scores
from fastpwm.models.terms import BASES, Floats, Terms, checked_matrix

Kind = Literal["counts", "probabilities", "log-odds", "energies", "affinities", "scores"]

#: The number of sites that probabilities stand for when their source gives none, as in MEME.
DEFAULT_SITES = 20.0
#: The number of sites written for kinds that take no pseudocount: enough for one to change little.
MANY_SITES = 10_000.0

_KINDS = get_args(Kind)
_HOMER_FLOOR = 0.001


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
        The motif's own cutoff, in the units of its scores. See `own_scoring`.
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
        if self.kind not in _KINDS:
            raise InputError(f"found the kind {self.kind!r}; expected one of {', '.join(_KINDS)}")
        values = checked_matrix(self.values)
        _check_range(values, self.kind)
        if self.nsites is not None and not 0 < self.nsites < math.inf:
            raise InputError(f"found {self.nsites} sites; expected a number above 0")
        object.__setattr__(self, "values", values)

    @classmethod
    def unchecked(cls, values: Floats, kind: Kind, fields: Mapping[str, Any]) -> Motif:
        """For readers that check a whole database at once. Takes over `values`, and needs every field."""
        motif = object.__new__(cls)
        values = np.ascontiguousarray(values)
        values.setflags(write=False)
        motif.__dict__.update(fields, values=values, kind=kind)
        return motif

    def __repr__(self) -> str:
        return f"<Motif {f'{self.id} {self.name}'.strip()}: {self.consensus}, {self.kind}>"

    @property
    def width(self) -> int:
        return len(self.values)

    @property
    def consensus(self) -> str:
        """The best base of each position; the first in alphabetical order among ties."""
        best = self.values.argmin(axis=1) if self.kind == "energies" else self.values.argmax(axis=1)
        return "".join(self.letters[base] for base in best)

    @property
    def letters(self) -> str:
        return "ACGU" if self.rna else BASES

    @property
    def is_consensus(self) -> bool:
        """Whether the motif only says which bases match, as those of `from_consensus` do."""
        matches = self.values == 1
        return self.kind == "scores" and bool((self.values == matches).all() and matches.any(axis=1).all())

    @property
    def degenerate_consensus(self) -> str:
        """The IUPAC code of each position. Scores with no physical scale give their `consensus`."""
        if self.kind == "scores" and not self.is_consensus:
            return self.consensus
        return degenerate_word(self.frequencies()).replace("T", self.letters[3])

    @property
    def site_count(self) -> float | None:
        """The number of sites behind the motif, if known. For counts, the mean total of the positions."""
        if self.kind != "counts":
            return self.nsites
        totals = self.values.sum(axis=1)
        return float(totals[totals > 0].mean())

    def information(self, background: BackgroundLike = None) -> Floats:
        """Each position's information content in bits, sum F log2(F / background), with no pseudocount."""
        return information_by_position(self.frequencies(background), as_background(background).frequencies)

    def reverse_complement(self) -> Motif:
        return replace(self, values=self.values[::-1, ::-1])

    def positions(self, start: int, stop: int | None = None) -> Motif:
        """The positions from `start` up to `stop`, 0-based. A shorter motif loses its threshold."""
        values = self.values[start:stop]
        return self if len(values) == self.width else replace(self, values=values, threshold=None)

    def trimmed(self, min_information: float = 0.25, background: BackgroundLike = None) -> Motif:
        """The motif without the positions at either end that have under `min_information` bits.

        The most informative position always stays.
        """
        if not min_information >= 0:
            raise InputError(f"found the information content {min_information}; expected 0 bits or more")
        bits = self.information(background)
        kept = np.flatnonzero(bits >= min(min_information, bits.max()))
        return self.positions(kept[0], kept[-1] + 1)

    def frequencies(self, background: BackgroundLike = None) -> Floats:
        """`probabilities` with no pseudocount; for a consensus, equal shares of the matching bases."""
        if self.is_consensus:
            return self.values / self.values.sum(axis=1, keepdims=True)
        return self.probabilities(background)

    def counts(self) -> Floats:
        """The values if they are counts, or else the counts that would give the motif's frequencies."""
        if self.kind == "counts":
            return self.values
        return self.frequencies() * (
            (self.nsites or DEFAULT_SITES) if self.kind == "probabilities" else MANY_SITES
        )

    def energies(self, background: BackgroundLike = None, pseudocount: float = DEFAULT_PSEUDOCOUNT) -> Floats:
        """Energies in kT, shape (width, 4), with the best base of each position at 0."""
        if self.kind == "scores":
            raise InputError(f"motif {self.id} holds scores with no physical scale, so it has no energies")
        energies = (
            self.values if self.kind == "energies" else self.scores(background, pseudocount) * -math.log(2)
        )
        return energies - energies.min(axis=1, keepdims=True)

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

    def own_scoring(self) -> Motif:
        """The motif to scan with when its own `threshold` is the cutoff.

        A threshold on counts or probabilities is HOMER's, and holds only for HOMER's scores: log odds
        against 0.25 with no pseudocount, after rare bases are raised to 0.001 at the others' expense.
        Such a motif comes back as those log-odds, in bits like the threshold. Any other comes back as it is.
        """
        if self.threshold is None or self.kind not in ("counts", "probabilities"):
            return self
        return replace(self, values=np.log2(homer_probabilities(self.probabilities()) * 4), kind="log-odds")

    def letter_heights(self, style: str = "information", background: BackgroundLike = None) -> Floats:
        """The heights in a logo, shape (width, 4).

        "information" shares each position's bits by frequency. "energy" is how far each base lies below its
        position's mean energy, in kT; for scores with no physical scale, how far above the mean score.
        """
        if style == "information":
            return self.frequencies(background) * self.information(background)[:, None]
        if style != "energy":
            raise InputError(f"found the logo style {style!r}; expected information or energy")
        gains = self.values if self.kind == "scores" else -self.energies(background)
        # A base that is ruled out is drawn as far down as the worst possible one, and at least 5 units.
        costs = gains.max(axis=1, keepdims=True) - gains
        costs = np.minimum(costs, max(5.0, costs[np.isfinite(costs)].max()))
        return costs.mean(axis=1, keepdims=True) - costs

    @property
    def logo_style(self) -> str:
        """The style of logo that shows this kind of values most directly."""
        return (
            "energy"
            if self.kind in ("energies", "affinities", "scores") and not self.is_consensus
            else "information"
        )

    def _repr_html_(self) -> str:
        style = self.logo_style
        picture = svg_logo(self.letter_heights(style), self.letters, 2.0 if style == "information" else 0.0)
        label = html.escape(f"{self.id} {self.name}".strip())
        return f"<div><b>{label}</b> <small>{self.kind}, {self.width} positions</small><br>{picture}</div>"

    def to_numpy(self) -> Floats:
        """A writable copy of the values, shape (width, 4)."""
        return self.values.copy()

    @classmethod
    def from_numpy(
        cls, array: ArrayLike, kind: Kind = "counts", *, orientation: str | None = None, **fields: Any
    ) -> Motif:
        """A motif from a (width, 4) or (4, width) array; `orientation` ("tall", "wide") settles 4 x 4."""
        matrix = np.asarray(array)
        if orientation not in ("tall", "wide") and (orientation is not None or matrix.shape == (4, 4)):
            raise InputError("give orientation='tall' (a row per position) or 'wide' (a row per base)")
        wide = orientation == "wide" if orientation else matrix.shape[:1] == (4,)
        return cls(matrix.T if wide else matrix, kind, **fields)

    def to_pandas(self) -> Any:
        """A data frame with a row per position and a column per base. Its `attrs` hold the other fields."""
        import pandas as pd

        frame = pd.DataFrame(self.to_numpy(), columns=list(self.letters)).rename_axis("pos")
        frame.attrs.update({key: getattr(self, key) for key in FRAME_FIELDS})
        return frame

    @classmethod
    def from_pandas(cls, frame: Any, kind: Kind | None = None, **fields: Any) -> Motif:
        """A motif from a data frame whose columns or rows are labelled with the bases, in any order.

        `kind` defaults to that noted by `to_pandas`, or else to counts.
        """
        fields = frame_fields(frame) | fields | ({"kind": kind} if kind else {})
        return cls(**fields)

    def to_biopython(self) -> Any:
        """A `Bio.motifs.jaspar.Motif` with this motif's `counts`."""
        from Bio.motifs import jaspar

        counts = dict(zip(self.letters, self.counts().T.tolist(), strict=True))
        return jaspar.Motif(self.id, self.name or self.id, alphabet=self.letters, counts=counts)

    @classmethod
    def from_biopython(cls, motif: Any) -> Motif:
        """A motif from a `Bio.motifs` motif (its counts, without pseudocounts) or one of its matrices."""
        return cls(**biopython_fields(motif))


def information_by_position(frequencies: Floats, background: Floats) -> Floats:
    """Bits: sum F log2(F / background) over the bases of each position."""
    ratios = np.where(frequencies > 0, frequencies / background, 1.0)
    return (frequencies * np.log2(ratios)).sum(axis=1).clip(0)


def homer_probabilities(frequencies: Floats) -> Floats:
    """Frequencies as HOMER adjusts them before taking logarithms."""
    rare = frequencies < _HOMER_FLOOR
    rest = np.where(rare, 0, frequencies).sum(axis=1, keepdims=True)
    return np.where(
        rare, _HOMER_FLOOR, frequencies * (1 - rare.sum(axis=1, keepdims=True) * _HOMER_FLOOR / rest)
    )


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
            f"position {position + 1} has {values[position, base]:g} for {BASES[base]}, "
            f"which {kind} cannot be"
        )
    if empty.any():
        raise InputError(f"position {empty.argmax() + 1} allows no base")
