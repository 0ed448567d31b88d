"""Window scores, hits and exact tail probabilities."""

import numpy as np

CODES = np.full(256, 4, np.uint8)
CODES[list(b"ACGTUacgtu")] = [0, 1, 2, 3, 3] * 2


def encode(sequence):
    return CODES[np.frombuffer(sequence.encode(), np.uint8)]


def log_odds(counts, background=(0.25,) * 4, pseudocount=0.1):
    background = np.asarray(background)
    with np.errstate(divide="ignore"):
        total = counts.sum(axis=1, keepdims=True) + pseudocount
        return np.log2((counts + pseudocount * background) / total / background)


def on_grid(values, unit=2.0**-18):
    """Values rounded up to the grid on which float64 sums are exact."""
    return np.ceil(values / unit) * unit


def strands(singles, pairs=None):
    """The matrix and its reverse complement, with a fifth letter that rules a window out."""
    last, pairs = len(singles) - 1, pairs or {}
    mirrored = {(last - j, last - i): table[::-1, ::-1].T for (i, j), table in pairs.items()}
    for one, two in ((singles, pairs), (singles[::-1, ::-1], mirrored)):
        yield (
            np.pad(one, ((0, 0), (0, 1)), constant_values=-np.inf),
            {columns: np.pad(table, (0, 1)) for columns, table in two.items()},
        )


def window_scores(codes, singles, pairs=None):
    """Scores of shape (2, ..., windows), for codes of shape (..., length)."""
    windows = max(codes.shape[-1] - len(singles) + 1, 0)
    scores = np.zeros((2, *codes.shape[:-1], windows))
    for total, (one, two) in zip(scores, strands(singles, pairs), strict=True):
        for column, values in enumerate(one):
            total += values[codes[..., column : column + windows]]
        for (i, j), table in two.items():
            total += table[codes[..., i : i + windows], codes[..., j : j + windows]]
    return scores


def hits(codes, threshold, singles, pairs=None):
    """The start, strand (0 or 1) and score of each hit, by start and strand."""
    scores = window_scores(codes, singles, pairs).T
    start, strand = np.nonzero((scores >= threshold) & np.isfinite(scores))
    return start, strand, scores[start, strand]


def all_words(width):
    return (np.arange(4**width)[:, None] >> 2 * np.arange(width)[::-1] & 3).astype(np.uint8)


def exact_tails(singles, pairs=None, background=(0.25,) * 4):
    """A function from scores to the probability of at least that score, by enumerating all words."""
    words = all_words(len(singles))
    scores = window_scores(words, singles, pairs)[0, :, 0]
    order = np.argsort(-scores)
    tails = np.append(0, np.asarray(background)[words].prod(axis=1)[order].cumsum())
    return lambda at: tails[np.searchsorted(-scores[order], -np.asarray(at), "right")]
