"""Backgrounds that come from sequences or files."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from fastpwm._kernels import vector
from fastpwm.errors import InputError
from fastpwm.io.backgrounds import read_background
from fastpwm.io.files import PathLike
from fastpwm.io.inputs import SequencesLike, as_source
from fastpwm.models.background import Background, BackgroundLike, as_background
from fastpwm.models.markov import MAX_ORDER, MarkovBackground
from fastpwm.models.terms import MAX_WIDTH, Floats
from fastpwm.sequences.chunks import Codes, Source
from fastpwm.sequences.intervals import Integers


def estimate_background(
    sequences: SequencesLike, *, order: int = 0, mask_lowercase: bool = False
) -> Background:
    """The composition of the sequences' forward strand, as a Markov chain of order 0 to 5.

    Words that hold an unknown base are left out, and every word gets a pseudocount of 1.
    """
    if order not in range(MAX_ORDER + 1):
        raise InputError(f"found the order {order}; expected 0 to {MAX_ORDER}")
    counts = np.zeros(4 ** (order + 1), np.int64)
    for chunk in as_source(sequences, mask_lowercase=mask_lowercase).chunks(1 << 20, order):
        counts += vector.letters.count_words(chunk.codes, chunk.stop, order + 1)
    return counted_background(counts)


def counted_background(word_counts: Integers) -> Background:
    """A Markov chain from counts of words, or a plain background from counts of single bases."""
    chain = MarkovBackground.from_counts(word_counts)
    return chain if chain.order else Background(chain.frequencies)


def is_auto(background: object) -> bool:
    return isinstance(background, str) and background.lower() == "auto"


def resolve_background(
    background: BackgroundLike | PathLike, source: Source | None = None, *, order: int = 0
) -> Background:
    """A background from anything a user may give: also "auto", which reads `source`, or a MEME file."""
    if is_auto(background):
        if source is None:
            raise InputError("'auto' needs the sequences; pass background=estimate_background(sequences)")
        return estimate_background(source.for_background(), order=order)
    if order:
        raise InputError("a Markov order goes with the background 'auto'; a file sets its own")
    if isinstance(background, os.PathLike) or (
        isinstance(background, str)
        and background.lower() != "uniform"
        and ("," not in background or os.path.exists(background))
    ):
        if not os.path.exists(background):
            raise InputError(f"found the background {background}; expected uniform, auto, A,C,G,T or a file")
        return read_background(background)
    return as_background(background)


def markov_ratios(chain: Any, codes: Codes) -> Callable[[int], Floats]:
    """For a width, each window's probability under the chain's base frequencies over that under the chain.

    This factor turns a likelihood ratio against the frequencies into one against the chain. The chain starts
    afresh in each window, so a window's weight depends on its own bases alone.
    """
    logs = [MarkovBackground(chain.words[: k + 1]).log_conditionals(codes) for k in range(chain.order + 1)]
    gains = [np.pad(logs[0] - log, (0, MAX_WIDTH)) for log in logs]
    running = np.concatenate([[0], gains[-1].cumsum()])

    def ratios(width: int) -> Floats:
        head, size = min(chain.order, width), len(codes)
        total = running[width : width + size] - running[head : head + size]
        for column in range(1, head):
            total += gains[column][column : column + size]
        if np.abs(total).max(initial=0) > 69:
            raise InputError(f"windows of {width} bases are too wide for this background; use a lower order")
        return np.exp(total)

    return ratios
