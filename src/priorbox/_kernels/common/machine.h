/* What Cython cannot say: vectors and a bit scan. machine.pxd says what each name means. */
#include <stdint.h>
#include <string.h>

#if defined(__x86_64__) || defined(_M_X64)
#include "machine_x86.h"
#elif defined(__aarch64__) || defined(_M_ARM64)
#include "machine_arm.h"
#else
#error "The kernels need x86-64 or 64-bit Arm. Elsewhere priorbox runs on NumPy."
#endif
#define LANES ((int)(sizeof(vec) / sizeof(float)))
#ifdef vec_halves
#define HAS_NARROW_LOADS 1
#else
#define HAS_NARROW_LOADS 0
#define vec_halves(p) vec_all(0)
#define vec_bytes(p, flip) vec_all(0)
#endif

#ifndef store_flags
static inline void store_flags(void *target, uint64_t bits) {
    for (int k = 0; k < 8; k++, bits >>= 8) { /* Each byte keeps its own bit, and then carries it to the top. */
        uint64_t bytes = (((bits & 255) * 0x0101010101010101u & 0x8040201008040201u) + 0x7F7F7F7F7F7F7F7Fu) >> 7;
        bytes &= 0x0101010101010101u;
        memcpy((char *)target + 8 * k, &bytes, 8);
    }
}
#endif

#ifdef _MSC_VER
#include <intrin.h>
#ifdef _M_X64
#define prefetch(p) _mm_prefetch((const char *)(p), _MM_HINT_T1)
#else
#define prefetch __prefetch
#endif
#define Inlined __forceinline void
#define Called __declspec(noinline) void
static __inline int lowest_bit(uint64_t mask) { unsigned long at; _BitScanForward64(&at, mask); return at; }
#else
#define Inlined __attribute__((always_inline)) void
#define Called __attribute__((noinline)) void
#define lowest_bit __builtin_ctzll
#define prefetch(p) __builtin_prefetch(p, 0, 2)
#endif
