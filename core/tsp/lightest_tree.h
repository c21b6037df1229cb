/* lightest_tree.h: the minimum spanning tree under penalties over every pair of stops, in double
 * precision. Points need no matrix: boxes that cannot hold a lighter edge are passed over. */
#pragma once

#include "core/tsp/atlas.h"

/* Known edges speed the search up. The tree's edges that are not among them are added, while
 * `count` is below `capacity`. */
typedef struct {
    tsp_edge *edges;
    int32_t count, capacity;
} edge_list;

/* The weight, in the atlas's scaled unit, of the lightest tree over all stops but `skipped`, which
 * may be -1. NAN if the run ends first or memory runs out. */
double lightest_tree_weight(const tsp_atlas *a, const double *penalty, int32_t skipped,
                            edge_list *known, run *r);
/* Adds the lightest tree's edges to the list if without them it falls apart, as it does when
 * clusters have only their own stops for neighbours. False when out of memory. */
bool connect_edges(const tsp_atlas *a, edge_list *known, run *r);
