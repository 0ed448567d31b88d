"""Expectation maximisation for one site in each sequence (OOPS), at most one (ZOOPS) or any number (ANR)."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from fastpwm._kernels import alignments
from fastpwm.discovery.corpus import Corpus, Placed
from fastpwm.discovery.evidence import column_evidence, dirichlet_gain
from fastpwm.discovery.settings import Settings
from fastpwm.models.motif import information_by_position
from fastpwm.models.terms import Floats

_TINY = 1e-12
_FEWEST_BITS = 3.0


@dataclass(frozen=True, eq=False)
class SiteModel:
    """A matrix and how often its sites occur.

    `rate` is the chance that a sequence has a site, or under ANR that one starts at a free base. With several
    `gaps`, one of them lies in the middle of each site, with the chance given in `spacing`.
    """

    probabilities: Floats
    rate: float
    palindromic: bool = False
    gaps: tuple[int, ...] = (0,)
    spacing: Floats = (1.0,)  # type: ignore[assignment]

    @property
    def width(self) -> int:
        return len(self.probabilities)


def estimate(counts: Floats, corpus: Corpus, pseudocount: float, palindromic: bool = False) -> Floats:
    """Base probabilities from counts: the posterior mean, or with no pseudocount the maximum likelihood."""
    if palindromic:
        counts = (counts + counts[::-1, ::-1]) / 2
    counts = counts + max(pseudocount, _TINY) * corpus.frequencies
    return counts / counts.sum(axis=1, keepdims=True)


def rate_of(sites: float, corpus: Corpus, settings: Settings) -> float:
    """A starting rate that expects about this many sites."""
    if settings.model == "anr":
        return min(sites / corpus.bases, 0.02)
    return 1.0 if settings.model == "oops" else min(sites / len(corpus), 0.9)


def model_of(counts: Floats, corpus: Corpus, settings: Settings) -> SiteModel:
    """The model of aligned sites."""
    palindromic, sites = bool(settings.palindromic), max(counts.sum(axis=1).max(), 1.0)
    probabilities = estimate(counts, corpus, settings.pseudocount, palindromic)
    return SiteModel(probabilities, rate_of(sites, corpus, settings), palindromic)


class Expectation:
    """An E-step: what a model says about the hidden sites of a corpus.

    Attributes
    ----------
    log_ratios : (sequences,) array
        ln of each sequence's likelihood under the model over that under the background.
    sites : (gaps, sequences) array
        The expected number of sites.
    trials : float
        The number of chances, each at the model's rate, that gave them.
    """

    def __init__(self, corpus: Corpus, model: SiteModel, settings: Settings) -> None:
        self.corpus, self.model, self.settings = corpus, model, settings
        self._sums = [corpus.odds(model.probabilities, gap) for gap in model.gaps]
        if settings.model == "anr":
            self._expect_any_number()
        else:
            self._expect_at_most_one()

    def _expect_at_most_one(self) -> None:
        model, corpus = self.model, self.corpus
        choices = [corpus.choices(model.width + gap) for gap in model.gaps]
        logs = np.array([sums.log for sums in self._sums]) - np.log(np.maximum(choices, 1))
        logs += np.log(model.rate * np.asarray(model.spacing))[:, None]
        absent = math.log1p(-model.rate) if model.rate < 1 else -math.inf
        # A sequence too short for any site says nothing.
        self.log_ratios = np.where(choices[0], np.logaddexp.reduce(logs, initial=absent), 0.0)
        self.sites = np.exp(logs - self.log_ratios)
        self.trials = float(np.count_nonzero(choices[0]))

    def _expect_any_number(self) -> None:
        """Sites cannot overlap, so the likelihood is exact and repeats do not count many times."""
        corpus, width, rate = self.corpus, self.model.width, self.model.rate
        bounds, miss = corpus.sequences.bounds, math.log1p(-rate)
        shares = self._sums[0].posteriors()
        scales = np.exp(self._sums[0].log + math.log(rate / corpus.strands) - width * miss)
        logs, self.conditionals = alignments.sum_placements(shares, scales, bounds, width)
        starts = alignments.site_probabilities(self.conditionals, width)
        self.log_ratios = logs + miss * corpus.choices(1) / corpus.strands
        self.sites = np.add.reduceat(starts, bounds[:-1])[None]
        self.trials = corpus.bases - (width - 1) * float(self.sites.sum())
        self._shares = shares
        self._factors = starts.astype(np.float32) / (shares[:, 0] + shares[:, 1] + np.float32(_TINY))

    @cached_property
    def counts(self) -> Floats:
        """The expected count of each base in each column."""
        model, half = self.model, self.model.width // 2
        anr = self.settings.model == "anr"
        all_sums = [self.corpus.odds(model.probabilities, factors=self._factors)] if anr else self._sums
        counts = np.zeros((model.width, 4))
        for gap, sums, sites in zip(model.gaps, all_sums, self.sites, strict=True):
            slopes = sums.gradient(sites, log=True).singles
            counts[:half] -= slopes[:half]
            counts[half:] -= slopes[half + gap :]
        return np.maximum(counts, 0)

    def posteriors(self, which: int = 0) -> NDArray[np.floating]:
        """The probability of a site at each start and on each strand, for one of the model's gaps."""
        if self.settings.model == "anr":
            return self._shares * self._factors[:, None]
        sites = self.sites[which].astype(np.float32).repeat(np.diff(self.corpus.sequences.bounds))
        return self._sums[which].posteriors() * sites[:, None]

    def placed(self, least: float, which: int = 0) -> Placed:
        """The sites whose probability is above `least`."""
        posteriors = self.posteriors(which).ravel()
        cells = np.flatnonzero(posteriors > least)
        return Placed.at(cells, posteriors[cells].astype(np.float64))

    @cached_property
    def objective(self) -> float:
        """What EM maximises: the log likelihood ratio, plus the pseudocounts' log prior."""
        total = float(self.log_ratios.sum())
        if pseudocount := self.settings.pseudocount:
            frequencies = self.corpus.frequencies
            total += pseudocount * float(np.log(self.model.probabilities / frequencies).sum(0) @ frequencies)
        return total + (float(np.log(self.model.spacing).sum()) / 10)

    def maximised(self) -> SiteModel:
        """The M-step."""
        model, by_gap = self.model, self.sites.sum(axis=1)
        rate = min(max(by_gap.sum() / max(self.trials, 1), _TINY), 1 - 1e-6) if model.rate < 1 else 1.0
        probabilities = estimate(self.counts, self.corpus, self.settings.pseudocount, model.palindromic)
        spacing = by_gap + 0.1
        return SiteModel(probabilities, rate, model.palindromic, model.gaps, spacing / spacing.sum())

    @cached_property
    def evidence(self) -> float:
        """A lower bound on ln of the Bayes factor for a motif against the background alone.

        This is the variational bound: the sites keep their posterior, and the parameters are integrated out.
        It holds for any model, however that was found.
        """
        model, settings, frequencies = self.model, self.settings, self.corpus.frequencies
        fitted = np.vdot(self.counts, np.log(np.maximum(model.probabilities, 1e-87) / frequencies))
        total = self.log_ratios.sum() - fitted
        total += column_evidence(self.counts, frequencies, model.palindromic).sum()
        by_gap = self.sites.sum(axis=1)
        if len(by_gap) > 1:
            total += dirichlet_gain(by_gap, model.spacing, np.ones(len(by_gap)))
        if model.rate < 1:
            outcomes = np.array([by_gap.sum(), max(self.trials - by_gap.sum(), 0)])
            misses = min(self.corpus.bases / len(self.corpus), 500.0) if settings.model == "anr" else 1.0
            total += dirichlet_gain(outcomes, [model.rate, 1 - model.rate], np.array([1, misses]))
        shapes = (settings.max_width - settings.min_width + 1) * (1 + (settings.palindromic is None))
        return float(total) - math.log(shapes)

    @cached_property
    def merit(self) -> float:
        """The evidence, or far less for a model with no sites or no preference, which is no motif."""
        bits = information_by_position(self.model.probabilities, self.corpus.frequencies).sum()
        return (
            self.evidence if bits >= _FEWEST_BITS and self.sites.sum() >= 1.5 else min(self.evidence, 0) - 1e6
        )

    @property
    def log_evalue(self) -> float:
        """ln of the E-value.

        Without a motif, a Bayes factor reaches B with a chance below 1 / B, however hard the search. That
        bound is loose by a factor that grows with the input: in simulations, over the number of bases.
        """
        if self.merit < self.evidence:
            return max(-self.evidence, 0.0)
        return -self.evidence - math.log(self.corpus.bases)

    def of(self, **changes: object) -> Expectation:
        """The E-step of a changed model."""
        return Expectation(self.corpus, replace(self.model, **changes), self.settings)  # type: ignore[arg-type]


def iterations(start: Expectation) -> Iterator[Expectation]:
    """EM's successive states, without end."""
    while True:
        yield (start := Expectation(start.corpus, start.maximised(), start.settings))


def converge(start: Expectation, limit: int, tolerance: float = 0.02) -> Expectation:
    """Run EM `limit` times, or until the objective gains less than `tolerance` in each 100 of its size."""
    for state in islice(iterations(start), limit):
        gain, start = state.objective - start.objective, state
        if gain < tolerance * max(1, state.objective / 100):
            break
    return start
