"""Sequences with their background, ready for a search."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastpwm.models.markov import MarkovBackground
from fastpwm.models.terms import Floats
from fastpwm.scanning.partition import Sums, Windows
from fastpwm.sequences.chunks import UNKNOWN, Codes
from fastpwm.sequences.encoded import Sequences
from fastpwm.sequences.labels import take_ranges

Indices = NDArray[np.int64]
_LARGEST_LOG_WEIGHT = 40.0  # keeps weights within single precision
_CACHED_WEIGHTS = 1 << 24


class Placed(NamedTuple):
    """Sites, each with its leftmost position in a corpus's codes."""

    start: Indices
    reverse: NDArray[np.bool_]
    weight: Floats

    @classmethod
    def at(cls, cells: Indices, weight: Floats | None = None) -> Placed:
        """From indices into a flattened array of shape (codes, strands)."""
        return cls(
            cells >> 1, (cells & 1).astype(np.bool_), np.ones(len(cells)) if weight is None else weight
        )

    def take(self, which: np.ndarray | slice) -> Placed:
        return Placed(self.start[which], self.reverse[which], self.weight[which])

    def unweighted(self) -> Placed:
        return self._replace(weight=np.ones(len(self.start)))

    def peaks(self, width: int) -> Placed:
        return self.take(self.are_peaks(width))

    def are_peaks(self, width: int) -> NDArray[np.bool_]:
        """For sites in order of position, whether no heavier one overlaps each. The first wins ties."""
        kept = np.ones(len(self.start), np.bool_)
        for step in range(1, len(kept)):
            if not (near := self.start[step:] - self.start[:-step] < width).any():
                break
            later = self.weight[step:] > self.weight[:-step]
            kept[:-step] &= ~(near & later)
            kept[step:] &= ~(near & ~later)
        return kept


