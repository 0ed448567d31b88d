"""One row of facts about any model."""

from __future__ import annotations

from typing import Any, NamedTuple

from fastpwm.models.flatten import mode_motifs
from fastpwm.models.motif import Motif


class Summary(NamedTuple):
    """Width, consensus and information describe the main mode; the last leaves out pair terms."""

    id: str
    name: str
    width: int
    consensus: str
    degenerate: str
    kind: str
    sites: float | None
    #: In bits, against a uniform background.
    information: float | None
    alphabet: str
    threshold: float | None
    #: The number of modes and spacings.
    matrices: int
    #: The number of pairs of positions that have terms of their own, in all matrices.
    pairs: int


def summarise(model: Any) -> Summary:
    matrices = [] if isinstance(model, Motif) else model.score_matrices()
    main = mode_motifs(model, matrices)[0]
    has_frequencies = main.kind != "scores" or main.is_consensus
    return Summary(
        model.id,
        model.name,
        main.width,
        getattr(model, "consensus", main.consensus),
        main.degenerate_consensus,
        getattr(model, "kind", main.kind),
        main.site_count,
        float(main.information().sum()) if has_frequencies else None,
        "RNA" if main.rna else "DNA",
        main.threshold,
        len(matrices) or 1,
        sum(len(matrix.terms.pairs) for matrix in matrices),
    )
