"""Finding several motifs with any method, each with its significance and its sites."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from importlib import import_module
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from fastpwm.discovery import preparation
from fastpwm.discovery.background import surprises
from fastpwm.discovery.contrast import Contrast
from fastpwm.discovery.corpus import Corpus, cut, masked
from fastpwm.discovery.em import Expectation, SiteModel, converge
from fastpwm.discovery.frames import refine
from fastpwm.discovery.result import SIGNIFICANT, Discovery, Finding, as_motif
from fastpwm.discovery.settings import (
    METHODS,
    WIDEST_WORD,
    Settings,
    check_choice,
    check_count,
    checked_range,
)
from fastpwm.discovery.sites import call_sites, erased
from fastpwm.discovery.words import Words, rank_words
from fastpwm.errors import InputError
from fastpwm.io.files import PathLike
from fastpwm.io.inputs import SequencesLike, as_source, read_sequences
from fastpwm.models.background import BackgroundLike
from fastpwm.parallel import thread_count
from fastpwm.sequences.chunks import UNKNOWN
from fastpwm.sequences.encoded import Sequences

DEFAULT_MOTIFS, MOST_MOTIFS = 5, 100
#: Motifs are fitted to a random sample of this size; their sites are called everywhere.
_MOST_FITTED = 4_000_000
_LONGEST_PIECE = 20_000
#: In ranking motifs, no sequence adds more than this to the log likelihood ratio.
_LARGEST_VOTE = 4.0


class Found(NamedTuple):
    model: SiteModel
    log_evalue: float
    rank: tuple[bool, float]
    sites: float


def discover(
    sequences: SequencesLike,
    *,
    motifs: int | None = None,
    method: str | None = None,
    width: int | tuple[int, int] | None = None,
    model: str | None = None,
    control: SequencesLike = None,
    regions: Any = None,
    strand: str = "both",
    background: BackgroundLike | PathLike = "auto",
    order: int | None = None,
    palindrome: bool | None = None,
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
    progress: Callable[[float], None] | None = None,
) -> Discovery:
    """Find motifs in unaligned sequences.

    Parameters
    ----------
    sequences
        Any form that `scan` takes; with `regions`, a genome.
    motifs : int, optional
        Find this many, significant or not. By default: the best one, and up to five while they are significant.
    method : str, optional
        "em" (the default), "spacer", "gibbs", "motifsampler", "consensus", "mdscan" or "words".
    width : int or (int, int), optional
        A width, or the least and greatest. By default 6 to 24; for words 6 to 8; for a spacer's blocks 6.
    model : "oops", "zoops" or "anr", optional
        One site in each sequence, at most one, or any number. By default "zoops", or "anr" for few or long
        sequences.
    control : sequences, optional
        Report only what is commoner in `sequences` than in these.
    regions : optional
        A BED file or table of regions of the genome.
    strand : "both" or "+"
    background : optional
        "auto" is a Markov chain of the sequences, of order `order`, adapted to local composition and short
        repeats. Any other background is used as it is.
    palindrome : bool, optional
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
    source = as_source(sequences, regions=regions, mask_lowercase=mask_lowercase)
    given, rng = Sequences.collect(source), np.random.default_rng(seed)
    simple, unique = preparation.without_repeats(given, "sequences", keep_repeats)
    settings = Settings.checked(
        method,
        width,
        preparation.longest_run(unique),
        model=model or _default_model(method, unique),
        palindrome=palindrome,
        pseudocount=pseudocount,
        spacer=spacer,
        seeds=seeds,
        restarts=restarts,
        mismatches=mismatches,
        top=top,
    )
    if settings.model == "anr":
        simple = cut(simple, _cuts(simple))
    chain = preparation.choose_chain(unique, background, order, strand)
    weights = surprises(simple, chain, preparation.is_auto(background))
    corpus = Corpus(simple, weights, chain, strand, thread_count(threads))
    fitted = _sample(corpus.masked(unique.codes == UNKNOWN), settings, None if method == "mdscan" else rng)
    contrast = None
    if control is not None:
        contrast = Contrast.of(fitted, _controls(control, mask_lowercase, keep_repeats), rng)
        fitted = fitted.take(~contrast.held_out[contrast.ours])
    found: list[Found] = []
    for one in islice(_successive(method, fitted, contrast, settings, rng), motifs or DEFAULT_MOTIFS):
        last = motifs is None and one.log_evalue > math.log(SIGNIFICANT)
        found += [one] * (not (last and found))
        if progress:
            progress(len(found) / (motifs or DEFAULT_MOTIFS))
        if last:
            break
    if not found:
        raise InputError(f"the sequences are too few or too short for the method {method}")
    found.sort(key=lambda one: one.rank, reverse=True)
    findings = [_finding(one, number, corpus, given, settings) for number, one in enumerate(found, 1)]
    notes = _notes(method, settings, given, unique, chain.order)
    notes += [f"Only {len(found)} could be found."] * (len(found) < (motifs or 0))
    return Discovery(findings, given, chain, notes, getattr(source, "regions", None))


def _default_model(method: str, sequences: Sequences) -> str:
    if method in ("spacer", "consensus"):
        return "zoops"
    known = np.add.reduceat(sequences.codes != UNKNOWN, sequences.bounds[:-1], dtype=np.int64)
    known = known[known > 0]
    sparse = len(known) < 5 or known.mean() > 600
    return "anr" if sparse or method in ("motifsampler", "mdscan", "words") else "zoops"


