# Sums over each segment's windows, and their derivatives. A segment's sum is sums[i] * e^shifts[i].
#
# A *feature* is a strand, column and word of a matrix, in the order of its terms; then the same for distant pairs.


def partition_sums(Layout layout, tuple weighing, double[::1] sums, double[::1] shifts):
    """Write each segment's sum. Returns whether all the shifts are equal."""
    if not sums.shape[0] == shifts.shape[0] == layout.segments:
        raise ValueError("sums and shifts must have one value per segment")
    cdef Weigher weigher = Weigher(layout, weighing)
    cdef Py_ssize_t i, segment
    cdef const Piece *piece
    cdef double part
    cdef bint usual = True
    cdef uint64_t mode
    with nogil:
        mode = flush_subnormals()
        for i in range(layout.segments):
            sums[i], shifts[i] = 0, weigher.usual_shift
        for i in range(layout.count):
            piece, segment = &layout.pieces[i], layout.pieces[i].segment
            # Two calls, so that each is compiled with a constant `keep`.
            part = weigher.weigh(piece, False) if weigher.plain else weigher.weigh(piece, True)
            if part == 0:
                continue
            if weigher.shift != shifts[segment]:
                usual = False
                if sums[segment] and weigher.shift < shifts[segment]:
                    part *= exp(weigher.shift - shifts[segment])
                else:
                    sums[segment] *= exp(min(shifts[segment] - weigher.shift, 0.0))
                    shifts[segment] = weigher.shift
            sums[segment] += part
        restore_subnormals(mode)
    return usual


cdef void _check_sums(Layout layout, const double[::1] sums, const double[::1] shifts) except *:
    if not sums.shape[0] == shifts.shape[0] == layout.segments > 0:
        raise ValueError("sums and shifts must have one value per segment")


def window_shares(Layout layout, tuple weighing, const double[::1] sums, const double[::1] shifts, float[:, ::1] out):
    """Write each valid window's share of its segment's sum, by start and strand. The rest of `out` is kept."""
    _check_sums(layout, sums, shifts)
    if out.shape[0] < layout.bounds[layout.segments] or out.shape[1] != 2:
        raise ValueError("out must have a row per start and two columns")
    cdef Weigher weigher = Weigher(layout, weighing)
    cdef const Piece *piece
    cdef float *target
    cdef float share
    cdef Py_ssize_t i, slot
    cdef uint64_t mode
    with nogil:
        mode = flush_subnormals()
        for i in range(layout.count):
            piece = &layout.pieces[i]
            if weigher.weigh(piece, True) == 0:
                continue
            share, target = weigher.share(piece.segment, &sums[0], &shifts[0]), &out[piece.start, 0]
            if weigher.weighted:
                for slot in range(2 * weigher.windows):
                    weigher.values[slot] *= weigher.prior[slot]
            for slot in range(2 * weigher.windows):
                target[slot] = weigher.values[slot] * share
        restore_subnormals(mode)


cdef inline void _scatter_tile(
    float *tables, const uint16_t *words, Py_ssize_t rows, int groups, vfloats tile
) noexcept nogil:
    cdef float *row
    cdef Py_ssize_t group
    for group in range(groups):
        row = tables + 8 * group * rows + words[group]
        f_store(row, f_add(f_load(row), tile))


cdef inline void _scatter_rows(
    float *tables, Weigher weigher, Py_ssize_t rows, int groups, float by, bint weighed
) noexcept nogil:
    """Add the current piece's slopes, times `by`, to its words' rows. Unless `weighed`, make them on the way."""
    cdef const uint16_t *words = weigher.words
    cdef const float *source = weigher.slopes if weighed else weigher.tables
    cdef vfloats factor = f_splat(by)
    cdef Py_ssize_t last = weigher.tiles - 1, t
    if weighed:
        for t in range(last + 1):
            _scatter_tile(tables, words + t, rows, groups, f_mul(f_load(source + 8 * t), factor))
        return
    for t in range(last):
        _scatter_tile(tables, words + t, rows, groups, f_mul(_tile(source, words + t, rows, groups), factor))
    factor = f_mul(factor, _last_lanes(weigher.windows))
    _scatter_tile(tables, words + last, rows, groups, f_mul(_tile(source, words + last, rows, groups), factor))


