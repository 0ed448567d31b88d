"""How strongly each sequence binds each model, over all its windows."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastpwm._kernels import vector
from fastpwm.errors import InputError
from fastpwm.io.files import PathLike
from fastpwm.io.inputs import SequencesLike, as_source
from fastpwm.models.background import Background, BackgroundLike
from fastpwm.models.chain import as_strands
from fastpwm.models.energy import EnergyModel
from fastpwm.models.grid import oriented_background
from fastpwm.models.library import Library, Models, as_library
from fastpwm.models.markov import MarkovBackground
from fastpwm.models.motif import Motif
from fastpwm.models.score_matrix import DEFAULT_PSEUDOCOUNT
from fastpwm.models.terms import Floats, Terms
from fastpwm.parallel import ordered_map, thread_count
from fastpwm.scanning.composition import markov_ratios, resolve_background
from fastpwm.scanning.records import RecordTable, chunk_limits, whole_records
from fastpwm.scanning.weights import Weights, padded_priors
from fastpwm.sequences.chunks import Chunk, Source

#: For a window width, a factor for each start and strand of a chunk; None for no factors.
Priors = Callable[[int], NDArray[np.float32] | None]


class Binder:
    """One model as the matrices whose weights add up to its occupancy."""

    def __init__(
        self, model: Any, background: Background, pseudocount: float, strand: str | None, mu: float | None
    ) -> None:
        strands = as_strands(strand, rna=getattr(model, "rna", False))
        energies, as_odds = _site_energies(model, oriented_background(background, strands), pseudocount)
        self.mu = None if mu is None else mu - max((-terms).best_site()[1] for terms in energies)
        if getattr(model, "nonspecific", None) is not None:
            energies.append(Terms(np.zeros((model.width, 4))) + model.nonspecific)
        self.energies, self.strands = energies, strands
        self.matrices = [Weights(terms, strands) for terms in energies]
        #: The chain that likelihood ratios are taken against, if it has more to say than base frequencies.
        self.chain = None
        if as_odds and mu is None and isinstance(background, MarkovBackground) and background.order:
            self.chain = "both" if all(strands) else "given"

    def log_sums(self, chunk: Chunk, layout: vector.tiles.Layout, priors: Priors) -> Floats:
        """ln of the sum over each segment's windows."""
        if self.mu is not None and len(self.matrices) > 1:
            bound = self.bound(chunk, layout, priors).sum(axis=1)
            return np.log(np.add.reduceat(bound, chunk.bounds[:-1]))
        total = None
        for matrix in self.matrices:
            sums, shifts = np.empty((2, chunk.segments))
            weighing = matrix.weighing(self.mu, priors=priors(matrix.width))
            vector.tiles.partition_sums(layout, weighing, sums, shifts)
            shifts += np.log(sums, out=sums)
            total = shifts if total is None else np.logaddexp(total, shifts)
        assert total is not None
        return total

    def bound(self, chunk: Chunk, layout: vector.tiles.Layout, priors: Priors) -> Floats:
        """The sites bound at each start and strand. Modes of one width compete, so their odds add."""
        odds: dict[int, Floats] = {}
        for matrix in self.matrices:
            sums, shifts = np.empty((2, chunk.segments))
            shares, weighing = np.zeros((chunk.stop, 2), np.float32), matrix.weighing(self.mu)
            vector.tiles.partition_sums(layout, weighing, sums, shifts)
            vector.tiles.window_shares(layout, weighing, sums, shifts, shares)
            alone = np.repeat(sums * np.exp(shifts), 2 * np.diff(chunk.bounds)).reshape(-1, 2)
            alone *= shares
            if len(self.matrices) == 1:
                factors = priors(matrix.width)
                return alone if factors is None else alone * factors[: chunk.stop]
            odds[matrix.width] = odds.get(matrix.width, 0.0) + alone / np.maximum(1 - alone, 1e-12)
        total = np.zeros((chunk.stop, 2))
        for width, summed in odds.items():
            factors = priors(width)
            total += summed / (1 + summed) * (1 if factors is None else factors[: chunk.stop])
        return total


def _site_energies(model: Any, background: Background, pseudocount: float) -> tuple[list[Terms], bool]:
    """Minus ln of each site's weight, and whether that weight is a likelihood ratio."""
    if isinstance(model, EnergyModel):
        return model.site_energies(), False
    if isinstance(model, Motif) and model.kind in ("energies", "affinities"):
        with np.errstate(divide="ignore"):
            return [Terms(model.values if model.kind == "energies" else -np.log(model.values))], False
    matrices = model.score_matrices(background, pseudocount)
    if not all(matrix.physical for matrix in matrices):
        raise InputError(
            f"motif {model.id} holds scores with no physical scale, so it has no occupancy; use scan"
        )
    return [matrix.terms * -math.log(2) for matrix in matrices], True


