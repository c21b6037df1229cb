/* repair.h: Lin and Kernighan's search for an improving exchange of edges, around the nodes that
 * are waiting for it. As in Helsgaun's form of it, an exchange grows by leaps of a few steps: all
 * leaps that keep a gain are looked at, and the most promising is taken. */
#pragma once

#include "core/tsp/symmetric/ring.h"

/* Steps take about 50 ns each. */
enum { STEPS_BETWEEN_CHECKS = 2000 };

/* How hard to look. */
typedef struct {
    int leap;  /* steps, at most MOST_STEPS */
    int depth; /* steps in one exchange, well below MOST_CUTS */
} reach;

typedef struct {
    ring ring;
    reach reach;
    int32_t *waiting;
    int32_t head, tail, waiting_count;
    bool *is_waiting;
    int32_t *spare; /* for ring_rearrange */
    uint64_t steps; /* tried so far: a measure of work */
} repairer;

/* Check the arena for failure. */
repairer repairer_new(const costs *c, arena *memory);
/* Puts a node of the ring in line. */
void repair_later(repairer *r, int32_t node);
/* Works on waiting nodes until none is left, it has tried about `steps`, or it has gained exactly
 * `rise`, which means that it has undone a kick. Returns the gain. */
double repair(repairer *r, uint64_t steps, double rise);
/* Works until none is left or the run has ended. Returns the gain. */
double repair_all(repairer *r, run *watch);
/* Empties the line. */
void repair_nothing(repairer *r);
