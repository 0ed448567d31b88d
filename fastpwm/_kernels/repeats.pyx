"""Finding repeats in base codes, and adapting a background to them. A code above 3 is unknown."""

from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memset

import numpy as np

cdef enum:
    UNKNOWN = 4
    MISMATCH_COST = 3
    ANCHOR = 12
    LARGEST_DROP = 12
    PERIODS = 4
    LEVELS = 4


def tandem_repeats(const uint8_t[::1] codes, int longest_period, int threshold):
    """Mark the stretches that score `threshold`, at +1 for a base equal to the one a period back, else -3."""
    result = np.zeros(codes.shape[0], np.uint8)
    cdef uint8_t[::1] marks = result
    cdef Py_ssize_t i, start, marked
    cdef int period, score, match
    with nogil:
        for period in range(1, longest_period + 1):
            score = start = marked = 0
            for i in range(period, codes.shape[0]):
                match = (codes[i] == codes[i - period]) & (codes[i] < UNKNOWN)
                score = max(score + (MISMATCH_COST + 1) * match - MISMATCH_COST, 0)
                start = start if score else i + 1 - period
                if score >= threshold:
                    # The ceiling makes a repeat end soon after its last good stretch, however long it was.
                    score, start = threshold, max(start, marked)
                    memset(&marks[start], 1, i + 1 - start)
                    marked = i + 1
    return result.view(np.bool_)


cdef inline (int, Py_ssize_t) extend(
    const uint8_t[::1] codes, Py_ssize_t at, int step, Py_ssize_t other, bint opposite
) noexcept nogil:
    """The best score and its length, of the bases from `at` on against those from `other` on either strand."""
    cdef Py_ssize_t length = 0, best_length = 0
    cdef int score = 0, best = 0
    while 0 <= min(at, other) and max(at, other) < codes.shape[0] and score > best - LARGEST_DROP:
        if codes[at] >= UNKNOWN or codes[other] >= UNKNOWN:
            break
        score += 1 if codes[at] == (3 - codes[other] if opposite else codes[other]) else -2
        at, other, length = at + step, other + (-step if opposite else step), length + 1
        if score > best:
            best, best_length = score, length
    return best, best_length


def later_copies(const uint8_t[::1] codes, int threshold):
    """Mark the stretches that resemble an earlier one on either strand, with no gaps.

    They score `threshold` at +1 for a match and -2 for a mismatch, and hold 12 matches in a row.
    """
    if codes.shape[0] >= 1LL << 38:
        raise ValueError("there are too many codes")
    cdef int bits = min(int(codes.shape[0]).bit_length() + 1, 22), left, right
    result = np.zeros(codes.shape[0], np.uint8)
    cdef uint8_t[::1] marks = result
    cdef uint64_t[::1] table = np.zeros(1 << bits, np.uint64)  # where a word last ended, its strand, the word
    cdef uint64_t forward = 0, reverse = 0, word, slot, entry, full = (1ULL << 2 * ANCHOR) - 1
    cdef Py_ssize_t i, known = 0, marked = 0, other, before, after
    cdef bint opposite
    with nogil:
        for i in range(codes.shape[0]):
            known = known + 1 if codes[i] < UNKNOWN else 0
            forward = (forward << 2 | codes[i] & 3) & full
            reverse = reverse >> 2 | <uint64_t>(3 - codes[i] & 3) << 2 * ANCHOR - 2
            if known < ANCHOR:
                continue
            word = min(forward, reverse)
            slot = word * 0x9E3779B97F4A7C15ULL >> 64 - bits
            entry = table[slot]
            table[slot] = (<uint64_t>i << 1 | (reverse < forward)) << 2 * ANCHOR | word
            if i < marked or not entry or entry & full != word:
                continue
            opposite = (entry >> 2 * ANCHOR & 1) != (reverse < forward)
            other = (entry >> 2 * ANCHOR + 1) - (ANCHOR - 1 if opposite else 0)
            left, before = extend(codes, i, -1, other, opposite)
            right, after = extend(codes, i, 1, other, opposite)
            if left + right - 1 >= threshold and before and after:
                marked = i + after
                memset(&marks[i + 1 - before], 1, before + after - 1)
    return result.view(np.bool_)


def repeat_states(const uint8_t[::1] codes):
    """For each base, 0 or a label of the short repeat before it: its period, strength and next base."""
    result = np.zeros(codes.shape[0], np.int32)
    cdef int32_t[::1] states = result
    cdef int[PERIODS] history = [64, 64, 64, 64]  # a decaying count of matches, from 0 to 255
    cdef Py_ssize_t i
    cdef int period, best, match
    with nogil:
        for i in range(PERIODS, codes.shape[0]):
            best = 0
            for period in range(PERIODS):
                best = max(best, history[period] * PERIODS + PERIODS - 1 - period)
                match = (codes[i] == codes[i - 1 - period]) & (codes[i] < UNKNOWN)
                history[period] = history[period] * 3 // 4 + 64 * match
            period, best = PERIODS - 1 - best % PERIODS, best // PERIODS
            states[i] = (best >= 170) * (1 + 4 * (LEVELS * period + (best - 170) // 22) + (codes[i - 1 - period] & 3))
    return result


cdef check(const float[:, ::1] chances, const int32_t[::1] groups, Py_ssize_t count):
    if chances.shape[0] != groups.shape[0] or chances.shape[1] != 4:
        raise ValueError("each base needs four probabilities and a group")
    if groups.shape[0] and not 0 <= np.min(groups) <= np.max(groups) < count:
        raise ValueError("a group is out of range")


def tally(const float[:, ::1] chances, const int32_t[::1] groups, const uint8_t[::1] codes):
    """The observed and the expected count of each base in each group, with shape (2, groups, 4)."""
    result = np.zeros((2, np.max(groups) + 1, 4))
    cdef double[:, :, ::1] counts = result
    check(chances, groups, counts.shape[1])
    cdef Py_ssize_t i, base
    with nogil:
        for i in range(min(codes.shape[0], groups.shape[0])):
            if codes[i] < UNKNOWN:
                counts[0, groups[i], codes[i]] += 1
                for base in range(4):
                    counts[1, groups[i], base] += chances[i, base]
    return result


def rescale(float[:, ::1] chances, const int32_t[::1] groups, const float[:, ::1] factors):
    """Multiply each row by its group's four factors, and make it sum to 1 again."""
    check(chances, groups, factors.shape[0] * (factors.shape[1] == 4))
    cdef Py_ssize_t i, base
    cdef float[4] row
    cdef float scale
    with nogil:
        for i in range(groups.shape[0]):
            for base in range(4):
                row[base] = chances[i, base] * factors[groups[i], base]
            scale = 1 / (row[0] + row[1] + row[2] + row[3])
            for base in range(4):
                chances[i, base] = row[base] * scale
