"""A table of hits, as NumPy columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastpwm.errors import import_extra
from fastpwm.models.score_matrix import ScoreMatrix
from fastpwm.models.terms import Floats
from fastpwm.sequences.chunks import record_names
from fastpwm.sequences.labels import Labels

COLUMNS = ("chrom", "start", "end", "motif", "score", "strand", "pvalue", "name")
STRANDS = Labels.of("+-")
_STORED = ("segment", "start", "motif_index", "reverse", "score", "pvalue")


class MotifTable:
    """What hits need to know about the matrices that their `motif_index` refers to."""

    def __init__(self, matrices: Sequence[ScoreMatrix]) -> None:
        self.ids = Labels.of(matrix.id for matrix in matrices)
        self.names = Labels.of(matrix.name or matrix.id for matrix in matrices)
        self.widths = np.array([matrix.width for matrix in matrices], np.int64)


@dataclass(eq=False, repr=False)
class Hits:
    """Hits in order of input record, start, motif and strand.

    Attributes
    ----------
    chrom, start, end, motif, score, strand, pvalue, name : arrays
        The columns of the hit table, also reached as `hits["start"]`. Coordinates are 0-based and half-open
        on the forward strand; scores are log2 odds; `motif` is the motif's ID and `name` the factor's.
    record, motif_index, reverse : arrays
        The numbers of each hit's sequence and matrix, and whether it is on the minus strand. They are much
        cheaper than the text columns.
    """

    segment: NDArray[np.int32]  # record - first_record
    start: NDArray[np.int64]
    motif_index: NDArray[np.int32]
    reverse: NDArray[np.bool_]
    score: Floats
    pvalue: Floats
    motifs: MotifTable
    labels: Labels | None
    first_record: int
    records: int

    @classmethod
    def empty(
        cls, size: int, motifs: MotifTable, labels: Labels | None, first_record: int, records: int
    ) -> Hits:
        """A table of `size` rows that are still to be filled in."""
        return cls(
            np.empty(size, np.int32),
            np.empty(size, np.int64),
            np.empty(size, np.int32),
            np.empty(size, np.bool_),
            np.empty(size),
            np.empty(size),
            motifs,
            labels,
            first_record,
            records,
        )

    @classmethod
    def concatenate(cls, motifs: MotifTable, batches: Sequence[Hits]) -> Hits:
        """Batches that together cover the records from 0 on, each record once."""
        named = [batch.labels for batch in batches if batch.labels is not None]
        records = sum(batch.records for batch in batches)
        whole = cls.empty(0, motifs, Labels.concatenate(named) if named else None, 0, records)
        parts = [whole, *(replace(batch, segment=batch.segment + batch.first_record) for batch in batches)]
        return replace(
            whole, **{name: np.concatenate([getattr(part, name) for part in parts]) for name in _STORED}
        )

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, key: str | slice | ArrayLike) -> Any:
        """A column by name, or the hits chosen by a slice, a Boolean mask or indices."""
        if isinstance(key, str):
            if key not in (*COLUMNS, "record", "motif_index", "reverse"):
                raise KeyError(f"{key} is not a column; the columns are {', '.join(COLUMNS)}")
            return getattr(self, key)
        return replace(self, **{name: np.atleast_1d(getattr(self, name)[key]) for name in _STORED})

    def __repr__(self) -> str:
        first = self[:5]
        rows = zip(*(first[column] for column in COLUMNS), strict=True)
        lines = ["\t".join(f"{v:.4g}" if isinstance(v, float) else str(v) for v in row) for row in rows]
        return "\n".join([f"<Hits: {len(self):,}>", "\t".join(COLUMNS), *lines, *["..."] * (len(self) > 5)])

    @cached_property
    def sequence_names(self) -> Labels:
        """The names of the records from `first_record` on. Records without names are numbered from 0."""
        return record_names(self.labels, self.first_record, self.records)

    @property
    def record(self) -> NDArray[np.int64]:
        return self.segment + np.int64(self.first_record)

    @property
    def end(self) -> NDArray[np.int64]:
        return self.start + self.motifs.widths[self.motif_index]

    @cached_property
    def chrom(self) -> NDArray[np.object_]:
        return self.sequence_names.array()[self.segment]

    @cached_property
    def motif(self) -> NDArray[np.object_]:
        return self.motifs.ids.array()[self.motif_index]

    @cached_property
    def name(self) -> NDArray[np.object_]:
        return self.motifs.names.array()[self.motif_index]

    @cached_property
    def strand(self) -> NDArray[np.str_]:
        return np.where(self.reverse, "-", "+")

    def coded_columns(self) -> dict[str, Any]:
        """The table's columns, each text column as (labels, an index into them per hit)."""
        coded = {
            "chrom": (self.sequence_names, self.segment),
            "motif": (self.motifs.ids, self.motif_index),
            "strand": (STRANDS, self.reverse.view(np.int8)),
            "name": (self.motifs.names, self.motif_index),
        }
        return {column: coded[column] if column in coded else getattr(self, column) for column in COLUMNS}

    def to_pandas(self) -> Any:
        """A data frame, with categorical text columns."""
        import pandas as pd

        def categorical(labels: Labels, indices: NDArray[np.integer]) -> Any:
            codes, distinct = pd.factorize(labels.array())
            return pd.Categorical.from_codes(codes.astype(np.int32)[indices], distinct)

        columns = self.coded_columns().items()
        return pd.DataFrame({key: categorical(*v) if isinstance(v, tuple) else v for key, v in columns})

    def to_arrow(self) -> Any:
        """An Arrow table, with dictionary-encoded text columns."""
        pa = import_extra("pyarrow", "arrow")

        def dictionary(labels: Labels, indices: NDArray[np.integer]) -> Any:
            return pa.array(labels, pa.string()).dictionary_encode().take(indices)

        columns = self.coded_columns().items()
        return pa.table({key: dictionary(*v) if isinstance(v, tuple) else v for key, v in columns})
