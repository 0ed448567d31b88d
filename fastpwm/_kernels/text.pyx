"""Columns of numbers and labels as lines of text, with no Python object per row."""

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdio cimport snprintf
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy

import numpy as np

cpdef enum Style:
    LABEL  # an int32 index into labels
    INTEGER  # int64
    DECIMAL  # float64 with four decimals, rounded down
    SCIENTIFIC  # float64 with four significant digits
    PRECISE  # float64 with seven significant digits

cdef enum:
    SLACK = 32  # every write may run this far past its end, which lets short copies have a fixed size

cdef struct Field:
    Style style
    const char *values
    Py_ssize_t stride, count  # `count` values per row, each followed by the suffix
    const char *labels
    const int64_t *bounds
    Py_ssize_t labels_size
    char suffix[SLACK]
    Py_ssize_t suffix_size

cdef char DIGITS[10000][4]
cdef double POWERS[617]  # 10^-308 to 10^308
for _i in range(10000):
    DIGITS[_i][0], DIGITS[_i][1] = 48 + _i // 1000, 48 + _i // 100 % 10
    DIGITS[_i][2], DIGITS[_i][3] = 48 + _i // 10 % 10, 48 + _i % 10
for _i in range(617):
    POWERS[_i] = float(f"1e{_i - 308}")


cdef inline char *_leading(char *out, uint32_t value) noexcept nogil:
    """Write a number below 10,000 without leading zeros."""
    cdef int skip = (value < 10) + (value < 100) + (value < 1000)
    memcpy(out, <char *>DIGITS + 4 * value + skip, 4)
    return out + 4 - skip


