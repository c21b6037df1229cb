/* annealers.c: simulated annealing (Kirkpatrick, Gelatt and Vecchi, 1983) for spins. core/mcmc
 * plans the passes; this file makes their moves and merges their results by partition crossover.
 *
 * Chains may anneal on a surrogate model, with quantised couplings or reduced penalties. A
 * quantised problem gets its exact rows only once the passes are long enough to pay for building
 * them. */
#include "core/spin/minimize/ejection_chain.h"
#include "core/spin/minimize/partition_crossover.h"
#include "core/spin/minimize/penalty_reduction.h"
#include "core/spin/minimize/sub_qubo.h"
#include "core/spin/minimize/temperatures.h"
#include "core/spin/minimize/threshold_pool.h"
#include "core/spin/model/build.h"
#include "core/spin/model/quantized.h"
#include "core/spin/problem.h"

/* The moves of a pass. Multi-flip moves have their own temperature, which starts at `scale`. */
typedef enum { MOVES_FLIP, MOVES_EJECTION_CHAIN, MOVES_SUB_QUBO } move_set_kind;

typedef struct {
    move_set_kind kind;
    double scale;
    double seconds; /* of estimated work, granted in place of each single flip */
} move_set;

typedef struct {
    chain chain; /* its model may be a surrogate */
    int8_t *lowest;
    crossover_scratch scratch;
    struct {
        threshold_pool pool;
        uint64_t since_recompute, since_evaluated; /* moves */
        int32_t quiet;                             /* visits since a descent last flipped */
        double seconds;                            /* of work left for multi-flip moves */
        sub_qubo_search sub_qubo;
    } at;
} annealer;

enum {
    QUENCH_SWEEPS = 3,
    WORTH_A_QUENCH = 50, /* sweeps, like the next three */
    WORTH_MULTI_FLIPS = 200,
    WORTH_ROWS = 500,
    BETWEEN_EVALUATIONS = 32, /* of the true energy, while on a surrogate */
    /* Sweeps after which inexact fields are recomputed, to stop rounding errors from growing. */
    RECOMPUTE_SWEEPS = 4096,
};
/* The time of a multi-flip pass, as a multiple of its sweeps' time. Sub-QUBO search gets more on a
 * small problem, as long as a default run stays within SUB_QUBO_SECONDS. */
static const double MULTI_FLIP_EFFORT = 4, MOST_SUB_QUBO_EFFORT = 60, SUB_QUBO_SECONDS = 2;
/* Quantised couplings are used if a field's error is below this share of the last temperature. */
static const double HARMLESS_NOISE = 0.05;
/* The final temperature of multi-flip moves, as a share of their first. */
static const double MULTI_FLIP_COOLING = 0.05;

static void annealer_init(annealer *a, const spin_model *m, const ensemble_setup *setup, int index,
                          arena *memory) {
    chain_init(&a->chain, m, spin_rule_of(setup), spin_rngs_new(setup->seed, index), memory);
    a->lowest = ARENA_ARRAY(memory, int8_t, m->padded);
    a->scratch = partition_crossover_scratch(m, memory);
    threshold_pool_fill(&a->at.pool, &a->chain);
}

static void annealer_move_to(annealer *a, const spin_model *m) {
    if (a->chain.model == m) return;
    a->chain.model = m;
    chain_recompute(&a->chain);
    a->at.since_recompute = 0;
}

static int32_t annealer_stretch(const annealer *a, uint64_t most) {
    int32_t left = a->chain.model->count - a->chain.next;
    return (uint64_t)left < most ? left : (int32_t)most;
}

static int32_t anneal_multi_flips(annealer *a, const move_set *t, double done, int32_t moves) {
    chain *c = &a->chain;
    double *seconds = &a->at.seconds;
    *seconds += t->seconds * moves;
    if (*seconds <= 0) return 0;
    double temperature = t->scale * pow(MULTI_FLIP_COOLING, done);
    int32_t accepted = 0;
    while (*seconds > 0) {
        double allowed = temperature * chain_threshold(c);
        accepted += t->kind == MOVES_SUB_QUBO ? sub_qubo_move(&a->at.sub_qubo, c, allowed, seconds)
                                              : ejection_chain_move(c, allowed, seconds);
    }
    return accepted < moves ? accepted : moves;
}

