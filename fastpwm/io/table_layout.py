"""From the text of a table to its columns: the separator, the header, and the line that each row is on."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, zip_longest
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastpwm.errors import FormatError
from fastpwm.io.table_cells import (
    MISSING,
    SPREADSHEET_ERRORS,
    CellKind,
    base_fraction,
    cell_kind,
    column_kind,
)

MAX_COLUMNS = 10_000
SEQUENCE_NAME = re.compile(
    r"(?:.*[ _.])?(?:seqs?|sequences?)|probe|site|read|oligo|dna|k-?mer", re.IGNORECASE
)

_SAMPLE_ROWS = 400
_BLOCK = 2**23
_SEPARATORS = "\t;,| "
_COMMENT = re.compile(rf" *(?!{'|'.join(map(re.escape, SPREADSHEET_ERRORS))})#")
_BLANK_SEPARATED = re.compile(r'"((?:[^"]|"")*)"|(\S+)')


class Layout(NamedTuple):
    """How a table is written. A space as `separator` stands for any run of blanks."""

    separator: str
    names: list[str] | None
    kinds: list[CellKind]
    first_line: int
    first_offset: int


class _Line(NamedTuple):
    number: int
    offset: int
    text: str


def find_layout(text: str, source: str, header: bool | None) -> Layout:
    """Work out the layout from the first rows. `header` says whether there is one, where the user knows."""
    lines = list(islice((line for line in _lines(text) if not _COMMENT.match(line.text)), _SAMPLE_ROWS))
    if not lines:
        raise FormatError(source, None, "found no rows; expected a table")
    if lines[0].text.startswith((">", "@")):
        raise FormatError(source, lines[0].number, "found a FASTA or FASTQ record; expected a table")
    for line in lines:  # before a huge line is split
        if len(line.text) > 100 * MAX_COLUMNS < max(map(line.text.count, _SEPARATORS)):
            raise FormatError(source, line.number, f"found more than the limit of {MAX_COLUMNS:,} columns")
    # Titles and the header come first, so the later half shows best what rows look like.
    separator = _find_separator([line.text for line in lines[len(lines) // 2 :]])
    rows = [_split(line.text, separator) for line in lines]
    body = rows[len(rows) // 2 :]
    width = max(Counter(map(len, body)).items(), key=lambda item: item[::-1])[0]
    if (widest := max(map(len, rows))) > MAX_COLUMNS:
        raise FormatError(source, None, f"found {widest:,} columns; the limit is {MAX_COLUMNS:,}")
    kinds = [column_kind(cells) for cells in zip_longest(*body, fillvalue="")]
    if {"number", "sequence"} & set(kinds):
        data = (k for k, row in enumerate(rows) if _is_data(row, kinds) or _has_like_site(row, body[0]))
        start = next(data, len(rows) // 2)
    else:
        start = next(k for k, row in enumerate(rows) if len(row) >= width) + (header is not False)
    names = None
    if header is not False and start < len(rows):
        names = _header(source, lines[:start], rows[start:], width, separator)
        names = names or _commented_header(text, lines[start], width, separator)
    if header and not names and start < len(rows):
        names, start = rows[start], start + 1
    if start == len(rows):
        raise FormatError(source, lines[-1].number, "found no rows of sequences or numbers; expected a table")
    if names:
        width = len(names)
    elif separator != " ":  # the last cells may be empty in most rows
        counts = Counter(len(_cells(line.text, separator)) for line in lines[start:])
        width = max(width, min(counts.most_common(1)[0][0], max(map(len, rows[start:]))))
    kinds = [kinds[k] if k < len(kinds) else "missing" for k in range(width)]
    return Layout(separator, names, kinds, lines[start].number, lines[start].offset)


def _lines(text: str) -> Iterator[_Line]:
    """The lines that hold anything besides separators."""
    for number, match in enumerate(re.finditer(r"^.*", text, re.MULTILINE), 1):
        if match[0].strip(' \t,;|"\xa0\x1a'):
            yield _Line(number, match.start(), match[0])


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return [quoted or bare for quoted, bare in _BLANK_SEPARATED.findall(line)]
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:  # a sequence beyond the csv module's limit on the length of a cell
        return [cell.strip('" ') for cell in line.split(separator)]


def _split(line: str, separator: str) -> list[str]:
    cells = [cell.strip() for cell in _cells(line, separator)]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _find_separator(lines: list[str]) -> str:
    """The separator that yields most numbers and sequences, and least other text."""
    lines = lines[-50:]
    merit, regular = {}, {}
    text = "\n".join(lines)
    for separator in ";,":  # tabs that only ever follow one of these just align the cells
        if f"{separator}\t" in text and not re.search(rf"[^{separator}\t ] *\t", text):
            return separator
    for separator in _SEPARATORS:
        rows = [_cells(line, separator) for line in lines]
        if 2 * sum(len(row) > 1 for row in rows) >= len(rows):
            worth = {"number": 1, "sequence": 1, "missing": 0, "text": -1}
            merit[separator] = sum(worth[cell_kind(cell)] for row in rows for cell in row[:MAX_COLUMNS])
            regular[separator] = len(set(map(len, rows))) == 1
    if "\t" in merit and (regular["\t"] or not regular.get(" ")):
        mixed = regular.get(" ") and any(
            {cell_kind(word) for word in cell.split()} == {"sequence", "number"}
            for cell in _cells(lines[-1], "\t")
        )
        return " " if mixed else "\t"
    if "\t" in merit:
        return " "
    return max(merit, key=lambda separator: merit[separator], default="\t")


def _is_data(row: list[str], kinds: list[CellKind]) -> bool:
    if len(row) > 3 and not row[0] and row[1:] == [str(k) for k in range(1, len(row))]:
        return False
    typed = [(cell, kind) for cell, kind in zip(row, kinds, strict=False) if kind in ("number", "sequence")]
    # A row with a sequence is data even if a cell is wrong, which is then reported and not taken for a name.
    if any(kind == "sequence" and len(cell) >= 6 and base_fraction(cell) >= 0.8 for cell, kind in typed):
        return True
    fits = [cell_kind(cell) == kind for cell, kind in typed if cell_kind(cell) != "missing"]
    if fits and all(fits):
        return len(row) >= min(2, len(kinds))
    # So is a full row with its numbers in place, unless they name the columns, as in "sequence 0 1 2".
    numbers = [cell for cell, kind in typed if kind == "number"]
    if len(row) < len(kinds) or set(map(cell_kind, numbers)) != {"number"}:
        return False
    rounds = len(numbers) > 1 and numbers in ([str(k + j) for k in range(len(numbers))] for j in (0, 1))
    return not (rounds or row[0].endswith(":") or any(map(SEQUENCE_NAME.fullmatch, row)))


def _has_like_site(row: list[str], example: list[str]) -> bool:
    """A short site could be a name, such as "tag", unless the data have its length and letter case."""
    return any(
        len(cell) == len(site) > 1 and re.fullmatch("[ACGTU]+|[acgtu]+", cell + site)
        for cell, site in zip(row, example, strict=False)
    )


def _header(
    source: str, above: list[_Line], data: list[list[str]], width: int, separator: str
) -> list[str] | None:
    """The names among the lines above the data: the last of the fullest lines that are wide enough."""
    rows = [_split(line.text, separator) for line in above]
    if separator == " ":  # names may hold single spaces where the columns are aligned
        aligned = [re.split(r"\s{2,}|\t", line.text.strip()) for line in above]
        rows = [row if len(row) <= width else wide for row, wide in zip(rows, aligned, strict=True)]
    if rows and len(rows[-1]) == width - 1 > 1 and len(_cells(above[-1].text, separator)) == width:
        rows[-1].append("")  # the last column has no name
    if fitting := [row for row in rows if len(row) >= width]:
        return max(reversed(fitting), key=lambda row: sum(map(bool, row[:width])))
    if not rows:
        return None
    names = rows[-1]
    named = any(map(SEQUENCE_NAME.fullmatch, names))
    labels = [row[0] for row in data if len(row) >= width]
    if separator != "," and len(names) == width - 1 and len(set(labels)) == len(labels):
        # R writes no name above its row labels.
        counted = labels[:3] == ["1", "2", "3"][: len(labels)]
        if counted or (len(names) > 1 and not (named and cell_kind(labels[0]) == "sequence")):
            return ["", *names]
    if named and len(names) > 1:
        hint = " (a number with a comma needs quotes)" if separator == "," else ""
        problem = f"found {len(names)} names above rows of {width} values; expected a name for each{hint}"
        raise FormatError(source, above[-1].number, problem)
    return None


def _commented_header(text: str, first: _Line, width: int, separator: str) -> list[str] | None:
    """The names in a line such as "#sequence count" just above the data."""
    line = text[: first.offset].rstrip().rpartition("\n")[2]
    names = _split(line.lstrip("# "), separator)
    plausible = (separator == "\t" and width > 1) or any(map(SEQUENCE_NAME.fullmatch, names))
    commented_row = any(cell_kind(name) == "number" for name in names)
    return names if _COMMENT.match(line) and len(names) == width and plausible and not commented_row else None


def read_columns(
    text: str, source: str, layout: Layout, *, as_text: bool
) -> tuple[list[NDArray[Any]], NDArray[Any]]:
    """Each column as an array of numbers or of strings, and each row's line number.

    With `as_text`, no cell becomes a number yet.
    """
    pieces: list[list[NDArray[Any]]] = [[] for _ in range(len(layout.kinds) + 1)]
    start, line = layout.first_offset, layout.first_line
    while start < len(text):
        end = text.find("\n", start + _BLOCK) + 1 or len(text)
        if text.count('"', start, end) % 2:  # the cut may lie inside a quoted cell
            end = len(text)
        block = text[start:end]
        for piece, values in zip(pieces, _read_block(block, source, line, layout, as_text), strict=True):
            piece.append(values)
        start, line = end, line + block.count("\n")
    columns = [np.concatenate(pieces.pop(0)) for _ in range(len(pieces))]
    return columns[:-1], columns[-1]


def _read_block(block: str, source: str, line: int, layout: Layout, as_text: bool) -> list[NDArray[Any]]:
    """The columns of some whole lines, and last their line numbers."""
    import pandas as pd

    separator, width = layout.separator, len(layout.kinds)
    if "\0" in block:
        raise FormatError(
            source, line + block.count("\n", 0, block.index("\0")), "found binary data in a table"
        )
    if "#" in block or any(f"{end}\n" in block for end in (separator, " ", "\t")) or block[-1] != "\n":
        ends = separator + " \t\xa0\x1a"
        block = "\n".join(["" if _COMMENT.match(row) else row.rstrip(ends) for row in block.split("\n")])
    numeric = [kind == "number" and not as_text for kind in layout.kinds]
    missing = [spelling for word in MISSING for spelling in (word, word.lower())] + ["NaN", "None"]
    try:
        frame = pd.read_csv(
            # A first row of the right width stops pandas from taking surplus cells for an index.
            io.BytesIO(f"{separator.join('0' * width)}\n{block}".encode()),
            sep=r"\s+" if separator == " " else separator,
            header=None,
            dtype={k: object for k in range(width) if not numeric[k]},
            na_values={k: missing for k in range(width) if numeric[k] and separator != " "},
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        raise _explained(str(error), source, line, separator) from None
    columns = [frame[k].to_numpy()[1:] for k in range(width)]
    lines = np.arange(line, line + len(frame) - 1, dtype=np.int32)
    if len(lines) != block.count("\n") + (not block.endswith("\n")) and '"' in block:
        lines = _allow_for_line_breaks(columns, lines, source, layout)
    empty = [column == "" if column.dtype == object else column != column for column in columns]
    kept = ~np.all(empty, axis=0)
    if separator == " " and (short := empty[-1] & kept).any():
        # With blanks between cells, nothing shows which one is absent, unless it is written as "".
        for number in lines[short].tolist()[:100]:
            if (found := len(_cells(block.split("\n")[number - line], " "))) < width:
                raise FormatError(source, number, f"found {found} values; expected {width} (NA if missing)")
    return [_compact(column[kept]) for column in (*columns, lines)]


def _compact(column: NDArray[Any]) -> NDArray[Any]:
    small = column.dtype.kind == "i" and len(column) and column.min() >= -(2**31) and column.max() < 2**31
    return column.astype(np.int32) if small else column


def _allow_for_line_breaks(
    columns: list[NDArray[Any]], lines: NDArray[Any], source: str, layout: Layout
) -> NDArray[Any]:
    breaks = np.zeros(len(lines), np.int32)
    for column in columns:
        for row, cell in enumerate(column.tolist() if column.dtype == object else []):
            if isinstance(cell, str) and "\n" in cell:
                if any(
                    _is_data(_split(part, layout.separator), layout.kinds) for part in cell.split("\n")[1:]
                ):
                    raise FormatError(source, int(lines[row] + breaks[:row].sum()), _OPEN_QUOTE)
                breaks[row] += cell.count("\n")
    return lines + breaks.cumsum(dtype=np.int32) - breaks


_OPEN_QUOTE = "a quotation mark opens a cell that runs on into later rows; expected it to be closed"


def _explained(message: str, source: str, line: int, separator: str) -> FormatError:
    if match := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", message):
        hint = " (a number with a comma needs quotes)" if separator == "," else ""
        return FormatError(
            source, line + int(match[2]) - 2, f"found {match[3]} values; expected {match[1]}{hint}"
        )
    if match := re.search(r"EOF inside string starting at row (\d+)", message):
        return FormatError(source, line + int(match[1]) - 1, _OPEN_QUOTE)
    return FormatError(source, None, f"cannot be read as a table ({' '.join(message.split())})")
