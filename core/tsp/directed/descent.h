/* descent.h: Lin-Kernighan search for directed tours.
 *
 * One arc is cut, and the path that is left is rearranged step by step while it stays shorter than
 * the tour: two neighbouring parts swap places, which reverses nothing, or one end is reversed, at
 * a price read from the tour's running sums. Only a path that closes with a gain is written. */
#pragma once

#include "core/base/rng.h"
#include "core/base/run.h"
#include "core/tsp/directed/candidates.h"
#include "core/tsp/directed/tour.h"

typedef struct {
    directed_tour tour;
    const candidate_list *candidates;
    int depth; /* moves in one path, each of which adds two stretches to it */
    /* The nodes whose arcs are still to be tried: a ring. */
    int32_t *queue;
    bool *queued;
    int32_t queue_start, queue_length;
} descent;

void descent_init(descent *d, const directed_graph *g, const candidate_list *candidates,
                  arena *memory);
void descent_wake(descent *d, int32_t node);
/* Applies a path to the tour, and wakes the nodes at its joins. */
void descent_apply(descent *d, const trial_path *p);
/* Cuts the tour after a node, makes up to so many random moves over real roads, and closes it at
 * whatever cost. Returns false if there was no such move. */
bool descent_wander(descent *d, int32_t node, int moves, rng *random);
/* Improves the tour until no node is awake. If the run ends first, it puts them all to sleep. */
void descent_run(descent *d, run *r);
/* Loads a tour and improves it from every node. */
void descent_from(descent *d, const int32_t *next, run *r);
