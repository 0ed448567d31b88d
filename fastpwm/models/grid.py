"""Scores as integers, so that sums are exact and ties are the same everywhere."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fastpwm._kernels import vector
from fastpwm.errors import InputError
from fastpwm.models.background import Background, BackgroundLike, as_background
from fastpwm.models.chain import Chain, Strands, as_strands
from fastpwm.models.library import Models, as_library
from fastpwm.models.score_matrix import DEFAULT_PSEUDOCOUNT, ScoreMatrix
from fastpwm.models.terms import Floats, Terms

FINEST_UNIT = 2.0**-18
#: Stands for minus infinity. Two of them still fit an int32, and no sum of other terms makes up for one.
RULED_OUT = -(2**30)


class GridMatrix:
    """A score matrix in whole multiples of `unit`, with the strands and background that it is scanned with.

    Terms are rounded up, so a site never scores less here than in float64, and a threshold at a site's
    score keeps it however that score was computed.
    """

    def __init__(self, matrix: ScoreMatrix, background: Background, strands: Strands = (True, True)) -> None:
        self.matrix, self.background, self.strands = matrix, background, strands
        singles, pairs = matrix.terms.singles, matrix.terms.pairs
        rows = [singles, *(table.reshape(1, 16) for table in pairs.values())]
        highs = sum(row.max(axis=1, initial=0).sum() for row in rows)
        lows = sum(row.min(axis=1, initial=0, where=row > -np.inf).sum() for row in rows)
        if not highs - lows < 1e15:
            raise InputError(f"motif {matrix.id} has infinite or huge scores; only minus infinity is allowed")
        self.unit = max(FINEST_UNIT, 2.0 ** math.frexp((highs - lows) / (0.99 * 2**30))[1] * (highs > lows))
        self.terms = Terms(
            np.ceil(singles / self.unit), {at: np.ceil(table / self.unit) for at, table in pairs.items()}
        )
        self.losses = vector.tails.Losses(*self.terms.trellis)
        if self.losses.best == -math.inf:
            raise InputError(f"motif {matrix.id} rules out every site")
        self.best, self.worst = int(self.losses.best), int(self.losses.worst)

    @cached_property
    def chain(self) -> Chain:
        return Chain.of(self.terms)

    @cached_property
    def kernel_scores(self) -> vector.tiles.Scores:
        """The matrix for the kernels that score every window."""
        steps = as_integers(self.chain.steps)
        steps[~np.array(self.strands)] = RULED_OUT
        return vector.tiles.Scores(steps, self.chain.columns, as_integers(self.chain.distant), self.worst)

    def at_least(self, score: float) -> int:
        """The lowest integer score that reaches `score`, within the range that thresholds need."""
        return math.ceil(min(max(score / self.unit, self.worst), self.best + 1))


def as_integers(values: Floats) -> NDArray[np.int32]:
    return np.maximum(values, RULED_OUT).astype(np.int32)


def oriented_background(background: Background, strands: Strands) -> Background:
    """The background as the motif meets it on the strands that are scanned."""
    if all(strands):
        return background.symmetric()
    return background if strands[0] else background.complement()


def grid_matrices(
    models: Models,
    *,
    background: BackgroundLike = None,
    pseudocount: float = DEFAULT_PSEUDOCOUNT,
    strand: str | None = None,
) -> list[GridMatrix]:
    """One matrix for each model, mode and spacing, in order."""
    background = as_background(background)
    choices = {rna: as_strands(strand, rna=rna) for rna in (False, True)}
    backgrounds = {rna: oriented_background(background, strands) for rna, strands in choices.items()}
    grids = []
    for model in as_library(models):
        rna = getattr(model, "rna", False)
        for matrix in model.score_matrices(backgrounds[rna], pseudocount):
            grids.append(GridMatrix(matrix, backgrounds[rna], choices[rna]))
    return grids
