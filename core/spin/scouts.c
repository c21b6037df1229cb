#include "core/spin/scouts.h"

#include "core/spin/lane_sweep.h"
#include "core/spin/problem.h"

#include <string.h>

enum { MOST_SCOUTS = 24, FEWEST_SCOUTS = 4, SETTLING_SWEEPS = 32, WATCHED_SWEEPS = 96 };
/* Of the watched sweeps. Chance does not part two chains that mix well by so much. */
static const double FAR_APART = 0.7;
static const double MOST_OF_A_LIMIT = 0.1, MOST_SECONDS = 0.2;

void scouts_init(scouts *s, ensemble *e) {
    size_t count = e->target->state_length;
    s->ones = ARENA_ARRAY(&e->memory, uint8_t, count * SPIN_LANES);
    s->fewest = ARENA_ARRAY(&e->memory, uint8_t, count);
    s->most = ARENA_ARRAY(&e->memory, uint8_t, count);
    s->state = ARENA_ARRAY(&e->memory, double, count);
    if (!e->memory.failed) memset(s->fewest, WATCHED_SWEEPS, count);
}

static void watch(scouts *s, ensemble *e, int scout) {
    size_t count = e->target->state_length;
    uint8_t *ones = s->ones + (size_t)scout * count;
    ensemble_calls(e)->read(e, scout, STATE_CURRENT, s->state);
    for (size_t i = 0; i < count; i++) ones[i] += s->state[i] == 1;
}

static void compare(scouts *s, ensemble *e, int scout) {
    size_t count = e->target->state_length;
    uint8_t *ones = s->ones + (size_t)scout * count;
    for (size_t i = 0; i < count; i++) {
        if (ones[i] < s->fewest[i]) s->fewest[i] = ones[i];
        if (ones[i] > s->most[i]) s->most[i] = ones[i];
        e->multimodal |= s->most[i] - s->fewest[i] > FAR_APART * WATCHED_SWEEPS;
        ones[i] = 0;
    }
}

static void sweep(scouts *s, ensemble *e) {
    int out = ensemble_group_size(e, 0);
    for (int i = 0; i < out && s->at.sweeps == 0; i++) ensemble_calls(e)->draw_base(e, i);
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

static bool are_done(const scouts *s, const ensemble *e) {
    double each =
        (SETTLING_SWEEPS + WATCHED_SWEEPS) * (double)e->sweep_moves * e->replicas[0].move_seconds;
    double wanted = fmin(MOST_SCOUTS, fmax(FEWEST_SCOUTS, MOST_SECONDS / each));
    return !s->state || e->multimodal || s->at.finished >= wanted;
}

bool scouts_explore(ensemble *e, bool *ready, fault *f) {
    (void)f;
    scouts *s = &((spin_ensemble *)e)->scouts;
    uint64_t sweeps = 1 + ensemble_step_moves(e) / e->sweep_moves;
    for (; sweeps > 0 && !are_done(s, e); sweeps--) sweep(s, e);
    *ready = are_done(s, e) || (s->at.sweeps == 0 && run_fraction(e->run, 0) > MOST_OF_A_LIMIT);
    return true;
}

void scouts_transfer(scouts *s, const ensemble *e, archive *a) {
    if (!s->state) return;
    size_t count = e->target->state_length;
    ARCHIVE_VALUE(a, s->at);
    ARCHIVE_ARRAY(a, s->ones, count * SPIN_LANES);
    ARCHIVE_ARRAY(a, s->fewest, count);
    ARCHIVE_ARRAY(a, s->most, count);
}
