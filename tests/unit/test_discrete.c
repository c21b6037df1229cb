/* Every way to evaluate a move on a discrete model agrees with the interpreter, or with a fresh
 * sum.
 */
#include "core/discrete/delta.h"
#include "core/discrete/polynomial.h"
#include "core/qap/memetic.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

enum { SIZE = 12, LENGTH = 3 * SIZE, MOST_ROWS = 1 + SIZE };

static const char FUNCTIONS[] =
    "real loads(array[] int k, vector w) {"
    "  vector[3] load = rep_vector(1, 3);"
    "  for (i in 1:12) if (w[i] > 0 || k[i] == 2) load[k[i]] -= w[i]; else load[1] = load[1] + 2;"
    "  return max(load) - min(load); }"
    "real changing(array[] int p, vector w) {"
    "  vector[12] v = w; real total = 0;"
    "  for (i in 1:12) { total += v[p[i]]; v[i] = i; } return total; }"
    "int steps(array[] int p) { int n = 1; while (n < 12 && p[n] < 9) n += 1; return n; }";

/* Each is both an energy and the left side of a constraint. */
static const char *const FORMULAS[] = {
    "dot_product(w, x) / 3 + x' * d * x - prod(1 - x[1:5]) + square(sum(k)) * x[1]",
    "(x[1] != x[2]) + fmax(x[3], 0.5) * k[1] + exp(x[4] - x[5]) + (x[6] || x[7] && !x[8])",
    "sum(d .* d[p, p]) + sum(d[k, p]) + dot_product(x[p], w[p[p]])",
    "loads(k, w) + changing(p, w) + steps(p)",
    "sum(fmin(cumulative_sum(w[p]), 1 / to_vector(k))) + sum(abs(p - k)) + p[1] % k[1]",
    "dot_product(sort_desc(w[p] .* x), w) + (k[1] <= p[2] ? sqrt(k[2]) : k[3] / p[3])",
    "sum(log(x + 0.5 * (k[1] != 1))) + w[p[1] + k[2]] + sum(1e20 * x[1:9] .* x[4:12])",
};

static discrete_model *model_of(const char *formula, bool has_permutation, rng *r) {
    double w[SIZE], d[SIZE * SIZE];
    for (int i = 0; i < SIZE * SIZE; i++) w[i % SIZE] = d[i] = 2 * rng_uniform(r) - 1;
    char limit[200];
    snprintf(limit, sizeof limit, "%s + w <= 1", formula);
    const expression_variable variables[] = {{"x", 0, 1, SIZE, true},
                                             {"k", 1, 3, SIZE, true},
                                             {"p", 1, SIZE, SIZE, true, 0, has_permutation}};
    const datum data[] = {{"w", {1, {SIZE}}, w}, {"d", {2, {SIZE, SIZE}}, d}};
    program_source source = {
        SOURCE_ENERGY, {.text = formula}, variables, 3, data, 2, .functions.text = FUNCTIONS};
    fault f = {0};
    discrete_model *m = discrete_model_compile(&source, &(source_text){"c", limit}, 1, &f);
    if (!m) fail_msg("%s: %s", formula, f.message);
    return m;
}

static void assert_near(double got, double wanted) {
    if (isfinite(wanted) ? !(fabs(got - wanted) <= 1e-8 * (1 + fabs(wanted))) : isfinite(got))
        fail_msg("got %.17g for %.17g", got, wanted);
}

static void random_state(const discrete_model *m, rng *r, double *state) {
    for (int i = 0; i < LENGTH; i++) state[i] = NAN;
    discrete_complete_state(m, r, state);
}

static void set_element(void *state, int32_t position, double number) {
    ((double *)state)[position] = number;
}

static void index_tape(void *context) {
    discrete_model *m = context;
    tape_index(m->tape, &m->tape_memory);
}

static void check_cost(const discrete_model *m, const double *from, discrete_move move,
                       discrete_cost cost) {
    double state[LENGTH], rows[MOST_ROWS], penalty = 0;
    memcpy(state, from, sizeof state);
    discrete_move_apply(move, state, set_element, state);
    discrete_interpret(m, 0, 1, state, rows, NULL);
    assert_near(cost.energy, rows[0]);
    for (int row = 1; row < MOST_ROWS; row++)
        penalty += discrete_violation(&m->rows[row], rows[row]);
    if (isfinite(rows[0]) && fabs(rows[0]) < 1e9) assert_near(cost.penalty, penalty);
}

