"""Many ranges of a file or an array at once, and the index that finds them in FASTA."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.errno cimport errno
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr, memcpy, memset

import os

import numpy as np

cdef extern from "pread.h" nogil:
    int64_t pread(int file, void *out, size_t size, int64_t start)

cdef enum:
    NEAR = 4096  # reading through a gap this small costs less than another system call
    SPAN = 1 << 16


cdef int _check(const int64_t[::1] starts, const int64_t[::1] sizes, Py_ssize_t count, int64_t room) except -1:
    cdef Py_ssize_t i
    if starts.shape[0] != count or sizes.shape[0] != count:
        raise ValueError("the ranges' columns differ in length")
    for i in range(count):
        if sizes[i] and not (0 <= starts[i] <= room and 0 < sizes[i] <= room - starts[i]):
            raise ValueError("a range lies outside its array")
    return 0


def copy(
    const uint8_t[::1] values,
    const int64_t[::1] starts,
    const int64_t[::1] sizes,
    uint8_t[::1] out,
    const int64_t[::1] places,
):
    """Copy `sizes[i]` values from `starts[i]` to `places[i]`."""
    cdef Py_ssize_t count = sizes.shape[0], i
    _check(starts, sizes, count, values.shape[0])
    _check(places, sizes, count, out.shape[0])
    with nogil:
        for i in range(count):
            if sizes[i]:
                memcpy(&out[places[i]], &values[starts[i]], sizes[i])


def fill(uint8_t value, const int64_t[::1] sizes, uint8_t[::1] out, const int64_t[::1] places):
    """Write `value` `sizes[i]` times at `places[i]`."""
    cdef Py_ssize_t count = sizes.shape[0], i
    _check(places, sizes, count, out.shape[0])
    with nogil:
        for i in range(count):
            if sizes[i]:
                memset(&out[places[i]], value, sizes[i])


cdef int _read_all(int file, uint8_t *out, int64_t size, int64_t start) noexcept nogil:
    """Returns 0, an error number, or -1 at the end of the file."""
    cdef int64_t done
    while size:
        done = pread(file, out, min(size, 1 << 30), start)
        if done <= 0:
            return errno if done else -1
        out, size, start = out + done, size - done, start + done
    return 0


cdef void _raise(int status) except *:
    if status:
        raise EOFError if status < 0 else OSError(status, os.strerror(status))


def read_one(int file, int64_t start, int64_t size):
    """One range of an open file, as bytes."""
    cdef bytes content = PyBytes_FromStringAndSize(NULL, size)
    _raise(_read_all(file, content, size, start))
    return content


def read(int file, const int64_t[::1] starts, const int64_t[::1] sizes, uint8_t[::1] out, const int64_t[::1] places):
    """Like `copy`, from an open file. Neighbours that come in order of start are read together."""
    cdef Py_ssize_t count = sizes.shape[0], first = 0, last, i
    cdef int64_t end
    cdef int status = 0
    cdef uint8_t[::1] span = np.empty(SPAN, np.uint8)
    _check(starts, sizes, count, 1LL << 62)
    _check(places, sizes, count, out.shape[0])
    with nogil:
        while first < count and not status:
            last, end = first + 1, starts[first] + sizes[first]
            while (
                sizes[first]
                and last < count
                and starts[first] <= starts[last] <= end + NEAR
                and max(end, starts[last] + sizes[last]) <= starts[first] + SPAN
            ):
                end = max(end, starts[last] + sizes[last])
                last += 1
            if last > first + 1:
                status = _read_all(file, &span[0], end - starts[first], starts[first])
                for i in range(first, last):
                    if sizes[i]:
                        memcpy(&out[places[i]], &span[starts[i] - starts[first]], sizes[i])
            elif sizes[first]:
                status = _read_all(file, &out[places[first]], sizes[first], starts[first])
            first = last
    _raise(status)


def decode_lines(
    const uint8_t[::1] text,
    const uint8_t[::1] table,
    const int64_t[:, ::1] lines,
    const int64_t[::1] sizes,
    uint8_t[::1] out,
    const int64_t[::1] places,
):
    """Write the codes of `sizes[i]` letters of wrapped text at `places[i]`. A non-base has a code over 7.

    A row of `lines` holds where the letters start in `text`, how many are left on that line, the letters per
    line, and the bytes between lines. Returns the first range that holds a non-base, or -1.
    """
    cdef Py_ssize_t count = sizes.shape[0], i, k, wrong = -1
    cdef int64_t at, left, run
    cdef uint8_t seen = 0, code
    cdef uint8_t *target
    cdef const uint8_t *source
    _check(places, sizes, count, out.shape[0])
    if table.shape[0] != 256 or lines.shape[0] != count or lines.shape[1] != 4:
        raise ValueError("the table or the lines have the wrong shape")
    cdef const uint8_t *codes = &table[0]
    with nogil:
        for i in range(count):
            at, run, left = lines[i, 0], lines[i, 1], sizes[i]
            while left:
                run = min(run, left)
                if run <= 0 or not 0 <= at <= text.shape[0] - run:
                    seen = 8
                    break
                source, target = &text[at], &out[places[i] + sizes[i] - left]
                for k in range(run):
                    code = codes[source[k]]
                    target[k] = code
                    seen |= code
                at, left, run = at + run + lines[i, 3], left - run, lines[i, 2]
            if seen > 7:
                wrong = i
                break
    return wrong


cdef class Indexer:
    """Measures FASTA that is fed in blocks, which may end anywhere.

    `records` gains (header, length, offset, letters per line, bytes per line), as in a .fai file. `regular`
    turns false at anything that such an index cannot describe.
    """

    cdef readonly list records
    cdef readonly bint regular
    cdef bytes header
    cdef int64_t position, length, offset, width, stride  # of the file and the current record
    cdef int64_t size, letters  # of the current line
    cdef bint in_header, ended

    def __init__(self):
        self.records, self.regular, self.header = [], True, None

    def feed(self, bytes block):
        """Take the next block. An empty one ends the file."""
        cdef const char *text = block
        cdef const char *found
        cdef Py_ssize_t size = len(block), at = 0, end, last
        while at < size and self.regular:
            found = <const char *>memchr(text + at, c'\n', size - at)
            end = found - text + 1 if found else size
            if not self.size:
                self.in_header = text[at] == c'>'
                if self.in_header:
                    self._end_record()
                    self.header = b""
            last = end
            while last > at and 0 <= text[last - 1] <= c' ':
                last -= 1
            if self.in_header:
                self.header += text[at:end]
                self.regular = len(self.header) < SPAN
            elif last > at:
                self.letters = self.size + last - at
                if (not self.size and text[at] < c'-') or text[at] == c';':
                    self.regular = False
                elif not self.width and memchr(text + at, c' ', last - at):
                    self.regular = False
            self.size += end - at
            self.position += end - at
            if found:
                self._end_line()
            at = end
        if not size:
            self._end_line()
            self._end_record()

    cdef void _end_line(self) noexcept:
        if self.letters:
            if not self.width:
                self.width, self.stride = self.letters, self.size
            self.regular &= self.header is not None and not self.ended and self.letters <= self.width
            self.length += self.letters
        if self.length:
            self.ended = self.letters != self.width or self.size != self.stride
        else:
            self.offset = self.position
        self.size = self.letters = 0

    cdef _end_record(self):
        if self.header is not None:
            self.records.append((self.header[1:].strip(), self.length, self.offset, self.width, self.stride))
        self.length = self.width = self.stride = self.ended = 0
