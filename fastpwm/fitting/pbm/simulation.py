"""Arrays with a known answer."""

from __future__ import annotations

import numpy as np

from fastpwm.errors import InputError
from fastpwm.fitting.pbm.binding import Site
from fastpwm.fitting.pbm.probes import MAX_LENGTH, Design, Probes
from fastpwm.fitting.result import as_fit
from fastpwm.models.energy import EnergyModel
from fastpwm.models.library import Models
from fastpwm.models.terms import Floats
from fastpwm.sequences.encoded import Sequences

#: The constant end of the probes of UniPROBE's arrays.
LINKER = "GTCTGTGTTCCGTTGTCCGTGCTG"


def simulate_pbm(
    model: Models,
    probes: int = 40_000,
    *,
    length: int = 36,
    linker: str = LINKER,
    mu: float | None = None,
    brightness: float = 20.0,
    noise: float = 0.2,
    seed: int = 0,
) -> tuple[list[str], Floats]:
    """Random probes and their intensities under BEEML-PBM's probe model, with a background of 1,000.

    Parameters
    ----------
    model : motif or EnergyModel
        A motif's log odds are taken as energies. Each mode and spacing binds independently.
    length : int
        The number of random bases before the linker.
    mu : float, optional
        The chemical potential in kT, from the best site. By default the model's own, or else 0.
    brightness : float
        A bound site's intensity at the free end, in backgrounds. It falls evenly to 30% at the linker.
    noise : float
        The standard deviation of the ln of a factor on each intensity.
    """
    own = as_fit(model).model
    energies = own if isinstance(own, EnergyModel) else EnergyModel.from_motif(own)
    widest = max(terms.width for terms in energies.site_energies())
    if not (probes >= 1 and widest <= length <= MAX_LENGTH and noise >= 0 and brightness >= 0):
        raise InputError(
            f"expected 1 or more probes, a length from {widest} to {MAX_LENGTH:,}, "
            "and noise and brightness that are not negative"
        )
    rng = np.random.default_rng(seed)
    variable = Sequences.from_matrix(rng.integers(4, size=(probes, length)))
    design = Design("", linker, length, overhang=False)
    array, bound = Probes(design.matrix(variable), design, 1), np.zeros(probes)
    level = energies.best_energy + (mu if mu is not None else energies.mu or 0.0)
    for terms in energies.site_energies():
        effect = np.linspace(1, 0.3, array.codes.shape[1] - terms.width + 1)
        bound += Site(terms + -level, np.log(effect[:, None])).sums(array).values
    intensities = 1000 * (1 + brightness * bound) * rng.lognormal(-(noise**2) / 2, noise, probes)
    return list(variable.with_flanks("", linker)), intensities
