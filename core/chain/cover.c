/* The cover time: the mean number of steps until every state has been seen, from the worst start.
 * It is exact for a few states, and otherwise simulated. */
#include "core/chain/dense.h"
#include "core/chain/walks.h"

#include <string.h>

enum { MOST_EXACT = 18 };
static const int EXACT_UP_TO[] = {[EFFORT_USUAL] = 14, [EFFORT_GREATER] = MOST_EXACT};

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

outcome find_cover_time(analysis *a) {
    if (a->answer.classes.count > 1) return OUTCOME_REDUCIBLE;
    double *out = figure_room(a, FIGURE_COVER_TIME, COVER_NUMBERS);
    if (!out) return OUTCOME_STOPPED;
    return a->answer.count <= EXACT_UP_TO[a->effort] ? cover_exactly(a, out)
                                                     : cover_by_walks(a, out);
}
