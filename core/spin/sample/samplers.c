/* samplers.c: the ensemble that samples one replica at a time, with any kernel. */
#include "core/spin/problem.h"
#include "core/spin/sample/independent.h"
#include "core/spin/sample/lifted.h"
#include "core/spin/sample/swendsen_wang.h"

typedef struct {
    chain chain;
    lifted_state lifted;
    cluster_space clusters;
} spin_sampler;

typedef struct {
    spin_ensemble base;
    spin_sampler *samplers;
    double window;       /* for a table: see chain.h */
    proposal_odds *odds; /* by tuning, then by variable */
} samplers;

static spin_sampler *sampler_at(ensemble *e, int index) {
    return &((samplers *)e)->samplers[index];
}

static const int8_t *values_of(ensemble *e, int index) {
    return sampler_at(e, index)->chain.values;
}

static void set_values(ensemble *e, int index, const chain *from) {
    spin_sampler *s = sampler_at(e, index);
    if (memcmp(s->chain.values, from->values, (size_t)from->model->count) == 0) return;
    chain_copy(&s->chain, from);
    if (!from->model->exact) chain_recompute(&s->chain);
    if (s->lifted.order) lifted_reset(&s->lifted, &s->chain);
    e->replicas[index].energy = s->chain.energy;
}

static size_t odds_count(const ensemble *e) {
    if (e->setup.kernel != KERNEL_INDEPENDENT) return 0;
    return (size_t)e->setup.chains * (size_t)e->setup.rungs * e->target->state_length;
}

/* The fit is relative to the conditional distributions at each beta, so a new ladder keeps it. */
static void inherit_odds(samplers *s, const ensemble *predecessor) {
    size_t count = odds_count(&s->base.ensemble);
    if (count > 0 && predecessor && odds_count(predecessor) == count &&
        predecessor->setup.rungs == s->base.ensemble.setup.rungs) {
        memcpy(s->odds, ((const samplers *)predecessor)->odds, count * sizeof *s->odds);
    }
}

static ensemble *create(const target *t, const ensemble_setup *setup, const ensemble *predecessor,
                        run *r, fault *f) {
    const spin_model *m = spin_model_of(t);
    kernel_kind kernel = setup->kernel;
    int32_t moves = kernel == KERNEL_CLUSTER       ? 1
                    : kernel == KERNEL_INDEPENDENT ? independent_sweep_moves(m)
                                                   : m->count;
    samplers *s = spin_ensemble_init(sizeof *s, &spin_samplers, t, setup, (uint64_t)moves, r, f);
    if (!s) return NULL;
    ensemble *e = &s->base.ensemble;
    /* In sweeps of single flips, as measured on a square lattice. */
    static const double COSTS[KERNEL_COUNT] = {
        [KERNEL_METROPOLIS] = 1, [KERNEL_BARKER] = 1, [KERNEL_HASTINGS] = 2,
        [KERNEL_GIBBS] = 1,      [KERNEL_LIFTED] = 6, [KERNEL_INDEPENDENT] = 20,
        [KERNEL_CLUSTER] = 11};
    e->fresh_at_zero = spin_rule_of(setup) == ACCEPT_BARKER || kernel == KERNEL_CLUSTER;
    s->base.values_of = values_of;
    s->base.set_values = set_values;
    pilot_chains_init(e, values_of);
    mode_moves_init(e, predecessor);
    s->window = setup->tables && kernel != KERNEL_HASTINGS ? chain_table_window(m) : 0;
    double cost = COSTS[kernel] + (!setup->tables ? 0 : s->window > 0 ? 1 : 6) + (m->exact ? 0 : 2);
    s->samplers = ARENA_ARRAY(&e->memory, spin_sampler, setup->replicas);
    s->odds = ARENA_ARRAY(&e->memory, proposal_odds, odds_count(e));
    const double *corrections =
        kernel == KERNEL_LIFTED ? lifted_corrections(m->count, &e->memory) : NULL;
    for (int i = 0; i < setup->replicas && !e->memory.failed; i++) {
        spin_sampler *at = &s->samplers[i];
        chain_init(&at->chain, m, spin_rule_of(setup), spin_rngs_new(setup->seed, i), &e->memory);
        if (kernel == KERNEL_LIFTED) at->lifted.order = ARENA_ARRAY(&e->memory, int32_t, m->count);
        at->lifted.corrections = corrections;
        if (kernel == KERNEL_CLUSTER) {
            at->clusters.parents = ARENA_ARRAY(&e->memory, int32_t, m->count);
            at->clusters.flips = ARENA_ARRAY(&e->memory, int8_t, m->count);
            at->clusters.changes = ARENA_ARRAY(&e->memory, double, m->count);
        }
        e->replicas[i].move_seconds *= cost;
    }
    if (!e->memory.failed) inherit_odds(s, predecessor);
    return ensemble_finish(e, f);
}