cdef inline char *_unsigned(char *out, uint64_t value) noexcept nogil:
    if value < 10000:
        return _leading(out, value)
    if value < 100000000:
        out = _leading(out, <uint32_t>value // 10000)
    elif value < 1000000000000ULL:
        out = _leading(out, value // 100000000)
        memcpy(out, DIGITS[value // 10000 % 10000], 4)
        out += 4
    else:
        out += snprintf(out, SLACK, "%llu", <unsigned long long>(value // 10000))
    memcpy(out, DIGITS[value % 10000], 4)
    return out + 4


cdef inline char *_integer(char *out, int64_t value) noexcept nogil:
    out[0] = c'-'
    return _unsigned(out + (value < 0), -<uint64_t>value if value < 0 else <uint64_t>value)


cdef char *_unusual(char *out, double value) noexcept nogil:
    if value != value:
        memcpy(out, b"nan", 3)
        return out + 3
    return out + snprintf(out, SLACK, "%.7g", value)


cdef inline char *_decimal(char *out, double value) noexcept nogil:
    # Rounding down means that a printed score, used as a threshold, keeps its own site.
    if not fabs(value) < 1e14:
        return _unusual(out, value)
    cdef double exact = value * 10000
    cdef int64_t scaled = <int64_t>exact
    scaled -= scaled > exact
    out[0] = c'-'
    out += scaled < 0
    cdef uint64_t size = -scaled if scaled < 0 else scaled
    out = _unsigned(out, size // 10000)
    out[0] = c'.'
    memcpy(out + 1, DIGITS[size % 10000], 4)
    return out + 5


cdef inline char *_scientific(char *out, double value, bint precise) noexcept nogil:
    cdef uint64_t bits
    if not 1e-299 < fabs(value) < 1e299:
        return _unusual(out, value)
    out[0] = c'-'
    out += value < 0
    value = fabs(value)
    memcpy(&bits, &value, 8)
    # 78913 / 2^18 is log10(2) closely enough to give the decimal exponent, or one less, from the binary one.
    cdef int exponent = (<int>(bits >> 52) - 1023) * 78913 >> 18
    exponent += value >= POWERS[309 + exponent]
    cdef uint32_t one = 1000000 if precise else 1000
    cdef uint32_t digits = <uint32_t>(value * POWERS[308 + (6 if precise else 3) - exponent] + 0.5)
    if digits >= 10 * one:
        digits, exponent = one, exponent + 1
    if precise:
        memcpy(out + 4, DIGITS[digits % 1000], 4)
        digits //= 1000
    memcpy(out + 1, DIGITS[digits], 4)
    out[0], out[1] = out[1], c'.'
    out += 8 if precise else 5
    out[0], out[1] = c'e', c'-' if exponent < 0 else c'+'
    exponent = -exponent if exponent < 0 else exponent
    cdef int skip = 1 + (exponent < 100)
    memcpy(out + 2, <char *>DIGITS + 4 * exponent + skip, 4)
    return out + 6 - skip


cdef inline char *_label(char *out, const Field *field, int32_t index) noexcept nogil:
    cdef int64_t start = field.bounds[index], size = field.bounds[index + 1] - start
    if size <= 16 and start + 16 <= field.labels_size:
        memcpy(out, field.labels + start, 16)
    else:
        memcpy(out, field.labels + start, size)
    return out + size


cdef char *_write(const Field *fields, Py_ssize_t count, Py_ssize_t rows, char *out) noexcept nogil:
    cdef const Field *field
    cdef const char *value
    cdef Py_ssize_t row, f, k
    for row in range(rows):
        for f in range(count):
            field = &fields[f]
            value = field.values + row * field.stride
            if field.style == LABEL:
                out = _label(out, field, (<const int32_t *>value)[0])
            elif field.style == INTEGER:
                out = _integer(out, (<const int64_t *>value)[0])
            elif field.style == DECIMAL:
                out = _decimal(out, (<const double *>value)[0])
            elif field.style == SCIENTIFIC:
                out = _scientific(out, (<const double *>value)[0], False)
            else:
                for k in range(field.count):
                    out = _scientific(out, (<const double *>value)[k], True)
                    out[0] = c'\t'
                    out += 1
                out -= 1
            memcpy(out, field.suffix, SLACK)
            out += field.suffix_size
    return out


cdef int64_t _label_bytes(const Field *field, Py_ssize_t rows, Py_ssize_t labels) noexcept nogil:
    """The text that a label field needs, or -1 if an index is out of range."""
    cdef const int32_t *indices = <const int32_t *>field.values
    cdef int64_t total = 0
    cdef Py_ssize_t row
    for row in range(rows):
        if not 0 <= indices[row] < labels:
            return -1
        total += field.bounds[indices[row] + 1] - field.bounds[indices[row]]
    return total


def format_rows(list columns, Py_ssize_t rows):
    """Return the text of `rows` rows, as an array of bytes.

    A column is (style, contiguous values, suffix, joined labels, int64 bounds of the labels). A PRECISE
    column may have several values per row, which are separated by tabs.
    """
    cdef Py_ssize_t count = len(columns), size = 2 * SLACK, f
    cdef int64_t needed
    cdef const uint8_t[::1] raw
    cdef const int64_t[::1] bounds
    cdef uint8_t[::1] view
    cdef bytes suffix, labels
    cdef Field *field
    cdef char *end
    if rows == 0:
        return np.empty(0, np.uint8)
    cdef Field *fields = <Field *>calloc(count, sizeof(Field))
    if not fields:
        raise MemoryError
    try:
        for f in range(count):
            field = &fields[f]
            field.style, values, suffix, labels, label_bounds = columns[f]
            dtype = np.int32 if field.style == LABEL else np.int64 if field.style == INTEGER else np.float64
            if values.dtype != dtype or len(values) != rows or not values.flags.c_contiguous or len(suffix) > SLACK:
                raise ValueError(f"column {f} has the wrong type, length or suffix")
            raw = values.reshape(-1).view(np.uint8)
            field.values, field.count = <const char *>&raw[0], values.size // rows
            field.stride, field.suffix_size = raw.shape[0] // rows, len(suffix)
            memcpy(field.suffix, <char *>suffix, len(suffix))
            needed = 22 * field.count * rows
            if field.style == LABEL:
                bounds = label_bounds
                field.labels, field.labels_size, field.bounds = labels, len(labels), &bounds[0]
                with nogil:
                    needed = _label_bytes(field, rows, bounds.shape[0] - 1)
                if needed < 0 or bounds[bounds.shape[0] - 1] > len(labels):
                    raise ValueError(f"column {f} refers to a label that does not exist")
            size += needed + rows * field.suffix_size
        text = np.empty(size, np.uint8)
        view = text
        with nogil:
            end = _write(fields, count, rows, <char *>&view[0])
        return text[:end - <char *>&view[0]]
    finally:
        free(fields)
