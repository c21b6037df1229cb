/* costs.h: what the symmetric search pays for an edge, and which edges it tries at each node.
 *
 * A cost is a distance with both ends' penalties, rounded to a float. Sums of floats in double
 * precision are exact, so the search needs no tolerance and works at any scale. The nodes are the
 * stops and, for a path, one more: the gap, which closes it into a ring. */
#pragma once

#include "core/tsp/atlas.h"

enum { CANDIDATES = 8, NO_GAP = -1 };

typedef struct {
    int32_t node;
    float cost;
} candidate;

typedef struct {
    tsp_problem problem;
    int32_t nodes, gap;
    double scale;
    double gap_distance; /* scaled; the same to every stop */
    double *penalty;
    candidate (*candidates)[CANDIDATES]; /* cheapest first, padded with a cost of INFINITY */
} costs;

/* Fills in all but the penalties and candidates. Check the arena for failure. */
costs costs_new(const tsp_atlas *a, arena *memory);
/* False when out of memory. Gives up, leaving the costs unusable, if the run ends meanwhile. */
bool costs_choose_candidates(costs *c, const tsp_atlas *a, run *r);

static inline float cost_of(const costs *c, int32_t a, int32_t b) {
    double distance = a == c->gap || b == c->gap
                          ? c->gap_distance
                          : c->scale * tsp_finite_distance(&c->problem, a, b);
    return (float)(distance + (c->penalty[a] + c->penalty[b]));
}
