/* census.h: how many members of a population have each edge, and the variety, as entropy, that a
 * change of one member would cost. An edge is counted in one of a few cells at its lower node, so
 * now and then two share a count, which only blurs the figure. */
#pragma once

#include "core/tsp/symmetric/journal.h"

#include <stdatomic.h>

enum { CENSUS_CELLS = 32 };

typedef struct {
    int32_t nodes, members;
    uint16_t *counts;          /* as last published */
    _Atomic uint16_t *pending; /* any thread may add to these */
    float *loss;               /* by count: the entropy that goes with one of so many holders */
} census;

/* Check the arena for failure. */
census census_new(const costs *c, int32_t members, arena *memory);
void census_add(census *c, const ring *member);
/* Counts what the ring's journal has noted. */
void census_update(census *c, const ring *member);
void census_publish(census *c);

static inline size_t census_cell(int32_t a, int32_t b) {
    int32_t lower = a < b ? a : b;
    return (size_t)lower * CENSUS_CELLS + (uint32_t)(a + b) % CENSUS_CELLS;
}

/* The entropy that is lost if a member drops an edge, or with `added`, won if it takes one up. */
static inline float census_entropy(const census *c, int32_t a, int32_t b, bool added) {
    int32_t count = c->counts[census_cell(a, b)] + added;
    return c->loss[count < c->members ? count : c->members];
}
