"""Every window whose integer score reaches a threshold, for many matrices at once.

A matrix strand is a *pattern*. Its loss is how far a window scores below the best possible, and its budget
is the loss that a hit can afford. Two filters bound the loss from below, in bytes scaled so that the budget
is 254 and rounded down, so neither can lose a hit:

- scan_filter.pxi adds table lookups for a vector of positions, one pattern at a time;
- scan_index.pxi looks up each position's 8-mer once, for all the patterns that few 8-mers can satisfy.

What passes is scored exactly. Words hold their first base in the lowest two bits.
"""

cimport cython
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memchr, memcpy, memset

from fastpwm._kernels.simd cimport *

import numpy as np

cdef enum:
    UNKNOWN = 4
    MAX_WIDTH = 256
    MAX_GROUPS = 64
    BLOCK_BITS = 13
    BLOCK = 1 << BLOCK_BITS  # window starts handled together, while their words are in the first-level cache
    PADDED = BLOCK + 1024  # room for the last windows, and for the filter's whole last stride
    BATCH = 2048  # candidates gathered before they are checked
    REJECT = 255

# Rough costs in cycles. They steer choices that change the speed only, never the hits.
cdef double EXACT_CYCLES = 30

cdef object NO_ROWS = np.empty((0, 3), np.int32)


cdef struct Pattern:
    int32_t *tables  # 16 scores for the pair of bases at each multiple of `stride`, padded to fours
    int32_t *distant  # rows of two columns and 16 scores
    int32_t threshold
    uint32_t label
    int16_t width, stride, table_count, distant_count

cdef struct Filter:
    float *losses  # per column and word of `span` bases, with the budget at 254
    uint8_t *tables
    int span, groups
    int offsets[MAX_GROUPS]
    double cycles

cdef struct Site:
    uint32_t key  # the start in the block, above the pattern's label
    int32_t score

cdef struct Block:
    const uint8_t *codes
    Py_ssize_t size  # window starts
    Py_ssize_t available  # codes, which go on past `size`
    bint clean  # no window that starts here is cut short
    uint8_t pairs[PADDED]
    uint8_t words[PADDED]
    uint8_t quads[MAX_WIDTH + PADDED]  # starts MAX_WIDTH early, for the index
    int label_bits
    Site *sites
    Py_ssize_t count, capacity


cdef void *_zeros(size_t size) except NULL:
    cdef void *memory = calloc(size or 1, 1)
    if not memory:
        raise MemoryError
    return memory


cdef inline void _check(Block *block, const Pattern *pattern, Py_ssize_t start) noexcept nogil:
    """Score one window exactly, and keep it if it is a hit. `count` stops at `capacity`."""
    cdef const uint8_t *pairs = block.pairs + start
    cdef const int32_t *table = pattern.tables
    cdef const int32_t *end = table + 16 * pattern.table_count
    cdef Py_ssize_t stride = pattern.stride, i
    cdef int64_t score = 0
    while table < end:
        for i in range(4):
            score += table[16 * i + pairs[i * stride]]
        table += 64
        pairs += 4 * stride
    pairs = block.pairs + start
    for i in range(pattern.distant_count):
        table = pattern.distant + 18 * i
        score += table[2 + (pairs[table[0]] & 3) + 4 * (pairs[table[1]] & 3)]
    if not block.clean and score >= pattern.threshold:
        if start + pattern.width > block.available or memchr(block.codes + start, UNKNOWN, pattern.width):
            return
    block.sites[block.count].key = <uint32_t>start << block.label_bits | pattern.label
    block.sites[block.count].score = <int32_t>score
    block.count += (score >= pattern.threshold) & (block.count < block.capacity)


include "scan_filter.pxi"
include "scan_index.pxi"


cdef inline bint _all_unknown(const uint8_t *codes) noexcept nogil:
    return b_equal(b_load(codes), b_splat(UNKNOWN)) == ALL_LANES


