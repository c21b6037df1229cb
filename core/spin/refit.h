/* refit.h: moves for minimising a small problem in which sums have to come out even, as in a
 * knapsack with slack variables or a partition. No short trail of flips gets from one good state to
 * another there. A refit flips one variable, and then makes the best of all changes to some others.
 * Those that refits have flipped of late are the likelier to be among them. It needs a chain that
 * keeps its `fields`. */
#pragma once

#include "core/spin/chain.h"
#include "core/spin/exhaust.h"

enum { REFIT_SIZE = 16, REFIT_MOST_VARIABLES = 512 };

/* Plain data. Start from {0}. */
typedef struct {
    float activity[REFIT_MOST_VARIABLES];
} refitter;

static inline bool refit_suits(const spin_model *m) {
    return m->count > REFIT_SIZE && m->count <= REFIT_MOST_VARIABLES;
}

/* As compound.h has them. */
double refit_scale(refitter *r, chain *c);
bool refit_move(refitter *r, chain *c, double allowed, double *seconds_left);
