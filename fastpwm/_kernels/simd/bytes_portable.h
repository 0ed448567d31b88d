/* Eight bytes in a little-endian integer. Lookups are scalar, so their tables may as well be large. */
#define LANES 8
#define WORD_BASES 4
#define LOOKUP_CYCLES 10.0
#define ONES 0x0101010101010101u
#define HIGH (ONES << 7)

typedef uint64_t vbytes;
typedef const uint8_t *vtable;

static inline vbytes b_load(const uint8_t *p) { vbytes a; memcpy(&a, p, 8); return a; }
static inline void b_store(uint8_t *p, vbytes a) { memcpy(p, &a, 8); }
static inline vbytes b_splat(uint8_t x) { return x * (vbytes)ONES; }
static inline vbytes b_and(vbytes a, vbytes b) { return a & b; }
static inline vbytes b_add_saturating(vbytes a, vbytes b) {
    vbytes low = (a & ~HIGH) + (b & ~HIGH), carry = ((a & b) | ((a | b) & low)) & HIGH;
    return low | ((a | b) & HIGH) | (carry >> 7) * 255;
}
static inline uint64_t b_equal(vbytes a, vbytes b) {
    vbytes x = a ^ b, zero = ~(((x & ~HIGH) + ~HIGH) | x) & HIGH;
    return (zero >> 7) * 0x0102040810204080u >> 56;
}
static inline vtable b_table(const uint8_t *p) { return p; }
static inline vbytes b_lookup(vtable t, vbytes i) {
    vbytes a = 0;
    for (int k = 0; k < 64; k += 8) a |= (vbytes)t[i >> k & 255] << k;
    return a;
}
