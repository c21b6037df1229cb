/* findings.h: a search's solutions, and how they are taken from its replicas. `placed` is how many
 * of those have a state; the ensemble may be NULL if none has. */
#pragma once

#include "core/mcmc/ensemble.h"
#include "core/mcmc/solutions.h"

typedef struct {
    solutions found, shown;
    uint64_t next_gleaning; /* in moves of the first replica; 0 for a new ensemble */
    double *state;          /* scratch, for anyone */
} findings;

/* Check the arena afterwards. */
findings findings_new(const target *t, int capacity, arena *memory);
/* Takes in what the replicas have. */
void findings_harvest(findings *f, ensemble *e, int placed);
/* The same along the way, for further solutions, as often as that costs next to nothing. */
void findings_glean(findings *f, ensemble *e);
/* The least energy, found or still with a replica. */
double findings_best(const findings *f, const ensemble *e, int placed);
/* What a harvest now would leave, valid until the next call. It does not change the search. */
const solutions *findings_show(findings *f, ensemble *e, int placed);
void findings_transfer(findings *f, archive *a);
