typedef struct { float v[8]; } vfloats;
typedef struct { int32_t v[8]; } vints;

#define EACH(type, value) type r; for (int k = 0; k < 8; k++) r.v[k] = value; return r

static inline vfloats f_load(const float *p) { EACH(vfloats, p[k]); }
static inline void f_store(float *p, vfloats a) { for (int k = 0; k < 8; k++) p[k] = a.v[k]; }
static inline vfloats f_splat(float x) { EACH(vfloats, x); }
static inline vfloats f_add(vfloats a, vfloats b) { EACH(vfloats, a.v[k] + b.v[k]); }
static inline vfloats f_mul(vfloats a, vfloats b) { EACH(vfloats, a.v[k] * b.v[k]); }
static inline vfloats f_div(vfloats a, vfloats b) { EACH(vfloats, a.v[k] / b.v[k]); }
static inline vfloats f_swap_pairs(vfloats a) { EACH(vfloats, a.v[k ^ 1]); }
static inline float f_sum(vfloats a) {
    return ((a.v[0] + a.v[4]) + (a.v[2] + a.v[6])) + ((a.v[1] + a.v[5]) + (a.v[3] + a.v[7]));
}

static inline vints i_load(const int32_t *p) { EACH(vints, p[k]); }
static inline void i_store(int32_t *p, vints a) { for (int k = 0; k < 8; k++) p[k] = a.v[k]; }
static inline vints i_splat(int32_t x) { EACH(vints, x); }
static inline vints i_add(vints a, vints b) { EACH(vints, a.v[k] + b.v[k]); }
static inline vints i_max(vints a, vints b) { EACH(vints, a.v[k] > b.v[k] ? a.v[k] : b.v[k]); }
static inline unsigned i_greater(vints a, vints b) {
    unsigned mask = 0;
    for (int k = 0; k < 8; k++) mask |= (unsigned)(a.v[k] > b.v[k]) << k;
    return mask;
}
