"""What sharding costs on one core, and what two worker processes gain."""

from __future__ import annotations

import tempfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from typing import Any

import fastpwm
from bench import data
from bench.harness import BENCHMARKS, Contender


def _sharded(function: Any, motifs: int | None, scale: float) -> dict[str, Contender]:
    run = partial(function, data.library(motifs), data.genome_file(scale), threads=1)

    def on(pool: Any, workers: int) -> None:
        with pool(workers) as executor:
            run(executor=executor)

    def into_parts() -> None:
        with tempfile.TemporaryDirectory() as folder:
            run(parts=folder)

    run(parts=(finished := data.scratch("parts")))
    return {
        "fastpwm, one worker thread": partial(on, ThreadPoolExecutor, 1),
        "fastpwm, two worker processes": partial(on, ProcessPoolExecutor, 2),
        "fastpwm, into parts": into_parts,
        "fastpwm, from finished parts": partial(run, parts=finished),
        "unsharded, one thread": run,
    }


BENCHMARKS["Shards: scan of genome x library"] = partial(_sharded, fastpwm.scan, None)
BENCHMARKS["Shards: occupancy of genome x 20 motifs"] = partial(_sharded, fastpwm.occupancy, 20)
