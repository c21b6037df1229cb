/* nuts.h: the No-U-Turn sampler (Hoffman and Gelman, 2014), choosing among the points of a
 * trajectory by their weights (Betancourt, 2017). */
#pragma once

#include "core/model/leapfrog.h"

enum { NUTS_MOST_DEPTH = 10 };

/* What became of one move, by any kernel. */
typedef struct {
    /* For NUTS, the mean over the trajectory of what Metropolis would accept: 0 for a halved
     * step. */
    double acceptance;
    double step, hamiltonian;
    int depth, leapfrogs;
    bool divergent;
} move_report;

typedef struct nuts nuts;

/* One thread's scratch space. It holds nothing from one move to the next. */
nuts *nuts_new(const model *m, arena *memory);
/* `here` has its gradient under this law, before and after. A trajectory that leaves the support
 * ends there, and that is no divergence. False if the run ended in the middle of the move. */
bool nuts_move(nuts *t, law *l, stride s, int most_depth, rng *r, position *here,
               move_report *report);
