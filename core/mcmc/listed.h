/* listed.h: the exact law of a target that `has_frequencies`. It never goes into an answer; it
 * shows when chains have missed weight that no diagnostic could know of. */
#pragma once

#include "core/mcmc/target.h"

/* Relative to the heaviest state's. */
static inline double listed_weight(const target *t, double beta, int64_t index) {
    double state = (double)index;
    return exp(-beta * (t->type->energy_of(t, &state) - t->energy_floor));
}

static inline double listed_total_weight(const target *t, double beta) {
    double total = 0;
    for (int64_t i = 0; i < t->state_count; i++) total += listed_weight(t, beta, i);
    return total;
}

static inline double listed_log_z(const target *t, double beta) {
    return log(listed_total_weight(t, beta)) - beta * t->energy_floor;
}
