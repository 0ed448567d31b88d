"""The distribution of a site's loss against the best site, by dynamic programming over a trellis."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libc.string cimport memset

import numpy as np

cdef enum:
    STRIP = 1024  # bins of output that stay in the first-level cache while all edges add to them


cdef inline void _add_scaled(double *target, const double *source, double factor, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        target[i] += factor * source[i]


cdef class Losses:
    """A trellis of scores, rewritten so that each edge holds what it loses for good against the best path."""

    cdef double[:, :, ::1] losses
    cdef const int32_t[:, :, ::1] targets
    cdef readonly double best, worst  # `worst` is among the sites that are not ruled out

    def __init__(self, const double[:, :, ::1] values, const int32_t[:, :, ::1] targets):
        cdef Py_ssize_t width = values.shape[0], states = values.shape[1], c, s, b
        if not (targets.shape[0] == width and targets.shape[1] == states and values.shape[2] == targets.shape[2] == 4):
            raise ValueError("values and targets must both have shape (width, states, 4)")
        cdef double[:, :, ::1] rest = np.zeros((width + 1, states, 2))  # highest and lowest continuation
        cdef double high, low, value
        self.losses = np.empty((width, states, 4))
        self.targets = targets
        for c in reversed(range(width)):
            for s in range(states):
                high, low = -INFINITY, INFINITY
                for b in range(4):
                    if not 0 <= targets[c, s, b] < states:
                        raise ValueError("a target is not a state")
                    value = self.losses[c, s, b] = values[c, s, b] + rest[c + 1, targets[c, s, b], 0]
                    high = max(high, value)
                    if value > -INFINITY:
                        low = min(low, values[c, s, b] + rest[c + 1, targets[c, s, b], 1])
                for b in range(4):
                    value = self.losses[c, s, b]
                    self.losses[c, s, b] = high - value if value > -INFINITY else INFINITY
                rest[c, s, 0], rest[c, s, 1] = high, low
        self.best, self.worst = rest[0, 0, 0], rest[0, 0, 1]

    def cumulative(self, const double[::1] frequencies, double step, Py_ssize_t per_entry, Py_ssize_t entries):
        """Entry j is the probability that a site loses fewer than (j + 1) * per_entry steps, when each
        column's loss is rounded down to whole steps."""
        if frequencies.shape[0] != 4 or not step > 0 or per_entry < 1 or entries < 1:
            raise ValueError("expected four frequencies and positive sizes")
        cdef Py_ssize_t states = self.losses.shape[1], bins = per_entry * entries
        cdef Py_ssize_t c, s, b, start, stop, first, last, used = 1, grown, i
        cdef double[:, :, ::1] mass = np.empty((2, states, bins))
        cdef Py_ssize_t[:, ::1] shifts = np.empty((states, 4), np.intp)
        result = np.empty(entries)
        cdef double[::1] out = result
        cdef double total = 0, part
        cdef int now = 0
        with nogil:
            for s in range(states):
                mass[0, s, 0] = s == 0
            for c in range(self.losses.shape[0]):
                grown = used
                for s in range(states):
                    for b in range(4):
                        shifts[s, b] = <Py_ssize_t>min(self.losses[c, s, b] / step, <double>bins)
                        if shifts[s, b] < bins:
                            grown = max(grown, min(used + shifts[s, b], bins))
                start = 0
                while start < grown:
                    stop = min(start + STRIP, grown)
                    for s in range(states):
                        memset(&mass[1 - now, s, start], 0, (stop - start) * sizeof(double))
                    for s in range(states):
                        for b in range(4):
                            first, last = max(start, shifts[s, b]), min(stop, used + shifts[s, b])
                            if first < last:
                                _add_scaled(
                                    &mass[1 - now, self.targets[c, s, b], first],
                                    &mass[now, s, first - shifts[s, b]],
                                    frequencies[b],
                                    last - first,
                                )
                    start = stop
                used, now = grown, 1 - now
            for start in range(entries):
                part = 0
                for i in range(start * per_entry, min((start + 1) * per_entry, used)):
                    part += mass[now, 0, i]
                total += part
                out[start] = min(max(total, 1e-307), 1.0)
        return result
