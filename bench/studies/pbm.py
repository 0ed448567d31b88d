"""Accuracy on protein binding microarrays: the tables of docs/pbm.md.

python -m bench.studies.pbm [pairs] [uniprobe] [verdicts] [simulations]
"""

from __future__ import annotations

import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

import fastpwm
from bench.data import assay_data


def _row(*cells: object) -> None:
    print("|", " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in cells), "|", flush=True)


def _table(names: list[str], rows: Iterable[list], means: bool = False) -> None:
    _row(*names)
    print("|---" * len(names) + "|")
    figures = []
    for row in rows:
        _row(*row)
        figures.append(row[1:])
    if means:
        _row("**Mean**", *np.mean(figures, axis=0).tolist())
    print()


def _pairs(folder: str = "*") -> list[tuple[str, Path, Path]]:
    """Each protein's name, first design and second design."""
    firsts = [
        path
        for path in assay_data("pbm").glob(f"{folder}_pairs/*")
        if "_v1_" in path.name or "_HK" in path.name
    ]
    return [
        (
            path.name.partition("_v1")[0].partition("_HK")[0],
            path,
            path.with_name(path.name.replace("_v1_", "_v2_").replace("_HK", "_ME")),
        )
        for path in sorted(firsts, key=lambda path: path.name)
    ]


def pairs() -> None:
    """Train on the first design and predict the second."""
    baselines = pd.read_csv(assay_data("pbm/baselines.tsv"), sep="\t", index_col=0)

    def row(name: str, first: Path, second: Path) -> list:
        train, (test,) = fastpwm.read_arrays(first), fastpwm.read_arrays(second)
        cells = [name]
        for model, baseline in (("pwm", "beeml"), ("auto", "stacked")):
            found = fastpwm.fit_pbm(train, model=model, threads=1).evaluate(test, threads=1)
            known = baselines.loc[first.name]
            cells += [known[f"{baseline}_r"], found["probe_r"], known[f"{baseline}_r2"], found["8mer_r2"]]
        return cells

    names = [
        f"{model} {figure}"
        for two in (("BEEML", "`pwm`"), ("Stacked", "`auto`"))
        for figure in ("r", "R²")
        for model in two
    ]
    _table(["Protein", *names], (row(*pair) for pair in _pairs()), means=True)


def uniprobe() -> None:
    """Zhao & Stormo's comparison, in 8-mer R² on the second design."""
    library = fastpwm.read_motifs(assay_data("pbm/reference/uniprobe_mouse.meme.gz"))

    def row(name: str, first: Path, second: Path) -> list:
        (train,), (test,) = fastpwm.read_arrays(first), fastpwm.read_arrays(second)
        two = [
            fastpwm.EnergyModel.from_motif(library[f"{name.partition('_')[0]}_{which}"]).modes[0]
            for which in ("primary", "secondary")
        ]
        fits = [fastpwm.Fit(fastpwm.EnergyModel(modes)) for modes in (two[:1], two)]
        fits += [
            fastpwm.fit_pbm(train, published=published, model="pwm", threads=1) for published in (True, False)
        ]
        found = [fit.evaluate(test, assay="pbm", replicate=train, threads=1) for fit in fits]
        return [name, found[0]["replicate_8mer_r2"], *(figures["8mer_r2"] for figures in found)]

    names = ["Protein", "Replicate", "UniPROBE primary", "Primary and secondary", "`--published`", "`pwm`"]
    _table(names, (row(*pair) for pair in _pairs("uniprobe")), means=True)


def verdicts() -> None:
    """Whether one matrix is enough, and whether a palindrome is."""
    paths = {
        "Plagl1": "single/Plagl1_0972.2_v1_deBruijn.txt.gz",
        "Hnf4a": "uniprobe_pairs/Hnf4a_2640.2_v1_deBruijn.txt.gz",
        "Pho4": "single/scPho4_488_550_5_deBruijn.txt.gz",
        "Max": "uniprobe_pairs/Max_3863.1_v1_deBruijn.txt.gz",
    }
    tied = {"model": "pwm", "palindromic": True}
    cases = [("Plagl1", {"published": True}), ("Plagl1", {"model": "pwm"}), ("Plagl1", {}), ("Hnf4a", {})]
    for name, options in [*cases, ("Pho4", tied), ("Max", tied), ("Plagl1", tied)]:
        fit = fastpwm.fit_pbm(assay_data(f"pbm/{paths[name]}"), threads=1, **options)
        print(f"{name}, {options}\n\n```\n{fit.summary()}\n```\n", flush=True)


def random_energies(seed: int) -> np.ndarray:
    """A matrix of width 10, with mismatches of about 3 kT in its core and 0.6 kT at its ends."""
    rng = np.random.default_rng(seed)
    energies = rng.uniform(0.5, 1.5, (10, 4)) * np.array([0.6, 1.2, 2, 3, 3, 3, 3, 2, 1.2, 0.6])[:, None]
    energies[np.arange(10), rng.integers(4, size=10)] = 0
    return energies


def recovery(fit: fastpwm.Fit, truth: np.ndarray) -> tuple[float, float]:
    """In the best alignment: r of the centred energies, and the share of 95% intervals that cover."""
    both = np.pad([fit.model.modes[0].terms.singles, fit.errors[0].singles], ((0, 0), (4, 4), (0, 0)))
    results = []
    for strand in (both, both[:, ::-1, ::-1]):
        for start in range(strand.shape[1] - len(truth) + 1):
            energies, errors = strand[:, start : start + len(truth)]
            centred = [(matrix - matrix.mean(axis=1, keepdims=True)).ravel() for matrix in (energies, truth)]
            covered = (abs(energies - truth) < 1.96 * errors)[truth > 0]
            results.append((float(np.corrcoef(*centred)[0, 1]), float(covered.mean())))
    return max(results)


def simulations(count: int = 12) -> None:
    """`auto` on arrays from one additive matrix."""

    def row(mu: int) -> list:
        results, added = [], 0
        for seed in range(1000 + count * mu, 1000 + count * (mu + 1)):
            truth = random_energies(seed)
            fit = fastpwm.fit_pbm(
                *fastpwm.simulate_pbm(fastpwm.EnergyModel(truth), mu=mu, seed=seed), threads=1
            )
            results.append(recovery(fit, truth))
            added += any("+" in name for name in fit.statistics)
        r, coverage = np.transpose(results)
        return [mu, float(r.mean()), float(r.min()), float(coverage.mean()), f"{added} of {count}"]

    _table(["μ", "Mean r", "Least r", "95% intervals that cover", "Fits with added terms"], map(row, (0, 2)))


def main(*names: str) -> None:
    for study in (pairs, uniprobe, verdicts, simulations):
        if study.__name__ in names or not names:
            study()


if __name__ == "__main__":
    main(*sys.argv[1:])
