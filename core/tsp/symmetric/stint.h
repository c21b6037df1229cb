/* stint.h: one thread's turn on one stretch of the route. A stint keeps nothing for the next, and
 * its outcome depends only on what it is given. */
#pragma once

#include "core/mcmc/acceptance.h"
#include "core/tsp/symmetric/journal.h"
#include "core/tsp/symmetric/repair.h"

/* Lengths here are changes from where the stint began, in the user's unit. */
typedef struct {
    int32_t begin, size; /* in the order */
    double enough;       /* it stops once the change is this or lower */

    /* A descent repairs at every node from `first_node` to before `end_node`. */
    int32_t first_node, end_node;
    reach reach;

    /* Annealing makes kicks, each followed by a repair and then accepted or undone. */
    uint64_t kicks;
    rng random;
    acceptance_rule rule;
    double temperature;
    bool local_temperature; /* hotter where the stops are far apart */
    double large_share;     /* of the kicks */
    double record;          /* a ring that is left behind below this change is copied to `best` */
    int32_t *best;          /* only for a stint on the whole route; else NULL */

    double change;
    bool broke_record;
    uint64_t kicks_made, kicks_accepted, repair_steps;
} stint;

/* Both leave the outcome in the repairer's ring, for ring_store. */
void stint_descend(stint *s, repairer *r, const int32_t *order, run *watch);
void stint_anneal(stint *s, repairer *r, journal *j, const int32_t *order, run *watch);
