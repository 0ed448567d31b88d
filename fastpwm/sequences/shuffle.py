"""Control sequences with the composition of real ones."""

from __future__ import annotations

from numbers import Integral

import numpy as np

from fastpwm._kernels.shuffle import shuffle_runs
from fastpwm.errors import InputError
from fastpwm.sequences.encoded import Sequences

MAX_WORD = 8


def shuffle(sequences: Sequences, k: int = 2, *, seed: int | np.random.Generator = 0) -> Sequences:
    """Shuffle each sequence, keeping its counts of words of up to `k` bases (by default, dinucleotides).

    Unknown bases stay in place, and each stretch between them is shuffled on its own. Every order that has
    the stretch's word counts and its first k - 1 bases is equally likely. Names are kept.
    """
    if not isinstance(k, Integral) or not 1 <= k <= MAX_WORD:
        raise InputError(f"found k={k!r}; expected a word length from 1 to {MAX_WORD}")
    codes = sequences.codes.copy()
    shuffle_runs(codes, k, int(np.random.default_rng(seed).integers(1 << 63)))
    return Sequences(codes, sequences.bounds, sequences.labels)
