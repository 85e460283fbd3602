/* The vectors of machine.pxd for AVX-512, AVX2 and SSE2. */
#include <immintrin.h>

#define FLOAT_AT(rows, lane, offset) (*(const float *)((rows)[lane] + (offset)))
#define FOUR_AT(rows, lane, offset) \
    FLOAT_AT(rows, lane, offset), FLOAT_AT(rows, lane + 1, offset), FLOAT_AT(rows, lane + 2, offset), \
    FLOAT_AT(rows, lane + 3, offset)
#define QUAD_AT(rows, lane, offset) _mm_loadu_ps((const float *)((rows)[lane] + (offset)))
#define FLIPPED(load, p, flip) _mm_xor_si128(load((const __m128i *)(p)), _mm_set1_epi8((char)(flip)))

#if defined(__AVX512F__)
typedef __m512 vec;
typedef __m512i ints;
typedef uint64_t marks;
#define OP(name) _mm512_##name
#define WHOLE(name) _mm512_##name##_si512
#define ints_from(a) _mm512_castps_si512(a)
#define vec_from(a) _mm512_castsi512_ps(a)
#define vec_fours(p) _mm512_broadcast_f32x4(_mm_loadu_ps((const float *)(p)))
#define vec_gather(p, k) _mm512_set_m128s(_mm_setr_ps(FOUR_AT(p, 0, k)), _mm_setr_ps(FOUR_AT(p, 4, k)), \
                                          _mm_setr_ps(FOUR_AT(p, 8, k)), _mm_setr_ps(FOUR_AT(p, 12, k)))
#define vec_quads(p, k) _mm512_set_m128s(QUAD_AT(p, 0, k), QUAD_AT(p, 4, k), QUAD_AT(p, 8, k), QUAD_AT(p, 12, k))
#define vec_halves(p) _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)(p)))
#define vec_bytes(p, flip) _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(FLIPPED(_mm_loadu_si128, p, flip)))
#define _mm512_set_m128s(a, b, c, d) \
    _mm512_insertf32x8(_mm512_castps256_ps512(_mm256_set_m128(b, a)), _mm256_set_m128(d, c), 1)
#define vec_less(a, b) ((uint32_t)_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ))
#define vec_where_less(a, b, c, d) _mm512_mask_blend_ps(_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), d, c)
#define largest_lane _mm512_reduce_max_ps
#define vec_exceeds(a, b) _mm512_cmp_ps_mask(a, b, _CMP_NLE_UQ)
#define INTS_ABOVE(bits, a, b) ((marks)_mm512_cmpgt_epi##bits##_mask(a, b))
#define store_flags(p, bits) _mm512_storeu_si512(p, _mm512_maskz_set1_epi8(bits, 1))
#define no_marks() 0
#define marks_or(a, b) ((a) | (b))
#define any_marked(a) ((a) != 0)
#define marked(a, width) (a)

#else
#if defined(__AVX2__)
typedef __m256 vec;
typedef __m256i ints;
#define OP(name) _mm256_##name
#define WHOLE(name) _mm256_##name##_si256
#define ints_from(a) _mm256_castps_si256(a)
#define vec_from(a) _mm256_castsi256_ps(a)
#define vec_fours(p) _mm256_set_m128(_mm_loadu_ps((const float *)(p)), _mm_loadu_ps((const float *)(p)))
#define vec_gather(p, k) _mm256_set_m128(_mm_setr_ps(FOUR_AT(p, 4, k)), _mm_setr_ps(FOUR_AT(p, 0, k)))
#define vec_quads(p, k) _mm256_set_m128(QUAD_AT(p, 4, k), QUAD_AT(p, 0, k))
#define vec_halves(p) _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)(p)))
#define vec_bytes(p, flip) _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(FLIPPED(_mm_loadl_epi64, p, flip)))
#define vec_less(a, b) ((uint32_t)_mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_LT_OQ)))
#define vec_where_less(a, b, c, d) _mm256_blendv_ps(d, c, _mm256_cmp_ps(a, b, _CMP_LT_OQ))
#define LARGEST_FOUR(a) _mm_max_ps(_mm256_castps256_ps128(a), _mm256_extractf128_ps(a, 1))
#define vec_exceeds(a, b) _mm256_cmp_ps(a, b, _CMP_NLE_UQ)
static inline void store_32_flags(char *target, uint32_t bits) { /* Each byte takes its bit's byte, and tests that bit. */
    const __m256i own_byte = _mm256_setr_epi64x(0, 0x0101010101010101, 0x0202020202020202, 0x0303030303030303);
    const __m256i own_bit = _mm256_set1_epi64x((long long)0x8040201008040201u);
    const __m256i bytes = _mm256_and_si256(_mm256_shuffle_epi8(_mm256_set1_epi32((int)bits), own_byte), own_bit);
    _mm256_storeu_si256((__m256i *)target, _mm256_min_epu8(bytes, _mm256_set1_epi8(1)));
}
#define store_flags(p, bits) \
    (store_32_flags((char *)(p), (uint32_t)(bits)), store_32_flags((char *)(p) + 32, (uint32_t)((bits) >> 32)))
