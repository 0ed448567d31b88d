"""Backgrounds in which each base depends on the few before it."""

from __future__ import annotations

import math
from bisect import bisect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastpwm.errors import InputError
from fastpwm.models.background import Background
from fastpwm.models.terms import BASES, Floats, Terms

MAX_ORDER = 5


@dataclass(frozen=True, eq=False, init=False, repr=False)
class MarkovBackground(Background):
    """A Markov chain of order 0 to 5. Where only base frequencies count, it acts as a plain `Background`.

    Words are indexed in alphabetical order, so their first base is the most significant.

    Parameters
    ----------
    words : sequence of arrays
        The frequencies of all words of length 1, 2 ... order + 1.

    Attributes
    ----------
    conditionals : tuple of arrays
        `conditionals[k]`, of shape (4**k, 4), is P(base | the k bases before it).
    """

    words: tuple[Floats, ...] = ()
    conditionals: tuple[Floats, ...] = ()

    def __init__(self, words: Sequence[ArrayLike]) -> None:
        tables = _checked_tables(words)
        for length, table in enumerate(tables, 1):
            if not table.all():
                word = all_words(length)[table.argmin()]
                raise InputError(f"the word {word} has the frequency 0; expected more (use a pseudocount)")
            if not abs(table.sum() - 1) < 0.021:
                raise InputError(f"the words of length {length} sum to {table.sum():.4g}; expected 1")
        rows = [table.reshape(-1, 4) for table in tables]
        super().__init__(tables[0])
        object.__setattr__(self, "words", tuple(table / table.sum() for table in tables))
        object.__setattr__(self, "conditionals", tuple(row / row.sum(axis=1, keepdims=True) for row in rows))

    @classmethod
    def from_counts(
        cls, word_counts: ArrayLike | Sequence[ArrayLike] | Mapping[str, float], pseudocount: float = 1.0
    ) -> MarkovBackground:
        """Estimate a chain from counts of words.

        Parameters
        ----------
        word_counts : array, list of arrays, or mapping of word to count
            The counts of the 4**(order + 1) longest words, from which those of shorter ones follow; or one
            array for each length from 1.
        pseudocount : float
            Added to every word of every length.
        """
        if not 0 <= pseudocount < math.inf:
            raise InputError(f"found the pseudocount {pseudocount}; expected 0 or more")
        counts: Any = _count_array(word_counts) if isinstance(word_counts, Mapping) else word_counts
        if not (isinstance(counts, list | tuple) and counts and np.ndim(counts[0])):
            counts = [np.ravel(counts)]
            if counts[0].size not in [4**length for length in range(1, MAX_ORDER + 2)]:
                raise InputError(
                    f"found {counts[0].size} word counts; expected 4, 16 ... 4096 (order 0 to 5)"
                )
            while (longer := counts[0]).size > 4:
                # Averaging prefixes and suffixes treats the two strands alike.
                counts.insert(0, (longer.reshape(-1, 4).sum(axis=1) + longer.reshape(4, -1).sum(axis=0)) / 2)
        tables = _checked_tables(counts)
        if not tables[-1].any():
            raise InputError(f"found no word of {len(tables)} known bases to estimate a background from")
        return cls([(table + pseudocount) / (table + pseudocount).sum() for table in tables])

    @property
    def order(self) -> int:
        return len(self.words) - 1

    def __str__(self) -> str:
        return f"order {self.order}, {super().__str__()}" if self.order else super().__str__()

    def __repr__(self) -> str:
        return f"<MarkovBackground: {self}>"

    def complement(self) -> MarkovBackground:
        """The background of the other strand, read in its own direction."""
        return MarkovBackground(
            [table[::-1].reshape((4,) * length).T.ravel() for length, table in enumerate(self.words, 1)]
        )

    def symmetric(self) -> MarkovBackground:
        """The average over both strands."""
        both = zip(self.words, self.complement().words, strict=True)
        return MarkovBackground([(one + other) / 2 for one, other in both])

    def sample(
        self, length: int, count: int | None = None, *, seed: int | np.random.Generator = 0
    ) -> NDArray[np.uint8]:
        """Random base codes (0 to 3) of shape (length,), or (count, length) for several sequences."""
        if length < 0 or (count or 0) < 0:
            raise InputError(f"found {count} sequences of length {length}; expected 0 or more")
        draws = np.random.default_rng(seed).random((length, 1 if count is None else count))
        limits = np.vstack(self.conditionals).cumsum(axis=1)[:, :3]
        codes = np.empty(draws.shape, np.uint8)
        if count is None:  # NumPy's cost per call would be 50 times the work
            cuts, onward, at, bases = limits.tolist(), self._next_contexts().tolist(), 0, bytearray()
            for draw in draws.ravel().data:
                bases.append(base := bisect(cuts[at], draw))
                at = onward[at][base]
            return np.frombuffer(bases, np.uint8)
        following, contexts = self._next_contexts(), np.zeros(count, np.intp)
        for position, row in enumerate(draws):
            codes[position] = (limits[contexts] <= row[:, None]).sum(axis=1)
            contexts = following[contexts, codes[position]]
        return np.ascontiguousarray(codes.T)

    def log_conditionals(self, codes: ArrayLike) -> Floats:
        """ln P(base | the bases before it) for each base code, along the last axis.

        A code above 3 is an unknown base: it gives 0, and the chain starts afresh after it.
        """
        codes = np.asarray(codes)
        if codes.dtype.kind not in "iu" or not codes.ndim:
            raise InputError(f"found values of type {codes.dtype}; expected an array of base codes")
        known = (codes >= 0) & (codes <= 3)
        bases = np.where(known, codes, 0).astype(np.int16)
        # An index into all the conditionals laid end to end; each known base further back lengthens it.
        index, unbroken = bases.copy(), known.copy()
        for back in range(1, self.order + 1):
            unbroken[..., :back] = False
            unbroken[..., back:] &= known[..., :-back]
            index[..., back:] += unbroken[..., back:] * (bases[..., :-back] + 1) * 4**back
        return np.where(known, np.log(np.vstack(self.conditionals)).ravel()[index], 0.0)

    def log_probability(self, codes: ArrayLike) -> Floats:
        """ln of the probability of each sequence of base codes, along the last axis."""
        return self.log_conditionals(codes).sum(axis=-1)

    def log_mean_exp(self, terms: Terms) -> float:
        """ln of the mean of e^value over all sites, drawn from this chain."""
        values, targets = terms.trellis
        log_steps, following = np.log(np.vstack(self.conditionals)), self._next_contexts()
        rest = np.zeros((values.shape[1], len(following)))
        for column in reversed(range(terms.width)):
            totals = values[column][:, None] + log_steps + rest[targets[column][:, None], following]
            rest = np.logaddexp.reduce(totals, axis=2)
        return float(rest[0, 0])

    def _next_contexts(self) -> NDArray[np.intp]:
        """For each row of the stacked conditionals and each base, the row that applies next."""
        rows = []
        for known in range(self.order + 1):
            size = 4 ** min(known + 1, self.order)
            rows.append((size - 1) // 3 + np.arange(4 ** (known + 1)).reshape(-1, 4) % size)
        return np.vstack(rows)


def all_words(length: int) -> list[str]:
    """Every word of this length, in the order of a background's tables."""
    return ["".join(letters) for letters in product(BASES, repeat=length)]


def _count_array(counts: Mapping[str, float]) -> Floats:
    by_word = {word.upper().replace("U", "T"): count for word, count in counts.items()}
    words = all_words(min(max(map(len, by_word), default=1), MAX_ORDER + 1))
    if wrong := by_word.keys() - set(words):
        raise InputError(f"found the word {min(wrong)!r}; expected words of one length, 1 to 6, of ACGT")
    return np.array([by_word.get(word, 0) for word in words], dtype=np.float64)


def _checked_tables(words: Sequence[ArrayLike]) -> list[Floats]:
    if not 1 <= len(words) <= MAX_ORDER + 1:
        raise InputError(f"found a background of order {len(words) - 1}; expected 0 to {MAX_ORDER}")
    tables = [np.array(table, dtype=np.float64).ravel() for table in words]
    for length, table in enumerate(tables, 1):
        if table.size != 4**length:
            raise InputError(f"found {table.size} values for words of length {length}; expected {4**length}")
        if not (np.isfinite(table) & (table >= 0)).all():
            raise InputError(f"a word of length {length} has a negative, infinite or NaN value")
    return tables
