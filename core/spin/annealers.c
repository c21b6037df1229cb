#include "core/spin/problem.h"
#include "core/spin/recombine.h"

enum {
    LEAST_FOR_SPANS = 32, /* variables */
    /* Each span reads its thresholds from a random place in a pool, of which it renews a few. */
    POOL = 2048,
    RENEWED = 32,
    /* Sweeps after which kept fields that are not exact are worked out afresh. */
    RECOUNT_SWEEPS = 4096,
};

/* Plain data. */
typedef struct {
    float pool[POOL + SPAN_LENGTH + SPAN_OVERRUN];
    uint32_t renewals;
    uint64_t since_recount; /* moves */
    int32_t quiet;          /* visits of a descent since its last flip */
    bool has_minimum, recombined;
} annealer_progress;

typedef struct {
    chain chain;
    int8_t *lowest;
    int8_t *minimum; /* where the last descent ended */
    recombiner recombiner;
    annealer_progress at;
} annealer;

typedef struct {
    ensemble ensemble;
    annealer *annealers;
    const span_calls *spans; /* NULL to go one variable at a time */
} annealers;

static annealer *annealer_at(ensemble *e, int index) {
    return &((annealers *)e)->annealers[index];
}

static void renew_pool(annealer *a, float *first, int count) {
    chain *c = &a->chain;
    c->draw(&c->chance, c->rule, first, count);
    for (int k = 0; k < count; k++) first[k] = threshold_rests(first[k]) ? 0 : first[k];
}

static ensemble *create(const target *t, const ensemble_setup *setup, const ensemble *predecessor,
                        run *r, fault *f) {
    (void)predecessor;
    const spin_model *m = spin_model_of(t);
    annealers *s =
        spin_ensemble_init(sizeof *s, &spin_annealers, t, setup, (uint64_t)m->count, r, f);
    if (!s) return NULL;
    ensemble *e = &s->ensemble;
    if (m->count >= LEAST_FOR_SPANS && !spin_is_ill_scaled(m)) s->spans = SIMD_CHOOSE(spin_spans);
    s->annealers = ARENA_ARRAY(&e->memory, annealer, setup->replicas);
    for (int i = 0; i < setup->replicas && !e->memory.failed; i++) {
        annealer *a = &s->annealers[i];
        chain_init(&a->chain, m, spin_rule_of(setup->kernel), spin_chance_new(setup->seed, i),
                   &e->memory);
        a->lowest = ARENA_ARRAY(&e->memory, int8_t, m->padded);
        a->minimum = ARENA_ARRAY(&e->memory, int8_t, m->padded);
        a->recombiner = recombiner_new(m, &e->memory);
        if (s->spans) renew_pool(a, a->at.pool, sizeof a->at.pool / sizeof(float));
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
    a->at.has_minimum = false;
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

static int32_t anneal_spans(const span_calls *spans, annealer *a, weight *w, int32_t moves) {
    chain *c = &a->chain;
    int32_t flips = 0;
    while (moves > 0) {
        int32_t count = moves < SPAN_LENGTH ? moves : SPAN_LENGTH;
        renew_pool(a, &a->at.pool[a->at.renewals++ % ((POOL + SPAN_LENGTH) / RENEWED) * RENEWED],
                   RENEWED);
        const float *thresholds = &a->at.pool[rng_below(&c->chance.scalar, POOL)];
        flips += spans->anneal(c, c->next, count, fmin(1 / w->beta, 1e300), thresholds);
        if (w->growth != 1) w->beta *= pow(w->growth, count);
        c->next = (c->next + count) % c->model->count;
        moves -= count;
    }
    return flips;
}

static uint64_t advance(ensemble *e, int index, uint64_t moves) {
    const span_calls *spans = ((annealers *)e)->spans;
    annealer *a = annealer_at(e, index);
    chain *c = &a->chain;
    replica *at = &e->replicas[index];
    weight w = at->weight;
    uint64_t done = 0;
    at->settled = a->at.recombined = false;
    a->at.quiet = 0;
    while (done < moves && c->model->count > 0) {
        int32_t count = stretch_of(c, moves - done);
        at->accepted +=
            spans ? anneal_spans(spans, a, &w, count) : (double)chain_sweep(c, &w, (uint64_t)count);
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

static void descend_spans(const span_calls *spans, annealer *a, int32_t moves) {
    static const float DOWNHILL[SPAN_LENGTH + SPAN_OVERRUN] = {[0 ... SPAN_LENGTH - 1] = -1};
    chain *c = &a->chain;
    double doubt = c->model->exact ? 0 : 0x1p-40 * c->model->widest_field;
    while (moves > 0) {
        int32_t count = moves < SPAN_LENGTH ? moves : SPAN_LENGTH;
        a->at.quiet = spans->anneal(c, c->next, count, doubt, DOWNHILL) ? 0 : a->at.quiet + count;
        c->next = (c->next + count) % c->model->count;
        moves -= count;
    }
}

static uint64_t descend(ensemble *e, int index, uint64_t moves) {
    const span_calls *spans = ((annealers *)e)->spans;
    annealer *a = annealer_at(e, index);
    chain *c = &a->chain;
    int32_t count = c->model->count;
    uint64_t done = 0;
    while (done < moves && a->at.quiet < count) {
        uint64_t to_settle = (uint64_t)(count - a->at.quiet);
        int32_t stretch = stretch_of(c, moves - done < to_settle ? moves - done : to_settle);
        if (spans) {
            descend_spans(spans, a, stretch);
        } else {
            chain_descend(c, (uint64_t)stretch, &a->at.quiet);
        }
        done += (uint64_t)stretch;
        if (a->at.quiet >= count && a->at.has_minimum && !a->at.recombined) {
            a->at.recombined = true;
            if (recombine(&a->recombiner, c, a->minimum) > 0) a->at.quiet = 0;
        }
    }
    note_lowest(e, index);
    e->replicas[index].settled = a->at.quiet >= count;
    if (e->replicas[index].settled) {
        memcpy(a->minimum, c->values, (size_t)count);
        a->at.has_minimum = true;
        c->next = 0;
    }
    return done;
}

static void read(ensemble *e, int index, state_choice which, double *state) {
    const annealer *a = annealer_at(e, index);
    const int8_t *values = which == STATE_LOWEST ? a->lowest : a->chain.values;
    for (size_t i = 0; i < e->target->state_length; i++) state[i] = values[i];
}

static void measure(ensemble *e, int index, double *values) {
    const chain *c = &annealer_at(e, index)->chain;
    spin_quantities(c->energy, spin_magnetization(c->model, c->values), values);
}

static void transfer(ensemble *e, archive *a) {
    const spin_model *m = spin_model_of(e->target);
    for (int i = 0; i < e->setup.replicas; i++) {
        annealer *one = annealer_at(e, i);
        chain_transfer(&one->chain, a, (int32_t)e->sweep_moves);
        spin_values_transfer(m, one->lowest, a);
        spin_values_transfer(m, one->minimum, a);
        ARCHIVE_VALUE(a, one->at);
        archive_require(a, one->at.quiet >= 0);
    }
}

const ensemble_type spin_annealers = {.create = create,
                                      .place = place,
                                      .draw_base = draw_base,
                                      .advance = advance,
                                      .descend = descend,
                                      .read = read,
                                      .measure = measure,
                                      .transfer = transfer};
