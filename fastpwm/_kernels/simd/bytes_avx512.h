#include <immintrin.h>

#define LANES 64
#define WORD_BASES 3
#define LOOKUP_CYCLES 1.0

typedef __m512i vbytes;
typedef __m512i vtable;

static inline vbytes b_load(const uint8_t *p) { return _mm512_loadu_si512(p); }
static inline void b_store(uint8_t *p, vbytes a) { _mm512_storeu_si512(p, a); }
static inline vbytes b_splat(uint8_t x) { return _mm512_set1_epi8((char)x); }
static inline vbytes b_and(vbytes a, vbytes b) { return _mm512_and_si512(a, b); }
static inline vbytes b_add_saturating(vbytes a, vbytes b) { return _mm512_adds_epu8(a, b); }
static inline uint64_t b_equal(vbytes a, vbytes b) { return _mm512_cmpeq_epi8_mask(a, b); }
static inline vtable b_table(const uint8_t *p) { return _mm512_loadu_si512(p); }
static inline vbytes b_lookup(vtable t, vbytes i) { return _mm512_permutexvar_epi8(i, t); }
