"""Scans in shapes that are easy to neglect."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

import fastpwm
from bench import data, peers
from bench.cases.scanning import scanners
from bench.harness import BENCHMARKS, Contender, Share, benchmark, command
from bench.reference import scanning as reference


def _part(scale: float, length: float) -> str:
    """`length` x `scale` bases from the end of the genome."""
    return data.genome(scale)[-int(length * scale) :]


@benchmark("Shape: a million calls on 50 bases")
def many_calls(scale: float) -> dict[str, Contender]:
    motif, sequences = data.library()["MA0139.2"], data.peaks(0.01, 50)
    scanner, matrix = fastpwm.Scanner(motif, threads=1), reference.log_odds(motif.values)
    threshold = scanner.thresholds[motif.id]
    calls = {
        "fastpwm": scanner.scan,
        "NumPy": lambda bases: reference.hits(reference.encode(bases), threshold, matrix),
    }
    for name, peer in peers.PEERS.items():
        calls[name] = lambda bases, scan=peer([matrix.tolist()], [threshold]).scan: list(scan(bases))  # noqa: B008
    share = len(sequences) / (1e6 * scale)
    return {name: Share(lambda call=call: list(map(call, sequences)), share) for name, call in calls.items()}


@benchmark("Shape: 10,000 motifs")
def many_motifs(scale: float) -> dict[str, Contender]:
    rng = np.random.default_rng(0)
    motifs = [
        replace(motif, values=rng.permutation(motif.values), id=f"{motif.id}.{copy}")
        for copy in range(10)
        for motif in data.library(1000)
    ]
    return scanners(motifs, [_part(scale, 1e6)])


@benchmark("Shape: 100-column motifs")
def wide_motifs(scale: float) -> dict[str, Contender]:
    columns = np.concatenate([motif.probabilities() for motif in data.library()])[:5000]
    motifs = [fastpwm.Motif(20 * part, id=f"m{i}") for i, part in enumerate(columns.reshape(-1, 100, 4))]
    return scanners(motifs, [_part(scale, 2e6)])


@benchmark("Shape: 80% AT")
def at_rich(scale: float) -> dict[str, Contender]:
    letters = np.random.default_rng(0).choice(np.frombuffer(b"AAAATTTTCG", np.uint8), int(2e6 * scale))
    return scanners(data.library(), [letters.tobytes().decode()])


@benchmark("Shape: tandem repeats")
def repeats(scale: float) -> dict[str, Contender]:
    rng = np.random.default_rng(0)
    units = ("".join(rng.choice(list("ACGT"), rng.integers(1, 7))) for _ in range(int(2000 * scale)))
    return scanners(data.library(), ["".join((unit * 500)[:500] for unit in units)])


def _backend(name: str, scale: float) -> dict[str, Contender]:
    if name not in fastpwm.available_backends():
        raise data.Unavailable(f"this CPU cannot run {name}")

    def forced(scan: Contender) -> object:
        with fastpwm.use_backend(name):
            return scan()

    with fastpwm.use_backend(name):
        contenders = scanners(data.library(), [_part(scale, 4e6)])
    return contenders | {"fastpwm": partial(forced, contenders["fastpwm"])}


BENCHMARKS["Shape: AVX2 backend"] = partial(_backend, "avx2")
BENCHMARKS["Shape: portable backend"] = partial(_backend, "portable")


@benchmark("Shape: gzip in and out")
def compressed(scale: float) -> dict[str, Contender]:
    from xopen import xopen

    with xopen(packed := data.scratch("genome.fa.gz"), "wb") as file:
        file.write(data.genome_file(scale).read_bytes())
    scan = partial(command, "scan", data.library_file(100 if scale > 1 else None), "--threads", 1)
    return {
        "fastpwm, gzip": scan(packed, "-o", data.scratch("hits.tsv.gz")),
        "plain files": scan(data.genome_file(scale), "-o", data.scratch("hits.tsv")),
    }
