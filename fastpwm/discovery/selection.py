"""Choosing one motif after another among a method's candidates."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from typing import NamedTuple

import numpy as np

from fastpwm.discovery.contrast import Contrast
from fastpwm.discovery.corpus import Corpus
from fastpwm.discovery.em import Expectation, SiteModel, converge
from fastpwm.discovery.frames import refine
from fastpwm.discovery.preparation import refitted
from fastpwm.discovery.result import SIGNIFICANT
from fastpwm.discovery.settings import Settings
from fastpwm.discovery.sites import erased

#: Each method's `candidates` function is in the module of its name, but for these.
_MODULES = {"em": "search", "motifsampler": "gibbs"}
#: In ranking motifs, no site adds more than this to the log likelihood ratio.
_LARGEST_VOTE = 1.5
_POLISHING_STEPS = 8


class Chosen(NamedTuple):
    model: SiteModel
    log_evalue: float
    score: float

    @property
    def significant(self) -> bool:
        return self.log_evalue <= math.log(SIGNIFICANT)


def successive_motifs(
    method: str, corpus: Corpus, contrast: Contrast | None, settings: Settings, rng: np.random.Generator
) -> Iterator[Chosen]:
    """The best motif, then the best once its sites are erased, and so on while that erases anything."""
    candidates = import_module(f"fastpwm.discovery.{_MODULES.get(method, method)}").candidates
    while True:
        states = candidates(replace(corpus, control=contrast.control) if contrast else corpus, settings, rng)
        if not states:
            return
        state = max(states, key=lambda state: _rank(state, contrast))
        if len(state.corpus) < len(corpus):
            state = Expectation(corpus, state.model, settings)
            if method in ("em", "spacer"):
                state = (refine if method == "em" else converge)(state, _POLISHING_STEPS)
        log_evalue = max(state.log_evalue, contrast.log_evalue(state) if contrast else -math.inf)
        yield Chosen(state.model, log_evalue, _rank(state, contrast)[1])
        density, before = state.sites.sum() / corpus.bases, corpus.bases
        corpus = erased(corpus, state.model, settings, density)
        contrast = contrast and contrast.without(state.model, settings, density)
        if corpus.bases == before or not corpus.choices(settings.min_width).any():
            return
        # The background has learnt the words of a common motif, and their absence would look like another.
        if corpus.adapted and corpus.bases < 0.99 * before:
            corpus = refitted(corpus)


def _rank(state: Expectation, contrast: Contrast | None) -> tuple[bool, float]:
    """Whether the candidate is likely to prove significant, and its score among those alike in that."""
    real = state.log_evalue <= math.log(SIGNIFICANT)
    if contrast:
        enrichment = contrast.enrichment(state.model)
        return real and enrichment > math.log(len(contrast.both) / SIGNIFICANT), enrichment
    return real, _breadth(state) if real else state.merit


def _breadth(state: Expectation) -> float:
    """The log likelihood ratio with each sequence's part capped, so a long repeat in a few does not lead."""
    caps = _LARGEST_VOTE * np.maximum(state.sites.sum(axis=0), 1)
    excess = np.maximum(state.log_ratios - caps, 0)
    # The likelihood that the cap takes away is spread over all the sequences, as far as there are others.
    kept = max(float(np.exp(-excess).mean()), 0.5)
    return float((state.log_ratios - excess).sum()) - len(excess) * math.log(kept)
