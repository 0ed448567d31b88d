"""Scanning, beside lightmotif, MOODS, memelite and the NumPy reference."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

import fastpwm
from bench import data, peers
from bench.harness import BENCHMARKS, Contender, Share, benchmark, command, python
from bench.reference import scanning as reference

#: Bases x motifs that the NumPy reference gets, and on which all the scanners' hits are compared.
SAMPLE = 4e7
#: The most bases x motifs that the slower peers get.
SLOW_WORK = 5e9


def _matrices(scanner: fastpwm.Scanner) -> tuple[list[Any], list[float]]:
    """What the peers are given. Motifs that cannot have hits get a threshold that lets a peer skip them."""
    matrices = [reference.on_grid(grid.matrix.terms.singles).tolist() for grid in scanner.grids]
    return matrices, [min(threshold, 1000) for threshold in scanner.thresholds.values()]


def _with_numpy(scanner: fastpwm.Scanner, sequence: str) -> list[Any]:
    codes = reference.encode(sequence)
    return [reference.hits(codes, t, np.array(m)) for m, t in zip(*_matrices(scanner), strict=True)]


def _check_agreement(scanner: fastpwm.Scanner, others: dict[str, Any], sequence: str) -> None:
    """The reference must give exactly our hits, and the peers all but ties and the ends of known sequence."""
    hits = scanner.scan(sequence)
    ours = set(zip((2 * hits.motif_index + hits.reverse).tolist(), hits.start.tolist(), strict=True))
    expected = {
        (2 * motif + strand, start)
        for motif, (starts, strands, _) in enumerate(_with_numpy(scanner, sequence))
        for start, strand in zip(starts.tolist(), strands.tolist(), strict=True)
    }
    if ours != expected:
        raise AssertionError(
            f"{len(ours ^ expected):,} of {len(expected):,} hits differ from the reference's"
        )
    for name, peer in others.items():
        theirs = {
            (label, at) for label, found in enumerate(peer.scan(sequence)) for at, _ in peer.sites(found)
        }
        print(f"  {name} differs in {len(ours ^ theirs):,} of {len(ours):,} hits checked")
        if len(ours ^ theirs) > 1 + 0.002 * len(ours):
            raise AssertionError(f"{name} was not given the same job")


def _memelite(scanner: fastpwm.Scanner, sequences: Sequence[str], pvalue: float) -> Contender:
    """memelite sets its own thresholds. It scores N as 0, and so finds hits all along a gap: it gets none."""
    from memelite import fimo

    motifs = {grid.matrix.id: np.exp2(grid.matrix.terms.singles).T / 4 for grid in scanner.grids}
    codes = reference.encode("".join(sequences).replace("N", "")).reshape(len(sequences), 1, -1)
    one_hot = (codes == np.arange(4, dtype=np.uint8)[:, None]).view(np.int8)
    return lambda: fimo(motifs, one_hot, threshold=pvalue, eps=0)


def scanners(motifs: Any, sequences: list[str], pvalue: float = 1e-4) -> dict[str, Contender]:
    """Every scanner on one long sequence, or on many of one length, which two peers get joined by N."""
    scanner, joined = fastpwm.Scanner(motifs, pvalue=pvalue, threads=1), "N".join(sequences)
    others = {name: peer(*_matrices(scanner)) for name, peer in peers.PEERS.items()}
    sample = joined[len(joined) // 10 :][: int(min(SAMPLE / len(scanner.grids), 4e6))]
    _check_agreement(scanner, others, sample)
    share = min(SLOW_WORK / len(joined) / len(scanner.grids), 1)
    some = sequences[: int(share * len(sequences))] or [joined[-int(share * len(joined)) :]]
    some_joined = "N".join(some)
    return {
        "fastpwm": lambda: scanner.scan(sequences),
        "lightmotif": lambda: list(others["lightmotif"].scan(joined)),
        "MOODS": Share(lambda: others["MOODS"].scan(some_joined), share),
        "memelite": Share(_memelite(scanner, some, pvalue), share),
        "NumPy": Share(lambda: _with_numpy(scanner, sample), len(sample) / len(joined)),
    }


def _library(pvalue: float, share: float, scale: float) -> dict[str, Contender]:
    """Loose cutoffs and large scales get less sequence or fewer motifs, so that the hits fit in memory."""
    bases = data.genome(scale)
    return scanners(data.library(100 if scale > 1 else None), [bases[: int(share * len(bases))]], pvalue)


BENCHMARKS["Scan: library, p = 1e-4"] = partial(_library, 1e-4, 1)
BENCHMARKS["Scan: library, p = 1e-5"] = partial(_library, 1e-5, 1)
BENCHMARKS["Scan: library, p = 1e-3"] = partial(_library, 1e-3, 0.2)
BENCHMARKS["Scan: library, p = 0.01"] = partial(_library, 1e-2, 0.02)


@benchmark("Scan: one motif, from a str")
def one_motif(scale: float) -> dict[str, Contender]:
    return scanners(data.library()["MA0139.2"], [data.genome(scale)])


@benchmark("Scan: 100,000 peaks x 100 motifs")
def peaks(scale: float) -> dict[str, Contender]:
    return scanners(data.library(100), data.peaks(scale))


def _fasta_to_text(count: int | None, scale: float) -> dict[str, Contender]:
    count = count or (100 if scale > 1 else None)
    genome, prepared = data.genome_file(scale), data.scratch("matrices.json")
    motifs = data.library(count) if count != 1 else [data.library()["MA0139.2"]]
    fastpwm.write_motifs(motifs, path := data.scratch("motifs.jaspar"))
    prepared.write_text(json.dumps(_matrices(fastpwm.Scanner(motifs))))
    return {
        "fastpwm": command("scan", path, genome, "--threads", 1),
        **{name: python(peers.__file__, name, prepared, genome) for name in peers.PEERS},
    }


BENCHMARKS["Command: library, FASTA to text"] = partial(_fasta_to_text, None)
BENCHMARKS["Command: one motif, FASTA to text"] = partial(_fasta_to_text, 1)


@benchmark("Dense scores of 1 Mb")
def dense(scale: float) -> dict[str, Contender]:
    """Both strands for everyone. lightmotif starts from a striped sequence and keeps its own layout."""
    motif, bases = data.library()["MA0139.2"], data.genome(scale)[-int(1.2e6 * scale) :][: int(1e6 * scale)]
    matrix, encoded = reference.log_odds(motif.values), fastpwm.read_sequences(bases)
    peer = peers.Lightmotif([matrix.tolist()], [0])
    striped = peer.module.stripe(bases)
    return {
        "fastpwm": lambda: fastpwm.dense_scores(motif, encoded, threads=1),
        "fastpwm, from a str": lambda: fastpwm.dense_scores(motif, bases, threads=1),
        "lightmotif": lambda: [strand.calculate(striped) for strand in peer.matrices],
        "NumPy": lambda: reference.window_scores(encoded.codes, matrix),
    }


@benchmark("Scan: 100 dinucleotide motifs")
def dinucleotides(scale: float) -> dict[str, Contender]:
    """JASPAR's matrices with random terms for adjacent pairs. MOODS aborts on those under 8 bases."""
    rng, models, tables = np.random.default_rng(0), [], []
    for motif in [motif for motif in data.library() if motif.width >= 8][::7][:100]:
        singles = reference.log_odds(motif.values)
        table = singles[:-1, :, None] + rng.normal(0, 0.5, (motif.width - 1, 4, 4))
        table[-1] += singles[-1]
        pairs = {(i, i + 1): values for i, values in enumerate(table)}
        models.append(fastpwm.ScoreMatrix(fastpwm.Terms(np.zeros_like(singles), pairs), motif.id))
        tables.append(table.reshape(-1, 16).tolist())
    scanner, bases = fastpwm.Scanner(models, threads=1), data.genome(scale)
    moods = peers.Moods(tables, [min(threshold, 1000) for threshold in scanner.thresholds.values()])
    sample = bases[-500_000:]
    np.testing.assert_allclose(sum(map(len, moods.scan(sample))), len(scanner.scan(sample)), rtol=0.002)
    return {"fastpwm": lambda: scanner.scan(bases), "MOODS": lambda: moods.scan(bases)}


