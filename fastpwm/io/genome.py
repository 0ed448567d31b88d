"""Random access to a genome, and the matching of chromosome names between files."""

from __future__ import annotations

import os
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from fastpwm._kernels import ranges
from fastpwm.errors import InputError
from fastpwm.io import bgzf
from fastpwm.io.fasta import FastaSource
from fastpwm.io.files import display_name
from fastpwm.io.indexed_fasta import IndexedFasta
from fastpwm.io.inputs import TWOBIT_SIGNATURES, as_source, leading_bytes
from fastpwm.io.random_access import BlockAccess, RandomAccess
from fastpwm.io.twobit import TwoBit
from fastpwm.sequences.chunks import UNKNOWN, Codes, Piece, Source, record_names
from fastpwm.sequences.encoded import Sequences
from fastpwm.sequences.intervals import Integers, overlaps
from fastpwm.sequences.labels import Labels, offsets

#: Bases fetched at a time. Scattered intervals of one batch share the work of unpacking a bgzip block.
BATCH_SIZE = 1 << 23
#: Paths that mean another file in each process.
_DESCRIPTORS = ("/dev/stdin", "/dev/fd/", "/proc/self/")


def match_names(wanted: Iterable[str], available: Sequence[str]) -> Integers:
    """The place of each wanted chromosome among the available ones, or -1.

    An exact match comes first. Otherwise a "chr" prefix, in any case, is ignored, and M stands for MT.
    """

    def bare(name: str) -> str:
        name = name[3:] if name[:3].lower() == "chr" else name
        return "MT" if name == "M" else name

    exact = {name: index for index, name in enumerate(available)}
    loose = {bare(name): index for name, index in reversed(exact.items())}
    return np.array([exact.get(name, loose.get(bare(name), -1)) for name in wanted], np.int64)


class _Store(Protocol):
    names: list[str]
    lengths: Integers

    def fill(self, chroms: Integers, starts: Integers, sizes: Integers, out: Codes, places: Integers) -> None:
        """Write the codes of intervals, none empty or outside its chromosome, at `places` of `out`."""


