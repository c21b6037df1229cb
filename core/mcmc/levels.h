/* levels.h: the density of states, from draws whose weights make up for the law that they came
 * from. Each distinct energy is a level of its own until there are too many; then bins are used. */
#pragma once

#include "core/base/archive.h"
#include "core/mcmc/ensemble.h"
#include "core/mcmc/normalize.h"

typedef struct levels levels;

/* For an ensemble that has a table. NULL when out of memory. */
levels *levels_new(const ensemble *e);
/* Different chains may add at the same time. The weight takes the replica's law to the base. */
void levels_add(levels *l, int chain, const replica *at, double log_weight);
/* Fills in the answer's levels, valid until the next call, so that they count all states, or for
 * reals give their volume. */
void levels_report(levels *l, normalize_answer *answer);
void levels_transfer(levels *l, archive *a);
void levels_free(levels *l); /* accepts NULL */
