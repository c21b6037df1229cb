/* Where a chain is after a given number of steps. */
#include "core/chain/analysis.h"
#include "core/chain/dense.h"

static double squaring_seconds(const analysis *a, double rows) {
    double n = a->matrix->count, bits = log2((double)a->problem->steps + 1);
    return 2 * n > MOST_DENSE_STATES ? INFINITY : bits * 2 * n * n * (n + rows) * FLOP_SECONDS;
}

static void swap_blocks(block *a, block *b) {
    block kept = *a;
    *a = *b;
    *b = kept;
}

/* laws = laws * P^steps, perhaps in other scratch space. */
static outcome by_squaring(analysis *a, block *laws) {
    int n = a->matrix->count;
    if (squaring_seconds(a, laws->rows) > a->allowance) return OUTCOME_TOO_COSTLY;
    block power = block_of(analysis_square(a, n), n, n);
    block squared = block_of(analysis_square(a, n), n, n);
    block next = block_of(ARENA_ARRAY(&a->scratch, double, laws->rows *n), laws->rows, n);
    if (a->scratch.failed) return OUTCOME_STOPPED;
    chain_matrix_spread(a->matrix, power.at);
    for (int64_t left = a->problem->steps; left > 0; left /= 2) {
        if (left % 2 == 1) {
            if (!dense_multiply_laws(a->run, *laws, power, next)) return OUTCOME_STOPPED;
            swap_blocks(laws, &next);
        }
        if (left > 1 && !dense_multiply_laws(a->run, power, power, squared)) return OUTCOME_STOPPED;
        swap_blocks(&power, &squared);
    }
    return OUTCOME_FOUND;
}

/* At the stationary law, further steps change nothing. */
static bool has_arrived(analysis *a, const double *law) {
    const figure *shares = &a->answer.figures[FIGURE_CLASS_SHARES];
    if (shares->outcome != OUTCOME_FOUND || a->answer.classes.recurrent_count > 1) return false;
    double distance = 0;
    for (size_t i = 0; i < shares->count; i++) distance += fabs(law[i] - shares->values[i]);
    return distance < 1e-13;
}

static outcome by_steps(analysis *a, double step_seconds, block *law) {
    block next = block_of(ARENA_ARRAY(&a->scratch, double, law->columns), 1, law->columns);
    if (!next.at) return OUTCOME_STOPPED;
    bool affordable = (double)a->problem->steps * step_seconds <= a->allowance;
    for (int64_t step = 1; step <= a->problem->steps; step++) {
        chain_matrix_step_law(a->matrix, law->at, next.at);
        swap_blocks(law, &next);
        if (run_has_ended(a->run)) return OUTCOME_STOPPED;
        if (affordable) continue;
        if (has_arrived(a, law->at)) break;
        if ((double)step * step_seconds > a->allowance / 50) return OUTCOME_TOO_COSTLY;
    }
    return OUTCOME_FOUND;
}

outcome find_distribution(analysis *a) {
    int n = a->matrix->count;
    double *out = figure_room(a, FIGURE_DISTRIBUTION, a->answer.count);
    block law = block_of(ARENA_ARRAY(&a->scratch, double, n), 1, n);
    if (!out || !law.at) return OUTCOME_STOPPED;
    for (int i = 0; i < n; i++)
        law.at[i] = a->problem->initial[user_state(a, i)] / a->answer.copies;
    double step_seconds = (double)(chain_matrix_size(a->matrix) + (size_t)n + 50) * MOVE_SECONDS;
    bool squares =
        squaring_seconds(a, 1) < fmin(a->allowance, (double)a->problem->steps * step_seconds);
    outcome o = squares ? by_squaring(a, &law) : by_steps(a, step_seconds, &law);
    for (int i = 0; i < n; i++) out[user_state(a, i)] += law.at[i];
    return o;
}

outcome find_n_step(analysis *a) {
    int n = a->matrix->count;
    double *out = figure_room(a, FIGURE_N_STEP, (double)a->answer.count * a->answer.count);
    block laws = block_of(out ? analysis_square(a, n) : NULL, n, n);
    if (!laws.at) return OUTCOME_STOPPED;
    for (int i = 0; i < n; i++) block_row(laws, i)[i] = 1;
    outcome o = by_squaring(a, &laws);
    if (o == OUTCOME_FOUND) analysis_project(a, laws.at, out);
    return o;
}
