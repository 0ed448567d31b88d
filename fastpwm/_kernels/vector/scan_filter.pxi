# The vector filter. A group is a word of adjacent columns with a table of its loss; a pattern keeps only as
# many of its most selective groups as pay for themselves.

cdef enum:
    UNROLL = 8
    STRIDE = UNROLL * LANES


cdef void _mean_losses(const Filter *filter, int width, float *means) noexcept nogil:
    cdef int words = 1 << 2 * filter.span, c, word
    for c in range(width + 8):
        means[c] = 0
        for word in range(words):
            means[c] += filter.losses[c * words + word] / words


cdef int _most_selective(const float *means, int width, int columns) noexcept nogil:
    """The start of the run of `columns` with the largest mean loss."""
    cdef int best = 0, start, c
    cdef float highest = -1, total
    for start in range(max(width - columns, 0) + 1):
        total = 0
        for c in range(start, start + columns):
            total += means[c]
        if total > highest:
            best, highest = start, total
    return best


cdef int _take_group(const Filter *filter, int width, float *means, int bases, uint8_t *table) noexcept nogil:
    """Fill the table of the best word of `bases` bases and return its offset.

    A column that is taken gets a mean of 0, so that no other group counts its loss again.
    """
    cdef int columns = bases - filter.span + 1, words = 1 << 2 * filter.span
    cdef int start = _most_selective(means, width, columns), word, c
    cdef float total
    for word in range(1 << 2 * bases):
        total = 0
        for c in range(columns):
            if means[start + c] > 0:
                total += filter.losses[(start + c) * words + (word >> 2 * c & words - 1)]
        table[word] = <uint8_t>min(total, <float>REJECT)
    for c in range(columns):
        means[start + c] = 0
    return start


cdef double _narrow(float *passing, const uint8_t *table, int size) noexcept nogil:
    """Add one table's loss to the distribution of the windows still passing; return their share."""
    cdef float before[REJECT]
    cdef int counts[REJECT + 1]
    cdef int loss, i
    cdef float share, total = 0
    memset(counts, 0, sizeof(counts))
    for i in range(size):
        counts[table[i]] += 1
    memcpy(before, passing, sizeof(before))
    memset(passing, 0, sizeof(before))
    for loss in range(REJECT):
        if counts[loss]:
            share = <float>counts[loss] / size
            for i in range(REJECT - loss):
                passing[loss + i] += share * before[i]
    for i in range(REJECT):
        total += passing[i]
    return total


cdef int _plan_filter(Filter *filter, int width) except -1:
    cdef float means[MAX_WIDTH + 8]
    cdef float passing[REJECT]
    cdef int most = min(width, MAX_GROUPS), group
    cdef double lookups, cycles
    cdef uint8_t *table
    filter.tables = <uint8_t *>_zeros(most * TABLE_BYTES)
    _mean_losses(filter, width, means)
    memset(passing, 0, sizeof(passing))
    passing[0] = 1
    filter.cycles = 1e9
    for group in range(most):
        lookups = (group + 2) * LOOKUP_CYCLES / LANES
        if lookups >= filter.cycles:
            break
        table = filter.tables + group * TABLE_BYTES
        filter.offsets[group] = _take_group(filter, width, means, WORD_BASES, table)
        cycles = lookups + EXACT_CYCLES * _narrow(passing, table, TABLE_BYTES)
        if cycles < filter.cycles:
            filter.groups, filter.cycles = group + 1, cycles
    return 0


cdef void _run_filter(Block *block, const Pattern *pattern, const Filter *filter) noexcept nogil:
    cdef const uint8_t *words = &block.words[0] if WORD_BASES > 2 else &block.pairs[0]
    cdef const uint8_t *source
    cdef vbytes losses[UNROLL]
    cdef vbytes reject = b_splat(REJECT)
    cdef vtable table
    cdef uint64_t masks[(BLOCK >> 6) + 1]
    cdef uint32_t places[(BLOCK >> 6) + 1]
    cdef uint16_t starts[BLOCK + 1]
    cdef uint64_t rejected
    cdef Py_ssize_t start = 0, size = block.size, count = 0, kept = 0, group, i, j
    while start < size:
        table = b_table(filter.tables)
        source = words + start + filter.offsets[0]
        for i in range(UNROLL):
            losses[i] = b_lookup(table, b_load(source + i * LANES))
        for group in range(1, filter.groups):
            table = b_table(filter.tables + group * TABLE_BYTES)
            source = words + start + filter.offsets[group]
            for i in range(UNROLL):
                losses[i] = b_add_saturating(losses[i], b_lookup(table, b_load(source + i * LANES)))
        for i in range(STRIDE // 64):
            rejected = 0
            for j in range(64 // LANES):
                rejected |= b_equal(losses[i * (64 // LANES) + j], reject) << j * LANES
            masks[count], places[count] = ~rejected, start + 64 * i
            count += ~rejected != 0
        start += STRIDE
    # Most masks have one bit, so staying on a mask is a sum and not a branch that would be mispredicted.
    i = 0
    while i < count:
        starts[kept] = places[i] + lowest_bit(masks[i])
        kept += starts[kept] < size
        masks[i] &= masks[i] - 1
        i += masks[i] == 0
    for i in range(kept):
        _check(block, pattern, starts[i])
