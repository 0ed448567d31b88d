"""How well a motif tells sequences from control sequences."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fastpwm._kernels.alignments import log_gamma
from fastpwm.discovery.corpus import Corpus, cut
from fastpwm.discovery.em import Expectation, SiteModel, converge
from fastpwm.discovery.settings import Settings
from fastpwm.discovery.sites import erased
from fastpwm.models.terms import Floats
from fastpwm.scanning.partition import Windows
from fastpwm.sequences.chunks import Codes
from fastpwm.sequences.encoded import Sequences

_FOLDS, _USUAL_WIDTH = 4, 10


@dataclass(frozen=True)
class Contrast:
    """The sequences and then the controls in one corpus, which scores both alike."""

    both: Corpus
    ours: NDArray[np.bool_]

    @classmethod
    def of(cls, corpus: Corpus, control: Sequences, rng: np.random.Generator) -> Contrast:
        joined = Sequences.concatenate([corpus.sequences, _matched(control, corpus, rng)])
        both = replace(corpus, sequences=joined, surprises=np.zeros(len(joined.codes), np.float32))
        return cls(both, np.arange(len(joined)) < len(corpus))

    @property
    def control(self) -> Codes:
        return self.both.codes[self.both.sequences.bounds[np.count_nonzero(self.ours)] :]

    def enrichment(self, model: SiteModel) -> float:
        """-ln p of Fisher's test at the best threshold. It flatters a model fitted to these sequences."""
        return -self._log_pvalue(_scores(self.both, model))

    def log_evalue(self, state: Expectation) -> float:
        """The same test on held-out scores, corrected for the choice of threshold.

        Each quarter of both sets is scored by a matrix estimated from the other quarters.
        """
        folds, scores = np.arange(len(self.both)) % _FOLDS, np.empty(len(self.both))
        for fold in range(min(_FOLDS, len(self.both))):
            others, model = folds[self.ours] != fold, state.model
            if others.any():
                # Several steps, so that the matrix forgets the sequences that it is about to score.
                model = converge(Expectation(state.corpus.take(others), model, state.settings), 5, 0).model
            scores[folds == fold] = _scores(self.both.take(folds == fold), model)
        return self._log_pvalue(scores) + math.log(len(state.corpus))

    def _log_pvalue(self, scores: Floats) -> float:
        scores, ours = scores[scores > -np.inf], self.ours[scores > -np.inf]
        return log_fisher(scores >= _best_threshold(scores, ours), ours)

    def without(self, model: SiteModel, settings: Settings, density: float) -> Contrast:
        return replace(self, both=erased(self.both, model, settings, density))


def _scores(corpus: Corpus, model: SiteModel) -> Floats:
    """Sums and not means: erasing a motif leaves our sequences fewer windows, which is no enrichment."""
    logs = [corpus.odds(model.probabilities, gap).log for gap in model.gaps]
    return np.logaddexp.reduce(logs + np.log(model.spacing)[:, None])


def _matched(control: Sequences, ours: Corpus, rng: np.random.Generator) -> Sequences:
    """A random sample of the controls, joined and cut to as many windows as our sequences have."""
    theirs, quantiles = Windows(control, threads=1).counts(_USUAL_WIDTH), np.linspace(0.1, 0.9, 9)
    windows = ours.windows.counts(_USUAL_WIDTH)
    alike = np.allclose(np.quantile(theirs, quantiles), np.quantile(windows, quantiles), rtol=0.05)
    if theirs.any() and not alike:
        # The place in the codes where each running total of windows is reached, each cut costing a few.
        totals = np.append(0, theirs.cumsum())
        count = int(totals[-1] / (windows.mean() + _USUAL_WIDTH)) + 1
        wanted = (rng.choice(windows, count) + _USUAL_WIDTH).cumsum()
        ends = np.interp(wanted, totals, control.bounds).astype(np.int64)
        control = cut(Sequences(control.codes, control.bounds[[0, -1]]), ends - 1)
    return control.take(rng.permutation(len(control))[: max(2 * len(ours), 1000)])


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