/* Makes `moves` moves, a fraction `done` into the pass. Returns how many were accepted. */
static int32_t annealer_anneal(annealer *a, const move_set *t, weight *w, double done,
                               int32_t moves) {
    chain *c = &a->chain;
    int32_t accepted = t->kind != MOVES_FLIP ? anneal_multi_flips(a, t, done, moves)
                                             : threshold_pool_sweep(&a->at.pool, c, w, moves);
    a->at.quiet = 0;
    a->at.since_evaluated += (uint64_t)moves;
    a->at.since_recompute += (uint64_t)moves;
    if (!c->model->exact && a->at.since_recompute > RECOMPUTE_SWEEPS * (uint64_t)c->model->count) {
        chain_recompute(c);
        a->at.since_recompute = 0;
    }
    return accepted;
}

static void annealer_descend(annealer *a, int32_t moves) {
    enum { LAST = SEGMENT_LENGTH - 1 };
    static const float DOWNHILL[SEGMENT_LENGTH + SEGMENT_OVERRUN] = {[0 ... LAST] = -1};
    chain *c = &a->chain;
    if (!threshold_pool_suits(c)) {
        chain_descend(c, (uint64_t)moves, &a->at.quiet);
        return;
    }
    double least_fall = c->model->exact ? SPIN_GRAIN / 2 : 0x1p-44 * c->model->max_field;
    for (int32_t count; moves > 0; moves -= count) {
        count = segment_length(c, (uint64_t)moves);
        bool flipped = c->vectors->visit(c, count, 1 / least_fall, DOWNHILL) > 0;
        a->at.quiet = flipped ? 0 : a->at.quiet + count;
    }
}

static void annealer_serialize(annealer *a, archive *bytes) {
    const spin_model *m = a->chain.model;
    chain_serialize(&a->chain, bytes, m->count + !m->count);
    spin_values_serialize(m, a->lowest, bytes);
    ARCHIVE_VALUE(bytes, a->at);
}

typedef struct {
    ensemble ensemble;
    annealer *annealers;
    const spin_model *base; /* the model for descents; quantised only until rows are built */
    spin_model rows, reduced;
    double gain;        /* from spin_reduce_penalties; 0 if it did not apply */
    int8_t *recombined; /* the last crossover's offspring, if `has_recombined` */
    chain record;       /* the best state while `base` is quantised */
    struct {
        bool has_recombined, has_record, on_quantized;
        move_set move_set;
        uint32_t long_passes;
        double sweeps; /* of all passes */
    } at;
} annealers;

static annealer *annealer_at(ensemble *e, int index) {
    return &((annealers *)e)->annealers[index];
}

static void set_range(ensemble *e, temperature_range range) {
    const annealers *s = (annealers *)e;
    if (s->gain > 0) range = spin_range_reduced(s->base, s->gain);
    e->hot = range.hot;
    e->cold = range.cold;
}

/* Builds the exact rows if there are none, reduces penalties, and makes the result `base`. */
static bool build_rows(annealers *s, const run *watch, fault *f) {
    const spin_model *m = spin_model_of(s->ensemble.target);
    if (m->quantized) {
        spin_description source = m->quantized->source;
        source.watch = watch;
        if (!spin_model_build(&s->rows, &source, f)) {
            arena_free(&s->rows.memory);
            return false;
        }
        m = &s->rows;
    }
    if (s->ensemble.setup.in_passes)
        s->gain = spin_reduce_penalties(m, &s->reduced, &s->rows.memory);
    s->base = s->gain > 0 ? &s->reduced : m;
    return true;
}

static void destroy(ensemble *e) {
    arena_free(&((annealers *)e)->rows.memory);
}

