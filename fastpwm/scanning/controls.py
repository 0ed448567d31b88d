"""Control sequences that match peaks in length and GC content.

Sequences fall into classes by both. Every class that is used holds the same number of controls per peak, so
the two sets have one composition and can be compared as wholes.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from fastpwm.io.bed import MAX_POSITION
from fastpwm.io.genome import BATCH_SIZE, Genome
from fastpwm.io.peaks import middles
from fastpwm.sequences.chunks import UNKNOWN
from fastpwm.sequences.encoded import Sequences
from fastpwm.sequences.intervals import Integers
from fastpwm.sequences.labels import offsets

GC_STEPS = 50
LENGTH_STEP = 1.04
_CLASSES = 400 * (GC_STEPS + 1)  # enough for the longest peak
_ROUNDS, _MOST_DRAWS = 8, 1 << 20

#: Rows of starts and of ends, each as chromosome number * MAX_POSITION + position.
Spans = Integers


def classes(sequences: Sequences) -> Integers:
    """Each sequence's class, by its number of known bases and their GC content; 0 if it has none."""
    known, strong = np.empty((2, len(sequences)), np.int64)
    step = max(len(sequences) * (1 << 18) // max(len(sequences.codes), 1), 1)
    for first in range(0, len(sequences), step):
        bounds = sequences.bounds[first : first + step + 1]
        codes, starts = sequences.codes[bounds[0] : bounds[-1]], bounds[:-1] - bounds[0]
        for counts, wanted in (known, codes != UNKNOWN), (strong, codes - np.uint8(1) < 2):
            counts[first : first + step] = np.add.reduceat(wanted, starts, dtype=np.int32)
    length = (np.log1p(known) / np.log(LENGTH_STEP)).astype(np.int64)
    return length * (GC_STEPS + 1) + strong * GC_STEPS // np.maximum(known, 1)


def from_sequences(
    peaks: Sequences, pool: Sequences, ratio: int, rng: np.random.Generator
) -> tuple[Sequences, Sequences]:
    """The peaks that can be matched from the pool, and up to `ratio` controls for each."""
    # Cutting the pool to the peaks' lengths, rank by rank, lets longer sequences serve too.
    ranks = np.argsort(pool.lengths + rng.random(len(pool))).argsort()
    wanted = np.sort(peaks.lengths)[(2 * ranks + 1) * len(peaks) // (2 * len(pool))]
    pool = middles(pool, np.minimum(pool.lengths, wanted))
    ours, theirs = classes(peaks), classes(pool)
    chosen, controls = _balance(ours, theirs, ratio, rng)
    return peaks.take(chosen), pool.take(controls)


def from_genome(
    peaks: Sequences, genome: Genome, avoided: Spans, ratio: int, rng: np.random.Generator
) -> tuple[Sequences, Sequences]:
    """The same from random places of a genome, which overlap neither each other nor `avoided`."""
    ours, bounds = classes(peaks), offsets(genome.lengths)
    spans, theirs = np.empty((2, 0), np.int64), np.empty(0, np.int64)
    most = min(_MOST_DRAWS, 32 * ratio * len(peaks) + 1000, int(4 * bounds[-1] / peaks.lengths.mean()))
    for attempt in range(_ROUNDS):
        missing = ratio * _sizes(ours) - _sizes(theirs)
        if not missing.any():
            break
        lengths = rng.choice(
            peaks.lengths[missing[ours] > 0], min(int(missing.sum()) << 2 * attempt + 2, most)
        )
        places = np.sort(rng.integers(max(bounds[-1], 1), size=len(lengths)))
        chroms = bounds.searchsorted(places, "right") - 1
        starts = chroms * MAX_POSITION + places - bounds[chroms]
        drawn = np.array([starts, starts + lengths])
        drawn = drawn[:, ~_overlapping(drawn, np.hstack([avoided, spans]))]
        parts = np.array_split(drawn, int(lengths.sum()) // BATCH_SIZE + 1, axis=1)
        found = np.concatenate([classes(_fetch(genome, part)) for part in parts])
        chosen = _choose(found, missing, rng)
        chosen = chosen[apart(drawn[:, chosen])]
        spans, theirs = np.hstack([spans, drawn[:, chosen]]), np.append(theirs, found[chosen])
    chosen, controls = _balance(ours, theirs, ratio, rng)
    return peaks.take(chosen), _fetch(genome, spans[:, controls])


def apart(spans: Spans) -> NDArray[np.bool_]:
    """Which spans overlap none that starts before them."""
    order = np.argsort(spans[0], kind="stable")
    free = np.ones(len(order), bool)
    free[order[1:]] = spans[0, order[1:]] >= np.maximum.accumulate(spans[1, order])[:-1]
    return free


def _overlapping(spans: Spans, others: Spans) -> NDArray[np.bool_]:
    starts, ends = np.sort(others)
    return starts.searchsorted(spans[1]) > ends.searchsorted(spans[0], "right")


def _fetch(genome: Genome, spans: Spans) -> Sequences:
    return genome.fetch(spans[0] // MAX_POSITION, *spans % MAX_POSITION)


def _sizes(members: Integers) -> Integers:
    return np.bincount(members, minlength=_CLASSES)


def _choose(members: Integers, quotas: Integers, rng: np.random.Generator) -> Integers:
    """Random members of each class, up to its quota, in their own order."""
    order = rng.permutation(np.flatnonzero(quotas[members] > 0))
    order = order[np.argsort(members[order].astype(np.int16), kind="stable")]
    ranked = members[order]
    return np.sort(order[np.arange(len(order)) - offsets(_sizes(ranked))[ranked] < quotas[ranked]])


def _balance(
    ours: Integers, theirs: Integers, ratio: int, rng: np.random.Generator
) -> tuple[Integers, Integers]:
    """Peaks and controls in one ratio throughout: the one, up to `ratio`, that gives the test most power."""
    peaks, controls = _sizes(ours), _sizes(theirs)
    ratio = max(range(1, ratio + 1), key=lambda k: np.minimum(peaks, controls // k).sum() * k / (k + 1))
    quotas = np.minimum(peaks, controls // ratio)
    return _choose(ours, quotas, rng), _choose(theirs, ratio * quotas, rng)
