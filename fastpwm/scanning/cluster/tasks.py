"""Scans and occupancy as tasks on shards."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from fastpwm.errors import InputError, import_extra
from fastpwm.io.bed import read_regions
from fastpwm.io.files import PathLike
from fastpwm.io.inputs import SequencesLike
from fastpwm.models.library import Models
from fastpwm.models.terms import Floats, Terms
from fastpwm.parallel import ordered_map
from fastpwm.scanning.cluster.runner import SHARD_SIZE, Cluster
from fastpwm.scanning.cluster.shards import AT_ONCE, Shard, as_shardable, record_lengths
from fastpwm.scanning.composition import is_auto
from fastpwm.scanning.hits import Hits
from fastpwm.scanning.occupancy import Summer
from fastpwm.scanning.output.formats import FORMATS
from fastpwm.scanning.records import RecordTable, whole_records
from fastpwm.scanning.scanner import Scanner, pop_search_options
from fastpwm.scanning.search import Search, best_of_records
from fastpwm.scanning.tally import Tally
from fastpwm.sequences.chunks import Chunk, Source
from fastpwm.sequences.intervals import Integers
from fastpwm.sequences.labels import Labels

R = TypeVar("R")

#: About the most hits, or cells of a table, that a shard should give.
ROWS_PER_SHARD = 1 << 20


def refuse_unsharded(prior: Any = None, qvalues: bool = False, **others: Any) -> None:
    if qvalues:
        raise InputError(
            "q-values need all the hits, so cannot be sharded; use no executor, scheduler or parts"
        )
    if prior is not None:
        raise InputError("a prior cannot be sharded; use no executor, scheduler or parts")


def _values(terms: Terms) -> list[Any]:
    return [terms.singles, list(terms.pairs.items())]


@dataclass
class ScanTask:
    scanner: Scanner
    best: bool
    matched_sequence: bool
    whole: bool = False  # no record may be cut
    name = "scan"

    def limits(self, source: Source, size: int | None) -> tuple[int, int]:
        if self.best:
            longest = int(record_lengths(source).max(initial=0)) * self.whole
            return max(size or SHARD_SIZE, longest), min(ROWS_PER_SHARD // len(self.scanner.grids), 1 << 16)
        by_hits = int(ROWS_PER_SHARD / (self.scanner.cutoffs.density + 1e-9))
        return size or min(SHARD_SIZE, 1 << max(by_hits.bit_length() - 1, 10)), 1 << 16

    def fingerprint(self) -> list[Any]:
        cutoffs, motifs = self.scanner.cutoffs, self.scanner.motifs
        grids = [(_values(grid.terms), grid.unit, grid.strands) for grid in self.scanner.grids]
        tables = cutoffs.thresholds, cutoffs.lookup, cutoffs.tails
        return [grids, tables, motifs.ids, motifs.names, self.best, self.matched_sequence]

    def run(self, shard: Shard) -> Hits:
        return Search(self.scanner, shard, best=self.best, matched_sequence=self.matched_sequence).collect()

    def to_table(self, shard: Shard, hits: Hits) -> Any:
        table = FORMATS["parquet"].encode(hits)
        table = table.append_column("record", [hits.record + shard.first_record])
        return table.append_column("motif_index", [hits.motif_index])

    def from_table(self, shard: Shard, table: Any) -> Hits:
        hits = Hits.empty(len(table), self.scanner.motifs, shard.names, 0, len(shard.names))
        for column in ("start", "motif_index", "score", "pvalue"):
            getattr(hits, column)[:] = table[column]
        hits.segment[:] = np.asarray(table["record"]) - shard.first_record
        hits.reverse[:] = import_extra("pyarrow.compute", "arrow").equal(table["strand"], "-")
        if self.matched_sequence:
            _, bounds, letters = table["matched_sequence"].cast("large_string").combine_chunks().buffers()
            ends = np.frombuffer(bounds, np.int64, len(table) + 1).copy()
            hits.extra["matched_sequence"] = Labels(letters.to_pybytes()[: ends[-1]], ends)
        return hits


class ShardTally(Tally):
    """A tally of shards, whose bases the workers count."""

    def __init__(self, progress: Callable[[float | None], None], source: Source) -> None:
        super().__init__(progress)
        lengths = record_lengths(source)
        self.records, self.length, self.bases = len(lengths), int(lengths.sum()), np.zeros(4, np.int64)

    def add(self, shard: Shard, counts: Integers) -> None:
        self.bases += counts
        self._progress(shard.progress)


class ShardedSearch(Search):
    """A search whose hits come from workers. `note` is given each shard and its counts of bases."""

    def __init__(
        self,
        cluster: Cluster,
        scanner: Scanner,
        source: Source,
        note: Callable[[Shard, Integers], None] = lambda shard, counts: None,
        **options: Any,
    ) -> None:
        refuse_unsharded(**options)
        super().__init__(scanner, source, **options)
        self._cluster, self._note = cluster, note

    def _task(self, whole: bool = False) -> ScanTask:
        scanner = self.scanner if self._cluster.executor is None else self.scanner.for_workers()
        return ScanTask(scanner, bool(self.best), bool(self._matched_sequence), whole)

    def _shards(self) -> Iterator[tuple[Chunk, Hits]]:
        shared = {"motifs": self.scanner.motifs, "regions": self.source.regions}
        for shard, counts, hits in self._cluster.results(self._task(), self.source):
            self._note(shard, counts)
            yield shard.outline(), replace(hits, first_record=shard.first_record, **shared)

    def map(self, finish: Callable[[Hits], R]) -> Iterator[R]:
        batches = best_of_records(self._shards()) if self.best else (hits for _, hits in self._shards())
        return ordered_map(finish, batches, min(self.scanner.threads, 4))

    def collect(self) -> Hits:
        return Hits.concatenate(list(self.batches()) or [self.no_hits()])

    def write_parts(self) -> Path:
        """Leave the hits in a folder. Nothing joins the parts afterwards, so best hits need whole records."""
        folder, written = self._cluster.write(self._task(whole=True), self.source)
        for _ in written:
            pass
        return folder


def sharded_searches(
    cluster: Cluster, motifs: Models, *, regions: Any = None, mask_lowercase: bool = False, **options: Any
) -> Callable[[SequencesLike], ShardedSearch]:
    """A function from sequences to their search. One scanner serves all, unless the background is "auto"."""
    refuse_unsharded(**options)
    wanted = pop_search_options(options)
    regions = None if regions is None else read_regions(regions)
    background = options.pop("background", None)
    common = None if is_auto(background) else Scanner(motifs, background=background, **options)

    def search(sequences: SequencesLike) -> ShardedSearch:
        source = as_shardable(sequences, regions, mask_lowercase)
        scanner = common or Scanner(motifs, background=cluster.background(background, source), **options)
        return ShardedSearch(cluster, scanner, source, **wanted)

    return search


def scan_parts(
    motifs: Models,
    genomes: Iterable[PathLike] | PathLike,
    *,
    parts: PathLike,
    executor: Any = None,
    shard_size: int | None = None,
    **options: Any,
) -> list[Path]:
    """Scan one or several genomes into Parquet parts, which this process does not read.

    Parameters
    ----------
    genomes
        Paths of FASTA or 2bit files. With `background="auto"` each has its own background.
    motifs, parts, executor, shard_size, **options
        As for `scan`.

    Returns
    -------
    list of Path
        For each genome a folder inside `parts`. Its files, in order of name, hold that genome's hit table.
    """
    paths = [Path(path) for path in ([genomes] if isinstance(genomes, str | os.PathLike) else genomes)]
    search = sharded_searches(Cluster(executor, parts, shard_size), motifs, **options)
    threads = 1 if executor is None else AT_ONCE
    return list(ordered_map(lambda path: search(path).write_parts(), paths, threads))


@dataclass
class OccupancyTask:
    summer: Summer
    name = "occupancy"

    def limits(self, source: Source, size: int | None) -> tuple[int, int]:
        return size or SHARD_SIZE, min(4 * ROWS_PER_SHARD // len(self.summer.binders), 1 << 16)

    def fingerprint(self) -> list[Any]:
        summer = self.summer
        binders = [([*map(_values, b.energies)], b.strands, b.mu, b.chain) for b in summer.binders]
        return [binders, [model.id for model in summer.library], getattr(summer.background, "words", None)]

    def run(self, shard: Shard) -> Floats:
        values = np.full((len(shard.names), len(self.summer.binders)), -np.inf)
        for chunk, sums in self.summer.log_sums(shard):
            own = values[chunk.first_record :][: chunk.segments]
            np.logaddexp(own, sums, out=own)
        return values if self.summer.mu is None else np.exp(values)

    def to_table(self, shard: Shard, values: Floats) -> Any:
        from fastpwm.io.arrow import as_table

        columns = [(shard.names, None), *values.T]
        table = as_table({str(number): column for number, column in enumerate(columns)}, ())
        return table.rename_columns(["sequence", *(model.id for model in self.summer.library)])

    def from_table(self, shard: Shard, table: Any) -> Floats:
        return np.column_stack([np.asarray(column) for column in table.columns[1:]])

    def tables(self, cluster: Cluster, source: Source) -> Iterator[RecordTable]:
        # A result that came over the network may be read-only.
        results = ((shard.outline(), np.array(values)) for shard, _, values in cluster.results(self, source))
        return whole_records(results, np.logaddexp if self.summer.mu is None else np.add)
