/* Absorption times and probabilities from each transient state. With Q the transition matrix on
 * those states, and r_i the probability of a step from i into a given recurrent class, they solve
 *
 *     (I - Q) t = 1    and    (I - Q) h = r. */
#include "core/base/costs.h"
#include "core/chain/sparse.h"

#include <string.h>

/* Column 0 is for the time. Then comes one for each recurrent class, if there are several. */
static void fill_sides(const subchain *s, dense_block sides) {
    const chain_matrix *m = s->analysis->matrix;
    for (int32_t i = 0; i < sides.rows; i++) {
        double *row = memset(block_row(sides, i), 0, (size_t)sides.columns * sizeof *row);
        row[0] = 1;
        if (sides.columns == 1) continue;
        FOR_TRANSITIONS(k, m, s->members.states[i]) {
            int32_t recurrent = chain_recurrent_index(&s->analysis->answer.classes, m->to[k]);
            if (recurrent >= 0) row[1 + recurrent] += m->probability[k];
        }
    }
}

static outcome by_gth(const subchain *s, dense_block sides) {
    analysis *a = s->analysis;
    dense_block factors;
    outcome o = subchain_factor(s, -1, sides.columns, &a->scratch, &factors);
    if (o != OUTCOME_FOUND) return o;
    fill_sides(s, sides);
    return dense_gth_solve(a->run, factors, sides) ? OUTCOME_FOUND : OUTCOME_STOPPED;
}

static outcome by_sparse_factors(const subchain *s, double most_flops, dense_block sides) {
    double *x = ARENA_ARRAY(&s->analysis->scratch, double, sides.rows);
    if (!x) return OUTCOME_STOPPED;
    sparse_system *system;
    outcome o = sparse_factor(s, -1, most_flops, sides.columns, &system);
    fill_sides(s, sides);
    for (int j = 0; j < sides.columns && o == OUTCOME_FOUND; j++) {
        for (int i = 0; i < sides.rows; i++) x[i] = block_row(sides, i)[j];
        sparse_solve(system, x);
        for (int i = 0; i < sides.rows; i++) block_row(sides, i)[j] = x[i];
        if (run_has_ended(s->analysis->run)) o = OUTCOME_STOPPED;
    }
    sparse_free(system);
    return o;
}

/* Gauss-Seidel iteration, for a chain that is absorbed quickly but whose factors would fill in.
 * `left` is each row's probability mass that is not yet absorbed, which bounds its error. */
static outcome by_gauss_seidel(const subchain *s, double most_sweeps, dense_block sides) {
    const double negligible = 1e-16;
    analysis *a = s->analysis;
    const chain_matrix *m = a->matrix;
    int n = sides.rows, width = sides.columns;
    dense_block given =
        block_of(ARENA_ARRAY(&a->scratch, double, (size_t)n *(size_t)width), n, width);
    double *left = ARENA_ARRAY(&a->scratch, double, n), most_left = 1, before = 1;
    if (a->scratch.failed) return OUTCOME_STOPPED;
    fill_sides(s, given);
    memset(sides.at, 0, (size_t)n * (size_t)width * sizeof *sides.at);
    for (int i = 0; i < n; i++) left[i] = 1;
    for (int sweep = 1; most_left > negligible; sweep++) {
        double total_left = most_left = 0;
        for (int i = 0; i < n; i++) {
            double *row = block_row(sides, i), leaving = left[i] = 0;
            memcpy(row, block_row(given, i), (size_t)width * sizeof *row);
            FOR_TRANSITIONS(k, m, s->members.states[i]) {
                int32_t to = subchain_place(s, m->to[k]);
                if (to != i) leaving += m->probability[k];
                if (to == i || to < 0) continue;
                left[i] += m->probability[k] * left[to];
                for (int j = 0; j < width; j++)
                    row[j] += m->probability[k] * block_row(sides, to)[j];
            }
            for (int j = 0; j < width; j++) row[j] /= leaving;
            total_left += left[i] /= leaving;
            most_left = fmax(most_left, left[i]);
        }
        if (run_has_ended(a->run)) return OUTCOME_STOPPED;
        if (sweep % STRETCH != 0 || most_left <= negligible) continue;
        double now = total_left / n;
        if (sweep + steps_to_go(before, now, negligible) >= most_sweeps) return OUTCOME_TOO_COSTLY;
        before = now;
    }
    return OUTCOME_FOUND;
}

static outcome solve(const subchain *s, dense_block sides) {
    if (subchain_is_dense(s)) return by_gth(s, sides);
    outcome o = by_sparse_factors(s, QUICK_FLOPS, sides);
    if (o == OUTCOME_TOO_COSTLY) o = by_gauss_seidel(s, QUICK_STEPS, sides);
    if (o == OUTCOME_TOO_COSTLY) o = by_sparse_factors(s, INFINITY, sides);
    if (o != OUTCOME_TOO_COSTLY) return o;
    double sweep_seconds = subchain_entries(s) * (4 + sides.columns) * COST_SPARSE_ENTRY;
    return by_gauss_seidel(s, s->analysis->work_budget / 4 / sweep_seconds, sides);
}

/* Underflow shows as an unbounded time, or as probabilities that do not sum to 1. */
static void check_range(analysis *a, dense_block solved) {
    for (int i = 0; i < solved.rows; i++) {
        double *row = block_row(solved, i), total = 0;
        if (!(row[0] < GTH_LONGEST_TIME)) {
            analysis_settle(a, OUTPUT_ABSORPTION_STEPS, OUTCOME_IMPRECISE);
        }
        for (int j = 1; j < solved.columns; j++) total += row[j];
        if (solved.columns > 1 && !(fabs(total - 1) < 1e-8)) {
            analysis_settle(a, OUTPUT_ABSORPTION, OUTCOME_IMPRECISE);
        }
        for (int j = 1; j < solved.columns; j++) row[j] /= total;
    }
}

outcome chain_find_absorption(analysis *a) {
    const chain_classes *c = &a->answer.classes;
    size_t classes = (size_t)c->recurrent_count;
    double *probabilities =
        analysis_allocate(a, OUTPUT_ABSORPTION, (double)classes * a->answer.count);
    double *steps = analysis_allocate(a, OUTPUT_ABSORPTION_STEPS, a->answer.count);
    subchain s = subchain_of_transients(a);
    int n = s.members.count, width = probabilities && classes > 1 ? 1 + (int)classes : 1;
    dense_block solved =
        block_of(ARENA_ARRAY(&a->scratch, double, (size_t)n *(size_t)width), n, width);
    if (a->scratch.failed || a->memory.failed) return OUTCOME_STOPPED;
    double share = 1.0 / a->answer.copies;
    for (int32_t i = 0; probabilities && i < a->matrix->count; i++) {
        int32_t recurrent = classes == 1 ? 0 : chain_recurrent_index(c, i);
        if (recurrent >= 0)
            probabilities[(size_t)user_state(a, i) * classes + (size_t)recurrent] += share;
    }
    if (classes == 1) analysis_settle(a, OUTPUT_ABSORPTION, OUTCOME_FOUND);
    outcome o = n > 0 ? solve(&s, solved) : OUTCOME_FOUND;
    if (o != OUTCOME_FOUND) return o;
    check_range(a, solved);
    for (int i = 0; i < n; i++) {
        size_t state = (size_t)user_state(a, s.members.states[i]);
        const double *row = block_row(solved, i);
        steps[state] += share * row[0];
        for (int j = 1; j < width; j++)
            probabilities[state * classes + (size_t)j - 1] += share * row[j];
    }
    return OUTCOME_FOUND;
}
