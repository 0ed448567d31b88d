"""Accessibility as a prior: a window's weight is the mean of a signal over its bases."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from typing import Any

import numpy as np

from fastpwm.errors import FastpwmWarning, InputError
from fastpwm.io.bed import Regions
from fastpwm.io.genome import match_names
from fastpwm.io.regions import some
from fastpwm.io.signal import Values, open_signal
from fastpwm.models.terms import MAX_WIDTH, Floats
from fastpwm.sequences.chunks import Chunk
from fastpwm.sequences.intervals import Integers

MAX_WEIGHT = 1e15


class Prior:
    """A signal laid over the records of a source: its regions if it has any, or else whole chromosomes."""

    def __init__(self, signal: Any, regions: Regions | None) -> None:
        self._signal, self._regions = open_signal(signal), regions
        if regions is not None:
            self._chroms = match_names(regions.chroms, self._signal.chroms)
            absent = [name for name, found in zip(regions.chroms, self._chroms, strict=True) if found < 0]
            self._report(absent, len(absent) < len(regions.chroms))

    def over(self, regions: Regions) -> Prior:
        """The same signal, over other regions of the same chromosomes."""
        other = copy(self)
        other._regions, other._chroms = regions, match_names(regions.chroms, self._signal.chroms)
        return other

    def checked(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        """The same chunks, and after them a report of the records that the signal does not know."""
        absent: dict[str, None] = {}
        present = False
        for chunk in chunks:
            if self._regions is None and (len(absent) < 4 or not present):
                known = self._places(chunk)[0] >= 0
                assert chunk.names is not None
                absent |= dict.fromkeys(chunk.names.take(np.flatnonzero(~known)[: max(4 - len(absent), 0)]))
                present |= bool(known.any())
            yield chunk
        self._report(list(absent), present)

    def _report(self, absent: list[str], present: bool) -> None:
        name = self._signal.name
        if absent and not present:
            raise InputError(
                f"none of the sequences ({some(absent)}) is in {name}, which has "
                f"{some(self._signal.chroms)}; a prior needs whole chromosomes, or regions of a genome"
            )
        if absent:
            warnings.warn(f"sites on {some(absent)} weigh 0: not in {name}", FastpwmWarning, stacklevel=2)

    def _places(self, chunk: Chunk) -> tuple[Integers, Integers]:
        """Each segment's chromosome in the signal, or -1, and its start there."""
        if self._regions is not None:
            own = slice(chunk.first_record, chunk.first_record + chunk.segments)
            return self._chroms[self._regions.chrom_index[own]], self._regions.start[own] + chunk.origins
        if chunk.names is None:
            raise InputError("a prior needs sequences with names, such as a mapping from name to sequence")
        return match_names(chunk.names, self._signal.chroms), chunk.origins

    def bases(self, chunk: Chunk) -> Values:
        """The signal at each of the chunk's codes, and then zeros for the rest of any window."""
        chroms, starts = self._places(chunk)
        places = chunk.bounds[:-1]
        sizes = np.append(chunk.bounds[1:-1] - 1, len(chunk.codes) - (not chunk.unfinished)) - places
        values = np.zeros(len(chunk.codes) + MAX_WIDTH, np.float32)
        known = (chroms >= 0) & (sizes > 0)
        with np.errstate(over="ignore"):
            self._signal.fill(chroms[known], starts[known], sizes[known], values, places[known])
        if not 0 <= values.min() <= values.max() <= MAX_WEIGHT:
            wrong = values.min() if values.min() < 0 else values.max()
            raise InputError(
                f"{self._signal.name} holds the value {wrong:g}; expected weights from 0 to {MAX_WEIGHT:g}, "
                "such as coverage or fold enrichment, and no logarithms"
            )
        return values

    def of_sites(self, chunk: Chunk, starts: Integers, widths: Integers) -> Floats:
        """The weights of windows in order of start. Each is summed alone, so no chunk size changes it."""
        edges = np.column_stack([starts, starts + widths]).ravel()
        return np.add.reduceat(self.bases(chunk).astype(np.float64), edges)[::2] / widths

    def of_windows(self, chunk: Chunk) -> Callable[[int], Floats]:
        """For a width, the weight of the window at each of the chunk's codes."""
        running, size = np.append(0, self.bases(chunk).cumsum(dtype=np.float64)), len(chunk.codes)
        return lambda width: (running[width : width + size] - running[:size]) / width
