/* linear.h: the exact solution of a problem without pair costs, by the Hungarian method in its
 * shortest augmenting path form, O(n³). Each position in turn gets an item, along the path that is
 * shortest by the reduced costs
 *
 *     linear[i][x] - position_dual[i] - item_dual[x] >= 0.
 *
 * core/tsp has a variant for tours, in which no stop may follow itself. */
#pragma once

#include "core/base/archive.h"
#include "core/qap/problem.h"

typedef struct {
    const qap_problem *q;
    int32_t matched;   /* positions */
    int32_t *p, *home; /* the item at each position, and the position of each item or -1 */
    double *item_dual, *distance;
    int32_t *reached_from, *order;
} qap_linear;

bool qap_is_linear(const qap_problem *q);
/* Check `memory` afterwards. */
qap_linear qap_linear_new(const qap_problem *q, arena *memory);
/* Reads about so many entries. Returns whether `p` is complete, and so optimal. */
bool qap_linear_advance(qap_linear *l, double entries);
void qap_linear_serialize(qap_linear *l, archive *a);
