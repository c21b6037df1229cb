/* chains.h: annealing over local optima, one chain for each thread. A proposal is a kick followed
 * by a descent. The chains follow the user's schedule if there is one, and are otherwise short
 * and lukewarm. */
#pragma once

#include "core/tsp/directed/workshop.h"
#include "core/tsp/options.h"

typedef struct {
    rng random;
    int32_t *current, *best; /* tours, as `next` */
    double best_length;      /* reduced */
    /* Of the last step. */
    uint64_t proposed, accepted;
    double temperature;
} kick_chain;

typedef struct {
    const directed_graph *graph;
    const tsp_options *options;
    workshop *workshops; /* one for each thread */
    run *run;
    int count;
    kick_chain *each;
    struct {
        schedule schedule; /* resolved, unless the user gave none */
        uint64_t kicks;    /* by each chain */
        double began;      /* the share of the budget that was gone at the first kick */
    } state;
    uint64_t step_kicks;
    double enough;
} kick_chains;

bool kick_chains_are_scheduled(const tsp_options *o);

void kick_chains_init(kick_chains *c, const directed_graph *g, const tsp_options *o,
                      workshop *workshops, run *r, arena *memory);
void kick_chains_start(kick_chains *c, const int32_t *next);
/* Counts each kick as an iteration. A chain pauses when its best is no longer than `enough`.
 * Returns whether the plan has kicks left. */
bool kick_chains_step(kick_chains *c, double enough);
/* The share of the plan or budget that is done. */
double kick_chains_fraction(const kick_chains *c);
void kick_chains_transfer(kick_chains *c, archive *a);
