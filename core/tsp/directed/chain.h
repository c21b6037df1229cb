/* chain.h: annealing over local optima. A proposal is a double-bridge kick among nearby nodes,
 * followed by a descent. */
#pragma once

#include "core/mcmc/acceptance.h"
#include "core/tsp/directed/descent.h"

typedef struct {
    rng random;
    int32_t *current, *best; /* tours, as `next` */
    double best_length;      /* reduced */
} kick_chain;

/* Starts the chain at the descent's tour. */
void kick_chain_start(kick_chain *c, const descent *d);
/* Proposes one kick to the descent's tour, which must be the chain's. Keeps `best` up to date, but
 * not `current`. Returns whether it was accepted. */
bool kick_chain_propose(kick_chain *c, descent *d, acceptance_rule rule, double temperature,
                        run *r);
