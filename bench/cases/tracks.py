"""Tracks, beside the bigWig writer alone and beside NumPy."""

from __future__ import annotations

from itertools import repeat

import numpy as np

import fastpwm
from bench import data
from bench.harness import Contender, Share, benchmark, command
from bench.reference import scanning as reference

CTCF = "MA0139.2"


@benchmark("Track: chr20 to bigWig, per base")
def bigwig(scale: float) -> dict[str, Contender]:
    """The writer alone gets finished columns. At the large size it would need them for 630 million bases."""
    import pybigtools
    import pyBigWig

    share = min(1 / scale, 1)
    motif, path, genome = data.library()[CTCF], data.scratch("track.bw"), data.genome(scale * share)
    scores = fastpwm.dense_scores(motif, genome, threads=1).max(axis=1)
    starts = np.flatnonzero(np.isfinite(scores)).astype(np.uint32)
    columns = [memoryview(column) for column in (starts, starts + 1, scores[starts])]

    fastpwm.track(motif, {"20": genome}, path, threads=1)
    with pyBigWig.open(str(path)) as file:
        written = file.values("20", 0, len(scores), numpy=True)
    np.testing.assert_array_equal(written, np.where(np.isfinite(scores), scores, np.nan))

    def writer_alone() -> None:
        pybigtools.open(str(path), "w").write({"20": len(genome)}, zip(repeat("20"), *columns))

    arguments = data.library_file(), data.genome_file(scale), "--select", CTCF, "-o", path, "--threads", 1
    return {"fastpwm command": command("track", *arguments), "pybigtools alone": Share(writer_alone, share)}


@benchmark("Track: occupancy of chr20 in bins of 100")
def binned(scale: float) -> dict[str, Contender]:
    motif, genome = data.library()[CTCF], fastpwm.Genome(data.genome_file(scale))
    matrix, some = reference.log_odds(motif.values), data.genome(scale)[:4_000_000]

    def with_numpy() -> np.ndarray:
        scores = reference.window_scores(reference.encode(some), matrix)
        odds = np.exp2(scores - matrix.max(axis=1).sum())
        return np.add.reduceat((odds / (1 + odds)).sum(axis=0), np.arange(0, scores.shape[1], 100))

    def ours(genome: object) -> np.ndarray:
        batches = fastpwm.stream_track(motif, genome, mu=0, bin_size=100, threads=1)
        return np.concatenate([batch.value for batch in batches])

    np.testing.assert_allclose(ours([some]), (expected := with_numpy())[expected > 0], rtol=1e-4)
    return {"fastpwm": lambda: ours(genome), "NumPy": Share(with_numpy, len(some) / genome.lengths.sum())}
