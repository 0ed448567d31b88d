"""Motif discovery. STREME cannot be installed from PyPI, so the yardstick is the NumPy gradient."""

from __future__ import annotations

import numpy as np

import fastpwm
from bench import data
from bench.cases.partition import reference_gradient
from bench.harness import Contender, benchmark, command
from bench.studies.discovery import plant


def _contenders(count: int, length: int, shares: dict[str, float]) -> dict[str, Contender]:
    """Random sequences, with sites of each JASPAR motif in a share of them."""
    rng, motifs = np.random.default_rng(0), data.library().select(*shares)
    codes = rng.integers(4, size=(count, length), dtype=np.uint8)
    for name, share in shares.items():
        plant(rng, codes, motifs.select(name)[0], int(count * share))
    sequences = fastpwm.read_sequences(codes)
    if count >= 250:
        found = fastpwm.discover(sequences, motifs=len(shares))
        assert all(match.similarity > 0.8 for match in fastpwm.compare(motifs, found, top=1))
    path = data.fasta(f"discover-{count}x{length}.fa", sequences)
    return {
        "fastpwm": lambda: fastpwm.discover(sequences, motifs=3, threads=1),
        "fastpwm command": command("discover", path, "--motifs", 3, "--threads", 1),
        "fastpwm command, no options": command("discover", path, "--threads", 1),
        **reference_gradient(),
    }


@benchmark("Discover: 3 motifs in 5,000 x 200 bp")
def three_motifs(scale: float) -> dict[str, Contender]:
    return _contenders(int(5000 * scale), 200, {"MA0139": 0.5, "MA0476": 0.3, "MA0058": 0.3})


@benchmark("Discover: 250 peaks of 100 bp")
def peaks(scale: float) -> dict[str, Contender]:
    return _contenders(max(int(250 * scale), 10), 100, {"MA0139": 0.8})


@benchmark("Discover: 20 promoters of 800 bp")
def promoters(scale: float) -> dict[str, Contender]:
    return _contenders(max(int(20 * scale), 5), 800, {"MA0139": 1.0})
