"""Starting points for a fit: the words, gapped or not, that go with a high signal."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastpwm.models.terms import BASES, Terms
from fastpwm.sequences.encoded import Sequences

#: A word's shape: two blocks of `half` bases, `gap` apart.
Shape = tuple[int, int]
SHAPES: tuple[Shape, ...] = ((3, 0), (4, 0), *((3, gap) for gap in range(1, 11)))

_COMPLEMENT = str.maketrans("ACGT", "TGCA")


class Seed(NamedTuple):
    """A word, with N in its gap, and how many standard errors its sequences' signal lies above the mean.

    Among the words of `SHAPES`, chance alone gives a `z` of about 5 for a signal without long tails.
    """

    word: str
    z: float

    def terms(self, width: int = 0, cost: float = 2.0) -> Terms:
        """Energies of 0 for the word and `cost` per mismatch, centred among blank columns up to `width`."""
        word = self.word.center(width, "N")
        return Terms(np.array([[cost * (letter not in (base, "N")) for base in BASES] for letter in word]))


def find_seeds(
    sequences: Sequences,
    signal: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    count: int = 3,
    shapes: Iterable[Shape] = SHAPES,
    both_strands: bool = True,
    max_bases: int = 4_000_000,
) -> list[Seed]:
    """Up to `count` words that differ from each other, the most significant first.

    Parameters
    ----------
    sequences : Sequences
        Without constant flanks.
    signal : array
        One number per sequence, higher for binding: an intensity, a round, or the residual of a model.
    weights : array, optional
        How many observations each sequence stands for.
    max_bases : int
        Larger sets are sampled down to this size.
    """
    values = np.asarray(signal, np.float64)
    copies = np.ones(len(values)) if weights is None else np.asarray(weights, np.float64)
    if (stride := -(-len(sequences.codes) // max_bases)) > 1:
        chosen = np.random.default_rng(0).permutation(len(values))[::stride]
        sequences, values, copies = sequences.take(chosen), values[chosen], copies[chosen]
    centred = values - np.average(values, weights=copies)
    if not (spread := np.sqrt(np.average(centred**2, weights=copies))):
        return []
    spans = np.diff(sequences.bounds)
    of_signal = np.repeat(centred * copies / spread, spans)
    of_copies = None if weights is None else np.repeat(copies, spans)
    candidates = []
    for (half, gap), words in _words(sequences, shapes):
        size = 16**half
        totals, counts = (
            np.bincount(words, of if of is None else of[: len(words)], size)[:size]
            for of in (of_signal, of_copies)
        )
        if both_strands:
            mirror = reverse_complements(2 * half)
            other = mirror != np.arange(size)
            totals, counts = totals + other * totals[mirror], counts + other * counts[mirror]
        # The added counts keep a word that only a few outliers hold from the top.
        z = totals / np.sqrt(counts + 10)
        for index in np.argsort(-z, kind="stable")[: 10 * count]:
            word = "".join(BASES[index >> 2 * k & 3] for k in reversed(range(2 * half)))
            candidates.append(Seed(word[:half] + "N" * gap + word[half:], float(z[index])))
    seeds: list[Seed] = []
    for seed in sorted(candidates, key=lambda seed: -seed.z):
        if len(seeds) < count and seed.z > 0 and not any(_alike(seed.word, old.word) for old in seeds):
            seeds.append(seed)
    return seeds


def word_codes(codes: NDArray[np.uint8], length: int) -> NDArray[np.int32]:
    """The word of up to 12 bases at each start along the last axis, in base 4; 4^length if one is N."""
    starts = max(codes.shape[-1] - length + 1, 0)
    words = np.zeros((*codes.shape[:-1], starts), np.int32)
    seen = np.zeros(words.shape, np.uint8)
    for k in range(length):
        words <<= 2
        words |= codes[..., k : k + starts]
        seen |= codes[..., k : k + starts]
    words[seen > 3] = 4**length
    return words


def reverse_complements(length: int) -> NDArray[np.intp]:
    """For each word's code, that of its reverse complement."""
    return np.arange(4**length)[::-1].reshape((4,) * length).T.ravel()


def _words(sequences: Sequences, shapes: Iterable[Shape]) -> Iterator[tuple[Shape, NDArray[np.int32]]]:
    """For each shape, the word at each start; 16^half or more where there is none."""
    blocks: dict[int, NDArray[np.int32]] = {}
    records = np.repeat(np.arange(len(sequences), dtype=np.int32), np.diff(sequences.bounds))
    for half, gap in shapes:
        if half not in blocks:
            block = word_codes(sequences.codes, half)
            blocks[half] = np.where(block < 4**half, block, 16**half)
        second = blocks[half][half + gap :]
        words = np.minimum(blocks[half][: len(second)], 4**half) << 2 * half | second
        words[records[: len(words)] != records[half + gap :][: len(words)]] = 16**half
        yield (half, gap), words


def _alike(word: str, other: str) -> bool:
    """Whether two words could be views of one site: they share four bases, with at most one clash."""
    for strand in (other, other[::-1].translate(_COMPLEMENT)):
        padded = "N" * len(word) + strand
        for shift in range(len(padded)):
            same = [a == b for a, b in zip(word, padded[shift:], strict=False) if "N" not in (a, b)]
            if sum(same) >= 4 + same.count(False) and same.count(False) <= 1:
                return True
    return False
