"""Scoring alleles: a scan finds the pairs of variant and motif that pass, and only those are scored."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastpwm._kernels import columns, vector
from fastpwm.errors import FastpwmWarning
from fastpwm.io.files import PathLike
from fastpwm.io.regions import some
from fastpwm.io.variants import Variants
from fastpwm.models.background import BackgroundLike
from fastpwm.models.grid import RULED_OUT, GridMatrix, as_integers, grid_matrices
from fastpwm.models.library import Models, as_library
from fastpwm.models.score_matrix import DEFAULT_PSEUDOCOUNT
from fastpwm.models.terms import Floats
from fastpwm.parallel import ordered_map, thread_count
from fastpwm.scanning.composition import resolve_background
from fastpwm.scanning.cutoffs import Cutoffs, Rule
from fastpwm.scanning.hits import MotifTable
from fastpwm.scanning.scanner import Scanner
from fastpwm.scanning.variants.alleles import Alleles, AlleleSource
from fastpwm.scanning.variants.effects import VariantEffects
from fastpwm.sequences.chunks import Chunk
from fastpwm.sequences.intervals import Integers, groups
from fastpwm.sequences.labels import offsets

R = TypeVar("R")

#: Matrices are scanned in classes of up to these widths, so that narrow ones get short flanks.
WIDTH_CLASSES = (10, 16, 24, 48, 96)
#: About how many rows a task gives, and the most pairs that it considers.
TASK_ROWS, TASK_PAIRS = 1 << 14, 1 << 22
#: The zero columns that the kernel needs at each end of a matrix, and the extra flank that it reads.
PADDING = 3


class VariantScorer:
    """Motifs and thresholds, prepared for one source of alleles, with the options of `variant_effects`."""

    def __init__(
        self,
        motifs: Models,
        source: AlleleSource,
        *,
        all: bool = False,
        short_motifs: str = "best",
        background: BackgroundLike | PathLike = None,
        pseudocount: float = DEFAULT_PSEUDOCOUNT,
        strand: str | None = None,
        threads: int | None = None,
        **threshold: Any,
    ) -> None:
        self.source, self.all, self.threads = source, all, thread_count(threads)
        rule = Rule(short_motifs=short_motifs, **threshold)
        background = resolve_background(background, source.reference)
        scoring: dict[str, Any] = {"background": background, "pseudocount": pseudocount, "strand": strand}
        by_model = [grid_matrices(model, **scoring) for model in as_library(rule.scored(motifs))]
        self.grids = [grid for grids in by_model for grid in grids]
        self.motifs = MotifTable([grid.matrix for grid in self.grids])
        self._first_modes = offsets(np.array(list(map(len, by_model))))[:-1]
        self._models = np.repeat(np.arange(len(by_model)), list(map(len, by_model)))
        self._physical = np.array([grid.matrix.physical for grid in self.grids])
        self._matrices = vector.alleles.Matrices(list(map(_kernel_matrix, self.grids)))
        self._scanners, self._thresholds = [], np.empty(len(self.grids))
        for _, members in groups(np.searchsorted(WIDTH_CLASSES, self.motifs.widths)):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", FastpwmWarning)  # said once for all classes, below
                matrices = [self.grids[member].matrix for member in members]
                scanner = Scanner(matrices, threads=self.threads, **vars(rule), **scoring)
            self._scanners.append((scanner, members))
            self._thresholds[members] = scanner.cutoffs.thresholds
        # The allele that fails the threshold needs a p-value too, however low it scores.
        self._tails = Cutoffs(self.grids, Rule(relative=0), self.threads)
        short = [
            matrix.name or matrix.id for scanner, _ in self._scanners for matrix in scanner.cutoffs.short
        ]
        if short and short_motifs == "skip":
            note = f"{len(short):,} of {len(self.grids):,} motifs ({some(short)}) cannot reach the p-value"
            warnings.warn(f"{note}, so no allele passes for them", FastpwmWarning, stacklevel=2)

    def map(self, finish: Callable[[VariantEffects], R]) -> Iterator[R]:
        """Score the source in order, and pass each batch through `finish` in the thread that scored it."""
        expected = sum(2 * (scanner.overlap + 1) * scanner.cutoffs.density for scanner, _ in self._scanners)
        rows = len(self.grids) if self.all else min(max(expected, 1), len(self.grids))
        size = int(min(TASK_ROWS / rows, TASK_PAIRS / len(self.grids))) + 1
        tasks = (
            (alleles, np.arange(first, min(first + size, len(alleles.variants))))
            for alleles in self.source.alleles(int(self.motifs.widths.max()) + PADDING)
            for first in range(0, len(alleles.variants), size)
        )
        return ordered_map(lambda task: finish(self._effects(Alleles.take(*task))), tasks, self.threads)

    def batches(self) -> Iterator[VariantEffects]:
        return self.map(lambda effects: effects)

    def table(self) -> VariantEffects:
        return VariantEffects.concatenate([self.empty(), *self.batches()])

    def empty(self) -> VariantEffects:
        pairs, none = np.zeros((0, 2), np.int64), np.zeros(0, np.int64)
        return self._effects(Alleles(Variants.concatenate([]), np.zeros(0, np.uint8), pairs, pairs, none))

    def _passing(self, alleles: Alleles) -> NDArray[np.bool_]:
        """Variants x matrices: whether a window that touches either allele passes the threshold."""
        marks = np.full((len(alleles.variants), len(self.grids)), self.all)
        for scanner, members in () if self.all else self._scanners:
            flank = scanner.overlap
            bounds = offsets(alleles.sizes.ravel() + 2 * flank)
            codes = columns.gather_ranges(alleles.codes, alleles.starts.ravel() - flank, bounds)
            for hits in scanner.all_rows(Chunk(codes, bounds, bounds[:-1], 0, None, False, None)):
                vector.alleles.mark_touching(
                    hits, bounds, flank, members, self.motifs.widths, marks.view(np.uint8)
                )
        return marks

    def _summaries(self, alleles: Alleles) -> tuple[Integers, Integers, Integers, Integers, Floats]:
        """The variant and matrix of each reported pair; and by allele, its best score, its place and ln Z."""
        needed = reported = self._passing(alleles)
        if several := len(self._first_modes) < len(self.grids):
            needed = np.logical_or.reduceat(reported, self._first_modes, axis=1)[:, self._models]
        pairs = np.flatnonzero(needed)
        variant = pairs // len(self.grids)
        matrix = pairs - variant * len(self.grids)
        best, place, log_z = self._matrices.summarise(
            alleles.codes, alleles.starts, alleles.sizes, variant, matrix
        )
        if not several:
            return variant, matrix, best, place, log_z
        first = matrix == self._first_modes[self._models[matrix]]
        log_z = np.logaddexp.reduceat(log_z, np.flatnonzero(first), axis=1)[:, first.cumsum() - 1]
        kept = reported[variant, matrix]
        return variant[kept], matrix[kept], best[:, kept], place[:, kept], log_z[:, kept]

    def _effects(self, alleles: Alleles) -> VariantEffects:
        variant, matrix, best, place, log_z = self._summaries(alleles)
        missing, tails = best == RULED_OUT, self._tails
        score = best * tails.units[matrix]
        start, strand = alleles.origins[variant] + (place >> 1), (place & 1).astype(np.int8)
        pvalue = tails.pvalues(matrix, np.maximum(best, tails.thresholds[matrix]))
        if missing.any():
            score[missing], start[missing], strand[missing], pvalue[missing] = -np.inf, -1, 2, 1
        passes = (best >= self._thresholds[matrix]).view(np.int8)
        stored = {"variant_index": variant, "motif_index": matrix, "effect": passes[0] + 2 * passes[1]}
        with np.errstate(invalid="ignore"):
            stored["delta_score"] = score[1] - score[0]
            stored["delta_log_z"] = np.where(self._physical[matrix], log_z[1] - log_z[0], np.nan)
        for name, both in {"score": score, "start": start, "strand": strand, "pvalue": pvalue}.items():
            stored[f"ref_{name}"], stored[f"alt_{name}"] = both
        return VariantEffects(alleles.variants, self.motifs, self._thresholds * tails.units, stored)


def _kernel_matrix(grid: GridMatrix) -> tuple[NDArray[np.int32], NDArray[np.int32], int, float]:
    steps, distant_columns, distant = grid.chain
    width, next_bases = steps.shape[1], steps.shape[2] // 4
    rows = np.zeros((next_bases, 5, width + 2 * PADDING, 2), np.int32)
    inner = rows[:, :, PADDING:-PADDING]
    inner[:, :4] = as_integers(steps[:, ::-1]).reshape(2, width, next_bases, 4).transpose(2, 3, 1, 0)
    inner[:, 4] = inner[..., ~np.array(grid.strands)] = RULED_OUT
    pairs = np.concatenate([distant_columns, as_integers(distant)], axis=2).swapaxes(0, 1).copy()
    return rows.reshape(5 * next_bases, -1, 2), pairs, grid.worst, grid.unit
