/* levels.h: the density of states, from draws whose weights make up for the law that they came
 * from. Each distinct energy is a level of its own until there are too many; then bins are used. */
#pragma once

#include "core/base/archive.h"
#include "core/mcmc/normalize.h"

typedef struct levels levels;

/* The target's bounds on the energy are finite. NULL when out of memory. */
levels *levels_new(const target *t, int chains);
/* Different chains may add at the same time. */
void levels_add(levels *l, int chain, double energy, double log_weight);
/* Fills in the answer's levels, valid until the next call, so that they count all states. */
void levels_report(levels *l, normalize_answer *answer);
void levels_transfer(levels *l, archive *a);
void levels_free(levels *l); /* accepts NULL */
