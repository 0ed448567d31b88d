"""Partition sums and their gradients."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

import fastpwm
from bench import data
from bench.harness import Contender, Share, benchmark, command
from bench.reference import partition as reference
from bench.reference.scanning import encode, log_odds


def _probes(scale: float) -> tuple[np.ndarray, np.ndarray, Callable]:
    """40,000 x `scale` probes of 36 bases, energies of width 10, and a squared loss."""
    rng = np.random.default_rng(0)
    codes = rng.integers(4, size=(int(40_000 * scale), 36), dtype=np.uint8)
    observed = rng.random(len(codes))

    def loss(sums: np.ndarray) -> tuple[float, np.ndarray]:
        residuals = sums - observed
        return residuals @ residuals, 2 * residuals

    return codes, rng.normal(size=(10, 4)), loss


def reference_gradient() -> dict[str, Contender]:
    """The yardstick for fits and discovery, whose peers cannot be installed from a package."""
    probes = _probes(1)
    return {"one NumPy gradient": lambda: reference.value_and_gradient(*probes)}


def _gradients(scale: float, pairs: dict) -> dict[str, Contender]:
    codes, energies, loss = _probes(scale)
    windows, terms = fastpwm.Windows(codes, threads=1), fastpwm.Terms(energies, pairs)
    np.testing.assert_allclose(
        fastpwm.value_and_gradient(terms, windows, loss)[1].singles,
        reference.value_and_gradient(codes, energies, loss, pairs)[1],
        rtol=1e-4,
    )
    return {
        "fastpwm": lambda: fastpwm.value_and_gradient(terms, windows, loss),
        "NumPy": lambda: reference.value_and_gradient(codes, energies, loss, pairs),
    }


@benchmark("Gradient: 40,000 probes")
def gradient(scale: float) -> dict[str, Contender]:
    return _gradients(scale, {})


@benchmark("Gradient: with dinucleotides")
def dinucleotide_gradient(scale: float) -> dict[str, Contender]:
    rng = np.random.default_rng(1)
    return _gradients(scale, {(i, i + 1): rng.normal(0, 0.3, (4, 4)) for i in range(9)})


@benchmark("Occupancy: 100,000 peaks x 100 motifs")
def occupancy(scale: float) -> dict[str, Contender]:
    motifs, peaks = data.library(100), data.peaks(scale)
    some, path = peaks[:3000], data.fasta("peaks.fa", peaks)

    def with_numpy() -> np.ndarray:
        codes = encode("".join(some)).reshape(len(some), -1)
        return np.transpose([reference.occupancy(codes, log_odds(motif.values)) for motif in motifs])

    np.testing.assert_allclose(fastpwm.occupancy(motifs, some), with_numpy(), atol=1e-5)
    return {
        "fastpwm": lambda: fastpwm.occupancy(motifs, peaks, threads=1),
        "fastpwm command": command("occupancy", data.library_file(100), path, "--threads", 1),
        "NumPy": Share(with_numpy, len(some) / len(peaks)),
    }


@benchmark("Threads: occupancy")
def occupancy_threads(scale: float) -> dict[str, Contender]:
    motifs, peaks = data.library(100), data.peaks(scale)
    return {
        "fastpwm, two threads": lambda: fastpwm.occupancy(motifs, peaks, threads=2),
        "one thread": lambda: fastpwm.occupancy(motifs, peaks, threads=1),
    }


@benchmark("Threads: gradient, 400,000 probes")
def gradient_threads(scale: float) -> dict[str, Contender]:
    codes, energies, loss = _probes(10 * scale)
    two, one = fastpwm.Windows(codes, threads=2), fastpwm.Windows(codes, threads=1)
    return {
        "fastpwm, two threads": lambda: fastpwm.value_and_gradient(energies, two, loss),
        "one thread": lambda: fastpwm.value_and_gradient(energies, one, loss),
    }
