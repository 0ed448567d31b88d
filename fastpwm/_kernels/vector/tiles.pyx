"""A value for every window: exact integer scores, or the Boltzmann weights of partition sums.

A *tile* is one vector: four consecutive windows on two strands, in lane 2 * window + strand. Sequences are cut
into words of four bases, and a matrix into groups. Group g has one table row per word, holding what the g-th
word after a tile's start gives to each of its eight lanes. A tile is then the sum or product of about
(width + 3) / 4 rows, and the gradient is the same loop in reverse. When adjacent pairs of bases count, a word
also holds the first base of the next. Pairs further apart are applied window by window.

Words hold their first base in the lowest two bits.
"""

cimport cython
from libc.math cimport INFINITY, exp, log
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free, llabs, malloc
from libc.string cimport memchr, memcpy, memset

from fastpwm._kernels.simd cimport *

import numpy as np

cdef enum:
    UNKNOWN = 4
    MAX_WIDTH = 256
    PIECE = 1024  # windows whose values are held at once
    FLOOR = -(1 << 30)  # the integer for a window that is ruled out

ctypedef fused lane:
    float
    int32_t

cdef struct Piece:  # consecutive window starts in one run of known bases
    int32_t start, segment, word
    int16_t owned  # window starts
    int16_t reach  # known bases from the start, as far as any window needs

cdef struct Shape:
    int width, span, words, groups, rows, distant  # `words` per column; `rows` per group
    const int32_t *columns  # per strand and distant pair, its two columns


cdef Shape _shape(terms, const int32_t[:, :, ::1] columns, distant) except *:
    cdef Shape shape
    strands, shape.width, shape.words = terms.shape
    shape.distant = columns.shape[1]
    if strands != 2 or not 0 < shape.width <= MAX_WIDTH or shape.words not in (4, 16):
        raise ValueError("terms must have shape (2, width, 4) or (2, width, 16)")
    if (columns.shape[0], columns.shape[2]) != (2, 2) or distant.shape != (2, shape.distant, 16):
        raise ValueError("distant pairs must have shapes (2, n, 2) and (2, n, 16)")
    shape.columns = &columns[0, 0, 0] if shape.distant else NULL
    for i in range(4 * shape.distant):
        if not 0 <= shape.columns[i] < shape.width:
            raise ValueError("a distant pair lies outside the matrix")
    shape.span = 1 if shape.words == 4 else 2
    shape.groups, shape.rows = (shape.width + 6) // 4, 64 * shape.words
    return shape


cdef inline Py_ssize_t _windows(const Piece *piece, const Shape *shape) noexcept nogil:
    return min(<int>piece.owned, piece.reach - shape.width + 1)


cdef inline int _distant_word(const Shape *shape, const uint8_t *codes, int pair, Py_ssize_t slot) noexcept nogil:
    """Where the values of distant pairs hold the one for a lane of a piece."""
    cdef int which = (slot & 1) * shape.distant + pair
    codes += slot >> 1
    return 16 * which + (codes[shape.columns[2 * which]] & 3) + 4 * (codes[shape.columns[2 * which + 1]] & 3)


cdef inline void _combine(lane *out, const lane *first, const lane *second) noexcept nogil:
    if lane is float:
        f_store(out, f_mul(f_load(first), f_load(second)))
    else:
        i_store(out, i_max(i_add(i_load(first), i_load(second)), i_splat(FLOOR)))


cdef void _fill_tables(lane *tables, const lane *terms, const Shape *shape, lane scale) noexcept nogil:
    """Build each group's rows one base at a time. The first group also carries `scale`."""
    cdef lane neutral = 1 if lane is float else 0
    cdef lane parts[16][8]
    cdef lane *rows
    cdef int group, base, word, slot, column, known, row
    for group in range(shape.groups):
        rows, known = tables + 8 * group * shape.rows, shape.words // 4
        for slot in range(8 * known):
            rows[slot] = scale if group == 0 else neutral
        for base in range(4):
            for slot in range(8):
                column = 4 * group + base - (slot >> 1)
                for word in range(shape.words):
                    parts[word][slot] = neutral
                    if 0 <= column < shape.width:
                        parts[word][slot] = terms[((slot & 1) * shape.width + column) * shape.words + word]
            for row in range(4 * known - 1, -1, -1):
                _combine(rows + 8 * row, rows + 8 * (row & known - 1), parts[row >> 2 * base])
            known *= 4


cdef inline vints _add_rows(
    const int32_t *tables, const uint16_t *words, Py_ssize_t rows, int groups, Py_ssize_t tiles, int32_t *out
) noexcept nogil:
    """Write each tile's scores. Returns their maximum, leaving out the last tile, which may be partial."""
    cdef vints floor = i_splat(FLOOR), tile = floor, highest = floor
    cdef Py_ssize_t t, group
    for t in range(tiles):
        highest = i_max(highest, tile)
        tile = i_load(tables + words[t])
        for group in range(1, groups):
            tile = i_max(i_add(tile, i_load(tables + 8 * group * rows + words[t + group])), floor)
        i_store(out + 8 * t, tile)
    return highest


cdef inline int32_t _highest(vints values) noexcept nogil:
    cdef int32_t lanes[8]
    cdef int32_t highest = FLOOR
    cdef int slot
    i_store(lanes, values)
    for slot in range(8):
        highest = max(highest, lanes[slot])
    return highest


