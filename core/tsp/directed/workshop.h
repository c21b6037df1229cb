/* workshop.h: one thread's scratch space. Nothing in it outlasts a piece of work. */
#pragma once

#include "core/tsp/directed/backtrack.h"
#include "core/tsp/directed/cover.h"
#include "core/tsp/directed/descent.h"

typedef struct {
    descent descent;
    cycle_cover cover;
    backtrack backtrack; /* only where roads are missing */
    int32_t *nodes, *tour;
    bool *seen;
} workshop;

void workshop_init(workshop *w, const directed_graph *g, const candidate_list *candidates,
                   arena *memory);
/* Turns cycles and loose ends into a locally optimal tour, over real roads if it can find one.
 * `partial` and `thorough` are as in cover.h. The tour is the descent's. */
const int32_t *workshop_complete(workshop *w, const int32_t *partial, int32_t thorough, rng *random,
                                 run *r);
