/* crossover.h: selective route exchange (SREX; Nagata and Kobayashi, 2010). A child of two plans is
 *
 *     a few routes of the donor, and
 *     each route of the receiver that keeps over half of its tasks, without the others.
 *
 * Any other task is absent. Ours takes the donor's routes one by one, each time the one that best
 * completes the receiver's routes that are taken in part, so that little is left to repair. */
#pragma once

#include "core/vrp/search.h"

/* Space for one thread. Check the arena for failure. */
typedef struct vrp_crossover vrp_crossover;
vrp_crossover *vrp_crossover_new(const vrp_model *m, arena *memory);

/* Every route of the child is allowed, and has a vehicle. */
void vrp_cross(vrp_crossover *x, const vrp_link *receiver, const vrp_link *donor, rng *random,
               vrp_link *child);

/* The tasks that have other tasks beside them in `b` than in `a`. */
typedef struct {
    const int32_t *tasks; /* until the next call */
    int32_t count;
} vrp_differences;

vrp_differences vrp_compare(vrp_crossover *x, const vrp_link *a, const vrp_link *b);
