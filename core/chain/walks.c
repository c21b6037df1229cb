#include "core/chain/walks.h"

#include "core/base/rng.h"
#include "core/mcmc/moments.h"

#include <string.h>

enum { MOST_SIMULATED = UINT16_MAX, STEPS_PER_POLL = 1 << 14, LEAST_SURVEY = 1 << 17 };
/* A round has so many pieces, and a piece makes so many walks side by side, since each step waits
 * for the memory that the last one named. */
enum { PIECES = 8, LANES = 8, FIRST_QUOTA = 4, FEWEST_TO_STOP_EARLY = 512 };

static const struct {
    int walks;    /* at most */
    double error; /* over the mean, at which to stop before that */
    int covers;   /* in the survey of starts */
} ENOUGH[] = {[EFFORT_USUAL] = {4096, 0.005, 256}, [EFFORT_GREATER] = {200000, 0, 20000}};

/* Walker's alias method: the moves of a state share as many equally likely cells, two to each. */
typedef struct {
    uint32_t share; /* of the first, in 2^32 */
    uint16_t to[2];
} cell;

typedef struct {
    const size_t *starts;
    const cell *cells;
} dice;

static void fill_cells(const chain_matrix *m, int32_t state, double *shares, cell *cells) {
    int width = (int)(m->starts[state + 1] - m->starts[state]);
    const int32_t *to = m->to + m->starts[state];
    for (int k = 0; k < width; k++) {
        shares[k] = m->chance[m->starts[state] + (size_t)k] * width;
        cells[k] = (cell){0, {(uint16_t)to[k], (uint16_t)to[k]}};
    }
    /* A giver that has become short is itself filled up by the next. */
    for (int next = 0, taker = 0, giver = 0; taker < width;) {
        while (giver < width && shares[giver] < 1) giver++;
        if (giver == width) return;
        if (shares[taker] < 1) {
            cells[taker].share = (uint32_t)(shares[taker] * 0x1p32);
            cells[taker].to[1] = (uint16_t)to[giver];
            shares[giver] -= 1 - shares[taker];
        }
        taker = shares[giver] < 1 && giver <= next ? giver : ++next;
    }
}

static inline int32_t roll(dice d, int32_t state, rng *random) {
    size_t first = d.starts[state];
    unsigned __int128 point = (unsigned __int128)rng_bits(random) * (d.starts[state + 1] - first);
    const cell *c = &d.cells[first + (size_t)(point >> 64)];
    return c->to[(uint32_t)(point >> 32) >= c->share];
}

static bool count_steps(run *r, int64_t steps) {
    run_count(r, run_allowance(r, (uint64_t)steps));
    return !run_has_ended(r);
}

/* What one long walk says of each start, as sums over its visits. */
typedef struct {
    double *visits, *times;
    double *savings; /* the steps that a cover saved by having begun there and not one step later */
    int64_t steps;
} survey;

/* One long walk is a walk from every state that it passes, and all of these share their luck, so
 * it tells the starts apart far better than separate walks would. A tail follows the same path, and
 * goes on whenever all states lie between it and the head. False if no start was covered. */
static bool survey_starts(analysis *a, dice d, double covers, double most_steps, survey *out) {
    int32_t unseen = a->answer.count, head = 0, tail = 0, left = -1;
    int32_t *inside = ARENA_ARRAY(&a->scratch, int32_t, unseen);
    if (!inside) return false;
    rng ahead = rng_new(a->problem->seed, 0), behind = ahead;
    int64_t steps = 0, tail_steps = 0, last_covered = 0, last_step = (int64_t)most_steps / 8;
    for (; steps < last_step; head = roll(d, head, &ahead)) {
        unseen -= inside[user_state(a, head)]++ == 0;
        if (unseen == 0) {
            if (left >= 0) out->savings[left] += (double)(steps - last_covered);
            last_covered = steps;
            if (out->steps == 0)
                out->steps = last_step =
                    (int64_t)fmin(fmax((double)steps * covers, LEAST_SURVEY), most_steps);
        }
        for (; unseen == 0; tail = roll(d, left = tail, &behind)) {
            out->times[tail] += (double)(steps - tail_steps++);
            out->visits[tail]++;
            unseen += --inside[user_state(a, tail)] == 0;
        }
        if (++steps % STEPS_PER_POLL == 0 && !count_steps(a->run, STEPS_PER_POLL)) return false;
    }
    return left >= 0;
}

