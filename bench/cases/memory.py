"""Peak memory of the scan command, on inputs that would not fit if it held them. Read the MB column."""

from __future__ import annotations

from pathlib import Path

from bench import data
from bench.harness import Contender, benchmark, command


def _repeated(scale: float, copies: int, one_record: bool) -> Path:
    lines = data.genome_file(min(scale, 1)).read_bytes().partition(b"\n")[2]
    with (path := data.scratch("memory.fa")).open("wb") as file:
        for copy in range(copies):
            file.write(b"" if copy and one_record else b">copy%d\n" % copy)
            file.write(lines)
    return path


def _scan(sequences: Path, *options: object) -> Contender:
    return command("scan", data.library_file(), sequences, *options, "--threads", 2)


@benchmark("Memory: 3 Gb genome")
def genome(scale: float) -> dict[str, Contender]:
    return {"fastpwm command": _scan(_repeated(scale, 48, one_record=False))}


@benchmark("Memory: one record of 630 Mb")
def long_record(scale: float) -> dict[str, Contender]:
    return {"fastpwm command": _scan(_repeated(scale, 10, one_record=True))}


@benchmark("Memory: 5 million records of 50 bases")
def short_records(scale: float) -> dict[str, Contender]:
    return {"fastpwm command": _scan(data.fasta("memory.fa", data.peaks(min(scale, 1), 50) * 50))}


@benchmark("Memory: loose cutoffs")
def loose(scale: float) -> dict[str, Contender]:
    bases, contenders = data.genome(min(scale, 1)), {}
    for pvalue, length in ((0.01, 3_000_000), (1, 30_000)):
        path = data.fasta(f"memory-{pvalue}.fa", [bases[len(bases) // 10 :][: int(length * min(scale, 1))]])
        contenders[f"fastpwm command, p = {pvalue}"] = _scan(path, "--pvalue", pvalue)
    return contenders
