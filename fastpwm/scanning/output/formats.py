"""The file formats of a hit table."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import IO, TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastpwm.errors import InputError
from fastpwm.io import text
from fastpwm.io.files import PathLike, uncompressed_name
from fastpwm.scanning.output.columns import as_fields, as_lines
from fastpwm.sequences.labels import Labels

if TYPE_CHECKING:
    from fastpwm.scanning.hits import Hits

Text = NDArray[np.uint8]

_EXTENSIONS = {"gff": "gff3", "pq": "parquet", "feather": "arrow", "ipc": "arrow"}
_FIMO_COLUMNS = "motif_id motif_alt_id sequence_name start stop strand score p-value q-value matched_sequence"
#: What GFF3 has to escape in a sequence name, and in the value of an attribute.
_NOT_IN_SEQID, _NOT_IN_VALUE = rb"[^a-zA-Z0-9.:^*$@!+_?|-]", rb"[\x00-\x1f\x7f%;=&,]"


def _tsv(hits: Hits) -> Text:
    return as_lines(hits.coded_columns())


def _phred(hits: Hits) -> NDArray[np.float64]:
    return np.minimum(-10 * np.log10(hits.pvalue), 1000)


def _bed(hits: Hits) -> Text:
    """BED6, whose score must be a whole number up to 1000 and is -10 log10 p; then the other columns."""
    fields = as_fields(hits.coded_columns())
    place = [fields.pop(key) for key in ("chrom", "start", "end", "motif")]
    return text.tab_separated(
        *place, text.integers(np.rint(_phred(hits))), fields.pop("strand"), *fields.values()
    )


def _fimo_header(hits: Hits) -> bytes:
    others = [key for key in hits.columns[8:] if key not in ("qvalue", "matched_sequence")]
    return text.header(*_FIMO_COLUMNS.split(), *others)


def _fimo(hits: Hits) -> Text:
    changed = {"start": hits.start + 1, "name": (hits.motifs.given_names, hits.motif_index)}
    fields = as_fields(hits.coded_columns() | changed)
    blank = text.labelled(Labels.of([""]), np.zeros(len(hits), np.int32))
    keys = "motif name chrom start end strand score pvalue qvalue matched_sequence"
    return text.tab_separated(*[fields.pop(key, blank) for key in keys.split()], *fields.values())


def _escaped(labels: Labels, pattern: bytes) -> Labels:
    """The labels with each byte that matches as %XX."""
    if not labels.joined.translate(None, re.sub(pattern, b"", bytes(range(256)))):
        return labels
    places = [match.start() for match in re.finditer(pattern, labels.joined)]
    joined = re.sub(pattern, lambda match: b"%%%02X" % match[0][0], labels.joined)
    return Labels(joined, labels.bounds + 2 * np.searchsorted(places, labels.bounds))


def _gff3(hits: Hits) -> Text:
    columns = hits.coded_columns() | {"start": hits.start + 1}
    for key in columns.keys() & {"chrom", "motif", "name", "region"}:
        labels, indices = columns[key]
        columns[key] = _escaped(labels, _NOT_IN_SEQID if key == "chrom" else _NOT_IN_VALUE), indices
    field = (fields := as_fields(columns)).pop
    parts: list[text.Column | str] = [field("chrom"), "\tfastpwm\tnucleotide_motif\t", field("start"), "\t"]
    parts += [field("end"), "\t", text.scores(_phred(hits)), "\t", field("strand"), "\t.\tName="]
    parts += [field("motif"), ";Alias=", field("name")]
    for key, column in fields.items():
        parts += [f";{'sequence' if key == 'matched_sequence' else key}=", column]
    return text.lines([*parts, "\n"])


def _text_writer(header: Callable[[Hits], bytes]) -> Callable[[IO[bytes], Hits, Iterable[Text]], None]:
    return lambda stream, no_hits, blocks: text.write(stream, header(no_hits), blocks)


def _table(hits: Hits) -> Any:
    from fastpwm.io.arrow import as_table

    # An Arrow file allows a column one dictionary, and sequences' names differ from batch to batch.
    return as_table(hits.coded_columns(), dictionaries=("motif", "strand", "name"))


def _table_writer(format: str) -> Callable[[IO[bytes], Hits, Iterable[Any]], None]:
    def write(stream: IO[bytes], no_hits: Hits, tables: Iterable[Any]) -> None:
        from fastpwm.io.arrow import write_tables

        write_tables(stream, _table(no_hits), tables, format)

    return write


class Format(NamedTuple):
    encode: Callable[[Hits], Any]  # may run in any thread
    write: Callable[[IO[bytes], Hits, Iterable[Any]], None]  # takes a table with no rows, and encoded batches
    by_position: bool = False


FORMATS = {
    "tsv": Format(_tsv, _text_writer(lambda hits: text.header(*hits.columns))),
    "bed": Format(_bed, _text_writer(lambda hits: b""), by_position=True),
    "gff3": Format(_gff3, _text_writer(lambda hits: b"##gff-version 3\n"), by_position=True),
    "fimo": Format(_fimo, _text_writer(_fimo_header)),
    "parquet": Format(_table, _table_writer("parquet")),
    "arrow": Format(_table, _table_writer("arrow")),
}


def format_name(path: PathLike | None, format: str | None) -> str:
    """`format`, checked; by default the one that the file's extension names, or else tsv."""
    if format is None:
        suffix = uncompressed_name(path or "-").suffix[1:].lower()
        return suffix if suffix in FORMATS else _EXTENSIONS.get(suffix, "tsv")
    if format not in FORMATS:
        raise InputError(f"found the format {format!r}; expected one of {', '.join(FORMATS)}")
    return format
