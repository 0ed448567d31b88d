"""The rows of an assay's table that a fit can use, and an account of the others."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastpwm.errors import InputError
from fastpwm.io.inputs import read_sequences
from fastpwm.io.tables import Column, Table, read_table
from fastpwm.models.terms import MAX_WIDTH, Floats
from fastpwm.sequences.chunks import UNKNOWN, Codes

#: Conditions that a row must all meet: "COLUMN=A,B" or "COLUMN!=A", or a mapping of column to values.
Where = str | Iterable[str] | Mapping[Column, Any] | None
#: The first and last position, counted from 1: "4-29" or (4, 29).
Positions = str | tuple[int, int] | None

MAX_GROUPS = 200

_AMBIGUOUS = UNKNOWN + 1
_CODES = np.full(256, _AMBIGUOUS, np.uint8)
_CODES[list(b"ACGTUacgtu-.")] = [0, 1, 2, 3, 3] * 2 + [UNKNOWN] * 2


class Rows:
    """A table that loses rows as they prove unusable, and remembers why.

    Parameters
    ----------
    data
        A table, or sequences if the columns are arrays.
    columns : mapping
        For each role, such as "bound", a column of the table, an array or None.
    sequences : optional
        Named sequences, or a FASTA file, for a table that holds only their names.
    """

    def __init__(
        self,
        data: Any,
        columns: Mapping[str, Any],
        *,
        sequence_column: Column | None = None,
        where: Where = None,
        sequences: Any = None,
    ) -> None:
        arrays = {role: given for role, given in columns.items() if not isinstance(given, Column | None)}
        if arrays:
            data, sequence_column = _as_table(data, arrays), "sequence"
        self.table = read_table(data)
        self.columns = {role: role if role in arrays else given for role, given in columns.items()}
        #: For each reason, the lines of the file or the rows of the table, counted from 1.
        self.left_out: dict[str, list[int]] = {}
        self.notes: list[str] = []
        #: What has been read so far. These arrays lose the same rows as the table.
        self.values: dict[str, NDArray[Any]] = {}
        if sequences is None:
            column = self.table.sequence_column(sequence_column)
            cells, usable = self.table.text(column), self.table.has_sequence(column)
        else:
            cells = _joined(self.table, sequences)
            usable = np.array([bool(cell) for cell in cells])
        self.values["sequences"] = np.array(cells, object)
        self.keep(usable, "no sequence")
        for name, wanted, equal in _conditions(where):
            self.keep(self.table.matches(name, wanted) == equal, "not selected")

    def __len__(self) -> int:
        return len(self.table)

    def keep(self, usable: NDArray[np.bool_], reason: str) -> None:
        if usable.all():
            return
        if not usable.any():
            raise self.table.error(None, f"no row is left to use ({reason})")
        self.left_out[reason] = sorted(self.left_out.get(reason, []) + self.table.lines[~usable].tolist())
        self.table = self.table.take(usable)
        self.values = {name: values[usable] for name, values in self.values.items()}

    def refuse(self, role: str, wrong: NDArray[np.bool_], expected: str) -> None:
        if wrong.any():
            found = f"found {self.values[role][wrong][0]:g} in column {self.columns[role]}"
            raise self.table.error(int(wrong.argmax()), f"{found}; expected {expected}")

    def named(self, pattern: str) -> list[str]:
        """The columns of numbers whose names match, or failing that, hold a match."""
        names = self.table.numeric_columns()
        whole = [name for name in names if re.fullmatch(pattern, name, re.IGNORECASE)]
        return whole or [name for name in names if re.search(pattern, name, re.IGNORECASE)]

    def read_counts(self, patterns: Mapping[str, str]) -> None:
        """Read two columns of counts into `values`, under their roles. Without a header they are in order."""
        numeric = self.table.numeric_columns()
        for place, (role, pattern) in enumerate(patterns.items()):
            found = [self.columns[role]] if self.columns[role] is not None else self.named(pattern)
            if not found and not self.table.has_header and len(numeric) == 2:
                found = [numeric[place]]
                self.notes.append(f"With no header, column {found[0]} was taken as the {role} counts.")
            if len(found) != 1:
                problem = f"found {'several columns' if found else 'no column'} of {role} counts"
                among = ", ".join(found or self.table.names[:40])
                raise self.table.error(None, f"{problem} among {among}; name one with --{role}")
            self.columns[role] = self.table.column(found[0])
            self.values[role] = self.table.counts(self.columns[role])
        if len({self.columns[role] for role in patterns}) == 1:
            raise InputError(f"the {' and '.join(patterns)} counts are the same column; expected two")
        totals = np.sum([self.values[role] for role in patterns], axis=0)
        self.values["reads"] = totals
        self.keep(~np.isnan(totals), "a missing count")
        self.keep(self.values["reads"] > 0, "no reads")
        for role in patterns:
            if not self.values[role].any():
                raise self.table.error(None, f"the {role} counts are all 0; expected reads in both columns")

    def read_numbers(self, role: str) -> Floats:
        """Read a role's column, by default the only one of numbers, and leave out the rows that lack it."""
        self.columns[role] = self.table.numeric_column(self.columns[role])
        self.values[role] = self.table.numbers(self.columns[role])
        self.keep(np.isfinite(self.values[role]), f"no finite value in column {self.columns[role]}")
        return self.values[role]

    def read_sites(self, positions: Positions, advice: str = "") -> tuple[int, int]:
        """Read `values["sites"]`: base codes, with 4 for a gap. Gives their start and the full length."""
        words = self.values["sequences"]
        lengths = np.fromiter(map(len, words), np.intp, len(words))
        length = int(np.bincount(lengths).argmax())
        if (other := np.flatnonzero(lengths != length)).size:
            problem = f"found a sequence of {lengths[other[0]]} letters where most have {length}"
            expected = f"expected aligned sites of one length, so pad them with -{advice}"
            raise self.table.error(int(other[0]), f"{problem}; {expected}")
        start, stop = span(positions, length)
        sites = self.values["sites"] = encode("".join(words)).reshape(-1, length)[:, start:stop]
        # A position that is N throughout is a spacer, and not a doubtful read.
        sites[:, (sites >= UNKNOWN).all(axis=0)] = UNKNOWN
        self.keep((sites != _AMBIGUOUS).all(axis=1), "an ambiguous base")
        return start, length

    def read_groups(self) -> list[str]:
        """Read `values["groups"]`: each row's index in the labels returned, the largest group being first."""
        column = self.columns.get("groups")
        column = self._repeats_column() if column is None else None if column == "none" else column
        self.columns["groups"] = column = None if column is None else self.table.column(column)
        cells = [""] * len(self) if column is None else self.table.text(column)
        labels = [label for label, _ in Counter(cells).most_common()]
        if len(labels) > MAX_GROUPS:
            problem = f"column {column} makes {len(labels):,} groups; the limit is {MAX_GROUPS}"
            raise self.table.error(None, problem)
        places = {label: place for place, label in enumerate(labels)}
        self.values["groups"] = np.array([places[cell] for cell in cells])
        return labels

    def _repeats_column(self) -> str | None:
        """The column of a few labels, such as methylation states, that tells repeated sequences apart."""
        words = self.values["sequences"]
        if (repeats := len(words) - len(set(words))) < 0.1 * len(words):
            return None
        for name in (name for name in self.table.names if name not in self.table.numeric_columns()):
            cells = self.table.text(name)
            if len(set(cells)) <= 12 and len(words) - len(set(zip(words, cells, strict=True))) < repeats / 10:
                self.notes.append(
                    f"Sequences recur once per {name}, so each {name} has its own intercept. "
                    f"To fit one alone, give --where '{name}=VALUE'."
                )
                return name
        return None

    def folds(self, count: int, seed: int) -> NDArray[np.intp]:
        return site_folds(self.values.get("sites", self.values["sequences"]), count, seed)

    def account(self) -> list[str]:
        """The notes, and a sentence for each reason that rows were left out."""
        unit = "line" if self.table.source else "row"
        return self.notes + [
            f"Left out {len(lines):,} row{'s' * (len(lines) > 1)} ({reason}): "
            f"{unit}{'s' * (len(lines) > 1)} {ranges(lines)}."
            for reason, lines in self.left_out.items()
        ]


