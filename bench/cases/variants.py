"""Variant effects from VCF to text, beside lightmotif and MOODS."""

from __future__ import annotations

import json
from functools import cache, partial
from pathlib import Path

import numpy as np

import fastpwm
from bench import data, variant_peers
from bench.harness import BENCHMARKS, Contender, Share, command, python
from bench.reference import scanning as reference


@cache
def vcf(scale: float, count: int) -> Path:
    """Sorted variants at random known bases: 90% substitutions, and indels of about 3 bases."""
    rng, bases = np.random.default_rng(0), data.genome(scale)
    known = np.flatnonzero(reference.encode(bases[:-100]) < 4)
    starts = np.sort(rng.choice(known, count)).tolist()
    draws = zip(
        starts, rng.random(count), rng.geometric(1 / 3, count), rng.integers(3, size=count), strict=True
    )
    with (path := data.scratch(f"variants-{scale}-{count}.vcf")).open("w") as file:
        file.write("##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n")
        for number, (start, kind, size, other) in enumerate(draws):
            ref = alt = bases[start]
            if kind < 0.9:
                alt = "ACGT".replace(ref, "")[other]
            elif kind < 0.95:
                ref = bases[start : start + 1 + size]
            else:
                alt += "".join(rng.choice(list("ACGT"), size))
            file.write(f"20\t{start + 1}\trs{number}\t{ref}\t{alt}\t.\tPASS\t.\n")
    return path


def _prepared() -> Path:
    """The peers get their matrices and thresholds ready-made."""
    scanner = fastpwm.Scanner(data.library(), short_motifs="best")
    matrices = [reference.on_grid(grid.matrix.terms.singles).tolist() for grid in scanner.grids]
    # The peers add in float32, which would lose the sites that lie exactly on a threshold.
    thresholds = [threshold - 1e-5 for threshold in scanner.thresholds.values()]
    (path := data.scratch("variant-matrices.json")).write_text(json.dumps([matrices, thresholds]))
    return path


def _check_agreement(prepared: Path, scale: float) -> None:
    """On substitutions, each peer must report our pairs and scores. They do not follow an indel's repeat."""
    genome, variants = data.genome_file(scale), vcf(scale, 1000)
    found = fastpwm.variant_effects(data.library(), genome, variants, threads=1)
    columns = (found[key].tolist() for key in ("id", "motif_index", "ref", "alt", "delta_score"))
    ours = {(id, m): delta for id, m, ref, alt, delta in zip(*columns, strict=True) if len(ref) == len(alt)}
    for name in variant_peers.METHODS:
        rows = (
            line.split("\t")
            for lines in variant_peers.lines(name, prepared, genome, variants)
            for line in lines
        )
        theirs = {(r[2], int(r[5])): float(r[7]) - float(r[6]) for r in rows if len(r[3]) == len(r[4])}
        different = sum(not abs(ours.get(k, np.nan) - theirs.get(k, np.nan)) < 1e-3 for k in ours | theirs)
        print(f"  {name} differs in {different:,} of {len(ours):,} pairs checked")
        if different > 0.02 * len(ours):
            raise AssertionError(f"{name} was not given the same job")


def library(scale: float) -> dict[str, Contender]:
    """The peers write only the two scores: no sites, p-values or ln Z.

    MOODS gets a fifth of the variants, so its few seconds of preparation count five times.
    """
    count, prepared, scale = int(1e6 * scale), _prepared(), min(scale, 1)
    _check_agreement(prepared, scale)
    peer = partial(python, "-m", "bench.variant_peers")
    genome, part = data.genome_file(scale), vcf(scale, count // 5)
    return {
        "fastpwm": command("variants", data.library_file(), genome, vcf(scale, count), "--threads", 1),
        "lightmotif": peer("lightmotif", prepared, genome, vcf(scale, count)),
        "MOODS": Share(peer("MOODS", prepared, genome, part), 0.2),
        "MOODS variant_matches": Share(peer("MOODS variant_matches", prepared, genome, part), 0.2),
    }


BENCHMARKS["Command: a million variants x library"] = library
