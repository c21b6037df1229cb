/* A search in passes may anneal on a stand-in for the problem: its sketch, or the problem with
 * softer penalties. A problem that comes as a sketch opens on that alone, and gets its rows only
 * when the passes have grown long enough to pay for them. */
#include "core/spin/annealer.h"
#include "core/spin/build.h"
#include "core/spin/compound.h"
#include "core/spin/frustration.h"
#include "core/spin/problem.h"
#include "core/spin/scale.h"
#include "core/spin/sketch.h"
#include "core/spin/soften.h"

enum {
    QUENCH_SWEEPS = 3,
    WORTH_A_QUENCH = 50, /* sweeps, as are the next three */
    WORTH_TACTICS = 200,
    WORTH_ROWS = 500,
    BETWEEN_COUNTS = 32, /* of the true energy of a chain on a stand-in */
};
/* How many times as long as its sweeps a pass with a tactic takes. Refits get more on a problem
 * that is so small that a default search would still take less than so many seconds. */
static const double TACTIC_EFFORT = 4, MOST_REFIT_EFFORT = 60, REFIT_SECONDS = 2;
/* Rounding may shift a field by this share of the lowest temperature. */
static const double HARMLESS_NOISE = 0.05;

typedef struct {
    ensemble ensemble;
    annealer *annealers;
    const spin_model *base; /* on which chains descend; a sketch only in the opening */
    spin_model rows, softened;
    double gain;        /* as spin_soften gave it */
    int8_t *recombined; /* what the last recombination made, if `has_recombined` */
    chain record;       /* the same, in the opening */
    struct {
        bool has_recombined, has_record, on_sketch;
        tactic tactic;
        uint32_t long_passes;
        double sweeps; /* of all passes */
    } at;
} annealers;

static annealer *annealer_at(ensemble *e, int index) {
    return &((annealers *)e)->annealers[index];
}

static void set_range(ensemble *e, temperature_range range) {
    const annealers *s = (annealers *)e;
    if (s->gain > 0) range = spin_range_softened(s->base, s->gain);
    e->hot = range.hot;
    e->cold = range.cold;
}

/* Makes `base` the best model that has rows. */
static bool take_rows(annealers *s, const run *watch, fault *f) {
    const spin_model *m = spin_model_of(s->ensemble.target);
    if (m->sketch) {
        spin_description source = m->sketch->source;
        source.watch = watch;
        if (!spin_model_build(&s->rows, &source, f)) {
            arena_free(&s->rows.memory);
            return false;
        }
        m = &s->rows;
    }
    if (s->ensemble.setup.in_passes) s->gain = spin_soften(m, &s->softened, &s->rows.memory);
    s->base = s->gain > 0 ? &s->softened : m;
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
    /* A first pass of no sweeps polishes the user's own state, which rounding must not spoil. */
    bool opens = m->sketch && setup->in_passes && setup->sweeps > 0;
    if (!opens && !take_rows(s, NULL, f)) {
        ensemble_free(e);
        return NULL;
    }
    if (s->base != m) set_range(e, spin_range_by_couplings(s->base));
    if (m->sketch) chain_init(&s->record, m, ACCEPT_METROPOLIS, (spin_chance){0}, &e->memory);
    s->recombined = ARENA_ARRAY(&e->memory, int8_t, m->padded);
    s->annealers = ARENA_ARRAY(&e->memory, annealer, setup->replicas);
    for (int i = 0; i < setup->replicas && !e->memory.failed; i++) {
        annealer_init(&s->annealers[i], s->base, setup, i, &e->memory);
    }
    return ensemble_finish(e, f);
}

