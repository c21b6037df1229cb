/* draws.h: the draws of several chains, in bounded memory. A draw is a row of numbers.
 *
 * The store keeps every stride-th draw that a chain adds. When it is full it drops every other one
 * and doubles the stride. Chains may be ahead of one another; readers see what all have reached. */
#pragma once

#include "core/base/archive.h"

#include <stdint.h>

typedef struct draws draws;

enum {
    /* The memory limit of a store, unless that would leave too few draws for the diagnostics. */
    DRAWS_MAX_BYTES = 64 << 20,
    /* Bounds on the capacity, over all chains. The upper one keeps a summary quick. */
    DRAWS_MIN_KEPT = 1 << 12,
    DRAWS_MAX_KEPT = 1 << 19,
};

/* How many draws of each chain a store of this shape keeps at most. */
int64_t draws_capacity(int chains, int columns);
draws *draws_new(int chains, int columns); /* NULL when out of memory */
/* The same, with a capacity of the caller's choice. */
draws *draws_new_for(int chains, int columns, int64_t capacity);
/* Makes room, by growing or by thinning, for every chain to reach `total` added draws. False when
 * out of memory. Call it alone, and only when all chains have added the same number. */
bool draws_reserve(draws *d, int64_t total);
/* Different chains may add at the same time. Never allocates; stay within what was reserved. */
void draws_add(draws *d, int chain, const double *row);

int draws_chains(const draws *d);
int draws_columns(const draws *d);
int64_t draws_added(const draws *d, int chain);
int64_t draws_kept(const draws *d); /* by every chain */
int64_t draws_stride(const draws *d);
/* One chain's kept values of one column, in order. Valid until the next reserve or clear. */
const double *draws_column(const draws *d, int chain, int column);
/* A hash of some values. */
uint64_t draws_fingerprint(const double *values, size_t length);

/* Restore only into a new store of the same shape. */
void draws_serialize(draws *d, archive *a);
void draws_free(draws *d); /* accepts NULL */
