"""Dinucleotide matrices: HOCOMOCO's dpcm and dpwm, and MOODS's adm."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastpwm.io.files import uncompressed_name
from fastpwm.io.motifs.rows import Row, counts_up, is_number, not_a_row, parse_row, split_fields
from fastpwm.io.motifs.source import BITS_PER_UNIT, Source
from fastpwm.models.dinucleotide import DINUCLEOTIDES, DinucleotideMotif
from fastpwm.models.motif import DEFAULT_SITES
from fastpwm.models.terms import BASES, Floats

_SUFFIXES = (".dpcm", ".dpwm", ".dipcm", ".dipwm", ".di", ".adm")
_ADM_LABEL = re.compile(r"ADM_(?:DI|MONO)_?([ACGT]*)", re.IGNORECASE)


@dataclass
class _Block:
    """A matrix as it stands in the file. A row's `letter` is its base or dinucleotide, if it names one."""

    title: str = ""
    columns: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)

    @property
    def is_chain(self) -> bool:
        lengths = [len(row.values) for row in self.rows]
        labelled = any(len(row.letter) == 1 for row in self.rows)
        return len(lengths) > 16 and (labelled or (len(lengths) == 20 and lengths[16] == lengths[15] + 1))


def recognises(source: Source) -> bool:
    if "ADM_DI" in source.head.upper():
        return True
    lines = source.head.split("\n", 300)[:-1] if source.head.count("\n") > 300 else source.head.split("\n")
    block = next(_blocks(Source(source.head), lines, strict=False), None)
    if not block:
        return False
    rows = block.rows
    if block.columns or all(len(row.letter) == 2 for row in rows[:16]):
        return True
    if any(row.letter for row in rows[:4]):
        return False
    if block.is_chain and not any(row.letter for row in rows):
        return True
    if 2 * sum(len(row.values) == 16 for row in rows) <= len(rows):
        return False
    # Rows of 16 in fours are ordinary matrices of 16 positions, one row for each base.
    breaks = [k for k in range(1, len(rows)) if rows[k].line > rows[k - 1].line + 1]
    in_fours = len(rows) <= 4 or breaks == list(range(4, len(rows), 4)) or counts_up(rows[0].values)
    return not in_fours or uncompressed_name(source.name).suffix.lower() in _SUFFIXES


def parse(source: Source) -> list[DinucleotideMotif]:
    motifs = []
    for block in _blocks(source, source.lines, strict=True):
        label, name = [*block.title.split(None, 1), "", ""][:2]
        chain = block.is_chain or "ADM_DI" in source.lines[block.rows[0].line - 1].upper()
        values, kind, initial = _chain(source, block) if chain else _matrix(source, block)
        with source.at(block.rows[0].line, label):
            motifs.append(
                DinucleotideMotif(values, kind, initial=initial, id=label or source.stem, name=name)
            )
    if not motifs:
        raise source.error(None, "found no matrix; expected rows of 16 numbers, for AA, AC ... TT")
    return motifs


def _blocks(source: Source, lines: Iterable[str], *, strict: bool) -> Iterator[_Block]:
    """The matrices of a file. Unless `strict`, a damaged row is passed over."""
    block = _Block()
    for number, text in enumerate(lines, 1):
        if not (fields := split_fields(text)):
            continue
        words = [word.upper() for word in fields]
        titled = fields[0].startswith(">")
        if sorted(words[-16:]) == list(DINUCLEOTIDES):
            if block.rows:
                yield block
                block = _Block()
            block.columns = words[-16:]
        elif not titled and (row := _row(source, number, words)):
            block.rows.append(row)
        elif not titled and len(fields) > 4 and 2 * sum(map(is_number, fields)) > len(fields):
            if strict:
                raise not_a_row(source, number)
        else:
            if block.rows:
                yield block
                block = _Block()
            block.title = text.strip(' \t,;"').lstrip("> ")
    if block.rows:
        yield block
    elif block.title and strict:
        raise source.error(None, f"found no matrix after {block.title[:50]!r}; expected rows of 16 numbers")


def _row(source: Source, line: int, words: list[str]) -> Row | None:
    label = words[0] if words[0] in (*DINUCLEOTIDES, *BASES) else ""
    cells = words[1:] if label else words
    for index, word in enumerate(cells[-2:], max(len(cells) - 2, 0)):
        if match := _ADM_LABEL.fullmatch(word):
            label, cells = match[1] + "".join(cells[index + 1 :]), cells[:index]
            break
    row = parse_row(source, line, cells)
    return row and row._replace(letter=label or row.letter)


def _table(source: Source, rows: list[Row], width: int, labels: Iterable[str] = ()) -> Floats:
    """Rows of one length as an array, in the order of `labels` if they are labelled."""
    for row in rows:
        if len(row.values) != width:
            raise source.error(row.line, f"found {len(row.values)} values in this row; expected {width}")
    if any(row.letter for row in rows):
        rows = sorted(rows, key=lambda row: row.letter)
        if [row.letter for row in rows] != list(labels):
            expected = ", ".join(labels) or "none"
            raise source.error(rows[0].line, f"the rows' labels are wrong or incomplete; expected {expected}")
    return np.array([row.values for row in rows])


def _chain(source: Source, block: _Block) -> tuple[Floats, Any, Floats]:
    if len(block.rows) != 20:
        raise source.error(
            block.rows[-1].line, f"found {len(block.rows)} rows; expected 16 of dinucleotides and 4 of bases"
        )
    steps = _table(source, block.rows[:16], len(block.rows[0].values), DINUCLEOTIDES).T
    first = _table(source, block.rows[16:], len(steps) + 1, BASES)[:, 0]
    if 1.001 < max(steps.max(), first.max()) < 1e300 and first.sum() > 0:  # counts, which MOODS also accepts
        totals = steps.reshape(-1, 4).sum(axis=1).repeat(4).reshape(steps.shape)
        steps, first = steps / np.where(totals > 0, totals, 1), first / first.sum()
    return steps, "probabilities", first


def _matrix(source: Source, block: _Block) -> tuple[Floats, Any, None]:
    rows = block.rows
    if rows[0].letter:
        values = _table(source, rows, len(rows[0].values), DINUCLEOTIDES).T
    else:
        numbered = len(rows[0].values) == 17 and counts_up([row.values[0] for row in rows])
        values = _table(source, rows, 16 + numbered)[:, -16:]
        values = values[:, np.argsort(block.columns)] if block.columns else values
    if source.kind not in (None, "counts", "probabilities", "log-odds"):
        raise source.error(None, f"a dinucleotide matrix holds counts or log-odds, not {source.kind}")
    if source.kind == "log-odds" or (source.kind is None and (values < 0).any()):
        return values * BITS_PER_UNIT[source.log_base or "e"], "log-odds", None
    frequencies = source.kind != "counts" and np.allclose(values.sum(axis=1), 1, atol=0.02)
    return values * (DEFAULT_SITES if frequencies else 1), "counts", None
