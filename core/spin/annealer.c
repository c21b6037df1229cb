#include "core/spin/annealer.h"

#include "core/spin/compound.h"
#include "core/spin/problem.h"

enum {
    LEAST_FOR_SPANS = 32, /* variables */
    RENEWED = 32,
    /* Sweeps after which kept fields that are not exact are worked out afresh. */
    RECOUNT_SWEEPS = 4096,
};
/* The share of its scale that a tactic cools down to. */
static const double TACTIC_COOLING = 0.05;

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

void annealer_init(annealer *a, const spin_model *m, const ensemble_setup *setup, int index,
                   arena *memory) {
    chain_init(&a->chain, m, spin_rule_of(setup->kernel), spin_chance_new(setup->seed, index),
               memory);
    a->lowest = ARENA_ARRAY(memory, int8_t, m->padded);
    a->recombiner = recombiner_new(m, memory);
    if (uses_spans(&a->chain)) renew_pool(a, a->at.pool, sizeof a->at.pool / sizeof(float));
}

void annealer_move_to(annealer *a, const spin_model *m) {
    if (a->chain.model == m) return;
    a->chain.model = m;
    chain_recount(&a->chain);
    a->at.since_recount = 0;
}

int32_t annealer_stretch(const annealer *a, uint64_t most) {
    int32_t left = a->chain.model->count - a->chain.next;
    return (uint64_t)left < most ? left : (int32_t)most;
}

static int32_t anneal_spans(annealer *a, weight *w, int32_t moves) {
    chain *c = &a->chain;
    int32_t accepted = 0;
    for (int32_t count; moves > 0; moves -= count) {
        count = span_length(c, (uint64_t)moves);
        uint32_t oldest = a->at.renewals++ % ((ANNEALER_POOL + SPAN_LENGTH) / RENEWED);
        renew_pool(a, &a->at.pool[oldest * RENEWED], RENEWED);
        const float *thresholds = &a->at.pool[rng_below(&c->chance.scalar, ANNEALER_POOL)];
        accepted += c->spans->visit(c, count, w->beta, thresholds);
        if (w->growth != 1) w->beta *= pow(w->growth, count);
    }
    return accepted;
}

static int32_t follow_tactic(annealer *a, const tactic *t, double done, int32_t moves) {
    chain *c = &a->chain;
    double *seconds = &a->at.seconds;
    *seconds += t->seconds * moves;
    if (*seconds <= 0) return 0;
    double temperature = t->scale * pow(TACTIC_COOLING, done);
    int32_t accepted = 0;
    while (*seconds > 0) {
        double allowed = temperature * chain_threshold(c);
        accepted += t->kind == TACTIC_REFITS ? refit_move(&a->at.refitter, c, allowed, seconds)
                                             : compound_move(c, allowed, seconds);
    }
    return accepted < moves ? accepted : moves;
}

int32_t annealer_anneal(annealer *a, const tactic *t, weight *w, double done, int32_t moves) {
    chain *c = &a->chain;
    int32_t accepted = t->kind != TACTIC_FLIPS ? follow_tactic(a, t, done, moves)
                       : uses_spans(c)         ? anneal_spans(a, w, moves)
                                               : (int32_t)chain_sweep(c, w, (uint64_t)moves);
    a->at.quiet = 0;
    a->at.since_counted += (uint64_t)moves;
    a->at.since_recount += (uint64_t)moves;
    if (!c->model->exact && a->at.since_recount > RECOUNT_SWEEPS * (uint64_t)c->model->count) {
        chain_recount(c);
        a->at.since_recount = 0;
    }
    return accepted;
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

void annealer_descend(annealer *a, int32_t moves) {
    if (uses_spans(&a->chain)) {
        descend_spans(a, moves);
    } else {
        chain_descend(&a->chain, (uint64_t)moves, &a->at.quiet);
    }
}

void annealer_transfer(annealer *a, archive *bytes) {
    const spin_model *m = a->chain.model;
    chain_transfer(&a->chain, bytes, m->count + !m->count);
    spin_values_transfer(m, a->lowest, bytes);
    ARCHIVE_VALUE(bytes, a->at);
    archive_require(bytes, a->at.quiet >= 0);
}
