"""From regions and their signal to a posterior ensemble."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable
from numbers import Integral
from typing import Any

from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from fastpwm.errors import InputError
from fastpwm.fitting.ema.checkpoint import Checkpoint
from fastpwm.fitting.ema.comparison import plain_energies
from fastpwm.fitting.ema.ensemble import Ensemble
from fastpwm.fitting.ema.posterior import Posterior, as_experiment
from fastpwm.fitting.ema.sampler import ROUND, WARM_UP, State, first_state, run_chains
from fastpwm.fitting.ema.start import WIDTHS, starting_points
from fastpwm.fitting.ema.summary import summarised
from fastpwm.io.files import PathLike
from fastpwm.io.inputs import SequencesLike
from fastpwm.parallel import thread_count

_LIMITS = {
    "width": (2, 40),
    "bin_size": (2, 10**9),
    "classes": (2, 6),
    "chains": (2, 32),
    "temperatures": (1, 16),
    "max_samples": (100, 100_000),
    "seed": (0, 2**63),
}
#: The least ln L that a motif must gain in each experiment, and the seconds between checkpoints.
LEAST_GAIN, SAVE_EVERY = 10, 5


@threadpool_limits.wrap(1, "blas")
def fit_ema(
    sequences: SequencesLike,
    signal: ArrayLike,
    *,
    joint: Iterable[tuple[SequencesLike, ArrayLike]] = (),
    width: int | None = None,
    start: Any = None,
    bin_size: int | None = None,
    classes: int = 2,
    error_prior: ArrayLike = 1.0,
    strand: str = "both",
    chains: int = 4,
    temperatures: int | None = None,
    rhat: float = 1.05,
    effective_size: float = 200,
    max_samples: int = 5000,
    checkpoint: PathLike | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Callable[[float | None], None] = lambda share: None,
) -> Ensemble:
    """Sample energy matrices under the error-model-averaged likelihood of Kinney, Tkačik & Callan (2007).

    Parameters
    ----------
    sequences, signal
        Regions and any measurement of each, NaN where it is missing. Only its ranks count.
    joint : iterable of (sequences, signal)
        Further experiments that share the matrix, each with its own cutoffs and error model.
    width : int, optional
        By default that of `start`, or else chosen from the data between 6 and 24.
    start : motif or (width, 4) array of energies, optional
        Start from this matrix, on its strand and centred in the width, instead of from words in the data.
    bin_size : int, optional
        Regions per bin of the signal. By default 20, or as many more as keeps the bins to 300.
    classes : int
        More than 2 grades the occupancy of a region's best site, with a free cutoff between each two classes.
    error_prior : float or (rows, classes) array
        Dirichlet pseudocounts, as for `ema_likelihood`.
    strand : "both" or "+"
        With "+" only the given strand binds, and the matrix is marked as RNA.
    temperatures : int, optional
        Tempered copies of each chain. By default 1, or 4 if the chains disagree after the warm-up.
    rhat, effective_size : float
        Stop once every element and cutoff has at most this R-hat and at least this effective sample size.
    max_samples : int
        Otherwise stop at this many samples from all chains, with `converged` false.
    checkpoint : path, optional
        Keep the run's state here, and go on from it if it exists. The result is that of an unbroken run.
    progress : callable
        Is given the estimated share of the work done.

    Raises
    ------
    InputError
        If the data cannot be used, or if no matrix explains them.
    """
    counts = {"width": width, "classes": classes, "chains": chains, "temperatures": temperatures}
    _check_limits(**counts, bin_size=bin_size, max_samples=max_samples, seed=seed)
    if not (rhat > 1 and effective_size > 0):
        raise InputError(
            f"found rhat={rhat} and effective_size={effective_size}; expected above 1 and above 0"
        )
    if strand not in ("both", "+"):
        raise InputError(f"found the strand {strand!r}; expected 'both' or '+'")
    threads, energies = thread_count(threads), None if start is None else plain_energies(start)
    if energies is not None:
        _check_limits(width=(width := width or len(energies)))
    data = [(sequences, signal), *joint]
    experiments = [
        as_experiment(*pair, bin_size, width or WIDTHS[0], f"experiment {number}: " * (len(data) > 1))
        for number, pair in enumerate(data, 1)
    ]
    posterior = Posterior(experiments, classes=classes, error_prior=error_prior, strand=strand)
    saved = Checkpoint(checkpoint, posterior, counts, seed, None if energies is None else energies.tolist())
    if (state := saved.read()) is None:
        points = starting_points(posterior, width, energies, chains, seed, threads)
        state = first_state(posterior, points, temperatures or 1)
    goal = _Goal(posterior, rhat, effective_size, max_samples)
    states = run_chains(
        posterior,
        state,
        seed=seed,
        threads=threads,
        may_temper=temperatures is None,
        tick=lambda: progress(goal.share),
    )
    written = time.monotonic()
    try:
        while not goal.reached(state):
            state = next(states)
            if time.monotonic() > written + SAVE_EVERY:
                saved.write(state)
                written = time.monotonic()
    finally:
        saved.write(state)
    return summarised(posterior, state, goal.converged, threads)


def _check_limits(**values: int | None) -> None:
    for name, value in values.items():
        low, high = _LIMITS[name]
        if value is not None and not (isinstance(value, Integral) and low <= value <= high):
            raise InputError(f"found {name}={value}; expected a whole number from {low} to {high:,}")


class _Goal:
    """When to stop, and about how much of the way has been gone."""

    def __init__(self, posterior: Posterior, rhat: float, effective_size: float, max_samples: int) -> None:
        self.posterior, self.rhat, self.effective_size = posterior, rhat, effective_size
        self.max_samples, self.share, self.converged = max_samples, 0.0, False

    def reached(self, state: State) -> bool:
        if state.stage > 2:
            _require_motif(self.posterior, state)
        if not state.sampling:
            self.share = max(self.share, 0.25 * (state.stage / len(WARM_UP)) ** 2)
            return False
        mixing, samples = state.mixing(self.posterior), math.prod(state.samples.shape[:2])
        # One round is too short for a fair estimate of either figure.
        enough = len(state.samples) > ROUND.steps and mixing.effective_size >= self.effective_size
        self.converged = enough and mixing.rhat <= self.rhat
        done = max(samples / self.max_samples, 0.9 * min(mixing.effective_size / self.effective_size, 1))
        self.share = max(self.share, 0.25 + 0.75 * done)
        return self.converged or samples >= self.max_samples


def _require_motif(posterior: Posterior, state: State) -> None:
    """A motif must gain a nat per free element, which chance does not."""
    needed = max(3 * len(posterior.split(state.centre)[0]), LEAST_GAIN)
    gains = state.gains[len(state.gains) // 2 :].mean(axis=0)
    best = gains[gains.sum(axis=1).argmax()]
    if best.sum() < needed:
        raise InputError(
            f"found no motif: the best matrices raise ln L by {max(best.sum(), 0):.0f} over binding nothing, "
            f"and {needed} is needed; check the signal, or give a start or a smaller width"
        )
    if best.min() < LEAST_GAIN:
        raise InputError(f"experiment {best.argmin() + 1} shows no sign of the others' motif; leave it out")