static bool initialize(ensemble *e, int index, const double *state, fault *f) {
    (void)f;
    if (state) ((spin_ensemble *)e)->start_was_given = true;
    spin_sampler *s = sampler_at(e, index);
    chain_initialize(&s->chain, state);
    if (s->lifted.order) lifted_reset(&s->lifted, &s->chain);
    e->replicas[index].energy = s->chain.energy;
    return true;
}

static uint64_t advance(ensemble *e, int index, uint64_t moves) {
    replica *at = &e->replicas[index];
    spin_sampler *s = sampler_at(e, index);
    chain *c = &s->chain;
    weight w = at->weight;
    uint64_t accepted = 0;
    if (c->model->count == 0) return moves;
    if (e->setup.kernel == KERNEL_LIFTED) {
        accepted = lifted_moves(&s->lifted, c, &w, moves);
    } else if (e->setup.kernel == KERNEL_INDEPENDENT) {
        size_t first = (size_t)ensemble_tuning(e, index) * e->target->state_length;
        accepted = independent_moves(((samplers *)e)->odds + first, c, &w, moves);
    } else if (e->setup.kernel == KERNEL_CLUSTER) {
        while (accepted < moves && swendsen_wang_move(&s->clusters, c, w.beta, e->run)) accepted++;
        moves = accepted;
    } else if (w.table && ((samplers *)e)->window > 0) {
        accepted = chain_sweep_table(c, &w, ((samplers *)e)->window, moves);
    } else {
        accepted = chain_sweep(c, &w, moves);
    }
    at->accepted += (double)(e->setup.kernel == KERNEL_GIBBS ? moves : accepted);
    if (!c->model->exact && (accepted > 0 || e->setup.kernel == KERNEL_INDEPENDENT))
        chain_recompute(c);
    at->energy = c->energy;
    pilot_chains_monitor(e, index, moves);
    mode_moves_advance(e, index, moves);
    return moves;
}

static void read(ensemble *e, int index, state_choice which, double *state) {
    (void)which;
    const chain *c = &sampler_at(e, index)->chain;
    spin_values_read(c->model, c->values, state);
}

static void measure(ensemble *e, int index, double *values) {
    const chain *c = &sampler_at(e, index)->chain;
    spin_quantities(c->energy, spin_magnetization(c->model, c->values), values);
}

static void serialize(ensemble *e, archive *a) {
    spin_ensemble_serialize((spin_ensemble *)e, a);
    for (int i = 0; i < e->setup.replicas; i++) {
        spin_sampler *s = sampler_at(e, i);
        chain_serialize(&s->chain, a, (int32_t)e->sweep_moves);
        if (s->lifted.order) lifted_serialize(&s->lifted, &s->chain, a);
    }
    ARCHIVE_ARRAY(a, ((samplers *)e)->odds, odds_count(e));
}

const ensemble_type spin_samplers = {.create = create,
                                     .prepare = spin_ensemble_prepare,
                                     .destroy = spin_ensemble_destroy,
                                     .initialize = initialize,
                                     .draw_base = spin_ensemble_draw_base,
                                     .advance = advance,
                                     .adapt = spin_mirror_chains,
                                     .misses_modes = spin_ensemble_misses_modes,
                                     .read = read,
                                     .measure = measure,
                                     .serialize = serialize};
