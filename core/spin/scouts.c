#include "core/spin/scouts.h"

#include "core/spin/frustration.h"
#include "core/spin/modes.h"
#include "core/spin/problem.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_SCOUTS = 24, FEWEST_SCOUTS = 4, SETTLING_SWEEPS = 32, WATCHED_SWEEPS = 96 };
enum { WEIGHINGS = 8 }; /* of each scout */
/* A chain is looked at after so many sweeps, and stays at a value once it leans that far. */
enum { SWEEPS_A_LOOK = 4, FULL_LEANING = 5 };
/* Of the watched sweeps. Chance does not part two chains that mix well by so much. */
static const double FAR_APART = 0.7, KEPT = 0.9;
static const double MOST_OF_A_LIMIT = 0.1, MOST_SECONDS = 0.2;
/* The log of a ratio of weights at which the lesser mode does not count. */
static const double NEGLIGIBLE = 6;

static scouts *scouts_of(const ensemble *e) {
    return &((spin_ensemble *)e)->scouts;
}

static size_t ones_size(const ensemble *e) {
    return e->target->state_length * (size_t)ensemble_group_size(e, 0);
}

void scouts_init(ensemble *e, spin_values_getter *values_of) {
    const ensemble_setup *setup = &e->setup;
    bool is_plain = setup->purpose == PURPOSE_SAMPLE && !setup->tempered && !setup->tables;
    if (!is_plain || e->multimodal || !spin_may_hide_modes(e)) return;
    scouts *s = scouts_of(e);
    size_t count = e->target->state_length;
    s->values_of = values_of;
    s->at.best_log_weight = -INFINITY;
    s->ones = ARENA_ARRAY(&e->memory, uint8_t, ones_size(e));
    s->fewest = ARENA_ARRAY(&e->memory, uint8_t, count);
    s->most = ARENA_ARRAY(&e->memory, uint8_t, count);
    s->claims = arena_take(&e->memory, count, sizeof *s->claims);
    s->chains = ARENA_ARRAY(&e->memory, followed_chain, setup->replicas);
    for (int i = 0; i < setup->replicas && !e->memory.failed; i++) {
        s->chains[i].leanings = ARENA_ARRAY(&e->memory, int8_t, count);
        s->chains[i].kept = ARENA_ARRAY(&e->memory, uint8_t, count);
    }
    if (e->memory.failed) return;
    memset(s->fewest, WATCHED_SWEEPS, count);
    for (size_t i = 0; i < count; i++) s->claims[i][0] = s->claims[i][1] = -INFINITY;
}

/* From a random start, a large ferromagnet stays in domains. So if all couplings can be satisfied,
 * the first two scouts start in the two states that do it. */
static void send_out(ensemble *e, int index, int number) {
    const spin_model *m = spin_model_of(e->target);
    int8_t *values = number < 2 ? malloc((size_t)m->count) : NULL;
    double *state = values ? malloc((size_t)m->count * sizeof *state) : NULL;
    if (state && spin_satisfy_couplings(m, values)) {
        spin_values_read(m, values, state);
        for (int32_t i = 0; number == 1 && i < m->count; i++) state[i] = m->low + 1 - state[i];
        ensemble_calls(e)->place(e, index, state, NULL);
        ((spin_ensemble *)e)->start_was_given = false;
    } else {
        ensemble_calls(e)->draw_base(e, index);
    }
    free(values);
    free(state);
}

/* A guess at the log weight of the mode that a state is in: its own, over the chance of each value
 * given the others. A variable that has flipped by itself then counts for nothing. */
static double log_weight_around(const ensemble *e, int scout, const int8_t *values) {
    const spin_model *m = spin_model_of(e->target);
    double beta = e->setup.beta, product = 1;
    double sum = -beta * (e->replicas[scout].energy - e->target->energy_floor);
    for (int32_t i = 0; i < m->count; i++) {
        double rise = beta * spin_step(m, values[i]) * spin_field(m, values, i);
        if (rise < 0) sum -= rise;
        product *= 1 + expf(-(float)fmin(fabs(rise), 80));
        if (product < 1e300) continue;
        sum += log(product);
        product = 1;
    }
    return sum + log(product);
}

static void watch(scouts *s, ensemble *e, int scout) {
    size_t count = e->target->state_length;
    uint8_t *ones = s->ones + (size_t)scout * count;
    const int8_t *values = s->values_of(e, scout);
    for (size_t i = 0; i < count; i++) ones[i] += values[i] == 1;
    if ((s->at.sweeps - SETTLING_SWEEPS) % (WATCHED_SWEEPS / WEIGHINGS) == 0)
        moments_add(&s->at.log_weights[scout], 0, log_weight_around(e, scout, values));
}

static void compare(scouts *s, ensemble *e, int scout) {
    size_t count = e->target->state_length;
    uint8_t *ones = s->ones + (size_t)scout * count;
    double log_weight = s->at.log_weights[scout].mean;
    double doubt = sqrt(moments_variance(&s->at.log_weights[scout]) / WEIGHINGS);
    s->at.best_log_weight = fmax(s->at.best_log_weight, log_weight - doubt);
    bool are_apart = false;
    for (size_t i = 0; i < count; i++) {
        if (ones[i] < s->fewest[i]) s->fewest[i] = ones[i];
        if (ones[i] > s->most[i]) s->most[i] = ones[i];
        are_apart |= s->most[i] - s->fewest[i] > FAR_APART * WATCHED_SWEEPS;
        if (fabs((double)ones[i] / WATCHED_SWEEPS - 0.5) > KEPT - 0.5) {
            double *claim = &s->claims[i][2 * ones[i] > WATCHED_SWEEPS];
            *claim = fmax(*claim, log_weight + doubt);
        }
        ones[i] = 0;
    }
    e->multimodal |= are_apart && e->setup.seek_modes && spin_suits_tempering(e);
    s->at.log_weights[scout] = (moments){0};
}