/* The times obey time = 1 - saving + P * time. Sweeps of that put the exact matrix in the place of
 * the moves that the walk happened to make, which is where most of its noise is. -1 if none. */
static int32_t find_worst_start(analysis *a, dice d, double covers, double most_steps) {
    int32_t n = a->matrix->count, worst = 0;
    survey s = {ARENA_ARRAY(&a->scratch, double, n), ARENA_ARRAY(&a->scratch, double, n),
                ARENA_ARRAY(&a->scratch, double, n)};
    double *onward = ARENA_ARRAY(&a->scratch, double, n), visits = 0, times = 0;
    if (!onward || !survey_starts(a, d, covers, most_steps, &s)) return -1;
    for (int32_t i = 0; i < n; i++) {
        visits += s.visits[i];
        times += s.times[i];
    }
    for (int32_t i = 0; i < n; i++) {
        s.times[i] = s.visits[i] > 0 ? s.times[i] / s.visits[i] : times / visits;
        s.savings[i] = s.visits[i] > 0 ? s.savings[i] / s.visits[i] : 1;
    }
    for (int64_t sweeps = 8 + s.steps / (int64_t)chain_matrix_size(a->matrix); sweeps > 0;
         sweeps--) {
        if (run_has_ended(a->run)) return -1;
        chain_matrix_step_values(a->matrix, s.times, onward);
        for (int32_t i = 0; i < n; i++)
            s.times[i] += 0.75 * (1 - s.savings[i] + onward[i] - s.times[i]);
    }
    for (int32_t i = 1; i < n; i++) worst = s.times[i] > s.times[worst] ? i : worst;
    return worst;
}

typedef struct {
    analysis *analysis;
    dice dice;
    int32_t start;
    int quota;          /* of walks, for each piece */
    int64_t most_steps; /* likewise */
    uint64_t streams;   /* that are used up */
    bool *seen[PIECES]; /* [lane][the user's state] */
    int64_t steps[PIECES];
    int32_t *times; /* [piece][walk]; the last is 0 if the piece was cut short */
} walking;

typedef struct {
    int32_t state, unseen;
    int64_t began;
    bool *seen;
} lane;

static lane set_out(const walking *w, bool *seen, int64_t now) {
    int32_t count = w->analysis->answer.count;
    memset(seen, 0, (size_t)count);
    seen[user_state(w->analysis, w->start)] = true;
    return (lane){w->start, count - 1, now, seen};
}

/* Every walk that begins is finished: to drop the last ones would be to drop long ones. */
static void walk_piece(void *context, int piece, int member) {
    (void)member;
    walking *w = context;
    const analysis *a = w->analysis;
    const dice d = w->dice;
    rng random = rng_new(a->problem->seed, w->streams + (uint64_t)piece);
    int32_t *times = w->times + (size_t)piece * (size_t)w->quota;
    int active = w->quota < LANES ? w->quota : LANES, left = w->quota - active,
        shift = a->answer.copies - 1;
    lane lanes[LANES];
    for (int k = 0; k < active; k++)
        lanes[k] = set_out(w, w->seen[piece] + (ptrdiff_t)k * a->answer.count, 0);
    times[w->quota - 1] = 0;
    int64_t steps = 0;
    for (int64_t now = 1; active > 0 && steps < w->most_steps; now++) {
        if (now % (STEPS_PER_POLL / LANES) == 0 && run_has_ended(a->run)) break;
        steps += active;
        for (int k = active - 1; k >= 0; k--) {
            lane *l = &lanes[k];
            int32_t state = l->state = roll(d, l->state, &random);
            int32_t unseen = l->unseen -= !l->seen[state >> shift];
            l->seen[state >> shift] = true;
            if (unseen > 0) continue;
            *times++ = (int32_t)(now - l->began);
            *l = left-- > 0 ? set_out(w, l->seen, now) : lanes[--active];
        }
    }
    w->steps[piece] = steps;
}

