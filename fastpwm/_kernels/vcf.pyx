"""The first five columns of VCF text. The rest of a line is passed over at the speed of memchr."""

from libc.stdint cimport int64_t
from libc.string cimport memchr, memcmp

import numpy as np

cpdef enum Field:
    # Each of these is a start in the text, and is followed by a size.
    CHROM = 0
    ID = 2
    REF = 4
    ALT = 6
    POS = 8  # -1 if it is not a whole number, and -2 if the line has too few columns
    LINE = 9  # counted from 0
    NEW_CHROM = 10  # whether CHROM differs from the row before
    FIELDS = 11


cdef inline int64_t _position(const char *text, Py_ssize_t size) noexcept nogil:
    cdef int64_t value = 0
    cdef Py_ssize_t i
    if not 0 < size <= 12:
        return -1
    for i in range(size):
        if not c'0' <= text[i] <= c'9':
            return -1
        value = 10 * value + text[i] - c'0'
    return value


cdef inline int _split(const char *text, Py_ssize_t at, Py_ssize_t end, int64_t *starts, int64_t *sizes) noexcept nogil:
    """Find up to five fields, without the blanks around them, and return how many are not empty."""
    cdef Py_ssize_t field, stop, following
    cdef int filled = 0
    for field in range(5):
        stop = at
        while stop < end and text[stop] != c'\t':
            stop += 1
        following = min(stop + 1, end)
        while at < stop and text[at] == c' ':
            at += 1
        while at < stop and (text[stop - 1] == c' ' or text[stop - 1] == c'\r'):
            stop -= 1
        starts[field], sizes[field] = at, stop - at
        filled += stop > at
        at = following
    return filled


def split_lines(bytes block):
    """A row of `Field`s for each ALT allele of the whole lines in `block`; the bytes and the lines used."""
    cdef const char *text = block
    cdef const char *found
    cdef Py_ssize_t size = len(block), at = 0, end, count = 0, line = 0, stop, comma
    cdef int64_t starts[5]
    cdef int64_t sizes[5]
    cdef int64_t position, chrom = 0, chrom_size = -1
    cdef int64_t *row
    table = np.empty((1024, FIELDS), np.int64)
    cdef int64_t[:, ::1] rows = table
    with nogil:
        while (found := <const char *>memchr(text + at, c'\n', size - at)) != NULL:
            end = found - text
            if text[at] != c'#' and _split(text, at, end, starts, sizes):
                position = _position(text + starts[1], sizes[1]) if sizes[0] and sizes[3] and sizes[4] else -2
                at, stop = starts[4], starts[4] + sizes[4]
                while at <= stop:
                    comma = at
                    while comma < stop and text[comma] != c',':
                        comma += 1
                    if count == rows.shape[0]:
                        with gil:
                            table = np.concatenate([table, table])
                            rows = table
                    row = &rows[count, 0]
                    row[<int>CHROM], row[<int>CHROM + 1] = starts[0], sizes[0]
                    row[<int>ID], row[<int>ID + 1] = starts[2], sizes[2]
                    row[<int>REF], row[<int>REF + 1] = starts[3], sizes[3]
                    row[<int>ALT], row[<int>ALT + 1] = at, comma - at
                    row[<int>POS], row[<int>LINE] = position, line
                    row[<int>NEW_CHROM] = sizes[0] != chrom_size or memcmp(text + chrom, text + starts[0], sizes[0]) != 0
                    chrom, chrom_size, at = starts[0], sizes[0], comma + 1
                    count += 1
            at, line = end + 1, line + 1
    return table[:count], at, line
