"""Ranking motifs by how many more peaks than controls hold a site."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from fastpwm.errors import FastpwmWarning, InputError
from fastpwm.io.bed import MAX_POSITION, RegionsLike
from fastpwm.io.files import PathLike
from fastpwm.io.genome import as_genome
from fastpwm.io.inputs import SequencesLike
from fastpwm.io.peaks import Peaks, read_peaks, whole_chunks
from fastpwm.io.regions import RegionSource
from fastpwm.models.background import BackgroundLike
from fastpwm.models.library import Models
from fastpwm.models.terms import Floats
from fastpwm.parallel import ordered_map
from fastpwm.scanning import controls as matching
from fastpwm.scanning.composition import resolve_background
from fastpwm.scanning.records import chunk_limits
from fastpwm.scanning.scanner import Scanner
from fastpwm.sequences.chunks import UNKNOWN, Chunk
from fastpwm.sequences.encoded import Sequences
from fastpwm.sequences.intervals import Integers
from fastpwm.sequences.shuffle import shuffle

MAX_RATIO = 100
SMALLEST_PVALUE = 1e-300


class Enrichment(NamedTuple):
    """One motif's result. The p-values stop at 1e-300, and `log10_pvalue` goes on."""

    motif: str
    name: str
    peaks_with_site: int
    peaks: int
    controls_with_site: int
    controls: int
    fold: float  # the peaks' share with a site over the controls', each plus half a site per `peaks`
    log10_pvalue: float
    pvalue: float  # Fisher's exact test, one-sided
    adjusted_pvalue: float  # Bonferroni, over all the motifs
    qvalue: float  # Benjamini-Hochberg


def enrich(
    motifs: Models,
    sequences: SequencesLike,
    *,
    regions: RegionsLike = None,
    width: int | None = None,
    controls: SequencesLike = None,
    control_regions: RegionsLike = None,
    genome: Any = None,
    ratio: int = 2,
    seed: int = 0,
    short_motifs: str = "best",
    background: BackgroundLike | PathLike = None,
    mask_lowercase: bool = False,
    progress: Callable[[float], None] = lambda share: None,
    **options: Any,
) -> list[Enrichment]:
    """Rank motifs by their enrichment in peaks, most significant first.

    Repeated and overlapping peaks count once, and peaks that no control matches are left out. A model has a
    result for each mode and spacing. `pandas.DataFrame(results)` makes a table.

    Parameters
    ----------
    motifs, sequences, regions, width
        As for `peak_sites`.
    controls : "genome", "shuffle" or sequences, optional
        Random places of the genome or some of these sequences, matched to the peaks in length and GC content;
        or dinucleotide shuffles of the peaks. By default the genome if there is one, and otherwise shuffles.
    control_regions : optional
        Choose the controls among these regions of the genome.
    genome : optional
        A genome to draw controls from, for peaks that are given as sequences.
    ratio : int
        Controls per peak; fewer if there are too few to choose from.
    seed : int
    progress : callable, optional
        Called now and then with the share of the scan that is done.
    **options
        What counts as a site: `pvalue` (default 1e-4), `score`, `strand` and the rest of `scan`'s options.
        `short_motifs` is "best" by default.
    """
    if not isinstance(ratio, Integral) or not 1 <= ratio <= MAX_RATIO:
        raise InputError(f"found the ratio {ratio}; expected a whole number from 1 to {MAX_RATIO}")
    kind = control_kind(controls, control_regions, regions, genome)
    peaks = read_peaks(sequences, regions, width, mask_lowercase)
    resolved = resolve_background(background, peaks.source)
    scanner = Scanner(motifs, short_motifs=short_motifs, background=resolved, **options)
    if isinstance(peaks.source, RegionSource):
        genome = peaks.source.genome
    ours, rng = _distinct(peaks), np.random.default_rng(seed)
    if kind == "shuffle":
        tested, theirs = ours, shuffle(ours.take(np.tile(np.arange(len(ours)), ratio)), seed=rng)
    elif kind == "genome":
        genome = as_genome(genome, mask_lowercase=mask_lowercase)
        tested, theirs = matching.from_genome(ours, genome, _spans(peaks), ratio, rng)
    else:
        if control_regions is not None:
            controls = as_genome(genome, mask_lowercase=mask_lowercase)
        pool = _distinct(read_peaks(controls, control_regions, width, mask_lowercase))
        tested, theirs = matching.from_sequences(ours, pool, ratio, rng)
    _report_losses(len(peaks.sequences), len(ours), len(tested))
    share = len(tested) / (len(tested) + len(theirs))
    in_peaks = _with_site(scanner, tested, lambda done: progress(share * done))
    in_controls = _with_site(scanner, theirs, lambda done: progress(share + (1 - share) * done))
    return _ranked(scanner, in_peaks, len(tested), in_controls, len(theirs))


