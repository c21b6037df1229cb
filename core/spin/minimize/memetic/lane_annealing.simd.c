#include "core/spin/minimize/memetic/lane_annealing.h"

#include "core/base/vector.h"

enum { VECTOR_SHORTS = VECTOR_BYTES / 2 };

/* Unsigned, since a field may wrap around before all its terms are in. */
typedef VECTOR_OF(uint16_t, VECTOR_BYTES) lane_shorts;

static inline lane_shorts broadcast(short_pair pair) {
    return (lane_shorts)((u32v){0} + pair);
}

/* sum + x in the lanes of this part whose bits are set, and sum in the others. */
static inline lane_shorts add_where(const lane_bits *bits, int part, lane_shorts sum,
                                    lane_shorts x) {
#if VECTOR_BYTES == 64
    (void)part;
    return (lane_shorts)_mm512_mask_add_epi16((__m512i)sum, *bits, (__m512i)sum, (__m512i)x);
#else
    static const uint16_t BITS[16] = {1,   2,   4,    8,    16,   32,   64,    128,
                                      256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
    int first = part * VECTOR_SHORTS;
    uint16_t half; /* read as such, so that the load can broadcast it */
    size_t which = (first >= 16) != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    memcpy(&half, (const char *)bits + which * sizeof half, sizeof half);
    lane_shorts own = *(const lane_shorts *)&BITS[first % 16];
    return sum + (x & (lane_shorts)((own & half) == own));
#endif
}

static inline void add_term(lane_shorts *sums, const lane_bits *bits, short_pair increment) {
    FOR_PARTS(part) sums[part] = add_where(bits, part, sums[part], broadcast(increment));
}

static inline lane_shorts high_product(lane_shorts a, lane_shorts b) {
#if VECTOR_BYTES == 64
    return (lane_shorts)_mm512_mulhi_epu16((__m512i)a, (__m512i)b);
#elif VECTOR_BYTES == 32
    return (lane_shorts)_mm256_mulhi_epu16((__m256i)a, (__m256i)b);
#elif defined(__x86_64__)
    return (lane_shorts)_mm_mulhi_epu16((__m128i)a, (__m128i)b);
#else
    for (int k = 0; k < VECTOR_SHORTS; k++) a[k] = (uint16_t)((uint32_t)a[k] * b[k] >> 16);
    return a;
#endif
}

/* Bit k says whether a[k] < b[k]. */
static inline lane_bits less_bits(i16v a, i16v b) {
#if VECTOR_BYTES == 64
    return _mm512_cmplt_epi16_mask((__m512i)a, (__m512i)b);
#elif VECTOR_BYTES == 32
    __m256i less = (__m256i)(a < b);
    return (lane_bits)_mm_movemask_epi8(
        _mm_packs_epi16(_mm256_castsi256_si128(less), _mm256_extracti128_si256(less, 1)));
#elif defined(__x86_64__)
    return (lane_bits)_mm_movemask_epi8(_mm_packs_epi16((__m128i)(a < b), _mm_setzero_si128()));
#else
    lane_bits bits = 0;
    for (int k = 0; k < VECTOR_SHORTS; k++) bits |= (lane_bits)(a[k] < b[k]) << k;
    return bits;
#endif
}

/* With the threshold t, a spin that is down goes up if field < t, and one that is up stays so if
 * field <= -t. */
static void sweep(const rounded_graph *m, lane_bits *states, uint16_t heat, int16_t least,
                  uint32_t seed) {
    const int32_t *starts = m->graph->starts, *neighbours = m->graph->neighbours;
    const short_pair *increments = m->increments, *bases = m->bases;
    const uint16_t *pool = m->thresholds->items;
    const lane_shorts heats = (lane_shorts){0} + heat, leasts = (lane_shorts){0} + (uint16_t)least;
    for (int64_t i = 0, at = 0, count = m->swept; i < count; i++) {
        lane_shorts fields[VECTOR_PARTS],
            more[VECTOR_PARTS] = {0}; /* two sums hide an addition's latency */
        FOR_PARTS(part) fields[part] = broadcast(bases[i]);
        int64_t end = starts[i + 1];
        for (; at + 1 < end; at += 2) {
            add_term(fields, &states[neighbours[at]], increments[at]);
            add_term(more, &states[neighbours[at + 1]], increments[at + 1]);
        }
        if (at < end) add_term(more, &states[neighbours[at]], increments[at]);
        at = end;
        seed = seed * 1664525 + 1013904223;
        const lane_shorts *thresholds = (const lane_shorts *)&pool[seed >> (32 - LANE_OFFSET_BITS)];
        lane_bits up = 0;
        FOR_PARTS(part) {
            lane_shorts t = high_product(thresholds[part], heats) + leasts;
            t = add_where(&states[i], part, t, 1 - t - t);
            up |= less_bits((i16v)(fields[part] + more[part]), (i16v)t) << part * VECTOR_SHORTS;
        }
        states[i] = up;
    }
}

static int32_t differences(int32_t count, const lane_bits *states, int lane,
                           const lane_bits *others, int other_lane, bool reversed, int32_t *list) {
    int32_t listed = 0;
    for (int32_t block = 0; block < count; block += BLOCK_FLOATS) {
        unsigned bits = reversed ? 0xffff : 0;
        FOR_PARTS(part) {
            int k = part * VECTOR_FLOATS;
            bits ^= vector_odd_bits(*(const u32v *)&states[block + k] >> lane ^
                                    *(const u32v *)&others[block + k] >> other_lane)
                    << k;
        }
        if (count - block < BLOCK_FLOATS) bits &= (1u << (count - block)) - 1;
        listed += vector_list_bits(bits, block, &list[listed]);
    }
    return listed;
}

const lane_calls SIMD_NAME(lane_annealing_kernels) = {sweep, differences};
