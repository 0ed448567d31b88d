"""The accuracy tables of docs/assays.md: `python -m bench.studies.assays`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

import fastpwm
from bench import data
from bench.cases.assays import random_energies
from fastpwm import EnergyModel, fit_affinity, fit_classifier, simulate_affinity, simulate_classifier
from fastpwm.io.motifs.sites import read_sites

EXPERIMENTS: dict[str, Callable[..., fastpwm.Fit]] = {
    "Spec-seq, 1 million reads a pool": lambda e, **seed: fastpwm.fit_specseq(
        fastpwm.simulate_specseq(e, **seed)
    ),
    "One-hybrid, 1 million reads a pool": lambda e, **seed: fastpwm.fit_b1h(fastpwm.simulate_b1h(e, **seed)),
    "One-hybrid, 50,000 reads a pool": lambda e, **seed: fastpwm.fit_b1h(
        fastpwm.simulate_b1h(e, reads=50_000, **seed)
    ),
    "Kd values, plateau at 4 kT": lambda e, **seed: fit_affinity(
        simulate_affinity(EnergyModel(e, 4), scale="kd", **seed)
    ),
    "Activities, mu of 2 kT": lambda e, **seed: fit_affinity(
        simulate_affinity(EnergyModel(e, mu=2), scale="activity", **seed)
    ),
    "MatrixREDUCE, 200 bases": lambda e, **seed: fit_affinity(simulate_affinity(e, length=200, **seed)),
    "Perceptron, sharp labels": lambda e, **seed: fit_classifier(simulate_classifier(e, **seed)),
    "Perceptron, noisy labels": lambda e, **seed: fit_classifier(simulate_classifier(e, sharp=False, **seed)),
    "QPMEME": lambda e, **seed: fit_classifier(simulate_classifier(e, **seed).query("site")[["sequence"]]),
}


def _print_table(header: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (header, *rows)]
    print(lines[0], "|---" * (lines[0].count("|") - 1) + "|", *lines[1:], "", sep="\n")


def _centred(matrix: np.ndarray) -> np.ndarray:
    return (matrix - matrix.mean(axis=1, keepdims=True)).ravel()


def _energies(fit: fastpwm.Fit) -> np.ndarray:
    return fit.model.to_motif().values if isinstance(fit.model, EnergyModel) else -fit.model.values


def agreement(found: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """r and slope of the centred energies, on the better strand and in the best frame."""
    padded = [np.pad(strand, ((4, 4), (0, 0))) for strand in (found, found[::-1, ::-1])]
    frames = [m[at : at + len(truth)] for m in padded for at in range(len(m) - len(truth) + 1)]
    best = _centred(max(frames, key=lambda frame: _centred(frame) @ _centred(truth)))
    return np.corrcoef(best, _centred(truth))[0, 1], np.polyfit(_centred(truth), best, 1)[0]


def simulations() -> None:
    rows = []
    for name, experiment in EXPERIMENTS.items():
        figures = []
        for seed, width in enumerate([6, 8, 10, 12] * 3, 100):
            fit = experiment(truth := random_energies(width, seed), seed=seed)
            figures.append(agreement(_energies(fit), truth))
        r, slopes = np.transpose(figures)
        slope = "no scale" if fit.assay == "classifier" else f"{slopes.min():.2f} to {slopes.max():.2f}"
        rows.append([name, f"{np.median(r):.3f}", f"{r.min():.3f}", slope])
    _print_table(["Simulation", "Median r", "Lowest r", "Slope"], rows)


def specseq() -> None:
    rows, energies = [], {}
    for path in sorted(data.assay_data("specseq").iterdir()):
        name = path.name.removesuffix(".tsv").removesuffix(".csv.gz")
        settings: list[dict] = [
            {"curve": "linear", "overdispersion": False},
            {"curve": "linear"},
            {},
            {"pairs": "adjacent"},
        ]
        fits = [fastpwm.fit_specseq(path, **options) for options in settings]
        energies[name] = (
            fastpwm.energy_table(fits[2]).query("error > 0").set_index(["position", "base"]).energy
        )
        rows.append(
            [name, f"{len(fits[0].fitted):,}", *(f"{f.statistics['cross_validated_r2']:.2f}" for f in fits)]
        )
    _print_table(
        ["Spec-seq", "Rows", "Plain binomial", "With overdispersion", "Default", "Adjacent pairs"], rows
    )
    for factor in ("ZNF382", "ZNF10"):
        r = energies[f"{factor}.replicate1"].corr(energies[f"{factor}.replicate2"])
        print(f"{factor} replicates: r = {r:.3f}\n")


def sortseq() -> None:
    published = np.loadtxt(data.assay_data("sortseq/crp_fullwt.26.txt"), skiprows=1)[:, 1:]
    for curve in ("auto", "linear"):
        fit = fit_affinity(data.assay_data("sortseq/sortseq_data.csv.gz"), positions="2-27", curve=curve)
        r, slope = agreement(_energies(fit), published)
        print(f"Sort-seq, CRP site, {fit.statistics['curve']}: r = {r:.3f}, slope {slope:.2f}\n")


def matrix_reduce() -> None:
    rows = []
    for factor in ("ABF1", "MIG1", "RAP1"):
        fit = fit_affinity(data.assay_data("yeast_intergenic/mukData.txt.gz"), f"{factor}_logRatio")
        rows.append([factor.title(), fit.model.consensus, f"{fit.statistics['cross_validated_r2']:.2f}"])
    _print_table(["Yeast factor", "Best site", "Cross-validated R²"], rows)


def qpmeme() -> None:
    """Thresholds keep a share of the even sites, which train; the odd ones are held out."""
    sites = read_sites(data.assay_data("aligned_sites/crp_sites.fa")).sites
    genome = fastpwm.read_sequences(data.packed_genome("ecoli"))
    rows = []
    for label, train, test in (("all", sites, []), ("even", sites[::2], sites[1::2])):
        for share in (1, 0.95, 0.9, 0.8):
            row = [label, f"{share:.0%}"]
            fitted = fit_classifier(train, soft_margin=1 - share, folds=0).model
            for values in (fitted.values, fastpwm.from_sites(train, method="log-odds").values):
                scores = fastpwm.Terms(values).evaluate(fastpwm.read_sequences(train + test).matrix())
                threshold = np.sort(scores[: len(train)])[int((1 - share) * len(train))] - 1e-3
                scanner = fastpwm.Scanner(fastpwm.Motif(values, "scores"), score=threshold)
                row.append(f"{sum(map(len, scanner.stream(genome))):,}")
                row.append(f"{(scores[len(train) :] >= threshold).mean():.0%}" if test else "")
            rows.append(row)
    _print_table(
        ["Training sites", "Kept", "QPMEME hits", "Held-out kept", "Log-odds hits", "Held-out kept"], rows
    )


def main() -> None:
    for study in (simulations, specseq, sortseq, matrix_reduce, qpmeme):
        try:
            study()
        except data.Unavailable as reason:
            print(f"{study.__name__}: skipped, {reason}\n")


if __name__ == "__main__":
    main()
