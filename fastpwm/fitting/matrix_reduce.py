"""MatrixREDUCE (Foat et al. 2006): value = intercept + sum over motifs of coefficient * partition sum."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastpwm.errors import InputError
from fastpwm.fitting.optimiser import Covariance, minimise
from fastpwm.fitting.parameters import Parameters
from fastpwm.fitting.result import Fit
from fastpwm.fitting.rows import Rows
from fastpwm.fitting.search import Trial, palindromic_starts, search
from fastpwm.fitting.seeding import find_seeds
from fastpwm.fitting.validation import cross_validated, explained, r_squared
from fastpwm.models.energy import EnergyModel, Mode
from fastpwm.models.terms import Floats, Terms
from fastpwm.scanning.partition import Sums, Windows
from fastpwm.sequences.encoded import Sequences

MAX_MOTIFS = 20
WIDTHS = (5, 24)
#: With fewer sequences, a matrix would fit the noise, so a motif stays the word that seeded it.
MIN_SEQUENCES = 100

# A prior of about 2 kT. Without it, a motif can sharpen until it fits one outlier.
_RIDGE = 0.25
#: The gain in ln likelihood that the best of all seed words reaches by chance about once in 100 data sets.
_CHANCE = 14.0


@dataclass(frozen=True)
class Problem:
    """Least squares for one motif. The coefficients of its sum and of `others` are solved for at each step.

    Rows are multiplied by `scales`, the roots of their weights; a scale of 0 holds a row out.
    """

    windows: Windows
    values: Floats
    scales: Floats
    others: Floats
    strand: str
    palindromic: bool

    @cached_property
    def _axes(self) -> Floats:
        axes, sizes, _ = np.linalg.svd(self.others * self.scales[:, None], full_matrices=False)
        return axes[:, sizes > 1e-10 * sizes[0]]

    def rest(self, columns: Floats) -> Floats:
        """What `others` cannot explain of one column, or of several."""
        scaled = (columns.T * self.scales).T
        return scaled - self._axes @ (self._axes.T @ scaled)

    @cached_property
    def residuals(self) -> Floats:
        return self.rest(self.values)

    def sums(self, terms: Terms) -> Sums:
        """With the best site at 0, which keeps them in range."""
        return self.windows.sums(terms.singles - terms.singles.min(axis=1)[:, None], strand=self.strand)

    def solve(self, sums: Sums, residuals: Floats) -> tuple[float, Floats, Floats]:
        """The coefficient, the part of the sums that counts, and the new residuals."""
        own = self.rest(sums.values)
        coefficient = float(own @ residuals / (own @ own + 1e-300))
        return coefficient, own, residuals - coefficient * own

    def information(self, sums: Sums, parameters: Parameters) -> tuple[Floats, Floats]:
        """The Jacobian of the fitted values, and the residuals, both in units of the noise."""
        coefficient, own, left = self.solve(sums, self.residuals)
        jacobian = self.rest(sums.jacobian() @ parameters.basis)
        jacobian -= np.outer(own, own @ jacobian / (own @ own + 1e-300))
        jacobian[:, 0] = 0  # the coefficient makes up for the mean energy
        noise = math.sqrt(self._squares(left) / np.count_nonzero(self.scales))
        return jacobian * (coefficient / noise), left / noise

    def _squares(self, left: Floats) -> float:
        """With one more row that nothing explains, so that a perfect fit to a few rows is not worth all."""
        return float(left @ left + self.residuals @ self.residuals / len(left))

    def fit(self, start: Terms, previous: Trial | None = None, tolerance: float = 0.3) -> Trial:
        """The loss is minus ln likelihood, and the state is whether the fit converged."""
        parameters, count = Parameters(start.width, (), self.palindromic), np.count_nonzero(self.scales)
        latest: Sums

        def objective(vector: Floats) -> tuple[float, Floats]:
            nonlocal latest
            latest = self.sums(parameters.terms(vector))
            coefficient, _, left = self.solve(latest, self.residuals)
            squares = self._squares(left)
            gradient = latest.gradient(-count * coefficient / squares * self.scales * left)
            return count / 2 * math.log(squares), gradient.flat @ parameters.basis * (parameters.order > 0)

        def curvature(_: Floats) -> Floats:
            jacobian = self.information(latest, parameters)[0]
            return jacobian.T @ jacobian

        if len(self.values) < MIN_SEQUENCES:
            vector = parameters.vector(start)
            return Trial(parameters.terms(vector), objective(vector)[0], True)
        optimum = minimise(
            objective,
            parameters.vector(start),
            curvature=curvature,
            ridge=parameters.ridge(_RIDGE),
            tolerance=tolerance,
            max_step=2,
        )
        return Trial(parameters.terms(optimum.vector), optimum.loss, optimum.converged)

    def starts(self, signs: tuple[int, ...]) -> list[Terms]:
        """The words that go with the residuals beyond chance, with outliers capped, the best first."""
        if not (limit := 3 * self.residuals.std()):
            return []
        capped = self.residuals.clip(-limit, limit)
        capped -= self._axes @ (self._axes.T @ capped)
        gains, freedom = [], np.count_nonzero(self.scales) - self._axes.shape[1]
        for sign in signs:
            for seed in find_seeds(self.windows.sequences, sign * capped, both_strands=self.strand == "both"):
                coefficient, _, left = self.solve(self.sums(seed.terms(cost=4)), capped)
                gain = freedom / 2 * math.log(capped @ capped / (left @ left + 1e-300))
                gains += [(gain, seed.word, seed)] if sign * coefficient > 0 and gain > _CHANCE else []
        return [seed.terms() for *_, seed in sorted(gains, reverse=True)[:2]]

    def find(self, count: int, signs: tuple[int, ...], widths: tuple[int, int]) -> list[Terms]:
        """Up to `count` motifs, each from the residuals of those before it."""
        found: list[Terms] = []
        options: dict[str, Any] = {"widths": widths, "palindromic": self.palindromic}
        while len(found) < count and (starts := (rest := self.beside(found)).starts(signs)):
            if self.palindromic:
                starts = [mirrored for start in starts for mirrored in palindromic_starts(start)]
            found.append(
                search(rest.fit, starts, column_cost=1.5 * math.log(len(self.values)), **options).terms
            )
        return found

    def beside(self, motifs: list[Terms]) -> Problem:
        return replace(
            self, others=np.column_stack([self.others, *(self.sums(terms).values for terms in motifs)])
        )

    def refitted(self, motifs: list[Terms], tolerance: float) -> list[Trial]:
        """Each motif fitted in turn beside the others."""
        trials = [Trial(terms, math.inf) for terms in motifs]
        for place in list(range(len(motifs))) * min(len(motifs), 2):
            others = [trial.terms for trial in trials[:place] + trials[place + 1 :]]
            trials[place] = self.beside(others).fit(trials[place].terms, tolerance=tolerance)
        return trials

    def regressed(self, motifs: list[Terms]) -> tuple[Floats, Floats]:
        """The coefficients of `others` and then of the motifs, and the fitted values."""
        columns = self.beside(motifs).others
        coefficients: Any = np.linalg.lstsq(columns * self.scales[:, None], self.values * self.scales, None)[
            0
        ]
        return coefficients, columns @ coefficients


def fit_matrix_reduce(
    rows: Rows,
    values: Floats,
    weights: Floats,
    *,
    signs: tuple[int, ...],
    motifs: int,
    width: int | None,
    strand: str,
    palindromic: bool,
    folds: int,
    seed: int,
    threads: int | None,
) -> Fit:
    """Find up to `motifs` motifs whose coefficients have one of the `signs`, each from the last residuals."""
    if not 1 <= motifs <= MAX_MOTIFS:
        raise InputError(f"found {motifs} motifs; expected 1 to {MAX_MOTIFS}")
    labels, parts = rows.read_groups(), rows.folds(folds, seed)
    windows = Windows(rows.values["sequences"].tolist(), threads=threads)
    if width is not None and not 2 <= width <= min(windows.longest, 50):
        raise InputError(f"found the width {width}; expected 2 to {min(windows.longest, 50)}")
    indicators = np.eye(len(labels))[rows.values["groups"]]
    problem = Problem(windows, values, np.sqrt(weights), indicators, strand, palindromic)
    widths = (width, width) if width else (min(WIDTHS[0], windows.longest), min(WIDTHS[1], windows.longest))
    if not (found := problem.find(motifs, signs, widths)):
        cause = "no word is enriched in the sequences with strong values, so there is no motif to fit"
        raise rows.table.error(None, f"{cause}; check the column and its --scale, or give --aligned")
    trials = problem.refitted(found, 0.01)
    found = [trial.terms for trial in trials]
    size = len(labels) + sum(Parameters(terms.width, (), palindromic).size for terms in found)

    def held_out(test: NDArray[np.bool_]) -> Floats:
        training = replace(problem, scales=problem.scales * ~test)
        # With few rows, a fit that started from all of them would remember the held-out ones.
        starts = training.find(motifs, signs, widths) if len(values) < 20 * size else found
        return training.regressed([trial.terms for trial in training.refitted(starts, 0.1)])[1][test]

    coefficients, fitted = problem.regressed(found)
    intercepts, slopes = np.split(coefficients, [len(labels)])
    statistics: dict[str, float] = {"sequences": len(values)}
    statistics |= {f"coefficient_{number}": slope for number, slope in enumerate(slopes.tolist(), 1)}
    score = partial(r_squared, observed=values, weights=weights)
    statistics |= explained(score, fitted, cross_validated(held_out, parts), len(values) - size)
    notes = rows.account()
    if len(found) < motifs:
        notes.append(f"No word in the residuals supports a motif {len(found) + 1}.")
    if len(values) < MIN_SEQUENCES:
        notes.append(
            f"Energies are not determined by fewer than {MIN_SEQUENCES} sequences: "
            "the matrix is only the best word, with one cost for every mismatch."
        )
    modes = [
        replace(Mode(terms, palindromic=palindromic).gauged(), offset=math.log(abs(slopes[0] / slope)))
        for terms, slope in zip(found, slopes, strict=True)
    ]
    kept = {
        "intercepts": dict(zip(labels, intercepts.tolist(), strict=True)),
        "coefficients": slopes.tolist(),
    }
    return Fit(
        EnergyModel(modes),
        "affinity",
        parameters=kept | {"strand": strand, "columns": rows.columns, "left_out": rows.left_out},
        statistics=statistics,
        notes=notes,
        errors=[_errors(problem.beside(found[:at] + found[at + 1 :]), found[at]) for at in range(len(found))],
        converged=all(trial.state for trial in trials),
        observed=values,
        fitted=fitted,
    )


def _errors(problem: Problem, terms: Terms) -> Terms:
    if len(problem.values) < MIN_SEQUENCES:
        return Terms(np.full((terms.width, 4), np.inf))
    parameters = Parameters(terms.width, (), problem.palindromic)
    jacobian, _ = problem.information(problem.sums(terms), parameters)
    return parameters.errors(parameters.vector(terms), Covariance.from_information(jacobian.T @ jacobian))


def motif_signals(fit: Fit, sequences: Sequences, threads: int | None = None) -> Floats:
    """What the motifs add to the intercept, for each sequence."""
    windows, kept = Windows(sequences, threads=threads), fit.parameters
    sums = [windows.sums(mode.terms, strand=kept["strand"]).values for mode in fit.model.modes]
    return np.dot(kept["coefficients"], sums)
