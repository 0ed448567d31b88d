"""Arrow tables from NumPy columns, and Parquet and Arrow files from a stream of tables."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping
from typing import IO, Any

import numpy as np

from fastpwm.errors import InputError, import_extra
from fastpwm.sequences.labels import Labels

pa = import_extra("pyarrow", "arrow")

ROW_GROUP = 1 << 17


def as_table(columns: Mapping[str, Any], dictionaries: Container[str]) -> Any:
    """A table of arrays of numbers, and of text as (labels, indices or None for each label once)."""

    def array(key: str, values: Any) -> Any:
        if not isinstance(values, tuple):
            return _numbers(values)
        labels, indices = values
        if key not in dictionaries:
            return _strings(labels if indices is None else labels.take(indices))
        distinct, codes = labels.factorized()
        return pa.DictionaryArray.from_arrays(_numbers(codes[indices]), _strings(distinct))

    return pa.Table.from_arrays([array(key, values) for key, values in columns.items()], list(columns))


def _numbers(values: np.ndarray) -> Any:
    # pa.array would import pandas, which takes longer than many scans.
    buffers = [None, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def _strings(labels: Labels) -> Any:
    labels = labels if labels.joined.isascii() else Labels.of(labels)  # Arrow takes only valid UTF-8
    large = len(labels.joined) >= 2**31
    bounds = pa.py_buffer(labels.bounds.astype(np.int64 if large else np.int32))
    kind = pa.large_string() if large else pa.string()
    return pa.Array.from_buffers(kind, len(labels), [None, bounds, pa.py_buffer(labels.joined)])


def write_tables(stream: IO[bytes], empty: Any, tables: Iterable[Any], format: str) -> None:
    """Write tables with the columns of `empty` as one "parquet" or "arrow" file."""
    if stream.isatty():
        raise InputError(f"{format} is a binary format; give an output file")
    if format == "arrow":
        writer = pa.ipc.new_file(stream, empty.schema)
    else:
        # Hashing numbers into dictionaries would take most of the time, and comparing text much of the rest.
        text = [field.name for field in empty.schema if not pa.types.is_primitive(field.type)]
        writer = import_extra("pyarrow.parquet", "arrow").ParquetWriter(
            stream,
            empty.schema,
            use_dictionary=[name for name in text if name != "matched_sequence"],
            write_statistics=["chrom", "start", "end"],
        )
    with writer:
        group, rows = [], 0
        for table in filter(len, tables):
            group.append(table)
            if (rows := rows + len(table)) >= ROW_GROUP:
                writer.write_table(pa.concat_tables(group))
                group, rows = [], 0
        if group:
            writer.write_table(pa.concat_tables(group))
