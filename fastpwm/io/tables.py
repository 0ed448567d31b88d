"""The tables that assays produce: sequences beside numbers, however they were saved."""

from __future__ import annotations

import math
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastpwm.errors import FormatError, InputError
from fastpwm.io.files import PathLike, display_name, open_output, read_text
from fastpwm.io.table_cells import (
    MISSING,
    SEQUENCE_LETTERS,
    UNCLEAR,
    CellKind,
    column_kind,
    parse_numbers,
    proven_marks,
    tidy_number,
)
from fastpwm.io.table_layout import SEQUENCE_NAME, find_layout, read_columns
from fastpwm.models.terms import Floats

#: A column's name, in any letter case, or its number counted from 1.
Column = str | int

_ROWS_AT_ONCE = 2**16


def read_table(
    table: PathLike | Table | Any, *, header: bool | None = None, decimal: str | None = None
) -> Table:
    """Read a table of an assay.

    Parameters
    ----------
    table : path, DataFrame, or mapping of name to column
        A file may be compressed, or "-" for standard input. Its separator is found from its content.
        Comment lines, titles and empty rows are passed over.
    header : bool, optional
        Whether the first row names the columns. By default its content decides.
    decimal : "." or ",", optional
        The decimal mark. By default the numbers decide, and it is an error if they cannot.
    """
    if decimal not in (None, ".", ","):
        raise InputError(f"found the decimal mark {decimal!r}; expected '.' or ','")
    if isinstance(table, Table):
        return table
    if not isinstance(table, str | os.PathLike):
        return _from_frame(table, decimal)
    source, text = display_name(table), read_text(table)
    layout = find_layout(text, source, header)
    # Where commas may mark decimals, "1.234" may be a thousand or more, so the text has to be kept.
    comma = r'"[-+\d.]*,\d+"' if layout.separator == "," else r",\d"
    european = layout.separator == ";" or re.compile(comma).search(text, layout.first_offset, 2**20)
    columns, lines = read_columns(text, source, layout, as_text=decimal == "," or bool(european))
    names = _unique_names(layout.names or [""] * len(columns))
    return Table(source, dict(zip(names, columns, strict=True)), lines, bool(layout.names), decimal)


def _from_frame(content: Any, decimal: str | None) -> Table:
    import pandas as pd

    try:
        frame = pd.DataFrame(content)
    except (TypeError, ValueError) as error:
        raise InputError(f"expected a path, a DataFrame or a mapping of equal columns ({error})") from None
    if frame.empty:
        raise InputError("the table has no rows")
    named = not isinstance(frame.columns, pd.RangeIndex)
    if not pd.api.types.is_integer_dtype(frame.index):  # such as sequences used as the index
        frame = frame.reset_index(allow_duplicates=True)
    names = _unique_names([str(name).strip() if named else "" for name in frame.columns])
    columns = {}
    for name, (_, values) in zip(names, frame.items(), strict=True):
        if pd.api.types.is_numeric_dtype(values):
            columns[name] = values.to_numpy(np.float64, na_value=np.nan)
        else:
            columns[name] = values.astype(object).where(values.notna(), "").to_numpy()
    return Table("", columns, np.arange(1, len(frame) + 1), named, decimal)


