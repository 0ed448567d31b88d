"""Variant effects by editing a chromosome and scoring all of it again."""

import numpy as np

from bench.reference.scanning import encode, window_scores


def _shared_start(one, other):
    return next(at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)


def changed_span(before, after):
    """The first position that some shortest edit touches, and how many bases at the end none touches."""
    shorter, longer = sorted([before, after], key=len)
    gap = len(longer) - len(shorter)
    cuts = [at for at in range(len(shorter) + 1) if gap and longer[:at] + longer[at + gap :] == shorter]
    if cuts:
        return cuts[0], len(shorter) - cuts[-1]
    return _shared_start(before, after), _shared_start(before[::-1], after[::-1])


def allele_sites(before, after, singles, pairs=None):
    """For each sequence, over the windows that touch the difference: best score, start, strand and ln Z."""
    left, right = changed_span(before, after)
    for sequence in before, after:
        first = max(left - len(singles) + 1, 0)
        scores = window_scores(encode(sequence), singles, pairs).T[first : len(sequence) - right].ravel()
        if np.isfinite(scores).any():
            best = int(scores.argmax())
            yield scores[best], first + best // 2, "+-"[best % 2], np.logaddexp.reduce(scores * np.log(2))
        else:
            yield -np.inf, -1, ".", -np.inf
