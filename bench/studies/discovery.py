"""How well motif discovery does on ChIP-seq peaks, classic sets, planted motifs and sequences with no motif.

python -m bench.studies.discovery [chipseq] [classic] [planted] [null]
"""

from __future__ import annotations

import gzip
import sys
from collections.abc import Iterable, Iterator

import numpy as np

import fastpwm
from bench import data
from fastpwm.fitting.metrics import auroc
from fastpwm.sequences.shuffle import shuffle

#: Each set's file, and the held-out AUROC of STREME and MEME 5.4.1 on the same split.
CHIPSEQ = {
    "Ctcf": ("BroadGm12878Ctcf", 0.978, 0.980),
    "Egr1": ("HaibK562Egr1V0416101", 0.968, 0.956),
    "Gata3": ("HaibT47dGata3sc268V0416102Dm002p1h", 0.610, 0.609),
    "Mafk": ("SydhHepg2Mafkab50322Iggrab", 0.982, 0.987),
    "Max": ("SydhK562MaxIggrab", 0.915, 0.913),
    "Tcf3": ("HaibGm12878Tcf3Pcr1x", 0.839, 0.847),
}
#: Sequences, their length and the number of sites.
PLANTED = [(8, 1000, 16), (20, 200, 18), (20, 800, 30), (250, 100, 50), (2000, 200, 200)]
NULL = [(1, 2000), (20, 100), (20, 800), (250, 100), (2000, 200)]


def table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    header = list(header)
    for row in (header, ["---"] * len(header), *rows):
        print(
            "| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row) + " |"
        )
    print()


