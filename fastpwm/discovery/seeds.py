"""Starting points for EM: enriched words, substrings with close relatives, and random substrings."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from fastpwm._kernels import alignments
from fastpwm.discovery import words
from fastpwm.discovery.corpus import Corpus, with_gap
from fastpwm.discovery.settings import Settings
from fastpwm.models.markov import MarkovBackground
from fastpwm.models.terms import Floats
from fastpwm.sequences.chunks import UNKNOWN, Codes

#: The `strength` that the best word reaches by chance, rarely.
CHANCE = 16.0
_WEAKEST = 0.25  # of the best word's strength; weaker ones have their turn once that is erased
_MOST_COMPARISONS = 4e8
_BASES_FOR_LONG_WORDS = 500_000  # among which chance hides a rare motif's shorter words


class Seed(NamedTuple):
    bases: Codes  # UNKNOWN matches anything
    density: float  # sites per base
    strength: float = 0.0
    match: float = 0.8  # how far each column leans from the background to its base

    def probabilities(self, frequencies: Floats, width: int) -> Floats:
        """A matrix of this width, with the seed in its middle."""
        padded = np.pad(self.bases, width, constant_values=UNKNOWN)
        start = width + (len(self.bases) - width) // 2
        columns = np.vstack([self.match * np.eye(4) + (1 - self.match) * frequencies, frequencies])
        return columns[padded[start : start + width]]


def word_seeds(corpus: Corpus, longest: int, count: int) -> list[Seed]:
    """The most enriched words that are not variants of each other, strongest first."""
    found, control = [], corpus.control
    widths = [5, 6, 7, 8] + [10] * (corpus.bases > _BASES_FOR_LONG_WORDS)
    share = (
        0.0 if control is None else corpus.bases / (corpus.bases + np.count_nonzero(control < UNKNOWN) + 1)
    )
    theirs = None if control is None else _tables(control, corpus.strands == 2, widths, longest)
    for width, gap, observed, expected in _tables(corpus.codes, corpus.strands == 2, widths, longest):
        some = np.flatnonzero(observed > 1.02 * expected + np.sqrt(expected) + 0.5)
        observed, expected = observed[some], expected[some]
        strengths = words.deviance(observed, expected)
        if theirs is not None:
            strengths = np.minimum(strengths, words.contrast_deviance(observed, next(theirs)[2][some], share))
        kept = 8 if gap else 20 * count
        for at in np.argpartition(strengths, max(len(some) - kept, 0))[-kept:] if len(some) else ():
            excess = observed[at] - expected[at]
            found.append(
                (float(strengths[at]), int(some[at]), width, gap, observed[at], 1.5 * excess / corpus.bases)
            )
    seeds: list[Seed] = []
    taken: set[bytes] = set()
    best = 0.0
    for strength, index, width, gap, seen, density in sorted(found, reverse=True):
        if len(seeds) == 3 * count or strength < best * _WEAKEST:
            break
        bases = with_gap(words.word_codes(index, width), gap, UNKNOWN)
        if not (parts := _parts(bases, corpus.strands == 2)) & taken:
            seeds.append(Seed(bases, density, min(strength, _local_strength(corpus, bases, seen))))
            taken |= parts
            best = max(best, seeds[-1].strength)
    seeds.sort(key=lambda seed: -seed.strength)
    return [seed for seed in seeds[:count] if seed.strength >= best * _WEAKEST]


def _local_strength(corpus: Corpus, bases: Codes, observed: float) -> float:
    """A word's strength against the adapted background, which explains much of a word such as AAAATAAA."""
    known = bases[bases != UNKNOWN]
    gap = len(bases) - len(known)
    odds = corpus.odds(np.eye(4)[known] * 0.9996 + 0.0001, gap).values.sum()
    enrichment = odds / max(corpus.choices(len(bases)).sum(), 1)
    return float(words.deviance(observed, observed / max(enrichment, 1)))


