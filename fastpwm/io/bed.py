"""Regions of a genome, from BED, bedGraph, narrowPeak and broadPeak files or from Python objects."""

from __future__ import annotations

import math
import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, zip_longest
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastpwm.errors import FastpwmWarning, FormatError, InputError
from fastpwm.io import text
from fastpwm.io.files import PathLike, display_name, read_text
from fastpwm.io.table_cells import parse_numbers, proven_marks
from fastpwm.models.terms import Floats
from fastpwm.sequences.intervals import Integers
from fastpwm.sequences.labels import Labels

#: A path, `Regions`, a data frame or mapping of columns, or tuples of BED's first three to six fields.
RegionsLike = Any

MAX_POSITION = 1 << 40
_NOT_DATA = re.compile(r'\n(?:"?#.*|(?:track|browser) .*|[ \t"]+(?=\n|$))')
_FRAME_COLUMNS = {"chromosome": "chrom", "chr": "chrom", "seqnames": "chrom", "value": "score"}
_ARRAYS = ("chrom_index", "start", "end", "score", "summit", "reverse")
_Columns = dict[str, Any]


@dataclass(frozen=True, eq=False, repr=False)
class Regions:
    """Intervals in the order given, 0-based and half-open.

    Attributes
    ----------
    chroms, chrom_index
        The distinct chromosome names, and each region's place among them.
    start, end : arrays
    names : Labels
        The name column, or "chrom:start-end" for a region without a name.
    score : array
        The signal value of a peak file, the value of a bedGraph, or else BED's score; NaN if there is none.
    summit : array
        The genome position of a narrowPeak's summit, or else of the region's middle.
    reverse : array
        Whether the region is marked as on the minus strand. Sequences and hits keep the genome's strands.
    """

    chroms: list[str]
    chrom_index: Integers
    start: Integers
    end: Integers
    names: Labels
    score: Floats
    summit: Integers
    reverse: NDArray[np.bool_] = field(default_factory=lambda: np.zeros(0, bool))

    def __post_init__(self) -> None:
        if not len(self.reverse):
            object.__setattr__(self, "reverse", np.zeros(len(self), bool))

    def __len__(self) -> int:
        return len(self.start)

    def __repr__(self) -> str:
        return f"<Regions: {len(self):,}>"

    @cached_property
    def chrom_labels(self) -> Labels:
        return Labels.of(self.chroms)

    def take(self, which: ArrayLike | slice) -> Regions:
        """The regions chosen by indices, a Boolean mask or a slice."""
        rows = np.arange(len(self))[which]  # type: ignore[index]
        columns = {key: getattr(self, key)[rows] for key in _ARRAYS}
        return replace(self, names=self.names.take(rows), **columns)

    def around_summits(self, width: int) -> Regions:
        """`width` bases centred on each summit, cut off at position 0."""
        start = self.summit - width // 2
        return replace(self, start=np.maximum(start, 0), end=start + width)

    def check_strands(self, models: Iterable[Any], strand: str | None) -> None:
        """Warn if RNA motifs would by default read the wrong strand of some regions."""
        if strand is None and self.reverse.any() and any(getattr(model, "rna", False) for model in models):
            message = (
                f"the minus strand has {self.reverse.sum():,} of {len(self):,} regions, but RNA motifs read "
                "the plus strand; scan those regions on their own, with the strand set to -"
            )
            warnings.warn(message, FastpwmWarning, stacklevel=2)


def read_regions(regions: RegionsLike) -> Regions:
    """Read regions.

    Parameters
    ----------
    regions
        The path of a BED, bedGraph, narrowPeak or broadPeak file, plain or compressed; a data frame or
        mapping with the columns chrom, start and end, and optionally name and score; or such tuples.
    """
    if isinstance(regions, Regions):
        return regions
    chroms: dict[str, int] = {}
    if not isinstance(regions, str | os.PathLike):
        return _regions(_object_columns(regions), chroms, lambda row, why: InputError(f"region {row}: {why}"))
    parts = list(_file_parts(regions, chroms))
    if not parts:
        raise FormatError(display_name(regions), None, "found no regions; expected BED")
    columns = {key: np.concatenate([getattr(part, key) for part in parts]) for key in _ARRAYS}
    return Regions(list(chroms), names=Labels.concatenate(part.names for part in parts), **columns)


def _file_parts(path: PathLike, chroms: dict[str, int]) -> Iterator[Regions]:
    """The file a megabyte at a time, so that few of its fields are Python objects at once."""
    source, content = display_name(path), read_text(path)
    layout, at, before = None, 0, 1
    while at < len(content):
        end = content.find("\n", at + (1 << 20)) + 1 or len(content)
        lines = [line.rstrip(" ") for line in _NOT_DATA.sub("\n", "\n" + content[at:end]).split("\n")[1:]]
        if layout is None and (first := next(filter(None, lines), None)):
            if _is_header(first, source):
                lines[lines.index(first)] = ""
            layout = _Layout(sample) if (sample := list(islice(filter(None, lines), 25))) else None

        def error(row: int, problem: str, lines: list[str] = lines, before: int = before) -> InputError:
            return FormatError(source, [n for n, line in enumerate(lines, before) if line][row], problem)

        if layout and (rows := list(filter(None, lines))):
            yield _regions(layout.parse(rows, error), chroms, error)
        at, before = end, before + len(lines) - 1


def _is_header(line: str, source: str) -> bool:
    fields = line[:1000].lower().split()
    if "abs_summit" in fields:
        raise FormatError(source, None, "found MACS's table, which counts from 1; use its narrowPeak file")
    return len(fields) >= 3 and "start" in fields[1] and ("end" in fields[2] or "stop" in fields[2])


