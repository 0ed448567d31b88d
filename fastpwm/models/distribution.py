"""The distribution of a matrix's score under the background: p-values and thresholds."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from fastpwm.errors import InputError
from fastpwm.models.background import BackgroundLike
from fastpwm.models.grid import GridMatrix, grid_matrices
from fastpwm.models.library import Models
from fastpwm.models.score_matrix import DEFAULT_PSEUDOCOUNT
from fastpwm.models.terms import Floats

#: Bits per entry of a table of p-values. Rounding the columns adds at most 1.4 times as much: 0.019 in all.
ENTRY_BITS = 2.0**-7
ROUNDING_ENTRIES = 1.4
#: The most bins of a calculation, which bounds its memory. Past this the tolerance grows instead.
MAX_BINS = 2**23


class ScoreDistribution:
    """Tail probabilities of one matrix's score at one position and strand.

    Losses against the best site are always rounded down. So a p-value is never below the exact tail
    probability at its score, and never above the exact one at 0.02 bits less.
    """

    def __init__(self, grid: GridMatrix) -> None:
        self.grid = grid
        self.span = grid.best - grid.worst
        entry = ENTRY_BITS / grid.unit
        if not grid.matrix.physical:  # its units are not bits, and may be much smaller or larger
            entry = min(max(entry, self.span / 2**16), self.span / 2**11)
        #: A loss of x grid units has the entry x >> shift.
        self.shift = max(math.frexp(entry)[1] - 1, 0)

    def table(self, loss: int) -> Floats:
        """The p-values of the entries from the best score down to `loss` below it."""
        entries = (min(loss, self.span) >> self.shift) + 1
        states = self.grid.terms.trellis.values.shape[1]
        steps = max(
            min(math.ceil(self.grid.terms.width / ROUNDING_ENTRIES), MAX_BINS // states // entries), 1
        )
        return self.grid.losses.cumulative(
            self.grid.background.frequencies, 2**self.shift / steps, steps, entries
        )

    def down_to(self, pvalue: float) -> tuple[int, Floats]:
        """The lowest integer score with at most this p-value (best + 1 if there is none), and its table."""
        grid = self.grid
        # A rough pass bounds the loss, so that the fine one can stop early.
        step = max(self.span, 1) / 2048
        rough = grid.losses.cumulative(grid.background.frequencies, step, 8, 257)
        table = self.table(int((8 * rough.searchsorted(pvalue, "right") + 8 + grid.terms.width) * step))
        # A cutoff that equals an exact p-value must survive the rounding of the sums.
        entries = int(table.searchsorted(pvalue * (1 + 1e-12), "right"))
        threshold = max(grid.best + 1 - (entries << self.shift), grid.worst)
        return threshold, np.minimum(table[:entries], pvalue) if entries else table[:1].copy()

    def threshold(self, pvalue: float) -> float:
        """The lowest score whose p-value is at most `pvalue`; infinity if even the best site's is not."""
        threshold = self.down_to(checked_pvalue(pvalue))[0]
        return threshold * self.grid.unit if threshold <= self.grid.best else math.inf

    def pvalue(self, scores: ArrayLike) -> Floats:
        """The chance that a background site scores at least each of `scores`."""
        losses = self.grid.best - np.ceil(np.asarray(scores, np.float64) / self.grid.unit)
        if np.isnan(losses).any():
            raise InputError("found a score that is NaN; expected numbers")
        entries = np.clip(losses, 0, self.span).astype(np.int64)
        found = self.table(int(entries.max(initial=0)))[entries >> self.shift]
        return np.where(losses < 0, 0.0, np.where(losses == np.inf, 1.0, found))[()]

    @property
    def best(self) -> float:
        """The highest score of any site."""
        return self.grid.best * self.grid.unit

    @property
    def worst(self) -> float:
        """The lowest score of any site that the matrix does not rule out."""
        return self.grid.worst * self.grid.unit


def checked_pvalue(pvalue: float) -> float:
    if not 0 < pvalue <= 1:
        raise InputError(f"found the p-value {pvalue}; expected a number above 0 and at most 1")
    return pvalue


def score_distribution(
    motif: Models,
    *,
    background: BackgroundLike = None,
    pseudocount: float = DEFAULT_PSEUDOCOUNT,
    strand: str | None = None,
) -> ScoreDistribution:
    """The score distribution that `scan` uses for a motif, with `threshold(pvalue)` and `pvalue(scores)`."""
    grids = grid_matrices(motif, background=background, pseudocount=pseudocount, strand=strand)
    if len(grids) > 1:
        raise InputError(
            f"found {len(grids)} matrices; expected one motif, or one of a model's score_matrices()"
        )
    return ScoreDistribution(grids[0])