def _parts(bases: Codes, both_strands: bool) -> set[bytes]:
    """The stretches by which two words count as variants of one."""
    text = bases.tobytes()
    texts = [text, text[::-1].translate(bytes.maketrans(b"\0\1\2\3", b"\3\2\1\0"))][: 1 + both_strands]
    size = len(text) if UNKNOWN in text else min(len(text), 6)
    return {one[start : start + size] for one in texts for start in range(len(text) - size + 1)}


def _tables(
    codes: Codes, both_strands: bool, widths: list[int], longest: int
) -> Iterator[tuple[int, int, Floats, Floats]]:
    """Width, gap, and the observed and expected counts of each word. Gapped words are two triplets."""
    merged = partial(words.merge_strands, both_strands=both_strands)
    triplets = words.count_words(codes, 3, False) + 0.5
    chain = MarkovBackground.from_counts(triplets)
    for width in sorted({min(width, longest) for width in widths}):
        observed = words.count_words(codes, width, False)
        expected = words.word_probabilities(chain, width) * (observed.sum() + 1)
        yield width, 0, merged(observed), merged(expected)
    first, second, third = (codes[start:][: len(codes) - 2].astype(np.int16) for start in range(3))
    index = np.where((first | second | third) & UNKNOWN, 64, 16 * first + 4 * second + third)
    leading = 65 * index.astype(np.intp)
    for gap in range(1, min(longest - 6, 14) + 1):
        pairs = np.bincount(leading[: -gap - 3] + index[gap + 3 :], minlength=65 * 65).reshape(65, 65)[
            :64, :64
        ]
        expected = np.outer(triplets, triplets).ravel() * ((pairs.sum() + 1) / triplets.sum() ** 2)
        observed = pairs.ravel().astype(np.float64)
        yield 6, gap, words.merge_strands(observed, both_strands), words.merge_strands(expected, both_strands)


def substring_seeds(corpus: Corpus, width: int, count: int) -> list[Seed]:
    """The windows with the closest relatives elsewhere, which finds motifs that repeat no exact word."""
    codes, starts = corpus.codes, corpus.starts(width)
    starts = starts[: int(_MOST_COMPARISONS / len(codes))]
    if not len(starts):
        return []
    # In a byte, one match is worth `reward`, and the rest is left for how unlikely the window is by chance.
    reward, match = min(8, 190 // width), min(0.45 + 2 / width, 0.8)
    hit, miss = match + (1 - match) / 4, (1 - match) / 4
    unit = math.log(hit / miss) / reward
    rarity = corpus.surprises - np.log(np.append(4 * corpus.frequencies, 1))[codes]
    bonuses = np.zeros(len(codes), np.uint8)
    valid = corpus.starts(width)
    bonuses[valid] = (np.convolve(rarity, np.ones(width), "valid")[valid] / unit + 32.5).clip(0, 64)
    density = min(0.8 * max(len(corpus), 8) / corpus.bases, 0.8 / alignments.PIECE_SIZE)
    log_odds = (np.arange(256) - 32) * unit + width * math.log(4 * miss)
    worth = np.log1p(density / corpus.strands / (1 - density * alignments.PIECE_SIZE) * np.exp(log_odds))
    both = corpus.strands == 2
    scores = alignments.score_substrings(
        codes, starts[-1] + 1, width, reward, bonuses, worth.astype(np.float32), both
    )
    chosen: list[int] = []
    for start in starts[np.argsort(-scores[starts], kind="stable")[: 2 * width * count]].tolist():
        if len(chosen) < count and all(abs(start - other) > width // 2 for other in chosen):
            chosen.append(start)
    return [Seed(codes[start : start + width], density, match=match) for start in chosen]


def random_seeds(corpus: Corpus, settings: Settings, rng: np.random.Generator) -> list[Seed]:
    """Windows drawn at random, `restarts` of them at each of a few widths."""
    seeds = []
    for width in settings.widths(8, 14, 20):
        starts = corpus.starts(width)
        for start in rng.choice(starts, min(settings.restarts, len(starts)), replace=False):
            seeds.append(
                Seed(corpus.codes[start : start + width], 0.5 * len(corpus) / corpus.bases, match=0.5)
            )
    return seeds
