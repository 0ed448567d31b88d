#include <arm_neon.h>

typedef float32x4x2_t vfloats;
typedef int32x4x2_t vints;

#define HALVES(type, low, high) type r; r.val[0] = low; r.val[1] = high; return r
#define BOTH(type, op) HALVES(type, op(a.val[0], b.val[0]), op(a.val[1], b.val[1]))

static inline vfloats f_load(const float *p) { HALVES(vfloats, vld1q_f32(p), vld1q_f32(p + 4)); }
static inline void f_store(float *p, vfloats a) { vst1q_f32(p, a.val[0]); vst1q_f32(p + 4, a.val[1]); }
static inline vfloats f_splat(float x) { HALVES(vfloats, vdupq_n_f32(x), vdupq_n_f32(x)); }
static inline vfloats f_add(vfloats a, vfloats b) { BOTH(vfloats, vaddq_f32); }
static inline vfloats f_mul(vfloats a, vfloats b) { BOTH(vfloats, vmulq_f32); }
static inline vfloats f_div(vfloats a, vfloats b) { BOTH(vfloats, vdivq_f32); }
static inline vfloats f_swap_pairs(vfloats a) { HALVES(vfloats, vrev64q_f32(a.val[0]), vrev64q_f32(a.val[1])); }
static inline float f_sum(vfloats a) {
    float32x4_t h = vaddq_f32(a.val[0], a.val[1]);
    return vaddv_f32(vadd_f32(vget_low_f32(h), vget_high_f32(h)));
}

static inline vints i_load(const int32_t *p) { HALVES(vints, vld1q_s32(p), vld1q_s32(p + 4)); }
static inline void i_store(int32_t *p, vints a) { vst1q_s32(p, a.val[0]); vst1q_s32(p + 4, a.val[1]); }
static inline vints i_splat(int32_t x) { HALVES(vints, vdupq_n_s32(x), vdupq_n_s32(x)); }
static inline vints i_add(vints a, vints b) { BOTH(vints, vaddq_s32); }
static inline vints i_max(vints a, vints b) { BOTH(vints, vmaxq_s32); }
static inline unsigned i_greater(vints a, vints b) {
    uint16x8_t wide = vcombine_u16(vmovn_u32(vcgtq_s32(a.val[0], b.val[0])), vmovn_u32(vcgtq_s32(a.val[1], b.val[1])));
    return vaddv_u8(vand_u8(vmovn_u16(wide), vcreate_u8(0x8040201008040201)));
}