cdef void _load_block(Block *block, Py_ssize_t widest, bint with_quads) noexcept nogil:
    cdef Py_ssize_t needed = block.size + widest - 1, known = min(needed, block.available), i
    cdef Py_ssize_t padded = block.size + widest + max(<Py_ssize_t>STRIDE, 32)
    cdef const uint8_t *codes = block.codes
    cdef uint8_t *pairs = block.pairs
    cdef uint8_t *words = block.words
    cdef uint8_t *quads = block.quads + MAX_WIDTH
    block.clean = known == needed and not memchr(codes, UNKNOWN, known)
    for i in range(known - 1):
        pairs[i] = codes[i] & 3 | (codes[i + 1] & 3) << 2
    memset(pairs + known, 0, padded + 2 - known)
    pairs[known - 1] = codes[known - 1] & 3
    if WORD_BASES > 2:
        for i in range(padded):
            words[i] = (pairs[i] | pairs[i + 2] << 4) & (TABLE_BYTES - 1)
    if with_quads:
        for i in range(padded):
            quads[i] = pairs[i] | pairs[i + 2] << 4


cdef Site *_sort(Site *sites, Site *spare, Py_ssize_t count, int key_bits) noexcept nogil:
    """Sort by key, and return whichever buffer holds the result."""
    cdef uint32_t starts[4][256]
    cdef uint32_t total
    cdef Py_ssize_t i, j, digit
    cdef Site site
    if count <= 32:
        for i in range(1, count):
            site, j = sites[i], i
            while j and sites[j - 1].key > site.key:
                sites[j] = sites[j - 1]
                j -= 1
            sites[j] = site
        return sites
    cdef Py_ssize_t digits = (key_bits + 7) // 8
    memset(starts, 0, digits * sizeof(starts[0]))
    for i in range(count):
        for digit in range(digits):
            starts[digit][sites[i].key >> 8 * digit & 255] += 1
    for digit in range(digits):
        total = 0
        for j in range(256):
            starts[digit][j], total = total, total + starts[digit][j]
        for i in range(count):
            j = sites[i].key >> 8 * digit & 255
            spare[starts[digit][j]] = sites[i]
            starts[digit][j] += 1
        sites, spare = spare, sites
    return sites


