"""The fields of a `Motif`, taken from other libraries' objects without importing those libraries."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastpwm.errors import InputError
from fastpwm.models.terms import BASES

#: What a data frame carries in its `attrs`.
FRAME_FIELDS = ("kind", "id", "name", "nsites", "threshold")

_BIOPYTHON_KINDS = {"PositionWeightMatrix": "probabilities", "PositionSpecificScoringMatrix": "log-odds"}


def frame_fields(frame: Any) -> dict[str, Any]:
    fields = {key: frame.attrs[key] for key in FRAME_FIELDS if key in frame.attrs}
    for table in (frame, frame.T):
        labels = {str(label).strip().upper(): label for label in table.columns}
        letters = "".join(sorted(label for label in labels if len(label) == 1 and label.isalpha()))
        if letters in (BASES, "ACGU"):
            values = table[[labels[letter] for letter in letters]].to_numpy()
            return {"values": values, "rna": letters != BASES, **fields}
    raise InputError("expected a data frame whose columns or rows are labelled A, C, G and T (or U)")


def is_biopython(item: object) -> bool:
    """Whether this is one of Biopython's motifs or matrices, as opposed to a list of them."""
    return hasattr(item, "length") and any(
        kind.__module__.startswith("Bio.motifs") for kind in type(item).__mro__
    )


def biopython_fields(motif: Any) -> dict[str, Any]:
    matrix = getattr(motif, "counts", motif)
    letters = "".join(sorted(matrix or ()))
    if letters not in (BASES, "ACGU"):
        raise InputError(f"found a Biopython motif with the alphabet {letters!r}; expected DNA or RNA")
    # A TRANSFAC motif is a dictionary of its tags.
    tags = motif if isinstance(motif, dict) else {}
    given = (getattr(motif, "matrix_id", None), tags.get("AC"), tags.get("ID"), getattr(motif, "name", None))
    labels = list(dict.fromkeys(str(label) for label in given if label)) or ["motif"]
    return {
        "values": np.array([matrix[letter] for letter in letters]).T,
        "kind": _BIOPYTHON_KINDS.get(type(matrix).__name__, "counts"),
        "id": labels[0],
        "name": labels[1] if labels[1:] else "",
        "rna": letters != BASES,
    }
