"""A table of hits, as NumPy columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastpwm._kernels.columns import best_rows
from fastpwm.io.files import PathLike
from fastpwm.models.score_matrix import ScoreMatrix
from fastpwm.models.terms import Floats
from fastpwm.scanning.output.columns import as_frame
from fastpwm.sequences.chunks import record_names
from fastpwm.sequences.labels import Labels

if TYPE_CHECKING:
    from fastpwm.io.bed import Regions

COLUMNS = ("chrom", "start", "end", "motif", "score", "strand", "pvalue", "name")
STRANDS, STRANDS_OR_NONE = Labels.of("+-"), Labels.of("+-.")
_STORED = ("segment", "start", "motif_index", "reverse", "score", "pvalue")


def _columns(size: int) -> tuple[Any, Any, Any, Any, Any, Any]:
    new = np.empty
    return (
        new(size, np.int32),
        new(size, np.int64),
        new(size, np.int32),
        new(size, bool),
        new(size),
        new(size),
    )


_NO_ROWS = _columns(0)


class MotifTable:
    """What hits need to know about the matrices that their `motif_index` refers to."""

    def __init__(self, matrices: Sequence[ScoreMatrix]) -> None:
        self.ids = Labels.of(matrix.id for matrix in matrices)
        self.names = Labels.of(matrix.name or matrix.id for matrix in matrices)
        self.given_names = Labels.of(matrix.name for matrix in matrices)
        self.widths = np.array([matrix.width for matrix in matrices], np.int64)


@dataclass(eq=False, repr=False)
class Hits:
    """Hits in order of input record, start, motif and strand.

    Attributes
    ----------
    chrom, start, end, motif, score, strand, pvalue, name : arrays
        The columns of the hit table, also reached as `hits["start"]`. Coordinates are 0-based and half-open
        on the forward strand; scores are log2 odds; `motif` is the motif's ID and `name` the factor's.
    region, qvalue, matched_sequence, prior, weighted_score : arrays
        The columns that options add; `columns` lists those that the table has. With regions, `chrom` and the
        coordinates are the genome's, and `region` is the region's name.
    record, motif_index, reverse : arrays
        The numbers of each hit's sequence or region and matrix, and whether it is on the minus strand. They
        are much cheaper than the text columns.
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
    regions: Regions | None = None  # all of the scan's, by record
    extra: dict[str, Any] = field(default_factory=dict)  # the optional columns, as arrays or Labels

    @classmethod
    def empty(
        cls, size: int, motifs: MotifTable, labels: Labels | None, first_record: int, records: int
    ) -> Hits:
        """A table of `size` rows that are still to be filled in."""
        return cls(*(_columns(size) if size else _NO_ROWS), motifs, labels, first_record, records)

    @classmethod
    def concatenate(cls, batches: Sequence[Hits]) -> Hits:
        """Consecutive batches of one scan. A record may go on from one batch to the next."""
        first = batches[0].first_record
        names, reached = [], first
        for batch in batches:
            if batch.labels is not None:
                names.append(batch.labels.between(reached - batch.first_record))
            reached = batch.first_record + batch.records

        def joined(parts: list[Any]) -> Any:
            return Labels.concatenate(parts) if isinstance(parts[0], Labels) else np.concatenate(parts)

        return replace(
            batches[0],
            segment=joined([batch.segment + (batch.first_record - first) for batch in batches]),
            labels=joined(names) if names else None,
            records=reached - first,
            extra={key: joined([batch.extra[key] for batch in batches]) for key in batches[0].extra},
            **{name: joined([getattr(batch, name) for batch in batches]) for name in _STORED[1:]},
        )

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, key: str | slice | ArrayLike) -> Any:
        """A column by name, or the hits chosen by a slice, a Boolean mask or indices."""
        if isinstance(key, str):
            if key not in (*self.columns, "record", "motif_index", "reverse"):
                raise KeyError(f"{key} is not a column; the columns are {', '.join(self.columns)}")
            return getattr(self, key)
        rows: Any = key

        def chosen(values: Any) -> Any:
            if isinstance(values, Labels):
                return values.take(np.atleast_1d(np.arange(len(self))[rows]))
            return np.atleast_1d(values[rows])

        extra = {name: chosen(values) for name, values in self.extra.items()}
        return replace(self, extra=extra, **{name: chosen(getattr(self, name)) for name in _STORED})

    def __repr__(self) -> str:
        first = self[:5]
        rows = zip(*(first[column] for column in self.columns), strict=True)
        lines = ["\t".join(f"{v:.4g}" if isinstance(v, float) else str(v) for v in row) for row in rows]
        header = "\t".join(self.columns)
        return "\n".join([f"<Hits: {len(self):,}>", header, *lines, *["..."] * (len(self) > 5)])

    @property
    def columns(self) -> list[str]:
        region, weighted = (
            ["region"] * (self.regions is not None),
            ["weighted_score"] * ("prior" in self.extra),
        )
        return [*COLUMNS, *region, *self.extra, *weighted]

    def best(self) -> Hits:
        """Each motif's best hit in each sequence, by weighted score; among equals the first."""
        hits = self[np.argsort(self.segment, kind="stable")] if (np.diff(self.segment) < 0).any() else self
        segment, motif = np.ascontiguousarray(hits.segment), np.ascontiguousarray(hits.motif_index)
        return hits[
            best_rows(segment, motif, np.ascontiguousarray(hits.weighted_score), len(self.motifs.ids))
        ]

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

    @property
    def chrom_names(self) -> Labels:
        return self.sequence_names if self.regions is None else self.regions.chrom_labels

    @property
    def chrom_index(self) -> NDArray[np.integer]:
        """Each hit's place in `chrom_names`."""
        if self.regions is None:
            return self.segment
        return self.regions.chrom_index[self.first_record :][self.segment]

    @cached_property
    def chrom(self) -> NDArray[np.object_]:
        return self.chrom_names.array()[self.chrom_index]

    @cached_property
    def region(self) -> NDArray[np.object_]:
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

    @property
    def qvalue(self) -> Floats:
        return self._optional("qvalue", "qvalues=True")

    @cached_property
    def matched_sequence(self) -> NDArray[np.object_]:
        return self._optional("matched_sequence", "matched_sequence=True").array()

    @property
    def prior(self) -> Floats:
        return self._optional("prior", "a prior")

    @property
    def weighted_score(self) -> Floats:
        """The score plus log2 of the prior, if there is one."""
        return self.score + np.log2(self.prior) if "prior" in self.extra else self.score

    def _optional(self, column: str, option: str) -> Any:
        if column not in self.extra:
            raise AttributeError(f"these hits have no {column}; scan with {option}")
        return self.extra[column]

    def coded_columns(self) -> dict[str, Any]:
        """The table as the coded columns of `output.columns`."""
        coded = {
            "chrom": (self.chrom_names, self.chrom_index),
            "motif": (self.motifs.ids, self.motif_index),
            "strand": (STRANDS, self.reverse.view(np.int8)),
            "name": (self.motifs.names, self.motif_index),
            "region": (self.sequence_names, self.segment),
            "matched_sequence": (self.extra.get("matched_sequence"), None),
        }
        return {key: coded[key] if key in coded else getattr(self, key) for key in self.columns}

    def to_pandas(self) -> Any:
        """A data frame, with categorical columns of names."""
        return as_frame(self.coded_columns())

    def to_arrow(self) -> Any:
        """An Arrow table, with dictionary-encoded columns of names."""
        from fastpwm.io.arrow import as_table

        return as_table(self.coded_columns(), dictionaries=(*COLUMNS, "region"))

    def write(self, path: PathLike, format: str | None = None) -> None:
        """Save as "tsv", "bed", "gff3", "fimo", "parquet" or "arrow"; by default as the extension says.

        BED and GFF3 are sorted by position. A further extension such as .gz compresses the file.
        """
        from fastpwm.scanning.output.writing import write_hits

        write_hits(self, path, format)