@cython.final
cdef class Program:
    """Patterns with labels below `labels`, ready to scan. Add them all before the first scan."""

    cdef Pattern *patterns
    cdef Filter *filters
    cdef Py_ssize_t count, labels, widest
    cdef int label_bits
    cdef Index index

    def __cinit__(self, Py_ssize_t labels):
        self.labels, self.widest = labels, 1
        self.label_bits = int(labels - 1).bit_length()
        if labels < 1 or self.label_bits + BLOCK_BITS > 32:
            raise ValueError(f"cannot scan {labels} patterns at once")
        self.patterns = <Pattern *>_zeros(labels * sizeof(Pattern))
        self.filters = <Filter *>_zeros(labels * sizeof(Filter))

    def __dealloc__(self):
        for i in range(self.count):
            free(self.patterns[i].tables)
            free(self.patterns[i].distant)
            free(self.filters[i].losses)
            free(self.filters[i].tables)
        free(self.patterns)
        free(self.filters)

    def add(
        self,
        Py_ssize_t label,
        const int32_t[:, ::1] scores,
        const int32_t[:, ::1] distant,
        const double[:, ::1] losses,
        int32_t threshold,
        double budget,
    ):
        """Add a pattern. `scores` and `losses` have a row per column, for its base (4 values) or for its
        base and the next (16). No hit may lose more than `budget`."""
        cdef Py_ssize_t width = scores.shape[0], words = scores.shape[1], c, word
        if not (0 < width <= MAX_WIDTH and words in (4, 16) and losses.shape[0] == width and losses.shape[1] == words):
            raise ValueError("scores and losses must both have shape (width, 4) or (width, 16)")
        if not 0 <= label < self.labels or self.count == self.labels or distant.shape[1] != 18:
            raise ValueError("the label or the distant pairs are out of range")
        for c in range(distant.shape[0]):
            if not 0 <= distant[c, 0] < distant[c, 1] < width:
                raise ValueError("a distant pair lies outside the pattern")
        cdef Pattern *pattern = &self.patterns[self.count]
        cdef Filter *filter = &self.filters[self.count]
        self.count += 1
        self.widest = max(self.widest, width)
        pattern.label, pattern.width, pattern.threshold = label, width, threshold
        pattern.stride = 2 if words == 4 else 1
        pattern.table_count = ((width + pattern.stride - 1) // pattern.stride + 3) // 4 * 4
        pattern.tables = <int32_t *>_zeros(16 * pattern.table_count * sizeof(int32_t))
        for c in range(width):
            for word in range(16):
                pattern.tables[c // pattern.stride * 16 + word] += scores[c, word >> c % pattern.stride * 2 & words - 1]
        pattern.distant_count = distant.shape[0]
        if distant.shape[0]:
            pattern.distant = <int32_t *>_zeros(distant.nbytes)
            memcpy(pattern.distant, &distant[0, 0], distant.nbytes)
        filter.span = 1 if words == 4 else 2
        filter.losses = <float *>_zeros((width + 8) * words * sizeof(float))
        for c in range(width):
            for word in range(words):
                filter.losses[c * words + word] = min(losses[c, word] * 254 / max(budget, 1e-3), 256.0)
        _plan_filter(filter, width)

    def build_index(self):
        """Spend some milliseconds now to scan large libraries several times faster, if that pays."""
        cdef Index index = Index()
        if index.build(self.patterns, self.filters, self.count):
            self.index = index
        return self.index is not None

    def scan(self, const uint8_t[::1] codes, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t capacity):
        """Find the hits that start in [start, stop), as rows of start, label and score, in that order.

        Returns at most about `capacity` rows, and the start to go on from: `stop` when all were found.
        """
        if not 0 <= start <= stop <= codes.shape[0] < 2**31:
            raise ValueError("the range lies outside the codes")
        capacity = max(min(capacity, (stop - start) * self.count), self.count) + 1
        cdef Index index = self.index
        cdef Py_ssize_t found = 0, size = BLOCK, i
        cdef Site *ordered
        cdef Block *block = <Block *>malloc(sizeof(Block))
        cdef Site *sites = <Site *>malloc(2 * (capacity + 1) * sizeof(Site))
        cdef int32_t *rows = <int32_t *>malloc(3 * capacity * sizeof(int32_t))
        cdef int32_t[:, ::1] view
        try:
            if not (block and sites and rows):
                raise MemoryError
            memset(block.quads, 0, MAX_WIDTH)
            block.sites, block.label_bits = sites, self.label_bits
            with nogil:
                while start < stop:
                    block.codes, block.available = &codes[start], codes.shape[0] - start
                    block.size, block.count, block.capacity = min(size, stop - start), 0, capacity - found
                    if block.codes[0] == UNKNOWN:
                        start += LANES if block.available >= LANES and _all_unknown(block.codes) else 1
                        start = min(start, stop)
                        continue
                    _load_block(block, self.widest, index is not None)
                    self._scan_block(block, index)
                    if block.count == block.capacity:
                        if found:
                            break
                        size = max(block.size // 4, 1)
                        continue
                    ordered = _sort(sites, sites + capacity + 1, block.count, BLOCK_BITS + self.label_bits)
                    for i in range(block.count):
                        rows[3 * found] = start + (ordered[i].key >> self.label_bits)
                        rows[3 * found + 1] = ordered[i].key & (1u << self.label_bits) - 1
                        rows[3 * found + 2] = ordered[i].score
                        found += 1
                    start += block.size
            if not found:
                return NO_ROWS, start
            view = result = np.empty((found, 3), np.int32)
            memcpy(&view[0, 0], rows, 3 * found * sizeof(int32_t))
            return result, start
        finally:
            free(block)
            free(sites)
            free(rows)

    cdef void _scan_block(self, Block *block, Index index) noexcept nogil:
        cdef Py_ssize_t i, chosen
        if index is not None:
            index.scan(block, self.patterns)
        for i in range(self.count if index is None else index.other_count):
            chosen = i if index is None else index.others[i]
            if block.count < block.capacity:
                _run_filter(block, &self.patterns[chosen], &self.filters[chosen])
