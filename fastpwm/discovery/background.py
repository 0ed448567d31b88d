"""How likely each base is without a motif.

Real DNA departs from any one Markov chain: composition drifts, and short repeats run on. A search would
report both as motifs, so the chain is adapted to them, as far as the sequences show that they exist.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from fastpwm._kernels import repeats
from fastpwm.models.markov import MarkovBackground
from fastpwm.models.terms import Floats
from fastpwm.sequences.chunks import UNKNOWN, Codes
from fastpwm.sequences.encoded import Sequences

#: Composition is measured in blocks of at most this many bases.
BLOCK = 250
_SLICE = 1 << 20  # bounds the memory


def surprises(sequences: Sequences, chain: MarkovBackground, adapt: bool) -> NDArray[np.float32]:
    """For each code, ln of its base's overall frequency over its probability at that place; 0 if unknown."""
    codes, blocks = sequences.codes, _blocks(sequences)
    result = np.empty(len(codes), np.float32)
    count = math.ceil(len(codes) / _SLICE)
    for part, block, out in zip(*(np.array_split(a, count) for a in (codes, blocks, result)), strict=True):
        contexts, bases = _contexts(part, chain.order), part & 3
        chances = np.vstack(chain.conditionals).astype(np.float32).take(contexts, axis=0)
        if adapt:
            block = block - block[0]
            # The chain treats both strands alike, so the contexts come first, for any bias between them.
            for groups in (contexts, repeats.repeat_states(part), block, 4 * block + np.roll(bases, 1)):
                repeats.rescale(chances, groups, _factors(*repeats.tally(chances, groups, part)))
        own = chances.ravel().take(np.arange(0, chances.size, 4) + bases)
        out[:] = np.log(chain.frequencies.astype(np.float32).take(bases) / own) * (part != UNKNOWN)
    return result


def _blocks(sequences: Sequences) -> NDArray[np.int32]:
    """The block of each code. A sequence is divided evenly."""
    sizes = np.diff(sequences.bounds)
    counts = (sizes + BLOCK - 2) // BLOCK + (sizes == 1)
    owner = np.repeat(np.arange(len(sizes)), counts)
    rank = np.arange(len(owner)) - (counts.cumsum() - counts)[owner]
    lengths = (sizes[owner] + rank) // counts[owner]
    return np.repeat(np.arange(len(owner), dtype=np.int32), lengths)


def _contexts(codes: Codes, order: int) -> NDArray[np.int32]:
    """For each code, the row of a chain's stacked conditionals that the bases before it select."""
    rows, unbroken = np.zeros(len(codes), np.int16), np.ones(len(codes), np.bool_)
    for back in range(1, order + 1):
        unbroken[:back] = False
        unbroken[back:] &= codes[:-back] != UNKNOWN
        rows[back:] += unbroken[back:] * (codes[:-back] + np.int16(1)) * 4 ** (back - 1)
    return rows.astype(np.int32)


def _factors(observed: Floats, expected: Floats) -> NDArray[np.float32]:
    """Observed over expected counts, shrunk towards 1 by the variance that chance does not explain."""
    noise = expected * (1 - expected / (expected @ np.ones((4, 1)) + 1e-9))
    weights = (expected + 10) ** -2.0
    excess = np.vdot((observed - expected) ** 2 - noise, weights)
    standard_error = math.sqrt(3 * np.square(noise * weights).sum())
    if excess <= standard_error:
        return np.ones(observed.shape, np.float32)
    prior = max(float(np.vdot(expected**2, weights) / excess), 1.0)
    return ((observed + prior) / (expected + prior)).astype(np.float32)
