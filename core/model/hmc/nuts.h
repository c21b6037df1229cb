/* nuts.h: the No-U-Turn sampler (NUTS; Hoffman and Gelman, 2014), a Hamiltonian Monte Carlo
 * method, with multinomial sampling of the trajectory (Betancourt, 2017).
 *
 *     draw a momentum
 *     repeat up to most_depth times:
 *         build a subtree as long as the trajectory so far, forwards or backwards at random
 *         move to its candidate with probability min(1, its weight / the old weight)
 *         stop at a U-turn or a divergence
 *
 * A point's weight is exp(-H). The tree is built by a loop rather than by recursion, and a
 * trajectory that leaves the support ends without a divergence. */
#pragma once

#include "core/model/hmc/leapfrog.h"

/* The outcome of one move, by any kernel. */
typedef struct {
    /* For NUTS, the mean over the trajectory of what Metropolis would accept: 0 for a halved
     * step. */
    double acceptance;
    double end_acceptance; /* that of its last point; 0 if it was blocked or diverged */
    double step, hamiltonian;
    int depth, leapfrogs;
    bool divergent;
} move_report;

typedef struct nuts nuts;

/* Scratch space for one thread. It holds nothing from one move to the next. */
nuts *nuts_new(const model *m, arena *memory);
/* `here` has its gradient under this density, before and after. A trajectory that leaves the
 * support ends there, and that is no divergence. False if the run ended in the middle of the move.
 */
bool nuts_move(nuts *t, tempered_density *l, leapfrog_settings s, int most_depth, rng *r,
               position *here, move_report *report);
/* The same for plain Hamiltonian Monte Carlo (Duane, Kennedy, Pendleton and Roweth, 1987): so many
 * steps forwards, and Metropolis's test of the last point. */
bool nuts_move_straight(nuts *t, tempered_density *l, leapfrog_settings s, int steps, rng *r,
                        position *here, move_report *report);
