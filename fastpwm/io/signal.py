"""A value for each base of a genome, from a bigWig file or from scored regions."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastpwm.errors import FormatError, InputError, import_extra
from fastpwm.io.bed import MAX_POSITION, read_regions
from fastpwm.io.files import PathLike, display_name
from fastpwm.io.inputs import leading_bytes
from fastpwm.sequences.intervals import Integers, overlaps, spread

_BIGWIG_SIGNATURES = (b"\x26\xfc\x8f\x88", b"\x88\x8f\xfc\x26")
Values = NDArray[np.float32]


class BigWig:
    def __init__(self, path: PathLike) -> None:
        pybigtools = import_extra("pybigtools", "bigwig")
        self.name, self._lock = display_name(path), threading.Lock()
        # Given a name, the reader would insist on its own extensions.
        file = open(path, "rb")  # noqa: SIM115
        weakref.finalize(self, file.close)
        with self._reading():
            self._reader = pybigtools.open(file)
            self.chroms = list(self._reader.chroms())

    def fill(
        self, chroms: Integers, starts: Integers, sizes: Integers, out: Values, places: Integers
    ) -> None:
        """Write the values of intervals at `places` of `out`, which holds zeros."""
        values = self._reader.values
        with self._lock, self._reading():
            for chrom, start, size, at in np.column_stack([chroms, starts, sizes, places]).tolist():
                out[at : at + size] = values(self.chroms[chrom], start, start + size, oob=0.0, fillna=0.0)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (KeyboardInterrupt, SystemExit, MemoryError):
            raise
        except BaseException as error:  # a panic in the reader's Rust code is not an Exception
            raise FormatError(self.name, None, f"the bigWig file is cut short or damaged ({error})") from None


class ScoredRegions:
    """A base has the highest score of the regions over it. Regions that have no scores all count as 1."""

    def __init__(self, regions: Any) -> None:
        self.name = display_name(regions) if isinstance(regions, str | os.PathLike) else "the prior"
        regions = read_regions(regions)
        self.chroms, unscored = regions.chroms, np.isnan(regions.score)
        scores = np.ones(len(regions)) if unscored.all() else regions.score
        if len(wrong := np.flatnonzero(~(scores >= 0))):
            raise InputError(
                f"{self.name}: region {next(iter(regions.names.take(wrong[:1])))} has the score "
                f"{scores[wrong[0]]:g}; expected weights of 0 or more"
            )
        if not scores.any():
            raise InputError(
                f"{self.name} has no score above 0; to weigh regions equally, leave the scores out"
            )
        starts, ends = (regions.chrom_index * MAX_POSITION + side for side in (regions.start, regions.end))
        self._edges = np.unique([starts, ends])
        self._values = np.zeros(len(self._edges) - 1)
        firsts, lasts = self._edges.searchsorted(starts), self._edges.searchsorted(ends)
        # Deeply nested regions cover many tiles each, so they are taken a bounded number of tiles at a time.
        batches = np.flatnonzero(np.diff((lasts - firsts).cumsum() >> 20)) + 1
        for batch in np.split(np.arange(len(regions)), batches):
            region, tile = spread(firsts[batch], lasts[batch] - firsts[batch])
            np.maximum.at(self._values, tile, scores[batch][region])

    def fill(
        self, chroms: Integers, starts: Integers, sizes: Integers, out: Values, places: Integers
    ) -> None:
        starts = chroms * MAX_POSITION + starts
        which, tile, start, size = overlaps(starts, starts + sizes, self._edges[:-1], self._edges[1:])
        owner, place = spread(start + (places - starts)[which], size)
        out[place] = self._values[tile][owner]


def open_signal(signal: Any) -> BigWig | ScoredRegions:
    """From the path of a bigWig file, or from anything that `read_regions` takes."""
    if isinstance(signal, str | os.PathLike) and leading_bytes(signal).startswith(_BIGWIG_SIGNATURES):
        return BigWig(signal)
    return ScoredRegions(signal)
