"""The reads of a SELEX experiment, from one file per round or from tables of counts."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastpwm.errors import FormatError, InputError
from fastpwm.io.fasta import FastaSource, first_content
from fastpwm.io.files import Input, PathLike
from fastpwm.io.inputs import as_source, read_sequences
from fastpwm.io.tables import Column, Table, read_table
from fastpwm.sequences.barcodes import Barcode
from fastpwm.sequences.chunks import PIECE_SIZE, UNKNOWN, Source
from fastpwm.sequences.encoded import Sequences
from fastpwm.sequences.rounds import MAX_LENGTH, MAX_ROUND, Batch, Rounds

MAX_COUNT = 10**12

_ROUND_NAME = re.compile(r"(?:r|round|cycle)[ _.-]?(\d+)|input|library", re.IGNORECASE)
_PLAIN_HEADER = re.compile(rb"seq(?:uence)?(?:[\t,][a-z][\w.]*)+\r?\n", re.IGNORECASE)
_TO_BLANKS = bytes.maketrans(b",", b" ")
_TO_CODES = bytes.maketrans(b"ACGTN\n", bytes(range(6)))


class _Part(NamedTuple):
    """One input: a name for each of its rounds, and its reads with a row of counts for each."""

    names: list[str]
    batches: list[Batch]
    left_out: Counter[str]


def read_rounds(
    data: Sequence[Any],
    *,
    rounds: Sequence[int] | None = None,
    barcode: Barcode | None = None,
    columns: Sequence[Column] | str | None = None,
    sequence_column: Column | None = None,
) -> Rounds:
    """Read the `data` of `fit_selex`. Rounds with no reads are dropped, as are reads with unknown bases."""
    if isinstance(columns, str):
        columns = [column.strip() for column in columns.split(",")]
    if len(data) == 1 and isinstance(data[0], Mapping) and all(isinstance(key, Integral) for key in data[0]):
        rounds, data = rounds or sorted(data[0]), [data[0][key] for key in sorted(data[0])]
    elif len(data) == 1 and isinstance(data[0], list | tuple) and any(map(_is_round, data[0][:2])):
        data = data[0]
    reader = _Reader(barcode, columns, sequence_column)
    parts = [reader.counted(*data)] if _are_counted(data) else [reader.part(item) for item in data]
    names = [name for part in parts for name in part.names]
    numbers, batches, before = _round_numbers(names, rounds), [], 0
    for part in parts:
        padding = (before, len(names) - before - len(part.names)), (0, 0)
        before += len(part.names)
        batches += [Batch(reads, np.pad(counts, padding)) for reads, counts in part.batches]
    left_out = sum((part.left_out for part in parts), Counter())
    notes = [f"Left out {count:,} {reason}." for reason, count in left_out.items()]
    if not batches:
        raise InputError(" ".join(["found no reads to use.", *notes]))
    return Rounds(batches, numbers, notes).without_empty()


def _is_round(item: Any) -> bool:
    several = isinstance(item, list | tuple) and not (item and isinstance(item[0], Integral))
    return several or isinstance(item, os.PathLike | Source) or getattr(item, "ndim", 0) > 1 or item is None


def _are_counted(data: Sequence[Any]) -> bool:
    """Whether the data are sequences and their counts. Two like arrays of base codes are two rounds."""
    if len(data) != 2 or data[0] is None or isinstance(data[1], str | os.PathLike | Source | None):
        return False
    first = np.asarray(data[1][:1] if isinstance(data[1], list | tuple) else data[1])
    coded = isinstance(data[0], np.ndarray) and data[0].shape[1:] == first.shape[1:]
    return first.dtype.kind in "iuf" and first.ndim == 2 and not coded


def _named_rounds(names: list[str]) -> dict[str, int]:
    """The names that give a round's number, in the order of the rounds."""
    numbers = {name: int(match[1] or 0) for name in names if (match := _ROUND_NAME.fullmatch(name))}
    return dict(sorted(numbers.items(), key=lambda item: item[1]))


def _round_numbers(names: list[str], given: Sequence[int] | None) -> list[int]:
    if given is None:
        named, in_order = _named_rounds(names), [1] if len(names) == 1 else range(len(names))
        given = [named[name] for name in names] if len(named) == len(names) else in_order
    numbers = list(given)
    if len(numbers) != len(names):
        raise InputError(f"found {len(numbers)} round numbers for {len(names)} rounds; expected one each")
    whole = all(isinstance(number, Integral) and 0 <= number <= MAX_ROUND for number in numbers)
    if not whole or any(earlier >= later for earlier, later in pairwise(numbers)):
        raise InputError(f"found the rounds {numbers}; expected rising whole numbers from 0 to {MAX_ROUND}")
    return list(map(int, numbers))


