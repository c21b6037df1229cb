/* thresholds.h: acceptance thresholds t, drawn in bulk. A flip is accepted if beta dE < t, where t
 * = -log u for Metropolis and log((1 - u) / u) for the heat bath, so no move needs an exponential.
 * They are accurate to single precision, and reach as far into the tail as acceptance.h's. */
#pragma once

#include "core/base/rng.h"
#include "core/base/simd.h"
#include "core/mcmc/acceptance.h"

#include <string.h>

typedef struct {
    rng scalar;
    rng_lanes lanes;
} spin_rngs;

static inline spin_rngs spin_rngs_new(uint64_t seed, int stream) {
    spin_rngs rngs = {.scalar = rng_new(seed, (uint64_t)stream)};
    rngs.lanes = rng_lanes_new(&rngs.scalar);
    return rngs;
}

/* `count` is a multiple of 16. A rule that has no threshold of its own gets Metropolis's. */
typedef void threshold_drawer(spin_rngs *rngs, acceptance_rule rule, float *thresholds, int count);
SIMD_DECLARE(threshold_drawer, thresholds_draw);

/* A Metropolis sweep in fixed order is not ergodic: a free spin would flip every time. So a random
 * 1 in 8 visits is skipped, as in a lazy chain. The lowest bit of a threshold marks those. */
static inline bool threshold_skips(float threshold) {
    uint32_t bits;
    memcpy(&bits, &threshold, sizeof bits);
    return bits & 1;
}

static inline float threshold_unskipped(float threshold) {
    uint32_t bits;
    memcpy(&bits, &threshold, sizeof bits);
    bits &= ~1u;
    memcpy(&threshold, &bits, sizeof bits);
    return threshold;
}
