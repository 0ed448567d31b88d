"""Uniform shuffles that keep the counts of words, as random Euler paths (Kandel et al. 1996)."""

from libc.stdint cimport int64_t, uint8_t, uint64_t

from fastpwm._kernels.splitmix cimport uniform

import numpy as np

cdef enum:
    OUTSIDE = 0  # of the tree of last exits
    INSIDE = 1


cdef inline int draw(const int64_t* counts, int64_t total, uint64_t* state) noexcept nogil:
    cdef int64_t rank = <int64_t>(uniform(state) * total), two = counts[0] + counts[1]
    return (rank >= counts[0]) + (rank >= two) + (rank >= two + counts[2])


cdef inline int64_t total_of(const int64_t* counts) noexcept nogil:
    return counts[0] + counts[1] + counts[2] + counts[3]


cdef void shuffle_run(
    uint8_t* codes, Py_ssize_t length, int order, int64_t* exits, uint8_t* last, uint8_t* place, uint64_t* state
) noexcept nogil:
    """A vertex is a word of `order` bases, and `exits` counts the bases that follow it. Leaves `exits` at 0."""
    cdef int mask = (1 << 2 * order) - 1, first = 0, vertex, at, base
    cdef Py_ssize_t i
    cdef int64_t left
    for i in range(order):
        first = first << 2 | codes[i]
    vertex = first
    for i in range(order, length):
        exits[4 * vertex + codes[i]] += 1
        place[vertex] = OUTSIDE
        vertex = (vertex << 2 | codes[i]) & mask
    place[vertex] = INSIDE
    # Wilson's loop-erased walks give each vertex a last exit, from which the final vertex can be reached.
    vertex = first
    for i in range(order, length):
        at = vertex
        while place[at] == OUTSIDE:
            last[at] = draw(exits + 4 * at, total_of(exits + 4 * at), state)
            at = (at << 2 | last[at]) & mask
        at = vertex
        while place[at] == OUTSIDE:
            place[at] = INSIDE
            exits[4 * at + last[at]] -= 1
            at = (at << 2 | last[at]) & mask
        vertex = (vertex << 2 | codes[i]) & mask
    vertex = first
    for i in range(order, length):
        left = total_of(exits + 4 * vertex)
        base = draw(exits + 4 * vertex, left, state) if left else last[vertex]
        exits[4 * vertex + base] -= left > 0
        codes[i] = base
        vertex = (vertex << 2 | base) & mask


def shuffle_runs(uint8_t[::1] codes, int k, uint64_t seed):
    """Shuffle in place each run of codes below 4, keeping its counts of words of up to `k` bases."""
    if not 1 <= k <= 8:
        raise ValueError("k must be from 1 to 8")
    cdef int64_t[::1] exits = np.zeros(1 << 2 * k, np.int64)
    cdef uint8_t[:, ::1] marks = np.zeros((2, 1 << 2 * (k - 1)), np.uint8)
    cdef Py_ssize_t start = 0, stop
    with nogil:
        for stop in range(codes.shape[0] + 1):
            if stop == codes.shape[0] or codes[stop] > 3:
                if stop - start > k:
                    shuffle_run(&codes[start], stop - start, k - 1, &exits[0], &marks[0, 0], &marks[1, 0], &seed)
                start = stop + 1