def site_folds(sites: NDArray[Any], count: int, seed: int) -> NDArray[np.intp]:
    """For each string or row of codes, its part in cross-validation. Copies of a site stay together."""
    if count == 1 or not 0 <= count <= 100:
        raise InputError(f"found {count} folds; expected 2 to 100, or 0 for no cross-validation")
    if seed < 0:
        raise InputError(f"found the seed {seed}; expected 0 or more")
    keys = sites if sites.ndim == 1 else np.ascontiguousarray(sites).view(f"V{sites.shape[1]}").ravel()
    distinct, which = np.unique(keys, return_inverse=True)
    return np.random.default_rng(seed).permutation(len(distinct))[which] % max(count, 1)


def encode(letters: str) -> Codes:
    """Base codes, with 4 for a gap and 5 for any other letter."""
    return _CODES[np.frombuffer(letters.encode("ascii", "replace"), np.uint8)]


def span(positions: Positions, length: int) -> tuple[int, int]:
    """The 0-based, half-open range of some positions."""
    text = positions if isinstance(positions, str) else "-".join(map(str, positions or (1, length)))
    match = re.fullmatch(r"\s*(\d+)-(\d+)\s*", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]) <= length:
        raise InputError(f"found the positions {text!r}; expected FIRST-LAST, within 1-{length}")
    start, stop = int(match[1]) - 1, int(match[2])
    if stop - start > MAX_WIDTH:
        raise InputError(f"found sites of {stop - start:,} bases; choose up to {MAX_WIDTH} with --positions")
    return start, stop


