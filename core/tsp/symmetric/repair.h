/* repair.h: Lin and Kernighan's search for an improving exchange of edges, around the nodes that
 * are waiting for it. */
#pragma once

#include "core/tsp/symmetric/ring.h"

enum { DEEPEST = (MOST_CUTS - 4) / 2 };

typedef struct {
    ring ring;
    int depth; /* steps in one exchange, at most DEEPEST */
    int32_t *waiting;
    int32_t head, tail, waiting_count;
    bool *is_waiting;
    uint64_t steps; /* tried so far: a measure of work */
} repairer;

/* Check the arena for failure. */
repairer repairer_new(const costs *c, arena *memory);
/* Puts a node of the ring in line. */
void repair_later(repairer *r, int32_t node);
/* Works on waiting nodes until none is left or it has tried about `steps`. Returns the gain. */
double repair(repairer *r, uint64_t steps);
/* Empties the line. */
void repair_nothing(repairer *r);
