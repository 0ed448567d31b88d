# What each window of a piece adds to its sequence's sum, and the slope of that against the window's ln weight.
#
# Weights are float32 products. A piece whose sum is too small to trust that range is redone: coarse integer
# scores pick out the windows that matter, and those are weighed in float64 against a scale of their own.

cpdef enum Response:
    BOLTZMANN  # the weight x itself
    FERMI_DIRAC  # x / (1 + x)
    EXCLUSIVE  # the chance that a window is bound on at least one strand, shared between the two

cdef enum:
    COARSE = 1024  # integer steps per kT
    MARGIN = 2 * MAX_WIDTH + 8  # zeros around a piece's values, for the Jacobian

cdef double NEGLIGIBLE = 25  # kT below the best window of a piece
cdef double SATURATED = 30  # past this ln weight a site is as good as always bound; below minus it, linear
cdef double HEADROOM = 2.0**64
cdef double TRUSTED = 2.0**-94  # 2^32 times the smallest normal float32

cdef float KEEP[16]
KEEP[:] = [1] * 8 + [0] * 8


@cython.final
cdef class Losses:
    """A matrix as energies of 0 or more, in kT: `terms` per strand, column and word, and distant pairs."""

    cdef const double[::1] exact  # the terms, then the distant pairs
    cdef float[::1] factors
    cdef int32_t[::1] coarse
    cdef const int32_t[:, :, ::1] columns
    cdef Shape shape
    cdef Py_ssize_t size  # of the terms
    cdef bint steep  # a table row may underflow

    def __init__(self, terms, columns, distant):
        self.columns = columns
        self.shape = _shape(terms, self.columns, distant)
        self.size = terms.size
        self.exact = np.concatenate([terms.ravel(), distant.ravel(), [0.0]])
        self.factors = np.empty(self.exact.shape[0], np.float32)
        self.coarse = np.empty(self.exact.shape[0], np.int32)
        cdef Py_ssize_t i
        for i in range(self.exact.shape[0]):
            if not self.exact[i] >= 0:
                raise ValueError("losses must be 0 or more")
            self.factors[i] = exp(-self.exact[i])
            self.coarse[i] = <int32_t>max(-self.exact[i] * COARSE, <double>FLOOR)
            self.steep |= 87 / 4.0 < self.exact[i] < INFINITY


cdef inline vfloats _tile(const float *tables, const uint16_t *words, Py_ssize_t rows, int groups) noexcept nogil:
    cdef vfloats tile = f_load(tables + words[0])
    cdef Py_ssize_t group
    for group in range(1, groups):
        tile = f_mul(tile, f_load(tables + 8 * group * rows + words[group]))
    return tile


cdef inline vfloats _last_lanes(Py_ssize_t windows) noexcept nogil:
    """1 in the lanes of a piece's last tile that hold windows, and 0 in the rest."""
    return f_load(KEEP + 2 * (-windows & 3))


cdef inline vfloats _multiply_rows(
    const float *tables, const uint16_t *words, Py_ssize_t rows, int groups, Py_ssize_t windows, float *out, bint keep
) noexcept nogil:
    """Return the sum of the tiles' weights, with 0 past the last window. With `keep`, write them too."""
    cdef vfloats total = f_splat(0), tile
    cdef Py_ssize_t last = (windows - 1) >> 2, t
    for t in range(last):
        tile = _tile(tables, words + t, rows, groups)
        total = f_add(total, tile)
        if keep:
            f_store(out + 8 * t, tile)
    tile = f_mul(_tile(tables, words + last, rows, groups), _last_lanes(windows))
    if keep:
        f_store(out + 8 * last, tile)
    return f_add(total, tile)


