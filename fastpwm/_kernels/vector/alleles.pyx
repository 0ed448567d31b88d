"""The windows that touch an allele, for chosen pairs of allele and matrix.

An allele has few windows, so nothing is laid out in advance. A base meets consecutive columns in consecutive
windows: one load from its row of a matrix, stored backwards, serves four windows on both strands.
"""

from libc.math cimport log
from libc.stdint cimport int32_t, int64_t, uint8_t

from fastpwm._kernels.simd cimport *

import numpy as np

cdef enum:
    PADDING = 3  # zero columns at each end of a row; codes are read this far past the last window, and one more
    UNKNOWN = 4
    RULED_OUT = -(1 << 30)
    BLOCK = 128  # windows scored together
    NEGLIGIBLE = 100  # bits below the best window

cdef double LN2 = log(2)

cdef struct Matrix:
    const int32_t *rows
    const int32_t *distant
    Py_ssize_t width, distant_count
    bint with_next  # whether a row depends on the next base too
    int32_t worst
    double unit

cdef struct Summary:
    int32_t best
    int64_t place
    double total  # the sum of 2^(score - best)

cdef union Bits:
    int32_t integer
    float real


cdef inline float _power(float bits) noexcept nogil:
    """2^-bits to a relative 3e-7, in a form that compilers vectorise."""
    cdef int32_t whole = <int32_t>bits
    cdef float x = (<float>whole + <float>0.5 - bits) * <float>0.69314718
    cdef Bits scale
    scale.integer = (127 - whole) << 23
    cdef float series = <float>(1.0 / 24) + x * (<float>(1.0 / 120) + x * <float>(1.0 / 720))
    series = <float>1 + x * (<float>1 + x * (<float>0.5 + x * (<float>(1.0 / 6) + x * series)))
    return series * scale.real * <float>0.70710678


cdef inline void _score(
    int32_t *scores, const Matrix *matrix, const uint8_t *codes, Py_ssize_t windows, bint with_next
) noexcept nogil:
    cdef Py_ssize_t stride = 2 * (matrix.width + 2 * PADDING), first, at, word
    cdef const int32_t *last = matrix.rows + 2 * (matrix.width - 1 + PADDING)
    cdef vints total, floor = i_splat(RULED_OUT)
    for first in range(0, windows, 4):
        total = i_splat(0)
        for at in range(matrix.width + PADDING):
            word = min(codes[first + at], <uint8_t>UNKNOWN)
            if with_next:
                word += 5 * (codes[first + at + 1] & 3)
            total = i_max(i_add(total, i_load(last + stride * word - 2 * at)), floor)
        i_store(scores + 2 * first, total)
    i_store(scores + 2 * windows, floor)


cdef void _add_distant(int32_t *scores, const Matrix *matrix, const uint8_t *codes, Py_ssize_t windows) noexcept nogil:
    cdef Py_ssize_t pair, window, strand
    cdef const int32_t *row
    cdef int32_t *score
    for pair in range(matrix.distant_count):
        for strand in range(2):
            row = matrix.distant + 18 * (2 * pair + strand)
            for window in range(windows):
                score = scores + 2 * window + strand
                score[0] += row[2 + (codes[window + row[0]] & 3) + 4 * (codes[window + row[1]] & 3)]
                score[0] = max(score[0], <int32_t>RULED_OUT)


cdef inline void _add_block(
    Summary *summary, const Matrix *matrix, const uint8_t *codes, Py_ssize_t first, Py_ssize_t windows
) noexcept nogil:
    cdef int32_t scores[2 * BLOCK + 8]
    cdef int32_t lanes[8]
    cdef float weights[2 * BLOCK + 8]
    cdef float unit = min(matrix.unit, <double>NEGLIGIBLE)
    cdef int32_t best = RULED_OUT, most = <int32_t>(NEGLIGIBLE / unit)
    cdef Py_ssize_t i, k, place = 0, vectors = (windows + 3) // 4
    cdef unsigned found
    cdef vints highest = i_splat(RULED_OUT)
    cdef vfloats total = f_splat(0)
    if matrix.with_next:
        _score(scores, matrix, codes + first, windows, True)
    else:
        _score(scores, matrix, codes + first, windows, False)
    if matrix.distant_count:
        _add_distant(scores, matrix, codes + first, windows)
    for i in range(vectors):
        highest = i_max(highest, i_load(scores + 8 * i))
    i_store(lanes, highest)
    for k in range(8):
        best = max(best, lanes[k])
    if best < matrix.worst:
        return
    if best > summary.best:
        for i in reversed(range(vectors)):
            found = i_greater(i_load(scores + 8 * i), i_splat(best - 1))
            place += (8 * i + lowest_bit(found | 256) - place) * (found != 0)
        summary.total *= _power(min(best - summary.best, most) * unit)
        summary.best, summary.place = best, 2 * first + place
    best = summary.best
    for i in range(8 * vectors):
        weights[i] = _power(min(best - scores[i], most) * unit)
    for i in range(vectors):
        total = f_add(total, f_load(weights + 8 * i))
    summary.total += f_sum(total)


