"""Protein binding microarrays, from the tables that they are published in."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastpwm.errors import InputError
from fastpwm.io.inputs import SequencesLike, read_sequences
from fastpwm.io.tables import Column, Table, read_table
from fastpwm.models.terms import Floats
from fastpwm.sequences.encoded import Sequences

_INTENSITY_NAMES = ("signal mean", "mean signal intensity", "signal median", "intensity", "signal")


class ProbeArray(NamedTuple):
    """The usable probes of one array. `left_out` counts the other rows by reason."""

    sequences: Sequences
    intensities: Floats
    left_out: dict[str, int]


def read_arrays(
    table: Any,
    *,
    sequence_column: Column | None = None,
    column: Column | None = None,
    factor: str | None = None,
    design: str | None = None,
    decimal: str | None = None,
) -> list[ProbeArray]:
    """Read a table of probes and intensities: one array, or one per design of a DREAM5 table.

    Parameters
    ----------
    table : path, DataFrame, or mapping of name to column
    sequence_column, column : str or int, optional
        The columns of probes and of intensities, by name or number from 1, where the table leaves that open.
    factor, design : str, optional
        Use only the rows with this TF_Id or ArrayType.
    decimal : "." or ",", optional
        The decimal mark, where the numbers leave that open.
    """
    rows = read_table(table, decimal=decimal)
    for name, wanted in (("TF_Id", factor), ("ArrayType", design)):
        if wanted is not None:
            rows = rows.take(rows.matches(name, wanted))
    if rows.find("TF_Id") and len(factors := sorted(set(rows.text("TF_Id")) - {""})) > 1:
        shown = ", ".join(factors[:5]) + ", ..." * (len(factors) > 5)
        raise rows.error(None, f"found {len(factors)} factors ({shown}); choose one with the option factor")
    names = rows.sequence_column(sequence_column), _intensity_column(rows, column)
    designs = sorted(set(rows.text("ArrayType")) - {""}) if rows.find("ArrayType") else []
    return [
        _array(part, *names) for part in [rows.take(rows.matches("ArrayType", d)) for d in designs] or [rows]
    ]


def as_arrays(data: Any, intensities: ArrayLike | None = None, **options: Any) -> list[ProbeArray]:
    """Sequences with their intensities, or else one or a list of files, tables or arrays."""
    if intensities is not None:
        return [_paired(data, intensities)]
    several = isinstance(data, list | tuple) and not isinstance(data, ProbeArray)
    items = data if several else [data]
    if not 0 < len(items) <= 100 or isinstance(data, Sequences):
        raise InputError("expected sequences with their intensities, or from 1 to 100 arrays")
    return [
        a
        for item in items
        for a in ([item] if isinstance(item, ProbeArray) else read_arrays(item, **options))
    ]


def looks_like_array(table: Table, sequence_column: Column | None = None) -> bool:
    """Whether a table has the size and the probe length of a universal array."""
    return len(table) >= 10_000 and _probe_length(table, table.sequence_column(sequence_column)) in (
        35,
        36,
        60,
    )


def _probe_length(table: Table, column: str) -> float:
    return float(np.median([len(cell) for cell in table.take(slice(1000)).text(column)]))


def _intensity_column(table: Table, column: Column | None) -> str:
    if column is not None:
        return table.column(column)
    numeric = [name for name in table.numeric_columns() if name != table.find("flag", "flags")]
    if (named := table.find(*_INTENSITY_NAMES)) in numeric:
        return named
    if len(numeric) == 1:
        return numeric[0]
    if table.names == ["1", "2", "3"] and numeric == ["2", "3"] and _probe_length(table, "1") == 35:
        return "2"  # an extract of DREAM5: probe, signal, background
    return table.numeric_column()


def _array(table: Table, sequence_column: str, column: str) -> ProbeArray:
    probes = table.take(table.has_sequence(sequence_column))
    flag = probes.find("flag", "flags")
    kept = probes.take(np.nan_to_num(probes.numbers(flag)) == 0) if flag else probes
    array = _paired(kept.sequences(sequence_column), kept.numbers(column))
    array.left_out.update(
        missing=array.left_out["missing"] + len(table) - len(probes), flagged=len(probes) - len(kept)
    )
    return array


def _paired(sequences: SequencesLike, intensities: ArrayLike) -> ProbeArray:
    probes = read_sequences(sequences)
    try:
        values = np.asarray(intensities, np.float64)
    except (TypeError, ValueError):
        raise InputError("found intensities that are not numbers") from None
    if values.shape != (len(probes),):
        raise InputError(f"found {values.size:,} intensities for {len(probes):,} probes; expected one each")
    known = np.isfinite(values)
    return ProbeArray(probes.take(known), values[known], {"missing": int((~known).sum())})
