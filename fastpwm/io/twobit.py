"""UCSC's .2bit genomes: four bases to a byte, with lists of the unknown and soft-masked stretches."""

from __future__ import annotations

import struct

import numpy as np

from fastpwm._kernels import ranges
from fastpwm.errors import FormatError
from fastpwm.io.random_access import RandomAccess
from fastpwm.sequences.chunks import UNKNOWN, Codes
from fastpwm.sequences.intervals import Integers, groups, overlaps

#: The four codes of each byte, which holds T, C, A and G as 0 to 3, first base highest.
_UNPACKED = np.array([3, 1, 0, 2], np.uint8)[np.arange(256)[:, None] >> [6, 4, 2, 0] & 3].view(np.uint32)[
    :, 0
]


class TwoBit:
    def __init__(self, file: RandomAccess, mask_lowercase: bool) -> None:
        self._file = file
        header = file.read_one(0, 16)
        self._order = "<" if header[0] == 0x43 else ">"
        _, version, count, _ = struct.unpack(f"{self._order}4I", header)
        if version > 1:
            raise FormatError(file.name, None, f"found version {version} of 2bit; expected 0 or 1")
        self.names, records = self._directory(count, struct.Struct(self._order + "IQ"[version]))
        self.lengths = self._numbers(records)
        masked = records + 8 + 8 * self._numbers(records + 4)
        self._bases = masked + 8 + 8 * self._numbers(masked)
        self._lists = [records + 4, masked] if mask_lowercase else [records + 4]
        self._stretches: dict[int, Integers] = {}

    def _directory(self, count: int, offset: struct.Struct) -> tuple[list[str], Integers]:
        """The records' names, and where they start."""
        names, records, at = [], [], 16
        for _ in range(count):
            size = self._file.read_one(at, 1)[0]
            entry = self._file.read_one(at + 1, size + offset.size)
            names.append(entry[:size].decode(errors="replace"))
            records.append(min(offset.unpack(entry[size:])[0], self._file.size))
            at += 1 + len(entry)
        return names, np.array(records, np.int64)

    def _numbers(self, places: Integers, count: int = 1) -> Integers:
        content = self._file.read(places, np.full(len(places), 4 * count))[0]
        return content.view(f"{self._order}u4").astype(np.int64)

    def _listed(self, place: Integers) -> Integers:
        """The starts and ends of the stretches in one list."""
        if (key := int(place[0])) not in self._stretches:
            count = int(self._numbers(place)[0])
            self._stretches[key] = self._numbers(place + 4, 2 * count).reshape(2, count).cumsum(axis=0)
        return self._stretches[key]

    def fill(self, chroms: Integers, starts: Integers, sizes: Integers, out: Codes, places: Integers) -> None:
        packed, bounds = self._file.read(self._bases[chroms] + starts // 4, (starts % 4 + sizes + 3) // 4)
        ranges.copy(_UNPACKED[packed].view(np.uint8), 4 * bounds[:-1] + starts % 4, sizes, out, places)
        for chrom, own in groups(chroms):
            first, shift = starts[own], places[own] - starts[own]
            for lists in self._lists:
                which, _, start, size = overlaps(first, first + sizes[own], *self._listed(lists[[chrom]]))
                ranges.fill(UNKNOWN, np.maximum(size, 0), out, start + shift[which])
