#include "core/spin/compound.h"
#include "core/spin/frustration.h"
#include "core/spin/problem.h"
#include "core/spin/recombine.h"
#include "core/spin/scale.h"

enum {
    LEAST_FOR_SPANS = 32, /* variables */
    /* Each span reads its thresholds from a random place in a pool, of which it renews a few. */
    POOL = 2048,
    RENEWED = 32,
    QUENCH_SWEEPS = 3,
    WORTH_A_QUENCH = 50, /* sweeps */
    /* Sweeps after which kept fields that are not exact are worked out afresh. */
    RECOUNT_SWEEPS = 4096,
    WORTH_COMPOUNDS = 200, /* sweeps */
    PASSES_A_MELTING = 2,  /* under penalties; the others make compound moves */
};
/* A pass of compound moves cools from their typical cost down to this share of it, and takes this
 * many times as long as its sweeps would. */
static const double COMPOUND_COOLING = 0.05, COMPOUND_EFFORT = 4;

/* Plain data. */
typedef struct {
    float pool[POOL + SPAN_LENGTH + SPAN_OVERRUN];
    uint32_t renewals;
    uint64_t since_recount;  /* moves */
    int32_t quiet;           /* visits of a descent since its last flip */
    double compound_seconds; /* that are yet to be spent on them */
} annealer_progress;

typedef struct {
    chain chain;
    int8_t *lowest;
    recombiner recombiner;
    annealer_progress at;
} annealer;

typedef struct {
    ensemble ensemble;
    annealer *annealers;
    int8_t *recombined; /* what the last recombination made, if `has_recombined` */
    bool has_recombined;
    struct {
        double scale; /* above 0 if this pass is one of them */
        uint32_t passes;
    } compounds;
} annealers;

static annealer *annealer_at(ensemble *e, int index) {
    return &((annealers *)e)->annealers[index];
}

static bool uses_spans(const chain *c) {
    return c->fields && c->model->count >= LEAST_FOR_SPANS;
}

static void renew_pool(annealer *a, float *first, int count) {
    a->chain.draw(&a->chain.chance, a->chain.rule, first, count);
    /* Rests slow the search, and a quarter of them is enough to break up cycles. */
    for (int block = 0; block < count; block += 4) {
        uint32_t bits[4];
        memcpy(bits, &first[block], sizeof bits);
        for (int k = 0; k < 4; k++) bits[k] &= k == 0 ? ~0u : ~1u;
        memcpy(&first[block], bits, sizeof bits);
    }
}

static ensemble *create(const target *t, const ensemble_setup *setup, const ensemble *predecessor,
                        run *r, fault *f) {
    (void)predecessor;
    const spin_model *m = spin_model_of(t);
    annealers *s =
        spin_ensemble_init(sizeof *s, &spin_annealers, t, setup, (uint64_t)m->count, r, f);
    if (!s) return NULL;
    ensemble *e = &s->ensemble;
    s->recombined = ARENA_ARRAY(&e->memory, int8_t, m->padded);
    s->annealers = ARENA_ARRAY(&e->memory, annealer, setup->replicas);
    for (int i = 0; i < setup->replicas && !e->memory.failed; i++) {
        annealer *a = &s->annealers[i];
        chain_init(&a->chain, m, spin_rule_of(setup->kernel), spin_chance_new(setup->seed, i),
                   &e->memory);
        a->lowest = ARENA_ARRAY(&e->memory, int8_t, m->padded);
        a->recombiner = recombiner_new(m, &e->memory);
        if (uses_spans(&a->chain)) renew_pool(a, a->at.pool, sizeof a->at.pool / sizeof(float));
    }
    return ensemble_finish(e, f);
}

