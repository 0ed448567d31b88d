"""Awkward matrices and sequences, from a seeded generator."""

import numpy as np
import pytest
from hypothesis import strategies as st

import fastpwm

rngs = st.integers(0, 2**32 - 1).map(np.random.default_rng)
every_backend = pytest.mark.parametrize("backend", fastpwm.available_backends())


def dna(rng, length, gc=0.5):
    odds = np.array([1 - gc, gc, gc, 1 - gc]) / 2
    return np.frombuffer(b"ACGT", np.uint8)[rng.choice(4, length, p=odds)].tobytes().decode()


def reverse_complement(sequence):
    return sequence[::-1].translate(str.maketrans("ACGTUacgtu", "TGCAAtgcaa"))


def awkward_dna(rng, site="", longest=600):
    """A sequence near a vector or block edge in length, with N runs, lower case and sites at its ends."""
    edges = [0, 1, len(site) - 1, len(site), 32, 64, 256, 512, 1024, 8192, rng.integers(longest)]
    length = max(rng.choice([edge for edge in edges if edge <= longest]) + rng.integers(-2, 3), 0)
    letters = list(dna(rng, length))
    for start in (0, length - len(site), rng.integers(length + 1), 8190):
        if 0 <= start <= length - len(site) and rng.random() < 0.7:
            letters[start : start + len(site)] = site if rng.random() < 0.5 else reverse_complement(site)
    for _ in range(rng.integers(4) if length else 0):
        start, size = rng.integers(length), rng.choice([1, 2, 40, 100])
        stretch = letters[start : start + size]
        filler = rng.choice(list("NnRy-.X"))
        lowered = [letter.lower().replace("t", "u") for letter in stretch]
        letters[start : start + size] = lowered if rng.random() < 0.5 else filler * len(stretch)
    return "".join(letters)


def counts(rng, width):
    """Counts with zeros and ties."""
    total = rng.choice([4, 20, 3000])
    return np.array([rng.multinomial(total, rng.dirichlet([rng.choice([0.2, 2])] * 4)) for _ in range(width)])


def pair_terms(rng, width, scale=1.0):
    """No pairs, adjacent ones, distant ones or both."""
    columns = []
    if width > 1 and rng.random() < 0.5:
        columns += [(i, i + 1) for i in range(width - 1) if rng.random() < 0.8]
    if width > 2 and rng.random() < 0.3:
        columns += [tuple(sorted(rng.choice(width, 2, replace=False).tolist())) for _ in range(2)]
    return {pair: scale * rng.normal(size=(4, 4)) for pair in columns}
