/* repair.h: Lin and Kernighan's search for an improving exchange of edges, around the nodes that
 * are waiting for it. */
#pragma once

#include "core/tsp/symmetric/ring.h"

enum { DEEPEST = MOST_CUTS - 2 };

/* How hard to look. */
typedef struct {
    int depth;      /* steps in one exchange, at most DEEPEST */
    int breadth[2]; /* options tried at the first two steps; after those, one */
} reach;

typedef struct {
    ring ring;
    reach reach;
    int32_t *waiting;
    int32_t head, tail, waiting_count;
    bool *is_waiting;
    uint64_t steps; /* tried so far: a measure of work */
} repairer;

/* Check the arena for failure. */
repairer repairer_new(const costs *c, arena *memory);
/* Puts a node of the ring in line. */
void repair_later(repairer *r, int32_t node);
/* Works on waiting nodes until none is left, it has tried about `steps`, or it has gained exactly
 * `rise`, which means that it has undone a kick. Returns the gain. */
double repair(repairer *r, uint64_t steps, double rise);
/* Empties the line. */
void repair_nothing(repairer *r);
