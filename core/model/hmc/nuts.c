#include "core/model/hmc/nuts.h"

#include "core/base/linear_algebra.h"
#include "core/language/machine/kernels.h"
#include "core/model/hmc/vector_loops.h"

#include <math.h>
#include <string.h>

static const double HOPELESS_JUMPS = 25;
static const double MOST_LOG_WEIGHT = 600;

struct nuts {
    int n, pitch;
    phase_point edges[2], spares[2];
    momenta pending[NUTS_MOST_DEPTH + 1]; /* finished subtrees, largest first */
    double *storage[NUTS_MOST_DEPTH + 1]; /* three vectors for each */
    map_kernel *normal_quantiles;
    position candidate;
    double *uniforms, *sum, *joint;

    tempered_density *density;
    leapfrog_settings leapfrog_settings;
    rng *random;
    move_report *report;
    double first_hamiltonian, candidate_hamiltonian;
    bool interrupted;
};

nuts *nuts_new(const model *m, arena *memory) {
    int levels = m->nuts.most_depth + 1;
    int n = (int)whole_blocks(m->dimension), row = 0;
    nuts *t = ARENA_ARRAY(memory, nuts, 1);
    double *vectors = ARENA_ARRAY(memory, double, (size_t)n *(3 * levels + 3));
    if (memory->failed) return NULL;
    t->n = m->dimension;
    t->pitch = n;
    t->normal_quantiles = SIMD_CHOOSE(kernels)->maps[OP_NORMAL_QUANTILE];
    t->candidate = position_new(m, memory);
    for (int side = 0; side < 2; side++) {
        t->edges[side] = leapfrog_new_point(m, memory);
        t->spares[side] = leapfrog_new_point(m, memory);
    }
    t->uniforms = matrix_row(vectors, row++, n);
    for (int i = 0; i < n; i++) t->uniforms[i] = 0.5;
    t->sum = matrix_row(vectors, row++, n);
    t->joint = matrix_row(vectors, row++, n);
    for (int level = 0; level < levels; level++, row += 3) {
        t->storage[level] = matrix_row(vectors, row, n);
    }
    return t;
}

static double *copy(int n, double *to, const double *from) {
    return memcpy(to, from, (size_t)n * sizeof *to);
}

/* Adds point number `leaf`, from 1, to the pending subtrees. False on a U-turn. */
static bool push_leaf(nuts *t, unsigned leaf, const double *momentum) {
    int n = t->n, top = __builtin_popcount(leaf - 1);
    momenta newest = {momentum, momentum, momentum};
    if (leaf % 2) {
        momenta *single = &t->pending[top];
        single->first = single->last = single->sum = copy(n, t->storage[top], momentum);
        return true;
    }
    for (; leaf % 2 == 0; leaf /= 2) {
        momenta *older = &t->pending[--top];
        double *sum = matrix_row(t->storage[top], 2, t->pitch);
        if (!t->density->model->loops->join(n, older, &newest, sum)) return false;
        older->sum = sum;
        older->last = momentum;
        newest = *older;
    }
    t->pending[top].last = copy(n, matrix_row(t->storage[top], 1, t->pitch), momentum);
    return true;
}

/* Extends an edge by 2^depth steps, which become pending[0], and draws the candidate from them.
 * Returns their weight, or 0 if they cannot be used. */
static double build_subtree(nuts *t, phase_point *edge, int depth) {
    double total = 0;
    for (unsigned leaf = 1; leaf <= 1U << depth; leaf++) {
        leapfrog_outcome outcome =
            leapfrog_step(t->density, &t->leapfrog_settings, edge, t->spares);
        t->report->leapfrogs++;
        t->report->end_acceptance = 0;
        t->report->divergent = outcome == LEAPFROG_DIVERGED;
        t->interrupted = density_is_interrupted(t->density);
        /* A piecewise constant density has no gradient to turn a trajectory back, so it ends once
         * its weight is negligible. */
        if (outcome >= LEAPFROG_BLOCKED || t->interrupted || edge->jumps > HOPELESS_JUMPS) return 0;
        double gain = t->first_hamiltonian - edge->hamiltonian;
        double own = exp(gain < MOST_LOG_WEIGHT ? gain : MOST_LOG_WEIGHT);
        t->report->end_acceptance = own < 1 ? own : 1;
        double smooth = edge->jumps == 0 ? own : exp(gain + edge->jumps);
        if (outcome == LEAPFROG_WHOLE) t->report->acceptance += smooth < 1 ? smooth : 1;
        if (!push_leaf(t, leaf, edge->momentum)) return 0;
        total += own;
        if (leaf == 1 || rng_uniform(t->random) * total < own) {
            position_copy(t->density->model, &t->candidate, &edge->at);
            t->candidate_hamiltonian = edge->hamiltonian;
        }
    }
    return total;
}

