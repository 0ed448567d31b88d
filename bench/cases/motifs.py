"""Motif files and operations on motifs, beside Biopython."""

from __future__ import annotations

from functools import partial
from typing import Any

from Bio import motifs as biopython
from Bio.Seq import Seq

import fastpwm
from bench import data
from bench.harness import BENCHMARKS, Contender, benchmark, command


def _motifs(scale: float) -> fastpwm.Library:
    """The 2,346 motifs of JASPAR 2024 CORE, cut or repeated."""
    motifs = list(fastpwm.read_motifs("jaspar2024:all"))
    return fastpwm.Library((motifs * 10)[: int(len(motifs) * scale)])


def _reading(format: str, their_name: str, scale: float) -> dict[str, Contender]:
    fastpwm.write_motifs(_motifs(scale), path := data.scratch(f"library.{format}"))

    def with_biopython() -> Any:
        with path.open() as file:
            return biopython.parse(file, their_name)

    if [motif.width for motif in fastpwm.read_motifs(path)] != [motif.length for motif in with_biopython()]:
        raise AssertionError(f"the readers disagree on {format}")
    return {
        "fastpwm": lambda: fastpwm.read_motifs(path),
        "fastpwm info": command("info", path),
        "fastpwm convert": command("convert", path, "--to", "meme"),
        "Biopython": with_biopython,
    }


BENCHMARKS["Read 2,346 motifs: JASPAR"] = partial(_reading, "jaspar", "jaspar")
BENCHMARKS["Read 2,346 motifs: MEME"] = partial(_reading, "meme", "minimal")
BENCHMARKS["Read 2,346 motifs: TRANSFAC"] = partial(_reading, "transfac", "transfac")


@benchmark("Write 2,346 motifs")
def writing(scale: float) -> dict[str, Contender]:
    motifs, path = _motifs(scale), data.scratch("written.jaspar")
    theirs = [motif.to_biopython() for motif in motifs]
    return {
        "fastpwm": lambda: fastpwm.write_motifs(motifs, path),
        "Biopython": lambda: path.write_text(biopython.write(theirs, "jaspar")),
    }


@benchmark("Build from 100,000 sites")
def building(scale: float) -> dict[str, Contender]:
    sites = data.peaks(scale, 15)
    records = [Seq(site) for site in sites]
    return {
        "fastpwm": lambda: fastpwm.from_sites(sites),
        "fastpwm command": command("build", data.fasta("sites.fa", sites)),
        "Biopython": lambda: biopython.create(records),
    }


@benchmark("Compare 100 motifs with the library")
def comparing(scale: float) -> dict[str, Contender]:
    count = int(100 * scale)
    return {
        "fastpwm": partial(fastpwm.compare, data.library(count), data.library()),
        "fastpwm command": command("compare", data.library_file(count), data.library_file()),
    }


@benchmark("Logos of 10 motifs")
def logos(scale: float) -> dict[str, Contender]:
    motifs = data.library_file(max(int(10 * scale), 1))
    return {"fastpwm command": command("logo", motifs, "-o", data.scratch("logos.pdf"))}
