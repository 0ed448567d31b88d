#include <immintrin.h>

#define LANES 32
#define WORD_BASES 2
#define LOOKUP_CYCLES 1.0

typedef __m256i vbytes;
typedef __m256i vtable;

static inline vbytes b_load(const uint8_t *p) { return _mm256_loadu_si256((const __m256i *)p); }
static inline void b_store(uint8_t *p, vbytes a) { _mm256_storeu_si256((__m256i *)p, a); }
static inline vbytes b_splat(uint8_t x) { return _mm256_set1_epi8((char)x); }
static inline vbytes b_and(vbytes a, vbytes b) { return _mm256_and_si256(a, b); }
static inline vbytes b_add_saturating(vbytes a, vbytes b) { return _mm256_adds_epu8(a, b); }
static inline uint64_t b_equal(vbytes a, vbytes b) { return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(a, b)); }
static inline vtable b_table(const uint8_t *p) { return _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)p)); }
static inline vbytes b_lookup(vtable t, vbytes i) { return _mm256_shuffle_epi8(t, i); }
