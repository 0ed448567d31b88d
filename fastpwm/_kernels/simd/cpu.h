/* Whether the processor, and the operating system with it, supports an x86 instruction set. */
#if defined(_M_X64)
#include <intrin.h>
static int cpu_leaf7(int reg, int bit, unsigned state) {
    int r[4];
    __cpuid(r, 1);
    if (!(r[2] >> 27 & 1) || (_xgetbv(0) & state) != state) return 0;
    __cpuidex(r, 7, 0);
    return r[reg] >> bit & 1;
}
static int cpu_has_avx2(void) { return cpu_leaf7(1, 5, 0x06); }
static int cpu_has_avx512(void) { return cpu_leaf7(1, 30, 0xE6) && cpu_leaf7(2, 1, 0xE6); }
#elif defined(__x86_64__)
static int cpu_has_avx2(void) { return __builtin_cpu_supports("avx2"); }
static int cpu_has_avx512(void) { return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vbmi"); }
#else
static int cpu_has_avx2(void) { return 0; }
static int cpu_has_avx512(void) { return 0; }
#endif