@cython.final
@cython.internal
cdef class Weigher:
    """Works through the pieces of one layout with one matrix, for one thread."""

    cdef Layout layout
    cdef Losses losses
    cdef Shape shape
    cdef Response response
    cdef double log_scale, trusted, usual_shift
    cdef const float[:, ::1] priors
    cdef bint weighted, shared, plain, has_coarse
    cdef float *tables
    cdef int32_t *coarse_tables
    cdef void *memory

    # The current piece. Its true values are those here times e^shift.
    cdef const uint16_t *words
    cdef const uint8_t *codes
    cdef const float *prior
    cdef Py_ssize_t windows, tiles
    cdef double shift
    cdef float *values  # before the priors
    cdef float *slopes  # after the priors
    cdef float value_buffer[MARGIN + 2 * PIECE + MARGIN]
    cdef float slope_buffer[MARGIN + 2 * PIECE + MARGIN]

    def __cinit__(self, Layout layout, tuple weighing):
        """`weighing` is (losses, response, ln weight of a site that loses nothing, priors, whether the
        priors are by position in a segment instead of in the layout, the largest prior)."""
        cdef double largest, scale
        cdef Py_ssize_t i, needed = 0
        self.layout = layout
        self.losses, self.response, self.log_scale, priors, self.shared, largest = weighing
        self.shape, self.weighted = self.losses.shape, priors is not None
        if self.weighted:
            self.priors = priors
            for i in range(layout.count):
                if _windows(&layout.pieces[i], &self.shape) > 0:
                    needed = max(needed, self._origin(&layout.pieces[i]) + _windows(&layout.pieces[i], &self.shape) + 3)
            if self.priors.shape[1] != 2 or self.priors.shape[0] < needed:
                raise ValueError("priors must have two columns, and three rows past the last window")
        if self.log_scale < -SATURATED:
            self.response = BOLTZMANN
        self.plain = self.response == BOLTZMANN and not (self.weighted or self.shape.distant)
        largest = max(largest, 1.0)
        if self.response == BOLTZMANN:
            scale = HEADROOM / largest
            self.usual_shift = self.log_scale - log(scale)
        else:
            scale = exp(min(self.log_scale, SATURATED))
        self.trusted = TRUSTED * largest * (max(scale, 1.0) if self.losses.steep or self.shape.distant else 1)
        if self.response != BOLTZMANN and self.log_scale > SATURATED:
            self.trusted = INFINITY
        i = 8 * self.shape.groups * self.shape.rows
        self.memory = malloc(2 * i * sizeof(float) + 64)
        if not self.memory:
            raise MemoryError
        self.tables = <float *>(<size_t>self.memory + 63 & ~<size_t>63)
        self.coarse_tables = <int32_t *>(self.tables + i)
        self.values = self.value_buffer + MARGIN
        with nogil:
            _fill_tables(self.tables, &self.losses.factors[0], &self.shape, <float>scale)

    def __dealloc__(self):
        free(self.memory)

    cdef inline Py_ssize_t _origin(self, const Piece *piece) noexcept nogil:
        """The row of the priors for a piece's first window."""
        return piece.start - (self.layout.bounds[piece.segment] if self.shared else 0)

    cdef inline bint enter(self, const Piece *piece) noexcept nogil:
        """Make `piece` the current one, and return whether it has windows."""
        self.windows = _windows(piece, &self.shape)
        self.tiles, self.shift = (self.windows + 3) >> 2, self.usual_shift
        self.words, self.codes = self.layout._words(piece, &self.shape), &self.layout.codes[piece.start]
        return self.windows > 0

    cdef inline bint is_product(self, double total, double shift) noexcept nogil:
        """Whether a segment with this sum has the products of rows as its slopes, with no risk of underflow."""
        return self.plain and shift == self.usual_shift and total >= 2.0**32 * self.trusted

    cdef inline float weigh(self, const Piece *piece, bint keep) noexcept nogil:
        """Make `piece` the current one, and return its sum: 0 if nothing in it can bind.

        A plain weigher may leave out `keep`, and then has no values or slopes.
        """
        if not self.enter(piece):
            return 0
        cdef const Shape *shape = &self.shape
        cdef Py_ssize_t windows = self.windows
        cdef vfloats odds
        self.slopes = self.values
        if shape.groups == 3:
            odds = _multiply_rows(self.tables, self.words, shape.rows, 3, windows, self.values, keep)
        elif shape.groups == 4:
            odds = _multiply_rows(self.tables, self.words, shape.rows, 4, windows, self.values, keep)
        elif shape.groups == 5:
            odds = _multiply_rows(self.tables, self.words, shape.rows, 5, windows, self.values, keep)
        elif shape.groups == 6:
            odds = _multiply_rows(self.tables, self.words, shape.rows, 6, windows, self.values, keep)
        else:
            odds = _multiply_rows(self.tables, self.words, shape.rows, shape.groups, windows, self.values, keep)
        cdef float total
        if not self.plain:
            if self.weighted:
                self.prior = &self.priors[self._origin(piece), 0]
            if shape.distant:
                self._apply_distant()
            total = self._respond(self.response)
        else:
            total = f_sum(odds)
        return total if total >= self.trusted else self._weigh_exactly()

    cdef void _apply_distant(self) noexcept nogil:
        cdef const float *factors = &self.losses.factors[self.losses.size]
        cdef Py_ssize_t slot
        cdef int pair
        for pair in range(self.shape.distant):
            for slot in range(2 * self.windows):
                self.values[slot] *= factors[_distant_word(&self.shape, self.codes, pair, slot)]

    cdef inline float _respond(self, Response response) noexcept nogil:
        """Turn the weights in `values` into values and slopes, and return the sum."""
        cdef vfloats one = f_splat(1), half = f_splat(0.5), total = f_splat(0), value, slope, vacant, prior
        cdef float *values = self.values
        cdef float *slopes = self.slope_buffer + MARGIN
        cdef const float *priors = self.prior if self.weighted else NULL
        cdef Py_ssize_t t
        for t in range(self.tiles):
            value = slope = f_load(values + 8 * t)
            if response != BOLTZMANN:
                vacant = f_div(one, f_add(one, value))
                value = f_mul(value, vacant)
                slope = f_mul(value, vacant)
                if response == EXCLUSIVE:
                    vacant = f_swap_pairs(vacant)
                    value = f_mul(value, f_mul(half, f_add(one, vacant)))
                    slope = f_mul(slope, vacant)
                f_store(values + 8 * t, value)
            if priors:
                prior = f_load(priors + 8 * t)
                value, slope = f_mul(value, prior), f_mul(slope, prior)
            f_store(slopes + 8 * t, slope)
            total = f_add(total, value)
        self.slopes = slopes
        return f_sum(total)

    cdef double _log_weight(self, Py_ssize_t slot) noexcept nogil:
        cdef const Shape *shape = &self.shape
        cdef const double *terms = &self.losses.exact[(slot & 1) * shape.width * shape.words]
        cdef const uint8_t *codes = self.codes + (slot >> 1)
        cdef double total = self.log_scale
        cdef int c, word
        for c in range(shape.width):
            word = codes[c] & 3
            if shape.span == 2 and c + 1 < shape.width:
                word += 4 * (codes[c + 1] & 3)
            total -= terms[c * shape.words + word]
        for c in range(shape.distant):
            total -= self.losses.exact[self.losses.size + _distant_word(shape, self.codes, c, slot)]
        return total

    cdef float _weigh_exactly(self) noexcept nogil:
        cdef int32_t scores[2 * PIECE + 8]
        cdef double logs[2 * PIECE]
        cdef int16_t slots[2 * PIECE]
        cdef const int32_t *coarse = &self.losses.coarse[0]
        cdef Py_ssize_t slot, t, count = 0
        cdef double key, highest = -INFINITY
        cdef unsigned above
        if not self.has_coarse:
            _fill_tables(self.coarse_tables, coarse, &self.shape, <int32_t>0)
            self.has_coarse = True
        cdef double top = _score_piece(
            &self.shape, self.coarse_tables, coarse + self.losses.size, self.words, self.codes, self.windows, scores
        )
        cdef double ceiling = INFINITY if self.response == BOLTZMANN else -self.log_scale * COARSE
        top = min(top, ceiling)
        if self.weighted:
            top = FLOOR
            for slot in range(2 * self.windows):
                key = FLOOR
                if self.prior[slot] > 0 and scores[slot] > FLOOR:
                    key = max(min(<double>scores[slot], ceiling) + log(self.prior[slot]) * COARSE, key)
                scores[slot], top = <int32_t>key, max(top, key)
        cdef vints cutoff = i_splat(<int32_t>max(top - NEGLIGIBLE * COARSE, <double>FLOOR))
        for t in range(self.tiles):
            above = i_greater(i_load(scores + 8 * t), cutoff)
            while above:
                slots[count] = 8 * t + lowest_bit(above)
                logs[count] = self._log_weight(slots[count])
                highest = max(highest, logs[count])
                count += 1
                above &= above - 1
        if not count:
            return 0
        cdef Response response = BOLTZMANN if highest < -SATURATED else self.response
        self.shift = highest if response == BOLTZMANN else 0
        memset(self.values, 0, 8 * self.tiles * sizeof(float))
        for t in range(count):
            self.values[slots[t]] = exp(min(logs[t] - self.shift, SATURATED))
        return self._respond(response)

    cdef inline float share(self, Py_ssize_t segment, const double *sums, const double *shifts) noexcept nogil:
        """The factor that turns the current piece's values into shares of their segment's sum."""
        if self.shift == shifts[segment]:
            return 1 / sums[segment]
        return exp(self.shift - shifts[segment]) / sums[segment]
