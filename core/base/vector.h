/* vector.h: the compiler's vector types, at the width of the path that is being compiled. Only for
 * *.simd.c files; see simd.h.
 *
 * Every path must give the same bits. So think in blocks of 64 bytes, which are VECTOR_PARTS
 * vectors, and let no result depend on the width: a sum keeps one total for each lane of a block,
 * and adds those up in a fixed order. A comparison gives a mask: all ones in a lane where it holds.
 * The types need no more alignment than their lanes, and may alias them. */
#pragma once

#include "core/base/rng.h"

#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

/* The Makefile names the path, so that a user's -march cannot make two copies clash. */
#if defined(SIMD_FOR_AVX512)
#define VECTOR_BYTES 64
#define SIMD_NAME(name) name##_avx512
#elif defined(SIMD_FOR_AVX2)
#define VECTOR_BYTES 32
#define SIMD_NAME(name) name##_avx2
#else
#define VECTOR_BYTES 16
#define SIMD_NAME(name) name##_baseline
#endif

enum {
    VECTOR_PARTS = 64 / VECTOR_BYTES,
    VECTOR_FLOATS = VECTOR_BYTES / 4,
    VECTOR_DOUBLES = VECTOR_BYTES / 8,
    BLOCK_FLOATS = 16,
    BLOCK_DOUBLES = 8,
};

#define VECTOR_OF(type, bytes) type __attribute__((vector_size(bytes), aligned(1), may_alias))
typedef VECTOR_OF(float, VECTOR_BYTES) f32v;
typedef VECTOR_OF(int32_t, VECTOR_BYTES) i32v;
typedef VECTOR_OF(uint32_t, VECTOR_BYTES) u32v;
typedef VECTOR_OF(int16_t, VECTOR_BYTES) i16v;
typedef VECTOR_OF(double, VECTOR_BYTES) f64v;
typedef VECTOR_OF(int64_t, VECTOR_BYTES) i64v;
typedef VECTOR_OF(uint64_t, VECTOR_BYTES) u64v;
typedef VECTOR_OF(float, VECTOR_BYTES / 2) f32v_half;

/* A loop over the vectors of a block, unrolled so that arrays of them stay in registers. */
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name
#define FOR_PARTS(part) _Pragma("GCC unroll 4") for (int part = 0; part < VECTOR_PARTS; part++)

/* The first VECTOR_DOUBLES items, as doubles. */
static inline f64v vector_from_floats(const float *items) {
#if VECTOR_BYTES == 64
    return _mm512_cvtps_pd(_mm256_loadu_ps(items));
#elif VECTOR_BYTES == 32
    return _mm256_cvtps_pd(_mm_loadu_ps(items));
#else
    return __builtin_convertvector(*(const f32v_half *)items, f64v);
#endif
}

static inline f64v vector_from_bytes(const int8_t *items) {
#if VECTOR_BYTES == 64
    return _mm512_cvtepi64_pd(_mm512_cvtepi8_epi64(_mm_loadu_si64(items)));
#elif VECTOR_BYTES == 32
    int32_t four;
    memcpy(&four, items, sizeof four);
    return _mm256_cvtepi32_pd(_mm_cvtepi8_epi32(_mm_cvtsi32_si128(four)));
#else
    return (f64v){items[0], items[1]};
#endif
}

static inline f64v vector_from_shorts(const int16_t *items) {
#if VECTOR_BYTES == 64
    return _mm512_cvtepi32_pd(_mm256_cvtepi16_epi32(_mm_loadu_si128((const void *)items)));
#elif VECTOR_BYTES == 32
    return _mm256_cvtepi32_pd(_mm_cvtepi16_epi32(_mm_loadu_si64(items)));
#else
    return (f64v){items[0], items[1]};
#endif
}

/* In each lane, a if it is less than b, and otherwise b. */
static inline f64v vector_lesser(f64v a, f64v b) {
#if VECTOR_BYTES == 64
    return _mm512_min_pd(a, b);
#elif VECTOR_BYTES == 32
    return _mm256_min_pd(a, b);
#elif defined(__x86_64__)
    return _mm_min_pd(a, b);
#else
    i64v less = a < b;
    return (f64v)((less & (i64v)a) | (~less & (i64v)b));
#endif
}

/* In each lane, a if it is greater than b, and otherwise b. */
static inline f64v vector_greater(f64v a, f64v b) {
#if VECTOR_BYTES == 64
    return _mm512_max_pd(a, b);
#elif VECTOR_BYTES == 32
    return _mm256_max_pd(a, b);
#elif defined(__x86_64__)
    return _mm_max_pd(a, b);
#else
    return -vector_lesser(-a, -b);
#endif
}

/* Bit k says whether a[k] < b[k]. */
static inline unsigned vector_less_bits(f64v a, f64v b) {
#if VECTOR_BYTES == 64
    return _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ);
#elif VECTOR_BYTES == 32
    return (unsigned)_mm256_movemask_pd((__m256d)(a < b));
#elif defined(__x86_64__)
    return (unsigned)_mm_movemask_pd((__m128d)(a < b));
