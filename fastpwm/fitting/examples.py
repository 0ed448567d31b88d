"""The sites and non-sites that a classifier learns from."""

from __future__ import annotations

import os
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastpwm.errors import FormatError, InputError
from fastpwm.fitting.rows import Positions, Rows, Where, as_strings, encode
from fastpwm.io.files import PathLike, display_name, read_text
from fastpwm.io.motifs.sites import read_sites
from fastpwm.io.table_cells import MISSING, SEQUENCE_LETTERS
from fastpwm.io.tables import Column, Table, read_table
from fastpwm.models.terms import Floats
from fastpwm.sequences.chunks import UNKNOWN, Codes

#: The most bases in all examples together, which keeps a fit under 2 GB.
MAX_BASES = 15_000_000

#: The usual labels of sites, and those of non-sites that go with each.
_LABELS = {"+": "-", "1": "0 -1", "+1": "-1", "true": "false", "yes": "no", "pos": "neg"}
_LABELS |= {"positive": "negative", "site": "non-site nonsite non_site", "bound": "unbound"}
_NO_LABEL = MISSING - {"-"}


class Examples(NamedTuple):
    """Base codes, whether each row is a site, how many it stands for, and where the rows came from."""

    codes: Codes
    labels: NDArray[np.bool_]
    counts: Floats
    start: int
    length: int
    column: str | None
    rna: bool
    notes: list[str]
    left_out: dict[str, list[int]]


def read_examples(
    sites: Any,
    non_sites: Any,
    column: Any,
    *,
    positive: str | None = None,
    sequence_column: Column | None = None,
    where: Where = None,
    positions: Positions = None,
) -> Examples:
    """See `fit_classifier` for the arguments."""
    if isinstance(column, Column | None):
        sites = _as_table(sites, lambda path: read_sites(path).sites)
    rows = Rows(sites, {"labels": column}, sequence_column=sequence_column, where=where)
    if non_sites is None or column is not None or positive is not None:
        _read_labels(rows, positive)
    counted = [name for name in rows.named(r"^(counts?|weights?)$") if name != rows.columns["labels"]]
    if counted:
        rows.columns["counts"] = counted[0]
        rows.refuse("counts", rows.read_numbers("counts") < 0, "a count of 0 or more")
        rows.keep(rows.values["counts"] > 0, "a count of 0")
    start, length = rows.read_sites(positions)
    codes, notes = rows.values["sites"], rows.account()
    labels, counts = (
        rows.values.get("labels", np.ones(len(rows), bool)),
        rows.values.get("counts", np.ones(len(rows))),
    )
    if not labels.any():
        raise rows.table.error(None, "found only non-sites; expected sites too")
    if non_sites is not None:
        others = _non_sites(non_sites, sequence_column, start, codes.shape[1], length, notes)
        codes = np.vstack([codes, others])
        labels, counts = np.pad(labels, (0, len(others))), np.pad(counts, (0, len(others)), constant_values=1)
    _check_size(codes.size)
    letters = "".join(rows.values["sequences"][:1000]).upper()
    rna = "U" in letters and "T" not in letters
    return Examples(codes, labels, counts, start, length, rows.columns["labels"], rna, notes, rows.left_out)


def _as_table(data: Any, read_records: Callable[[Path], list[str]]) -> Any:
    """What `read_table` takes, from that, from a file of records, or from sequences in memory."""
    if isinstance(data, os.PathLike) or (
        isinstance(data, str) and (data == "-" or data.strip(SEQUENCE_LETTERS) or os.path.exists(data))
    ):
        return _from_file(data, read_records)
    columns = isinstance(data, Mapping) and not any(isinstance(value, str | bytes) for value in data.values())
    return (
        data
        if columns or isinstance(data, Table) or hasattr(data, "columns")
        else {"sequence": as_strings(data)}
    )


def _from_file(path: PathLike, read_records: Callable[[Path], list[str]]) -> Table:
    """A table, or FASTA as one. The file is copied, since a pipe cannot be read twice."""
    text, name = read_text(path), display_name(path)
    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder, "copy")).write_text(text, "utf-8")
        try:
            records = re.match(r"(?:\s*[#;].*\n)*\s*[>@]", text)
            table = read_table({"sequence": read_records(copy)} if records else copy)
        except FormatError as error:
            raise FormatError(name, error.line, error.problem) from None
    return table if records else replace(table, source=name)


def _read_labels(rows: Rows, positive: str | None) -> None:
    """Read `values["labels"]`, if the table has any."""
    table, given = rows.table, rows.columns["labels"]
    names = [name for name in table.names if "strand" not in name.lower()]
    found: dict[str, str] = {}
    for name in names if given is None else [table.column(given)]:
        tally = Counter(cell.casefold() for cell in table.text(name) if cell.upper() not in _NO_LABEL)
        if positive is not None:
            found |= {name: str(positive)} if given is not None or str(positive).casefold() in tally else {}
        elif usual := _usual_label(tally, both=given is None):
            found[name] = usual
    # Taking labelled non-sites for sites would give a wrong matrix without a word.
    unread = table.find("class", "label") if given is None else table.column(given)
    mixed = unread and len(set(table.text(unread))) > 1
    if len(found) > 1 or (not found and (positive is not None or mixed)):
        among = f" from column {', '.join(found) or unread}" * bool(found or unread)
        raise table.error(None, f"cannot tell which rows are sites{among}; give --column and --positive")
    for name, label in found.items():
        rows.columns["labels"], rows.values["labels"] = name, table.matches(name, label)
        known = [
            cell.upper() not in _NO_LABEL
            if positive is not None
            else cell.casefold() in (label, *_LABELS[label].split())
            for cell in table.text(name)
        ]
        rows.keep(np.array(known), "no clear label")
        rows.notes.append(f"The rows with {label!r} in column {name} are the sites.")


def _usual_label(tally: Counter[str], both: bool) -> str | None:
    """The label of sites, if nearly all cells hold it or its opposite."""
    for yes, opposites in _LABELS.items():
        others = sum(tally[no] for no in opposites.split())
        if tally[yes] and (others or not both) and tally[yes] + others >= 0.9 * tally.total():
            return yes
    return None


def _non_sites(
    data: Any, column: Column | None, start: int, width: int, length: int, notes: list[str]
) -> Codes:
    """The aligned part of each sequence of the sites' length, and every window of a longer one."""
    rows = Rows(_as_table(data, as_strings), {}, sequence_column=column)
    words = rows.values["sequences"]
    if (short := np.flatnonzero([len(word) < length for word in words])).size:
        problem = (
            f"found a non-site of {len(words[short[0]])} bases; expected {length}, like the sites, or more"
        )
        raise rows.table.error(int(short[0]), problem)
    _check_size(sum(len(word) - length + 1 for word in words) * width)
    aligned = encode("".join(word[start : start + width] for word in words if len(word) == length)).reshape(
        -1, width
    )
    longer = encode("N".join(word for word in words if len(word) > length) + "N" * width)
    windows = np.lib.stride_tricks.sliding_window_view(longer, width)
    codes = np.vstack([aligned.clip(max=UNKNOWN), windows[(windows < UNKNOWN).all(axis=1)]])
    if not len(codes):
        raise rows.table.error(None, f"the non-sites hold no window of {width} known bases")
    notes += [f"Non-sites: {note}" for note in rows.account()]
    return codes


def _check_size(bases: int) -> None:
    if bases > MAX_BASES:
        raise InputError(f"the examples hold {bases:,} bases; the limit is {MAX_BASES:,}, so use a sample")
