"""Motifs with one value for each pair of neighbouring bases, as HOCOMOCO and MOODS publish them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal, get_args

import numpy as np

from fastpwm.errors import InputError
from fastpwm.models.background import BackgroundLike, as_background
from fastpwm.models.motif import DEFAULT_SITES, Motif, _normalised
from fastpwm.models.score_matrix import DEFAULT_PSEUDOCOUNT, ScoreMatrix
from fastpwm.models.terms import BASES, Floats, Terms, checked_matrix

DinucleotideKind = Literal["counts", "probabilities", "log-odds"]

DINUCLEOTIDES = tuple(first + second for first in BASES for second in BASES)

_UNIFORM = np.full(4, 0.25)


@dataclass(frozen=True, eq=False)
class DinucleotideMotif:
    """A matrix over overlapping dinucleotides.

    Parameters
    ----------
    values : (width - 1, 16) array
        Row i describes positions i and i + 1, in the order AA, AC ... TT.
    kind : str
        "counts" of dinucleotides, or their "log-odds" in bits: as in HOCOMOCO, a site scores the sum of the
        log odds of all its dinucleotides, so inner bases count twice. Or "probabilities" of the second base
        given the first: as in MOODS, a site scores the log odds of this Markov chain.
    initial : (4,) array, optional
        The probabilities of the first base. For "probabilities" only, which need them.
    id, name, nsites, threshold, metadata
        As for `Motif`.
    """

    values: Floats
    kind: DinucleotideKind = "counts"
    _: KW_ONLY
    initial: Floats | None = None
    id: str = "motif"
    name: str = ""
    nsites: float | None = None
    threshold: float | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.kind not in (kinds := get_args(DinucleotideKind)):
            raise InputError(f"found the kind {self.kind!r}; expected one of {', '.join(kinds)}")
        values = checked_matrix(self.values, 16)
        if self.kind == "log-odds":
            wrong = (abs(values) > 1e9) & (values != -math.inf)
        else:
            wrong = (values < 0) | (values > (1e300 if self.kind == "counts" else 1.001))
        if wrong.any():
            row, column = np.argwhere(wrong)[0]
            raise InputError(
                f"position {row + 1} has {values[row, column]:g} for {DINUCLEOTIDES[column]}, "
                f"which {self.kind} cannot be"
            )
        if (self.initial is None) == (self.kind == "probabilities"):
            raise InputError("the probabilities of the first base go with the kind 'probabilities' only")
        if self.initial is not None:
            initial = checked_matrix([self.initial])[0]
            if (initial < 0).any() or not abs(initial.sum() - 1) < 0.021:
                raise InputError(f"found {initial.tolist()} for the first base; expected probabilities")
            object.__setattr__(self, "initial", initial)
        if self.nsites is not None and not 0 < self.nsites < math.inf:
            raise InputError(f"found {self.nsites} sites; expected a number above 0")
        object.__setattr__(self, "values", values)
        if (self.kind != "log-odds" and not values.any()) or self.scores().best_site()[1] == -math.inf:
            raise InputError("the matrix allows no site")

    def __repr__(self) -> str:
        return f"<DinucleotideMotif {f'{self.id} {self.name}'.strip()}: {self.consensus}, {self.kind}>"

    @property
    def width(self) -> int:
        return len(self.values) + 1

    @property
    def consensus(self) -> str:
        """The site of highest score against a uniform background."""
        return self.scores(pseudocount=1e-9).best_site()[0]

    def scores(self, background: BackgroundLike = None, pseudocount: float = DEFAULT_PSEUDOCOUNT) -> Terms:
        """Scores in bits. Log odds are taken as they are, whatever the background.

        The pseudocount is a total, spread by the background: over the 16 counts of a row (HOCOMOCO uses ln N
        for N sites), or over each set of four probabilities, which stand for `nsites` sites.
        """
        if not 0 <= pseudocount < math.inf:
            raise InputError(f"found the pseudocount {pseudocount}; expected 0 or more")
        frequencies = as_background(background).frequencies
        singles, tables = np.zeros((self.width, 4)), self.values
        if self.kind == "counts":
            tables = _log_odds(self.values, np.outer(frequencies, frequencies).ravel(), pseudocount)
        elif self.initial is not None:
            rows = _normalised(np.vstack([self.initial, self.values.reshape(-1, 4)]), frequencies)
            bits = _log_odds(rows * (self.nsites or DEFAULT_SITES), frequencies, pseudocount)
            singles[0], tables = bits[0], bits[1:]
        return Terms(singles, {(i, i + 1): table for i, table in enumerate(tables.reshape(-1, 4, 4))})

    def score_matrices(
        self, background: BackgroundLike = None, pseudocount: float = DEFAULT_PSEUDOCOUNT
    ) -> Sequence[ScoreMatrix]:
        terms = self.scores(background, pseudocount)
        return [ScoreMatrix(terms, self.id, self.name, threshold=self.threshold)]

    def to_motif(self) -> Motif:
        """The counts or frequencies of single bases, which lose the dependence between neighbours."""
        joint = self._joint()
        values = np.vstack([joint.sum(axis=2), joint[-1].sum(axis=0)])
        kind: Any = "counts" if self.kind == "counts" else "probabilities"
        return Motif(values, kind, id=self.id, name=self.name, nsites=self.nsites, metadata=self.metadata)

    def reverse_complement(self) -> DinucleotideMotif:
        """The motif of the other strand.

        A Markov chain is turned round by Bayes' rule, so its scores mirror exactly only with no pseudocount.
        """
        tables = self._joint() if self.kind == "probabilities" else self.values.reshape(-1, 4, 4)
        tables = tables[::-1, ::-1, ::-1].transpose(0, 2, 1)
        if self.kind != "probabilities":
            return replace(self, values=tables.reshape(-1, 16))
        conditionals = _normalised(tables.reshape(-1, 4), _UNIFORM)
        return replace(self, values=conditionals.reshape(-1, 16), initial=tables[0].sum(axis=1))

    def _joint(self) -> Floats:
        """Counts or frequencies of each dinucleotide among the sites, shape (width - 1, 4, 4)."""
        if self.kind == "log-odds":
            odds = np.exp2(self.values - self.values.max(axis=1, keepdims=True))
            return (odds / odds.sum(axis=1, keepdims=True)).reshape(-1, 4, 4)
        if self.initial is None:
            return self.values.reshape(-1, 4, 4)
        joint = _normalised(self.values.reshape(-1, 4), _UNIFORM).reshape(-1, 4, 4)
        previous = self.initial / self.initial.sum()
        for table in joint:
            table *= previous[:, None]
            previous = table.sum(axis=0)
        return joint


def _log_odds(counts: Floats, expected: Floats, pseudocount: float) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log2(_normalised(counts + pseudocount * expected, expected) / expected)