/* Returns whether the search may stop. */
static bool note_lowest(ensemble *e, int index) {
    annealer *a = annealer_at(e, index);
    replica *at = &e->replicas[index];
    chain *c = &a->chain;
    const spin_model *m = c->model;
    double doubt = m->exact ? 0 : 0x1p-36 * (m->widest_field + fabs(c->energy));
    if (!m->exact &&
        (!c->fields || (c->energy < at->lowest && c->energy - doubt <= e->setup.stop_at))) {
        c->energy = spin_energy(m, c->values);
    }
    at->energy = c->energy;
    if (c->energy < at->lowest) {
        at->lowest = c->energy;
        memcpy(a->lowest, c->values, (size_t)m->count);
    }
    return at->lowest <= e->setup.stop_at;
}

static bool place(ensemble *e, int index, const double *state, fault *f) {
    (void)f;
    annealer *a = annealer_at(e, index);
    chain_place(&a->chain, state);
    a->at.quiet = 0;
    a->at.since_recount = 0;
    e->replicas[index].lowest = INFINITY;
    e->replicas[index].settled = false;
    note_lowest(e, index);
    return true;
}

static void draw_base(ensemble *e, int index) {
    place(e, index, NULL, NULL);
}

/* The moves from here to the end of the sweep, but no more than `most`. */
static int32_t stretch_of(const chain *c, uint64_t most) {
    int32_t left = c->model->count - c->next;
    return (uint64_t)left < most ? left : (int32_t)most;
}

static int32_t anneal_spans(annealer *a, weight *w, int32_t moves) {
    chain *c = &a->chain;
    int32_t accepted = 0;
    for (int32_t count; moves > 0; moves -= count) {
        count = span_length(c, (uint64_t)moves);
        uint32_t oldest = a->at.renewals++ % ((POOL + SPAN_LENGTH) / RENEWED);
        renew_pool(a, &a->at.pool[oldest * RENEWED], RENEWED);
        accepted +=
            c->spans->visit(c, count, w->beta, &a->at.pool[rng_below(&c->chance.scalar, POOL)]);
        if (w->growth != 1) w->beta *= pow(w->growth, count);
    }
    return accepted;
}

/* In place of `moves` single flips, and at a temperature of their own. */
static int32_t anneal_compounds(ensemble *e, annealer *a, const weight *w, int32_t moves) {
    chain *c = &a->chain;
    double *seconds = &a->at.compound_seconds;
    *seconds += COMPOUND_EFFORT * e->target->sweep_seconds * moves / c->model->count;
    if (*seconds <= 0) return 0;
    double done = fmin(1, (double)w->warmup_done / e->setup.sweeps);
    double temperature = ((annealers *)e)->compounds.scale * pow(COMPOUND_COOLING, done);
    int32_t accepted = 0;
    while (*seconds > 0) accepted += compound_move(c, temperature * chain_threshold(c), seconds);
    return accepted < moves ? accepted : moves;
}

static uint64_t advance(ensemble *e, int index, uint64_t moves) {
    annealer *a = annealer_at(e, index);
    chain *c = &a->chain;
    replica *at = &e->replicas[index];
    weight w = at->weight;
    uint64_t done = 0;
    at->settled = false;
    a->at.quiet = 0;
    while (done < moves && c->model->count > 0) {
        int32_t count = stretch_of(c, moves - done);
        if (((annealers *)e)->compounds.scale > 0 && c->fields) {
            at->accepted += anneal_compounds(e, a, &w, count);
        } else {
            at->accepted += uses_spans(c) ? anneal_spans(a, &w, count)
                                          : (double)chain_sweep(c, &w, (uint64_t)count);
        }
        done += (uint64_t)count;
        a->at.since_recount += (uint64_t)count;
        if (!c->model->exact && a->at.since_recount > RECOUNT_SWEEPS * e->sweep_moves) {
            chain_recount(c);
            a->at.since_recount = 0;
        }
        if (note_lowest(e, index)) return done;
    }
    return moves;
}

static void descend_spans(annealer *a, int32_t moves) {
    static const float DOWNHILL[SPAN_LENGTH + SPAN_OVERRUN] = {[0 ... SPAN_LENGTH - 1] = -1};
    chain *c = &a->chain;
    double least_fall = c->model->exact ? SPIN_GRAIN / 2 : 0x1p-44 * c->model->widest_field;
    for (int32_t count; moves > 0; moves -= count) {
        count = span_length(c, (uint64_t)moves);
        a->at.quiet = c->spans->visit(c, count, 1 / least_fall, DOWNHILL) ? 0 : a->at.quiet + count;
    }
}