/* Adds nothing unless all its walks came to an end. */
static bool add_round(walking *w, moments *times) {
    run *r = w->analysis->run;
    w->most_steps = (int64_t)run_allowance(r, (uint64_t)w->most_steps);
    team_for(run_team(r), PIECES, walk_piece, w);
    w->streams += PIECES;
    bool is_whole = true;
    for (int piece = 0; piece < PIECES; piece++) {
        count_steps(r, w->steps[piece]);
        is_whole &= w->times[(piece + 1) * w->quota - 1] > 0;
    }
    for (int k = 0; is_whole && k < PIECES * w->quota; k++) moments_add(times, 0, w->times[k]);
    return is_whole;
}

/* Rounds grow, until the walks are enough or too dear. */
static int next_quota(const analysis *a, const moments *times, double most_steps) {
    double error = ENOUGH[a->effort].error * times->mean;
    double wanted = error > 0 ? moments_variance(times) / (error * error) : INFINITY;
    wanted = fmin(fmax(wanted, FEWEST_TO_STOP_EARLY), ENOUGH[a->effort].walks);
    wanted = fmin(wanted, fmin(most_steps / times->mean, 4 * times->weight));
    return (int)((wanted - times->weight) / PIECES);
}

/* Fresh walks measure the start that was picked, so that picking it does not inflate its time. */
outcome cover_by_walks(analysis *a, double *out) {
    const chain_matrix *m = a->matrix;
    if (m->count > MOST_SIMULATED) return OUTCOME_TOO_COSTLY;
    double size = (double)chain_matrix_size(m), cache_misses = size > 1e6 ? 4 : size > 1e5 ? 2 : 1;
    double most_steps = fmin(a->allowance / 20 / (2 * cache_misses * MOVE_SECONDS), 0x1p30);
    cell *cells = ARENA_ARRAY(&a->scratch, cell, size);
    double *shares = ARENA_ARRAY(&a->scratch, double, m->count);
    walking w = {a,
                 {m->starts, cells},
                 .quota = FIRST_QUOTA,
                 .most_steps = (int64_t)most_steps / 2,
                 .streams = 1,
                 .times = ARENA_ARRAY(&a->scratch, int32_t, ENOUGH[a->effort].walks)};
    for (int piece = 0; piece < PIECES; piece++)
        w.seen[piece] = ARENA_ARRAY(&a->scratch, bool, LANES * a->answer.count);
    if (a->scratch.failed) return OUTCOME_STOPPED;
    for (int32_t i = 0; i < m->count; i++) {
        if (i % 64 == 0 && run_has_ended(a->run)) return OUTCOME_STOPPED;
        fill_cells(m, i, shares, cells + m->starts[i]);
    }
    w.start = find_worst_start(a, w.dice, ENOUGH[a->effort].covers / (cache_misses * cache_misses),
                               most_steps / 6);
    moments times = {0};
    while (w.start >= 0 && w.quota > 0 && add_round(&w, &times))
        w.quota = next_quota(a, &times, most_steps);
    bool ended = run_has_ended(a->run);
    if (times.weight == 0 || (w.quota > 0 && !ended))
        return ended ? OUTCOME_STOPPED : OUTCOME_TOO_COSTLY;
    out[COVER_MEAN] = times.mean;
    out[COVER_STANDARD_ERROR] = sqrt(moments_variance(&times) / (times.weight - 1));
    out[COVER_START] = user_state(a, w.start);
    return OUTCOME_FOUND;
}