#else
    i64v mask = a < b;
    return (unsigned)((mask[0] & 1) | (mask[1] & 2));
#endif
}

/* Bit k of 16 says whether a[k] and b[k] differ. */
static inline unsigned vector_unequal_bits(const int8_t *a, const int8_t *b) {
#ifdef __x86_64__
    __m128i equal =
        _mm_cmpeq_epi8(_mm_loadu_si128((const void *)a), _mm_loadu_si128((const void *)b));
    return (unsigned)_mm_movemask_epi8(equal) ^ 0xffff;
#else
    unsigned bits = 0;
    for (int k = 0; k < 16; k++) bits |= (unsigned)(a[k] != b[k]) << k;
    return bits;
#endif
}

/* Bit k says whether lane k is odd. */
static inline unsigned vector_odd_bits(u32v x) {
#if VECTOR_BYTES == 64
    return _mm512_test_epi32_mask((__m512i)x, _mm512_set1_epi32(1));
#elif VECTOR_BYTES == 32
    return (unsigned)_mm256_movemask_ps((__m256)(x << 31));
#elif defined(__x86_64__)
    return (unsigned)_mm_movemask_ps((__m128)(x << 31));
#else
    return (x[0] & 1) | (x[1] & 1) << 1 | (x[2] & 1) << 2 | (x[3] & 1) << 3;
#endif
}

/* Whether a mask holds in any lane. */
static inline int vector_any(i32v mask) {
#if VECTOR_BYTES == 64
    return _mm512_movepi32_mask((__m512i)mask) != 0;
#elif VECTOR_BYTES == 32
    return _mm256_movemask_ps((__m256)mask) != 0;
#else
    return (((u64v)mask)[0] | ((u64v)mask)[1]) != 0;
#endif
}

/* Writes first + k for each set bit k of 16, in order, and returns how many. It may overwrite all
 * of 16 places. */
static inline int vector_list_bits(unsigned bits, int32_t first, int32_t *list) {
#if VECTOR_BYTES == 64
    i32v numbers = (i32v){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} + first;
    *(i32v *)list = (i32v)_mm512_maskz_compress_epi32((__mmask16)bits, (__m512i)numbers);
    return __builtin_popcount(bits);
#else
    /* Four at a time, from a table: a loop over the set bits would be mispredicted. */
    typedef VECTOR_OF(int32_t, 16) four;
    static const four PLACES[16] = {{0},    {0},       {1},       {0, 1},      {2},    {0, 2},
                                    {1, 2}, {0, 1, 2}, {3},       {0, 3},      {1, 3}, {0, 1, 3},
                                    {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
    static const uint8_t COUNTS[16] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
    int count = 0;
    _Pragma("GCC unroll 4") for (int k = 0; k < 16; k += 4) {
        *(four *)&list[count] = PLACES[bits >> k & 15] + (first + k);
        count += COUNTS[bits >> k & 15];
    }
    return count;
#endif
}

/* x where the mask holds, and 0 elsewhere. */
static inline f32v vector_where(i32v mask, f32v x) {
    return (f32v)(mask & (i32v)x);
}

/* The natural logarithm of positive, normal numbers, to within 3e-7 of its size. */
static inline f32v vector_log(f32v x) {
    enum { ROOT_OF_HALF = 0x3f3504f3, MANTISSA_BITS = 23 };
    i32v exponent = ((i32v)x - ROOT_OF_HALF) >> MANTISSA_BITS;
    f32v mantissa = (f32v)((u32v)x - ((u32v)exponent << MANTISSA_BITS));
    /* log m = 2 atanh((m - 1) / (m + 1)), by its series. */
    f32v z = (mantissa - 1) / (mantissa + 1), square = z * z;
    f32v series = 2 + square * (2.0f / 3 + square * (2.0f / 5 + square * (2.0f / 7)));
    return z * series + __builtin_convertvector(exponent, f32v) * 0.693147181f;
}

/* One part of the next block of random bits. Each lane gives what rng_bits would. */
static inline u64v vector_random_bits(rng_lanes *r, int part) {
    u64v *s[4];
    _Pragma("GCC unroll 4") for (int word = 0; word < 4; word++) {
        s[word] = (u64v *)&r->state[word][part * VECTOR_DOUBLES];
    }
    u64v a = *s[0], b = *s[1], c = *s[2] ^ a, d = *s[3] ^ b, sum = a + *s[3];
    *s[0] = a ^ d;
    *s[1] = b ^ c;
    *s[2] = c ^ (b << 17);
    *s[3] = (d << 45) | (d >> 19);
    return ((sum << 23) | (sum >> 41)) + a;
}

/* The same step as xoshiro256+, which is cheaper. Only its top 53 bits are sound. */
static inline u64v vector_random_high_bits(rng_lanes *r, int part) {
    int first = part * VECTOR_DOUBLES;
    u64v sum = *(const u64v *)&r->state[0][first] + *(const u64v *)&r->state[3][first];
    vector_random_bits(r, part);
    return sum;
}
