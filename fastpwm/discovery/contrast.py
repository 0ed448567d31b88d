"""How well a motif tells sequences from control sequences."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fastpwm._kernels.alignments import log_gamma
from fastpwm.discovery.corpus import Corpus, cut
from fastpwm.discovery.em import Expectation, SiteModel
from fastpwm.discovery.settings import Settings
from fastpwm.discovery.sites import erased
from fastpwm.models.terms import Floats
from fastpwm.sequences.encoded import Sequences

#: With fewer sequences than this, none can be spared for a test.
FEWEST_TO_HOLD_OUT = 60
_HELD_OUT = 4  # one in


@dataclass(frozen=True)
class Contrast:
    """The sequences and then the controls in one corpus, which scores both alike."""

    both: Corpus
    ours: NDArray[np.bool_]
    held_out: NDArray[np.bool_]

    @classmethod
    def of(cls, corpus: Corpus, control: Sequences, rng: np.random.Generator) -> Contrast:
        control = _matched(control, corpus.sequences.lengths, rng)
        joined = Sequences.concatenate([corpus.sequences, control])
        both = replace(corpus, sequences=joined, surprises=np.zeros(len(joined.codes), np.float32))
        numbers = np.arange(len(joined))
        enough = min(len(corpus), len(control)) >= FEWEST_TO_HOLD_OUT
        return cls(both, numbers < len(corpus), (numbers % _HELD_OUT == _HELD_OUT - 1) & enough)

    def training(self, corpus: Corpus) -> Corpus:
        """The part of the sequences that a search may see, with that of the controls."""
        control = self.both.sequences.take(~self.ours & ~self.held_out)
        return replace(corpus, control=control.codes)

    def test(self, model: SiteModel, settings: Settings) -> tuple[float, float]:
        """ln p of Fisher's exact test at the best threshold for the training sequences, and ln p to report."""
        scores = Expectation(self.both, replace(model, rate=1.0), replace(settings, model="oops")).log_ratios
        usable = self.both.choices(model.width + model.gaps[0]) > 0
        train, test = usable & ~self.held_out, usable & self.held_out
        threshold = _best_threshold(scores[train], self.ours[train])
        fitted = log_fisher(scores[train] >= threshold, self.ours[train])
        if self.held_out.any():
            return fitted, log_fisher(scores[test] >= threshold, self.ours[test])
        return fitted, fitted + math.log(np.count_nonzero(self.ours))  # for the choice of threshold

    def without(self, model: SiteModel, settings: Settings, density: float) -> Contrast:
        return replace(self, both=erased(self.both, model, settings, density))


def _matched(control: Sequences, lengths: NDArray[np.int64], rng: np.random.Generator) -> Sequences:
    """A random sample of the controls, cut to the sequences' lengths, since longer ones score higher by chance."""
    quantiles = np.linspace(0, 1, 9)
    if not np.allclose(np.quantile(control.lengths, quantiles), np.quantile(lengths, quantiles), rtol=0.05):
        ends = (rng.choice(lengths, int(len(control.codes) / (lengths.mean() + 1) * 1.5) + 1) + 1).cumsum()
        whole = Sequences(control.codes, control.bounds[[0, -1]])
        control = cut(whole, ends[ends < len(control.codes)] - 1)
    return control.take(rng.permutation(len(control))[: max(2 * len(lengths), 1000)])


def _best_threshold(scores: Floats, ours: NDArray[np.bool_]) -> float:
    """The score above which our sequences are most clearly in excess, by the G statistic."""
    if not ours.any():
        return math.inf
    order = np.argsort(-scores, kind="stable")
    above, hits = np.arange(1, len(scores) + 1), ours[order].cumsum()
    cells = np.array(
        [hits, above - hits, hits[-1] - hits, above[-1] - above - hits[-1] + hits, above, above[-1] - above]
    )
    statistic = np.array([1, 1, 1, 1, -1, -1]) @ (cells * np.log(np.maximum(cells, 1)))
    return float(scores[order[np.where(hits >= above * ours.mean(), statistic, -np.inf).argmax()]])


def log_fisher(hits: NDArray[np.bool_], ours: NDArray[np.bool_]) -> float:
    """ln of the chance that at least this many of the hits are ours."""

    def log_choose(total: int, chosen: NDArray[np.int64] | int) -> Floats:
        return log_gamma(total + 1) - log_gamma(chosen + 1) - log_gamma(total - chosen + 1)

    drawn, mine = int(hits.sum()), int(ours.sum())
    counts = np.arange(np.count_nonzero(hits & ours), min(drawn, mine) + 1)
    logs = log_choose(mine, counts) + log_choose(len(ours) - mine, drawn - counts)
    return min(float(np.logaddexp.reduce(logs) - log_choose(len(ours), drawn)), 0.0)
