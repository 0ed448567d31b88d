"""The accuracy of SELEX fits, on simulated and real reads: python -m bench.studies.selex"""

from __future__ import annotations

import gzip
from pathlib import Path

import numpy as np

import fastpwm
from bench.data import assay_data, scratch
from fastpwm import EnergyModel, Fit, Sequences, fit_selex, simulate_selex
from fastpwm.fitting.metrics import auroc, pearson
from fastpwm.io.tables import read_table

BIASED = (0.3, 0.2, 0.2, 0.3)
FLANKS = {"left": "ACGATCTGG", "right": "CCAGAACTC"}
#: The options of the simulation, and those of the fit.
SIMULATIONS = {
    "Rounds 0 and 1": ({}, {}),
    "The same, 20,000 reads": ({"reads": 20_000}, {}),
    "Saturated (μ = 3)": ({"mu": 3}, {}),
    "Rounds 0 to 3": ({"rounds": range(4)}, {}),
    "Rounds 0 and 3": ({"rounds": (0, 3)}, {}),
    "Rounds 1 and 2, 40% GC": ({"rounds": (1, 2), "background": BIASED}, {}),
    "Round 1 alone, 40% GC": ({"rounds": (1,), "background": BIASED}, {}),
    "Flanks given": (FLANKS, FLANKS),
    "Flanks not given": (FLANKS, {}),
    "Aligned, saturated (μ = 5)": ({"aligned": True, "mu": 5}, {"aligned": True}),
}


def random_energies(seed: int, width: int = 8) -> np.ndarray:
    """One best base in each column, and mismatches of 0.5 to 3 kT."""
    rng = np.random.default_rng(seed)
    energies = rng.uniform(0.5, 3, (width, 4))
    energies[np.arange(width), rng.integers(4, size=width)] = 0
    return energies


def agreement(true: np.ndarray, fitted: np.ndarray) -> tuple[float, float]:
    """r and slope of centred energies over the true columns, at the best shift and strand."""
    true, fitted = (matrix - matrix.mean(axis=1, keepdims=True) for matrix in (true, fitted))
    padded = np.pad(fitted, ((len(true) - 1,) * 2, (0, 0)))
    frames = [
        m[k : k + len(true)] for m in (padded, padded[::-1, ::-1]) for k in range(len(m) - len(true) + 1)
    ]
    best = max(frames, key=lambda frame: np.vdot(true, frame))
    return pearson(true.ravel(), best.ravel()), np.vdot(true, best) / np.vdot(true, true)


def log_odds_energies(sites: Sequences) -> np.ndarray:
    return -np.log([np.bincount(column, minlength=4) + 1 for column in sites.matrix().T])


def split(name: str) -> tuple[dict[int, Sequences], dict[int, Sequences]]:
    """The even and the odd reads among the first 40,000 of each round."""
    if name == "GATA3":
        files = {0: "ZeroCycle_ES0_TGTCGT20NGA_0.txt.gz", 3: "GATA3_TGTCGT20NGA_AC_3.fastq.gz"}
        rounds = {r: fastpwm.read_sequences(assay_data(f"selex/GATA3/{file}")) for r, file in files.items()}
    else:  # the table is sorted, so its reads are shuffled first
        table, rng = (
            read_table(assay_data("selex/CTCF/countTable.0.CTCF_r3.tsv.gz")),
            np.random.default_rng(0),
        )
        reads = fastpwm.read_sequences(table.sequences())
        rows = [np.repeat(np.arange(len(reads)), table.counts(column).astype(int)) for column in (2, 3)]
        rounds = {r: reads.take(rng.permutation(copies)) for r, copies in enumerate(rows)}
    even, odd = ({r: reads.take(slice(first, 40_000, 2)) for r, reads in rounds.items()} for first in (0, 1))
    return even, odd


def bicoid() -> tuple[Fit, np.ndarray]:
    """The fit of rounds 1 to 4, and ProBound's energies for them."""
    fit = fit_selex(assay_data("selex/Bcd/countTable.Nitta2015.bcd_KD_TTGCCG20NTA.tsv.gz"))
    return fit, fastpwm.read_motifs(assay_data("selex/Bcd/out.Bcd.models.json"))[0].modes[0].terms.singles


def exd_hox(folder: Path) -> Fit:
    """The fit for one barcode. The files' records start with + in place of @, which is repaired here."""
    for number in (0, 2):
        with gzip.open(assay_data(f"selex/ExdHox/R{number}.fastq.gz"), "rt") as file:
            records = "".join(f"@read\n{read}\n+\n{'I' * len(read)}\n" for read in file.read().split()[1::4])
        (folder / f"R{number}.fastq").write_text(records)
    return fit_selex({number: folder / f"R{number}.fastq" for number in (0, 2)}, barcode="TGG16NCCAGCTG")


def simulated() -> None:
    print("| Simulation | Lowest r | Slopes |\n|---|---|---|")
    for title, (simulation, options) in SIMULATIONS.items():
        figures: dict[str, list[tuple[float, float]]] = {}
        for seed in range(10, 15):
            true = random_energies(seed)
            reads = simulate_selex(EnergyModel(true, nonspecific=12), seed=seed, **simulation)
            found = {title: fit_selex(reads, **options).model.modes[0].terms.singles}
            if "aligned" in options:
                found["The same sites by log odds"] = log_odds_energies(reads[1])
            for label, energies in found.items():
                figures.setdefault(label, []).append(agreement(true, energies))
        for label, pairs in figures.items():
            r, slopes = np.transpose(pairs)
            print(f"| {label} | {r.min():.3f} | {slopes.min():.2f} to {slopes.max():.2f} |", flush=True)


def real() -> None:
    print("\n| Data | Best site | Result |\n|---|---|---|")
    for name, width in (("GATA3", 12), ("CTCF", 18)):
        training, held_out = split(name)
        for label, options in (
            ("", {}),
            (f", no flanks, width {width}", {"left": "", "right": "", "width": width}),
        ):
            fit = fit_selex(training, **options)
            predicted = auroc(*map(fit.predict, reversed(held_out.values())))
            bare = auroc(*(fastpwm.occupancy(fit, reads)[:, 0] for reads in reversed(held_out.values())))
            print(
                f"| {name}{label} | {fit.model.consensus} | AUROC {predicted:.3f}; by occupancy {bare:.3f} |"
            )
    fit, published = bicoid()
    r, slope = agreement(published, fit.model.modes[0].terms.singles)
    print(f"| Bicoid | {fit.model.consensus} | r = {r:.3f} and slope {slope:.2f} against ProBound |")
    print(f"| Exd-Hox | {exd_hox(scratch('')).model.reverse_complement().consensus} | |")


def main() -> None:
    simulated()
    real()


if __name__ == "__main__":
    main()
