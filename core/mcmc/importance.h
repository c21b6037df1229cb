/* importance.h: annealed importance sampling (Neal, 2001). In a pass, every replica is drawn from
 * the base and cooled along the ladder, gathering the weight that makes up for the hurry. The mean
 * weight at a rung is its Z over the base's. */
#pragma once

#include "core/mcmc/ensemble.h"
#include "core/mcmc/ladder.h"
#include "core/mcmc/moments.h"

typedef struct {
    arena memory;
    ensemble *ensemble;
    ladder ladder; /* the one that the ensemble's tunings were learned on */
    int stride;    /* sweeps from one rung to the next */
    struct importance_chain *chains;
} importance;

/* Start from {0}. False when out of memory. */
bool importance_init(importance *im, ensemble *e, const ladder *l);
/* Begins a pass, and forgets the spread. */
void importance_start(importance *im, int stride);
static inline int64_t importance_pass_sweeps(const importance *im) {
    return (int64_t)im->stride * (im->ladder.count - 1);
}
/* After each sweep: adds a chain's replicas to the moments of each rung that they reach, and cools
 * them further. Different chains may do so at the same time. */
void importance_turn(importance *im, int chain, moments *energies);
/* The log of the final weights' count over their effective count, which is the variance of their
 * logs if those are normal. Much above 1, a few replicas carry the whole estimate. */
double importance_spread(const importance *im);
void importance_transfer(importance *im, archive *a);