def peaks_and_negatives(name: str) -> tuple[list[str], list[str]]:
    with gzip.open(data.assay_data(f"chipseq/{CHIPSEQ[name][0]}-100.posneg.gz"), "rt") as lines:
        sequences = [line.split()[2] for line in lines]
    return sequences[: len(sequences) // 2], sequences[len(sequences) // 2 :]


def separation(motif: fastpwm.Motif, peaks: list[str], negatives: list[str]) -> float:
    """The AUROC of the partition sum, with 0.01 added to each probability."""
    energies = -np.log(motif.frequencies() + 0.01)
    return auroc(*(fastpwm.Windows(one, threads=1).sums(energies).log for one in (peaks, negatives)))


def chipseq() -> None:
    rows = []
    for name, (_, *peers) in CHIPSEQ.items():
        peaks, negatives = peaks_and_negatives(name)
        motif = fastpwm.discover(peaks[::2], threads=1)[0]
        rows.append([name, motif.name, separation(motif, peaks[1::2], negatives[1::2]), *peers, max(peers)])
    means = np.mean([row[2:] for row in rows], axis=0).tolist()
    table(["Set", "First motif", "fastpwm", "STREME", "MEME", "Better peer"], [*rows, ["Mean", "", *means]])


def crp_sites() -> list[tuple[str, int, int]]:
    """The 24 known sites, whose starts are in the headers."""
    lines = data.assay_data("discovery/crp0.s").read_text().splitlines()
    headers = [line[1:].split() for line in lines if line.startswith(">")]
    return [(name, int(start) - 1, int(start) + 21) for name, *starts in headers for start in starts]


def sigma70_promoters() -> list[str]:
    with gzip.open(data.assay_data("discovery/PromoterSet.txt.gz"), "rt", errors="replace") as lines:
        rows = [line.split("\t") for line in lines if not line.startswith("#")]
    return [row[5] for row in rows if row[4] == "Sigma70" and row[5]]


def classic() -> None:
    rows, known = [], crp_sites()
    for method in ("em", "gibbs", "motifsampler", "consensus", "mdscan", "words"):
        crp, lexa = (
            fastpwm.discover(data.assay_data(f"discovery/{name}"), method=method, motifs=1, threads=1)
            for name in ("crp0.s", "lex0.s")
        )
        counts = fastpwm.assess_sites(crp.sites(), known, dict.fromkeys(crp.sequences.names, 105))
        rows.append([method, crp[0].name, counts.sTP, counts.sFP, lexa[0].name])
    table(["Method", "Motif in crp0.s", "Known sites, of 24", "False sites", "Motif in lex0.s"], rows)
    rows = []
    for name in ("Klf1.s.gz", "Oct4_peaks_top1000.fa.gz"):
        motif = fastpwm.discover(data.assay_data(f"discovery/{name}"), threads=1)[0]
        matches = fastpwm.compare(motif, data.library(), top=3)
        rows.append([name, motif.name, ", ".join(f"{m.target_name} {m.similarity:.2f}" for m in matches)])
    table(["Peaks", "First motif", "Nearest in JASPAR"], rows)
    (finding,) = fastpwm.discover(
        sigma70_promoters(), spacer=(15, 21), strand="+", motifs=1, threads=1
    ).findings
    print(
        "Sigma-70 promoters:",
        finding.motif.consensus[:6],
        finding.motif.consensus[-6:],
        finding.describe(),
        "\n",
    )


def genomic(rng: np.random.Generator, count: int, length: int) -> np.ndarray:
    """The codes of random stretches of human chromosome 20."""
    bases = data.genome()
    stretches = (
        bases[start : start + length] for start in rng.integers(len(bases) - length, size=2 * count + 9)
    )
    return fastpwm.read_sequences([one for one in stretches if "N" not in one][:count]).matrix().copy()


def plant(rng: np.random.Generator, codes: np.ndarray, motif: fastpwm.Motif, sites: int) -> None:
    """Write sites drawn from the motif into the sequences in turn, at random places and on random strands."""
    limits = motif.frequencies().cumsum(axis=1)[:, :3]
    for row in np.resize(rng.permutation(len(codes)), sites):
        site = (rng.random((motif.width, 1)) > limits).sum(axis=1)
        start = rng.integers(codes.shape[1] - motif.width + 1)
        codes[row, start : start + motif.width] = site if rng.random() < 0.5 else 3 - site[::-1]


def planted_sets(
    shape: tuple[int, int, int], runs: int, seed: int
) -> Iterator[tuple[np.ndarray, fastpwm.Motif]]:
    rng, library = np.random.default_rng(seed), data.library()
    for index in rng.choice(len(library), runs, replace=False):
        codes = genomic(rng, *shape[:2])
        plant(rng, codes, library[index], shape[2])
        yield codes, library[index]


def planted(runs: int = 50, seed: int = 1000) -> None:
    rows = []
    for shape in PLANTED:
        outcomes = []
        for codes, motif in planted_sets(shape, runs, seed):
            found = fastpwm.discover(codes, threads=1)
            right = [match.similarity >= 0.8 for match in fastpwm.compare(found, motif, top=1)]
            outcomes.append([right[0], any(right), any(right & (found.evalues <= 0.05))])
        rows.append(
            ["{:,} x {:,}".format(*shape), shape[2], *(f"{x:.0%}" for x in np.mean(outcomes, axis=0))]
        )
    table(["Sequences", "Sites", "First", "Reported", "Significant"], rows)


def null(runs: int = 40, seed: int = 2000) -> None:
    rng, rows = np.random.default_rng(seed), []
    for count, length in NULL:
        alarms = np.zeros(3, int)
        for _ in range(runs):
            real, other = (fastpwm.read_sequences(genomic(rng, count, length)) for _ in range(2))
            random = rng.choice(4, (count, length), p=rng.dirichlet([20] * 4))
            for kind, (codes, control) in enumerate(
                [(random, None), (shuffle(real, seed=rng), None), (real, other)]
            ):
                alarms[kind] += fastpwm.discover(codes, controls=control, threads=1).evalues.min() <= 0.05
        rows.append([f"{count:,} x {length:,}", *(f"{alarm} of {runs}" for alarm in alarms)])
    table(["Sequences", "Random", "Shuffled genomic", "Genomic, against genomic controls"], rows)


def main() -> None:
    parts = {part.__name__: part for part in (chipseq, classic, planted, null)}
    for name in [name for name in sys.argv[1:] if name in parts] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
