"""What the cells of an assay table mean: sequences, missing values, and numbers in any locale."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np

from fastpwm.models.terms import Floats

CellKind = Literal["missing", "number", "sequence", "text"]

SPREADSHEET_ERRORS = ("#N/A", "#NV", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!")
#: In capitals; any letter case is accepted.
MISSING = frozenset(
    {"", "NA", "N/A", "N.A.", "<NA>", "NAN", "-NAN", "NULL", "NONE", "ND", "N.D.", "MISSING", "\\N"}
    | {".", "-", "--", "?", "\N{EN DASH}", "\N{EM DASH}", *SPREADSHEET_ERRORS}
)
#: IUPAC codes and gaps.
SEQUENCE_LETTERS = "ACGTUNRYSWKMBDHVacgtunryswkmbdhv.-"

# Spaces and apostrophes can only group thousands.
_GROUPING = re.compile("(?<=\\d)[ '\u2019\xa0\u2009\u202f](?=\\d{3}(?!\\d))")
_NUMBER = re.compile(r"[-+]?(?:[.,]?\d[\d.,]*(?:e[-+]?\d+)?|inf|infinity)", re.IGNORECASE)
_ACCOUNTANTS_MINUS = re.compile(r"(?<![^\0])(?:\((\d[\d.,]*)\)|(\d[\d.,]*)-)(?![^\0])")
_OTHER = {".": ",", ",": "."}
_GROUPED = {mark: rf"[-+]?[1-9]\d{{0,2}}(?:\{mark}\d{{3}})" for mark in _OTHER}
#: For each decimal mark: a number whose thousands are grouped by the other mark.
_WITH_THOUSANDS = {mark: re.compile(rf"{_GROUPED[other]}+(?:\{mark}\d*)?") for mark, other in _OTHER.items()}
#: For each decimal mark: a line that makes sense with no other.
_PROOF = {
    mark: re.compile(
        rf"^(?:(?!{_GROUPED[mark]}$)[-+]?\d*\{mark}\d+(?:[eE][-+]?\d+)?"
        rf"|{_GROUPED[other]}+(?:\{other}\d{{3}}|\{mark}\d+))$",
        re.MULTILINE,
    )
    for mark, other in _OTHER.items()
}
UNCLEAR = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def tidy_number(text: str) -> str:
    """NUL-separated cells with a leading minus sign, and no spaces or apostrophes between digits."""
    text = _GROUPING.sub("", text).replace("\N{MINUS SIGN}", "-")
    if "(" in text or "-\0" in text or text.endswith("-"):
        text = _ACCOUNTANTS_MINUS.sub(r"-\1\2", text)
    return text


def base_fraction(cell: str) -> float:
    """The share of a cell's characters, gaps aside, that are A, C, G, T, U or N."""
    letters = cell[:200].upper().replace("-", "").replace(".", "")
    return sum(map(letters.count, "ACGTUN")) / max(len(letters), 1)


def cell_kind(cell: str) -> CellKind:
    cell = cell.strip()
    if cell.upper() in MISSING:
        return "missing"
    if not cell.strip(SEQUENCE_LETTERS) and base_fraction(cell) >= 0.7:
        return "sequence"
    return "number" if _NUMBER.fullmatch(tidy_number(cell)) else "text"


def column_kind(cells: Iterable[str]) -> CellKind:
    """What most of the cells hold, missing ones aside."""
    kinds = Counter(map(cell_kind, cells))
    del kinds["missing"]
    return max(kinds, key=lambda kind: (kinds[kind], kind != "text"), default="missing")


def proven_marks(cells: Sequence[str]) -> list[str]:
    """The decimal marks that some tidy cell cannot be read without."""
    text = "\n".join(cells)
    return [mark for mark, proof in _PROOF.items() if proof.search(text)]


def parse_numbers(cells: Sequence[str], decimal: str) -> tuple[Floats, list[int]]:
    """The values of tidy cells, NaN where missing, and the indices of cells that are not numbers."""
    other, grouped = _OTHER[decimal], _WITH_THOUSANDS[decimal]
    values, wrong = [], []
    for index, cell in enumerate(cells):
        if other in cell and grouped.fullmatch(cell):
            cell = cell.replace(other, "")
        try:
            if other in cell or "_" in cell:
                raise ValueError(cell)
            values.append(float(cell.replace(decimal, ".")))
        except ValueError:
            values.append(value := {"TRUE": 1.0, "FALSE": 0.0}.get(cell.upper(), math.nan))
            if math.isnan(value) and cell.upper() not in MISSING:
                wrong.append(index)
    return np.array(values, dtype=np.float64), wrong
