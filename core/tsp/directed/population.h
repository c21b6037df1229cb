/* population.h: tours that improve one another by Nagata's edge assembly crossover.
 *
 * The arcs in which two tours differ fall into alternating cycles. A child is one parent with the
 * other's arcs along one such cycle, patched into a tour again. It replaces that parent, after a
 * descent, if it is shorter; among such children, the one that gains most for the variety it costs
 * wins. */
#pragma once

#include "core/base/rng.h"
#include "core/tsp/directed/workshop.h"

typedef struct {
    const directed_graph *graph;
    arena memory;
    int32_t size;
    int32_t *tours;  /* by member, then node: `next` */
    int32_t *census; /* by node, then member: the tours as the generation began */
    int32_t *mate;
    double *length;
    double *entropy; /* of an arc that so many members have */
} population;

/* Discards any members and makes room for `size`. False when out of memory. */
bool population_reset(population *p, const directed_graph *g, int32_t size);
void population_free(population *p);

static inline int32_t *population_tour(const population *p, int32_t member) {
    return p->tours + (size_t)member * (size_t)p->graph->count;
}

void population_set(population *p, int32_t member, const int32_t *next);

/* Different members may be founded, or bred, at the same time. */

/* Makes the member a local optimum from a random start. */
void population_found(population *p, int32_t member, workshop *w, rng *random, run *r);
/* Takes the census and pairs the members. */
void population_begin_generation(population *p, rng *random);
/* Returns the number of children tried, which is at most `children`. */
int population_breed(population *p, int32_t member, int children, workshop *w, rng *random, run *r);

void population_transfer(population *p, int32_t founded, archive *a);
