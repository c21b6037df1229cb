#include "core/spin/cluster.h"

static int32_t root_of(int32_t *parents, int32_t i) {
    while (parents[i] != i) i = parents[i] = parents[parents[i]];
    return i;
}

/* A parent is always lower than its child. */
static void freeze_bonds(int32_t *parents, chain *c, double beta) {
    const spin_model *m = c->model;
    double ends = m->low + 1;
    for (int32_t i = 0; i < m->count; i++) {
        spin_row row = spin_row_of(m, i);
        /* Times a bias and the neighbour's distance from halfway: the rise of breaking the bond. */
        double factor = beta * spin_step(m, c->values[i]) / 2;
        int32_t root = parents[i] = i;
        for (int32_t k = 0; k < row.earlier; k++) {
            int32_t j = row.neighbours[k];
            if (factor * row.biases[k] * (2 * c->values[j] - ends) <= chain_threshold(c)) continue;
            int32_t other = root_of(parents, j);
            parents[other > root ? other : root] = other < root ? other : root;
            if (other < root) root = other;
        }
    }
}

/* The field on a variable when all others are halfway between their values. */
static double outer_field(const spin_model *m, int32_t i) {
    double field = m->linear[i];
    spin_row row = spin_row_of(m, i);
    for (int32_t k = 0; m->low == 0 && k < row.count; k++) field += row.biases[k] / 2;
    return field;
}

void cluster_move(const cluster_space *space, chain *c, double beta) {
    const spin_model *m = c->model;
    int32_t *parents = space->parents;
    double *changes = space->changes;
    freeze_bonds(parents, c, beta);
    for (int32_t i = 0; i < m->count; i++) {
        parents[i] = parents[parents[i]];
        changes[i] = 0;
        changes[parents[i]] += spin_step(m, c->values[i]) * outer_field(m, i);
    }
    for (int32_t i = 0; i < m->count; i++) {
        /* A root's change becomes its verdict. */
        if (parents[i] == i) {
            changes[i] = changes[i] == 0
                             ? (double)(rng_bits(&c->chance.scalar) & 1)
                             : acceptance_test(ACCEPT_BARKER, beta * changes[i], &c->chance.scalar);
        }
        c->values[i] =
            (int8_t)(c->values[i] + (int)changes[parents[i]] * spin_step(m, c->values[i]));
    }
    chain_recount(c);
    chain_sweep(c, &(weight){.beta = beta, .growth = 1}, (uint64_t)m->count);
}
