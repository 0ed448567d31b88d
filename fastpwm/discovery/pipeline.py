"""Finding several motifs with any method, each with its significance and its sites."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from fastpwm.discovery import preparation
from fastpwm.discovery.background import surprises
from fastpwm.discovery.contrast import Contrast
from fastpwm.discovery.corpus import Corpus
from fastpwm.discovery.result import Discovery, Finding, as_motif
from fastpwm.discovery.selection import Chosen, successive_motifs
from fastpwm.discovery.settings import (
    METHODS,
    NARROWEST,
    WIDEST,
    WIDEST_WORD,
    Settings,
    check_choice,
    check_count,
    checked_range,
)
from fastpwm.discovery.sites import call_sites
from fastpwm.discovery.words import Words, rank_words
from fastpwm.errors import InputError
from fastpwm.io.files import PathLike
from fastpwm.io.inputs import SequencesLike, as_source, read_sequences
from fastpwm.models.background import BackgroundLike
from fastpwm.parallel import thread_count
from fastpwm.sequences.chunks import UNKNOWN
from fastpwm.sequences.encoded import Sequences

DEFAULT_MOTIFS, MOST_MOTIFS = 5, 100
Progress = Callable[[float], None]


def discover(
    sequences: SequencesLike,
    *,
    motifs: int | None = None,
    method: str | None = None,
    width: int | tuple[int, int] | None = None,
    model: str | None = None,
    controls: SequencesLike = None,
    regions: Any = None,
    strand: str = "both",
    background: BackgroundLike | PathLike = "auto",
    order: int | None = None,
    palindromic: bool | None = None,
    pseudocount: float = 1.0,
    spacer: int | tuple[int, int] | None = None,
    seeds: str | None = None,
    restarts: int | None = None,
    mismatches: int | None = None,
    top: int | None = None,
    keep_repeats: bool = False,
    mask_lowercase: bool = False,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Discovery:
    """Find motifs in unaligned sequences.

    Parameters
    ----------
    sequences
        Any form that `scan` takes; with `regions`, a genome.
    motifs : int, optional
        Find this many, significant or not. By default the best one, and up to five that are significant.
    method : str, optional
        "em" (the default), "spacer", "gibbs", "motifsampler", "consensus", "mdscan" or "words".
    width : int or (int, int), optional
        A width, or the least and greatest. By default 6 to 24; for words 6 to 8; for a spacer's blocks 6.
    model : "oops", "zoops" or "anr", optional
        One site in each sequence, at most one, or any number. By default "zoops", or "anr" for few or long
        sequences.
    controls : sequences, optional
        Report only what is commoner in `sequences` than in these.
    regions : optional
        A BED file or table of regions of the genome.
    strand : "both" or "+"
    background : optional
        "auto" is a Markov chain of the sequences, of order `order`, adapted to local composition and short
        repeats. Any other background is used as it is.
    palindromic : bool, optional
        Require or rule out symmetry between the strands. By default EM lets the evidence decide.
    pseudocount : float
        The total added to each column, for the posterior mean. 0 gives the maximum-likelihood estimate.
    spacer : int or (int, int), optional
        The least and greatest length of the spacer between two blocks. It implies the method "spacer".
    seeds : "auto", "words", "substrings" or "random", optional
        Where EM starts.
    restarts : int, optional
        The number of Gibbs chains, or of random seeds at each width. By default 20.
    mismatches : int, optional
        For "words", the most mismatches to try. By default 1.
    top : int, optional
        For "mdscan", how many of the first sequences give seeds. By default 10.
    keep_repeats : bool
        Search simple repeats and duplicated stretches too.
    progress : callable, optional
        Called after each motif, with the share of the work done.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> flanks = ["".join(rng.choice(list("ACGT"), 40)) for _ in range(60)]
    >>> found = discover([a + "TTCACGTGAA" + b for a, b in zip(flanks[:30], flanks[30:])])
    >>> found[0].consensus, found.findings[0].significant
    ('TTCACGTGAA', True)
    """
    method = method or ("em" if spacer is None else "spacer")
    check_choice(method, "method", METHODS)
    check_choice(strand, "strand", ("both", "+"))
    check_count(1 if motifs is None else motifs, "motifs", 1, MOST_MOTIFS)
    check_count(seed, "seed", 0, 2**63)
    source = as_source(sequences, regions=regions, mask_lowercase=mask_lowercase)
    given, rng = Sequences.collect(source), np.random.default_rng(seed)
    widest = 0 if width is None else checked_range(width, "width", NARROWEST, WIDEST)[1]
    simple, unique = preparation.without_repeats(given, "sequences", keep_repeats, widest)
    settings = Settings.checked(
        method,
        width,
        preparation.longest_run(unique),
        model=model or preparation.default_model(method, unique),
        palindromic=palindromic,
        pseudocount=pseudocount,
        spacer=spacer,
        seeds=seeds,
        restarts=restarts,
        mismatches=mismatches,
        top=top,
    )
    chain = preparation.choose_chain(unique, background, order, strand)
    simple = preparation.in_pieces(simple) if settings.model == "anr" else simple
    adapt = preparation.is_auto(background)
    corpus = Corpus(simple, surprises(simple, chain, adapt), chain, strand, thread_count(threads), adapt)
    fitted = corpus.masked(unique.codes == UNKNOWN)
    fitted = preparation.sample(fitted, settings.min_width, None if method == "mdscan" else rng)
    contrast = None
    if controls is not None:
        others = preparation.read_controls(controls, settings.min_width, mask_lowercase, keep_repeats)
        contrast = Contrast.of(fitted, others, rng)
    found = _wanted(successive_motifs(method, fitted, contrast, settings, rng), motifs, progress)
    if not found:
        raise InputError(f"the sequences are too few or too short for the method {method}")
    findings = [_finding(one, number, corpus, given, settings) for number, one in enumerate(found, 1)]
    notes = _notes(method, settings, given, unique, chain.order)
    if len(found) < (motifs or 0):
        notes.append(f"Found only {len(found)} of the {motifs} motifs asked for.")
    return Discovery(findings, given, chain, notes, getattr(source, "regions", None))


def _wanted(motifs: Iterator[Chosen], count: int | None, progress: Progress | None) -> list[Chosen]:
    """`count` motifs, or else the first and those up to the next that is not significant; the best first."""
    found: list[Chosen] = []
    for one in islice(motifs, count or DEFAULT_MOTIFS):
        if count or one.significant or not found:
            found.append(one)
        if not (count or one.significant):
            break
        if progress:
            progress(len(found) / (count or DEFAULT_MOTIFS))
    return sorted(
        found, key=lambda one: (not one.significant, -one.score if one.significant else one.log_evalue)
    )


def _finding(found: Chosen, number: int, corpus: Corpus, given: Sequences, settings: Settings) -> Finding:
    model, log10_evalue = found.model, found.log_evalue / math.log(10)
    sites, widths = call_sites(corpus, model, settings)
    record = given.bounds.searchsorted(sites.start, "right") - 1
    start = sites.start - given.bounds[record]
    motif = as_motif(model, number, len(start), log10_evalue, corpus.frequencies)
    spacing = dict(zip(model.gaps, map(float, model.spacing), strict=True)) if model.gaps != (0,) else {}
    return Finding(motif, log10_evalue, record, start, start + widths, sites.reverse, sites.weight, spacing)


def _notes(method: str, settings: Settings, given: Sequences, unique: Sequences, order: int) -> list[str]:
    bases = preparation.known_bases(given)
    notes = [
        f"Searched {len(given):,} sequence{'s' * (len(given) != 1)} of {bases:,} bases in all: "
        f"method {method}, model {settings.model}, background of order {order}."
    ]
    if (repeated := 1 - preparation.known_bases(unique) / bases) > 0.001:
        notes.append(f"Left out {repeated:.1%} of the bases as simple repeats or duplicates.")
    return notes


def enriched_words(
    sequences: SequencesLike,
    *,
    width: int | tuple[int, int] = (6, 8),
    mismatches: int = 1,
    controls: SequencesLike = None,
    regions: Any = None,
    strand: str = "both",
    background: BackgroundLike | PathLike = "auto",
    order: int | None = None,
    top: int = 100,
    keep_repeats: bool = False,
    mask_lowercase: bool = False,
) -> Words:
    """The `top` over-represented words, over the widths and from 0 to `mismatches` mismatches.

    A word's count of windows, on either strand if both count, is compared with a Poisson distribution whose
    mean comes from the background, or with `controls` by the binomial test for two Poisson counts. The
    E-value is the p-value times the number of tests. The other options are those of `discover`.
    """
    low, high = checked_range(width, "width", 1, WIDEST_WORD)
    check_count(mismatches, "mismatches", 0, 3)
    check_count(top, "top", 1, 4**WIDEST_WORD)
    check_choice(strand, "strand", ("both", "+"))
    given = read_sequences(sequences, regions=regions, mask_lowercase=mask_lowercase)
    _, unique = preparation.without_repeats(given, "sequences", keep_repeats)
    if controls is None:
        against: Any = preparation.choose_chain(unique, background, order, strand)
    else:
        against = preparation.read_controls(controls, high, mask_lowercase, keep_repeats).codes
    return rank_words(unique.codes, against, range(low, high + 1), mismatches, strand == "both", top)