class Summer:
    """A library prepared for occupancy."""

    def __init__(
        self,
        library: Library[Any],
        background: Background,
        pseudocount: float,
        strand: str | None,
        mu: float | None,
        threads: int,
    ) -> None:
        self.library, self.background, self.mu, self.threads = library, background, mu, threads
        self._arguments = library, background, pseudocount, strand, mu, threads
        self.binders = [Binder(model, background, pseudocount, strand, mu) for model in library]

    def __reduce__(self) -> tuple[Any, ...]:
        return Summer, self._arguments

    def log_sums(self, source: Source, prior: Any = None) -> Iterator[tuple[Chunk, Floats]]:
        """Each chunk, with ln of its sums by segment and model."""
        binders = self.binders
        widths = [matrix.width for binder in binders for matrix in binder.matrices]
        chains = {"given": self.background, "both": self.background.symmetric()}
        # Taking equal widths together lets one array of priors serve them all.
        by_width = sorted(range(len(binders)), key=lambda index: binders[index].matrices[0].width)

        def task(chunk: Chunk) -> tuple[Chunk, Floats]:
            layout = vector.tiles.Layout(chunk.codes, chunk.bounds)
            ratios = cache(lambda chain: markov_ratios(chains[chain], chunk.codes))
            accessibility = [] if prior is None else [prior.of_windows(chunk)]

            @lru_cache(maxsize=1)
            def priors(chain: str | None, width: int) -> NDArray[np.float32] | None:
                factors = accessibility if chain is None else [*accessibility, ratios(chain)]
                if not factors:
                    return None
                return padded_priors(reduce(np.multiply, (factor(width) for factor in factors)), chunk.stop)

            table = np.empty((len(binders), chunk.segments))
            with np.errstate(divide="ignore"):
                for index in by_width:
                    table[index] = binders[index].log_sums(
                        chunk, layout, partial(priors, binders[index].chain)
                    )
            return chunk, table.T

        size, max_records = chunk_limits(len(widths))
        chunks = source.chunks(size, max(widths) - 1, max_records)
        return ordered_map(task, chunks if prior is None else prior.checked(chunks), self.threads)


def stream_occupancy(
    motifs: Models,
    sequences: SequencesLike,
    *,
    regions: Any = None,
    prior: Any = None,
    mu: float | None = None,
    background: BackgroundLike | PathLike = None,
    order: int = 0,
    pseudocount: float = DEFAULT_PSEUDOCOUNT,
    strand: str | None = None,
    mask_lowercase: bool = False,
    threads: int | None = None,
    executor: Any = None,
    parts: PathLike | None = None,
    shard_size: int | None = None,
) -> Iterator[RecordTable]:
    """The rows of `occupancy` in consecutive tables with `values` and `names`, in bounded memory."""
    library = as_library(motifs)
    if sharded := executor is not None or parts is not None:
        from fastpwm.scanning.cluster.runner import Cluster
        from fastpwm.scanning.cluster.shards import as_shardable
        from fastpwm.scanning.cluster.tasks import OccupancyTask, refuse_unsharded

        refuse_unsharded(prior)
        cluster, threads = Cluster(executor, parts, shard_size), threads if executor is None else threads or 1
        source: Source = as_shardable(sequences, regions, mask_lowercase)
    else:
        source = as_source(sequences, regions=regions, mask_lowercase=mask_lowercase)
    if prior is not None:
        from fastpwm.scanning.prior import Prior

        prior = Prior(prior, source.regions)
    resolved = (cluster.background if sharded else resolve_background)(background, source, order=order)
    if source.regions is not None:
        source.regions.check_strands(library, strand)
    summer = Summer(library, resolved, pseudocount, strand, mu, thread_count(threads))
    if sharded:
        return OccupancyTask(summer).tables(cluster, source)
    tables = whole_records(summer.log_sums(source, prior), np.logaddexp)
    return tables if mu is None else (table._replace(values=np.exp(table.values)) for table in tables)


def occupancy(motifs: Models, sequences: SequencesLike, **options: Any) -> Floats:
    """ln Z for each sequence and motif, as an array of shape (sequences, motifs).

    Z is the sum over windows and both strands of the likelihood ratio 2^score, or for energies of e^-E. A
    sequence with no valid window has Z = 0, and so gives minus infinity.

    Parameters
    ----------
    motifs, sequences
        As for `scan`. A model with several modes or spacings has one column.
    regions : optional
        Give a row for each of these regions of the sequences, in any form that `read_regions` takes.
    prior : optional
        The path of a bigWig file, or scored regions. Each window's term is multiplied by its mean value.
    mu : float, optional
        Return the expected number of bound sites instead, at this chemical potential in kT. It is measured
        from the best site, which is half occupied at 0.
    background : optional
        As for `scan`; likelihood ratios use a Markov background at its full order.
    order : int
        The Markov order, 0 to 5, of `background="auto"`.
    pseudocount, strand, mask_lowercase, threads
        As for `Scanner`.
    executor, parts, shard_size
        As for `Scanner.scan`.
    """
    library = as_library(motifs)
    # Filled while the threads work. Rows that stay unused take no memory.
    values, size = np.empty((len(sequences) if isinstance(sequences, list) else 0, len(library))), 0
    for table in stream_occupancy(library, sequences, **options):
        if (end := size + len(table.values)) > len(values):
            values, full = np.empty((2 * end, len(library))), values
            values[:size] = full[:size]
        values[size:end], size = table.values, end
    return values[:size]
