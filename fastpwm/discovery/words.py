"""Counting every word, with mismatches, against what a background or control sequences predict."""

from __future__ import annotations

import heapq
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastpwm._kernels import vector
from fastpwm.discovery.corpus import Corpus, Placed
from fastpwm.discovery.em import Expectation, model_of
from fastpwm.discovery.settings import Settings
from fastpwm.io import text
from fastpwm.io.files import PathLike, open_output
from fastpwm.models.markov import MarkovBackground
from fastpwm.models.terms import BASES, Floats
from fastpwm.sequences.chunks import Codes
from fastpwm.sequences.labels import Labels

_MOST_TRIED, _BASES_TO_TRY = 200, 5_000_000


def count_words(codes: Codes, width: int, both_strands: bool) -> Floats:
    """The number of windows that hold each word, on either strand if both count."""
    return merge_strands(
        vector.letters.count_words(codes, len(codes), width).astype(np.float64), both_strands
    )


def merge_strands(table: Floats, both_strands: bool) -> Floats:
    """Each word's entry plus, unless it is a palindrome, that of its reverse complement."""
    if not both_strands:
        return table
    opposite, different = _opposites(len(table).bit_length() // 2)
    return table + table.take(opposite) * different


@cache
def _opposites(width: int) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    words = np.arange(4**width)
    opposite = words[::-1].reshape((4,) * width).T.ravel()
    return opposite, opposite != words


def word_probabilities(chain: MarkovBackground, width: int) -> Floats:
    table = np.ones(1)
    for known in range(width):
        step = chain.conditionals[min(known, chain.order)]
        table = (table.reshape(-1, len(step), 1) * step).ravel()
    return table


def with_mismatches(table: Floats, mismatches: int) -> Floats:
    """For each word, the sum over the words that differ from it in at most this many positions."""
    exactly = [table, *np.zeros((mismatches, len(table)))]
    for column in range(len(table).bit_length() // 2):
        for count in range(mismatches, 0, -1):
            fewer = exactly[count - 1].reshape(4**column, 4, -1)
            exactly[count] += (fewer.sum(axis=1, keepdims=True) - fewer).ravel()
    return np.sum(exactly, axis=0)


def deviance(observed: Floats | float, expected: Floats | float) -> Floats:
    """The Poisson log likelihood ratio of an excess, and 0 otherwise. Its negative bounds ln p from above."""
    seen = np.maximum(observed, expected)
    return seen * np.log(seen / expected) - seen + expected


def contrast_deviance(ours: Floats, theirs: Floats, share: float) -> Floats:
    """The same for counts in two sets, of which the first holds this share of the windows."""
    total = ours + theirs + 1e-9
    ratio = ours * np.log(ours / (share * total) + 1e-300)
    ratio += theirs * np.log(theirs / ((1 - share) * total) + 1e-300)
    return np.where(ours > share * total, ratio, 0.0)


def word_codes(index: int, width: int) -> Codes:
    return (index >> 2 * np.arange(width)[::-1] & 3).astype(np.uint8)


@dataclass(frozen=True)
class Words:
    """Over-represented words, the most significant first. Each attribute is a column."""

    word: list[str]
    mismatches: NDArray[np.int64]
    observed: NDArray[np.int64]
    expected: Floats
    log10_pvalue: Floats
    log10_evalue: Floats

    def __len__(self) -> int:
        return len(self.word)

    def to_pandas(self) -> Any:
        import pandas as pd

        return pd.DataFrame(vars(self))

    def save(self, path: PathLike | None) -> None:
        """Write a tab-separated table."""
        words, *numbers = vars(self).values()
        columns = [*map(text.integers, numbers[:2]), *map(text.reals, numbers[2:])]
        with open_output(path) as stream:
            stream.write(text.header(*vars(self)))
            stream.write(text.tab_separated(text.labelled(Labels.of(words)), *columns).data)


def rank_words(
    codes: Codes,
    against: MarkovBackground | Codes,
    widths: range,
    mismatches: int,
    both_strands: bool,
    top: int,
) -> Words:
    """The `top` words over all widths and allowances. At most a third of a word may mismatch."""
    rows, tests = [], 0
    for width in widths:
        ours = count_words(codes, width, False)
        chain = isinstance(against, MarkovBackground)
        theirs = word_probabilities(against, width) if chain else count_words(against, width, False)  # type: ignore[arg-type]
        scale = (ours.sum() + 1e-9) / (theirs.sum() + 1e-9)
        # A word stands for its reverse complement too.
        distinct = np.flatnonzero(np.arange(4**width) <= (_opposites(width)[0] if both_strands else 4**width))
        for allowed in range(min(mismatches, width // 3) + 1):
            seen, other = (
                merge_strands(with_mismatches(table, allowed), both_strands)[distinct]
                for table in (ours, theirs)
            )
            logs = _log_tails(seen, other, scale, chain)
            tests += len(distinct)
            for at in np.argsort(logs, kind="stable")[:top]:
                word = "".join(BASES[base] for base in word_codes(distinct[at], width))
                rows.append((logs[at] / np.log(10), word, allowed, round(seen[at]), other[at] * scale))
    logs, words, allowances, observed, expected = map(np.array, zip(*sorted(rows)[:top], strict=True))
    return Words(words.tolist(), allowances, observed, expected, logs, logs + np.log10(tests))


def _log_tails(seen: Floats, other: Floats, scale: float, exact: bool) -> Floats:
    """ln P(at least `seen`), for a Poisson count of mean `scale` times an exact or an observed `other`."""
    from scipy.special import betainc, gammainc

    share, excess = scale / (1 + scale), seen > other * scale
    seen, other, logs = seen[excess], other[excess], np.zeros(len(seen))
    tails = gammainc(seen, other * scale) if exact else betainc(seen, other + 1, share)
    bound = deviance(seen, other * scale) if exact else contrast_deviance(seen, other, share)
    logs[excess] = np.where(tails > 1e-300, np.log(np.maximum(tails, 1e-300)), -bound)
    return logs


def candidates(corpus: Corpus, settings: Settings, rng: np.random.Generator) -> list[Expectation]:
    """The matrix of the sites of one of the top words: the best against the adapted background, which knows
    more about repeats than the chain that ranks the words."""
    against = corpus.chain if corpus.control is None else corpus.control
    widths = range(settings.min_width, settings.max_width + 1)
    count = min(_BASES_TO_TRY // corpus.bases + 3, _MOST_TRIED)
    top = rank_words(corpus.codes, against, widths, settings.mismatches, corpus.strands == 2, count)
    rows = zip(top.word, top.mismatches, top.observed, strict=True)
    states = (_of_word(corpus, word, allowed, settings) for word, allowed, seen in rows if seen)
    return heapq.nlargest(3, states, key=lambda state: state.merit)


def _of_word(corpus: Corpus, word: str, mismatches: int, settings: Settings) -> Expectation:
    differs = np.array([[letter != base for base in BASES] for letter in word])
    weights = corpus.window_values(corpus.windows.sums(np.log(2) * differs, strand=corpus.strand))
    cells = np.flatnonzero(weights > 0.75 / 2**mismatches)  # each mismatch halves a window's weight
    sites = Placed.at(cells, weights[cells]).peaks(len(word)).unweighted()
    return Expectation(corpus, model_of(corpus.count(sites, len(word)), corpus, settings), settings)
