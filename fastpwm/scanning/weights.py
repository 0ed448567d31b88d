"""Energies in the form that the partition kernels take."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastpwm._kernels import vector
from fastpwm.errors import InputError
from fastpwm.models.chain import Chain, Strands
from fastpwm.models.terms import Terms

#: Past this range, sums of energies no longer fit the integers that find a piece's best windows.
MAX_ENERGY = 5000.0


class Weights:
    """One matrix of energies in kT. Infinity rules a base out."""

    def __init__(self, energies: Terms, strands: Strands) -> None:
        self.width = energies.width
        chain = Chain.of(energies)
        with np.errstate(invalid="ignore"):
            losses, self._bound = Chain(-chain.steps, chain.columns, -chain.distant).losses()
        steepest = max(part.max(initial=0, where=part < np.inf) for part in (losses.steps, losses.distant))
        if not (math.isfinite(self._bound) and steepest <= MAX_ENERGY):
            raise InputError(
                f"expected energies that allow some site and differ by at most {MAX_ENERGY:g} kT in a column"
            )
        losses.steps[~np.array(strands)] = np.inf
        self._losses = vector.tiles.Losses(*losses)

    def weighing(
        self,
        mu: float | None = None,
        exclusive: bool = False,
        priors: NDArray[np.float32] | None = None,
        shared: bool = False,
    ) -> Any:
        """The kernels' argument for Boltzmann weights, or with `mu` for Fermi-Dirac occupancy."""
        responses = vector.tiles.Response
        if mu is None:
            if exclusive:
                raise InputError("strands exclude each other only near saturation; give mu")
            response = responses.BOLTZMANN
        elif not math.isfinite(mu):
            raise InputError(f"found mu = {mu}; expected a number")
        else:
            response = responses.EXCLUSIVE if exclusive else responses.FERMI_DIRAC
        largest = 1.0 if priors is None else float(priors.max())
        return self._losses, response, self._bound + (mu or 0.0), priors, shared, largest


def padded_priors(weights: ArrayLike, needed: int) -> NDArray[np.float32]:
    """Weights by window start as float32 with a column per strand, and zero rows to fill the last vector."""
    weights = np.asarray(weights)
    if weights.ndim not in (1, 2) or weights.shape[1:] not in ((), (2,)) or len(weights) < needed:
        raise InputError(f"found weights of shape {weights.shape}; expected ({needed},) or ({needed}, 2)")
    if weights.size and not 0 <= weights.min() <= weights.max() < 1e30:
        raise InputError(f"found weights from {weights.min():g} to {weights.max():g}; expected 0 to 1e30")
    priors = np.zeros((len(weights) + 4, 2), np.float32)
    if weights.ndim == 2:
        priors[:-4] = weights
    else:
        priors[:-4, 0] = priors[:-4, 1] = weights
    return priors
