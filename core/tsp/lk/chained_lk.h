/* chained_lk.h: chained Lin-Kernighan (Martin, Otto and Felten 1991; Applegate, Cook and Rohe 2003)
 * on symmetric tours, and its parallel driver.
 *
 *     repeat
 *         kick the tour with a double bridge
 *         run Lin-Kernighan from the kicked nodes
 *         accept the result at the present temperature, or undo it
 *
 * Each round cuts a long tour into segments, at new places, which threads change independently.
 * That also bounds a move's cost. Some rounds have longer segments, up to the whole tour; then each
 * thread works on a copy. The best copy is kept and, at temperature 0, crossed with the others. */
#pragma once

#include "core/mcmc/acceptance.h"
#include "core/tsp/eax/eax.h"
#include "core/tsp/lk/lin_kernighan.h"
#include "core/tsp/tour/array_tour.h"

/* One thread's work on one segment, whose outcome depends only on these inputs. Lengths here are
 * changes from the start of the task, in the user's unit. */
typedef struct {
    int32_t begin, size; /* in the order */
    double enough;       /* it stops once the change is this or lower */

    /* Without kicks: Lin-Kernighan from each node in [first_node, end_node). */
    int32_t first_node, end_node;
    int32_t rotation; /* it begins so far into those nodes, so that copies differ */
    lk_limits limits;

    /* With kicks: chained Lin-Kernighan. */
    uint64_t kicks;
    rng random;
    acceptance_rule rule;
    double temperature;
    bool local_temperature; /* hotter where the stops are far apart */
    double large_share;     /* of the kicks: those at long edges */
    double record; /* a tour below this is copied to `best` before a worse one is accepted */
    int32_t *best; /* only for a task on the whole tour; else NULL */

    double change;
    bool broke_record;
    uint64_t kicks_made, kicks_accepted, lk_steps;
} lk_task;

typedef struct {
    const edge_costs *costs;
    run *run;
    int threads;
    lk_search *searches; /* one for each thread */
    tour_undo_log **logs;
    int32_t **records; /* likewise, the `best` of its task, if the tour is short */
    lk_task *tasks;
    eax_workspace crossover; /* with more than one thread */
} chained_lk;

chained_lk chained_lk_new(const edge_costs *c, run *r, arena *memory);
/* The number of segments at a level of coarseness from 0. At a high enough level it is 1. A
 * round `is_warm` if its temperature is above 0. */
int chained_lk_segments(const chained_lk *c, int level, bool is_warm);
/* Lin-Kernighan on one thread, while the others have tours of their own. Returns its steps. */
uint64_t chained_lk_descend_alone(chained_lk *c, int thread, int32_t *order, lk_limits depth,
                                  rng *random);
/* Divides `whole`, a task on all of `order`, among segments and threads, and updates `order`.
 * Returns the summed counts, and in `best` any tour on the way that beat the `record`. */
lk_task chained_lk_round(chained_lk *c, int32_t *order, int segments, lk_task whole);
