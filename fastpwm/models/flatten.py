"""Any model as plain matrices, for the formats and logos that can hold nothing else."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from typing import Any

from fastpwm.errors import FastpwmWarning
from fastpwm.models.gauges import fix_gauge
from fastpwm.models.library import Models, as_library
from fastpwm.models.motif import Motif
from fastpwm.models.score_matrix import ScoreMatrix


def as_motifs(models: Models) -> list[Motif]:
    """One motif for each mode and spacing of each model. Warns of whatever a matrix cannot hold."""
    motifs: list[Motif] = []
    losses: dict[str, list[str]] = {}
    for model in as_library(models):
        if isinstance(model, Motif):
            motifs.append(model)
            continue
        matrices = model.score_matrices()
        motifs += mode_motifs(model, matrices)
        for loss, applies in {
            "pair terms": any(matrix.terms.pairs for matrix in matrices),
            "the relative strength of modes and spacings (each has a matrix of its own)": len(matrices) > 1,
            "non-specific binding": getattr(model, "nonspecific", None) is not None,
        }.items():
            if applies:
                losses.setdefault(loss, []).append(model.id)
    for loss, ids in losses.items():
        others = f" and {len(ids) - 1} more" * (len(ids) > 1)
        warnings.warn(f"{ids[0]}{others}: a plain matrix leaves out {loss}", FastpwmWarning, stacklevel=3)
    return motifs


def mode_motifs(model: Any, matrices: Sequence[ScoreMatrix]) -> list[Motif]:
    """The nearest plain motif to each of a model's score matrices."""
    if isinstance(model, Motif):
        return [model]
    if len(matrices) == 1 and hasattr(model, "to_motif"):
        return [model.to_motif()]
    return [_nearest_motif(matrix) for matrix in matrices]


def _nearest_motif(matrix: ScoreMatrix) -> Motif:
    labels: dict[str, Any] = {"id": matrix.id, "name": matrix.name, "rna": matrix.rna}
    if not matrix.physical and not matrix.terms.pairs:
        return Motif(matrix.terms.singles, "scores", threshold=matrix.threshold, **labels)
    costs = fix_gauge(-matrix.terms, "best")[0].singles
    return (
        Motif(costs * math.log(2), "energies", **labels)
        if matrix.physical
        else Motif(-costs, "scores", **labels)
    )
