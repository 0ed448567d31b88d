# The 8-mer index. Each pattern has an anchor, its eight most selective adjacent columns, and is listed under
# every 8-mer that stays within budget there. A position then costs one lookup for the whole library, plus a
# check of two 4-mers beside the anchor for each pattern listed.

cdef enum:
    ANCHOR = 8
    BUCKETS = 1 << 2 * ANCHOR
    FLANKS = 2
    MAX_ENTRIES = 1 << 23
    COPY = 16  # entries copied without asking how many a bucket has

cdef double ENTRY_CYCLES = 7
cdef double POSITION_CYCLES = 10

cdef struct Flanks:
    int16_t anchor
    int16_t offsets[FLANKS]  # from the anchor

cdef struct Listing:
    const float *losses
    int span
    Py_ssize_t count, limit
    uint32_t *found  # an 8-mer above its loss


cdef void _list_words(Listing *listing, int bases, uint32_t word, float loss) noexcept nogil:
    """List the 8-mers that extend `word` within budget, stopping at the limit."""
    cdef int words = 1 << 2 * listing.span, column = bases + 1 - listing.span
    cdef uint32_t base, longer
    cdef float total
    for base in range(4):
        longer, total = word | base << 2 * bases, loss
        if column >= 0:
            total += listing.losses[column * words + (longer >> 2 * column)]
        if total >= REJECT or listing.count == listing.limit:
            continue
        if bases + 1 < ANCHOR:
            _list_words(listing, bases + 1, longer, total)
        else:
            listing.found[listing.count] = longer << 8 | <uint32_t>total
            listing.count += 1


@cython.final
cdef class Index:
    cdef uint32_t *buckets  # where each 8-mer's entries start
    cdef int32_t *entries  # a pattern above its loss
    cdef Flanks *flanks
    cdef uint8_t *tables
    cdef Py_ssize_t *others  # the patterns left to the vector filter
    cdef Py_ssize_t other_count, last_anchor

    def __dealloc__(self):
        free(self.buckets)
        free(self.entries)
        free(self.flanks)
        free(self.tables)
        free(self.others)

    cdef bint build(self, const Pattern *patterns, const Filter *filters, Py_ssize_t count) except -1:
        """Index the patterns that gain from it; return whether together they gain enough."""
        cdef double saved = 0, cycles = 0
        cdef Py_ssize_t total = 0, i, j
        for i in range(count):
            cycles += filters[i].cycles
        if cycles < POSITION_CYCLES:
            return False
        cdef uint32_t[::1] found = np.empty(min(MAX_ENTRIES, count * BUCKETS), np.uint32)
        cdef Py_ssize_t[::1] ends = np.zeros(count + 1, np.intp)
        cdef Listing listing
        self.buckets = <uint32_t *>_zeros((BUCKETS + 2) * sizeof(uint32_t))
        self.flanks = <Flanks *>_zeros(count * sizeof(Flanks))
        self.tables = <uint8_t *>_zeros(count * FLANKS * 256)
        self.others = <Py_ssize_t *>_zeros(count * sizeof(Py_ssize_t))
        with nogil:
            for i in range(count):
                listing.found = &found[0] + total
                listing.limit = min(<Py_ssize_t>(BUCKETS * filters[i].cycles / ENTRY_CYCLES), found.shape[0] - total)
                cycles = self._plan(i, patterns[i].width, &filters[i], &listing)
                if listing.count < listing.limit and cycles < filters[i].cycles:
                    saved += filters[i].cycles - cycles
                    total += listing.count
                    self.last_anchor = max(self.last_anchor, self.flanks[i].anchor)
                else:
                    self.others[self.other_count] = i
                    self.other_count += 1
                ends[i + 1] = total
        self.entries = <int32_t *>_zeros((total + COPY) * sizeof(int32_t))
        with nogil:
            for j in range(total):
                self.buckets[(found[j] >> 8) + 2] += 1
            for j in range(BUCKETS):
                self.buckets[j + 2] += self.buckets[j + 1]
            for i in range(count):
                for j in range(ends[i], ends[i + 1]):
                    self.entries[self.buckets[(found[j] >> 8) + 1]] = i << 8 | found[j] & 255
                    self.buckets[(found[j] >> 8) + 1] += 1
        return saved > POSITION_CYCLES

    cdef double _plan(self, Py_ssize_t i, int width, const Filter *filter, Listing *listing) noexcept nogil:
        """Choose one pattern's anchor and flanks and list its 8-mers; return its cost per position."""
        cdef float means[MAX_WIDTH + 8]
        cdef float passing[REJECT]
        cdef int columns = ANCHOR - filter.span + 1, anchor
        cdef Py_ssize_t j
        cdef uint8_t *table
        cdef double share = 1
        _mean_losses(filter, width, means)
        anchor = self.flanks[i].anchor = _most_selective(means, width, columns)
        memset(means + anchor, 0, columns * sizeof(float))
        listing.losses, listing.span, listing.count = filter.losses + (anchor << 2 * filter.span), filter.span, 0
        _list_words(listing, 0, 0, 0)
        memset(passing, 0, sizeof(passing))
        for j in range(listing.count):
            passing[listing.found[j] & 255] += 1.0 / BUCKETS
        for j in range(FLANKS):
            table = self.tables + (i * FLANKS + j) * 256
            self.flanks[i].offsets[j] = _take_group(filter, width, means, 4, table) - anchor
            share = _narrow(passing, table, 256)
        return ENTRY_CYCLES * listing.count / BUCKETS + EXACT_CYCLES * share

    cdef void scan(self, Block *block, const Pattern *patterns) noexcept nogil:
        cdef int32_t entries[BATCH + COPY]
        cdef int32_t places[BATCH + COPY]
        cdef const uint8_t *quads = block.quads + MAX_WIDTH
        cdef const uint32_t *buckets = self.buckets
        cdef const int32_t *listed = self.entries
        cdef const int32_t *source
        cdef Py_ssize_t place, word, left, count = 0, i
        for place in range(block.size + self.last_anchor):
            prefetch(buckets + (quads[place + 24] | quads[place + 28] << 8))
            prefetch(listed + buckets[quads[place + 12] | quads[place + 16] << 8])
            word = quads[place] | quads[place + 4] << 8
            source, left = listed + buckets[word], buckets[word + 1] - buckets[word]
            while True:
                for i in range(0, COPY, 8):
                    i_store(entries + count + i, i_load(source + i))
                    i_store(places + count + i, i_splat(place))
                count += min(left, COPY)
                if count >= BATCH:
                    self._check_batch(block, patterns, entries, places, count)
                    count = 0
                if left <= COPY:
                    break
                source, left = source + COPY, left - COPY
        self._check_batch(block, patterns, entries, places, count)

    cdef void _check_batch(
        self, Block *block, const Pattern *patterns, int32_t *entries, int32_t *places, Py_ssize_t count
    ) noexcept nogil:
        cdef const uint8_t *quads = block.quads + MAX_WIDTH
        cdef const uint8_t *tables = self.tables
        cdef const Flanks *flanks = self.flanks
        cdef Py_ssize_t kept = 0, i, j, pattern, place, loss
        for i in range(count):
            pattern, loss, place = entries[i] >> 8, entries[i] & 255, places[i]
            for j in range(FLANKS):
                loss += tables[(pattern * FLANKS + j) * 256 + quads[place + flanks[pattern].offsets[j]]]
            entries[kept], places[kept] = pattern, place
            kept += loss < REJECT
        for i in range(kept):
            place = places[i] - flanks[entries[i]].anchor
            if <size_t>place < <size_t>block.size:
                _check(block, &patterns[entries[i]], place)
