/* pricing.h: one pass over the whole matrix that turns a guess at the duals into a true bound.
 *
 * An arc's price is its cost, plus the penalty of the node that it leaves, less the prices of the
 * sets that it enters. A tour leaves each node once and enters each set at least once, so
 *
 *     length >= sum of set prices - sum of penalties + sum over nodes of the lowest price into it
 *
 * whatever the penalties and sets are. The lowest-priced arcs are also the likeliest in a tour. */
#pragma once

#include "core/tsp/directed/arborescence.h"
#include "core/tsp/directed/shortlist.h"

typedef struct {
    const directed_graph *graph;
    shortlist cheapest;
    int32_t rows_done;

    /* Nodes are ranked so that each set is a range of ranks. */
    int32_t *first_rank, *size;
    double *depth;  /* by set: its price and those of all the sets around it */
    double *shared; /* by rank: the depth of the smallest set that also holds the row's node */
    double *row, *prices;
} pricing;

void pricing_init(pricing *p, const directed_graph *g, arena *memory);
/* Call with the same duals until it returns true; the call after that begins a new pass. */
bool pricing_step(pricing *p, const double *penalty, const nested_sets *sets, double *bound);
void pricing_transfer(pricing *p, archive *a);