def control_kind(
    controls: SequencesLike, control_regions: RegionsLike, regions: RegionsLike, genome: Any
) -> str:
    """Where `enrich` takes its controls from: "genome", "shuffle" or "given"."""
    if regions is not None and genome is not None:
        raise InputError("with regions the sequences are the genome; give no other")
    if controls is not None and control_regions is not None:
        raise InputError("give controls or control regions, not both")
    has_genome = regions is not None or genome is not None
    if controls is None:
        kind = "given" if control_regions is not None else "genome" if has_genome else "shuffle"
    else:
        kind = controls if isinstance(controls, str) else "given"
        if isinstance(controls, str) and controls not in ("genome", "shuffle"):
            raise InputError(
                f"found controls={controls[:40]!r}; expected 'genome', 'shuffle', a Path or a list"
            )
    if not has_genome and (kind == "genome" or control_regions is not None):
        raise InputError("these controls need a genome; give one, or give the peaks as its regions")
    return kind


def _spans(peaks: Peaks) -> matching.Spans:
    """Where the peaks lie on their genome, if they have one."""
    if not isinstance(peaks.source, RegionSource):
        return np.empty((2, 0), np.int64)
    return peaks.source.chroms * MAX_POSITION + np.array([peaks.regions.start, peaks.regions.end])


def _distinct(peaks: Peaks) -> Sequences:
    """The peaks that are evidence of their own: no repeats, no overlaps, and some known base."""
    sequences = peaks.sequences
    usable = np.minimum.reduceat(sequences.codes, sequences.bounds[:-1]) < UNKNOWN
    if not usable.any():
        raise InputError("found sequences with no A, C, G or T; expected some")
    if peaks.source.regions is not None:
        usable[usable] = matching.apart(_spans(peaks)[:, usable])
    bases, bounds = sequences.codes.tobytes(), sequences.bounds.tolist()
    distinct = {bases[bounds[index] : bounds[index + 1]]: index for index in np.flatnonzero(usable).tolist()}
    return sequences.take(sorted(distinct.values()))


def _report_losses(given: int, distinct: int, matched: int) -> None:
    advice = "give more controls or one width for all, or use shuffles"
    if not matched:
        raise InputError(f"no control matches a peak in length and GC content; {advice}")
    if distinct < given:
        note = f"left out {given - distinct:,} of {given:,} peaks that repeat, overlap or have no bases"
        warnings.warn(note, FastpwmWarning, stacklevel=3)
    if matched < 0.9 * distinct:
        note = (
            f"only {matched:,} of {distinct:,} peaks have controls of their length and GC content; {advice}"
        )
        warnings.warn(note, FastpwmWarning, stacklevel=3)


def _with_site(scanner: Scanner, sequences: Sequences, progress: Callable[[float], None]) -> Integers:
    """For each matrix, the number of sequences that hold a hit."""

    def task(chunk: Chunk) -> tuple[int, Integers]:
        seen = np.zeros((chunk.segments, len(scanner.grids)), bool)
        for rows in scanner.all_rows(chunk):
            counts = np.diff(rows[:, 0].searchsorted(chunk.bounds))
            seen[np.repeat(np.arange(chunk.segments), counts), rows[:, 1] >> 1] = True
        return chunk.first_record, seen.sum(axis=0, dtype=np.int32)

    total = np.zeros(len(scanner.grids), np.int64)
    chunks = whole_chunks(sequences, scanner.chunk_size, chunk_limits(len(scanner.grids))[1])
    for done, counts in ordered_map(task, chunks, scanner.threads):
        total += counts
        progress(done / len(sequences))
    return total


def log_fisher(in_peaks: Integers, peaks: int, in_controls: Integers, controls: int) -> Floats:
    """ln of the hypergeometric upper tails. SciPy's would take longer to import than most runs take."""
    factorials = np.append(0, np.log(np.arange(1, peaks + controls + 1)).cumsum())

    def ways(total: int, chosen: Any) -> Floats:
        return factorials[total] - factorials[chosen] - factorials[total - chosen]

    def tail(seen: int, both: int) -> float:
        counts = np.arange(seen, min(peaks, both) + 1)
        terms = ways(peaks, counts) + ways(controls, both - counts) - ways(peaks + controls, both)
        return min(terms.max() + np.log(np.exp(terms - terms.max()).sum()), 0.0)

    return np.array([*map(tail, in_peaks.tolist(), (in_peaks + in_controls).tolist())])


def _ranked(
    scanner: Scanner, in_peaks: Integers, peaks: int, in_controls: Integers, controls: int
) -> list[Enrichment]:
    logs = log_fisher(in_peaks, peaks, in_controls, controls)
    folds = (in_peaks + 0.5) / (in_controls * peaks / controls + 0.5)
    order = np.lexsort((-folds, logs.round(8)))
    pvalues = np.exp(logs[order])
    adjusted = pvalues * len(order)
    qvalues = np.minimum.accumulate((adjusted / np.arange(1, len(order) + 1))[::-1])[::-1]
    columns = (
        folds[order],
        logs[order] / np.log(10),
        *np.clip([pvalues, adjusted, qvalues], SMALLEST_PVALUE, 1),
    )
    ids, names = list(scanner.motifs.ids), list(scanner.motifs.names)
    return [
        Enrichment(ids[i], names[i], int(in_peaks[i]), peaks, int(in_controls[i]), controls, *numbers)
        for i, numbers in zip(order.tolist(), np.transpose(columns).tolist(), strict=True)
    ]
