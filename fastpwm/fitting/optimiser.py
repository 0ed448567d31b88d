"""The optimiser of every fit, and the uncertainty of what it finds."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastpwm.errors import InputError
from fastpwm.models.terms import Floats

#: A loss and its gradient.
Objective = Callable[[Floats], tuple[float, Floats]]


class Optimum(NamedTuple):
    """Where `minimise` stopped. `loss` includes the penalty."""

    vector: Floats
    loss: float
    converged: bool
    iterations: int


def minimise(
    objective: Objective,
    start: ArrayLike,
    *,
    curvature: Callable[[Floats], Floats] | None = None,
    ridge: ArrayLike = 0.0,
    tolerance: float = 1e-3,
    max_iterations: int = 200,
    max_step: float = math.inf,
    refresh: int = 10,
) -> Optimum:
    """Minimise loss + sum(ridge * vector^2) / 2, by damped Newton steps with BFGS updates of the curvature.

    Parameters
    ----------
    objective : callable
        Gives the loss and its gradient. A loss of inf or NaN rejects a step.
    curvature : callable, optional
        Gives an approximate, positive semi-definite Hessian of the loss, such as Gauss-Newton's. It is asked
        for only at the vector last given to `objective`. A rough one, from part of the data, serves well.
    tolerance : float
        Stop when a Newton step promises to lower the loss by less. The default suits minus ln likelihood.
    max_step : float
        The most that an element may change at once.
    refresh : int
        Ask for the curvature again after this many iterations; 1 gives Levenberg-Marquardt.
    """
    vector = np.array(start, dtype=np.float64)
    penalty = np.broadcast_to(np.asarray(ridge, dtype=np.float64), vector.shape)

    def penalised(at: Floats) -> tuple[float, Floats]:
        loss, gradient = objective(at)
        return float(loss + penalty @ at**2 / 2), gradient + penalty * at

    loss, gradient = penalised(vector)
    if not math.isfinite(loss):
        raise InputError("the fit cannot start, because its loss is not finite; check the data for extremes")
    first = curvature(vector) if curvature else np.eye(len(vector)) * max(abs(gradient).max(), 1e-9)
    hessian, damping, age = first + np.diag(penalty), 1e-4, 0
    for iteration in range(max_iterations):
        step = _newton_step(hessian, gradient, damping)
        if -gradient @ step < 2 * tolerance:
            promised = -gradient @ _newton_step(hessian, gradient, 1e-7) / 2
            # Rounding in the kernels can leave a small promise that no step keeps.
            if (promised < tolerance and (curvature or iteration > 2)) or damping > 1e4:
                return Optimum(vector, loss, bool(promised < 100 * tolerance), iteration)
        step *= min(1.0, max_step / max(abs(step).max(), 1e-300))
        new_loss, new_gradient = penalised(vector + step)
        if math.isfinite(new_loss):
            hessian = _updated(hessian, step, new_gradient - gradient)
        age += 1
        if new_loss < loss:
            vector, loss, gradient, damping = vector + step, new_loss, new_gradient, max(damping / 5, 1e-8)
            if curvature and age >= refresh:
                hessian, age = curvature(vector) + np.diag(penalty), 0
        else:
            damping = max(damping * 10, 1e-3)
    return Optimum(vector, loss, False, max_iterations)


def _newton_step(hessian: Floats, gradient: Floats, damping: float) -> Floats:
    scales = abs(np.diag(hessian))
    scales = scales + 1e-9 * scales.max() + 1e-100
    return np.linalg.solve(hessian + np.diag(damping * scales), -gradient)


def _updated(hessian: Floats, step: Floats, change: Floats) -> Floats:
    """The BFGS update, with Powell's correction, which keeps it positive where the loss is concave."""
    expected = hessian @ step
    modelled, found = step @ expected, step @ change
    if not modelled > 0:
        return hessian
    if found < 0.2 * modelled:
        share = 0.8 * modelled / (modelled - found)
        change, found = share * change + (1 - share) * expected, 0.2 * modelled
    return hessian + np.outer(change, change / found) - np.outer(expected, expected / modelled)


class Covariance(NamedTuple):
    """The covariance `root @ root.T` of a vector, and as columns of `unknown` the directions with no data."""

    root: Floats
    unknown: Floats

    @classmethod
    def from_information(cls, information: Floats, scatter: Floats | None = None) -> Covariance:
        """The inverse of `information`, the curvature of minus ln likelihood at its minimum.

        With `scatter`, the summed outer products of each observation's gradient, it is the sandwich estimate,
        which holds for any loss and for noise of any spread.
        """
        scales = np.sqrt(np.diag(information))
        scales = np.where(scales > 1e-7 * scales.max(), scales, np.inf)
        values, directions = np.linalg.eigh(information / np.outer(scales, scales))
        known = values > 1e-10 * values.max()
        root = directions[:, known] / np.sqrt(values[known]) / scales[:, None]
        if scatter is not None:
            spreads, axes = np.linalg.eigh(root.T @ scatter @ root)
            root = root @ axes * np.sqrt(spreads.clip(0))
        unknown = directions[:, ~known] / np.where(np.isinf(scales), 1, scales)[:, None]
        return cls(root, np.linalg.qr(unknown)[0])

    def part(self, elements: slice) -> Covariance:
        """The covariance of some elements, with the uncertainty of the others allowed for."""
        return Covariance(self.root[elements], self.unknown[elements])

    def errors(self, contrasts: Floats | None = None) -> Floats:
        """The standard error of each element, or of each row of `contrasts @ vector`; inf if undetermined."""
        rows = np.eye(len(self.root)) if contrasts is None else contrasts
        undetermined = np.linalg.norm(rows @ self.unknown, axis=1) > 1e-5
        return np.where(undetermined, np.inf, np.linalg.norm(rows @ self.root, axis=1))
