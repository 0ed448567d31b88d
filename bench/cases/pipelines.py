"""Output formats beside the plain table, and regions beside the same sequences as FASTA."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import numpy as np

from bench import data
from bench.harness import BENCHMARKS, Contender, benchmark, command
from fastpwm.io.files import open_output

PEAK_LENGTH = 200


def _scan(
    sequences: Path, *options: object, output: str = "hits.tsv", motifs: int | None = None
) -> Contender:
    library = data.library_file(motifs)
    return command("scan", library, sequences, *options, "-o", data.scratch(output), "--threads", 1)


def _peak_file(scale: float, shuffled: bool = False) -> Path:
    starts = data.peak_starts(scale, PEAK_LENGTH)
    starts = np.random.default_rng(0).permutation(starts) if shuffled else starts
    path = data.scratch("shuffled.bed" if shuffled else "peaks.bed")
    lines = (
        f"20\t{at}\t{at + PEAK_LENGTH}\tseq{n}\t{1 + n % 1000}\n" for n, at in enumerate(starts.tolist())
    )
    path.write_text("".join(lines))
    return path


def _peak_fasta(scale: float) -> Path:
    return data.fasta("peaks.fa", data.peaks(scale, PEAK_LENGTH))


@benchmark("Output formats: genome x library")
def formats(scale: float) -> dict[str, Contender]:
    scan = partial(_scan, data.genome_file(scale))
    extensions = "bed", "gff3", "fimo", "parquet", "arrow", "bed.gz"
    return {
        **{f"fastpwm, {extension}": scan(output=f"hits.{extension}") for extension in extensions},
        "fastpwm, matched sequence": scan("--matched-sequence"),
        "fastpwm, q-values": scan("--qvalues"),
        "tsv": scan(),
    }


def _regions(motifs: int | None, scale: float) -> dict[str, Contender]:
    scan, genome = partial(_scan, motifs=motifs), data.genome_file(scale)
    with open_output(packed := data.scratch("genome.fa.gz")) as stream:
        stream.write(genome.read_bytes())
    peaks, shuffled = _peak_file(scale), _peak_file(scale, shuffled=True)
    return {
        "fastpwm, regions": scan(genome, "--regions", peaks),
        "fastpwm, regions of bgzip": scan(packed, "--regions", peaks),
        "fastpwm, shuffled regions to sorted BED": scan(genome, "--regions", shuffled, output="hits.bed"),
        "the same sequences as FASTA": scan(_peak_fasta(scale)),
    }


BENCHMARKS["Regions: 100,000 x library"] = partial(_regions, None)
BENCHMARKS["Regions: 100,000 x 1 motif"] = partial(_regions, 1)


@benchmark("Matrix and prior: 100,000 regions x library")
def matrix_and_prior(scale: float) -> dict[str, Contender]:
    scan = partial(_scan, data.genome_file(scale), "--regions", peaks := _peak_file(scale))
    return {
        "fastpwm, counts": scan("--matrix", "counts", output="hits.mtx"),
        "fastpwm, scores": scan("--matrix", "scores", output="hits.mtx"),
        "fastpwm, prior": scan("--prior", peaks),
        "tsv": scan(),
    }
