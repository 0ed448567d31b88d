# FASTA, FASTQ and plain reads, fed in blocks that may end anywhere.

cdef enum State:
    BETWEEN  # before the first record, or after a FASTQ record or plain read
    NAME
    SKIP_LINE
    BASES
    QUALITY

cdef enum Fault:
    NO_FAULT, LETTER, HEADER, LONG_NAME, LONG_QUALITY

cdef enum:
    MAX_NAME = 65536
    PLAIN = 1  # in place of the character that opens a record


cdef inline Py_ssize_t _line_length(const uint8_t *text, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i = 0
    cdef uint64_t ends
    while i + LANES <= size:
        ends = b_equal(b_load(text + i), b_splat(c'\n')) | b_equal(b_load(text + i), b_splat(c'\r'))
        if ends:
            return i + lowest_bit(ends)
        i += LANES
    while i < size and text[i] != c'\n' and text[i] != c'\r':
        i += 1
    return i


cdef class Parser:
    """Splits and codes one file. With `plain`, a file without headers holds one sequence per line."""

    cdef const Alphabet *alphabet
    cdef bint plain, line_start, after_return
    cdef uint8_t marker
    cdef State state, after_line
    cdef readonly int64_t line, records
    cdef int64_t unmatched  # bases of this record that no quality character has answered yet
    cdef uint8_t name[MAX_NAME]
    cdef Py_ssize_t name_size

    # What the current block yields.
    cdef uint8_t *codes
    cdef uint8_t *names
    cdef int64_t *starts
    cdef int64_t *name_ends
    cdef Py_ssize_t position, filled, count, names_filled

    def __init__(self, bint mask_lowercase, bint plain):
        self.alphabet = &ALPHABETS[mask_lowercase]
        self.plain = plain
        self.line_start = True
        self.line = 1

    def feed(self, bytes block, bint last):
        """Return the block's codes, where records start in them, their names joined, and where those end."""
        if last:
            block += b"\n"
        cdef const uint8_t *text = block
        cdef Py_ssize_t size = len(block), most = size // 2 + 2
        cdef Fault fault
        codes, names = np.empty(size + 2, np.uint8), np.empty(size + self.name_size + 1, np.uint8)
        starts, name_ends = np.empty(most, np.int64), np.empty(most, np.int64)
        cdef uint8_t[::1] code_view = codes, name_view = names
        cdef int64_t[::1] start_view = starts, end_view = name_ends
        self.codes, self.names = &code_view[0], &name_view[0]
        self.starts, self.name_ends = &start_view[0], &end_view[0]
        self.position = self.filled = self.count = self.names_filled = 0
        with nogil:
            fault = self._parse(text, size)
        if fault != NO_FAULT:
            kind = {LETTER: "letter", HEADER: "header", LONG_NAME: "name", LONG_QUALITY: "quality"}[fault]
            raise BadText(kind, self.line, 0, text[self.position])
        if last and self.marker == c'@' and self.state != BETWEEN:
            raise BadText("truncated", self.line - 1, 0, 0)
        if last and self.state == BASES:
            self._end_record()
        return (
            codes[:self.filled],
            starts[:self.count].copy(),
            names[:self.names_filled].tobytes(),
            name_ends[:self.count].copy(),
        )

    cdef inline void _begin_record(self) noexcept nogil:
        memcpy(self.names + self.names_filled, self.name, self.name_size)
        self.names_filled += self.name_size
        self.name_ends[self.count] = self.names_filled
        self.starts[self.count] = self.filled
        self.count += 1
        self.records += 1
        self.name_size = self.unmatched = 0

    cdef inline void _end_record(self) noexcept nogil:
        self.codes[self.filled] = UNKNOWN
        self.filled += 1

    cdef inline void _skip_line(self, State then) noexcept nogil:
        self.state, self.after_line = SKIP_LINE, then

    cdef inline void _end_line(self) noexcept nogil:
        self.line_start = True
        if self.state == NAME:
            self._begin_record()
            self.state = BASES
        elif self.state == SKIP_LINE:
            self.state = self.after_line
        elif self.state == BASES and self.marker == PLAIN:
            self._end_record()
            self.state = BETWEEN
        if self.state == QUALITY and self.unmatched == 0:
            self.state = BETWEEN

    cdef Fault _parse(self, const uint8_t *text, Py_ssize_t size) noexcept nogil:
        cdef Py_ssize_t i = 0, taken
        cdef uint8_t found
        cdef bint blank
        while i < size:
            found = text[i]
            self.position = i
            if found == c'\n' or found == c'\r':
                self.line += found == c'\r' or not self.after_return
                self.after_return = found == c'\r'
                self._end_line()
                i += 1
                continue
            self.after_return = False
            blank = found == c' ' or found == c'\t'
            taken = 1
            if self.state == BASES and self.alphabet.code[found] != NOT_A_BASE:
                taken = _encode(self.alphabet, text + i, size - i, self.codes + self.filled)
                self.filled += taken
                self.unmatched += taken
            elif self.state == SKIP_LINE:
                taken = _line_length(text + i, size - i)
            elif self.state == NAME:
                if blank and self.name_size:
                    self._begin_record()
                    self._skip_line(BASES)
                elif not blank:
                    if self.name_size == MAX_NAME:
                        return LONG_NAME
                    self.name[self.name_size] = found
                    self.name_size += 1
            elif blank:
                i += 1
                continue
            elif self.state == QUALITY:
                taken = _line_length(text + i, size - i)
                while text[i + taken - 1] == c' ' or text[i + taken - 1] == c'\t':
                    taken -= 1
                self.unmatched -= taken
                if self.unmatched < 0:
                    return LONG_QUALITY
            elif self.line_start and (found == c';' or found == c'#'):
                self._skip_line(self.state)
            elif self.state == BASES:
                if found == c'>' and self.marker == c'>':
                    self.state = NAME
                elif found == c'+' and self.marker == c'@':
                    self._skip_line(QUALITY)
                else:
                    return LETTER
                self._end_record()
            elif found == self.marker != PLAIN or (not self.marker and (found == c'>' or found == c'@')):
                self.marker = found
                self.state = NAME
            elif self.plain and self.marker <= PLAIN:
                self.marker = PLAIN
                self._begin_record()
                self.state = BASES
                taken = 0
            else:
                return HEADER
            self.line_start = False
            i += taken
        return NO_FAULT