static void sweep(scouts *s, ensemble *e) {
    int out = ensemble_group_size(e, 0);
    for (int i = 0; i < out && s->at.sweeps == 0; i++) send_out(e, i, s->at.finished + i);
    ensemble_calls(e)->advance(e, 0, e->sweep_moves);
    bool returning = ++s->at.sweeps >= SETTLING_SWEEPS + WATCHED_SWEEPS;
    for (int i = 0; i < out; i++) {
        e->replicas[i].accepted = 0;
        if (s->at.sweeps > SETTLING_SWEEPS) watch(s, e, i);
        if (returning) compare(s, e, i);
    }
    if (!returning) return;
    s->at.sweeps = 0;
    s->at.finished += out;
}

static bool are_enough(const scouts *s, const ensemble *e) {
    double each =
        (SETTLING_SWEEPS + WATCHED_SWEEPS) * (double)e->sweep_moves * e->replicas[0].move_seconds;
    double wanted = fmin(MOST_SCOUTS, fmax(FEWEST_SCOUTS, MOST_SECONDS / each));
    return !s->values_of || e->multimodal ||
           s->at.finished >= (spin_suits_tempering(e) ? wanted : 2);
}

bool scouts_explore(ensemble *e, bool *ready, fault *f) {
    (void)f;
    scouts *s = scouts_of(e);
    uint64_t sweeps = 1 + ensemble_step_moves(e) / e->sweep_moves;
    for (; sweeps > 0 && !are_enough(s, e); sweeps--) sweep(s, e);
    s->at.done = *ready = are_enough(s, e) || run_fraction(e->run, 0) > MOST_OF_A_LIMIT;
    return true;
}

/* The bits of the values at which a scout with weight kept variable i. */
static unsigned claimed(const scouts *s, size_t i) {
    double least = s->at.best_log_weight - NEGLIGIBLE;
    return (unsigned)(s->claims[i][0] > least) | (unsigned)(s->claims[i][1] > least) << 1;
}

static void look_at(const scouts *s, ensemble *e, int index) {
    followed_chain *c = &s->chains[index];
    const int8_t *values = s->values_of(e, index);
    unsigned missing = 0;
    for (size_t i = 0, count = e->target->state_length; i < count; i++) {
        int leaning = c->leanings[i] + (values[i] == 1 ? 1 : -1);
        c->kept[i] |= (uint8_t)((leaning <= -FULL_LEANING) | (leaning >= FULL_LEANING) << 1);
        if (abs(leaning) <= FULL_LEANING) c->leanings[i] = (int8_t)leaning;
        missing |= claimed(s, i) & ~c->kept[i];
    }
    c->has_seen_all = !missing;
}

void scouts_follow(ensemble *e, int group, uint64_t moves) {
    const scouts *s = scouts_of(e);
    for (int lane = 0; s->values_of && s->at.done && lane < ensemble_group_size(e, group); lane++) {
        int index = group * e->lanes + lane;
        followed_chain *c = &s->chains[index];
        if (c->has_seen_all || e->replicas[index].weight.warmup_left > 0) continue;
        c->moves += moves;
        if (c->moves < SWEEPS_A_LOOK * e->sweep_moves) continue;
        c->moves = 0;
        look_at(s, e, index);
    }
}

bool scouts_went_further(const ensemble *e) {
    const scouts *s = scouts_of(e);
    for (size_t i = 0; s->values_of && i < e->target->state_length; i++) {
        unsigned missing = claimed(s, i);
        for (int k = 0; missing && k < e->setup.replicas; k++) missing &= ~s->chains[k].kept[i];
        if (missing) return true;
    }
    return false;
}

void scouts_transfer(scouts *s, const ensemble *e, archive *a) {
    if (!s->values_of) return;
    size_t count = e->target->state_length;
    ARCHIVE_VALUE(a, s->at);
    ARCHIVE_ARRAY(a, s->ones, ones_size(e));
    archive_require(a, s->at.sweeps >= 0 && s->at.sweeps < SETTLING_SWEEPS + WATCHED_SWEEPS);
    for (size_t i = 0; archive_is_restoring(a) && i < ones_size(e); i++)
        archive_require(a, s->ones[i] == 0 || s->ones[i] + SETTLING_SWEEPS <= s->at.sweeps);
    ARCHIVE_ARRAY(a, s->fewest, count);
    ARCHIVE_ARRAY(a, s->most, count);
    ARCHIVE_ARRAY(a, s->claims, count);
    for (int i = 0; i < e->setup.replicas; i++) {
        ARCHIVE_VALUE(a, s->chains[i].moves);
        ARCHIVE_VALUE(a, s->chains[i].has_seen_all);
        ARCHIVE_ARRAY(a, s->chains[i].leanings, count);
        ARCHIVE_ARRAY(a, s->chains[i].kept, count);
    }
}