cdef void _drain_tables(float *tables, const Shape *shape, double *features) noexcept nogil:
    """Undo `_fill_tables`: move each row's total to the features that it was built from, leaving zeros."""
    cdef float parts[16][8]
    cdef float *rows
    cdef float *shorter
    cdef vfloats total
    cdef int group, base, word, slot, column, known, row
    for group in range(shape.groups):
        rows, known = tables + 8 * group * shape.rows, shape.rows
        for base in range(3, -1, -1):
            known //= 4
            for word in range(shape.words):
                total = f_splat(0)
                for row in range(word << 2 * base, word + 1 << 2 * base):
                    total = f_add(total, f_load(rows + 8 * row))
                f_store(parts[word], total)
            for row in range(known, 4 * known):
                shorter = rows + 8 * (row & known - 1)
                f_store(shorter, f_add(f_load(shorter), f_load(rows + 8 * row)))
            for slot in range(8):
                column = 4 * group + base - (slot >> 1)
                if 0 <= column < shape.width:
                    for word in range(shape.words):
                        features[((slot & 1) * shape.width + column) * shape.words + word] += parts[word][slot]
        memset(rows, 0, 8 * shape.rows * sizeof(float))


cdef inline void _count_distant(Weigher weigher, double factor, double *features) noexcept nogil:
    cdef Py_ssize_t slot
    cdef int pair
    for pair in range(weigher.shape.distant):
        for slot in range(2 * weigher.windows):
            features[_distant_word(&weigher.shape, weigher.codes, pair, slot)] += factor * weigher.slopes[slot]


def gradient(
    Layout layout,
    tuple weighing,
    const double[::1] sums,
    const double[::1] shifts,
    const double[::1] coefficients,
    bint of_priors,
):
    """The slope of sum(coefficients * ln sums) against each feature's ln weight, and optionally each prior.

    Coefficients should be at most about 1 in size, as they pass through float32.
    """
    _check_sums(layout, sums, shifts)
    _check_sums(layout, sums, coefficients)
    cdef Weigher weigher = Weigher(layout, weighing)
    cdef const Shape *shape = &weigher.shape
    features = np.zeros(weigher.losses.exact.shape[0])
    priors = np.zeros((weigher.priors.shape[0] if of_priors and weigher.weighted else 0, 2))
    cdef double[::1] feature_view = features
    cdef double[:, ::1] prior_view = priors
    cdef float[::1] table_view = np.zeros(8 * shape.groups * shape.rows + 16, np.float32)
    cdef float *tables = <float *>(<size_t>&table_view[0] + 63 & ~<size_t>63)
    cdef const Piece *piece
    cdef double *prior
    cdef float factor
    cdef bint weighed
    cdef Py_ssize_t i, slot, pending = 0
    cdef uint64_t mode
    with nogil:
        mode = flush_subnormals()
        for i in range(layout.count):
            piece = &layout.pieces[i]
            if coefficients[piece.segment] == 0:
                continue
            weighed = not weigher.is_product(sums[piece.segment], shifts[piece.segment])
            if not (weigher.weigh(piece, True) != 0 if weighed else weigher.enter(piece)):
                continue
            factor = coefficients[piece.segment] * weigher.share(piece.segment, &sums[0], &shifts[0])
            if shape.groups == 3:
                _scatter_rows(tables, weigher, shape.rows, 3, factor, weighed)
            elif shape.groups == 4:
                _scatter_rows(tables, weigher, shape.rows, 4, factor, weighed)
            elif shape.groups == 5:
                _scatter_rows(tables, weigher, shape.rows, 5, factor, weighed)
            else:
                _scatter_rows(tables, weigher, shape.rows, shape.groups, factor, weighed)
            _count_distant(weigher, factor, &feature_view[weigher.losses.size])
            if prior_view.shape[0]:
                prior = &prior_view[weigher._origin(piece), 0]
                for slot in range(2 * weigher.windows):
                    prior[slot] += factor * weigher.values[slot]
            # Move to float64 before a float32 row has taken enough additions to lose precision.
            pending += weigher.tiles
            if pending > 16 * shape.rows:
                _drain_tables(tables, shape, &feature_view[0])
                pending = 0
        _drain_tables(tables, shape, &feature_view[0])
        restore_subnormals(mode)
    return features[:len(features) - 1], priors


