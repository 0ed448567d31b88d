"""Finding the windows that score above a threshold."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from fastpwm._kernels import columns, vector
from fastpwm.errors import FastpwmWarning
from fastpwm.io.files import PathLike
from fastpwm.io.inputs import SequencesLike, as_source
from fastpwm.models.background import BackgroundLike
from fastpwm.models.grid import GridMatrix, as_integers, grid_matrices
from fastpwm.models.library import Models, as_library
from fastpwm.models.score_matrix import DEFAULT_PSEUDOCOUNT
from fastpwm.parallel import thread_count
from fastpwm.scanning.composition import resolve_background
from fastpwm.scanning.cutoffs import DEFAULT_PVALUE, Cutoffs, Rule
from fastpwm.scanning.hits import Hits, MotifTable
from fastpwm.scanning.search import Rows, Search
from fastpwm.sequences.chunks import NOT_A_BASE, Chunk, Codes

#: Bases after which indexing a library has paid for itself.
INDEX_AFTER = 50_000
#: A lone string below this length is scanned in one step, and `_SHORT` stands for its chunk.
_SHORT_LENGTH = 4096
_SHORT = Chunk(
    np.zeros(0, np.uint8), np.array([0, _SHORT_LENGTH], np.int64), np.zeros(1, np.int64), 0, None, False, None
)


class Scanner:
    """Motifs and thresholds, prepared once for any number of scans.

    Parameters
    ----------
    motifs
        A motif, a fitted model, or any number of them.
    pvalue : float, optional
        Keep windows with at most this p-value, per position and strand. The default threshold is 1e-4; a
        consensus defaults to its own number of mismatches.
    score : float or mapping of motif ID to float, optional
        Keep windows with at least this score, in bits.
    relative : float, optional
        Keep windows at least this far (0 to 1) from the motif's worst score to its best.
    own_thresholds : bool
        Use the thresholds that the motifs came with. Those of a HOMER file hold only for HOMER's scores,
        which are then used, in bits; `background` sets only the p-values.
    background : optional
        Frequencies of A, C, G and T, a `Background`, or a MEME background file; uniform by default. It is
        averaged over the strands when both are scanned.
    pseudocount : float
        The total added to each position's counts, spread by the background.
    strand : "both", "+" or "-", optional
        By default both, but "+" for RNA motifs.
    short_motifs : "skip" or "best"
        For a motif whose best site does not reach `pvalue`: no hits, or its best sites.
    mask_lowercase : bool
        Treat soft-masked (lower-case) bases as N.
    threads : int, optional
        By default the cores that the process may use. The hits do not depend on it.
    """

    def __init__(
        self,
        motifs: Models,
        *,
        pvalue: float | None = None,
        score: float | Mapping[str, float] | None = None,
        relative: float | None = None,
        own_thresholds: bool = False,
        background: BackgroundLike | PathLike = None,
        pseudocount: float = DEFAULT_PSEUDOCOUNT,
        strand: str | None = None,
        short_motifs: str = "skip",
        mask_lowercase: bool = False,
        threads: int | None = None,
    ) -> None:
        self.rule = Rule(pvalue, score, relative, own_thresholds, short_motifs)
        self.library = as_library(motifs)
        self.background = resolve_background(background)
        self.pseudocount, self.strand, self.mask_lowercase = pseudocount, strand, mask_lowercase
        self._given_threads = threads
        self._settings = list(vars(self))
        self._prepare()
        if self.cutoffs.short and short_motifs == "skip":
            warnings.warn(self.short_motif_note("short_motifs='best'"), FastpwmWarning, stacklevel=2)

    def _prepare(self) -> None:
        self.threads = thread_count(self._given_threads)
        models, background = self.rule.scored(self.library), self.background
        self.grids = grid_matrices(
            models, background=background, pseudocount=self.pseudocount, strand=self.strand
        )
        self.cutoffs = Cutoffs(self.grids, self.rule, self.threads)
        self.motifs = MotifTable([grid.matrix for grid in self.grids])
        self.overlap = int(self.motifs.widths.max()) - 1
        self._program = _compile(self.grids, self.cutoffs)
        self._bases_seen, self._lock = 0, threading.Lock()
        self._codes = vector.letters.code_table(self.mask_lowercase)
        # A task should take milliseconds, and all the waiting results together a few tens of megabytes.
        hits_per_chunk = min(1 << 16, (1 << 18) // self.threads)
        self._capacity = 3 * hits_per_chunk
        by_hits = 4 + int(hits_per_chunk / (self.cutoffs.density + 1e-9))
        self.chunk_size = min(1 << 19, (1 << 28) // len(self.grids), by_hits)

    def __getstate__(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in (*self._settings, "_settings")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._prepare()

    def for_workers(self) -> Scanner:
        """This scanner, but one that unpickles with a single thread unless it was given a number."""
        other = object.__new__(Scanner)
        vars(other).update(vars(self), _given_threads=self._given_threads or 1)
        return other

    def short_motif_note(self, option: str) -> str:
        """What to tell a user about the motifs that are too short to reach the p-value."""
        short = self.cutoffs.short
        examples = ", ".join(matrix.name or matrix.id for matrix in short[:3]) + ", ..." * (len(short) > 3)
        return (
            f"{len(short):,} of {len(self.grids):,} motifs ({examples}) cannot reach p = "
            f"{self.rule.pvalue or DEFAULT_PVALUE:g} and give no hits; {option} keeps their best sites"
        )

    @property
    def thresholds(self) -> dict[str, float]:
        """The lowest score of a hit, by motif ID; infinity for a motif that can have none."""
        return {
            grid.matrix.id: threshold * grid.unit if threshold <= grid.best else np.inf
            for grid, threshold in zip(self.grids, self.cutoffs.thresholds.tolist(), strict=True)
        }

    def scan(self, sequences: SequencesLike, **options: Any) -> Hits:
        """All the hits in the sequences, which may have any of the forms that `fastpwm.scan` takes.

        Parameters
        ----------
        regions : optional
            Scan only these regions of the sequences, in any form that `read_regions` takes. Hits have the
            genome's coordinates and the column `region`.
        best : bool
            Keep only each motif's best hit in each sequence or region: among equals the first, and then the
            one on the plus strand. At `pvalue=1` every sequence with a valid window has one.
        matched_sequence : bool
            Add each site's letters, as read on its own strand.
        qvalues : bool
            Add Benjamini and Hochberg's q-values, for each motif over all its windows. This scans twice.
        prior : optional
            The path of a bigWig file, or scored regions. Adds `prior`, the mean value over the site, and
            `weighted_score`, the score plus log2 of it. Sites where it is 0 are left out.
        executor : optional
            A `concurrent.futures` executor or a Dask client. Its workers each read and scan shards of the
            sequences, with one thread unless `threads` was given. Not with `qvalues` or `prior`.
        parts : path, optional
            A folder where each shard's hits are kept as Parquet. A rerun makes only the missing parts.
        shard_size : int, optional
            The bases in a shard; by default 2^23, or fewer where hits are dense.
        """
        if type(sequences) is str and len(sequences) < _SHORT_LENGTH and not options:
            # Callers loop over short strings, for which the work is less than that of setting up a stream.
            codes = sequences.encode(errors="replace").translate(self._codes)
            if NOT_A_BASE not in codes:
                rows, reached = self._rows(codes, 0, len(codes))
                if reached == len(codes):
                    hits = Hits.empty(len(rows), self.motifs, None, 0, 1)
                    self.fill(hits, _SHORT, rows, 0)
                    return hits
        return self._search(sequences, **options).collect()

    def stream(self, sequences: SequencesLike, **options: Any) -> Iterator[Hits]:
        """The same hits in consecutive batches, in bounded memory. No batch is empty."""
        return filter(None, self._search(sequences, **options).batches())

    def _search(
        self,
        sequences: SequencesLike,
        *,
        executor: Any = None,
        parts: PathLike | None = None,
        shard_size: int | None = None,
        **options: Any,
    ) -> Search:
        if executor is None and parts is None:
            return Search(self, sequences, **options)
        from fastpwm.scanning.cluster.runner import Cluster
        from fastpwm.scanning.cluster.shards import as_shardable
        from fastpwm.scanning.cluster.tasks import ShardedSearch

        source = as_shardable(sequences, options.pop("regions", None), self.mask_lowercase)
        return ShardedSearch(Cluster(executor, parts, shard_size), self, source, **options)

    def all_rows(self, chunk: Chunk) -> Iterator[Rows]:
        reached = 0
        while reached < chunk.stop:
            rows, reached = self.rows(chunk, reached)
            yield rows

    def rows(self, chunk: Chunk, start: int = 0) -> tuple[Rows, int]:
        """A bounded number of a chunk's hits from `start` on, and the start to go on from."""
        return self._rows(chunk.codes, start, chunk.stop)

    def _rows(self, codes: Codes | bytes, start: int, stop: int) -> tuple[Rows, int]:
        if self._bases_seen < INDEX_AFTER:
            with self._lock:
                seen = self._bases_seen + stop - start
                if self._bases_seen < INDEX_AFTER <= seen:
                    self._program.build_index()
                self._bases_seen = seen
        return self._program.scan(codes, start, stop, self._capacity)

    def fill(self, hits: Hits, chunk: Chunk, rows: Rows, offset: int) -> None:
        """Write a chunk's rows into the columns of `hits`, from `offset` on."""
        if not len(rows):
            return
        cutoffs = self.cutoffs
        columns.fill_hits(
            rows,
            chunk.bounds,
            chunk.origins,
            chunk.first_record - hits.first_record,
            cutoffs.lookup,
            cutoffs.units,
            cutoffs.tails,
            offset,
            hits.segment,
            hits.start,
            hits.motif_index,
            hits.reverse.view(np.uint8),
            hits.score,
            hits.pvalue,
        )


