/* acceptance.h: whether to take a proposed move. */
#pragma once

#include "core/base/rng.h"

#include <math.h>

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
