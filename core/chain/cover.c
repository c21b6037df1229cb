/* The cover time: the mean number of steps until every state has been seen, from the worst start.
 * It is exact for a few states, and otherwise simulated. */
#include "core/base/rng.h"
#include "core/chain/analysis.h"
#include "core/chain/dense.h"

#include <string.h>

enum { MOST_EXACT = 18, MOST_SIMULATED = UINT16_MAX, FEWEST_WALKS = 30, STEPS_PER_POLL = 1 << 14 };
static const int EXACT_UP_TO[] = {[EFFORT_USUAL] = 14, [EFFORT_GREATER] = MOST_EXACT};
static const int ENOUGH_WALKS[] = {[EFFORT_USUAL] = 4000, [EFFORT_GREATER] = 200000};

/* times[seen][state] is the time that is left. It depends only on larger sets, and on itself. */
static bool solve_for_set(analysis *a, uint32_t seen, block times) {
    const chain_matrix *m = a->matrix;
    enum { MOST = 2 * MOST_EXACT };
    int states[MOST], place[MOST], count = 0;
    double square[MOST * MOST], exits[MOST] = {0}, left[MOST];
    for (int i = 0; i < m->count; i++) {
        place[i] = count;
        if (seen >> user_state(a, i) & 1) states[count++] = i;
    }
    memset(square, 0, (size_t)(count * count) * sizeof *square);
    for (int i = 0; i < count; i++) {
        left[i] = 1;
        FOR_MOVES(k, m, states[i]) {
            uint32_t then = seen | 1U << user_state(a, m->to[k]);
            if (then == seen) {
                square[i * count + place[m->to[k]]] = -m->chance[k];
            } else {
                exits[i] += m->chance[k];
                left[i] += m->chance[k] * block_row(times, (int)then)[m->to[k]];
            }
        }
    }
    block factors = block_of(square, count, count);
    if (!gth_factor(a->run, factors, exits) ||
        !gth_solve(a->run, factors, block_of(left, count, 1))) {
        return false;
    }
    for (int i = 0; i < count; i++) block_row(times, (int)seen)[states[i]] = left[i];
    return true;
}

static outcome cover_exactly(analysis *a, double *out) {
    int n = a->matrix->count, sets = 1 << a->answer.count;
    block times = block_of(ARENA_ARRAY(&a->scratch, double, sets *n), sets, n);
    if (!times.at) return OUTCOME_STOPPED;
    for (int seen = sets - 2; seen > 0; seen--) {
        if (!solve_for_set(a, (uint32_t)seen, times)) return OUTCOME_STOPPED;
    }
    for (int i = 0; i < n; i++) {
        double time = block_row(times, 1 << user_state(a, i))[i];
        if (!(time < GTH_LONGEST_TIME)) return OUTCOME_IMPRECISE;
        if (time <= out[COVER_MEAN] * (1 + 1e-13)) continue;
        out[COVER_MEAN] = time;
        out[COVER_START] = user_state(a, i);
    }
    out[COVER_IS_EXACT] = true;
    return OUTCOME_FOUND;
}

typedef struct {
    analysis *analysis;
    double *running; /* each row's running sums */
    int32_t *visits; /* by the user's state */
    rng random;
    int64_t steps;
} walker;

/* Each step is an iteration of the run. Returns -1 if that has ended. */
static int32_t step_from(walker *w, int32_t state) {
    if (++w->steps % STEPS_PER_POLL == 0) {
        run *r = w->analysis->run;
        run_count(r, run_allowance(r, STEPS_PER_POLL));
        if (run_has_ended(r)) return -1;
    }
    const chain_matrix *m = w->analysis->matrix;
    size_t low = m->starts[state], left = m->starts[state + 1] - low;
    double point = rng_uniform(&w->random);
    for (; left > 1; left -= left / 2)
        low += w->running[low + left / 2 - 1] <= point ? left / 2 : 0;
    return m->to[low];
}

/* One long walk is a walk from every state that it passes, and all of these share their luck, so
 * it tells the starts apart far better than separate walks would. `behind` follows the same path,
 * and goes on whenever all states lie between it and `ahead`. Returns -1 if no start was covered.
 */
