/* edge_frequencies.h: how many members of a population have each edge, F(e). EAX preserves
 * diversity by the entropy H = -Σ u(e) F(e) log F(e), a form of Nagata and Kobayashi's (2013) that
 * weighs each edge by the typical length u(e) of edges near it, and so is a length. An edge is
 * hashed to one of a few cells at its lower node, so two edges may share a count. */
#pragma once

#include "core/tsp/tour/array_tour.h"

#include <stdatomic.h>

enum { FREQUENCY_CELLS = 32 };

typedef struct {
    int32_t nodes, members;
    const float *unit;
    uint16_t *counts;          /* what matings read; a copy of `pending` as last published */
    _Atomic uint16_t *pending; /* any thread may add to these */
    float *loss;               /* by F: the rise of -F log F from F - 1 */
} edge_frequencies;

edge_frequencies edge_frequencies_new(const edge_costs *c, int32_t members, arena *memory);
void edge_frequencies_add(edge_frequencies *f, const array_tour *member);
/* Counts the changes in the tour's undo log. */
void edge_frequencies_update(edge_frequencies *f, const array_tour *member);
void edge_frequencies_publish(edge_frequencies *f);

static inline size_t frequency_cell(int32_t a, int32_t b) {
    return (size_t)(a < b ? a : b) * FREQUENCY_CELLS + (uint32_t)(a + b) % FREQUENCY_CELLS;
}

/* The entropy lost if a member drops an edge or, with `added`, gained if it adds one. */
static inline float edge_entropy(const edge_frequencies *f, int32_t a, int32_t b, bool added) {
    int32_t count = f->counts[frequency_cell(a, b)] + added;
    return f->unit[a < b ? a : b] * f->loss[count < f->members ? count : f->members];
}

/* The entropy lost if a member replaces a node's edge to `from` by one to `to`. */
static inline float entropy_lost_at(const edge_frequencies *f, int32_t node, int32_t from,
                                    int32_t to) {
    return edge_entropy(f, node, from, false) - edge_entropy(f, node, to, true);
}
