#include "core/qap/problem.h"

#include <math.h>

enum { DOUBLES_A_BLOCK = 8 };

static double *new_table(qap_problem *q) {
    return ARENA_ARRAY(&q->memory, double, (size_t)q->size * q->stride);
}

qap_problem *qap_new(int32_t size) {
    arena memory = {0};
    qap_problem *q = ARENA_ARRAY(&memory, qap_problem, 1);
    if (!q) return NULL;
    int32_t stride = (size + DOUBLES_A_BLOCK - 1) / DOUBLES_A_BLOCK * DOUBLES_A_BLOCK;
    *q = (qap_problem){size, stride, .memory = memory};
    q->a = new_table(q);
    q->b = new_table(q);
    q->linear = new_table(q);
    if (!q->memory.failed) return q;
    qap_free(q);
    return NULL;
}

static bool is_symmetric(const qap_problem *q, const double *table) {
    for (int32_t i = 0; i < q->size; i++) {
        for (int32_t j = 0; j < i; j++) {
            if (table[i * q->stride + j] != table[j * q->stride + i]) return false;
        }
    }
    return true;
}

/* The transpose of a table, plus `share` times the table itself. */
static const double *transposed(qap_problem *q, const double *table, double share) {
    double *result = new_table(q);
    for (int32_t i = 0; result && i < q->size; i++) {
        for (int32_t j = 0; j < q->size; j++)
            result[i * q->stride + j] = table[j * q->stride + i] + share * table[i * q->stride + j];
    }
    return result;
}

static void penalize_forbidden_places(qap_problem *q) {
    double flows = 0, farthest = 0, linear = 0;
    bool forbids = false;
    for (int32_t i = 0; i < q->size; i++) {
        double largest = 0;
        for (int32_t k = i * q->stride; k < i * q->stride + q->size; k++) {
            flows += fabs(q->a[k]);
            farthest = fmax(farthest, fabs(q->b[k]));
            forbids |= q->linear[k] == INFINITY;
            if (q->linear[k] < INFINITY) largest = fmax(largest, fabs(q->linear[k]));
        }
        linear += largest;
    }
    double reach = flows * farthest + linear; /* of any cost from the constant */
    if (reach == 0) reach = 1;
    reach = fmax(reach, 1e-12 * fabs(q->constant)); /* or the penalty would be rounded away */
    q->penalty = forbids ? 4 * reach : INFINITY;
    q->ceiling = q->constant + q->penalty / 2;
    for (int32_t k = 0; forbids && k < q->size * q->stride; k++)
        q->linear[k] = fmin(q->linear[k], q->penalty);
}

bool qap_finish(qap_problem *q) {
    int32_t diagonal = q->stride + 1;
    for (int32_t i = 0; i < q->size; i++) {
        for (int32_t x = 0; x < q->size; x++)
            q->linear[i * q->stride + x] += q->a[(size_t)i * diagonal] * q->b[(size_t)x * diagonal];
    }
    for (size_t i = 0; i < (size_t)q->size; i++) q->a[i * diagonal] = q->b[i * diagonal] = 0;
    penalize_forbidden_places(q);
    q->both_flows = transposed(q, q->a, 1);
    q->both_distances = transposed(q, q->b, 1);
    q->layer_count = 1;
    q->flows[0] = q->a;
    q->distances[0] = q->b;
    if (is_symmetric(q, q->b)) {
        q->flows[0] = q->both_flows;
    } else if (is_symmetric(q, q->a)) {
        q->distances[0] = q->both_distances;
    } else {
        q->layer_count = 2;
        q->flows[1] = transposed(q, q->a, 0);
        q->distances[1] = transposed(q, q->b, 0);
    }
    return !q->memory.failed;
}

void qap_free(qap_problem *q) {
    if (q) arena_free(&q->memory);
}

double qap_cost(const qap_problem *q, const int32_t *p) {
    double cost = q->constant;
    for (size_t i = 0; i < (size_t)q->size; i++) {
        const double *a = q->a + i * q->stride, *b = q->b + (size_t)p[i] * q->stride;
        double row = q->linear[i * q->stride + p[i]];
        for (int32_t j = 0; j < q->size; j++) row += a[j] * b[p[j]];
        cost += row;
    }
    return cost;
}
