"""Ensembles: the Abf1 result of Kinney, Tkačik & Callan (2007), its controls, and simulations."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

import fastpwm
from bench import data

Row = tuple[str, str]


def published(assay: str) -> np.ndarray:
    return np.loadtxt(data.assay_data(f"yeast_intergenic/abf1_{assay}_mean_matrix.tsv"), skiprows=1)


def abf1() -> tuple[fastpwm.Sequences, np.ndarray]:
    sequences, signal = fastpwm.read_signal(
        data.assay_data("yeast_intergenic/mukData.txt.gz"), "ABF1_logRatio"
    )
    return sequences.take(~np.isnan(signal)), signal[~np.isnan(signal)]


def _mixing(ensemble: fastpwm.Ensemble) -> str:
    return "R-hat {worst_rhat:.3f}, effective size {least_effective_size}".format(**ensemble.statistics)


def result() -> Iterator[Row]:
    sequences, signal = abf1()
    ensemble = fastpwm.fit_ema(sequences, signal, width=20)
    fractions, deviation = ensemble.hit_fractions(sequences), ensemble.deviation
    sites = ensemble.scan(sequences, min_fraction=0)["hit_fraction"]
    yield "Consensus", ensemble.statistics["consensus"]
    yield "Convergence", _mixing(ensemble)
    yield "Against the published PBM matrix", ensemble.compare(published("pbm")).summary()
    yield "Against the published ChIP-chip matrix", ensemble.compare(published("chip")).summary()
    yield "Deviations", f"median {np.median(deviation):.3f}; {np.mean(deviation <= 0.05):.0%} at most 0.05"
    yield "Regions bound", f"{np.sum(fractions > 0.5):,} of {len(fractions):,}"
    low, high = np.sum(sites < 0.1), np.sum(sites > 0.9)
    yield "Sites by hit fraction", f"{low:,} below 0.1, {len(sites) - low - high} between, {high} above 0.9"


def controls() -> Iterator[Row]:
    (sequences, signal), rng = abf1(), np.random.default_rng(0)
    halves = np.array_split(rng.permutation(len(signal)), 2)
    first, second = (fastpwm.fit_ema(sequences.take(half), signal[half], width=20) for half in halves)
    yield "Random halves", f"{first.compare(second).summary()}; {_mixing(first)}; {_mixing(second)}"
    for number in range(1, 4):
        try:
            outcome = fastpwm.fit_ema(sequences, rng.permutation(signal), width=20).statistics["consensus"]
        except fastpwm.InputError as error:
            outcome = str(error)
        yield f"Shuffled signal {number}", outcome


def simulations() -> Iterator[Row]:
    truth = published("pbm")[3:17]
    truth -= truth.min(axis=1, keepdims=True)
    first, second = fastpwm.simulate_ema(truth, seed=1), fastpwm.simulate_ema(truth, cutoff=0.8, seed=2)
    for label, joint in {"Simulated": [], "Simulated, joint with a cutoff of 0.8": [second]}.items():
        ensemble = fastpwm.fit_ema(*first, joint=joint, width=len(truth))
        cutoffs = ensemble.cutoffs.mean(axis=0).ravel().round(3)
        yield label, f"{ensemble.compare(truth).summary()}; cutoffs {cutoffs}; {_mixing(ensemble)}"


def main() -> None:
    print("| Check | Result |\n|---|---|")
    for part in (result, controls, simulations):
        for label, outcome in part():
            print(f"| {label} | {outcome} |", flush=True)


if __name__ == "__main__":
    main()
