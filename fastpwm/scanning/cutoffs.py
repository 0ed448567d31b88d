"""Each matrix's threshold, and the p-values of the scores that reach it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastpwm.errors import InputError
from fastpwm.models.distribution import ScoreDistribution, checked_pvalue
from fastpwm.models.grid import GridMatrix
from fastpwm.models.library import Models, as_library
from fastpwm.models.motif import Motif
from fastpwm.models.terms import Floats
from fastpwm.parallel import ordered_map

DEFAULT_PVALUE = 1e-4


@dataclass(frozen=True)
class Rule:
    """How thresholds are set. By default a consensus uses its own and other motifs DEFAULT_PVALUE."""

    pvalue: float | None = None
    score: float | Mapping[str, float] | None = None
    relative: float | None = None
    own_thresholds: bool = False
    short_motifs: str = "skip"

    def __post_init__(self) -> None:
        if (
            sum(value is not None for value in (self.pvalue, self.score, self.relative)) + self.own_thresholds
            > 1
        ):
            raise InputError(
                "give only one of a p-value, a score, a relative score and the motifs' own thresholds"
            )
        if self.pvalue is not None:
            checked_pvalue(self.pvalue)
        if self.relative is not None and not 0 <= self.relative <= 1:
            raise InputError(f"found the relative score {self.relative}; expected a number from 0 to 1")
        if self.short_motifs not in ("skip", "best"):
            raise InputError(f"found short_motifs={self.short_motifs!r}; expected 'skip' or 'best'")

    def scored(self, models: Models) -> Models:
        """The models with the scores that the thresholds hold for: HOMER's, for HOMER's thresholds."""
        if not self.own_thresholds:
            return models
        return [model.own_scoring() if isinstance(model, Motif) else model for model in as_library(models)]

    def fixed_threshold(self, grid: GridMatrix) -> int | None:
        """The integer threshold, unless it comes from a p-value."""
        matrix, score = grid.matrix, self.score
        if self.relative is not None:
            return math.ceil(grid.worst + self.relative * (grid.best - grid.worst))
        if self.own_thresholds or isinstance(score, Mapping):
            score = score.get(matrix.id) if isinstance(score, Mapping) else matrix.threshold
            if score is None:
                raise InputError(f"motif {matrix.id} has no threshold of its own; give a p-value or a score")
        elif score is None and self.pvalue is None and not matrix.physical:
            score = matrix.threshold
        if score is not None and math.isnan(score):
            raise InputError("found the score nan; expected a number")
        return None if score is None else grid.at_least(score)


class Cutoffs:
    """Integer thresholds and p-value tables, by matrix."""

    def __init__(self, grids: Sequence[GridMatrix], rule: Rule, threads: int = 1) -> None:
        def prepare(grid: GridMatrix) -> tuple[int, Floats, int, bool]:
            distribution = ScoreDistribution(grid)
            threshold, short = rule.fixed_threshold(grid), False
            if threshold is not None:
                table = distribution.table(max(grid.best - threshold, 0))
            else:
                threshold, table = distribution.down_to(rule.pvalue or DEFAULT_PVALUE)
                if (short := threshold > grid.best) and rule.short_motifs == "best":
                    threshold = grid.best
            return threshold, table, distribution.shift, short

        batches = (grids[start : start + 64] for start in range(0, len(grids), 64))
        prepared = ordered_map(lambda batch: [prepare(grid) for grid in batch], batches, min(threads, 4))
        # At loose cutoffs a library's tables take tens of megabytes, so they are never held twice.
        tails, summaries = bytearray(), []
        for threshold, table, shift, is_short in (item for batch in prepared for item in batch):
            summaries.append((threshold, shift, is_short, len(tails) // 8, table[-1]))
            tails += table.data
        thresholds, shifts, short, starts, hit_rates = zip(*summaries, strict=True)
        self.thresholds = np.array(thresholds, np.int64)
        self.units = np.array([grid.unit for grid in grids])
        #: The matrices whose best site does not reach the p-value.
        self.short = [grid.matrix for grid, flag in zip(grids, short, strict=True) if flag]
        #: Per matrix, the best score, the shift from a loss to a table entry, and where the table starts.
        self.lookup = np.column_stack([[grid.best for grid in grids], shifts, starts])
        self.tails = np.frombuffer(tails)
        #: Hits expected per base of background.
        self.density = sum(
            rate * sum(grid.strands)
            for grid, rate, threshold in zip(grids, hit_rates, thresholds, strict=True)
            if threshold <= grid.best
        )

    def entries(self, matrices: NDArray[np.integer], scores: NDArray[np.integer]) -> NDArray[np.int64]:
        """The places in `tails` of integer scores that reach their matrices' thresholds."""
        best, shift, start = (column[matrices] for column in self.lookup.T)
        return start + (best - scores >> shift)

    def pvalues(self, matrices: NDArray[np.integer], scores: NDArray[np.integer]) -> Floats:
        return self.tails[self.entries(matrices, scores)]
