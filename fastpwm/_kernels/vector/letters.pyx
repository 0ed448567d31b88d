"""Letters to base codes: A, C, G and T (or U) are 0 to 3, and any other nucleotide letter is UNKNOWN.

A stream of codes has one UNKNOWN after every record, so that no window spans two records.
"""

from cpython.bytes cimport PyBytes_AsStringAndSize
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from fastpwm._kernels.simd cimport *

import numpy as np

cdef enum:
    UNKNOWN = 4
    NOT_A_BASE = 8


class BadText(ValueError):
    """args: what is wrong (a keyword), the record or line, the offset in the record, the byte found."""


cdef struct Alphabet:
    uint8_t code[256]
    # The low four bits tell A, C, G, T, U and N apart, so one lookup codes a vector and another checks it.
    uint8_t nibble_code[TABLE_BYTES]
    uint8_t nibble_letter[TABLE_BYTES]
    uint8_t case_mask


cdef void _fill_alphabet(Alphabet *alphabet, bint mask_lowercase):
    cdef uint8_t letter
    memset(alphabet.code, NOT_A_BASE, 256)
    for letter in b"RYSWKMBDHVXryswkmbdhvx.-":
        alphabet.code[letter] = UNKNOWN
    for letter in range(16):
        alphabet.nibble_letter[letter] = letter ^ 1  # matches no byte that has this nibble
    for letter, code in zip(b"ACGTUN", (0, 1, 2, 3, 3, UNKNOWN)):
        alphabet.code[letter] = alphabet.nibble_code[letter & 15] = code
        alphabet.code[letter | 0x20] = UNKNOWN if mask_lowercase else code
        alphabet.nibble_letter[letter & 15] = letter
    alphabet.case_mask = 0xFF if mask_lowercase else 0xDF


cdef Alphabet ALPHABETS[2]
_fill_alphabet(&ALPHABETS[0], False)
_fill_alphabet(&ALPHABETS[1], True)


def code_table(bint mask_lowercase):
    """The code of each byte, for `bytes.translate`. A byte that is no nucleotide letter has the code 8."""
    return ALPHABETS[mask_lowercase].code[:256]


cdef inline Py_ssize_t _encode(
    const Alphabet *alphabet, const uint8_t *text, Py_ssize_t size, uint8_t *out
) noexcept nogil:
    """Code the leading nucleotide letters of `text` and return their number. May write `size` bytes."""
    cdef vtable codes = b_table(alphabet.nibble_code), letters = b_table(alphabet.nibble_letter)
    cdef vbytes low = b_splat(15), case_mask = b_splat(alphabet.case_mask), found, nibbles
    cdef uint64_t others
    cdef Py_ssize_t i = 0
    while i + LANES <= size:
        found = b_load(text + i)
        nibbles = b_and(found, low)
        b_store(out + i, b_lookup(codes, nibbles))
        others = b_equal(b_lookup(letters, nibbles), b_and(found, case_mask)) ^ ALL_LANES
        if not others:
            i += LANES
            continue
        i += lowest_bit(others)
        if alphabet.code[text[i]] == NOT_A_BASE:
            return i
        while i < size and alphabet.code[text[i]] == UNKNOWN:
            out[i] = UNKNOWN
            i += 1
    while i < size and alphabet.code[text[i]] != NOT_A_BASE:
        out[i] = alphabet.code[text[i]]
        i += 1
    return i


cdef inline const uint8_t *_text(record, Py_ssize_t *size) except NULL:
    """The bytes of a str or bytes, without a copy for ASCII, and without the blanks at their end."""
    cdef char *text
    if isinstance(record, str):
        text = <char *>PyUnicode_AsUTF8AndSize(record, size)
    else:
        PyBytes_AsStringAndSize(record, &text, size)
    while size[0] and (text[size[0] - 1] == c' ' or c'\t' <= text[size[0] - 1] <= c'\r'):
        size[0] -= 1
    return <const uint8_t *>text


def encode_records(list records, Py_ssize_t record, Py_ssize_t offset, Py_ssize_t limit, bint mask_lowercase):
    """Code about `limit` letters of a list of str or bytes, from `offset` in `records[record]`.

    Returns the codes, where in them records start, and the record and offset to go on from.
    """
    cdef const Alphabet *alphabet = &ALPHABETS[mask_lowercase]
    cdef const uint8_t *text
    cdef Py_ssize_t size, take, done, total = -offset, last = record, filled = 0, count = 0
    while last < len(records) and total <= limit:
        _text(records[last], &size)
        total += size + 1
        last += 1
    total = min(total, limit + 1)
    codes, starts = np.empty(total, np.uint8), np.empty(last - record, np.int64)
    cdef uint8_t[::1] code_view = codes
    cdef int64_t[::1] start_view = starts
    while record < last and filled < total:
        item = records[record]
        text = _text(item, &size)
        if offset == 0:
            start_view[count] = filled
            count += 1
        take = min(size - offset, total - filled)
        if take > 4096:
            with nogil:
                done = _encode(alphabet, text + offset, take, &code_view[filled])
        else:
            done = _encode(alphabet, text + offset, take, &code_view[filled])
        if done < take:
            raise BadText("letter", record, offset + done, text[offset + done])
        filled += take
        offset += take
        if filled < total:
            code_view[filled] = UNKNOWN
            filled += 1
            record += 1
            offset = 0
    return codes, starts[:count], record, offset


def count_words(const uint8_t[::1] codes, Py_ssize_t stop, int length):
    """Count the words that start before `stop` and hold no UNKNOWN; the first base is the highest digit."""
    if not (1 <= length <= 12 and 0 <= stop <= codes.shape[0]):
        raise ValueError("length or stop is out of range")
    counts = np.zeros(4**<object>length, np.int64)
    cdef int64_t[::1] view = counts
    cdef Py_ssize_t i, run = 0, word = 0, mask = view.shape[0] - 1, start, base
    cdef uint8_t found
    with nogil:
        if length == 1:
            # Short spans let the compiler count in byte lanes.
            start = 0
            while start + 192 <= stop:
                for base in range(4):
                    found = 0
                    for i in range(192):
                        found += codes[start + i] == <uint8_t>base
                    view[base] += found
                start += 192
        else:
            start = 0
        for i in range(start, min(stop + length - 1, codes.shape[0])):
            run = run + 1 if codes[i] < UNKNOWN else 0
            word = (word << 2 | codes[i] & 3) & mask
            view[word] += run >= length
    return counts


include "letters_parser.pxi"
