"""Calling and erasing a model's sites."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fastpwm.discovery.corpus import Corpus, Indices, Placed
from fastpwm.discovery.em import Expectation, SiteModel, rate_of
from fastpwm.discovery.settings import Settings

_BATCH = 1 << 21  # bounds the memory


def call_sites(corpus: Corpus, model: SiteModel, settings: Settings) -> tuple[Placed, Indices]:
    """The sites that are more likely than not, in order, and their widths."""
    parts = []
    for offset, batch in corpus.batches(_BATCH):
        sites, widths = _call(Expectation(batch, model, settings))
        parts.append((sites.start + offset, sites.reverse, sites.weight, widths))
    *columns, widths = map(np.concatenate, zip(*parts, strict=True))
    return Placed(*columns), widths


def _call(state: Expectation) -> tuple[Placed, Indices]:
    """A site's probability takes in the other strand, other spacings and starts within half its width, which
    are other readings of the same site."""
    model = state.model
    by_gap = [state.placed(1e-3, which) for which in range(len(model.gaps))]
    widths = np.repeat(np.add(model.gaps, model.width), [len(sites.start) for sites in by_gap])
    readings = Placed(*map(np.concatenate, zip(*by_gap, strict=True)))
    order = np.argsort(readings.start, kind="stable")
    readings, widths = readings.take(order), widths[order]
    running, reach = np.append(0, readings.weight.cumsum()), (model.width - 1) // 2
    totals = running[readings.start.searchsorted(readings.start + reach, "right")]
    totals -= running[readings.start.searchsorted(readings.start - reach)]
    if state.settings.model == "anr":
        kept = np.flatnonzero(readings.are_peaks(model.width) & (totals >= 0.5))
    else:
        owners = state.corpus.owners(readings.start)
        ranked = np.lexsort((-readings.weight, owners))
        kept = ranked[np.diff(owners[ranked], prepend=-1) > 0]
        kept = kept[state.sites.sum(axis=0)[owners[kept]] >= 0.5]
    return readings._replace(weight=np.minimum(totals, 1)).take(kept), widths[kept]


def erased(corpus: Corpus, model: SiteModel, settings: Settings, density: float) -> Corpus:
    """The corpus without the model's sites: also second ones in a sequence and doubtful ones, which would
    otherwise come back as a weaker copy of the motif. `density` is the number of sites for each base."""
    if len(model.gaps) == 1 and not model.gaps[0]:
        settings = replace(settings, model="anr")
        model = replace(model, rate=rate_of(density * corpus.bases + 1e-6, corpus, settings))
    state, covered = Expectation(corpus, model, settings), []
    for which, gap in enumerate(model.gaps):
        covered.append((state.placed(0.1, which).start[:, None] + np.arange(model.width + gap)).ravel())
    return corpus.masked(np.concatenate(covered))
