"""The parts of motif discovery that are recurrences, and so out of NumPy's reach."""

from libc.math cimport lgamma, log
from libc.stdint cimport int64_t, uint8_t, uint64_t

from fastpwm._kernels.splitmix cimport uniform

import numpy as np

cdef enum:
    RING = 256  # above the widest site
    PIECE = 128

PIECE_SIZE = PIECE


def log_gamma(values):
    """ln Gamma of each value. Importing SciPy's would take longer than a small search."""
    result = np.array(values, np.float64, order="C")
    cdef double[::1] flat = result.reshape(-1)
    cdef Py_ssize_t i
    for i in range(flat.shape[0]):
        flat[i] = lgamma(flat[i])
    return result


def sum_placements(const float[:, ::1] shares, const double[::1] scales, const int64_t[::1] bounds, int width):
    """Sum over all the ways to place sites that do not overlap.

    A site that starts at i weighs shares[i].sum() times its sequence's scale. Returns ln of each sequence's sum,
    and for each start the probability of a site there, given that none crosses that site's end.
    """
    cdef Py_ssize_t count = scales.shape[0], sequence, i, j
    if bounds.shape[0] != count + 1 or not 0 < width < RING or shares.shape[1] != 2:
        raise ValueError("the arrays or the width do not fit")
    if not 0 <= np.min(bounds) <= np.max(bounds) <= shares.shape[0]:
        raise ValueError("a sequence lies outside the shares")
    logs, conditionals = np.zeros(count), np.zeros(shares.shape[0])
    cdef double[::1] totals = logs, chances = conditionals
    cdef double[RING] sums  # over the placements that end before each position
    cdef double weight, total
    with nogil:
        for sequence in range(count):
            total = 1
            for j in range(width):
                sums[bounds[sequence] + j & RING - 1] = 1
            for i in range(bounds[sequence], bounds[sequence + 1]):
                weight = (<double>shares[i, 0] + shares[i, 1]) * scales[sequence] * sums[i & RING - 1]
                total += weight
                sums[i + width & RING - 1], chances[i] = total, weight / total
                if total > 1e100:
                    for j in range(1, width + 1):
                        sums[i + j & RING - 1] /= total
                    totals[sequence] += log(total)
                    total = 1
            totals[sequence] += log(total)
    return logs, conditionals


def site_probabilities(const double[::1] chances, int width):
    """The probability of a site at each start, from the second result of `sum_placements`."""
    if width < 1:
        raise ValueError("the width must be positive")
    cdef Py_ssize_t i, size = chances.shape[0]
    result = np.zeros(size + width)
    cdef double[::1] sites = result
    cdef double free = 1  # the probability that no later site overlaps this one
    with nogil:
        for i in range(size - 1, -1, -1):
            free += sites[i + width]
            sites[i] = max(free, 0.0) * chances[i]
            free -= sites[i]
    return result[:size]


def draw_sites(const double[::1] chances, int width, uint64_t seed):
    """The starts of one placement, drawn with the second result of `sum_placements`."""
    if width < 1:
        raise ValueError("the width must be positive")
    result = np.zeros(chances.shape[0], np.uint8)
    cdef uint8_t[::1] drawn = result
    cdef Py_ssize_t i = chances.shape[0] - 1
    with nogil:
        while i >= 0:
            drawn[i] = uniform(&seed) < chances[i]
            i -= width if drawn[i] else 1
    return np.flatnonzero(result)


cdef inline uint8_t slide(
    uint8_t* matches, const uint8_t* entering, const uint8_t* leaving, const uint8_t* bonus
) noexcept nogil:
    cdef uint8_t best = 0, score
    cdef Py_ssize_t j
    for j in range(PIECE):
        matches[j] += entering[j] - leaving[j]
        score = matches[j] + bonus[j]
        best = max(best, score)
    return best


def score_substrings(
    const uint8_t[::1] codes,
    Py_ssize_t count,
    int width,
    uint8_t reward,
    const uint8_t[::1] bonuses,
    const float[::1] worth,
    bint both_strands,
):
    """Score each of the first `count` windows by its best matches elsewhere, on one strand or two.

    A match scores `reward` for each equal base, plus its start's entry in `bonuses`; the total must fit a
    byte. The best match in each piece of 128 starts, but the window's own, adds worth[score].
    """
    cdef Py_ssize_t size = codes.shape[0], pieces = (size + PIECE - 1) // PIECE, start, piece, at, strand
    if not 0 < width <= PIECE or not 0 <= count <= size - width + 1 or worth.shape[0] != 256:
        raise ValueError("the arrays or the width do not fit")
    # A piece of padding on each side lets every diagonal begin at 0, so each step adds one base and drops one.
    cdef Py_ssize_t padded = (pieces + 2) * PIECE
    equal, extra = np.zeros((5, padded + 2 * PIECE), np.uint8), np.zeros(padded, np.uint8)
    equal[:4, 2 * PIECE : 2 * PIECE + size] = (np.asarray(codes) == np.arange(4)[:, None]) * np.uint8(reward)
    extra[PIECE : PIECE + size] = bonuses
    result = np.zeros(count + width, np.float32)
    cdef const uint8_t[:, ::1] rewards = equal
    cdef const uint8_t[::1] bonus = extra
    cdef uint8_t[:, ::1] matches = np.zeros((2, padded + count + width), np.uint8)
    cdef float[::1] scores = result
    cdef uint8_t best, new, old
    cdef float total
    with nogil:
        for start in range(1 - width, count):
            new, old, total = min(codes[start + width - 1], 4), min(codes[start - 1], 4) if start > 0 else 4, 0
            for piece in range(pieces + 2):
                at = piece * PIECE
                best = slide(
                    &matches[0, at + count - start],
                    &rewards[new, PIECE + at + width - 1],
                    &rewards[old, PIECE + at - 1],
                    &bonus[at],
                )
                if both_strands:
                    best = max(best, slide(
                        &matches[1, at + start + width],
                        &rewards[3 - new if new < 4 else 4, PIECE + at],
                        &rewards[3 - old if old < 4 else 4, PIECE + at + width],
                        &bonus[at],
                    ))
                total += worth[best] if piece != 1 + start // PIECE else 0
            scores[start + width] = total
    return result[width:]