def _cuts(sequences: Sequences) -> np.ndarray:
    """Where to divide long sequences, so that they can be sampled."""
    long = np.flatnonzero(sequences.lengths > 2 * _LONGEST_PIECE)
    inside = [np.arange(*sequences.bounds[one : one + 2], _LONGEST_PIECE)[1:] for one in long]
    return np.concatenate([np.zeros(0, np.int64), *inside])


def _sample(corpus: Corpus, settings: Settings, rng: np.random.Generator | None) -> Corpus:
    """The sequences that can hold a site, in random order if given a generator, up to the size that is fitted."""
    usable = np.flatnonzero(corpus.choices(settings.min_width))
    usable = usable if rng is None else rng.permutation(usable)
    return corpus.take(usable[: corpus.sequences.lengths[usable].cumsum().searchsorted(_MOST_FITTED) + 1])


def _controls(control: SequencesLike, mask_lowercase: bool, keep_repeats: bool) -> Sequences:
    sequences = read_sequences(control, mask_lowercase=mask_lowercase)
    _, unique = preparation.without_repeats(sequences, "control sequences", keep_repeats)
    return masked(unique, [])


def _successive(
    method: str, corpus: Corpus, contrast: Contrast | None, settings: Settings, rng: np.random.Generator
) -> Iterator[Found]:
    """The best motif, then the best once its sites are erased, and so on while any sequence is left."""
    module = import_module(
        "fastpwm.discovery." + {"em": "search", "motifsampler": "gibbs"}.get(method, method)
    )
    while corpus.choices(settings.min_width).any():
        states = module.candidates(contrast.training(corpus) if contrast else corpus, settings, rng)
        if not states:
            return
        state = max(states, key=lambda state: _judged(state, contrast).rank)
        if len(state.corpus) < len(corpus):
            state = Expectation(corpus, state.model, settings)
            if method in ("em", "spacer"):
                state = refine(state, 8) if method == "em" else converge(state, 8)
        yield (found := _judged(state, contrast))
        density = found.sites / corpus.bases
        corpus, before = erased(corpus, found.model, settings, density), corpus.bases
        contrast = contrast and contrast.without(found.model, settings, density)
        if corpus.bases == before:
            return


def _judged(state: Expectation, contrast: Contrast | None) -> Found:
    """Significant motifs rank by how many sequences they explain, so a long repeat in a few does not lead."""
    log_evalue = -state.evidence
    real = log_evalue <= math.log(SIGNIFICANT)
    merit = float(np.minimum(state.log_ratios, _LARGEST_VOTE).sum()) if real else state.evidence
    if real and state.settings.model == "anr":
        merit = float(np.minimum(state.log_ratios, _LARGEST_VOTE * np.maximum(state.sites[0], 1)).sum())
    if contrast:
        fitted, tested = contrast.test(state.model, state.settings)
        log_evalue, merit = max(log_evalue, tested), -fitted
        real = real and fitted < math.log(1e-3)
    return Found(state.model, log_evalue, (real, merit), float(state.sites.sum()))


def _finding(found: Found, number: int, corpus: Corpus, given: Sequences, settings: Settings) -> Finding:
    model, log10_evalue = found.model, found.log_evalue / math.log(10)
    sites, widths = call_sites(corpus, model, settings)
    record = given.bounds.searchsorted(sites.start, "right") - 1
    start = sites.start - given.bounds[record]
    motif = as_motif(model, number, len(start), log10_evalue, corpus.frequencies)
    spacing = dict(zip(model.gaps, map(float, model.spacing), strict=True)) if model.gaps != (0,) else {}
    return Finding(motif, log10_evalue, record, start, start + widths, sites.reverse, sites.weight, spacing)


def _notes(method: str, settings: Settings, given: Sequences, unique: Sequences, order: int) -> list[str]:
    bases = preparation.known_bases(given)
    repeated = bases - preparation.known_bases(unique)
    return [
        f"Searched {len(given):,} sequence{'s' * (len(given) != 1)} of {bases:,} bases in all: "
        f"method {method}, model {settings.model}, background of order {order}.",
        *[f"Left out {repeated / bases:.1%} of the bases as simple repeats or duplicates."]
        * (repeated > bases / 1000),
    ]


def enriched_words(
    sequences: SequencesLike,
    *,
    width: int | tuple[int, int] = (6, 8),
    mismatches: int = 1,
    control: SequencesLike = None,
    regions: Any = None,
    strand: str = "both",
    background: BackgroundLike | PathLike = "auto",
    order: int | None = None,
    top: int = 100,
    keep_repeats: bool = False,
    mask_lowercase: bool = False,
) -> Words:
    """The `top` over-represented words, at each width and with each number of mismatches up to `mismatches`.

    A word's count of windows, on either strand if both count, is compared with a Poisson distribution whose
    mean comes from the background, or with `control` by the binomial test for two Poisson counts. The E-value
    is the p-value times the number of tests. The other options are those of `discover`.
    """
    low, high = checked_range(width, "width", 1, WIDEST_WORD)
    check_count(mismatches, "mismatches", 0, 3)
    check_count(top, "top", 1, 4**WIDEST_WORD)
    check_choice(strand, "strand", ("both", "+"))
    given = read_sequences(sequences, regions=regions, mask_lowercase=mask_lowercase)
    _, unique = preparation.without_repeats(given, "sequences", keep_repeats)
    if control is None:
        against: Any = preparation.choose_chain(unique, background, order, strand)
    else:
        against = _controls(control, mask_lowercase, keep_repeats).codes
    return rank_words(unique.codes, against, range(low, high + 1), mismatches, strand == "both", top)