static int32_t find_worst_start(walker *ahead, int64_t most_steps, int64_t enough_covers) {
    analysis *a = ahead->analysis;
    int32_t n = a->matrix->count, unseen = a->answer.count, worst = -1;
    double *totals = ARENA_ARRAY(&a->scratch, double, n);
    double *counts = ARENA_ARRAY(&a->scratch, double, n), longest = -INFINITY;
    if (a->scratch.failed) return -1;
    walker behind = *ahead;
    for (int32_t head = 0, tail = 0; head >= 0 && tail >= 0; head = step_from(ahead, head)) {
        unseen -= ahead->visits[user_state(a, head)]++ == 0;
        if (unseen == 0 && behind.steps == 0 && ahead->steps < most_steps / enough_covers) {
            most_steps = (ahead->steps + 10 * n) * enough_covers;
        }
        for (; unseen == 0 && tail >= 0; tail = step_from(&behind, tail)) {
            totals[tail] += (double)(ahead->steps - behind.steps);
            counts[tail]++;
            unseen += --ahead->visits[user_state(a, tail)] == 0;
        }
        /* At the pace so far, there would not be enough walks. */
        if (ahead->steps >= (behind.steps ? most_steps : most_steps / 8)) break;
    }
    for (int32_t i = 0; i < n; i++) {
        /* A start that was seldom seen may look bad by chance. */
        double time = totals[i] / counts[i] * (1 - 1 / sqrt(counts[i] + 1));
        if (!(time > longest)) continue;
        longest = time;
        worst = i;
    }
    return worst;
}

/* NAN if it was cut short. */
static double walk_until_covered(walker *w, int32_t state, int64_t last_step) {
    const analysis *a = w->analysis;
    int64_t started = w->steps;
    memset(w->visits, 0, (size_t)a->answer.count * sizeof *w->visits);
    for (int32_t unseen = a->answer.count; state >= 0 && w->steps < last_step;) {
        unseen -= w->visits[user_state(a, state)]++ == 0;
        if (unseen == 0) return (double)(w->steps - started);
        state = step_from(w, state);
    }
    return NAN;
}

/* Fresh walks measure the start that was picked, so that picking it does not inflate its time. */
static outcome cover_by_walks(analysis *a, double *out) {
    const chain_matrix *m = a->matrix;
    double size = (double)chain_matrix_size(m);
    double cache_misses = size > 1e6 ? 10 : size > 1e5 ? 3 : 1;
    double step_seconds = (8 + 3 * log2(size / m->count)) * cache_misses * MOVE_SECONDS;
    int64_t most_steps = (int64_t)fmin(a->allowance / 6 / step_seconds, 0x1p29);
    if (m->count > MOST_SIMULATED) return OUTCOME_TOO_COSTLY;
    walker w = {a, ARENA_ARRAY(&a->scratch, double, size),
                ARENA_ARRAY(&a->scratch, int32_t, a->answer.count), rng_new(a->problem->seed, 0)};
    if (a->scratch.failed) return OUTCOME_STOPPED;
    for (int32_t i = 0; i < m->count; i++) {
        double sum = 0;
        FOR_MOVES(k, m, i) w.running[k] = sum += m->chance[k];
    }
    int32_t start = find_worst_start(&w, most_steps / 4, ENOUGH_WALKS[a->effort] / 4);
    int64_t last_step = w.steps + most_steps;
    double walks = 0, mean = 0, squares = 0, time = 0;
    while (start >= 0 && walks < ENOUGH_WALKS[a->effort] && w.steps < last_step) {
        time = walk_until_covered(&w, start, last_step + most_steps);
        if (isnan(time)) break;
        double miss = time - mean;
        mean += miss / ++walks;
        squares += miss * (time - mean);
    }
    bool ended = run_has_ended(a->run);
    if (walks < FEWEST_WALKS || (isnan(time) && !ended)) {
        return ended ? OUTCOME_STOPPED : OUTCOME_TOO_COSTLY;
    }
    out[COVER_MEAN] = mean;
    out[COVER_STANDARD_ERROR] = sqrt(squares / (walks - 1) / walks);
    out[COVER_START] = user_state(a, start);
    return OUTCOME_FOUND;
}

outcome find_cover_time(analysis *a) {
    if (a->answer.classes.count > 1) return OUTCOME_REDUCIBLE;
    double *out = figure_room(a, FIGURE_COVER_TIME, COVER_NUMBERS);
    if (!out) return OUTCOME_STOPPED;
    return a->answer.count <= EXACT_UP_TO[a->effort] ? cover_exactly(a, out)
                                                     : cover_by_walks(a, out);
}
