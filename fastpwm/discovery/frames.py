"""Choosing a motif's width, frame and symmetry."""

from __future__ import annotations

import numpy as np

from fastpwm.discovery.corpus import Corpus, Placed, count_bases
from fastpwm.discovery.em import Expectation, converge, estimate, model_of
from fastpwm.discovery.evidence import column_evidence
from fastpwm.discovery.settings import Settings
from fastpwm.models.terms import Floats
from fastpwm.sequences.chunks import UNKNOWN

_FLANK = 12
_MOST_SITES = 5000
_COST_OF_OVERHANG = 0.5  # per site and column, since a frame that leaves a sequence loses the site


def profile(
    corpus: Corpus, sites: Placed, width: int, flank: int, palindromic: bool
) -> tuple[Floats, Floats]:
    """For the columns of sites and their flanks: the counts, and the evidence that each column adds."""
    positions, bases = corpus.columns(sites, width, flank)
    counts = count_bases(bases, sites.weight)
    surprise = sites.weight @ np.where(bases == UNKNOWN, -_COST_OF_OVERHANG, corpus.surprises[positions])
    # A column is charged for what the background explains, but gets no credit for the background's faults.
    return counts, column_evidence(counts, corpus.frequencies, palindromic) + np.minimum(surprise, 0)


def best_frame(gains: Floats, settings: Settings, centred: bool) -> tuple[int, int]:
    """The start and stop of the run of columns that gains most."""
    running, edges = np.append(0, gains.cumsum()), np.arange(len(gains) + 1)
    widths = edges - edges[:, None]
    allowed = (settings.min_width <= widths) & (widths <= settings.max_width)
    if centred:
        allowed &= edges + edges[:, None] == len(gains)
    totals = np.where(allowed, running - running[:, None], -np.inf)
    return divmod(int(totals.argmax()), len(edges))


def from_alignment(corpus: Corpus, sites: Placed, width: int, settings: Settings) -> Expectation:
    """The model of aligned sites, in the frame with the most evidence."""
    counts, gains = profile(corpus, sites, width, _FLANK, False)
    start, stop = best_frame(gains, settings, False)
    return Expectation(corpus, model_of(counts[start:stop], corpus, settings), settings)


def refine(state: Expectation, limit: int = 20) -> Expectation:
    """Alternate EM with changes of frame and width, while the evidence rises."""
    best, settings, corpus = converge(state, limit), state.settings, state.corpus
    for _ in range(5):
        sites, model = best.placed(0.02), best.model
        sites = sites.take(slice(None, None, len(sites.start) // _MOST_SITES + 1))
        counts, gains = profile(corpus, sites, model.width, _FLANK, model.palindromic)
        start, stop = best_frame(gains, settings, model.palindromic)
        if (start, stop) == (_FLANK, _FLANK + model.width):
            break
        probabilities = estimate(
            counts[start:stop], corpus, max(settings.pseudocount, 0.5), model.palindromic
        )
        trial = converge(best.of(probabilities=probabilities), limit)
        if trial.merit <= best.merit:
            break
        best = trial
    return best


def as_palindrome(state: Expectation, least_symmetry: float = -np.inf) -> Expectation | None:
    """The model folded where it best matches its reverse complement, if it does so well enough."""
    corpus, settings, matrix = state.corpus, state.settings, state.model.probabilities
    shape = matrix - corpus.frequencies
    overlaps = np.sum([np.convolve(shape[:, base], shape[:, 3 - base]) for base in range(4)], axis=0)
    widths = np.arange(len(overlaps)) + 1  # of a frame from column 0 about each centre, for the parity
    if settings.min_width == settings.max_width:
        overlaps = np.where((widths - settings.min_width) % 2, -np.inf, overlaps)
    centre = int(np.argmax(overlaps))
    if overlaps[centre] < least_symmetry * np.vdot(shape, shape):
        return None
    width = max(centre + 1, 2 * len(matrix) - centre - 1)
    while not settings.min_width <= width <= settings.max_width:
        width += 2 if width < settings.min_width else -2
    padding = np.tile(corpus.frequencies, (width, 1))
    start = width + (centre + 1 - width) // 2
    framed = np.vstack([padding, matrix, padding])[start : start + width]
    return state.of(probabilities=estimate(framed, corpus, 0, True), palindromic=True)