/* Returns whether the search may stop. `at_rest` says that the chain will stay here for a while. */
static bool note_lowest(ensemble *e, int index, bool at_rest) {
    const annealers *s = (annealers *)e;
    annealer *a = annealer_at(e, index);
    replica *at = &e->replicas[index];
    chain *c = &a->chain;
    const spin_model *m = c->model;
    double blur = m->sketch ? m->sketch->blur : 0, energy = c->energy;
    double doubt = m->exact ? 0 : 0x1p-36 * (m->widest_field + fabs(energy)) + at_rest * blur;
    bool is_true = m->exact;
    bool may_end = energy - doubt <= fmax(e->setup.stop_at, e->target->energy_floor);
    /* Only in the opening is a rough energy better than none. */
    bool stands_in = m == &s->softened || (blur > 0 && !s->base->sketch);
    bool is_due = at_rest || a->at.since_counted >= BETWEEN_COUNTS * e->sweep_moves;
    if (!is_true && (!c->fields || (energy < at->lowest && (may_end || (stands_in && is_due))))) {
        is_true = may_end || !s->rows.count; /* rows are faster, and may differ in the last bit */
        energy = spin_energy(is_true ? spin_model_of(e->target) : &s->rows, c->values);
        if (m != &s->softened) c->energy = energy;
        a->at.since_counted = 0;
        stands_in = false;
    }
    at->energy = energy;
    if (energy < at->lowest && !stands_in) {
        at->lowest = energy;
        at->lowest_is_true = is_true;
        memcpy(a->lowest, c->values, (size_t)m->count);
    }
    return at->lowest <= e->setup.stop_at;
}

static bool place(ensemble *e, int index, const double *state, fault *f) {
    (void)f;
    annealer *a = annealer_at(e, index);
    a->chain.model = ((annealers *)e)->base;
    chain_place(&a->chain, state);
    a->at.quiet = 0;
    a->at.since_recount = 0;
    e->replicas[index].lowest = INFINITY;
    e->replicas[index].settled = false;
    note_lowest(e, index, true);
    return true;
}

static void draw_base(ensemble *e, int index) {
    place(e, index, NULL, NULL);
}

