"""Scores or occupancy along a genome."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, pairwise
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastpwm._kernels import vector
from fastpwm.errors import InputError
from fastpwm.io.bed import MAX_POSITION, RegionsLike, read_regions
from fastpwm.io.files import PathLike, refuse_overwriting
from fastpwm.io.genome import Genome, as_genome
from fastpwm.io.regions import RegionSource
from fastpwm.io.tracks import Intervals, write_track
from fastpwm.models.background import BackgroundLike
from fastpwm.models.grid import GridMatrix, grid_matrices
from fastpwm.models.library import Models, as_library
from fastpwm.models.score_matrix import DEFAULT_PSEUDOCOUNT
from fastpwm.parallel import ordered_map, thread_count
from fastpwm.scanning.composition import resolve_background
from fastpwm.scanning.dense import fill_scores
from fastpwm.scanning.occupancy import Binder
from fastpwm.scanning.prior import Prior
from fastpwm.sequences.chunks import Chunk
from fastpwm.sequences.intervals import Integers, spread

BATCH_SIZE = 1 << 16
MAX_BIN_SIZE = 1_000_000

#: A window width, and what gives those windows' values for each start and strand of a chunk.
Layer = tuple[int, Callable[[Chunk], NDArray[np.floating]]]


def stream_track(
    motifs: Models,
    genome: Any,
    *,
    value: str | None = None,
    mu: float | None = None,
    prior: Any = None,
    bin_size: int = 1,
    anchor: str = "start",
    minimum: float | None = None,
    regions: RegionsLike = None,
    background: BackgroundLike | PathLike = None,
    pseudocount: float = DEFAULT_PSEUDOCOUNT,
    strand: str | None = None,
    mask_lowercase: bool = False,
    threads: int | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> Iterator[Intervals]:
    """The intervals of `track`, in batches with `chrom` and the arrays `start`, `end` and `value`."""
    value = value or ("score" if mu is None and prior is None else "occupancy")
    _check(value, mu is not None or prior is not None, bin_size, anchor, minimum)
    library, genome = as_library(motifs), as_genome(genome, mask_lowercase=mask_lowercase)
    resolved = resolve_background(background, genome)
    chroms, starts, ends = _cut(*_extents(genome, regions), max(BATCH_SIZE // bin_size, 1) * bin_size)
    combine: np.ufunc
    if value == "score":
        grids = grid_matrices(library, background=resolved, pseudocount=pseudocount, strand=strand)
        layers, combine, nothing = _score_layers(grids), np.maximum, -np.inf
    else:
        binders = [Binder(model, resolved, pseudocount, strand, mu or 0.0) for model in library]
        weights = None if prior is None else _prior_on(prior, genome, chroms)
        layers, combine, nothing = _occupancy_layers(binders, weights), np.add, 0.0
    margin, floor = max(width for width, _ in layers), nothing if minimum is None else minimum

    def task(batch: slice) -> list[Intervals]:
        chrom, origins = chroms[batch], np.maximum(starts[batch] - margin, 0)
        bases = genome.fetch(chrom, origins, ends[batch] + margin)
        chunk = Chunk(bases.codes, bases.bounds, origins, batch.start, None, False, None)
        values = np.full(chunk.stop, nothing)
        for width, windows in layers:
            anchored = values[width // 2 if anchor == "middle" else 0 :]
            combine(anchored, combine(*windows(chunk)[: len(anchored)].T), out=anchored)
        piece, start, end = _cut(np.arange(len(chrom)), starts[batch], ends[batch], bin_size)
        places = start + (chunk.bounds[:-1] - origins)[piece]
        if bin_size == 1:
            binned = values[places].astype(np.float32)
        else:
            edges = np.column_stack([places, places + end - start]).ravel()
            binned = combine.reduceat(values, edges)[::2].astype(np.float32)
        kept = np.flatnonzero((binned > nothing) & (binned >= floor))
        return [
            Intervals(genome.names[chrom[piece[rows[0]]]], start[rows], end[rows], binned[rows])
            for rows in (kept[run] for run in _runs(chrom[piece[kept]]))
        ]

    batches = _batches(ends - starts + 2 * margin, progress)
    return chain.from_iterable(ordered_map(task, batches, thread_count(threads)))


def track(
    motifs: Models, genome: Any, output: PathLike | None, *, format: str | None = None, **options: Any
) -> int:
    """Write the score or occupancy along a genome, in bounded memory, and return the number of intervals.

    Strands, modes, spacings, several motifs and the bases of a bin are all combined in one way: scores by
    their maximum, and occupancy by its sum. A position with no valid window is left out.

    Parameters
    ----------
    motifs
        A motif, a fitted model, or several that make one track together.
    genome
        The path of a FASTA or 2bit file, a mapping from name to sequence, or a `Genome`.
    output : path
        A bigWig if it ends in .bw or .bigwig, and otherwise a bedGraph.
    format : "bigwig" or "bedgraph", optional
        Overrides the extension.
    value : "score" or "occupancy", optional
        Log2 odds, or the expected number of bound sites. The default is the score, without `mu` or `prior`.
    mu : float, optional
        The chemical potential in kT. At the default of 0 the best site is half occupied.
    prior : optional
        The path of a bigWig file, or scored regions. Each window's occupancy is multiplied by its mean value.
    bin_size : int
        Bases per interval, up to a million. Bins start at multiples of it.
    anchor : "start" or "middle"
        The base that holds a window's value: on either strand its leftmost, or that plus width // 2.
    minimum : float, optional
        Leave out the intervals with a lower value.
    regions : optional
        Write only these parts of the track, in any form that `read_regions` takes.
    progress : callable, optional
        Called now and then with the share of the work that is done.
    background, pseudocount, strand, mask_lowercase, threads
        As for `scan`.
    """
    inputs = (
        genome.name if isinstance(genome, Genome) else genome,
        *map(options.get, ("regions", "prior", "background")),
    )
    refuse_overwriting(output, [path for path in inputs if isinstance(path, str | os.PathLike)])
    genome = as_genome(genome, mask_lowercase=options.pop("mask_lowercase", False))
    return write_track(stream_track(motifs, genome, **options), genome, output, format)


def _check(value: str, thermodynamic: bool, bin_size: int, anchor: str, minimum: float | None) -> None:
    if value not in ("score", "occupancy"):
        raise InputError(f"found value={value!r}; expected 'score' or 'occupancy'")
    if value == "score" and thermodynamic:
        raise InputError("mu and a prior go with occupancy; scores depend on neither")
    if not isinstance(bin_size, Integral) or not 1 <= bin_size <= MAX_BIN_SIZE:
        raise InputError(f"found the bin size {bin_size}; expected a whole number from 1 to {MAX_BIN_SIZE:,}")
    if anchor not in ("start", "middle"):
        raise InputError(f"found anchor={anchor!r}; expected 'start' or 'middle'")
    if minimum is not None and np.isnan(minimum):
        raise InputError("found the minimum nan; expected a number")


def _score_layers(grids: list[GridMatrix]) -> list[Layer]:
    def scores(width: int, chunk: Chunk) -> NDArray[np.float32]:
        out = np.empty((chunk.stop, 2), np.float32)
        fill_scores([grid for grid in grids if grid.matrix.width == width], chunk, out)
        return out

    return [(width, partial(scores, width)) for width in {grid.matrix.width for grid in grids}]


def _prior_on(signal: Any, genome: Genome, chroms: Integers) -> Prior:
    """The prior for chunks whose record i is chromosome `chroms[i]`."""
    names = np.array(genome.names, object)[chroms]
    return Prior(signal, read_regions({"chrom": names, "start": 0 * chroms, "end": genome.lengths[chroms]}))


def _occupancy_layers(binders: list[Binder], prior: Prior | None) -> list[Layer]:
    def bound(binder: Binder, chunk: Chunk) -> NDArray[np.float64]:
        sites = binder.bound(chunk, vector.tiles.Layout(chunk.codes, chunk.bounds), lambda width: None)
        return sites if prior is None else sites * prior.of_windows(chunk)(binder.matrices[0].width)[:, None]

    layers: list[Layer] = []
    for binder in binders:
        for width in sorted({matrix.width for matrix in binder.matrices}):
            part = copy.copy(binder)  # each width has its own middle
            part.matrices = [matrix for matrix in binder.matrices if matrix.width == width]
            layers.append((width, partial(bound, part)))
    return layers


def _extents(genome: Genome, regions: RegionsLike) -> tuple[Integers, Integers, Integers]:
    """The chromosome numbers, starts and ends of what the track covers, in order and merged."""
    if regions is None:
        chroms = np.flatnonzero(genome.lengths)
        return chroms, np.zeros_like(chroms), genome.lengths[chroms]
    source = RegionSource(genome, regions)
    start, end = source.regions.start, source.regions.end
    starts, ends = (np.sort((source.chroms * MAX_POSITION + edge)[end > start]) for edge in (start, end))
    gaps = np.flatnonzero(starts[1:] > ends[:-1])
    starts, ends = np.append(starts[:1], starts[gaps + 1]), np.append(ends[gaps], ends[-1:])
    return starts // MAX_POSITION, starts % MAX_POSITION, ends % MAX_POSITION


def _cut(
    labels: Integers, starts: Integers, ends: Integers, size: int
) -> tuple[Integers, Integers, Integers]:
    """Labelled intervals, cut at the multiples of `size`."""
    which, steps = spread(starts // size, (ends - 1) // size - starts // size + 1)
    steps *= size
    return labels[which], np.maximum(steps, starts[which]), np.minimum(steps + size, ends[which])


def _batches(sizes: Integers, progress: Callable[[float], None]) -> Iterator[slice]:
    done = np.cumsum(sizes)
    for batch in _runs(done // BATCH_SIZE):
        progress(done[batch.start] / done[-1])
        yield batch


def _runs(keys: Integers) -> list[slice]:
    edges = [0, *(np.flatnonzero(np.diff(keys)) + 1).tolist(), len(keys)]
    return [slice(first, last) for first, last in pairwise(edges) if last > first]
