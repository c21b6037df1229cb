/* scouts.h: short chains from many random starts, run before sampling. If a variable stays high in
 * one and low in another, there are modes that the kernel does not cross. The few real chains may
 * all fall into the same one, where R-hat would not show it. */
#pragma once

#include "core/mcmc/ensemble.h"

typedef struct {
    struct {
        int32_t finished, sweeps; /* scouts, and the sweeps of those that are out now */
    } at;
    /* Counts of the sweeps that a variable ended at 1. */
    uint8_t *ones;          /* by scout that is out, then by variable */
    uint8_t *fewest, *most; /* by variable, over the finished scouts */
    double *state;          /* NULL if no scouts are sent */
} scouts;

/* Check the ensemble's `memory` afterwards. */
void scouts_init(scouts *s, ensemble *e);
/* A `prepare`, which borrows the first group of replicas and may set `multimodal`. */
bool scouts_explore(ensemble *e, bool *ready, fault *f);
void scouts_transfer(scouts *s, const ensemble *e, archive *a);