static ensemble *create(const target *t, const ensemble_setup *setup, const ensemble *predecessor,
                        run *r, fault *f) {
    (void)predecessor;
    const spin_model *m = spin_model_of(t);
    annealers *s =
        spin_ensemble_init(sizeof *s, &spin_annealers, t, setup, (uint64_t)m->count, r, f);
    if (!s) return NULL;
    ensemble *e = &s->ensemble;
    s->base = m;
    /* A first pass of 0 sweeps descends from the user's state, so it needs exact couplings. */
    bool opens = m->quantized && setup->in_passes && setup->sweeps > 0;
    if (!opens && !build_rows(s, NULL, f)) {
        ensemble_free(e);
        return NULL;
    }
    if (s->base != m) set_range(e, spin_range_by_couplings(s->base));
    if (m->quantized) chain_init(&s->record, m, ACCEPT_METROPOLIS, (spin_rngs){0}, &e->memory);
    s->recombined = ARENA_ARRAY(&e->memory, int8_t, m->padded);
    s->annealers = ARENA_ARRAY(&e->memory, annealer, setup->replicas);
    for (int i = 0; i < setup->replicas && !e->memory.failed; i++) {
        annealer_init(&s->annealers[i], s->base, setup, i, &e->memory);
    }
    return ensemble_finish(e, f);
}

/* Records the chain's state if it is the replica's best, and returns whether `stop_at` is reached.
 * `is_settled` means that the chain will stay there, so a true energy is worth computing. */
static bool note_lowest(ensemble *e, int index, bool is_settled) {
    const annealers *s = (annealers *)e;
    annealer *a = annealer_at(e, index);
    replica *at = &e->replicas[index];
    chain *c = &a->chain;
    const spin_model *m = c->model;
    double rounding = m->quantized ? m->quantized->rounding : 0, energy = c->energy;
    double uncertainty =
        m->exact ? 0 : 0x1p-36 * (m->max_field + fabs(energy)) + is_settled * rounding;
    bool is_true = m->exact;
    bool may_end = energy - uncertainty <= fmax(e->setup.stop_at, e->target->energy_floor);
    /* A surrogate's energy may be recorded only until the exact rows are built. */
    bool is_surrogate = m == &s->reduced || (rounding > 0 && !s->base->quantized);
    bool is_due = is_settled || a->at.since_evaluated >= BETWEEN_EVALUATIONS * e->sweep_moves;
    if (!is_true &&
        (!c->fields || (energy < at->lowest && (may_end || (is_surrogate && is_due))))) {
        is_true = may_end || !s->rows.count; /* rows are faster, but may round differently */
        energy = spin_energy(is_true ? spin_model_of(e->target) : &s->rows, c->values);
        if (m != &s->reduced) c->energy = energy;
        a->at.since_evaluated = 0;
        is_surrogate = false;
    }
    at->energy = energy;
    if (energy < at->lowest && !is_surrogate) {
        at->lowest = energy;
        at->lowest_is_true = is_true;
        memcpy(a->lowest, c->values, (size_t)m->count);
    }
    return at->lowest <= e->setup.stop_at;
}

static bool initialize(ensemble *e, int index, const double *state, fault *f) {
    (void)f;
    annealer *a = annealer_at(e, index);
    const annealers *s = (annealers *)e;
    a->chain.model = s->base;
    chain_initialize(&a->chain, state);
    a->at.quiet = 0;
    a->at.since_recompute = 0;
    e->replicas[index].lowest = INFINITY;
    e->replicas[index].settled = false;
    note_lowest(e, index, true);
    return true;
}

static uint64_t advance(ensemble *e, int index, uint64_t moves) {
    const annealers *s = (annealers *)e;
    annealer *a = annealer_at(e, index);
    replica *at = &e->replicas[index];
    weight w = at->weight;
    at->settled = false;
    if (s->at.on_quantized) annealer_move_to(a, spin_model_of(e->target));
    double share = fmin(1, (double)w.warmup_done / e->setup.sweeps);
    for (uint64_t done = 0; done < moves && s->base->count > 0;) {
        int32_t count = annealer_stretch(a, moves - done);
        at->accepted += annealer_anneal(a, &s->at.move_set, &w, share, count);
        done += (uint64_t)count;
        if (note_lowest(e, index, false)) return done;
    }
    return moves;
}

