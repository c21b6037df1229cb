/* bound.h: the lower bound of a job: which kind to use, and how much of the budget it gets. */
#pragma once

#include "core/tsp/bound/held_karp.h"

typedef struct {
    const tsp_atlas *atlas;
    held_karp *trees; /* from its first turn until it has converged */
    double value;     /* NAN while there is none */
    double span;      /* a bound that is worth stating only if a route meets it; or NAN */
    double seconds;   /* spent */
    bool finished;
} tsp_bound;

tsp_bound tsp_bound_new(const tsp_atlas *a, const run *r);
/* Whether the bound should have a turn, after `searched` seconds of search. Under a time limit
 * those are the clock's; otherwise they must be reckoned from counts. */
bool tsp_bound_is_due(const tsp_bound *b, double searched);
/* `route` is the best so far, and is read only if `trees` is NULL. */
bool tsp_bound_step(tsp_bound *b, const int32_t *route, run *r, fault *f);
void tsp_bound_transfer(tsp_bound *b, const int32_t *route, archive *a);
void tsp_bound_free(tsp_bound *b);
