/* islands.h: groups of stops that lie well apart from the rest, nested at every scale.
 *
 * The tree may reach a whole island by one edge, or by three. Putting that right takes a change of
 * penalty as wide as the water around it, on all its stops at once. Single stops would need
 * thousands of their own small steps to get there. */
#pragma once

#include "core/tsp/bound/spanning.h"

typedef struct {
    int32_t parent; /* later in the list; the mainland is last */
    float moat;     /* the shortest edge out, less the longest that holds the island together */
    float stride;   /* its unit of steps, at most the moat */
    float direction;
    double sum; /* scratch */
} island;

typedef struct {
    island *list;
    int32_t count; /* with the mainland */
    int32_t *home; /* by stop: the smallest island that holds it */
} islands;

/* By single linkage along a tree that was found without penalties. Check the arena for failure. */
islands islands_find(const spanning *tree, const tsp_edge *edges, arena *memory);
