"""Inputs for benchmarks. Downloads are kept in bench/.cache; other files last for one run."""

from __future__ import annotations

import gzip
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from functools import cache
from itertools import permutations
from pathlib import Path

import numpy as np

import fastpwm

CACHE = Path(__file__).parent / ".cache"
#: The Debian package that holds each genome, and its path there.
GENOMES = {
    "chr20": ("vt-examples", "usr/share/doc/vt/examples/ref/20.fa.gz"),
    "ecoli": ("bowtie-examples", "usr/share/doc/bowtie/examples/genomes/NC_008253.fna.gz"),
}
_SCRATCH = tempfile.TemporaryDirectory(prefix="fastpwm-bench-")


class Unavailable(Exception):
    """A benchmark cannot run here, for the reason given."""


def scratch(name: str) -> Path:
    """A path for a file that is removed when the run ends."""
    return Path(_SCRATCH.name, name)


def assay_data(relative: str) -> Path:
    """A file of real assay data, which cannot be shipped with the project."""
    if "FASTPWM_DATA" not in os.environ:
        raise Unavailable("set FASTPWM_DATA to the folder of real data")
    return Path(os.environ["FASTPWM_DATA"], "data", relative)


def packed_genome(name: str) -> Path:
    path, (package, inside) = CACHE / f"{name}.fa.gz", GENOMES[name]
    if not path.exists():
        if not shutil.which("apt-get"):
            raise Unavailable(f"save a gzipped FASTA file, such as {inside} of Debian's {package}, as {path}")
        CACHE.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            subprocess.run(["apt-get", "-qq", "download", package], cwd=folder, check=True)
            subprocess.run(["dpkg", "-x", *Path(folder).glob("*.deb"), folder], check=True)
            Path(folder, inside).rename(path)
    return path


@cache
def genome(scale: float = 1) -> str:
    """Human chr20. Smaller scales are part of E. coli, and larger ones chr20 with its letters permuted."""
    with gzip.open(packed_genome("chr20" if scale >= 1 else "ecoli"), "rt") as lines:
        bases = "".join(line.strip() for line in lines if line[0] != ">").upper()
    if scale <= 1:
        return bases if scale == 1 else bases[: int(63e6 * scale)]
    orders = list(permutations("ACGT"))[1 : int(scale) + 1]
    return "".join(bases.translate(str.maketrans("ACGT", "".join(order))) for order in orders)


@cache
def genome_file(scale: float = 1) -> Path:
    """`genome(scale)` as a FASTA file with one record, named 20."""
    return fasta(f"genome-{scale}.fa", [genome(scale)], ["20"])


@cache
def peak_starts(scale: float = 1, length: int = 200) -> np.ndarray:
    """Sorted starts in `genome(scale)` of 100,000 x `scale` stretches that hold no N."""
    bases, count = genome(scale), int(100_000 * scale)
    starts = np.random.default_rng(0).integers(len(bases) - length, size=2 * count).tolist()
    return np.sort([start for start in starts if "N" not in bases[start : start + length]][:count])


def peaks(scale: float = 1, length: int = 200) -> list[str]:
    bases = genome(scale)
    return [bases[start : start + length] for start in peak_starts(scale, length).tolist()]


def fasta(name: str, sequences: Iterable[str], names: Iterable[str] | None = None) -> Path:
    """Write a scratch FASTA file, with 60 bases per line."""
    labels = iter(names or ())
    with scratch(name).open("w") as file:
        for number, bases in enumerate(sequences):
            file.write(f">{next(labels, f'seq{number}')}\n")
            file.writelines(bases[start : start + 60] + "\n" for start in range(0, len(bases), 60))
    return scratch(name)


@cache
def library(count: int | None = None) -> fastpwm.Library:
    """JASPAR 2026 CORE vertebrates (1,019 motifs), or `count` of them, evenly spread."""
    motifs = fastpwm.read_motifs("jaspar2026:vertebrates")
    return motifs if count is None else motifs[:: len(motifs) // count][:count]


@cache
def library_file(count: int | None = None) -> Path:
    fastpwm.write_motifs(library(count), path := scratch(f"jaspar-{count}.jaspar"))
    return path
