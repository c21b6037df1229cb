/* rng_lanes.h: eight of rng.h's generators side by side, for vector code to draw from (vector.h).
 * Plain data, like them. */
#pragma once

#include "core/base/rng.h"

enum { RNG_LANES = 8 };

typedef struct {
    uint64_t state[4][RNG_LANES];
} rng_lanes;

static inline rng_lanes rng_lanes_new(rng *source) {
    rng_lanes lanes;
    uint64_t seed = rng_bits(source);
    for (int lane = 0; lane < RNG_LANES; lane++) {
        rng r = rng_new(seed, (uint64_t)lane);
        for (int word = 0; word < 4; word++) lanes.state[word][lane] = r.state[word];
    }
    return lanes;
}