static void moves_cost_what_the_interpreter_says(void **unused) {
    (void)unused;
    rng r = rng_new(1, 0);
    double weights[MOST_ROWS], state[LENGTH];
    for (int row = 0; row < MOST_ROWS; row++) weights[row] = 1;
    for (size_t trial = 0; trial < 2 * sizeof FORMULAS / sizeof *FORMULAS; trial++) {
        discrete_model *m = model_of(FORMULAS[trial / 2], true, &r);
        arena memory = {0};
        assert_true(discrete_model_try(m, NULL, index_tape, m, &(fault){0}));
        neighbourhood n = neighbourhood_new(m, &memory);
        delta_evaluator p = delta_new(m, weights, trial % 2, NULL, &memory);
        random_state(m, &r, state);
        delta_reset(&p, state);
        for (int round = 0; round < 400 / p.width; round++) {
            discrete_move moves[DELTA_LANES];
            discrete_cost costs[DELTA_LANES];
            memcpy(state, delta_state(&p), sizeof state);
            neighbourhood_draw(&n, round % DISCRETE_MOVE_KINDS, true, state, &r, moves, p.width);
            delta_evaluate(&p, moves, p.width, costs);
            for (int k = 0; k < p.width; k++) check_cost(m, state, moves[k], costs[k]);
            delta_commit(&p, rng_below(&r, p.width + 1) - 1, costs);
        }
        arena_free(&memory);
        discrete_model_free(m);
    }
}

static void the_rows_of_a_problem_are_the_interpreters(void **unused) {
    (void)unused;
    rng r = rng_new(2, 0);
    for (size_t trial = 0; trial < sizeof FORMULAS / sizeof *FORMULAS; trial++) {
        discrete_model *m = model_of(FORMULAS[trial], false, &r);
        constrained_problem *p = discrete_problem_new(m, false, NULL, &(fault){0});
        assert_int_equal(p->opaque == NULL, trial < 2);
        arena memory = {0};
        void *terms = p->opaque ? p->opaque->new_evaluator(p->opaque, NULL, &memory) : NULL;
        for (int round = 0; round < 50; round++) {
            double state[LENGTH], got[MOST_ROWS], wanted[MOST_ROWS];
            random_state(m, &r, state);
            constrained_evaluate(p, terms, state, got);
            discrete_interpret(m, 0, 1, state, wanted, NULL);
            for (int row = 0; row < (isnan(wanted[0]) ? 1 : MOST_ROWS); row++)
                assert_near(got[row], wanted[row]);
        }
        arena_free(&memory);
        constrained_problem_free(p);
        discrete_model_free(m);
    }
}

/* With whole numbers, running costs and tabled changes are exact. */
static void a_quadratic_assignment_keeps_exact_tables(void **unused) {
    (void)unused;
    rng r = rng_new(3, 0);
    static const float thresholds[QAP_THRESHOLDS + 70] = {[0] = 1, [QAP_THRESHOLDS / 2] = 4};
    for (int trial = 0; trial < 6; trial++) {
        int32_t size = trial < 3 ? 11 : 70;
        qap_problem *q = qap_new(size);
        double *tables[] = {q->a, q->b, q->linear};
        for (int k = 0; k < 3 * size * size; k++) {
            int32_t i = k / size % size, j = k % size, which = k / size / size;
            double entry = rng_below(&r, 2) * (rng_below(&r, 200000) - 50000);
            tables[which][i * q->stride + j] = entry;
            if (which == trial % 3) tables[which][j * q->stride + i] = entry;
        }
        assert_true(qap_finish(q));
        assert_int_equal(q->layer_count, trial % 3 == 2 ? 2 : 1);
        arena memory = {0};
        qap_memetic m;
        qap_memetic_init(&m, q, thresholds, r, &memory);
        qap_search *s = &m.search;
        for (int round = 0; round < 300; round++) {
            qap_memetic_advance(&m, s->at.nanoseconds + size * size * 10, UINT64_MAX, -INFINITY);
            assert_true(s->at.cost == qap_cost(q, s->p) && s->at.best_cost == qap_cost(q, s->best));
            if (m.at.method != QAP_TABU) continue;
            int32_t i = rng_below(&r, size - 1), j = i + 1 + rng_below(&r, size - 1 - i),
                    swapped[70];
            for (int32_t k = 0; k < size; k++) swapped[k] = s->p[k == i ? j : k == j ? i : k];
            assert_true(s->changes[i * q->stride + j] == qap_cost(q, swapped) - s->at.cost);
        }
        arena_free(&memory);
        qap_free(q);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(moves_cost_what_the_interpreter_says),
        cmocka_unit_test(the_rows_of_a_problem_are_the_interpreters),
        cmocka_unit_test(a_quadratic_assignment_keeps_exact_tables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
