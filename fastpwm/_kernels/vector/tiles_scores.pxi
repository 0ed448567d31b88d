# Exact integer scores of all windows.

@cython.final
cdef class Scores:
    """A matrix of integer scores. Totals below `lowest` are sites that the matrix rules out."""

    cdef const int32_t[:, :, ::1] terms, columns, distant
    cdef Shape shape
    cdef int32_t lowest

    def __init__(self, terms, columns, distant, int32_t lowest):
        self.terms, self.columns, self.distant, self.lowest = terms, columns, distant, lowest
        self.shape = _shape(terms, self.columns, distant)

    cdef int32_t[::1] _tables(self):
        cdef int32_t[::1] tables = np.empty(8 * self.shape.groups * self.shape.rows, np.int32)
        _fill_tables(&tables[0], &self.terms[0, 0, 0], &self.shape, <int32_t>0)
        return tables

    cdef inline int32_t _score(
        self, Layout layout, const Piece *piece, const int32_t *tables, Py_ssize_t windows, int32_t *out
    ) noexcept nogil:
        cdef const int32_t *distant = &self.distant[0, 0, 0] if self.shape.distant else NULL
        cdef const uint16_t *words = layout._words(piece, &self.shape)
        return _score_piece(&self.shape, tables, distant, words, &layout.codes[piece.start], windows, out)

    def dense(self, Layout layout, float unit, float[:, ::1] out):
        """Write score * unit for each start and strand, or minus infinity where there is no valid window."""
        if out.shape[1] != 2:
            raise ValueError("out must have two columns")
        if not out.shape[0]:
            return
        cdef int32_t[::1] tables = self._tables()
        cdef int32_t scores[2 * PIECE + 8]
        cdef int32_t lowest = self.lowest
        cdef const Piece *piece
        cdef float *target = &out[0, 0]
        cdef Py_ssize_t i, slot, windows, done = 0
        with nogil:
            for i in range(layout.count):
                piece = &layout.pieces[i]
                windows = min(_windows(piece, &self.shape), out.shape[0] - piece.start)
                if windows <= 0:
                    continue
                self._score(layout, piece, &tables[0], windows, scores)
                for slot in range(done, 2 * piece.start):
                    target[slot] = -INFINITY
                done = 2 * piece.start
                for slot in range(2 * windows):
                    target[done + slot] = scores[slot] * unit + (0 if scores[slot] >= lowest else <float>-INFINITY)
                done += 2 * windows
            for slot in range(done, 2 * out.shape[0]):
                target[slot] = -INFINITY

    def best(self, Layout layout, int32_t[::1] score, int64_t[::1] place, const int64_t[::1] near=None):
        """Write each segment's highest score, and its place: 2 * (start in the segment) + strand, or -1 with
        no valid window. Among equals it is the first, or the one whose middle is nearest to `near`."""
        cdef bint first = near is None
        if not score.shape[0] == place.shape[0] == layout.segments or not (first or near.shape[0] == layout.segments):
            raise ValueError("score, place and near must have one value per segment")
        cdef int32_t[::1] tables = self._tables()
        cdef int32_t scores[2 * PIECE + 8]
        cdef const Piece *piece
        cdef Py_ssize_t i, slot, windows, segment
        cdef int64_t found, target
        cdef int32_t top
        cdef unsigned tied
        with nogil:
            for i in range(layout.segments):
                score[i], place[i] = self.lowest - 1, -1
            for i in range(layout.count):
                piece = &layout.pieces[i]
                windows, segment = _windows(piece, &self.shape), piece.segment
                if windows <= 0:
                    continue
                top = self._score(layout, piece, &tables[0], windows, scores)
                if top < max(score[segment] + first, self.lowest):
                    continue
                target, slot = 0 if first else 2 * near[segment] - (self.shape.width - 1), 0
                while slot < 2 * windows:
                    tied = i_greater(i_load(scores + slot), i_splat(top - 1))
                    while tied:
                        found = 2 * (piece.start - layout.bounds[segment]) + slot + lowest_bit(tied)
                        if top > score[segment] or llabs((found & ~1) - target) < llabs((place[segment] & ~1) - target):
                            score[segment], place[segment] = top, found
                        tied &= tied - 1
                    slot += 8
                    if first and score[segment] == top:
                        break