@dataclass(frozen=True)
class _Reader:
    barcode: Barcode | None
    columns: Sequence[Column] | None
    sequence_column: Column | None

    def part(self, item: Any) -> _Part:
        if isinstance(item, str | os.PathLike):
            return self._file(item)
        is_columns = isinstance(item, Mapping) and any(map(np.ndim, item.values()))
        if is_columns or isinstance(item, Table) or hasattr(item, "columns"):
            return self._table(read_table(item))
        return self._kept([""], [] if item is None else _batches(as_source(item)))

    def counted(self, sequences: Any, counts: Any) -> _Part:
        reads, table = read_sequences(sequences), read_table(counts)
        if len(reads) != len(table):
            raise InputError(f"found {len(table):,} rows of counts for {len(reads):,} sequences")
        names = self._count_columns(table)
        values = np.array([table.counts(name) for name in names])
        part = self._kept(names, _batches(reads, np.nan_to_num(values)))
        part.left_out["missing counts, which are taken as 0"] = int(np.isnan(values).sum())
        return part

    def _file(self, path: PathLike) -> _Part:
        source = FastaSource(path, plain=True)
        source.repeatable()
        try:
            if not (lines := first_content(source.path)):
                return self._kept([""], [])
            if lines.startswith((b">", b"@", b"+")) or not re.search(rb"\d", lines):
                return self._kept([""], _batches(source))
            return self._plain_table(source.path) or self._table(read_table(source.path))
        except FormatError as error:
            raise FormatError(source.name, error.line, error.problem) from None

    def _table(self, table: Table) -> _Part:
        table = table.take(usable := table.has_sequence(self.sequence_column))
        part = self.counted(table.sequences(self.sequence_column), table)
        part.left_out["rows with no sequence"] = int((~usable).sum())
        return part

    def _count_columns(self, table: Table) -> list[str]:
        if self.columns:
            return [table.column(column) for column in self.columns]
        if not (names := table.numeric_columns()):
            raise table.error(None, "found no column of counts; expected one for each round")
        return list(_named_rounds(names)) or names

    def _plain_table(self, path: PathLike) -> _Part | None:
        """A table exactly as programs write it, streamed: `read_table` would hold a string for each row."""
        if self.columns or self.sequence_column is not None:
            return None
        with Input(path) as file:
            text, names = file.read(PIECE_SIZE), None
            cells = re.split(rb"[\t,]", text.partition(b"\n")[0].strip())[1:]
            if header := _PLAIN_HEADER.match(text):
                text, names = text[header.end() :], [cell.decode() for cell in cells]
            if not cells or (names and names != list(_named_rounds(names))):
                return None
            rows, batches = re.compile(rb"(?:[ACGTN]+(?:[\t,]\d{1,9}){%d}\r?\n)+" % len(cells)), []
            while text:
                if not rows.fullmatch(block := text[: text.rfind(b"\n") + 1]):
                    return None
                counts = np.fromstring(block.translate(_TO_BLANKS, b"ACGTN"), np.uint32, sep=" ")
                codes = np.frombuffer(block.translate(_TO_CODES, b"0123456789\t,\r"), np.uint8).copy()
                bounds = np.append(0, np.flatnonzero(codes > UNKNOWN) + 1)
                reads = Sequences(codes.clip(max=UNKNOWN), bounds)
                batches.append(Batch(reads, counts.reshape(-1, len(cells)).T))
                text = text[len(block) :] + file.read(PIECE_SIZE)
        return self._kept(names or [""] * len(cells), batches)

    def _kept(self, names: list[str], batches: Iterable[Batch]) -> _Part:
        part = _Part(names, [], Counter())
        for reads, counts in batches:
            if not len(reads):
                continue
            if (longest := reads.lengths.max()) > MAX_LENGTH:
                raise InputError(f"found a read of {longest:,} bases or more; the limit is {MAX_LENGTH:,}")
            if (most := counts.max()) > MAX_COUNT:
                raise InputError(f"found a count of {most:g}; the limit is {MAX_COUNT:g}")
            if self.barcode:
                reads, matched = self.barcode.select(reads)
                part.left_out[f"reads without {self.barcode}"] += int(counts[:, ~matched].sum())
                counts = counts[:, matched]
            clean = np.add.reduceat(reads.codes == UNKNOWN, reads.bounds[:-1], dtype=np.int16) == 1
            part.left_out["reads with unknown bases"] += int(counts[:, ~clean].sum())
            if (used := clean & counts.any(axis=0) & (reads.lengths > 0)).any():
                counts = counts[:, used].astype(np.min_scalar_type(int(counts.max())), order="C")
                part.batches.append(Batch(reads if used.all() else reads.take(used), counts))
        return part


def _batches(source: Source, counts: NDArray[np.floating] | None = None) -> Iterator[Batch]:
    """Reads without their names. By default each counts once."""
    for chunk in source.chunks(PIECE_SIZE, 0):
        reads = Sequences(chunk.codes[: chunk.stop].copy(), chunk.bounds)
        rows = slice(chunk.first_record, chunk.first_record + len(reads))
        yield Batch(reads, np.ones((1, len(reads))) if counts is None else counts[:, rows])