def _unique_names(names: Sequence[str]) -> list[str]:
    """A column with no name goes by its number, and a repeated name gains the number."""
    names = [name or str(number) for number, name in enumerate(names, 1)]
    uses = Counter(names)
    return [name if uses[name] == 1 else f"{name} ({number})" for number, name in enumerate(names, 1)]


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Columns that are converted, and checked, when asked for. `read_table` makes one.

    Attributes
    ----------
    source : str
        How messages refer to the file; empty for a DataFrame.
    lines : array of int
        The line of the file that each row came from; for a DataFrame, its row counted from 1.
    has_header : bool
        Without a header, the columns are named "1", "2" and so on.
    """

    source: str
    _columns: dict[str, NDArray[Any]]
    lines: NDArray[np.integer]
    has_header: bool
    _decimal: str | None = None
    _kinds: dict[str, CellKind] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self._kinds:  # rows taken from a table keep its kinds
            self._kinds.update({name: column_kind(self._sample(name)) for name in self._columns})

    def __len__(self) -> int:
        return len(self.lines)

    def __repr__(self) -> str:
        return f"<Table of {len(self):,} rows: {_listed(self.names)}>"

    @property
    def names(self) -> list[str]:
        return list(self._columns)

    def error(self, row: int | None, problem: str) -> InputError:
        """An error that names the file, and the line of a 0-based row."""
        line = None if row is None else int(self.lines[row])
        if self.source:
            return FormatError(self.source, line, problem)
        return InputError(problem if line is None else f"row {line} of the table: {problem}")

    def find(self, *names: str) -> str | None:
        """The column with the first of these names that the table has, whatever its case and punctuation."""
        for name in names:
            for form in (str, str.casefold, _bare):
                matches = [own for own in self._columns if form(own) == form(name)]
                if len(matches) == 1:
                    return matches[0]
        return None

    def column(self, column: Column) -> str:
        """The name of a column that must exist. Text is tried as a name before it is tried as a number."""
        if isinstance(column, str) and (name := self.find(column)):
            return name
        if str(column).isdecimal() and 1 <= int(column) <= len(self._columns):
            return self.names[int(column) - 1]
        there = f"the columns are {_listed(self.names)}"
        if not self.has_header:
            there = f"there is no header, so give a number from 1 to {len(self._columns)}"
        raise self.error(None, f"found no column {column!r}; {there}")

    def sequence_column(self, column: Column | None = None) -> str:
        """The given column, or else the one that holds DNA or RNA."""
        if column is not None:
            return self.column(column)
        found = [name for name, kind in self._kinds.items() if kind == "sequence"]
        if not found:
            row = [cell for values in self._columns.values() for cell in _as_text(values[:1])]
            first = _listed([repr(cell[:20]) for cell in row[:8]])
            raise self.error(None, f"found no column of DNA sequences; the first row starts {first}")
        # A linker is the same in every row, and a single letter is a label.
        for fits in (
            lambda name: len(set(self._sample(name))) > 1,
            lambda name: max(map(len, self._sample(name)), default=0) > 1,
            SEQUENCE_NAME.fullmatch,
            lambda name: name.lower() in ("sequence", "seq"),
        ):
            found = list(filter(fits, found)) or found
        if len(found) > 1:
            raise self.error(None, f"the columns {_listed(found)} all hold sequences; say which to use")
        return found[0]

    def numeric_columns(self) -> list[str]:
        """The columns that hold mostly numbers, except the nameless row labels that R and pandas write."""
        names = [name for name, kind in self._kinds.items() if kind == "number"]
        labels = self.has_header and self.names[0] == "1" and self.names[1:2] != ["2"]
        return [name for name in names if not (labels and name == "1")]

    def numeric_column(self, column: Column | None = None) -> str:
        """The given column, or else the only one that holds numbers."""
        if column is not None:
            return self.column(column)
        if len(found := self.numeric_columns()) == 1:
            return found[0]
        if found:
            raise self.error(None, f"the columns {_listed(found)} all hold numbers; say which to use")
        raise self.error(None, f"found no column of numbers; the columns are {_listed(self.names)}")

    def text(self, column: Column) -> list[str]:
        """The cells of a column, without surrounding blanks."""
        return _as_text(self._columns[self.column(column)])

    def has_sequence(self, column: Column | None = None) -> NDArray[np.bool_]:
        """Which rows hold IUPAC letters and gaps, and not a missing value or, say, a total."""
        return _are_sequences(self.text(self.sequence_column(column)))

    def sequences(self, column: Column | None = None) -> list[str]:
        """The sequences as written. Every row must have one; `take(has_sequence())` leaves out the rest."""
        cells = self.text(name := self.sequence_column(column))
        if not (good := _are_sequences(cells)).all():
            raise self._wrong(name, int(good.argmin()), "a DNA sequence")
        return cells

    def numbers(self, column: Column | None = None) -> Floats:
        """A column as floats, with NaN where a value is missing. TRUE and FALSE are 1 and 0."""
        return self._numbers(self.numeric_column(column), whole=False)

    def counts(self, column: Column | None = None) -> Floats:
        """A column of whole numbers from 0, as floats, with NaN where a value is missing."""
        values = self._numbers(name := self.numeric_column(column), whole=True)
        if (wrong := (values < 0) | np.isinf(values) | (values > np.floor(values))).any():
            raise self._wrong(name, int(wrong.argmax()), "a count: a whole number that is not negative")
        return values

    def take(self, rows: ArrayLike | slice) -> Table:
        """Some of the rows, by mask, indices or slice. They keep their line numbers."""
        chosen: Any = rows if isinstance(rows, slice) else np.asarray(rows)
        columns = {name: values[chosen] for name, values in self._columns.items()}
        return replace(self, _columns=columns, lines=self.lines[chosen])

    def matches(self, column: Column, values: str | Iterable[str]) -> NDArray[np.bool_]:
        """Which rows hold one of `values`. Letter case counts only for a value that occurs as given."""
        cells = self.text(column)
        present, wanted = set(cells), set()
        for value in [values] if isinstance(values, str) else map(str, values):
            same = {value} & present or {cell for cell in present if cell.casefold() == value.casefold()}
            if not same:
                problem = f"no row has {value!r} in column {self.column(column)}"
                raise self.error(None, f"{problem}; it holds {_listed(sorted(present))}")
            wanted |= same
        return np.array([cell in wanted for cell in cells], dtype=bool)

    def to_pandas(self) -> Any:
        """A DataFrame indexed by line, in which the columns that hold numbers are floats."""
        import pandas as pd

        columns = {n: self.numbers(n) if k == "number" else self.text(n) for n, k in self._kinds.items()}
        return pd.DataFrame(columns, index=pd.Index(self.lines, name="line"))

    def _sample(self, name: str) -> list[str]:
        return _as_text(self._columns[name][:: max(len(self) // 1000, 1)])

    def _wrong(self, name: str, row: int, expected: str) -> InputError:
        cell = _as_text(self._columns[name][row : row + 1])[0]
        found = repr(cell if len(cell) <= 70 else cell[:67] + "...") if cell else "nothing"
        return self.error(row, f"found {found} in column {name}; expected {expected}")

    def _numbers(self, name: str, *, whole: bool) -> Floats:
        import pandas as pd

        if (column := self._columns[name]).dtype != object:
            return column.astype(np.float64)
        rows, distinct = pd.factorize(column, use_na_sentinel=False)
        cells = _tidy(_as_text(distinct))
        mark = self._decimal or self._decimal_mark(name, cells, rows, whole)
        values, wrong = parse_numbers(cells, mark)
        if wrong:
            expected = "a number" if mark == "." else "a number with a decimal comma"
            raise self._wrong(name, int((rows == wrong[0]).argmax()), expected)
        return values[rows]

    def _decimal_mark(self, name: str, cells: list[str], rows: NDArray[Any], whole: bool) -> str:
        """What the column itself proves; failing that, what the other columns or the kind of value imply."""
        if len(marks := proven_marks(cells)) == 2:  # the rarer one is then reported as wrong
            return max(marks, key="".join(cells).count)
        unclear = [] if marks else [k for k, cell in enumerate(cells) if UNCLEAR.fullmatch(cell)]
        if not unclear:
            return marks[0] if marks else "."
        seen, other = (",", ".") if "," in cells[unclear[0]] else (".", ",")
        # Many values with exactly three decimals, beside others with none, are thousands.
        if whole or (len(unclear) >= 20 and any(len(cell) == 3 and cell.isdecimal() for cell in cells)):
            return other if seen == "," or self._marks_elsewhere() != ["."] else "."
        if len(marks := self._marks_elsewhere()) == 1:
            return marks[0]
        if seen == ".":
            return "."
        raise self.error(
            int((rows == unclear[0]).argmax()),
            f"the comma in {cells[unclear[0]]} (column {name}) could mark decimals or thousands; "
            "save the numbers without it, or give the decimal mark",
        )

    def _marks_elsewhere(self) -> list[str]:
        return proven_marks(_tidy([cell for name in self.numeric_columns() for cell in self._sample(name)]))


def _bare(name: str) -> str:
    return re.sub(r"[\s_.-]", "", name.casefold())


def _listed(items: Sequence[str]) -> str:
    shown = ", ".join(" ".join(item.split())[:60] for item in items[:40])
    return shown + (f" and {len(items) - 40:,} more" if len(items) > 40 else "")


def _tidy(cells: list[str]) -> list[str]:
    return tidy_number("\0".join(cells)).split("\0") if cells else []


def _as_text(values: NDArray[Any]) -> list[str]:
    return [cell.strip() if isinstance(cell, str) else _cell_text(cell) for cell in values.tolist()]


def _cell_text(cell: Any) -> str:
    if isinstance(cell, float):
        return "" if math.isnan(cell) else repr(float(cell)).removesuffix(".0")
    return cell.decode(errors="replace").strip() if isinstance(cell, bytes) else str(cell)


def _are_sequences(cells: list[str]) -> NDArray[np.bool_]:
    good, letters = np.ones(len(cells), dtype=bool), SEQUENCE_LETTERS.encode()
    for start in range(0, len(cells), _ROWS_AT_ONCE):
        part = cells[start : start + _ROWS_AT_ONCE]
        if min(map(len, part)) <= 4 or "".join(part).encode(errors="replace").translate(None, letters):
            good[start : start + len(part)] = [
                not cell.strip(SEQUENCE_LETTERS) and cell.upper() not in MISSING for cell in part
            ]
    return good


def write_table(path: PathLike | None, columns: Mapping[str, Any] | Any, *, digits: int = 8) -> None:
    """Write columns, given by name or as a DataFrame, as tab-separated text under a header.

    Floats get `digits` significant digits, and NaN and None become NA. In text, a tab or line break is
    written as \\t, \\n or \\r, and a cell that starts with # or a quotation mark is quoted.
    """
    named = [(str(name), c if isinstance(c, list | tuple) else np.asarray(c)) for name, c in columns.items()]
    if len(lengths := {len(values) for _, values in named}) != 1:
        raise InputError(f"found columns of lengths {sorted(lengths)}; expected one length")
    with open_output(path) as stream:
        stream.write(("\t".join(_written([name for name, _ in named], digits)) + "\n").encode())
        for start in range(0, lengths.pop(), _ROWS_AT_ONCE):
            parts = [_written(values[start : start + _ROWS_AT_ONCE], digits) for _, values in named]
            stream.write(
                ("\n".join(map("\t".join, zip(*parts, strict=True))) + "\n").encode(errors="replace")
            )


_UNSAFE = re.compile('[\x00-\x1f\x85\u2028\u2029"#]')


def _written(values: Any, digits: int) -> list[str]:
    spec = f".{digits}g"
    cells = [
        "NA" if cell is None or cell != cell else format(cell, spec) if isinstance(cell, float) else str(cell)
        for cell in (values.tolist() if isinstance(values, np.ndarray) else values)
    ]
    return list(map(_escaped, cells)) if _UNSAFE.search("".join(cells)) else cells


def _escaped(cell: str) -> str:
    cell = _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), cell)
    return '"' + cell.replace('"', '""') + '"' if cell.lstrip().startswith(('"', "#")) else cell
