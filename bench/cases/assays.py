"""Spec-seq, affinity, one-hybrid and classifier fits, each beside the same fit in NumPy and SciPy.

Neither side cross-validates, except in the commands, which run with their defaults.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

import fastpwm
from bench import data
from bench.cases.partition import reference_gradient
from bench.harness import Contender, benchmark, command
from bench.reference import partition as reference
from bench.reference.scanning import encode


def random_energies(width: int, seed: int = 0) -> np.ndarray:
    """0 for one base of each position, and 0.5 to 3 kT for the others."""
    rng = np.random.default_rng(seed)
    energies = rng.uniform(0.5, 3, (width, 4))
    energies[np.arange(width), rng.integers(4, size=width)] = 0
    return energies


def _codes(table: Any) -> np.ndarray:
    return encode("".join(table.sequence)).reshape(len(table), -1)


def _design(table: Any) -> np.ndarray:
    """A constant, and an indicator of C, G and T at each position."""
    return np.insert(np.eye(4)[:, 1:][_codes(table)].reshape(len(table), -1), 0, 1, axis=1)


def _contenders(assay: str, table: Any, ours: Callable[[], object], plain: Callable[[], object]) -> dict:
    path = data.scratch(f"{assay}-{len(table)}x{len(table.sequence[0])}-{table.columns[-1]}.tsv")
    table.to_csv(path, sep="\t", index=False)
    threads = ["--threads", 1] if assay == "affinity" else []
    return {
        "fastpwm": ours,
        "fastpwm command": command("fit", assay, path, "--quiet", *threads),
        "NumPy/SciPy": plain,
        **reference_gradient(),
    }


def _size(usual: int, scale: float) -> int:
    return max(int(usual * scale), 500)


@benchmark("Fit: Spec-seq")
def specseq(scale: float) -> dict[str, Contender]:
    table = fastpwm.simulate_specseq(random_energies(24), _size(20_000, scale), reads=10**7, mu=4)

    def reweighted_least_squares() -> np.ndarray:
        design, bound = _design(table), table.bound.to_numpy()
        reads, vector = bound + table.unbound.to_numpy(), np.zeros(design.shape[1])
        for _ in range(50):
            share = 1 / (1 + np.exp(-design @ vector))
            information = design.T @ (design * (reads * share * (1 - share))[:, None])
            vector += (step := np.linalg.solve(information, design.T @ (bound - reads * share)))
            if abs(step).max() < 1e-4:
                break
        return vector

    def ours() -> object:
        return fastpwm.fit_specseq(table, curve="linear", folds=0)

    return _contenders("specseq", table, ours, reweighted_least_squares)


@benchmark("Fit: aligned energies")
def affinity(scale: float) -> dict[str, Contender]:
    table = fastpwm.simulate_affinity(random_energies(75), _size(50_000, scale))
    return _contenders(
        "affinity",
        table,
        lambda: fastpwm.fit_affinity(table, curve="linear", folds=0),
        lambda: np.linalg.lstsq(_design(table), table.energy.to_numpy(), rcond=None),
    )


@benchmark("Fit: one-hybrid")
def b1h(scale: float) -> dict[str, Contender]:
    from scipy.optimize import least_squares
    from scipy.special import expit

    table = fastpwm.simulate_b1h(random_energies(10), _size(20_000, scale), reads=10**7)

    def levenberg_marquardt() -> object:
        design, growth = _design(table), np.log((table.after + 0.5) / (table.before + 0.5)).to_numpy()

        def jacobian(vector: np.ndarray) -> np.ndarray:
            bound = expit(design @ vector[2:])
            slopes = vector[1] * bound * (1 - bound)
            return np.column_stack([np.ones(len(bound)), bound, design * slopes[:, None]])

        start = np.append([growth.min(), np.ptp(growth)], np.linalg.lstsq(design, growth, rcond=None)[0])
        return least_squares(
            lambda v: v[0] + v[1] * expit(design @ v[2:]) - growth, start, jacobian, method="lm"
        )

    return _contenders("b1h", table, lambda: fastpwm.fit_b1h(table, folds=0), levenberg_marquardt)


@benchmark("Fit: MatrixREDUCE")
def matrix_reduce(scale: float) -> dict[str, Contender]:
    """fastpwm finds its seed and width. SciPy is given the true consensus."""
    from scipy.optimize import minimize

    energies = random_energies(10)
    table = fastpwm.simulate_affinity(energies, _size(5000, scale), length=300)
    values = table.activity.to_numpy() - table.activity.mean()

    def loss(sums: np.ndarray) -> tuple[float, np.ndarray]:
        centred = sums - sums.mean()
        left = values - (slope := centred @ values / (centred @ centred)) * centred
        return np.log(left @ left), -2 * slope * left / (left @ left)

    def quasi_newton() -> object:
        codes = _codes(table)

        def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient, *_ = reference.value_and_gradient(codes, flat.reshape(-1, 4), loss)
            return value, gradient.ravel()

        return minimize(objective, 2.0 * (energies > 0).ravel(), jac=True, method="L-BFGS-B", tol=1e-4)

    return _contenders(
        "affinity", table, lambda: fastpwm.fit_affinity(table, folds=0, threads=1), quasi_newton
    )


@benchmark("Fit: perceptron")
def perceptron(scale: float) -> dict[str, Contender]:
    """A linear program finds a separating plane far sooner than a perceptron written in Python."""
    from scipy.optimize import linprog

    table = fastpwm.simulate_classifier(random_energies(12), _size(4000, scale))

    def linear_program() -> object:
        points = _design(table) * np.where(table.site, -1, 1)[:, None]
        return linprog(np.zeros(points.shape[1]), points, -np.ones(len(points)), bounds=(None, None))

    return _contenders("classifier", table, lambda: fastpwm.fit_classifier(table, folds=0), linear_program)


@benchmark("Fit: QPMEME")
def qpmeme(scale: float) -> dict[str, Contender]:
    from scipy.optimize import minimize

    table = fastpwm.simulate_classifier(random_energies(26), _size(4000, scale))
    table = table[table.site].reset_index()[["sequence"]]

    def dual() -> np.ndarray:
        points = 2 * (np.eye(4)[_codes(table)].reshape(len(table), -1) - 0.25)

        def objective(shares: np.ndarray) -> tuple[float, np.ndarray]:
            normal = shares @ points
            return normal @ normal / 2 - shares.sum(), points @ normal - 1

        bounds = [(0, None)] * len(points)
        return minimize(objective, np.zeros(len(points)), jac=True, bounds=bounds).x @ points

    return _contenders("classifier", table, lambda: fastpwm.fit_classifier(table, folds=0), dual)
