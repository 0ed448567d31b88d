"""Shards: the stretches of a genome that workers read for themselves."""

from __future__ import annotations

import hashlib
import os
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from fastpwm._kernels import vector
from fastpwm.errors import InputError
from fastpwm.io.bed import Regions
from fastpwm.io.fasta import FastaSource
from fastpwm.io.genome import Genome
from fastpwm.io.inputs import SequencesLike, as_source
from fastpwm.io.regions import RegionSource
from fastpwm.models.terms import MAX_WIDTH
from fastpwm.sequences.chunks import Chunk, Piece, Source
from fastpwm.sequences.encoded import Sequences
from fastpwm.sequences.intervals import Integers
from fastpwm.sequences.labels import Labels, offsets

#: How many genomes a client works on at a time, and so how many genomes and scanners a worker keeps ready.
AT_ONCE = 8


def digest(*values: Any) -> str:
    """A hash of arrays, bytes and plain values, nested in lists and tuples."""
    total = hashlib.sha256()

    def add(value: Any) -> None:
        if isinstance(value, list | tuple):
            total.update(b"[%d]" % len(value))
            for item in value:
                add(item)
        elif isinstance(value, np.ndarray):
            total.update(f"{value.dtype}{value.shape}".encode())
            total.update(np.ascontiguousarray(value).data)
        elif isinstance(value, Labels):
            add([np.frombuffer(value.joined, np.uint8), value.bounds])
        else:
            total.update(f"{value!r};".encode())

    add(values)
    return total.hexdigest()


def once_per_process(function: Callable[..., Any]) -> Callable[..., Any]:
    """Keep the latest results. A worker's threads wait for the first of them rather than repeat its work."""
    cached, lock = lru_cache(AT_ONCE)(function), threading.Lock()

    def locked(*arguments: Any) -> Any:
        with lock:
            return cached(*arguments)

    return locked


class GenomeFile(NamedTuple):
    """What a worker needs to open the client's genome, and to see that it has the same records."""

    path: str
    mask_lowercase: bool
    layout: str

    @classmethod
    def of(cls, genome: Genome) -> GenomeFile | None:
        layout = digest(Labels.of(genome.names), genome.lengths)
        return None if genome.path is None else cls(genome.path, genome.mask_lowercase, layout)

    def open(self) -> Genome:
        if not os.path.isfile(self.path):
            raise InputError(f"a worker cannot see {self.path}; it needs the same path on every machine")
        status = os.stat(self.path)
        return _opened(self, status.st_ino, status.st_size, status.st_ctime_ns, status.st_mtime_ns)


@once_per_process
def _opened(file: GenomeFile, *version: int) -> Genome:
    genome = Genome(file.path, mask_lowercase=file.mask_lowercase, unique_names=False)
    if GenomeFile.of(genome) != file:
        raise InputError(f"a worker finds other sequences in {file.path} than the run began with")
    return genome


@dataclass(frozen=True, eq=False)
class Shard(Source):
    """Consecutive whole records, or part of a long one. Its chunks number the records from 0."""

    first_record: int
    names: Labels
    intervals: tuple[Integers, Integers, Integers]  # chromosomes, starts and ends, with any overhang
    origin: int  # of the first record
    limit: int | None  # how many windows start here, if the record goes on in the next shard
    progress: float
    file: GenomeFile | None
    regions: Regions | None = None
    bases: Sequences | None = None

    def loaded(self, genome: Genome | None = None) -> Shard:
        """This shard with its bases."""
        if self.bases is not None:
            return self
        if genome is None:
            assert self.file is not None
            genome = self.file.open()
        return replace(self, bases=genome.fetch(*self.intervals))

    def pieces(self) -> Iterator[Piece]:
        assert self.bases is not None
        yield Piece(self.bases.codes, self.bases.bounds[:-1], self.names)

    def chunks(self, size: int, overlap: int, max_records: int = 1 << 16) -> Iterator[Chunk]:
        for chunk in super().chunks(size, overlap, max_records):
            if self.limit is not None and (left := self.limit - int(chunk.origins[0])) < chunk.stop:
                if left <= 0:
                    return
                chunk.codes, chunk.bounds[-1], chunk.unfinished = chunk.codes[: left + overlap], left, True
            chunk.origins += self.origin
            yield chunk

    def outline(self) -> Chunk:
        """The shard as one chunk of the whole run, without bases, for joining the parts of records."""
        zeros, unfinished = np.zeros(len(self.names) + 1, np.int64), self.limit is not None
        codes = np.zeros(0, np.uint8)
        return Chunk(codes, zeros, zeros[1:], self.first_record, self.names, unfinished, self.progress)

    def word_counts(self, length: int = 1) -> Integers:
        chunks = self.loaded().chunks(1 << 20, length - 1)
        return sum(vector.letters.count_words(chunk.codes, chunk.stop, length) for chunk in chunks)  # type: ignore[return-value]

    def content(self) -> str:
        """A hash of the loaded shard's bases, and of every name and place that its results hold."""
        assert self.bases is not None
        regions = self.regions and [
            self.regions.chrom_labels.take(self.regions.chrom_index),
            self.regions.start,
        ]
        place = self.first_record, self.origin, self.limit
        return digest(self.bases.codes, self.bases.bounds, self.names, place, regions)


def as_shardable(sequences: SequencesLike, regions: Any, mask_lowercase: bool) -> Genome | RegionSource:
    """The sequences, or regions of them, in a form that can be read in any order."""
    if isinstance(sequences, list | tuple) and any(isinstance(item, os.PathLike) for item in sequences):
        raise InputError("found several files; scan_parts takes several genomes, and this function one")
    source = as_source(sequences, regions=regions, mask_lowercase=mask_lowercase)
    if isinstance(source, Genome | RegionSource):
        return source
    content = source.path if isinstance(source, FastaSource) else source
    return Genome(content, mask_lowercase=mask_lowercase, unique_names=False)


def record_lengths(source: Source) -> Integers:
    return source.lengths if isinstance(source, Genome) else source.regions.end - source.regions.start


def cut(source: Source, size: int, max_records: int = 1 << 16) -> Iterator[Shard]:
    """Shards of at most `size` bases. They carry their bases only if workers have no file to read."""
    lengths, regions = record_lengths(source), source.regions
    if isinstance(source, RegionSource):
        genome, chroms, starts, names = source.genome, source.chroms, regions.start, regions.names
        regions = replace(regions, reverse=np.zeros(0, bool))  # the client has warned about strands
    else:
        assert isinstance(source, Genome)
        genome, names = source, Labels.of(source.names)
        chroms, starts = np.arange(len(lengths)), np.zeros_like(lengths)
    file, bounds, first = GenomeFile.of(genome), offsets(lengths + 1), 0
    while first < len(lengths):
        last = int(np.clip(bounds.searchsorted(bounds[first] + size, "right") - 1 - first, 1, max_records))
        own, length = slice(first, last := first + last), int(lengths[first])
        for origin in range(0, max(length, 1), size):
            limit = size if origin + size < length else None
            ends = starts[own] + np.minimum(lengths[own], origin + size + MAX_WIDTH)
            done = float((bounds[last] if limit is None else bounds[first] + origin + size) / bounds[-1])
            intervals, held = (chroms[own], starts[own] + origin, ends), regions and regions.take(own)
            shard = Shard(first, names.between(first, last), intervals, origin, limit, done, file, held)
            yield shard if file else shard.loaded(genome)
        first = last
