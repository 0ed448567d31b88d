"""Where the chains start: optima of a smooth stand-in for the likelihood, found from words in the data."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from fastpwm.fitting.ema.posterior import Posterior
from fastpwm.fitting.ema.sites import lowest_energies
from fastpwm.fitting.metrics import pearson, ranks
from fastpwm.fitting.optimiser import minimise
from fastpwm.fitting.parameters import Parameters
from fastpwm.fitting.search import Trial, reframed, search
from fastpwm.fitting.seeding import find_seeds
from fastpwm.models.terms import Floats, Terms
from fastpwm.scanning.partition import Sums, Windows

#: The widths that are tried when none is given.
WIDTHS = (6, 24)
#: Without a penalty the stand-in would sharpen until it was as rough as the likelihood itself.
RIDGE = 0.3
SEEDS = 4
#: A given start may be in any unit, so its highest energy is set to this many kT.
START_RANGE = 4

#: A loss, and its derivative against each region's logit.
Loss = Callable[[Floats], tuple[float, Floats]]


class SoftModel:
    """Each region is bound with probability Z / (Z + e^offset), with an offset per experiment."""

    def __init__(self, posterior: Posterior, threads: int) -> None:
        self.windows, self.strand = Windows(posterior.sequences, threads=threads), posterior.strand
        self.of_region = posterior.of_region
        self.members = [self.of_region == k for k in range(len(posterior.rows))]
        self.ranks = np.concatenate(
            [ranks(bins) / (len(bins) + 1) for _, _, bins, _ in posterior.experiments]
        )
        # Few bins, but narrow ones in the tails, where the bound regions are.
        coarse = np.rint(1.5 * np.log(self.ranks / (1 - self.ranks))) + 1000 * self.of_region
        _, first, self.bins = np.unique(coarse, return_index=True, return_inverse=True)
        self.same_experiment = self.of_region[first, None] == self.of_region[first]

    def widest(self) -> int:
        """The greatest of the usual widths for which most regions of each experiment have room."""
        for width in range(WIDTHS[1], WIDTHS[0], -1):
            if min(np.mean(self.windows.counts(width)[k] > 0) for k in self.members) > 0.5:
                return width
        return WIDTHS[0]

    def fit(self, terms: Terms, near: Trial | None, weights: Floats | float = 1.0) -> Trial:
        """The nearest optimum of the information. Its state is the share of each experiment that is bound."""
        if near is None:
            # The information is flat around a poor matrix, so first fit the tail that the matrix points to.
            sums = self.windows.sums(terms, strand=self.strand).values
            labels = [_closest_tail(self.ranks[k], sums[k]) for k in self.members]
            shares = np.array([tail.mean() for tail in labels])
            near = self._optimum(partial(_cross_entropy, np.concatenate(labels)), terms, shares)
            terms = near.terms
        return self._optimum(partial(self.lost_information, weights), terms, near.state)

    def lost_information(self, weights: Floats | float, logits: Floats) -> tuple[float, Floats]:
        """Minus the regions times the mutual information of bin and class, which ln L approaches."""
        bound = _logistic(logits)
        counts = np.column_stack([np.bincount(self.bins, weights * p) for p in (1 - bound, bound)]) + 1e-9
        given_class = counts / (self.same_experiment @ counts)
        totals = counts.sum(axis=1, keepdims=True)
        logs = np.log(given_class * (self.same_experiment @ totals) / totals)
        return -(counts * logs).sum(), weights * bound * (1 - bound) * (logs[:, 0] - logs[:, 1])[self.bins]

    def _optimum(self, loss: Loss, terms: Terms, shares: Floats) -> Trial:
        shape = Parameters(terms.width)
        basis, free = shape.basis[:, 1:], shape.size - 1

        @lru_cache(1)
        def evaluated(key: bytes) -> tuple[Sums, Floats]:
            vector = np.frombuffer(key)
            sums = self.windows.sums((basis @ vector[:free]).reshape(-1, 4), strand=self.strand)
            return sums, (sums.log - vector[free:][self.of_region]).clip(-500)

        def objective(vector: Floats) -> tuple[float, Floats]:
            sums, logits = evaluated(vector.tobytes())
            value, slopes = loss(logits)
            gradient = sums.gradient(slopes, log=True).flat @ basis
            return value, np.append(gradient, -np.bincount(self.of_region, slopes))

        def curvature(vector: Floats) -> Floats:
            sums, logits = evaluated(vector.tobytes())
            rows = np.hstack([sums.jacobian(log=True) @ basis, -1.0 * np.transpose(self.members)])
            return (rows.T * _logistic(logits) * _logistic(-logits)) @ rows / 2

        start = np.append(shape.vector(terms)[1:], np.zeros(len(shares)))
        logits = evaluated(start.tobytes())[1]
        start[free:] = [
            np.quantile(logits[k & (logits > -500)], 1 - share)
            for k, share in zip(self.members, shares, strict=True)
        ]
        ridge = np.where(np.arange(len(start)) < free, RIDGE, 1e-6)
        best = minimise(
            objective, start, curvature=curvature, ridge=ridge, tolerance=0.05, max_iterations=40, max_step=2
        )
        bound = _logistic(evaluated(best.vector.tobytes())[1])
        shares = np.array([bound[k].mean() for k in self.members])
        return Trial(Terms((basis @ best.vector[:free]).reshape(-1, 4)), best.loss, shares)


def _closest_tail(ranks: Floats, sums: Floats) -> Floats:
    """Soft labels for the highest or lowest 10%, 3% or 1% of the signal, whichever follows the sums best."""
    tails = [end**power for end in (ranks, 1 - ranks) for power in (9, 32, 99)]
    return max(tails, key=lambda tail: pearson(tail, sums))


def _logistic(logits: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -logits))


def _cross_entropy(labels: Floats, logits: Floats) -> tuple[float, Floats]:
    usable = logits > -500
    return float((np.logaddexp(0, logits) - labels * logits) @ usable), (_logistic(logits) - labels) * usable


def starting_points(
    posterior: Posterior, width: int | None, start: Floats | None, chains: int, seed: int, threads: int
) -> Floats:
    """A point per chain. Each is fitted to its own bootstrap of the regions, so that they start apart."""
    soft = SoftModel(posterior, threads)
    if start is not None:
        added = (width or len(start)) - len(start)
        scaled = Terms(start * (START_RANGE / max(start.max(), 1e-9)))
        best = soft.fit(reframed(scaled, added // 2, added - added // 2), None)
    else:
        widths = (WIDTHS[0], soft.widest()) if width is None else (width, width)
        cost = 1.5 * math.log(len(posterior.sequences))
        best = search(soft.fit, _seeds(posterior, width or 0), widths=widths, column_cost=cost)
    rng = np.random.default_rng(seed)
    trials = [soft.fit(best.terms, best, rng.exponential(size=len(posterior.bins))) for _ in range(chains)]
    return np.array([_point(posterior, trial) for trial in trials])


def _seeds(posterior: Posterior, width: int) -> list[Terms]:
    """From both ends of each signal, since binding may raise it or, like a p-value, lower it."""
    seeds = []
    for sequences, _, bins, _ in posterior.experiments:
        for rank in (ranks(-bins), ranks(bins)):
            tail = -np.log(rank / (len(rank) + 1))
            seeds += find_seeds(sequences, tail, count=SEEDS - 1, both_strands=posterior.strand == "both")
    seeds.sort(key=lambda seed: -seed.z)
    return [seed.terms(max(width, len(seed.word) + 4)) for seed in seeds[:SEEDS]]


def _point(posterior: Posterior, trial: Trial) -> Floats:
    """The matrix inside the prior's range, with cutoffs that spread the bound regions over the classes."""
    energies = trial.terms.singles - trial.terms.singles.min(axis=1, keepdims=True)
    energies = energies * (0.8 / max(energies.max(), 1e-9))
    energies += (1 - energies.max(axis=1, keepdims=True)) / 2
    lowest = lowest_energies(energies, len(energies), posterior.sequences, posterior.strand)
    levels = np.arange(1, posterior.classes)
    cutoffs = [
        np.quantile(lowest[(posterior.of_region == k) & np.isfinite(lowest)], share * levels / levels[-1])
        for k, share in enumerate(trial.state)
    ]
    return np.append(energies, cutoffs + 1e-4 * levels)
