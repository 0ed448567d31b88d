"""The sites of low energy in a set of regions, found by the scanner and scored in float64."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastpwm.fitting.ema.likelihood import Integers
from fastpwm.models.score_matrix import ScoreMatrix
from fastpwm.models.terms import Floats, Terms
from fastpwm.scanning.scanner import Scanner
from fastpwm.sequences.chunks import UNKNOWN, Codes
from fastpwm.sequences.encoded import Sequences

#: Magnified scores fill the scanner's integer grid, so that it ranks sites correctly to about 1e-7.
MAGNIFICATION = 4096.0


class Sites(NamedTuple):
    """Windows: the region of each, and its bases as the matrix reads them."""

    regions: Integers
    words: Codes


def score_matrix(energies: Floats, **fields: Any) -> ScoreMatrix:
    return ScoreMatrix(Terms(0 - energies), physical=False, **fields)


def words_at(codes: Codes, starts: NDArray[np.integer], reverse: NDArray[np.bool_], width: int) -> Codes:
    words = codes[starts[:, None] + np.arange(width)]
    words[reverse] = np.array([3, 2, 1, 0, UNKNOWN], np.uint8)[words[reverse, ::-1]]
    return words


def word_energies(energies: Floats, words: Codes) -> Floats:
    return energies[np.arange(len(energies)), words].sum(axis=1)


def one_hot(words: Codes) -> NDArray[np.float32]:
    """Rows whose product with a flattened matrix is each word's energy."""
    return np.eye(4, dtype=np.float32).take(words, axis=0).reshape(len(words), 4 * words.shape[1])


def sites_below(
    energies: Floats, limit: float, sequences: Sequences, strand: str, *, best: bool = False
) -> Sites:
    """The windows whose energy is at most `limit`, or only the best of them in each region."""
    scanner = Scanner(
        score_matrix(MAGNIFICATION * energies), score=-MAGNIFICATION * limit, strand=strand, threads=1
    )
    hits = scanner.scan(sequences, best=best)
    starts = sequences.bounds[hits.record] + hits.start
    return Sites(hits.record, words_at(sequences.codes, starts, hits.reverse, len(energies)))


def lowest_energies(energies: Floats, limit: float, sequences: Sequences, strand: str) -> Floats:
    """Each region's lowest energy; infinity where that is above `limit`, or there is no valid window."""
    sites = sites_below(energies, limit, sequences, strand, best=True)
    lowest = np.full(len(sequences), np.inf)
    lowest[sites.regions] = word_energies(energies, sites.words)
    return lowest