static void begin_trajectory(nuts *t, const position *here) {
    const model *m = t->density->model;
    int n = t->n;
    for (int i = 0; i < n; i++) t->uniforms[i] = rng_uniform(t->random);
    t->normal_quantiles(n, &(vector_arg){t->uniforms, true}, t->sum, NULL);
    for (int side = 0; side < 2; side++) {
        position_copy(m, &t->edges[side].at, here);
        if (m->length > n) position_copy(m, &t->spares[side].at, here);
        copy(n, t->edges[side].momentum, t->sum);
    }
    leapfrog_start(t->density, &t->leapfrog_settings, &t->edges[0]);
    copy(n, t->edges[1].force, t->edges[0].force);
    if (t->leapfrog_settings.noncentring) copy(n, t->edges[1].z, t->edges[0].z);
    t->first_hamiltonian = t->edges[1].hamiltonian = t->edges[0].hamiltonian;
    t->edges[1].jumps = 0;
}

bool nuts_move(nuts *t, tempered_density *l, leapfrog_settings s, int most_depth, rng *r,
               position *here, move_report *report) {
    t->density = l;
    t->leapfrog_settings = s;
    t->random = r;
    t->report = report;
    begin_trajectory(t, here);
    *report = (move_report){.step = s.step, .hamiltonian = t->first_hamiltonian};
    double total = 1;
    for (uint64_t sides = rng_bits(r); report->depth < most_depth; sides >>= 1) {
        phase_point *near = &t->edges[sides & 1], *far = &t->edges[~sides & 1];
        momenta old = {far->momentum, far->momentum, t->sum};
        if (report->depth > 0) old.last = copy(t->n, t->joint, near->momentum);
        t->leapfrog_settings.step = sides & 1 ? s.step : -s.step;
        double added = build_subtree(t, near, report->depth);
        if (added == 0) break;
        report->depth++;
        /* Biased progressive sampling: favouring the new half keeps the distribution, and moves
         * further. */
        if (added >= total || rng_uniform(r) * total < added) {
            position_swap(here, &t->candidate);
            report->hamiltonian = t->candidate_hamiltonian;
        }
        total += added;
        if (!l->model->loops->join(t->n, &old, &t->pending[0], t->sum)) break;
    }
    report->acceptance /= report->leapfrogs;
    return !t->interrupted;
}

bool nuts_move_straight(nuts *t, tempered_density *l, leapfrog_settings s, int steps, rng *r,
                        position *here, move_report *report) {
    phase_point *end = &t->edges[0];
    t->density = l;
    t->leapfrog_settings = s;
    t->random = r;
    begin_trajectory(t, here);
    *report = (move_report){.step = s.step, .hamiltonian = t->first_hamiltonian};
    leapfrog_outcome outcome = LEAPFROG_WHOLE;
    for (; report->leapfrogs < steps && outcome < LEAPFROG_BLOCKED; report->leapfrogs++) {
        outcome = leapfrog_step(l, &s, end, t->spares);
        if (density_is_interrupted(l)) return false;
    }
    report->depth = 32 - __builtin_clz((unsigned)report->leapfrogs);
    report->divergent = outcome == LEAPFROG_DIVERGED;
    if (outcome >= LEAPFROG_BLOCKED) return true;
    report->acceptance = fmin(1, exp(t->first_hamiltonian - end->hamiltonian));
    if (rng_uniform(r) < report->acceptance) {
        position_swap(here, &end->at);
        report->hamiltonian = end->hamiltonian;
    }
    return true;
}
