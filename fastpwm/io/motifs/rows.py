"""The lines of a table of numbers, however they are separated, quoted or labelled.

Databases hold thousands of tidy matrices, which `tall_block` and `bracketed_block` read whole. They give up
on anything unusual and leave it, and every error message, to the line-by-line functions.
"""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np

from fastpwm.io.motifs.source import Source, excerpt
from fastpwm.models.terms import MAX_WIDTH, Floats

_PUNCTUATION = str.maketrans('[]|";:=\N{MINUS SIGN}', "       -", "%")
_BRACKETED = re.compile(r"\n".join(rf"{base}[ \t]*\[(.*)\][ \t]*" for base in "ACGT"))
_POSITIONS = [str(position) for position in range(1, MAX_WIDTH + 1)]
_COMMA_NUMBER = re.compile(r"[-+]?\d+,\d+(?:[eE][-+]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_ONLY_DECIMAL = re.compile(r"(?<![\d,.])(?:0,\d+|\d+,(?:\d\d?|\d{4,}))(?![\d,.])")


class Row(NamedTuple):
    """The numbers on a line, and the letter before them, if any."""

    line: int
    letter: str
    values: list[float]


def split_fields(text: str) -> list[str]:
    """The cells of a line, without brackets, quotes or a trailing comment, and with decimal points."""
    fields = text.partition("#")[0].translate(_PUNCTUATION).split()
    if "," not in text:
        return fields
    # A comma is a decimal mark only where something else separates the cells.
    several = len(fields) > 1
    return [
        cell
        for field in fields
        for cell in (
            [field.replace(",", ".")] if several and _COMMA_NUMBER.fullmatch(field) else field.split(",")
        )
        if cell
    ]


def is_number(field: str) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return "_" not in field


def parse_row(source: Source, line: int, fields: list[str]) -> Row | None:
    """The row on a line, or None if the line is something else.

    A letter may come first. A consensus letter may come last, and SwissRegulon puts a number after that.
    """
    if not fields:
        return None
    letter = fields[0] if len(fields[0]) == 1 and fields[0].isalpha() else ""
    cells = fields[1:] if letter else fields
    if len(cells) > 4 and not letter:
        for tail in (-1, -2):
            if len(cells[tail]) == 1 and cells[tail].isalpha() and len(cells) + tail in (4, 5):
                cells = cells[:tail]
                break
    try:
        values = list(map(float, cells))
    except ValueError:
        return None
    text = source.lines[line - 1]
    if not values or ("_" in text and "_" in "".join(cells)):
        return None
    if "," in text:
        _refuse_unclear_comma(source, line)
    return Row(line, letter, values)


def _refuse_unclear_comma(source: Source, line: int) -> None:
    fields = source.lines[line - 1].translate(_PUNCTUATION).split()
    unclear = next(filter(_MAYBE_THOUSANDS.fullmatch, fields), None)
    if unclear and len(fields) > 1 and not _ONLY_DECIMAL.search(source.head):
        raise source.error(
            line, f"the comma in {unclear} could mark decimals or thousands; save the numbers without it"
        )


def not_a_row(source: Source, line: int) -> Exception:
    """The error for a line that should hold only numbers."""
    text = source.lines[line - 1]
    words = [field for field in split_fields(text) if not is_number(field)]
    culprit = next((word for word in words if len(word) > 1), words[-1] if words else text)
    return source.error(line, f"found {excerpt(culprit)} in a matrix; expected a number")


def counts_up(values: list[float]) -> bool:
    """Whether these could be position numbers."""
    return all(value == values[0] + step for step, value in enumerate(values)) and values[0] % 1 == 0


def tall_block(lines: list[str], *, numbered: bool = False) -> Floats | None:
    """The matrix on lines of four numbers. `numbered` lines count from 1 and may end in one more cell."""
    text = " ; ".join(lines)
    cells = text.split()
    step, extra = divmod(len(cells) + 1, len(lines) or 1)
    if (
        extra
        or step not in ((6, 7) if numbered else (5,))
        or cells[step - 1 :: step].count(";") != len(lines) - 1
    ):
        return None
    del cells[step - 1 :: step]
    if step == 7:
        del cells[5::6]
    if numbered:
        if [cell.lstrip("0") for cell in cells[::5]] != _POSITIONS[: len(lines)]:
            return None
        del cells[::5]
    values = _floats(cells, text)
    return None if values is None else values.reshape(-1, 4)


def bracketed_block(lines: list[str]) -> Floats | None:
    """The matrix on JASPAR's four lines, "A [ ... ]" to "T [ ... ]"."""
    if not (match := _BRACKETED.fullmatch("\n".join(lines))):
        return None
    a, c, g, t = map(str.split, match.groups())
    values = _floats(a + c + g + t, match.string) if 0 < len(a) == len(c) == len(g) == len(t) else None
    return None if values is None else values.reshape(4, -1).T


def _floats(cells: list[str], text: str) -> Floats | None:
    try:
        # Python would take "1_0" for 10.
        return None if "_" in text else np.fromiter(map(float, cells), np.float64, len(cells))
    except ValueError:
        return None