class Genome(Source):
    """Chromosomes from which intervals can be fetched. Threads may share one.

    Parameters
    ----------
    genome
        The path of a FASTA or 2bit file, or sequences in memory such as a mapping from name to string. A .fai
        index is used if it fits the file, and none is written. FASTA that cannot be read in place (gzip other
        than bgzip, a pipe, uneven lines) is unpacked to a temporary file of one byte per base.
    mask_lowercase : bool
        Treat soft-masked (lower-case) bases as N.
    unique_names : bool
        Refuse sequences that share a name.

    Attributes
    ----------
    names, lengths
        Those of the chromosomes, in the file's order.
    path : str or None
        The file that other processes can open. Such a genome pickles as its path, and any other as its bases.
    """

    def __init__(self, genome: Any, *, mask_lowercase: bool = False, unique_names: bool = True) -> None:
        self.mask_lowercase = mask_lowercase
        self.path: str | None = None
        if isinstance(genome, str | os.PathLike):
            self.name, self._store = display_name(genome), _open(os.fspath(genome), mask_lowercase)
            path = str(Path(genome).absolute())
            if os.fspath(genome) != "-" and os.path.isfile(path) and not path.startswith(_DESCRIPTORS):
                self.path = path
        else:
            self.name, self._store = "the genome", _Spool(as_source(genome, mask_lowercase=mask_lowercase))
        self.names, self.lengths = self._store.names, self._store.lengths
        if unique_names and len(set(self.names)) < len(self.names):
            name = Counter(self.names).most_common(1)[0][0]
            raise InputError(f"{self.name} has several sequences named {name}; expected each name once")

    def __reduce__(self) -> tuple[Any, ...]:
        reopen = partial(Genome, mask_lowercase=self.mask_lowercase, unique_names=False)
        return reopen, (self.path or Sequences.collect(self),), {"name": self.name}

    def __repr__(self) -> str:
        return f"<Genome: {len(self.names):,} sequences, {self.lengths.sum():,} bases>"

    def find(self, names: Iterable[str]) -> Integers:
        """The number of each chromosome, by `match_names`; -1 for one that is not here."""
        return match_names(names, self.names)

    def fetch(self, chroms: ArrayLike, starts: ArrayLike, ends: ArrayLike) -> Sequences:
        """Intervals, 0-based and half-open, of chromosomes given by number.

        Each has `end - start` bases: whatever lies outside its chromosome, or on chromosome -1, is N.
        """
        columns = (np.array(column, np.int64, ndmin=1) for column in (chroms, starts, ends))
        chrom, start, end = np.broadcast_arrays(*columns)
        if (end < start).any():
            raise InputError("found an interval that ends before it starts")
        bounds = offsets(end - start + 1)
        codes = np.full(bounds[-1], UNKNOWN, np.uint8)
        first = np.maximum(start, 0)
        sizes = np.minimum(end, np.append(self.lengths, 0)[chrom]) - first
        if len(inside := np.flatnonzero(sizes > 0)):
            places = bounds[:-1] + first - start
            self._store.fill(chrom[inside], first[inside], sizes[inside], codes, places[inside])
        return Sequences(codes, bounds)

    def sequence(self, chrom: str, start: int = 0, end: int | None = None) -> str:
        """One interval as upper-case text; by default the whole chromosome."""
        if (index := self.find([chrom])[0]) < 0:
            raise InputError(f"{self.name} has no sequence named {chrom}")
        return self.fetch(index, start, self.lengths[index] if end is None else end)[0]

    def pieces(self) -> Iterator[Piece]:
        everything = np.arange(len(self.names))
        return self.stream(everything, np.zeros_like(everything), self.lengths, Labels.of(self.names))

    def stream(self, chroms: Integers, starts: Integers, ends: Integers, names: Labels) -> Iterator[Piece]:
        """Intervals of any size as the records of a source, in bounded memory."""
        bounds = offsets(ends - starts + 1)
        total, at = int(bounds[-1]), 0
        while at < total:
            first = int(bounds.searchsorted(at))
            stop = min(at + BATCH_SIZE, int(bounds[min(first + (1 << 16), len(starts))]))
            _, which, start, size = overlaps(np.array([at]), np.array([stop]), bounds[:-1], bounds[1:])
            start += starts[which] - bounds[which]
            codes = self.fetch(chroms[which], start, np.minimum(start + size, ends[which])).codes
            last = int(which[-1]) + 1
            yield Piece(codes[: stop - at], bounds[first:last] - at, names.between(first, last), stop / total)
            at = stop


def as_genome(genome: Any, *, mask_lowercase: bool = False) -> Genome:
    """A `Genome`, from one or from whatever its constructor takes."""
    if not isinstance(genome, Genome):
        return Genome(genome, mask_lowercase=mask_lowercase)
    if mask_lowercase and not genome.mask_lowercase:
        raise InputError("this genome is open without masking; use Genome(..., mask_lowercase=True)")
    return genome


def _open(path: str, mask_lowercase: bool) -> _Store:
    start = leading_bytes(path)
    if start.startswith((*TWOBIT_SIGNATURES, b">")) or bgzf.is_block(start):
        file = (BlockAccess if bgzf.is_block(start) else RandomAccess)(open(path, "rb"), path)  # noqa: SIM115
        if start.startswith(TWOBIT_SIGNATURES):
            return TwoBit(file, mask_lowercase)
        if indexed := IndexedFasta.open(file, mask_lowercase):
            return indexed
    return _Spool(FastaSource(path, mask_lowercase=mask_lowercase))


class _Spool:
    """The codes of a source that can only be read in order, in a temporary file."""

    def __init__(self, source: Source) -> None:
        file = tempfile.TemporaryFile(prefix="fastpwm-")  # noqa: SIM115
        self.names: list[str] = []
        starts = []
        try:
            for piece in source.pieces():
                self.names += record_names(piece.names, len(self.names), len(piece.starts))
                starts.append(piece.starts + file.tell())
                file.write(piece.codes.data)
            file.flush()
        except BaseException:
            file.close()
            raise
        self._bounds = np.concatenate([*starts, [file.tell()]])
        self.lengths = np.diff(self._bounds) - 1
        self._file = RandomAccess(file, "the unpacked genome")

    def fill(self, chroms: Integers, starts: Integers, sizes: Integers, out: Codes, places: Integers) -> None:
        codes, bounds = self._file.read(self._bounds[chroms] + starts, sizes)
        ranges.copy(codes, bounds[:-1], sizes, out, places)
