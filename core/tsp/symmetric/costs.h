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
    tsp_atlas atlas; /* a copy, to save the hot loops a pointer */
    int32_t nodes, gap;
    bool is_wide;
    double typical_unit;
    double *penalty;
    float *unit;                         /* the scaled length of a typical edge at each node */
    float *cheapest;                     /* about the least that an edge at each node costs */
    candidate (*candidates)[CANDIDATES]; /* cheapest first, padded with a cost of INFINITY */
} costs;

/* Not usable until refined. Check the arena for failure. */
costs costs_new(const tsp_atlas *a, arena *memory);
/* Improves the penalties for so many rounds, from scratch if `fresh`, and chooses the candidates
 * that go with them. False when out of memory. If the run ends meanwhile, they are not usable. */
bool costs_refine(costs *c, int rounds, bool fresh, run *r);
/* From the next refining on, chooses more candidates from more edges. That is slower, and finds the
 * last gains where points lie in rows. False when out of memory. */
bool costs_widen(costs *c, run *r, arena *memory);

static ALWAYS_INLINE double scaled_distance(const costs *c, int32_t a, int32_t b) {
    if (a == c->gap || b == c->gap)
        return a == b ? 0 : tsp_scaled_end(&c->atlas, a == c->gap ? b : a);
    return tsp_scaled_length(&c->atlas, a, b);
}

static inline float cost_at_distance(const costs *c, int32_t a, int32_t b, double distance) {
    return (float)(distance + (c->penalty[a] + c->penalty[b]));
}

static ALWAYS_INLINE float cost_of(const costs *c, int32_t a, int32_t b) {
    return cost_at_distance(c, a, b, scaled_distance(c, a, b));
}

/* Keeps the `most` cheapest in order, and returns how many that is now. */
static inline int keep_cheapest(candidate *list, int count, int most, candidate added) {
    if (count == most && added.cost >= list[count - 1].cost) return count;
    int i = count < most ? count++ : count - 1;
    for (; i > 0 && list[i - 1].cost > added.cost; i--) list[i] = list[i - 1];
    list[i] = added;
    return count;
}
