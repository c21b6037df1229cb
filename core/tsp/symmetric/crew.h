/* crew.h: a round of stints, shared among the job's threads.
 *
 * A long route is cut into stretches, at other places in each round. That keeps a move's cost
 * bounded and its data in the cache, and the stretches can change side by side. Every so often they
 * are longer, up to the whole route; then each thread tries on a copy, and the best copy stays. */
#pragma once

#include "core/tsp/symmetric/stint.h"

typedef struct {
    const costs *costs;
    run *run;
    int threads;
    repairer *repairers; /* one for each thread */
    journal **journals;
    int32_t **records; /* likewise, for routes short enough to be copied */
    stint *stints;
} crew;

typedef struct {
    uint64_t kicks_made, kicks_accepted, repair_steps;
    const int32_t *record; /* an order below the stint's `record` that was left behind; or NULL */
} round_outcome;

/* Check the arena for failure. */
crew crew_new(const costs *c, run *r, arena *memory);
/* How many stretches at a level of coarseness from 0; at some level it is 1. */
int crew_stretches(const crew *c, int level);
/* A descent on one thread, for when the others have routes of their own. Returns its steps. */
uint64_t crew_descend_alone(crew *c, int thread, int32_t *order, reach depth, rng *random);
/* Shares out `whole`, a stint on all of the order, and writes the outcome to the order. It anneals
 * if there are kicks to make, and otherwise descends. */
round_outcome crew_work(crew *c, int32_t *order, int stretches, stint whole);
