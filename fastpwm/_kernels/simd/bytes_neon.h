#include <arm_neon.h>

#define LANES 16
#define WORD_BASES 2
#define LOOKUP_CYCLES 0.7

typedef uint8x16_t vbytes;
typedef uint8x16_t vtable;

static inline vbytes b_load(const uint8_t *p) { return vld1q_u8(p); }
static inline void b_store(uint8_t *p, vbytes a) { vst1q_u8(p, a); }
static inline vbytes b_splat(uint8_t x) { return vdupq_n_u8(x); }
static inline vbytes b_and(vbytes a, vbytes b) { return vandq_u8(a, b); }
static inline vbytes b_add_saturating(vbytes a, vbytes b) { return vqaddq_u8(a, b); }
static inline uint64_t b_equal(vbytes a, vbytes b) {
    vbytes bits = vandq_u8(vceqq_u8(a, b), vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201)));
    return vaddv_u8(vget_low_u8(bits)) | (uint64_t)vaddv_u8(vget_high_u8(bits)) << 8;
}
static inline vtable b_table(const uint8_t *p) { return vld1q_u8(p); }
static inline vbytes b_lookup(vtable t, vbytes i) { return vqtbl1q_u8(t, i); }
