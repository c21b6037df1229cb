/* edge_key.h: edges by weight, as integer keys that are quick to compare and to radix-sort. */
#pragma once

#include <stdint.h>

/* Sorts as the weight does, and holds the index in its low half. */
static inline uint64_t edge_key(float weight, int32_t index) {
    union {
        float weight;
        uint32_t bits;
    } as = {weight};
    uint32_t ordered = as.bits ^ ((uint32_t)((int32_t)as.bits >> 31) | 0x80000000U);
    return (uint64_t)ordered << 32 | (uint32_t)index;
}

static inline float edge_key_weight(uint64_t key) {
    uint32_t ordered = (uint32_t)(key >> 32);
    union {
        uint32_t bits;
        float weight;
    } as = {ordered ^ ((uint32_t)((int32_t)~ordered >> 31) | 0x80000000U)};
    return as.weight;
}

static inline int32_t edge_key_index(uint64_t key) {
    return (int32_t)(uint32_t)key;
}

/* Sorts by the top 24 bits, so to about five digits. `keys` has room for twice `count`, and the
 * result is one half of it. */
static inline const uint64_t *edge_key_sort(uint64_t *keys, int32_t count) {
    uint64_t *spare = keys + count;
    for (int shift = 40; shift < 64; shift += 8) {
        int32_t starts[257] = {0};
        for (int32_t i = 0; i < count; i++) starts[(keys[i] >> shift & 255) + 1]++;
        for (int digit = 0; digit < 256; digit++) starts[digit + 1] += starts[digit];
        for (int32_t i = 0; i < count; i++) spare[starts[keys[i] >> shift & 255]++] = keys[i];
        uint64_t *sorted = spare;
        spare = keys;
        keys = sorted;
    }
    return keys;
}