static uint64_t descend(ensemble *e, int index, uint64_t moves) {
    annealer *a = annealer_at(e, index);
    annealer_move_to(a, ((annealers *)e)->base);
    int32_t count = a->chain.model->count;
    uint64_t done = 0;
    while (done < moves && a->at.quiet < count) {
        int32_t stretch = annealer_stretch(a, moves - done);
        annealer_descend(a, stretch);
        done += (uint64_t)stretch;
    }
    note_lowest(e, index, true);
    e->replicas[index].settled = a->at.quiet >= count;
    return done;
}

/* Quenches a random state to measure flip costs, which set the temperatures. A short first pass
 * skips this, because it soon reaches a local minimum itself. */
static bool prepare(ensemble *e, bool *ready, fault *f) {
    (void)f;
    annealer *a = annealer_at(e, 0);
    *ready = true;
    if (e->setup.sweeps < WORTH_A_QUENCH) return true;
    chain_initialize(&a->chain, NULL);
    for (int sweep = 0; sweep < QUENCH_SWEEPS && !run_has_ended(e->run); sweep++) {
        annealer_descend(a, a->chain.model->count);
    }
    set_range(e, spin_range_near_minimum(&a->chain));
    return true;
}

/* On a dense graph the differences form one component, so crossover is just keeping the best. */
static void keep_best(annealers *s) {
    chain *first = &s->annealers[0].chain;
    if (!s->at.has_record) set_range(&s->ensemble, spin_range_near_minimum(first));
    for (int i = 0; i < s->ensemble.setup.replicas; i++) {
        const chain *c = &s->annealers[i].chain;
        if (!s->at.has_record || c->energy <= s->record.energy) chain_copy(&s->record, c);
        s->at.has_record = true;
    }
    chain_copy(first, &s->record);
}

/* Switches to exact rows when that pays. If they cannot be built, the search stays quantised. */
static void leave_quantized(annealers *s) {
    ensemble *e = &s->ensemble;
    const spin_model *m = s->base;
    bool is_late =
        !budget_is_limited(run_budget(e->run)) && 2 * s->at.sweeps > e->target->anneal_sweeps;
    fault ignored;
    if (!(m->quantized->has_penalties || is_late || e->setup.sweeps >= WORTH_ROWS) ||
        (run_budget(e->run)->time_limit > 0 && run_fraction(e->run, 0) > 0.5) ||
        !build_rows(s, e->run, &ignored)) {
        return;
    }
    for (int i = 0; i < e->setup.replicas; i++) {
        replica *at = &e->replicas[i];
        if (!at->lowest_is_true) at->lowest = spin_energy(&s->rows, s->annealers[i].lowest);
        annealer_move_to(&s->annealers[i], s->base);
    }
}

static void recombine_with_last(void *context, int index, int member) {
    (void)member;
    annealers *s = context;
    partition_crossover(&s->annealers[index].scratch, &s->annealers[index].chain, s->recombined);
}

static void recombine_into_first(annealers *s) {
    ensemble *e = &s->ensemble;
    annealer *first = &s->annealers[0];
    if (!s->at.has_recombined) set_range(e, spin_range_near_minimum(&first->chain));
    /* Annealing leaves a large ferromagnet in domains, so cross with the unfrustrated state. */
    if (s->at.has_recombined || spin_satisfy_couplings(s->base, s->recombined)) {
        ensemble_spread(e, 4 * e->sweep_moves, e->setup.replicas, recombine_with_last, s);
    }
    for (int i = 1; i < e->setup.replicas; i++) {
        partition_crossover(&first->scratch, &first->chain, s->annealers[i].chain.values);
    }
    memcpy(s->recombined, first->chain.values, e->target->state_length);
    s->at.has_recombined = true;
}

/* Long passes cycle through ejection chains, sub-QUBO search, ejection chains and single
 * flips. A multi-flip move that does not suit the problem gives way to single flips. */
