"""One line of a table of numbers, however it is separated, quoted or labelled."""

from __future__ import annotations

import re
from typing import NamedTuple

from fastpwm.io.motifs.source import Source, excerpt

_PUNCTUATION = str.maketrans('[]|";:=\N{MINUS SIGN}', "       -")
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
