"""The share of an ensemble's matrices that bind each site, or some site of each region."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastpwm.errors import InputError
from fastpwm.fitting.ema.sites import one_hot
from fastpwm.io.inputs import SequencesLike
from fastpwm.models.score_matrix import ScoreMatrix
from fastpwm.models.terms import Floats
from fastpwm.scanning.hits import Hits
from fastpwm.scanning.scanner import Scanner
from fastpwm.scanning.search import Rows, Search
from fastpwm.sequences.chunks import Chunk, Codes
from fastpwm.sequences.encoded import Sequences

_SITES_AT_ONCE = 1024
#: Base codes by ASCII letter, and the number of set bits by byte.
_CODES = np.searchsorted(list(b"CGT"), range(256), "right").astype(np.uint8)
_ONES = np.array([byte.bit_count() for byte in range(256)], np.uint8)


class EnsembleHits(Hits):
    """A hit table with the further column `hit_fraction`."""

    @property
    def hit_fraction(self) -> Floats:
        return self.extra["hit_fraction"]


class Voters:
    """Sampled matrices, each with its cutoff, and their mean, which finds the sites worth a vote."""

    def __init__(self, model: ScoreMatrix, samples: Floats, cutoffs: Floats, strand: str) -> None:
        self.model, self.samples, self.cutoffs, self.strand = model, samples, cutoffs, strand
        self._columns = samples.reshape(len(samples), -1).T.astype(np.float32)

    def votes(self, words: Codes) -> Iterator[tuple[slice, NDArray[np.bool_]]]:
        """For some of the words at a time, which samples bind each."""
        for start in range(0, len(words), _SITES_AT_ONCE):
            part = slice(start, start + _SITES_AT_ONCE)
            yield part, one_hot(words[part]) @ self._columns < self.cutoffs.astype(np.float32)

    def site_fractions(self, words: Codes) -> Floats:
        return np.concatenate([[], *(np.count_nonzero(v, axis=1) for _, v in self.votes(words))]) / len(
            self.cutoffs
        )

    def scanner(self, min_fraction: float, **options: Any) -> Scanner:
        """A scanner that finds every site which this share of the samples bind, and others.

        For any k >= 0, a site that a sample binds has a mean energy below k times the sample's cutoff plus
        the sum over columns of the largest (mean - k * sample).
        """
        mean = -self.model.terms.singles
        bounds = [
            k * self.cutoffs + (mean - k * self.samples).max(axis=2).sum(axis=1) for k in (0.8, 1, 1.2, 1.5)
        ]
        votes = max(math.floor(min_fraction * len(self.cutoffs)), 1)
        limit = np.sort(np.min(bounds, axis=0))[-votes]
        return Scanner(self.model, score=-limit - 1e-5, strand=self.strand, **options)

    def region_fractions(self, sequences: Sequences, threads: int | None = None) -> Floats:
        def by_region(hits: Hits) -> list[tuple[np.ndarray, np.ndarray]]:
            regions = hits.record
            return [
                _merged(regions[part], np.packbits(v, axis=1)) for part, v in self.votes(self.words(hits))
            ]

        search = Search(self.scanner(0, threads=threads), sequences, matched_sequence=True)
        fractions = np.zeros(len(sequences))
        if parts := [part for batch in search.map(by_region) for part in batch]:
            regions, bits = _merged(*map(np.concatenate, zip(*parts, strict=True)))
            fractions[regions] = _ONES[bits].sum(axis=1) / len(self.cutoffs)
        return fractions

    def words(self, hits: Hits) -> Codes:
        letters = np.frombuffer(hits.extra["matched_sequence"].joined, np.uint8)
        return _CODES.take(letters).reshape(-1, self.model.width)


def _merged(regions: np.ndarray, bits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One row for each region that some sample binds, from rows in order of region."""
    bound = bits.any(axis=1)
    distinct, first = np.unique(regions[bound], return_index=True)
    return distinct, np.bitwise_or.reduceat(bits[bound], first)


class EnsembleSearch(Search):
    """A scan that keeps the sites with a hit fraction above `min_fraction`."""

    def __init__(
        self,
        voters: Voters,
        sequences: SequencesLike,
        min_fraction: float,
        regions: Any = None,
        **options: Any,
    ) -> None:
        if not 0 <= min_fraction < 1:
            raise InputError(f"found the hit fraction {min_fraction}; expected at least 0 and less than 1")
        self.voters, self.min_fraction = voters, min_fraction
        watch = options.pop("watch", iter)
        scanner = voters.scanner(min_fraction, **options)
        super().__init__(scanner, sequences, regions=regions, matched_sequence=True, watch=watch)

    def no_hits(self) -> Hits:
        return self._voted(super().no_hits())

    def hits_of(self, chunk: Chunk, rows: Rows) -> Hits:
        return self._voted(super().hits_of(chunk, rows))

    def _voted(self, hits: Hits) -> Hits:
        hits.extra["hit_fraction"] = fractions = self.voters.site_fractions(self.voters.words(hits))
        return EnsembleHits(**vars(hits[fractions > self.min_fraction]))
