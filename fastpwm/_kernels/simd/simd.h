/* Vector primitives. The build defines one FASTPWM_* macro to choose the instruction set.
 *
 * vbytes holds LANES bytes, and vtable a lookup table with one byte per word of WORD_BASES bases.
 * vfloats and vints always hold eight values: four consecutive windows on two strands. */
#ifndef FASTPWM_SIMD_H
#define FASTPWM_SIMD_H

#include <stdint.h>
#include <string.h>

#if defined(FASTPWM_AVX512)
#include "bytes_avx512.h"
#include "eights_avx2.h"
#elif defined(FASTPWM_AVX2)
#include "bytes_avx2.h"
#include "eights_avx2.h"
#elif defined(FASTPWM_NEON)
#include "bytes_neon.h"
#include "eights_neon.h"
#else
#include "bytes_portable.h"
#include "eights_portable.h"
#endif

#define TABLE_BYTES (1 << 2 * WORD_BASES)
#define ALL_LANES (~(uint64_t)0 >> (64 - LANES))

#if defined(_MSC_VER)
#include <intrin.h>
static inline int lowest_bit(uint64_t x) { unsigned long i; _BitScanForward64(&i, x); return (int)i; }
static inline void prefetch(const void *p) { (void)p; }
#else
static inline int lowest_bit(uint64_t x) { return __builtin_ctzll(x); }
static inline void prefetch(const void *p) { __builtin_prefetch(p); }
#endif

/* Treat subnormal floats as zero in this thread, until restore_subnormals. They can cost 100 cycles each. */
#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
static inline uint64_t flush_subnormals(void) { uint64_t m = _mm_getcsr(); _mm_setcsr(m | 0x8040); return m; }
static inline void restore_subnormals(uint64_t m) { _mm_setcsr((unsigned)m); }
#else
static inline uint64_t flush_subnormals(void) { return 0; }
static inline void restore_subnormals(uint64_t m) { (void)m; }
#endif

#endif
