#include <immintrin.h>

typedef __m256 vfloats;
typedef __m256i vints;

static inline vfloats f_load(const float *p) { return _mm256_loadu_ps(p); }
static inline void f_store(float *p, vfloats a) { _mm256_storeu_ps(p, a); }
static inline vfloats f_splat(float x) { return _mm256_set1_ps(x); }
static inline vfloats f_add(vfloats a, vfloats b) { return _mm256_add_ps(a, b); }
static inline vfloats f_mul(vfloats a, vfloats b) { return _mm256_mul_ps(a, b); }
static inline vfloats f_div(vfloats a, vfloats b) { return _mm256_div_ps(a, b); }
static inline vfloats f_swap_pairs(vfloats a) { return _mm256_permute_ps(a, 0xB1); }
static inline float f_sum(vfloats a) {
    __m128 h = _mm_add_ps(_mm256_castps256_ps128(a), _mm256_extractf128_ps(a, 1));
    h = _mm_add_ps(h, _mm_movehl_ps(h, h));
    return _mm_cvtss_f32(_mm_add_ss(h, _mm_movehdup_ps(h)));
}

static inline vints i_load(const int32_t *p) { return _mm256_loadu_si256((const __m256i *)p); }
static inline void i_store(int32_t *p, vints a) { _mm256_storeu_si256((__m256i *)p, a); }
static inline vints i_splat(int32_t x) { return _mm256_set1_epi32(x); }
static inline vints i_add(vints a, vints b) { return _mm256_add_epi32(a, b); }
static inline vints i_max(vints a, vints b) { return _mm256_max_epi32(a, b); }
static inline unsigned i_greater(vints a, vints b) { return _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpgt_epi32(a, b))); }