cdef class Matrices:
    """Matrices of integer scores, each given as (rows, distant, worst score, bits per unit).

    `rows[code + 5 * next base, column, strand]` has the columns in reverse, between PADDING zeros; there are 5
    rows or 20. `distant[pair, strand]` holds two columns and 16 scores.
    """

    cdef Matrix *matrices
    cdef Py_ssize_t count
    cdef object memory, arrays

    def __init__(self, list matrices):
        cdef const int32_t[:, :, ::1] rows, distant
        cdef uint8_t[::1] memory = np.zeros(len(matrices) * sizeof(Matrix) + 1, np.uint8)
        cdef Matrix *matrix
        self.memory, self.arrays, self.matrices, self.count = memory, tuple(matrices), <Matrix *>&memory[0], 0
        for rows, distant, worst, unit in self.arrays:
            matrix = self.matrices + self.count
            matrix.width, matrix.with_next = rows.shape[1] - 2 * PADDING, rows.shape[0] == 20
            matrix.worst, matrix.unit, matrix.distant_count = worst, unit, distant.shape[0]
            if not (rows.shape[0] in (5, 20) and matrix.width > 0 and rows.shape[2] == 2 and unit >= 2.0**-20):
                raise ValueError("a matrix has the wrong shape or unit")
            matrix.rows = &rows[0, 0, 0]
            if matrix.distant_count:
                columns = np.asarray(distant)[..., :2]
                if distant.shape[1] != 2 or distant.shape[2] != 18 or not 0 <= columns.min() <= columns.max() < matrix.width:
                    raise ValueError("a distant pair lies outside the matrix")
                matrix.distant = &distant[0, 0, 0]
            self.count += 1

    def summarise(
        self,
        const uint8_t[::1] codes,
        const int64_t[:, ::1] starts,
        const int64_t[:, ::1] sizes,
        const int64_t[::1] variants,
        const int64_t[::1] matrices,
    ):
        """For each of two alleles and each pair of variant and matrix, over the windows that overlap the allele:
        the best score, 2 * its start from the allele's + its strand, and ln of the sum of 2^score.

        Among equal scores the first start wins, and then the plus strand.
        """
        cdef Py_ssize_t count = variants.shape[0], pair, allele, v, first, start, windows
        if matrices.shape[0] != count or sizes.shape[0] != starts.shape[0] or not starts.shape[1] == sizes.shape[1] == 2:
            raise ValueError("expected a matrix for each variant, and two starts and sizes")
        results = np.empty((2, count), np.int64), np.empty((2, count), np.int64), np.empty((2, count))
        cdef int64_t[:, ::1] best = results[0], places = results[1]
        cdef double[:, ::1] log_sums = results[2]
        cdef const Matrix *matrix
        cdef Summary summary
        with nogil:
            for pair in range(count):
                v = variants[pair]
                if not (0 <= v < starts.shape[0] and 0 <= matrices[pair] < self.count):
                    raise ValueError("a pair names a variant or matrix that does not exist")
                matrix = self.matrices + matrices[pair]
                for allele in range(2):
                    start, windows = starts[v, allele] - matrix.width + 1, sizes[v, allele] + matrix.width - 1
                    if start < 0 or start + windows + matrix.width + PADDING > codes.shape[0]:
                        raise ValueError("a window lies outside the codes")
                    summary.best, summary.total, summary.place, first = RULED_OUT, 0, 0, 0
                    while first < windows:
                        _add_block(&summary, matrix, &codes[start], first, min(windows - first, <Py_ssize_t>BLOCK))
                        first += BLOCK
                    best[allele, pair], places[allele, pair] = summary.best, summary.place - 2 * (matrix.width - 1)
                    log_sums[allele, pair] = summary.best * matrix.unit * LN2 + log(summary.total)
        return results


def shared_ends(const uint8_t[::1] codes, const int64_t[:, ::1] starts, const int64_t[:, ::1] sizes):
    """For each pair of ranges, how many codes they share at their starts, and how many at their ends."""
    cdef Py_ssize_t count = starts.shape[0], i, k, n, shorter
    if sizes.shape[0] != count or not starts.shape[1] == sizes.shape[1] == 2:
        raise ValueError("expected two starts and two sizes in each row")
    result = np.empty((2, count), np.int64)
    cdef int64_t[:, ::1] shared = result
    with nogil:
        for i in range(count):
            for k in range(2):
                if not 0 <= starts[i, k] <= starts[i, k] + sizes[i, k] <= codes.shape[0]:
                    raise ValueError("a range lies outside the codes")
            shorter, n = min(sizes[i, 0], sizes[i, 1]), 0
            while n < shorter and codes[starts[i, 0] + n] == codes[starts[i, 1] + n]:
                n += 1
            shared[0, i], n = n, 1
            while n <= shorter and codes[starts[i, 0] + sizes[i, 0] - n] == codes[starts[i, 1] + sizes[i, 1] - n]:
                n += 1
            shared[1, i] = n - 1
    return result


def mark_touching(
    const int32_t[:, ::1] hits,
    const int64_t[::1] bounds,
    Py_ssize_t flank,
    const int64_t[::1] matrices,
    const int64_t[::1] widths,
    uint8_t[:, ::1] marks,
):
    """Set marks[variant, matrix] for each of the scan kernel's hits that overlaps an allele.

    Segments 2 * variant and the next hold its alleles between flanks. `matrices` renumbers those of the hits.
    """
    cdef Py_ssize_t i, segment = 0, segments = bounds.shape[0] - 1, matrix, start
    if segments != 2 * marks.shape[0] or widths.shape[0] != marks.shape[1]:
        raise ValueError("marks must have a row for every two segments and a column for every width")
    with nogil:
        for i in range(hits.shape[0]):
            start = hits[i, 0]
            while segment < segments and start >= bounds[segment + 1]:
                segment += 1
            matrix = matrices[hits[i, 1] >> 1] if 0 <= hits[i, 1] < 2 * matrices.shape[0] else -1
            if segment == segments or not 0 <= matrix < widths.shape[0]:
                raise ValueError("a hit lies outside the segments or matrices")
            if (start + widths[matrix] > bounds[segment] + flank) & (start < bounds[segment + 1] - flank):
                marks[segment >> 1, matrix] = 1
