"""Peaks, from sequences or from regions of a genome."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from fastpwm._kernels import columns
from fastpwm.errors import InputError
from fastpwm.io.bed import Regions, RegionsLike, read_regions
from fastpwm.io.inputs import SequencesLike, as_source
from fastpwm.sequences.chunks import UNKNOWN, Chunk, Piece, Source
from fastpwm.sequences.encoded import Sequences
from fastpwm.sequences.intervals import Integers
from fastpwm.sequences.labels import offsets

#: Anything longer is taken for a chromosome that was given by mistake.
MAX_PEAK = 1_000_000


@dataclass(frozen=True)
class Peaks:
    """Peaks in memory. Without a genome, each sequence is its own region, with its summit in the middle."""

    sequences: Sequences
    regions: Regions
    source: Source


def whole_chunks(sequences: Sequences, size: int, max_records: int) -> Iterator[Chunk]:
    """Chunks that split no sequence."""
    return sequences.chunks(max(size, int(sequences.lengths.max(initial=0)) + 1), 0, max_records)


def read_peaks(
    sequences: SequencesLike, regions: RegionsLike, width: int | None, mask_lowercase: bool
) -> Peaks:
    """The sequences, or those regions of them; with `width`, that many bases around each summit."""
    if width is not None and not (isinstance(width, Integral) and 1 <= width <= MAX_PEAK):
        raise InputError(f"found the width {width}; expected a whole number from 1 to {MAX_PEAK:,}")
    if regions is not None and width:
        regions = read_regions(regions).around_summits(width)
    source = as_source(sequences, regions=regions, mask_lowercase=mask_lowercase)
    bases = Sequences.collect(_ShortRecords(source))
    if not len(bases):
        raise InputError("found no sequences or regions; expected at least one")
    if source.regions is not None:
        return Peaks(bases, source.regions, source)
    numbers, names, lengths = np.arange(len(bases)), bases.names, bases.lengths
    kept = np.minimum(lengths, width or lengths)
    start = lengths // 2 - kept // 2
    whole = Regions(
        list(names), numbers, start, start + kept, names, np.full(len(bases), np.nan), lengths // 2
    )
    return Peaks(middles(bases, kept), whole, bases)


def middles(sequences: Sequences, lengths: Integers) -> Sequences:
    """The middle `lengths[i]` bases of each sequence, which has at least that many."""
    starts = sequences.bounds[:-1] + sequences.lengths // 2 - lengths // 2
    bounds = offsets(lengths + 1)
    codes = columns.gather_ranges(sequences.codes, starts, bounds)
    codes[bounds[1:] - 1] = UNKNOWN
    return Sequences(codes, bounds, sequences.labels)


@dataclass
class _ShortRecords(Source):
    """Stops at the first record over MAX_PEAK, before a whole genome has been read into memory."""

    source: Source

    def pieces(self) -> Iterator[Piece]:
        carried = 0
        for piece in self.source.pieces():
            sizes = np.diff(piece.starts, prepend=-carried, append=len(piece.codes))
            if sizes.max() > MAX_PEAK + 1:
                raise InputError(
                    f"found a sequence of over {MAX_PEAK:,} bases; expected peaks, or a genome with regions"
                )
            carried = sizes[-1]
            yield piece
