"""SELEX fits, from files to a model."""

from __future__ import annotations

from functools import cache

import numpy as np

import fastpwm
from bench import data
from bench.cases.partition import reference_gradient
from bench.harness import Contender, benchmark, command
from bench.studies.selex import random_energies


@cache
def _rounds(reads: int) -> list[np.ndarray]:
    """The letters of rounds 0 and 1. Past half a million, the reads repeat, which saves a fit no work."""
    rounds = fastpwm.simulate_selex(random_energies(0), reads=min(reads, 500_000))
    letters = np.frombuffer(b"ACGT", np.uint8)
    return [np.resize(letters[drawn.matrix()], (reads, 20)) for drawn in rounds.values()]


def _lines(before: bytes, letters: np.ndarray, after: bytes) -> bytes:
    ends = (np.tile(np.frombuffer(text, np.uint8), (len(letters), 1)) for text in (before, after))
    return np.hstack([next(ends), letters, next(ends)]).tobytes()


def _contenders(reads: int) -> dict[str, Contender]:
    files, table = [data.scratch(f"round{number}.fastq") for number in (0, 1)], data.scratch("rounds.tsv")
    with table.open("wb") as rows:
        for path, letters, counts in zip(files, _rounds(reads), (b"\t1\t0\n", b"\t0\t1\n"), strict=True):
            path.write_bytes(_lines(b"@read\n", letters, b"\n+\n" + b"I" * 20 + b"\n"))
            rows.write(_lines(b"", letters, counts))
    return {
        "fastpwm command, FASTQ": command("fit", "selex", *files, "-q", "--threads", 1),
        "fastpwm command, count table": command("fit", "selex", table, "-q", "--threads", 1),
        **reference_gradient(),
    }


@benchmark("Fit: SELEX, 2 x 100,000 reads")
def selex(scale: float) -> dict[str, Contender]:
    return _contenders(int(100_000 * scale))


@benchmark("Fit: SELEX, 10 million reads")
def deep_selex(scale: float) -> dict[str, Contender]:
    return _contenders(int(5_000_000 * min(scale, 1)))