class _Layout:
    """Which columns a file has, judged by its first rows, so that one bad cell changes nothing."""

    def __init__(self, rows: list[str]) -> None:
        self.separator = "\t" if rows[0].count("\t") >= 2 else None
        self.quoted = rows[0].startswith('"')  # as R writes tables by default
        cells = [row.replace('"', "").rstrip().split(self.separator, 12) for row in rows]
        fields = sorted(cells, key=len)[len(cells) // 2]
        numeric = [
            2 * sum(not math.isnan(_number(cell.replace(",", "."))) for cell in column) > len(cells)
            for column in islice(zip_longest(*cells, fillvalue=""), len(fields))
        ]
        self.places = {"chrom": 0, "start": 1, "end": 2} | ({"name": 3} if len(fields) > 3 else {})
        if len(fields) > 5 and any(row[5:6] in (["+"], ["-"]) for row in cells):
            self.places["strand"] = 5
        # Nine columns may also be BED9, whose seventh and eighth are positions within the region.
        thick = len(fields) > 7 and _number(fields[1]) <= _number(fields[6]) <= _number(fields[7])
        if len(fields) in (9, 10) and all(numeric[6:]) and (len(fields) == 10 or not thick):
            self.places |= {"score": 6, "peak": 9} if len(fields) == 10 else {"score": 6}
        elif len(fields) > 4 or numeric[3:] == [True]:
            self.places["score"] = min(len(fields) - 1, 4)

    def parse(self, rows: list[str], error: Callable[[int, str], InputError]) -> _Columns:
        rows = [row.replace('"', "") for row in rows] if self.quoted else rows
        for numbers in (float, object):  # text where a number should be is left for `_regions` to judge
            kinds = [(key, object if key in ("chrom", "name", "strand") else numbers) for key in self.places]
            try:
                table = np.loadtxt(
                    rows, kinds, None, self.separator, usecols=list(self.places.values()), ndmin=1
                )
                return {key: table[key] for key in self.places}
            except ValueError:
                continue
        needed, counts = max(self.places.values()) + 1, [len(row.split(self.separator)) for row in rows]
        row = next((row for row, count in enumerate(counts) if count < needed), 0)
        raise error(row, f"found {rows[row][:60]!r}; expected BED, with {needed} tab-separated columns")


def _object_columns(regions: Any) -> _Columns:
    keys = "chrom", "start", "end", "name", "score", "strand"
    columns: _Columns = {}
    with suppress(TypeError):
        if isinstance(regions, Mapping) or hasattr(regions, "columns"):
            known = _FRAME_COLUMNS | {str(number): key for number, key in enumerate(keys)}
            columns = {known.get(str(key).lower(), str(key).lower()): list(regions[key]) for key in regions}
        elif str not in map(type, rows := list(regions)):
            columns = dict(zip(keys, zip_longest(*rows) if rows else [[]] * 3, strict=False))
    if not columns.keys() >= set(keys[:3]) or len(set(map(len, columns.values()))) > 1:
        raise InputError("expected regions: a path, a table with chrom, start and end, or tuples of those")
    if "name" in columns:
        columns["name"] = ["" if str(name) in ("None", "nan", "<NA>") else name for name in columns["name"]]
    return {key: np.fromiter(values, object) for key, values in columns.items()}


def _regions(columns: _Columns, chroms: dict[str, int], error: Callable[[int, str], InputError]) -> Regions:
    """Check the columns, and add their new chromosomes to `chroms`."""
    start, end = _numbers(columns["start"]), _numbers(columns["end"])
    for key, values in ("start", start), ("end", end):
        if len(
            wrong := np.flatnonzero(~((values >= 0) & (values < MAX_POSITION) & (values == values.round())))
        ):
            raise error(wrong[0], f"found the {key} {columns[key][wrong[0]]}; expected a whole number from 0")
    if len(wrong := np.flatnonzero(end < start)):
        raise error(
            wrong[0], f"the region ends at {end[wrong[0]]:.0f}, before its start {start[wrong[0]]:.0f}"
        )
    found = columns["chrom"].tolist()
    numbers = {name: chroms.setdefault(str(name).strip(), len(chroms)) for name in dict.fromkeys(found)}
    index = np.fromiter(map(numbers.__getitem__, found), np.int64, len(found))
    score, peak = (_numbers(columns.get(key, np.full(len(found), np.nan))) for key in ("score", "peak"))
    summit = np.where((peak >= 0) & (peak <= end - start), start + peak, (start + end) // 2).astype(np.int64)
    first, last = start.astype(np.int64), end.astype(np.int64)
    names = _names(columns.get("name"), text.labelled(Labels.of(chroms), index), first, last)
    reverse = columns["strand"] == "-" if "strand" in columns else np.zeros(len(found), bool)
    return Regions(list(chroms), index, first, last, names, score, summit, reverse)


def _names(given: NDArray[np.object_] | None, chrom: text.Column, start: Integers, end: Integers) -> Labels:
    missing = np.ones(len(start), bool) if given is None else (given == ".") | (given == "")
    if given is not None and not missing.any():
        return Labels.of(given)
    places = text.labels([chrom, ":", text.integers(start), "-", text.integers(end)])
    if given is None or missing.all():
        return places
    return Labels.concatenate([Labels.of(given), places]).take(np.arange(len(start)) + missing * len(start))


def _numbers(values: NDArray[Any]) -> Floats:
    try:
        return values.astype(np.float64)
    except (TypeError, ValueError):
        cells = list(map(str, values))
        if proven_marks(cells) == [","]:
            return parse_numbers(cells, ",")[0]
        return np.fromiter(map(_number, cells), np.float64, len(cells))


def _number(value: str) -> float:
    try:
        return float(value)
    except ValueError:
        return math.nan
