"""Reading many ranges of bytes at once, from a plain or bgzip file."""

from __future__ import annotations

import os
import struct
import weakref
from typing import IO

import numpy as np

from fastpwm._kernels import ranges
from fastpwm.errors import FormatError
from fastpwm.io import bgzf
from fastpwm.sequences.chunks import Codes
from fastpwm.sequences.intervals import Integers, groups, overlaps
from fastpwm.sequences.labels import offsets


class RandomAccess:
    """An open file, which closes with this object. Threads may share it.

    It is read rather than mapped, so that a genome never counts towards the process's memory.
    """

    def __init__(self, file: IO[bytes], name: str) -> None:
        weakref.finalize(self, file.close)
        self.name, self._file = name, file.fileno()
        self.size = os.fstat(self._file).st_size

    def read(self, starts: Integers, sizes: Integers) -> tuple[Codes, Integers]:
        """The ranges laid end to end, and their bounds."""
        if ((sizes < 0) | (starts < 0) | (starts + sizes > self.size))[sizes != 0].any():
            raise self._damaged()
        bounds = offsets(sizes)
        out = np.empty(bounds[-1], np.uint8)
        try:
            self._read_into(starts, sizes, out, bounds[:-1])
        except EOFError:
            raise self._damaged() from None
        return out, bounds

    def read_one(self, start: int, size: int) -> bytes:
        """Bytes as they are on disk."""
        try:
            return ranges.read_one(self._file, start, size)
        except EOFError:
            raise self._damaged() from None

    def _read_into(self, starts: Integers, sizes: Integers, out: Codes, places: Integers) -> None:
        order = np.argsort(starts)
        ranges.read(self._file, starts[order], sizes[order], out, places[order])

    def _damaged(self) -> FormatError:
        return FormatError(self.name, None, "the file is cut short or damaged")


class BlockAccess(RandomAccess):
    """The unpacked content of a bgzip file. Each block states its size, so no .gzi index is needed."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        super().__init__(file, name)
        packed, sizes = [0], []
        header = self.read_one(0, bgzf.HEADER.size)
        while header:
            if not bgzf.is_block(header):
                raise self._damaged()
            packed.append(packed[-1] + bgzf.HEADER.unpack(header)[-1] + 1)
            if packed[-1] > self.size:
                raise self._damaged()
            following = self.read_one(packed[-1] - 4, 4 + min(bgzf.HEADER.size, self.size - packed[-1]))
            sizes.append(struct.unpack_from("<I", following)[0])
            header = following[4:]
        if sizes[-1]:  # bgzip ends a file with an empty block
            raise self._damaged()
        self._packed, self._bounds = packed, offsets(np.array(sizes, np.int64))
        self.size = int(self._bounds[-1])

    def _read_into(self, starts: Integers, sizes: Integers, out: Codes, places: Integers) -> None:
        which, blocks, start, size = overlaps(starts, starts + sizes, self._bounds[:-1], self._bounds[1:])
        places, start = places[which] + start - starts[which], start - self._bounds[blocks]
        for block, parts in groups(blocks):
            first, last = self._packed[block : block + 2]
            if (content := bgzf.unpack(self.read_one(first, last - first))) is None:
                raise self._damaged()
            ranges.copy(np.frombuffer(content, np.uint8), start[parts], size[parts], out, places[parts])