def jacobian(
    Layout layout,
    tuple weighing,
    const double[::1] sums,
    const double[::1] shifts,
    const int32_t[:, ::1] routes,
    float[:, ::1] out,
):
    """For each (feature, parameter) in `routes`, add the slope of each segment's ln sum against the feature's
    ln weight to out[segment, parameter]."""
    _check_sums(layout, sums, shifts)
    cdef Weigher weigher = Weigher(layout, weighing)
    cdef const Shape *shape = &weigher.shape
    cdef Py_ssize_t size = weigher.losses.size, count = routes.shape[0], i, k, slot, position, feature, last
    # Per word, a row of totals with the columns reversed: one vector load then covers the windows that have a
    # base in successive columns. Distant pairs follow.
    cdef Py_ssize_t stride = (2 * shape.width + 7) & ~7, rows = stride * shape.words, paired = 32 * shape.distant
    cdef float[::1] totals = np.empty(rows + paired, np.float32)
    cdef double[::1] distant = np.empty(paired + 1)
    cdef int32_t[::1] sources = np.empty(count, np.int32)
    if out.shape[0] != layout.segments or routes.shape[1] != 2:
        raise ValueError("out must have one row per segment, and routes two columns")
    for k in range(count):
        feature = routes[k, 0]
        if not (0 <= feature < size + paired and 0 <= routes[k, 1] < out.shape[1]):
            raise ValueError("a route is out of range")
        position = feature // shape.words
        slot = 2 * (shape.width - 1 - position % shape.width) + position // shape.width
        sources[k] = feature % shape.words * stride + slot if feature < size else rows + feature - size
    cdef const Piece *piece
    cdef const float *slopes
    cdef const uint8_t *codes
    cdef float *row
    cdef float share
    cdef uint64_t mode
    with nogil:
        mode = flush_subnormals()
        for i in range(layout.count):
            piece = &layout.pieces[i]
            if weigher.weigh(piece, True) == 0:
                continue
            memset(&totals[0], 0, rows * sizeof(float))
            memset(weigher.slopes + 8 * weigher.tiles, 0, (stride + 8) * sizeof(float))
            slopes, codes = weigher.slopes - 2 * (shape.width - 1), weigher.codes
            last = weigher.windows + shape.width - 2
            for position in range(last + 1):
                k = codes[position] & 3
                if shape.span == 2 and position < last:
                    k += 4 * (codes[position + 1] & 3)
                row = &totals[k * stride]
                for slot in range(0, stride, 8):
                    f_store(row + slot, f_add(f_load(row + slot), f_load(slopes + 2 * position + slot)))
            if paired:
                memset(&distant[0], 0, paired * sizeof(double))
                _count_distant(weigher, 1, &distant[0])
                for k in range(paired):
                    totals[rows + k] = distant[k]
            share, row = weigher.share(piece.segment, &sums[0], &shifts[0]), &out[piece.segment, 0]
            for k in range(count):
                row[routes[k, 1]] += share * totals[sources[k]]
        restore_subnormals(mode)
