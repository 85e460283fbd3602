/* The vectors of machine.pxd for NEON. */
#include <arm_neon.h>

typedef float32x4_t vec;
typedef int32x4_t ints;
typedef uint32x4_t marks;
static const uint32_t bits_of_4[4] = {1, 2, 4, 8};
static const uint16_t bits_of_8[8] = {1, 2, 4, 8, 16, 32, 64, 128};
static const uint8_t bits_of_16[16] = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};

#define VEC(name) v##name##q_f32
#define vec_load(p) vreinterpretq_f32_u8(vld1q_u8((const uint8_t *)(p)))
#define vec_store(p, a) vst1q_u8((uint8_t *)(p), vreinterpretq_u8_f32(a))
#define vec_fours vec_load
#define INTO_LANE(p, k, lane, a) vld1q_lane_f32((const float *)((p)[lane] + (k)), a, lane)
#define vec_gather(p, k) \
    INTO_LANE(p, k, 3, INTO_LANE(p, k, 2, INTO_LANE(p, k, 1, vld1q_dup_f32((const float *)((p)[0] + (k))))))
#define vec_quads(p, k) vec_load((p)[0] + (k))
#define vec_all vdupq_n_f32
#define vec_or(a, b) vreinterpretq_f32_u32(vorrq_u32(vreinterpretq_u32_f32(a), vreinterpretq_u32_f32(b)))
#define vec_less(a, b) marked(vcltq_f32(a, b), 4)
#define vec_where_less(a, b, c, d) vbslq_f32(vcltq_f32(a, b), c, d)
#define largest_lane vmaxvq_f32
#define vec_exceeds(a, b) vmvnq_u32(vcleq_f32(a, b))
#define vec_to_exponent(a) vreinterpretq_f32_u32(vshlq_n_u32(vreinterpretq_u32_f32(a), 23))
#define vec_first_pairs(a, b) vcombine_f32(vget_low_f32(a), vget_low_f32(b))
#define vec_second_pairs(a, b) vcombine_f32(vget_high_f32(a), vget_high_f32(b))
#define vec_zip_first vzip1q_f32
#define vec_zip_second vzip2q_f32
#define vec_swap_pairs vrev64q_f32

#define no_marks() vdupq_n_u32(0)
#define marks_or vorrq_u32
#define any_marked(a) (vmaxvq_u32(a) != 0)
static inline uint32_t marked(marks a, int width) {
    uint8x16_t bytes = vandq_u8(vreinterpretq_u8_u32(a), vld1q_u8(bits_of_16));
    if (width == 4) return vaddvq_u32(vandq_u32(a, vld1q_u32(bits_of_4)));
    if (width == 2) return vaddvq_u16(vandq_u16(vreinterpretq_u16_u32(a), vld1q_u16(bits_of_8)));
    return vaddv_u8(vget_low_u8(bytes)) | (uint32_t)vaddv_u8(vget_high_u8(bytes)) << 8;
}

#define S16 vreinterpretq_s16_s32
#define S8 vreinterpretq_s8_s32
#define ints_load(p) vreinterpretq_s32_f32(vec_load(p))
static inline ints ints_all(int32_t value, int width) {
    if (width == 4) return vdupq_n_s32(value);
    return width == 2 ? vreinterpretq_s32_s16(vdupq_n_s16((int16_t)value)) : vreinterpretq_s32_s8(vdupq_n_s8((int8_t)value));
}
/* On unsigned lanes, as compilers may take a signed overflow for undefined. */
static inline ints ints_add(ints a, ints b, int width) {
    if (width == 4) return vreinterpretq_s32_u32(vaddq_u32(vreinterpretq_u32_s32(a), vreinterpretq_u32_s32(b)));
    if (width == 2) return vreinterpretq_s32_u16(vaddq_u16(vreinterpretq_u16_s32(a), vreinterpretq_u16_s32(b)));
    return vreinterpretq_s32_u8(vaddq_u8(vreinterpretq_u8_s32(a), vreinterpretq_u8_s32(b)));
}
static inline marks ints_above(ints a, ints b, int width) {
    if (width == 4) return vcgtq_s32(a, b);
    return width == 2 ? vreinterpretq_u32_u16(vcgtq_s16(S16(a), S16(b))) : vreinterpretq_u32_u8(vcgtq_s8(S8(a), S8(b)));
}
#define halves_in_order(a) \
    veorq_s32(a, vreinterpretq_s32_u16(vshrq_n_u16(vreinterpretq_u16_s16(vshrq_n_s16(S16(a), 15)), 1)))
#define vec_from vreinterpretq_f32_s32
