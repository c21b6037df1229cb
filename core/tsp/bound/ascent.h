/* ascent.h: Held and Karp's penalties. Adding a penalty to every edge at a stop changes all routes
 * by the same amount, but not all spanning trees. The ascent raises it where the lightest tree has
 * more than two edges and lowers it at the leaves, so that the tree comes to look like a route.
 * Penalties are in the atlas's scaled unit. */
#pragma once

#include "core/tsp/bound/islands.h"

typedef struct {
    int32_t stops;
    double *penalty;
    float *unit;      /* the length of a typical edge at each stop, which scales its steps */
    float typical;    /* of the units */
    float *direction; /* the excess of edges, averaged over the last rounds */
    int8_t *excess;   /* of this round: edges at each stop, less two */
    spanning tree;
    islands islands;
    /* An island that overshoots comes back slowly. A long climb needs that to settle at all. */
    bool is_cautious;
} ascent;

/* Check the arena for failure. */
ascent ascent_new(const tsp_atlas *a, int32_t most_edges, run *r, arena *memory);
/* Finds the tree over all stops but `skipped`, and counts the excess. Returns the tree's weight
 * less twice the penalties of the stops in it. */
double ascent_span(ascent *s, const tsp_edge *edges, int32_t count, int32_t skipped);
/* Moves the penalties by `step` units, with this share of the old direction kept. */
void ascent_climb(ascent *s, float step, float momentum);