@dataclass(frozen=True, eq=False)
class Corpus:
    """`surprises` holds, for each code, ln of its entry in `frequencies` over its background probability.

    `chain` is the background, which if `adapted` came from these sequences and was then adjusted locally.
    `control` holds the codes of any control sequences.
    """

    sequences: Sequences
    surprises: NDArray[np.float32]
    chain: MarkovBackground
    strand: str = "both"
    threads: int = 1
    adapted: bool = False
    control: Codes | None = None
    _weights: dict[tuple[int, int], NDArray[np.float32]] = field(default_factory=dict, init=False)
    _counts: dict[int, Floats] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.sequences)

    @property
    def codes(self) -> Codes:
        return self.sequences.codes

    @property
    def frequencies(self) -> Floats:
        return self.chain.frequencies

    @property
    def strands(self) -> int:
        return 2 if self.strand == "both" else 1

    @cached_property
    def windows(self) -> Windows:
        return Windows(self.sequences, threads=self.threads)

    @cached_property
    def bases(self) -> int:
        """The number of known bases."""
        return int(np.count_nonzero(self.codes != UNKNOWN))

    def choices(self, width: int) -> Floats:
        """The number of places for a site in each sequence, counting strands."""
        if width not in self._counts:
            self._counts[width] = self.windows.counts(width).astype(np.float64) * self.strands
        return self._counts[width]

    def starts(self, width: int) -> Indices:
        """The starts of the windows that hold no unknown base."""
        unknown = np.append(0, (self.codes == UNKNOWN).cumsum())
        return np.flatnonzero(unknown[width:] == unknown[:-width])

    def owners(self, positions: Indices) -> Indices:
        """The sequence of each position in the codes."""
        return self.sequences.bounds.searchsorted(positions, "right") - 1

    @cached_property
    def _running(self) -> Floats:
        return np.append(0.0, self.surprises).cumsum()

    def log_weights(self, width: int) -> NDArray[np.float32]:
        """The summed surprises of the window at each start."""
        sums = np.zeros(len(self.codes), np.float32)
        np.subtract(self._running[width:], self._running[:-width], out=sums[: max(len(sums) - width + 1, 0)])
        return sums

    def weights(self, width: int, gap: int = 0) -> NDArray[np.float32]:
        """For each start, the factor that turns a site's odds against `frequencies` into odds against the
        background. A gap lies in the middle of the `width` columns, and is background."""
        if (width, gap) not in self._weights:
            if len(self._weights) * len(self.codes) > _CACHED_WEIGHTS:
                self._weights.clear()
            logs = self.log_weights(width // 2 if gap else width)
            if gap:
                logs += np.roll(logs, -(width // 2 + gap))
            self._weights[width, gap] = np.exp(logs.clip(-_LARGEST_LOG_WEIGHT, _LARGEST_LOG_WEIGHT))
        return self._weights[width, gap]

    def odds(self, probabilities: Floats, gap: int = 0, factors: np.ndarray | None = None) -> Sums:
        """Per sequence, the summed likelihood ratios of its windows, each times its entry in `factors`."""
        with np.errstate(divide="ignore"):
            energies = np.log(self.frequencies / probabilities)
        weights = self.weights(len(energies), gap)
        return self.windows.sums(
            with_gap(np.minimum(energies, 200.0), gap, 0.0),
            strand=self.strand,
            window_weights=weights if factors is None else weights * factors,
        )

    def window_values(self, sums: Sums) -> Floats:
        """The terms of the sums, as the cells of `Placed.at`."""
        return (sums.posteriors() * sums.values.repeat(np.diff(self.sequences.bounds))[:, None]).ravel()

    def columns(self, sites: Placed, width: int, flank: int = 0) -> tuple[Indices, Codes]:
        """The positions and bases of sites and their flanks, each read along its own strand.

        A flank is unknown from its first unknown base on, so it never reaches another sequence.
        """
        steps = np.arange(-flank, width + flank)
        positions = sites.start[:, None] + np.where(sites.reverse[:, None], steps[::-1], steps)
        positions = positions.clip(-1, len(self.codes) - 1)  # the last code is unknown
        bases = self.codes[positions]
        unknown = bases == UNKNOWN
        for outward in (unknown[:, flank::-1], unknown[:, flank + width - 1 :]):
            np.logical_or.accumulate(outward, axis=1, out=outward)
        bases ^= sites.reverse[:, None] * np.uint8(3)
        bases[unknown] = UNKNOWN
        return positions, bases

    def count(self, sites: Placed, width: int) -> Floats:
        """The weighted count of each base in each column of the sites."""
        return count_bases(self.columns(sites, width)[1], sites.weight)

    def take(self, which: np.ndarray | slice) -> Corpus:
        indices = np.arange(len(self))[which]
        raw, _ = take_ranges(self.surprises.view(np.uint8), 4 * self.sequences.bounds, indices)
        return replace(self, sequences=self.sequences.take(indices), surprises=raw.view(np.float32))

    def head(self, bases: float) -> Corpus:
        """The first sequences, up to the one that completes this many known bases."""
        if bases >= self.bases:
            return self
        return self.take(slice(int(self.choices(1).cumsum().searchsorted(bases * self.strands)) + 1))

    def batches(self, size: int) -> Iterator[tuple[int, Corpus]]:
        """Runs of whole sequences of about `size` codes, each with its offset in the codes."""
        firsts = sorted(set(self.owners(np.arange(0, len(self.codes), size)).tolist()))
        for first, stop in zip(firsts, [*firsts[1:], len(self)], strict=True):
            yield int(self.sequences.bounds[first]), self.take(slice(first, stop))

    def masked(self, positions: np.ndarray) -> Corpus:
        return replace(self, sequences=masked(self.sequences, positions))


def masked(sequences: Sequences, positions: np.ndarray) -> Sequences:
    """The sequences with unknown bases at these indices or flags, and no names."""
    codes = sequences.codes.copy()
    codes[positions] = UNKNOWN
    return Sequences(codes, sequences.bounds)


def cut(sequences: Sequences, positions: Indices) -> Sequences:
    """The sequences divided at these positions, whose bases are lost. Other codes stay where they are."""
    return Sequences(masked(sequences, positions).codes, np.union1d(sequences.bounds, positions + 1))


def count_bases(bases: Codes, weights: Floats) -> Floats:
    """Weighted counts of shape (columns, 4) from codes of shape (sites, columns)."""
    width = bases.shape[1]
    cells = (bases + np.arange(0, 5 * width, 5)).ravel()
    return np.bincount(cells, weights.repeat(width), 5 * width).reshape(width, 5)[:, :4].astype(np.float64)


def with_gap(matrix: np.ndarray, gap: int, filler: ArrayLike) -> np.ndarray:
    """The matrix with `gap` rows of `filler` in its middle."""
    return np.insert(matrix, [len(matrix) // 2] * gap, filler, axis=0) if gap else matrix
