#include "core/model/nuts.h"

#include "core/base/linear_algebra.h"
#include "core/model/chance.h"

#include <string.h>

static const double MOST_LOG_WEIGHT = 600;

/* A stretch of the trajectory: its first and last momenta, and the sum of all of them. */
typedef struct {
    const double *first, *last, *sum;
    double *storage; /* three vectors */
} span;

struct nuts {
    int n;
    phase_point edges[2], spares[2];
    span pending[NUTS_MOST_DEPTH + 1]; /* finished subtrees, largest first */
    position candidate;
    double *scratch, *sum, *joint;

    law *law;
    stride stride;
    rng *random;
    move_report *report;
    double first_hamiltonian, candidate_hamiltonian;
    bool interrupted;
};

nuts *nuts_new(const model *m, arena *memory) {
    enum { VECTORS = 3 * (NUTS_MOST_DEPTH + 1) + 3 };
    int n = m->dimension, row = 0;
    nuts *t = ARENA_ARRAY(memory, nuts, 1);
    double *vectors = ARENA_ARRAY(memory, double, (size_t)n *VECTORS);
    if (memory->failed) return NULL;
    t->n = n;
    t->candidate = position_new(m, memory);
    for (int side = 0; side < 2; side++) {
        t->edges[side] = phase_point_new(m, memory);
        t->spares[side] = phase_point_new(m, memory);
    }
    t->scratch = matrix_row(vectors, row++, n);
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

/* Writes a + b, and returns whether both ends still head along that. In one pass: on a large and
 * simple model this is most of the work. */
static inline bool heads_on(int n, const double *a, const double *b, const double *first,
                            const double *last, double *sum) {
    double_pair at_first = {0}, at_last = {0};
    int i = 0;
    for (; i + 2 <= n; i += 2) {
        double_pair both = *(const double_pair *)&a[i] + *(const double_pair *)&b[i];
        at_first += both * *(const double_pair *)&first[i];
        at_last += both * *(const double_pair *)&last[i];
        *(double_pair *)&sum[i] = both;
    }
    if (i < n) {
        double both = a[i] + b[i];
        at_first[0] += both * first[i];
        at_last[0] += both * last[i];
        sum[i] = both;
    }
    return at_first[0] + at_first[1] > 0 && at_last[0] + at_last[1] > 0;
}

/* Writes the sum of two neighbouring stretches, and returns whether together they make no U-turn.
 * Nor may either with one point of the other, or a whole orbit could pass unseen. */
static bool join(nuts *t, const span *a, const span *b, double *sum) {
    int n = t->n;
    bool single = a->first == a->last;
    return (single || (heads_on(n, a->sum, b->first, a->first, b->first, t->scratch) &&
                       heads_on(n, b->sum, a->last, a->last, b->last, t->scratch))) &&
           heads_on(n, a->sum, b->sum, a->first, b->last, sum);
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
static double grow(nuts *t, phase_point *edge, int depth) {
    double total = 0;
    for (unsigned leaf = 1; leaf <= 1U << depth; leaf++) {
        leap_outcome outcome = leap(t->law, &t->stride, edge, t->spares);
        t->report->leapfrogs++;
        t->report->divergent = outcome == LEAP_DIVERGED;
        t->interrupted = law_is_interrupted(t->law);
        if (outcome >= LEAP_BLOCKED || t->interrupted) return 0;
        double gain = t->first_hamiltonian - edge->hamiltonian;
        double own = exp(gain < MOST_LOG_WEIGHT ? gain : MOST_LOG_WEIGHT);
        if (outcome == LEAP_WHOLE) t->report->acceptance += own < 1 ? own : 1;
        if (!push_leaf(t, leaf, edge->momentum)) return 0;
        total += own;
        if (leaf == 1 || rng_uniform(t->random) * total < own) {
            position_copy(t->law->model, &t->candidate, &edge->at);
            t->candidate_hamiltonian = edge->hamiltonian;
        }
    }
    return total;
}

static void set_out(nuts *t, const position *here) {
    const model *m = t->law->model;
    int n = t->n;
    random_normals(t->random, n, t->sum);
    t->first_hamiltonian = dot_product(n, t->sum, t->sum) / 2 - here->height;
    metric_pull(t->stride.frame, here->gradient, t->edges[0].force);
    copy(n, t->edges[1].force, t->edges[0].force);
    for (int side = 0; side < 2; side++) {
        position_copy(m, &t->edges[side].at, here);
        if (m->length > n) position_copy(m, &t->spares[side].at, here);
        copy(n, t->edges[side].momentum, t->sum);
        t->edges[side].hamiltonian = t->first_hamiltonian;
    }
}

bool nuts_move(nuts *t, law *l, stride s, int most_depth, rng *r, position *here,
               move_report *report) {
    t->law = l;
    t->stride = s;
    t->random = r;
    t->report = report;
    set_out(t, here);
    *report = (move_report){.step = s.step, .hamiltonian = t->first_hamiltonian};
    double total = 1;
    for (uint64_t sides = rng_bits(r); report->depth < most_depth; sides >>= 1) {
        phase_point *near = &t->edges[sides & 1], *far = &t->edges[~sides & 1];
        span old = {far->momentum, far->momentum, t->sum};
        if (report->depth > 0) old.last = copy(t->n, t->joint, near->momentum);
        t->stride.step = sides & 1 ? s.step : -s.step;
        double added = grow(t, near, report->depth);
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
