"""A table of the effects of variants on motifs, as NumPy columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastpwm.io import text
from fastpwm.io.variants import Variants
from fastpwm.models.terms import Floats
from fastpwm.scanning.hits import STRANDS_OR_NONE, MotifTable
from fastpwm.scanning.output.columns import as_frame, as_lines, decoded
from fastpwm.sequences.labels import Labels, offsets

COLUMNS = (
    *("chrom", "pos", "id", "ref", "alt", "motif", "ref_score", "alt_score"),
    *("delta_score", "delta_log_z", "effect"),
    *("ref_start", "ref_strand", "ref_pvalue", "alt_start", "alt_strand", "alt_pvalue", "name"),
)
#: By whether the reference passes, plus 2 if the alternative does.
EFFECTS = Labels.of(["none", "loss", "gain", "kept"])


@dataclass(frozen=True, eq=False, repr=False)
class VariantEffects:
    """A row for each reported pair of alternative allele and motif, in input order and then motif order.

    Each column is an attribute, and is also reached as `effects["delta_score"]`.

    Attributes
    ----------
    chrom, pos, id, ref, alt
        The variant as it was given; `pos` counts from 1.
    motif, name
        The motif's ID and the factor's name.
    ref_score, alt_score, delta_score
        Each allele's best score in bits among the windows that touch it, and alternative minus reference.
    delta_log_z
        The change in ln of the sum of 2^score over those windows, and over the modes of a model.
    effect
        "gain" or "loss" if only the alternative or only the reference passes the threshold, "kept" if both
        do, and otherwise "none".
    ref_start, ref_strand, ref_pvalue, alt_start, alt_strand, alt_pvalue
        The best windows. Starts count from 0, `alt_start` along the edited chromosome. An allele with no
        valid window has the score minus infinity, the start -1, the strand "." and the p-value 1.
    variant_index, motif_index
        Each row's place among the alleles that were scored and among the matrices.
    """

    variants: Variants
    motifs: MotifTable
    thresholds: Floats  # by matrix, in the units of the scores
    stored: dict[str, NDArray[Any]]

    @classmethod
    def concatenate(cls, parts: Sequence[VariantEffects]) -> VariantEffects:
        stored = {key: np.concatenate([part.stored[key] for part in parts]) for key in parts[0].stored}
        firsts = offsets(np.array([len(part.variants) for part in parts]))[:-1]
        stored["variant_index"] += np.repeat(firsts, [len(part) for part in parts])
        return replace(
            parts[0], variants=Variants.concatenate([part.variants for part in parts]), stored=stored
        )

    def __len__(self) -> int:
        return len(self.stored["effect"])

    def __getitem__(self, key: str | slice | ArrayLike) -> Any:
        """A column by name, or the rows chosen by a slice, a Boolean mask or indices."""
        if not isinstance(key, str):
            chosen: Any = key
            return replace(self, stored={name: np.atleast_1d(v[chosen]) for name, v in self.stored.items()})
        if key not in (*COLUMNS, *self.stored):
            raise KeyError(f"{key} is not a column; the columns are {', '.join(COLUMNS)}")
        return decoded(self._coded(key))

    def __getattr__(self, name: str) -> NDArray[Any]:
        if name not in (*COLUMNS, "variant_index", "motif_index"):
            raise AttributeError(name)
        return self[name]

    def __repr__(self) -> str:
        rows = (text.header(*COLUMNS) + self[:5].lines().tobytes()).decode(errors="replace")
        return f"<VariantEffects: {len(self):,}>\n{rows}{'...' * (len(self) > 5)}".rstrip()

    def _coded(self, name: str) -> Any:
        variants, variant, motif = self.variants, self.stored["variant_index"], self.stored["motif_index"]
        match name:
            case "chrom":
                return variants.chroms, variants.chrom_index[variant]
            case "pos":
                return variants.pos[variant]
            case "id" | "ref" | "alt":
                return getattr(variants, name), variant
            case "motif" | "name":
                return self.motifs.ids if name == "motif" else self.motifs.names, motif
            case "effect" | "ref_strand" | "alt_strand":
                return EFFECTS if name == "effect" else STRANDS_OR_NONE, self.stored[name]
        return self.stored[name]

    def coded_columns(self) -> dict[str, Any]:
        """The table as the coded columns of `output.columns`."""
        return {name: self._coded(name) for name in COLUMNS}

    def to_pandas(self) -> Any:
        """A data frame, with categorical columns of text."""
        return as_frame(self.coded_columns())

    def to_arrow(self) -> Any:
        """An Arrow table. Text that does not come from the variants is dictionary-encoded."""
        from fastpwm.io.arrow import as_table

        return as_table(self.coded_columns(), dictionaries=COLUMNS[COLUMNS.index("motif") :])

    def lines(self) -> NDArray[np.uint8]:
        """The rows as tab-separated text."""
        return as_lines(self.coded_columns())
