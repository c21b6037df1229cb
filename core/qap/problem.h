/* problem.h: a quadratic assignment problem (Koopmans and Beckmann's form, with a linear part). A
 * permutation p gives position i the item p[i], and costs
 *
 *     constant + sum over i of linear[i][p[i]] + sum over i != j of a[i][j] * b[p[i]][p[j]].
 *
 * An infinite linear[i][x] forbids item x at position i. A finished problem is read-only, and
 * threads share it. */
#pragma once

#include "core/base/arena.h"

#include <stdint.h>

/* A search keeps several tables of size^2 numbers, and updates all of one in each move. */
enum { QAP_MOST_SIZE = 1000 };

typedef struct qap_problem {
    int32_t size, stride; /* of a row of any table; the padding is 0 */
    double constant, *a, *b, *linear;
    /* NULL, or the variable of item x at position i is cells[i * size + x]. A solver's state then
     * has a 0 or 1 for each variable. */
    int32_t *cells;

    /* Set by qap_finish. With item x at position i, the pairs that it is in cost the sum over k and
     * over the layers of flows[k][i] * distances[p[k]][x]. One layer is enough if a or b is
     * symmetric. */
    int layer_count;
    const double *flows[2], *distances[2];
    const double *both_flows, *both_distances; /* a + a' and b + b' */
    /* A forbidden place costs `penalty`, so a permutation is allowed if and only if it costs at
     * most `ceiling`. Both are INFINITY if no place is forbidden. */
    double penalty, ceiling;
    arena memory;
} qap_problem;

/* All zeros, for the caller to fill in. NULL when out of memory. */
qap_problem *qap_new(int32_t size);
/* Moves the diagonals to the linear part, makes that finite, and makes the layers. False when out
 * of memory. */
bool qap_finish(qap_problem *q);
void qap_free(qap_problem *q); /* accepts NULL */

/* Items count from 0. */
double qap_cost(const qap_problem *q, const int32_t *p);