static move_set next_move_set(annealers *s) {
    const target *t = s->ensemble.target;
    annealer *first = &s->annealers[0];
    chain *c = &first->chain;
    if (!c->fields || s->ensemble.setup.sweeps < WORTH_MULTI_FLIPS) return (move_set){MOVES_FLIP};
    double flip_seconds = t->sweep_seconds / c->model->count, scale;
    uint32_t turn = ++s->at.long_passes % 4;
    if (turn % 2 == 0) {
        if (turn == 2 && sub_qubo_suits(c->model) &&
            (scale = sub_qubo_scale(&first->at.sub_qubo, c))) {
            double effort = SUB_QUBO_SECONDS / (t->anneal_sweeps * t->sweep_seconds);
            effort = fmin(MOST_SUB_QUBO_EFFORT, fmax(MULTI_FLIP_EFFORT, effort));
            return (move_set){MOVES_SUB_QUBO, scale, effort * flip_seconds};
        }
        return (move_set){MOVES_FLIP};
    }
    scale = ejection_chain_scale(c);
    return (move_set){scale > 0 ? MOVES_EJECTION_CHAIN : MOVES_FLIP, scale,
                      MULTI_FLIP_EFFORT * flip_seconds};
}

static bool may_use_quantized(const annealers *s) {
    const spin_model *m = spin_model_of(s->ensemble.target);
    if (!m->quantized || s->base != &s->rows || s->at.move_set.kind != MOVES_FLIP) return false;
    return m->quantized->rounding / sqrt(m->count) <= HARMLESS_NOISE * s->ensemble.cold;
}

static void recombine_all(ensemble *e) {
    annealers *s = (annealers *)e;
    s->at.sweeps += e->setup.sweeps;
    if (s->base->quantized) {
        keep_best(s);
        leave_quantized(s);
    }
    if (!s->base->quantized) {
        recombine_into_first(s);
        s->at.move_set = next_move_set(s);
        s->at.on_quantized = may_use_quantized(s);
    }
    double flip_seconds = e->target->sweep_seconds / (double)e->sweep_moves;
    for (int i = 0; i < e->setup.replicas; i++) {
        if (i > 0) chain_copy(&s->annealers[i].chain, &s->annealers[0].chain);
        s->annealers[i].at.quiet = 0;
        e->replicas[i].settled = false;
        e->replicas[i].move_seconds =
            s->at.move_set.kind == MOVES_FLIP ? flip_seconds : s->at.move_set.seconds;
        note_lowest(e, i, true);
    }
}

static void read(ensemble *e, int index, state_choice which, double *state) {
    const annealer *a = annealer_at(e, index);
    const int8_t *values = which == STATE_LOWEST ? a->lowest : a->chain.values;
    spin_values_read(a->chain.model, values, state);
}

static void measure(ensemble *e, int index, double *values) {
    const chain *c = &annealer_at(e, index)->chain;
    spin_quantities(c->energy, spin_magnetization(c->model, c->values), values);
}

static void serialize(ensemble *e, archive *a) {
    const spin_model *m = spin_model_of(e->target);
    annealers *s = (annealers *)e;
    uint8_t has_rows = !s->base->quantized;
    fault ignored;
    ARCHIVE_VALUE(a, has_rows);
    if (has_rows && s->base->quantized) archive_require(a, build_rows(s, NULL, &ignored));
    ARCHIVE_VALUE(a, s->at);
    spin_values_serialize(m, s->recombined, a);
    if (s->base->quantized && s->at.has_record) chain_serialize(&s->record, a, m->count);
    for (int i = 0; i < e->setup.replicas; i++) {
        uint8_t on_base = s->annealers[i].chain.model == s->base;
        ARCHIVE_VALUE(a, on_base);
        s->annealers[i].chain.model = on_base || !s->at.on_quantized ? s->base : m;
        annealer_serialize(&s->annealers[i], a);
    }
}

const ensemble_type spin_annealers = {.create = create,
                                      .prepare = prepare,
                                      .destroy = destroy,
                                      .initialize = initialize,
                                      .draw_base = spin_ensemble_draw_base,
                                      .advance = advance,
                                      .descend = descend,
                                      .recombine = recombine_all,
                                      .read = read,
                                      .measure = measure,
                                      .serialize = serialize};