def _compile(grids: list[GridMatrix], cutoffs: Cutoffs) -> vector.scan.Program:
    program = vector.scan.Program(2 * len(grids))
    for index, (grid, threshold) in enumerate(zip(grids, cutoffs.thresholds.tolist(), strict=True)):
        if threshold > grid.best:
            continue
        chain = grid.chain
        losses, bound = chain.losses()
        steps = as_integers(chain.steps)
        distant = np.concatenate([chain.columns, as_integers(chain.distant)], axis=2)
        for strand in (0, 1):
            if grid.strands[strand]:
                label, budget = 2 * index + strand, bound - threshold
                program.add(label, steps[strand], distant[strand], losses.steps[strand], threshold, budget)
    return program


def pop_search_options(options: dict[str, Any]) -> dict[str, Any]:
    """Take from `options` those that belong to one scan rather than to a scanner."""
    keys = ("best", "matched_sequence", "qvalues", "prior", "watch")
    return {key: options.pop(key) for key in keys if key in options}


def prepare_scan(
    motifs: Models,
    sequences: SequencesLike,
    *,
    regions: Any = None,
    background: BackgroundLike | PathLike = None,
    mask_lowercase: bool = False,
    executor: Any = None,
    parts: PathLike | None = None,
    shard_size: int | None = None,
    **options: Any,
) -> Search:
    """The search that `scan` runs."""
    if executor is not None or parts is not None:
        from fastpwm.scanning.cluster.runner import Cluster
        from fastpwm.scanning.cluster.tasks import sharded_searches

        options |= {"regions": regions, "background": background, "mask_lowercase": mask_lowercase}
        return sharded_searches(Cluster(executor, parts, shard_size), motifs, **options)(sequences)
    source = as_source(sequences, regions=regions, mask_lowercase=mask_lowercase)
    wanted = pop_search_options(options)
    scanner = Scanner(motifs, background=resolve_background(background, source), **options)
    return Search(scanner, source, **wanted)


def scan(motifs: Models, sequences: SequencesLike, **options: Any) -> Hits:
    """Find the windows, on both strands, whose score passes a threshold.

    Parameters
    ----------
    motifs
        A motif, a fitted model, or any number of them.
    sequences
        A `Path` to FASTA, FASTQ or 2bit; a `str` or `bytes` (always a sequence, never a file name); a list,
        mapping or iterator of them; Biopython records; or an integer or one-hot array.
    regions, best, matched_sequence, qvalues, prior, executor, parts, shard_size
        As for `Scanner.scan`.
    background : optional
        As for `Scanner`, or "auto" for the composition of the sequences; with regions, of the whole genome.
    **options
        `pvalue` (default 1e-4), `score`, `relative`, `strand`, `threads` and the rest of `Scanner`'s.

    Examples
    --------
    >>> from fastpwm import from_consensus
    >>> scan(from_consensus("GATAA"), "CCGATAACCTTATC").start.tolist()
    [2, 9]
    """
    return prepare_scan(motifs, sequences, **options).collect()