cdef int32_t _score_piece(
    const Shape *shape,
    const int32_t *tables,
    const int32_t *distant,
    const uint16_t *words,
    const uint8_t *codes,
    Py_ssize_t windows,
    int32_t *out,
) noexcept nogil:
    """Write the scores of a piece's windows, in whole tiles, and return the highest."""
    cdef Py_ssize_t tiles = (windows + 3) >> 2, slot
    cdef vints highest
    cdef int pair
    # A constant number of groups lets the compiler unroll the common widths.
    if shape.groups == 3:
        highest = _add_rows(tables, words, shape.rows, 3, tiles, out)
    elif shape.groups == 4:
        highest = _add_rows(tables, words, shape.rows, 4, tiles, out)
    elif shape.groups == 5:
        highest = _add_rows(tables, words, shape.rows, 5, tiles, out)
    else:
        highest = _add_rows(tables, words, shape.rows, shape.groups, tiles, out)
    i_store(out + 2 * windows, i_splat(FLOOR))
    if not shape.distant:
        return _highest(i_max(highest, i_load(out + 8 * tiles - 8)))
    cdef int32_t top = FLOOR
    for slot in range(2 * windows):
        for pair in range(shape.distant):
            out[slot] = max(out[slot] + distant[_distant_word(shape, codes, pair, slot)], <int32_t>FLOOR)
        top = max(top, out[slot])
    return top


@cython.final
cdef class Layout:
    """Base codes as words. Segment i owns the windows that start in [bounds[i], bounds[i + 1])."""

    cdef const uint8_t[::1] codes
    cdef const int64_t[::1] bounds
    cdef uint16_t[:, ::1] words  # 8 * word, without and with the next base
    cdef Piece *pieces
    cdef Py_ssize_t count, segments

    def __cinit__(self, const uint8_t[::1] codes, const int64_t[::1] bounds):
        self.codes, self.bounds, self.segments = codes, bounds, bounds.shape[0] - 1
        if self.segments < 0 or bounds[0] < 0 or not bounds[self.segments] <= codes.shape[0] < 2**31:
            raise ValueError("the bounds lie outside the codes")
        cdef Py_ssize_t i, words = 0
        for i in range(self.segments):
            if bounds[i] > bounds[i + 1]:
                raise ValueError("the bounds must not decrease")
        with nogil:
            words = self._cut(False)
        self.pieces = <Piece *>malloc((self.count + 1) * sizeof(Piece))
        if not self.pieces:
            raise MemoryError
        self.words = np.empty((2, words + 2), np.uint16)
        cdef uint16_t *fours = &self.words[0, 0]
        cdef uint16_t *fives = &self.words[1, 0]
        with nogil:
            self._cut(True)
            fours[words] = fours[words + 1] = fives[words + 1] = 0
            for i in range(words + 1):
                fives[i] = fours[i] | (fours[i + 1] & 24) << 8

    def __dealloc__(self):
        free(self.pieces)

    cdef Py_ssize_t _cut(self, bint write) noexcept nogil:
        """Count, or write, the pieces and words. Each run of known bases starts a new word."""
        cdef Py_ssize_t segment, start, stop, limit, end, at, words = 0
        cdef const uint8_t *codes = &self.codes[0] if self.codes.shape[0] else NULL
        cdef const uint8_t *unknown
        self.count = 0
        for segment in range(self.segments):
            start, stop = self.bounds[segment], self.bounds[segment + 1]
            limit = min(stop + MAX_WIDTH, self.codes.shape[0])
            while start < stop:
                if codes[start] == UNKNOWN:
                    start += 1
                    continue
                unknown = <const uint8_t *>memchr(codes + start, UNKNOWN, limit - start)
                end = unknown - codes if unknown else limit
                at = start
                while at < min(end, stop):
                    if write:
                        self.pieces[self.count] = Piece(
                            at,
                            segment,
                            words + ((at - start) >> 2),
                            min(min(end, stop) - at, <Py_ssize_t>PIECE),
                            min(end - at, <Py_ssize_t>(PIECE + MAX_WIDTH)),
                        )
                    self.count += 1
                    at += PIECE
                if write:
                    _pack(codes + start, end - start, &self.words[0, words])
                words += (end - start + 3) >> 2
                start = end
        return words

    cdef inline const uint16_t *_words(self, const Piece *piece, const Shape *shape) noexcept nogil:
        return &self.words[shape.span - 1, piece.word]

    def windows(self, int width):
        """The number of windows of known bases in each segment."""
        counts = np.zeros(self.segments, np.int64)
        cdef int64_t[::1] view = counts
        cdef Shape shape
        cdef Py_ssize_t i
        shape.width = width
        for i in range(self.count):
            view[self.pieces[i].segment] += max(_windows(&self.pieces[i], &shape), 0)
        return counts


cdef inline void _pack(const uint8_t *codes, Py_ssize_t size, uint16_t *words) noexcept nogil:
    cdef uint32_t four
    cdef Py_ssize_t i
    for i in range(size >> 2):
        memcpy(&four, codes + 4 * i, 4)
        words[i] = <uint32_t>((four & 0x03030303u) * 0x01041040u) >> 24 << 3
    if size & 3:
        four = 0
        for i in range(size & 3):
            four |= (codes[(size & ~3) + i] & 3) << 2 * i
        words[size >> 2] = four << 3


include "tiles_scores.pxi"
include "tiles_weights.pxi"
include "tiles_sums.pxi"
