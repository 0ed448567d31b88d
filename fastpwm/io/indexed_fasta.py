"""Random access to FASTA whose lines have one length within each record."""

from __future__ import annotations

import re
from itertools import pairwise

import numpy as np

from fastpwm._kernels import ranges, vector
from fastpwm.errors import FormatError
from fastpwm.io.files import Input
from fastpwm.io.random_access import RandomAccess
from fastpwm.sequences.chunks import Codes
from fastpwm.sequences.intervals import Integers

_BETWEEN_RECORDS = re.compile(rb"\s*>[ \t]*(\S+)[^\n]*\n\s*")
_LONGEST_HEADER = 1 << 16


class IndexedFasta:
    """The columns of a .fai index, over the file that they describe."""

    def __init__(self, file: RandomAccess, names: list[str], index: Integers, mask_lowercase: bool) -> None:
        self.names, self._file = names, file
        self.lengths, self._offsets, widths, strides = np.ascontiguousarray(index.reshape(-1, 4).T)
        self._widths, self._gaps = np.maximum(widths, 1), strides - widths
        self._table = np.frombuffer(vector.letters.code_table(mask_lowercase), np.uint8)

    @classmethod
    def open(cls, file: RandomAccess, mask_lowercase: bool) -> IndexedFasta | None:
        """Use the .fai file if it fits the content, or else measure the file. None if no index can fit it."""
        try:
            with open(f"{file.name}.fai", encoding="utf-8") as lines:
                rows = [line.rstrip("\r\n").split("\t") for line in lines if line.strip()]
            index = np.array([row[1:] for row in rows], np.int64).reshape(len(rows), 4)
            saved = cls(file, [row[0] for row in rows], index, mask_lowercase)
            if rows and saved._fits():
                return saved
        except (OSError, ValueError, OverflowError):
            pass
        indexer, block = ranges.Indexer(), b"start"
        with Input(file.name) as content:
            while block and indexer.regular:
                indexer.feed(block := content.read(1 << 20))
        headers = [record[0] for record in indexer.records]
        if not (indexer.regular and headers and all(header and b"\r" not in header for header in headers)):
            return None
        names = [header.split()[0].decode(errors="replace") for header in headers]
        return cls(
            file, names, np.array([record[1:] for record in indexer.records], np.int64), mask_lowercase
        )

    def _fits(self) -> bool:
        """Whether exactly the records' headers lie between them. Dates prove nothing about copied files."""
        ends = np.append(0, self._ends(np.arange(len(self.names)), self.lengths))
        sizes = np.append(self._offsets, self._file.size) - ends
        if sizes.max() > _LONGEST_HEADER:
            return False
        text, bounds = self._file.read(ends, sizes)
        *headers, rest = (text[start:end].tobytes() for start, end in pairwise(bounds.tolist()))
        found = (_BETWEEN_RECORDS.fullmatch(header) for header in headers)
        return not rest.strip() and [match and match[1].decode() for match in found] == self.names

    def _places(self, chroms: Integers, positions: Integers) -> Integers:
        return self._offsets[chroms] + positions + positions // self._widths[chroms] * self._gaps[chroms]

    def _ends(self, chroms: Integers, ends: Integers) -> Integers:
        return self._places(chroms, np.maximum(ends - 1, 0)) + (ends > 0)

    def fill(self, chroms: Integers, starts: Integers, sizes: Integers, out: Codes, places: Integers) -> None:
        firsts, widths = self._places(chroms, starts), self._widths[chroms]
        text, bounds = self._file.read(firsts, self._ends(chroms, starts + sizes) - firsts)
        lines = np.column_stack([bounds[:-1], widths - starts % widths, widths, self._gaps[chroms]])
        if (wrong := ranges.decode_lines(text, self._table, lines, sizes, out, places)) >= 0:
            place = f"{self.names[chroms[wrong]]}:{starts[wrong]}-{starts[wrong] + sizes[wrong]}"
            problem = f"found other text in {place}; expected A, C, G, T, U or IUPAC codes"
            raise FormatError(self._file.name, None, problem)
