#include "core/model/nuts.h"

#include "core/base/linear_algebra.h"
#include "core/model/chance.h"

#include <string.h>

static const double DIVERGENT_ERROR = 1000, MOST_LOG_WEIGHT = 600;

/* An end of the trajectory. Momenta and forces are in the metric's coordinates. */
typedef struct {
    position at;
    double *momentum, *force;
} edge;

/* A stretch of the trajectory: its first and last momenta, and the sum of all of them. */
typedef struct {
    const double *first, *last, *sum;
    double *storage; /* three vectors */
} span;

struct nuts {
    int n;
    edge edges[2];
    span pending[NUTS_MOST_DEPTH + 1]; /* finished subtrees, largest first */
    position candidate;
    double *velocity, *sum, *joint;

    law *law;
    const metric *frame;
    rng *random;
    move_report *report;
    double first_hamiltonian, candidate_hamiltonian;
    bool interrupted;
};

nuts *nuts_new(const model *m, arena *memory) {
    enum { VECTORS = 4 + 3 * (NUTS_MOST_DEPTH + 1) + 3 };
    int n = m->dimension, row = 0;
    nuts *t = ARENA_ARRAY(memory, nuts, 1);
    double *vectors = ARENA_ARRAY(memory, double, (size_t)n *VECTORS);
    if (memory->failed) return NULL;
    t->n = n;
    t->candidate = position_new(m, memory);
    for (int side = 0; side < 2; side++) {
        t->edges[side].at = position_new(m, memory);
        t->edges[side].momentum = matrix_row(vectors, row++, n);
        t->edges[side].force = matrix_row(vectors, row++, n);
    }
    t->velocity = matrix_row(vectors, row++, n);
    t->sum = matrix_row(vectors, row++, n);
    t->joint = matrix_row(vectors, row++, n);
    for (int level = 0; level <= NUTS_MOST_DEPTH; level++, row += 3) {
        t->pending[level].storage = matrix_row(vectors, row, n);
    }
    return t;
}

static double *copy(int n, double *to, const double *from) {
    return memcpy(to, from, (size_t)n * sizeof *to);
}

/* Returns the Hamiltonian at the new point. */
static double leapfrog(nuts *t, edge *e, double step) {
    int n = t->n;
    add_scaled(n, e->momentum, step / 2, e->force);
    metric_stretch(t->frame, e->momentum, t->velocity);
    add_scaled(n, e->at.point, step, t->velocity);
    law_gradient(t->law, &e->at);
    metric_pull(t->frame, e->at.gradient, e->force);
    add_scaled(n, e->momentum, step / 2, e->force);
    return dot_product(n, e->momentum, e->momentum) / 2 - e->at.height;
}

static bool heads_on(int n, const double *first, const double *last, const double *sum) {
    return dot_product(n, first, sum) > 0 && dot_product(n, last, sum) > 0;
}

/* Writes the sum of two neighbouring stretches, and returns whether together they make no U-turn.
 * Nor may either with one point of the other, or a whole orbit could pass unseen. */
static bool join(nuts *t, const span *a, const span *b, double *sum) {
    int n = t->n;
    if (a->first != a->last) {
        add_scaled(n, copy(n, t->velocity, a->sum), 1, b->first);
        if (!heads_on(n, a->first, b->first, t->velocity)) return false;
        add_scaled(n, copy(n, t->velocity, b->sum), 1, a->last);
        if (!heads_on(n, a->last, b->last, t->velocity)) return false;
    }
    if (sum != a->sum) copy(n, sum, a->sum);
    add_scaled(n, sum, 1, b->sum);
    return heads_on(n, a->first, b->last, sum);
}

/* Adds point number `leaf`, from 1, to the pending subtrees. False on a U-turn. */
static bool push_leaf(nuts *t, unsigned leaf, const double *momentum) {
    int n = t->n, top = __builtin_popcount(leaf - 1);
    span newest = {momentum, momentum, momentum};
    if (leaf % 2) {
        span *single = &t->pending[top];
        single->first = single->last = single->sum = copy(n, single->storage, momentum);
        return true;
    }
    for (; leaf % 2 == 0; leaf /= 2) {
        span *older = &t->pending[--top];
        double *sum = matrix_row(older->storage, 2, n);
        if (!join(t, older, &newest, sum)) return false;
        older->sum = sum;
        older->last = copy(n, matrix_row(older->storage, 1, n), momentum);
        newest = *older;
    }
    return true;
}

/* Extends an edge by 2^depth steps, which become pending[0], and draws the candidate from them.
 * Returns their weight, or 0 if they cannot be used. */
static double grow(nuts *t, edge *e, double step, int depth) {
    double total = 0;
    for (unsigned leaf = 1; leaf <= 1U << depth; leaf++) {
        double hamiltonian = leapfrog(t, e, step), error = hamiltonian - t->first_hamiltonian;
        t->report->leapfrogs++;
        t->interrupted = law_is_interrupted(t->law);
        if (e->at.height == -INFINITY || t->interrupted) return 0;
        if (!(error < DIVERGENT_ERROR)) {
            t->report->divergent = true;
            return 0;
        }
        double own = exp(-error < MOST_LOG_WEIGHT ? -error : MOST_LOG_WEIGHT);
        t->report->acceptance += own < 1 ? own : 1;
        if (!push_leaf(t, leaf, e->momentum)) return 0;
        total += own;
        if (leaf == 1 || rng_uniform(t->random) * total < own) {
            position_copy(t->law->model, &t->candidate, &e->at);
            t->candidate_hamiltonian = hamiltonian;
        }
    }
    return total;
}

static void set_out(nuts *t, const position *here) {
    int n = t->n;
    edge *back = &t->edges[0], *front = &t->edges[1];
    random_normals(t->random, n, t->sum);
    metric_pull(t->frame, here->gradient, back->force);
    copy(n, front->force, back->force);
    for (int side = 0; side < 2; side++) {
        position_copy(t->law->model, &t->edges[side].at, here);
        copy(n, t->edges[side].momentum, t->sum);
    }
    t->first_hamiltonian = dot_product(n, t->sum, t->sum) / 2 - here->height;
}

bool nuts_move(nuts *t, law *l, const metric *frame, double step, int most_depth, rng *r,
               position *here, move_report *report) {
    t->law = l;
    t->frame = frame;
    t->random = r;
    t->report = report;
    set_out(t, here);
    *report = (move_report){.step = step, .hamiltonian = t->first_hamiltonian};
    double total = 1;
    for (uint64_t sides = rng_bits(r); report->depth < most_depth; sides >>= 1) {
        edge *near = &t->edges[sides & 1], *far = &t->edges[~sides & 1];
        span old = {far->momentum, far->momentum, t->sum};
        if (report->depth > 0) old.last = copy(t->n, t->joint, near->momentum);
        double added = grow(t, near, sides & 1 ? step : -step, report->depth);
        if (added == 0) break;
        report->depth++;
        /* Favouring the new half keeps the law, and moves further. */
        if (added >= total || rng_uniform(r) * total < added) {
            position_swap(here, &t->candidate);
            report->hamiltonian = t->candidate_hamiltonian;
        }
        total += added;
        if (!join(t, &old, &t->pending[0], t->sum)) break;
    }
    report->acceptance /= report->leapfrogs;
    return !t->interrupted;
}