@benchmark("Preparing the library")
def preparation(scale: float) -> dict[str, Contender]:
    motifs = data.library(10 if scale < 1 else None)
    matrices = [reference.log_odds(motif.values).tolist() for motif in motifs]
    return {
        "fastpwm": lambda: fastpwm.Scanner(motifs, threads=1),
        "lightmotif": lambda: [m.score(1e-4) for m in peers.Lightmotif(matrices, []).matrices[::2]],
    }


@benchmark("Start-up")
def start_up(scale: float) -> dict[str, Contender]:
    sequence = data.fasta("short.fa", ["ACGT" * 25])
    return {
        "fastpwm scan": command("scan", data.library_file(1), sequence),
        "import numpy": python("-c", "import numpy"),
    }


@benchmark("Threads: scan")
def threads(scale: float) -> dict[str, Contender]:
    motifs, bases = data.library(100 if scale > 1 else None), data.genome(scale)
    two, one = fastpwm.Scanner(motifs, threads=2), fastpwm.Scanner(motifs, threads=1)
    return {"fastpwm, two threads": lambda: two.scan(bases), "one thread": lambda: one.scan(bases)}


@benchmark("Threads: scan command")
def command_threads(scale: float) -> dict[str, Contender]:
    scan = partial(command, "scan", data.library_file(), data.genome_file(scale), "--threads")
    return {"fastpwm, two threads": scan(2), "one thread": scan(1)}