#define NARROWED(a) _mm_packs_epi16(_mm256_castsi256_si128(a), _mm256_extracti128_si256(a, 1))
#else
typedef __m128 vec;
typedef __m128i ints;
#define OP(name) _mm_##name
#define WHOLE(name) _mm_##name##_si128
#define ints_from(a) _mm_castps_si128(a)
#define vec_from(a) _mm_castsi128_ps(a)
#define vec_fours vec_load
#define vec_gather(p, k) _mm_setr_ps(FOUR_AT(p, 0, k))
#define vec_quads(p, k) QUAD_AT(p, 0, k)
#define vec_less(a, b) ((uint32_t)_mm_movemask_ps(_mm_cmplt_ps(a, b)))
static inline vec vec_where_less(vec a, vec b, vec c, vec d) {
    return _mm_or_ps(_mm_and_ps(_mm_cmplt_ps(a, b), c), _mm_andnot_ps(_mm_cmplt_ps(a, b), d));
}
#define LARGEST_FOUR(a) (a)
#define vec_exceeds _mm_cmpnle_ps
#define NARROWED(a) _mm_packs_epi16(a, _mm_setzero_si128())
#endif
static inline float largest_lane(vec a) {
    __m128 four = LARGEST_FOUR(a), two = _mm_max_ps(four, _mm_movehl_ps(four, four));
    return _mm_cvtss_f32(_mm_max_ss(two, _mm_shuffle_ps(two, two, 1)));
}
typedef vec marks;
#define INTS_ABOVE(bits, a, b) vec_from(OP(cmpgt_epi##bits)(a, b))
#define no_marks() vec_all(0)
#define marks_or vec_or
#define any_marked(a) (OP(movemask_epi8)(ints_from(a)) != 0)
#define marked(a, width) \
    ((uint32_t)((width) == 4 ? OP(movemask_ps)(a) \
              : (width) == 2 ? _mm_movemask_epi8(NARROWED(ints_from(a))) : OP(movemask_epi8)(ints_from(a))))
#endif

#define VEC(name) OP(name##_ps)
#define vec_load(p) VEC(loadu)((const float *)(p))
#define vec_store(p, a) VEC(storeu)((float *)(p), a)
#define vec_all VEC(set1)
#define vec_or VEC(or)
#define vec_first_pairs(a, b) VEC(shuffle)(a, b, 0x44)
#define vec_second_pairs(a, b) VEC(shuffle)(a, b, 0xEE)
#define vec_zip_first VEC(unpacklo)
#define vec_zip_second VEC(unpackhi)
#define vec_swap_pairs(a) VEC(shuffle)(a, a, 0xB1)
#define vec_to_exponent(a) vec_from(OP(slli_epi32)(ints_from(a), 23))
#define ints_load(p) ints_from(vec_load(p))
#define ints_all(value, width) \
    ((width) == 4 ? OP(set1_epi32)(value) : (width) == 2 ? OP(set1_epi16)((short)(value)) : OP(set1_epi8)((char)(value)))
#define ints_add(a, b, width) \
    ((width) == 4 ? OP(add_epi32)(a, b) : (width) == 2 ? OP(add_epi16)(a, b) : OP(add_epi8)(a, b))
#define ints_above(a, b, width) \
    ((width) == 4 ? INTS_ABOVE(32, a, b) : (width) == 2 ? INTS_ABOVE(16, a, b) : INTS_ABOVE(8, a, b))
#define halves_in_order(a) WHOLE(xor)(a, OP(srli_epi16)(OP(srai_epi16)(a, 15), 1))
