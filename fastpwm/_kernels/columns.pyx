"""Copies that NumPy would need several passes for."""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy

import numpy as np


def fill_hits(
    const int32_t[:, ::1] rows,
    const int64_t[::1] bounds,
    const int64_t[::1] origins,
    int32_t first_segment,
    const int64_t[:, ::1] lookup,
    const double[::1] units,
    const double[::1] tails,
    Py_ssize_t offset,
    int32_t[::1] segment,
    int64_t[::1] start,
    int32_t[::1] motif,
    uint8_t[::1] reverse,
    double[::1] score,
    double[::1] pvalue,
):
    """Write `rows` (position, label, integer score; ordered by position) into the columns from `offset`.

    A label is twice a row of `lookup` and `units`, plus 1 on the reverse strand. A row of `lookup` holds the
    best score, the shift from a loss to an entry of its table, and where that table starts in `tails`.
    """
    cdef Py_ssize_t count = rows.shape[0], i, at = 0, row, entry
    cdef Py_ssize_t room = min(
        segment.shape[0], start.shape[0], motif.shape[0], reverse.shape[0], score.shape[0], pvalue.shape[0]
    )
    if not 0 <= offset <= room - count or bounds.shape[0] != origins.shape[0] + 1:
        raise ValueError("the columns or the segments have the wrong length")
    if count and not 0 <= rows[0, 0] <= rows[count - 1, 0] < bounds[origins.shape[0]]:
        raise ValueError("a hit lies outside the segments")
    with nogil:
        for i in range(count):
            while rows[i, 0] >= bounds[at + 1]:
                at += 1
            row = rows[i, 1] >> 1
            entry = lookup[row, 2] + (lookup[row, 0] - rows[i, 2] >> lookup[row, 1])
            segment[offset + i] = first_segment + at
            start[offset + i] = origins[at] + rows[i, 0] - bounds[at]
            motif[offset + i] = row
            reverse[offset + i] = rows[i, 1] & 1
            score[offset + i] = rows[i, 2] * units[row]
            pvalue[offset + i] = tails[entry]


def gather_ranges(const uint8_t[::1] values, const int64_t[::1] starts, const int64_t[::1] bounds):
    """Return an array whose range [bounds[i], bounds[i + 1]) is copied from `values` at starts[i]."""
    cdef Py_ssize_t count = starts.shape[0], i
    if bounds.shape[0] != count + 1 or bounds[0] != 0:
        raise ValueError("bounds must start at 0 and have one more value than starts")
    for i in range(count):
        if not 0 <= starts[i] <= starts[i] + bounds[i + 1] - bounds[i] <= values.shape[0]:
            raise ValueError("a range lies outside the values")
    result = np.empty(bounds[count], np.uint8)
    cdef uint8_t[::1] out = result
    with nogil:
        for i in range(count):
            if bounds[i + 1] > bounds[i]:
                memcpy(&out[bounds[i]], &values[starts[i]], bounds[i + 1] - bounds[i])
    return result


def site_letters(
    const uint8_t[::1] codes, const int64_t[::1] starts, const uint8_t[::1] reverse, const int64_t[::1] bounds
):
    """Like `gather_ranges`, as letters, and as the reverse complement where `reverse` is set."""
    result = gather_ranges(codes, starts, bounds)
    cdef uint8_t[::1] out = result
    cdef const char *letters = b"ACGTNNNNTGCANNNN"
    cdef Py_ssize_t i, k, first, size
    if reverse.shape[0] != starts.shape[0]:
        raise ValueError("reverse must have a value for each start")
    with nogil:
        for i in range(starts.shape[0]):
            first, size = bounds[i], bounds[i + 1] - bounds[i]
            if reverse[i]:
                for k in range(size):
                    out[first + k] = letters[8 + (codes[starts[i] + size - 1 - k] & 7)]
            else:
                for k in range(first, first + size):
                    out[k] = letters[out[k] & 7]
    return result


def best_rows(const int32_t[::1] segment, const int32_t[::1] motif, const double[::1] score, Py_ssize_t motifs):
    """The rows, in order, that first reach the highest score of their motif in their run of one segment."""
    cdef Py_ssize_t count = segment.shape[0], first = 0, last, i, kept = 0
    if motif.shape[0] != count or score.shape[0] != count:
        raise ValueError("the columns differ in length")
    for i in range(count):
        if not 0 <= motif[i] < motifs:
            raise ValueError("a motif is out of range")
    result = np.empty(count, np.int64)
    cdef int64_t[::1] rows = result, leader = np.full(motifs, -1, np.int64)
    with nogil:
        while first < count:
            last = first
            while last < count and segment[last] == segment[first]:
                if leader[motif[last]] < first or score[last] > score[leader[motif[last]]]:
                    leader[motif[last]] = last
                last += 1
            for i in range(first, last):
                rows[kept] = i
                kept += leader[motif[i]] == i
            first = last
    return result[:kept]
