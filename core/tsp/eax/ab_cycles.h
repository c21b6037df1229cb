/* ab_cycles.h: the edges that two tours A and B do not share, split at random into AB-cycles, in
 * which edges of A and of B alternate (Nagata and Kobayashi 2013). Swapping a cycle's A-edges for
 * its B-edges leaves two edges at every node, but may split A into subtours. */
#pragma once

#include "core/base/rng.h"
#include "core/tsp/tour/array_tour.h"

typedef struct {
    const int32_t *nodes; /* the edges (0, 1), (2, 3) and so on are A's, and the others are B's */
    const float *b_legs;  /* the cost of the B-edge that leads to each pair */
    int pairs;
    double gain;
    bool is_spent; /* A has lost one of its edges, or the caller has set it aside */

    /* For the caller. */
    double entropy_lost;
    int edges_met;
} ab_cycle;

typedef struct {
    ab_cycle *list;
    int32_t count;
    /* A bit for each position in A whose next edge is in a cycle, and that cycle's index. */
    uint64_t *is_listed;
    int32_t *cycle_after;

    struct unshared_edges *unshared;
    int32_t *starts, *walk, *nodes;
    float *b_legs;
    int32_t pairs; /* of all cycles */
} ab_cycles;

ab_cycles ab_cycles_new(int32_t nodes, arena *memory);
void ab_cycles_find(ab_cycles *c, const array_tour *a, const array_tour *b, rng *random);
/* Indexes the cycles by position, and marks those that are spent. Call it whenever A has changed.
 */
void ab_cycles_locate(ab_cycles *c, const array_tour *a);
/* Counts in `edges_met` the edges after the positions [begin, end), and appends to `met` each cycle
 * whose count was 0. Returns the new end of `met`. */
ab_cycle **ab_cycles_meet(const ab_cycles *c, int32_t begin, int32_t end, ab_cycle **met);
