"""One scan: a scanner, its sequences, and what is wanted about each hit."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastpwm._kernels import columns
from fastpwm.io.inputs import SequencesLike, as_source
from fastpwm.parallel import ordered_map
from fastpwm.scanning.best import BestSites
from fastpwm.scanning.hits import Hits
from fastpwm.scanning.records import chunk_limits
from fastpwm.sequences.chunks import Chunk, Source
from fastpwm.sequences.labels import Labels, offsets

if TYPE_CHECKING:
    from fastpwm.scanning.prior import Prior
    from fastpwm.scanning.scanner import Scanner

R = TypeVar("R")
#: The scan kernel's hits: position in the chunk, 2 * matrix + strand, and integer score.
Rows = NDArray[np.int32]

_NO_CODES = np.zeros(0, np.uint8)


class Search:
    """The options are those of `Scanner.scan`. Q-values take a first pass, which is made here."""

    def __init__(
        self,
        scanner: Scanner,
        sequences: SequencesLike,
        *,
        regions: Any = None,
        best: bool = False,
        matched_sequence: bool = False,
        qvalues: bool = False,
        prior: Any = None,
        watch: Callable[[Iterator[Chunk]], Iterator[Chunk]] = iter,
    ) -> None:
        self.scanner, self.best, self._matched_sequence, self._watch = scanner, best, matched_sequence, watch
        self._prior: Prior | None = None
        self._qvalues: NDArray[np.float64] | None = None
        source = as_source(sequences, regions=regions, mask_lowercase=scanner.mask_lowercase)
        if source.regions is not None:
            source.regions.check_strands(scanner.library, scanner.strand)
        if prior is not None:
            from fastpwm.scanning import prior as priors

            self._prior = priors.Prior(prior, source.regions)
        self.source = source.repeatable() if qvalues else source
        if qvalues:
            from fastpwm.scanning.qvalues import qvalue_table

            chunks = watch(self.source.chunks(scanner.chunk_size, scanner.overlap))
            batches = self._map_rows(chunks, lambda chunk, rows: (chunk, rows))
            self._qvalues = qvalue_table(scanner.grids, scanner.cutoffs, batches)

    def over(self, source: Source) -> Search:
        """This search, with the q-values that it has, on other regions of the same genome."""
        other = copy(self)
        other.source, other._prior = source, self._prior and self._prior.over(source.regions)
        return other

    def chunks(self, size: int | None = None, max_records: int = 1 << 16) -> Iterator[Chunk]:
        chunks = self.source.chunks(size or self.scanner.chunk_size, self.scanner.overlap, max_records)
        return self._watch(chunks if self._prior is None else self._prior.checked(chunks))

    def map(self, finish: Callable[[Hits], R]) -> Iterator[R]:
        """Pass each batch of hits through `finish`; but for best hits, in the thread that found them."""
        if self.best:
            return map(finish, self._best_hits())
        return self._map_rows(self.chunks(), lambda chunk, rows: finish(self.hits_of(chunk, rows)))

    def batches(self) -> Iterator[Hits]:
        """Hits in order. Together the batches, some of them empty, cover every record."""
        return self.map(lambda hits: hits)

    def _map_rows(self, chunks: Iterator[Chunk], finish: Callable[[Chunk, Rows], R]) -> Iterator[R]:
        """A chunk that is far richer in hits than expected comes in several batches."""

        def task(chunk: Chunk, start: int = 0) -> tuple[Chunk, R, int]:
            rows, reached = self.scanner.rows(chunk, start)
            return chunk, finish(chunk, rows), reached

        for chunk, result, reached in ordered_map(task, chunks, self.scanner.threads):
            yield result
            while reached < chunk.stop:
                _, result, reached = task(chunk, reached)
                yield result

    def no_hits(self) -> Hits:
        """A table with this search's columns and no rows."""
        hits = Hits.empty(0, self.scanner.motifs, None, 0, 0)
        hits.regions = self.source.regions
        if self._qvalues is not None:
            hits.extra["qvalue"] = np.zeros(0)
        if self._matched_sequence:
            hits.extra["matched_sequence"] = Labels.of([])
        if self._prior is not None:
            hits.extra["prior"] = np.zeros(0)
        return hits

    def hits_of(self, chunk: Chunk, rows: Rows) -> Hits:
        scanner = self.scanner
        hits = Hits.empty(len(rows), scanner.motifs, chunk.names, chunk.first_record, chunk.segments)
        scanner.fill(hits, chunk, rows, 0)
        if self._qvalues is not None:
            hits.extra["qvalue"] = self._qvalues[scanner.cutoffs.entries(hits.motif_index, rows[:, 2])]
        if self._matched_sequence or self._prior is not None:
            starts, widths = rows[:, 0].astype(np.int64), scanner.motifs.widths[hits.motif_index]
        if self._matched_sequence:
            bounds = offsets(widths)
            letters = columns.site_letters(chunk.codes, starts, hits.reverse.view(np.uint8), bounds)
            hits.extra["matched_sequence"] = Labels(letters.tobytes(), bounds)
        if self._prior is not None:
            hits.extra["prior"] = weights = self._prior.of_sites(chunk, starts, widths)
            hits = hits[weights > 0]
        return self._placed(hits)

    def _placed(self, hits: Hits) -> Hits:
        if (regions := self.source.regions) is not None:
            hits.regions = regions
            hits.start += regions.start[hits.first_record :][hits.segment]
        return hits

    def collect(self) -> Hits:
        """All the hits in one table."""
        if self.best or self._matched_sequence or self._qvalues is not None or self._prior is not None:
            return Hits.concatenate(list(self.batches()) or [self.no_hits()])
        # Rows are a third of the size of hits, so they are kept until the table can be filled in place.
        parts = list(self._map_rows(self.chunks(), lambda chunk, rows: (_without_codes(chunk), rows)))
        if len(parts) == 1:
            return self.hits_of(*parts[0])
        scanner, names, records, size, places = self.scanner, [], 0, 0, []
        for chunk, rows in parts:
            if chunk.names is not None:
                names.append(chunk.names.between(records - chunk.first_record))
            records = chunk.first_record + chunk.segments
            places.append((chunk, rows, size))
            size += len(rows)
        hits = Hits.empty(size, scanner.motifs, Labels.concatenate(names) if names else None, 0, records)
        threads = scanner.threads if size > 100_000 else 1
        for _ in ordered_map(lambda place: scanner.fill(hits, *place), places, threads):
            pass
        return self._placed(hits)

    def _best_hits(self) -> Iterator[Hits]:
        """Batches of whole records."""
        scanner = self.scanner
        # Picking from the hits beats scoring every window until about one window in a hundred is a hit.
        if scanner.cutoffs.density < 0.01 * len(scanner.grids) or self._prior is not None:
            return best_of_records(ordered_map(self._best_of_hits, self.chunks(), scanner.threads))
        return best_of_records(self._best_of_windows())

    def _best_of_hits(self, chunk: Chunk) -> tuple[Chunk, Hits]:
        batches = [self.hits_of(chunk, rows).best() for rows in self.scanner.all_rows(chunk)]
        return chunk, Hits.concatenate(batches).best() if batches[1:] else batches[0]

    def _best_of_windows(self) -> Iterator[tuple[Chunk, Hits]]:
        scanner, chunks = self.scanner, self.chunks(*chunk_limits(len(self.scanner.grids)))
        for sites in ordered_map(partial(BestSites.of, scanner.grids), chunks, scanner.threads):
            for chunk, rows in sites.rows(scanner.cutoffs.thresholds):
                yield chunk, self.hits_of(chunk, rows)


def best_of_records(parts: Iterable[tuple[Chunk, Hits]]) -> Iterator[Hits]:
    """Join the best hits of the chunks that share a record."""
    carried = None
    for chunk, hits in parts:
        hits = hits if carried is None else Hits.concatenate([carried, hits]).best()
        carried = hits if chunk.unfinished else None
        if carried is None:
            yield hits
    if carried is not None:  # a shard may end inside a record
        yield carried


def _without_codes(chunk: Chunk) -> Chunk:
    return replace(chunk, codes=_NO_CODES) if len(chunk.codes) > 4096 else chunk