static void descend_chain(annealer *a, int32_t moves) {
    if (uses_spans(&a->chain)) {
        descend_spans(a, moves);
    } else {
        chain_descend(&a->chain, (uint64_t)moves, &a->at.quiet);
    }
}

static uint64_t descend(ensemble *e, int index, uint64_t moves) {
    annealer *a = annealer_at(e, index);
    int32_t count = a->chain.model->count;
    uint64_t done = 0;
    while (done < moves && a->at.quiet < count) {
        int32_t stretch = stretch_of(&a->chain, moves - done);
        descend_chain(a, stretch);
        done += (uint64_t)stretch;
    }
    note_lowest(e, index);
    e->replicas[index].settled = a->at.quiet >= count;
    return done;
}

static void fit_range(ensemble *e, const chain *near_minimum) {
    temperature_range range = spin_range_near_minimum(near_minimum);
    e->hot = range.hot;
    e->cold = range.cold;
}

/* A short first pass needs no quench: it ends at a minimum itself. */
static bool prepare(ensemble *e, bool *ready, fault *f) {
    (void)f;
    annealer *a = annealer_at(e, 0);
    *ready = true;
    if (e->setup.sweeps < WORTH_A_QUENCH) return true;
    chain_place(&a->chain, NULL);
    for (int sweep = 0; sweep < QUENCH_SWEEPS && !run_has_ended(e->run); sweep++) {
        descend_chain(a, a->chain.model->count);
    }
    fit_range(e, &a->chain);
    return true;
}

static void recombine_with_last(void *context, int index, int member) {
    (void)member;
    annealers *s = context;
    recombine(&s->annealers[index].recombiner, &s->annealers[index].chain, s->recombined);
}

static void recombine_all(ensemble *e) {
    annealers *s = (annealers *)e;
    annealer *first = &s->annealers[0];
    if (!s->has_recombined) fit_range(e, &first->chain);
    /* Annealing alone leaves a large ferromagnet in domains. */
    if (s->has_recombined || spin_satisfy_couplings(first->chain.model, s->recombined)) {
        ensemble_spread(e, 4 * e->sweep_moves, e->setup.replicas, recombine_with_last, s);
    }
    for (int i = 1; i < e->setup.replicas; i++) {
        recombine(&first->recombiner, &first->chain, s->annealers[i].chain.values);
    }
    memcpy(s->recombined, first->chain.values, e->target->state_length);
    s->has_recombined = true;
    bool may_compound = first->chain.fields && e->setup.sweeps >= WORTH_COMPOUNDS &&
                        ++s->compounds.passes % PASSES_A_MELTING != 0;
    s->compounds.scale = may_compound ? compound_scale(&first->chain) : 0;
    for (int i = 0; i < e->setup.replicas; i++) {
        if (i > 0) chain_copy(&s->annealers[i].chain, &first->chain);
        s->annealers[i].at.quiet = 0;
        e->replicas[i].settled = false;
        note_lowest(e, i);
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
    spin_values_transfer(m, s->recombined, a);
    ARCHIVE_VALUE(a, s->has_recombined);
    ARCHIVE_VALUE(a, s->compounds);
    for (int i = 0; i < e->setup.replicas; i++) {
        annealer *one = annealer_at(e, i);
        chain_transfer(&one->chain, a, (int32_t)e->sweep_moves);
        spin_values_transfer(m, one->lowest, a);
        ARCHIVE_VALUE(a, one->at);
        archive_require(a, one->at.quiet >= 0);
    }
}

const ensemble_type spin_annealers = {.create = create,
                                      .prepare = prepare,
                                      .place = place,
                                      .draw_base = draw_base,
                                      .advance = advance,
                                      .descend = descend,
                                      .recombine = recombine_all,
                                      .read = read,
                                      .measure = measure,
                                      .transfer = transfer};
