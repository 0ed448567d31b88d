"""Comparing two ensembles element by element, and two species site by site."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastpwm.errors import InputError
from fastpwm.fitting.ema.hit_fractions import Voters
from fastpwm.fitting.ema.sites import score_matrix, word_energies, words_at
from fastpwm.fitting.metrics import pearson
from fastpwm.models.compare import compare
from fastpwm.models.flatten import as_motifs
from fastpwm.models.terms import BASES, Floats
from fastpwm.scanning.scanner import Scanner
from fastpwm.sequences.chunks import UNKNOWN
from fastpwm.sequences.encoded import Sequences

if TYPE_CHECKING:
    from fastpwm.fitting.ema.ensemble import Ensemble


class Comparison(NamedTuple):
    """The rescaled chi-square comparison of an ensemble with another, in the columns that they share.

    Attributes
    ----------
    scale : float
        The factor on the other's energies that minimises the sum of chi-square.
    offset, strand
        The other, reverse-complemented if `strand` is "-", starts `offset` columns after this one.
    correlation : float
        Of the mean matrices.
    elements : DataFrame
        A row per position (from 1) and base, with the other's values scaled. An element that is free in
        neither is not tested, and has NaN.
    """

    scale: float
    offset: int
    strand: str
    correlation: float
    elements: Any

    @property
    def agree(self) -> bool:
        """Whether no element differs significantly."""
        return not self.elements["differs"].any()

    def summary(self) -> str:
        tested = self.elements.dropna()
        return (
            f"{tested['differs'].sum()} of {len(tested)} elements differ; "
            f"chi-square {tested['chi2'].sum():.1f} at "
            f"scale {self.scale:.3f}, offset {self.offset}, strand {self.strand}; "
            f"correlation {self.correlation:.3f}"
        )


def compare_ensembles(ensemble: Ensemble, other: Any, alpha: float) -> Comparison:
    import pandas as pd

    if not 0 < alpha < 1:
        raise InputError(f"found alpha={alpha}; expected a number between 0 and 1")
    ours, theirs = _moments(ensemble), _moments(other)
    (match,) = compare(score_matrix(ours[0]), score_matrix(theirs[0]), top=1)
    theirs = theirs[:, ::-1, ::-1] if match.strand == "-" else theirs
    columns = np.arange(max(match.offset, 0), min(ours.shape[1], match.offset + theirs.shape[1]))
    mean, deviation, free = ours[:, columns].reshape(3, -1)
    other_mean, other_deviation, other_free = theirs[:, columns - match.offset].reshape(3, -1)
    tested = free + other_free > 0
    if not (tested.any() and other_mean.any()):
        raise InputError("the matrices have no elements that can be compared")
    # The sum can have several minima, so a fine grid is safer than a descent.
    scales = (mean.sum() / other_mean.sum() * np.geomspace(0.1, 10, 9001))[:, None]
    variances = np.where(tested, deviation**2 + (scales * other_deviation) ** 2, np.nan)
    chi2 = (mean - scales * other_mean) ** 2 / variances
    best = np.nansum(chi2, axis=1).argmin()
    scale, pvalues = float(scales[best, 0]), np.array([math.erfc(math.sqrt(x / 2)) for x in chi2[best]])
    elements = {
        "position": columns.repeat(4) + 1,
        "base": list(BASES) * len(columns),
        "mean": mean,
        "deviation": deviation,
        "other_mean": scale * other_mean,
        "other_deviation": scale * other_deviation,
        "chi2": chi2[best],
        "pvalue": pvalues,
        "differs": pvalues < alpha / tested.sum(),
    }
    return Comparison(scale, match.offset, match.strand, pearson(mean, other_mean), pd.DataFrame(elements))


def _moments(matrices: Any) -> Floats:
    """Each element's mean and deviation, and whether it is free.

    One that the gauge mostly pins at 0 or clips is far from Gaussian, and its tiny variance would dominate.
    """
    samples = matrices.samples if hasattr(matrices, "samples") else plain_energies(matrices)[None]
    lower, upper = np.quantile(samples, [0.25, 0.75], axis=0)
    return np.array([samples.mean(axis=0, dtype=float), samples.std(axis=0, dtype=float), upper > lower])


def plain_energies(model: Any) -> Floats:
    """The energies of one motif, or an array of them in any unit, with each column's best base at 0."""
    if isinstance(model, np.ndarray):
        model = score_matrix(model)
    if len(motifs := as_motifs(model)) != 1:
        raise InputError(f"found {len(motifs):,} matrices; expected one, so select it")
    scores = motifs[0].scores()
    energies = scores.max(axis=1, keepdims=True) - scores
    if motifs[0].kind != "scores":
        energies *= math.log(2)
    return np.minimum(energies, energies[np.isfinite(energies)].max() + 2)


def site_pairs(voters: Voters, first: Sequences, second: Sequences, max_energy: float | None) -> Any:
    import pandas as pd

    if len(first) != len(second):
        raise InputError(f"found {len(first):,} and {len(second):,} sequences; expected them in pairs")
    if (wrong := np.flatnonzero(first.lengths != second.lengths)).size:
        raise InputError(
            f"pair {wrong[0] + 1} has {first.lengths[wrong[0]]} and {second.lengths[wrong[0]]} letters; "
            "expected aligned sequences, with - for a gap"
        )
    score = -math.inf if max_energy is None else -max_energy
    hits = Scanner(voters.model, score=score, strand=voters.strand).scan(first, best=max_energy is None)
    table = pd.DataFrame({"pair": hits.record, "start": hits.start, "strand": hits.strand})
    for name, sequences in {"first": first, "second": second}.items():
        words = words_at(
            sequences.codes, first.bounds[hits.record] + hits.start, hits.reverse, voters.model.width
        )
        whole = (words != UNKNOWN).all(axis=1)
        values = np.full((2, len(words)), np.nan)
        values[0, whole] = word_energies(-voters.model.terms.singles, words[whole])
        values[1, whole] = voters.site_fractions(words[whole])
        table[f"{name}_energy"], table[f"{name}_hit_fraction"] = values
    return table
