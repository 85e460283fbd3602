/* What Cython cannot say: a vector of floats, a bit scan and a CPU probe. */
#if defined(__x86_64__) || defined(_M_X64)
#include <immintrin.h>
#ifdef __AVX2__
typedef __m256 vec;
#define VEC(op) _mm256_##op##_ps
#define vec_less(a, b) vec_signs(_mm256_cmp_ps(a, b, _CMP_LT_OQ))
#define vec_fours(p) _mm256_set_m128(_mm_loadu_ps((const float *)(p)), _mm_loadu_ps((const float *)(p)))
#define vec_gather(p, k) _mm256_setr_ps(p[0][k], p[1][k], p[2][k], p[3][k], p[4][k], p[5][k], p[6][k], p[7][k])
#define vec_exceeds(a, b) _mm256_cmp_ps(a, b, _CMP_NLE_UQ)
#define vec_to_exponent(a) _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(a), 23))
#else
typedef __m128 vec;
#define VEC(op) _mm_##op##_ps
#define vec_less(a, b) vec_signs(_mm_cmplt_ps(a, b))
#define vec_fours vec_load
#define vec_gather(p, k) _mm_setr_ps(p[0][k], p[1][k], p[2][k], p[3][k])
#define vec_exceeds _mm_cmpnle_ps
#define vec_to_exponent(a) _mm_castsi128_ps(_mm_slli_epi32(_mm_castps_si128(a), 23))
#endif
#define vec_load(p) VEC(loadu)((const float *)(p))
#define vec_store(p, a) VEC(storeu)((float *)(p), a)
#define vec_all VEC(set1)
#define vec_or VEC(or)
#define vec_signs(a) ((uint32_t)VEC(movemask)(a))
#define vec_first_pairs(a, b) VEC(shuffle)(a, b, 0x44)
#define vec_second_pairs(a, b) VEC(shuffle)(a, b, 0xEE)
#define vec_swap_pairs(a) VEC(shuffle)(a, a, 0xB1)

#elif defined(__aarch64__) || defined(_M_ARM64)
#include <arm_neon.h>
typedef float32x4_t vec;
static const uint32_t lane_bits[4] = {1, 2, 4, 8};
#define VEC(op) v##op##q_f32
#define vec_less(a, b) vaddvq_u32(vandq_u32(vcltq_f32(a, b), vld1q_u32(lane_bits)))
#define vec_fours vec_load
#define vec_gather(p, k) \
    vld1q_lane_f32(p[3] + k, vld1q_lane_f32(p[2] + k, vld1q_lane_f32(p[1] + k, vld1q_dup_f32(p[0] + k), 1), 2), 3)
#define vec_exceeds(a, b) vreinterpretq_f32_u32(vmvnq_u32(vcleq_f32(a, b)))
#define vec_signs(a) vaddvq_u32(vandq_u32(vcltzq_s32(vreinterpretq_s32_f32(a)), vld1q_u32(lane_bits)))
#define vec_to_exponent(a) vreinterpretq_f32_u32(vshlq_n_u32(vreinterpretq_u32_f32(a), 23))
#define vec_load(p) vreinterpretq_f32_u8(vld1q_u8((const uint8_t *)(p)))
#define vec_store(p, a) vst1q_u8((uint8_t *)(p), vreinterpretq_u8_f32(a))
#define vec_all vdupq_n_f32
#define vec_or(a, b) vreinterpretq_f32_u32(vorrq_u32(vreinterpretq_u32_f32(a), vreinterpretq_u32_f32(b)))
#define vec_first_pairs(a, b) vcombine_f32(vget_low_f32(a), vget_low_f32(b))
#define vec_second_pairs(a, b) vcombine_f32(vget_high_f32(a), vget_high_f32(b))
#define vec_swap_pairs vrev64q_f32

#else
#error "The kernels need x86-64 or 64-bit Arm. Elsewhere priorbox runs on NumPy."
#endif
#define LANES ((int)(sizeof(vec) / sizeof(float)))

/* Callers pass constants to `cdef inline` functions to get a loop made for each, so they must be inlined. */
#undef CYTHON_INLINE
#ifdef _MSC_VER
#include <intrin.h>
#define CYTHON_INLINE __forceinline
static __inline int lowest_bit(unsigned mask) { unsigned long at; _BitScanForward(&at, mask); return at; }
#else
#define CYTHON_INLINE inline __attribute__((always_inline))
#define lowest_bit __builtin_ctz
#endif

/* AVX2 needs the CPU (leaf 7) and an operating system that saves the wide registers (OSXSAVE, XCR0). */
static int cpu_has_avx2(void) {
#if defined(_MSC_VER) && defined(_M_X64)
    int top[4], basic[4], extended[4];
    __cpuid(top, 0), __cpuid(basic, 1), __cpuidex(extended, 7, 0);
    return top[0] >= 7 && (basic[2] >> 27 & 1) && (_xgetbv(0) & 6) == 6 && (extended[1] >> 5 & 1);
#elif defined(__x86_64__)
    unsigned a, b, c, d;
#define CPUID(leaf) __asm__("cpuid" : "=a"(a), "=b"(b), "=c"(c), "=d"(d) : "a"(leaf), "c"(0))
    CPUID(0);
    if (a < 7) return 0;
    CPUID(1);
    if (!(c >> 27 & 1)) return 0;
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    if ((a & 6) != 6) return 0;
    CPUID(7);
    return b >> 5 & 1;
#else
    return 0;
#endif
}
