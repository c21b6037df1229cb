/* acceptance.h: whether to take a proposed move. */
#pragma once

#include "core/base/rng.h"

#include <math.h>
#include <stdbool.h>

typedef enum {
    ACCEPT_METROPOLIS, /* with probability min(1, exp(-rise / T)) */
    ACCEPT_BARKER,     /* with probability 1 / (1 + exp(rise / T)) */
} acceptance_rule;

/* The largest rise in energy, in units of T, that the next move may bring. It does not depend on
 * the move, so it can be drawn ahead, and a move can be given up as soon as it is past it. */
static inline double acceptance_threshold(acceptance_rule rule, rng *r) {
    double u = rng_uniform(r);
    return rule == ACCEPT_METROPOLIS ? -log(u) : log((1 - u) / u);
}

/* The chance of taking a move that multiplies the weight by exp(-rise). Any Hastings correction is
 * part of `rise`. A rise of NAN is never taken. */
static inline double acceptance_probability(acceptance_rule rule, double rise) {
    if (isnan(rise)) return 0;
    if (rule == ACCEPT_BARKER) return 1 / (1 + exp(rise));
    return rise <= 0 ? 1 : exp(-rise);
}

/* True with that probability. Bounds on the exponential settle most moves without it. */
static inline bool acceptance_test(acceptance_rule rule, double rise, rng *r) {
    static const double HOPELESS = 37; /* exp(-37) is below the least uniform number */
    if (!(rise < HOPELESS)) return false;
    if (rise <= 0 && rule == ACCEPT_METROPOLIS) return true;
    double u = rng_uniform(r);
    if (rise > 0 && u * (1 + rise * (1 + rise * (0.5 + rise / 6))) >= 1) return false;
    return u < acceptance_probability(rule, rise);
}
