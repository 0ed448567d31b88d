"""Reads, and how often each was seen in each round of selection."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastpwm.sequences.encoded import Sequences

MAX_LENGTH = 1000
MAX_ROUND = 30


class Batch(NamedTuple):
    """`counts` has a row for each round and a column for each read."""

    reads: Sequences
    counts: NDArray[np.number]


@dataclass(frozen=True, eq=False)
class Rounds:
    """An experiment, in batches small enough for the cache. A read may be listed more than once.

    `numbers` says how many selections each round has been through, and `notes` what was left out.
    """

    batches: list[Batch]
    numbers: list[int]
    notes: list[str] = field(default_factory=list)

    @cached_property
    def by_length(self) -> NDArray[np.float64]:
        """The number of reads in each round (rows) of each length."""
        table = np.zeros((len(self.numbers), MAX_LENGTH + 1))
        for reads, counts in self.batches:
            for row in np.flatnonzero(counts.any(axis=1)):
                table[row] += np.bincount(reads.lengths, counts[row], MAX_LENGTH + 1)
        return table

    @property
    def totals(self) -> NDArray[np.float64]:
        """The number of reads in each round."""
        return self.by_length.sum(axis=1)

    @property
    def length(self) -> int:
        """The commonest length of a read."""
        return int(self.by_length.sum(axis=0).argmax())

    def without_empty(self) -> Rounds:
        if (kept := self.totals > 0).all():
            return self
        numbers = np.array(self.numbers)
        notes = [*self.notes, *(f"Round {number} has no reads." for number in numbers[~kept])]
        batches = [Batch(reads, counts[kept]) for reads, counts in self.batches]
        return Rounds(batches, numbers[kept].tolist(), notes)

    def sample(self, size: float, seed: int = 0) -> Rounds:
        """About `size` reads of each round, or all of a smaller one, as a single batch."""
        rng, rates, parts = np.random.default_rng(seed), np.minimum(size / self.totals, 1), []
        for reads, counts in self.batches:
            drawn = np.zeros_like(counts)
            for row in np.flatnonzero(counts.any(axis=1)):
                drawn[row] = rng.binomial(counts[row].astype(np.int64), rates[row])
            parts.append(Batch(reads.take(kept := drawn.any(axis=0)), drawn[:, kept]))
        reads = Sequences.concatenate(part.reads for part in parts)
        return replace(self, batches=[Batch(reads, np.hstack([part.counts for part in parts]))])