static uint64_t advance(ensemble *e, int index, uint64_t moves) {
    const annealers *s = (annealers *)e;
    annealer *a = annealer_at(e, index);
    replica *at = &e->replicas[index];
    weight w = at->weight;
    at->settled = false;
    if (s->at.on_sketch) annealer_move_to(a, spin_model_of(e->target));
    double share = fmin(1, (double)w.warmup_done / e->setup.sweeps);
    for (uint64_t done = 0; done < moves && s->base->count > 0;) {
        int32_t count = annealer_stretch(a, moves - done);
        at->accepted += annealer_anneal(a, &s->at.tactic, &w, share, count);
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

/* A short first pass needs no quench: it ends at a minimum itself. */
static bool prepare(ensemble *e, bool *ready, fault *f) {
    (void)f;
    annealer *a = annealer_at(e, 0);
    *ready = true;
    if (e->setup.sweeps < WORTH_A_QUENCH) return true;
    chain_place(&a->chain, NULL);
    for (int sweep = 0; sweep < QUENCH_SWEEPS && !run_has_ended(e->run); sweep++) {
        annealer_descend(a, a->chain.model->count);
    }
    set_range(e, spin_range_near_minimum(&a->chain));
    return true;
}

/* Long rows leave no separate regions to choose from, so the opening just keeps the lowest. */
static void keep_record(annealers *s) {
    chain *first = &s->annealers[0].chain;
    if (!s->at.has_record) set_range(&s->ensemble, spin_range_near_minimum(first));
    for (int i = 0; i < s->ensemble.setup.replicas; i++) {
        const chain *c = &s->annealers[i].chain;
        if (!s->at.has_record || c->energy <= s->record.energy) chain_copy(&s->record, c);
        s->at.has_record = true;
    }
    chain_copy(first, &s->record);
}

/* If the rows cannot be had, the opening goes on. */
static void end_opening(annealers *s) {
    ensemble *e = &s->ensemble;
    const spin_model *m = s->base;
    bool is_late =
        !budget_is_limited(run_budget(e->run)) && 2 * s->at.sweeps > e->target->anneal_sweeps;
    fault ignored;
    if (!(m->sketch->may_soften || is_late || e->setup.sweeps >= WORTH_ROWS) ||
        (run_budget(e->run)->time_limit > 0 && run_fraction(e->run, 0) > 0.5) ||
        !take_rows(s, e->run, &ignored)) {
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
    recombine(&s->annealers[index].recombiner, &s->annealers[index].chain, s->recombined);
}

static void recombine_into_first(annealers *s) {
    ensemble *e = &s->ensemble;
    annealer *first = &s->annealers[0];
    if (!s->at.has_recombined) set_range(e, spin_range_near_minimum(&first->chain));
    /* Annealing alone leaves a large ferromagnet in domains. */
    if (s->at.has_recombined || spin_satisfy_couplings(s->base, s->recombined)) {
        ensemble_spread(e, 4 * e->sweep_moves, e->setup.replicas, recombine_with_last, s);
    }
    for (int i = 1; i < e->setup.replicas; i++) {
        recombine(&first->recombiner, &first->chain, s->annealers[i].chain.values);
    }
    memcpy(s->recombined, first->chain.values, e->target->state_length);
    s->at.has_recombined = true;
}

/* Of the long passes, one in three melts the state with flips; the others try the tactics. */
static tactic next_tactic(annealers *s) {
    const target *t = s->ensemble.target;
    annealer *first = &s->annealers[0];
    chain *c = &first->chain;
    if (!c->fields || s->ensemble.setup.sweeps < WORTH_TACTICS) return (tactic){TACTIC_FLIPS};
    uint32_t turn = ++s->at.long_passes % 4;
    double flip_seconds = t->sweep_seconds / c->model->count, scale;
    if (turn % 2 == 0) {
        if (turn == 2 && refit_suits(c->model) && (scale = refit_scale(&first->at.refitter, c))) {
            double effort = REFIT_SECONDS / (t->anneal_sweeps * t->sweep_seconds);
            effort = fmin(MOST_REFIT_EFFORT, fmax(TACTIC_EFFORT, effort));
            return (tactic){TACTIC_REFITS, scale, effort * flip_seconds};
        }
        return (tactic){TACTIC_FLIPS};
    }
    scale = compound_scale(c);
    return (tactic){scale > 0 ? TACTIC_COMPOUNDS : TACTIC_FLIPS, scale,
                    TACTIC_EFFORT * flip_seconds};
}

static bool may_use_sketch(const annealers *s) {
    const spin_model *m = spin_model_of(s->ensemble.target);
    if (!m->sketch || s->base != &s->rows || s->at.tactic.kind != TACTIC_FLIPS) return false;
    return m->sketch->blur / sqrt(m->count) <= HARMLESS_NOISE * s->ensemble.cold;
}

static void recombine_all(ensemble *e) {
    annealers *s = (annealers *)e;
    s->at.sweeps += e->setup.sweeps;
    if (s->base->sketch) {
        keep_record(s);
        end_opening(s);
    }
    if (!s->base->sketch) {
        recombine_into_first(s);
        s->at.tactic = next_tactic(s);
        s->at.on_sketch = may_use_sketch(s);
    }
    double flip_seconds = e->target->sweep_seconds / (double)e->sweep_moves;
    for (int i = 0; i < e->setup.replicas; i++) {
        if (i > 0) chain_copy(&s->annealers[i].chain, &s->annealers[0].chain);
        s->annealers[i].at.quiet = 0;
        e->replicas[i].settled = false;
        e->replicas[i].move_seconds =
            s->at.tactic.kind == TACTIC_FLIPS ? flip_seconds : s->at.tactic.seconds;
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

static void transfer(ensemble *e, archive *a) {
    const spin_model *m = spin_model_of(e->target);
    annealers *s = (annealers *)e;
    uint8_t has_rows = !s->base->sketch;
    fault ignored;
    ARCHIVE_VALUE(a, has_rows);
    if (has_rows && s->base->sketch) archive_require(a, take_rows(s, NULL, &ignored));
    ARCHIVE_VALUE(a, s->at);
    tactic_kind kind = s->at.tactic.kind;
    bool fits = s->annealers[0].chain.fields && !s->base->sketch && !s->at.on_sketch &&
                (kind == TACTIC_COMPOUNDS || refit_suits(m));
    if (!archive_require(a, kind == TACTIC_FLIPS || fits)) return;
    spin_values_transfer(m, s->recombined, a);
    if (s->base->sketch && s->at.has_record) chain_transfer(&s->record, a, m->count);
    for (int i = 0; i < e->setup.replicas; i++) {
        uint8_t on_base = s->annealers[i].chain.model == s->base;
        ARCHIVE_VALUE(a, on_base);
        s->annealers[i].chain.model = on_base || !s->at.on_sketch ? s->base : m;
        annealer_transfer(&s->annealers[i], a);
    }
}

const ensemble_type spin_annealers = {.create = create,
                                      .prepare = prepare,
                                      .destroy = destroy,
                                      .place = place,
                                      .draw_base = draw_base,
                                      .advance = advance,
                                      .descend = descend,
                                      .recombine = recombine_all,
                                      .read = read,
                                      .measure = measure,
                                      .transfer = transfer};