def ranges(numbers: ArrayLike, most: int = 8) -> str:
    """Ascending numbers as runs, such as "2, 7-9", cut short after `most` of them."""
    values = np.asarray(numbers)
    breaks = np.flatnonzero(np.diff(values) > 1)[:most] + 1
    runs = [f"{run[0]}" + f"-{run[-1]}" * (len(run) > 1) for run in np.split(values, breaks)[:most]]
    return ", ".join(runs) + (f" and {len(values) - breaks[-1]:,} more" if len(breaks) == most else "")


def as_strings(sequences: Any) -> list[str]:
    """Sequences in any form as strings. Those that are strings already keep their gaps."""
    if not isinstance(sequences, str | Mapping) and hasattr(sequences, "__len__"):
        words = sequences.tolist() if hasattr(sequences, "tolist") else sequences
        if isinstance(words, list | tuple) and words and isinstance(words[0], str):
            return list(words)
    return list(read_sequences(sequences))


def _as_table(sequences: Any, arrays: Mapping[str, Any]) -> dict[str, Any]:
    words = as_strings(sequences)
    for role, values in arrays.items():
        if np.shape(values) != (len(words),):
            found = f"{np.size(values):,} entries in {role} for {len(words):,} sequences"
            raise InputError(f"found {found}; expected one each")
    return {"sequence": words} | {role: np.asarray(values) for role, values in arrays.items()}


def _joined(table: Table, sequences: Any) -> list[str]:
    """For each row the sequence that it names, or nothing."""
    records = read_sequences(Path(sequences) if isinstance(sequences, str) else sequences)
    places = {name: place for place, name in enumerate(records.names)}
    if len(places) < len(records):
        repeated = Counter(records.names).most_common(1)[0][0]
        raise InputError(f"several sequences are named {repeated!r}; expected names that tell them apart")
    names = max(map(table.text, table.names), key=lambda cells: len(places.keys() & cells))
    if places.keys().isdisjoint(names):
        raise table.error(None, f"found no column with the sequences' names, such as {next(iter(places))!r}")
    return [records[places[name]] if name in places else "" for name in names]


def _conditions(where: Where) -> Iterable[tuple[Column, Iterable[str], bool]]:
    if isinstance(where, Mapping):
        yield from ((name, np.atleast_1d(wanted).tolist(), True) for name, wanted in where.items())
        return
    for condition in [where] if isinstance(where, str) else where or ():
        if not (match := re.fullmatch(r"(.+?)(!?)==?(.*)", condition)):
            raise InputError(f"found the condition {condition!r}; expected COLUMN=VALUE or COLUMN!=VALUE")
        yield match[1].strip(), [value.strip() for value in match[3].split(",")], not match[2]
