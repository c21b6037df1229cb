/* Constrained problems against enumeration, which is done here from the terms as they were drawn.
 */
#include "core/base/compare.h"
#include "core/constrained/linear/lagrangian.h"
#include "core/constrained/linear/relaxation.h"
#include "core/constrained/linear/tree.h"
#include "core/constrained/local/annealer.h"
#include "core/constrained/local/tabu.h"
#include "core/constrained/local/weighting.h"
#include "core/constrained/solver.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum { MOST_VARIABLES = 10, MOST_ROWS = 8, MOST_TERMS = 120, MOST_STATES = 4096 };
typedef enum { BINARY, INTEGER, REAL, CLAUSES, POLYNOMIAL, OPAQUE, SHAPES } case_shape;

typedef struct {
    int32_t row, degree;
    constrained_factor factors[3];
    double coefficient;
} case_term;

typedef struct {
    constrained_opaque opaque; /* adds |x0 - 2 x1| to the objective, and x1 == x2 to row 1 */
    case_shape shape;
    int32_t variables, rows, term_count, feasible_count;
    double lower[MOST_VARIABLES], upper[MOST_VARIABLES], low[MOST_ROWS], high[MOST_ROWS];
    case_term terms[MOST_TERMS];
    double energies[MOST_STATES]; /* of the feasible states, in increasing order */
    constrained_problem *problem;
} small_case;

static void opaque_evaluate(void *evaluator, const double *x, double *terms) {
    (void)evaluator;
    terms[0] = fabs(x[0] - 2 * x[1]);
    terms[1] = x[1] == x[2];
}

static int32_t opaque_propose(void *evaluator, const double *x, const int32_t *changed,
                              int32_t count, constrained_entry *terms) {
    double values[2];
    bool matters = false;
    for (int32_t k = 0; k < count; k++) matters |= changed[k] < 3;
    opaque_evaluate(evaluator, x, values);
    for (int32_t i = 0; i < 2; i++) terms[i] = (constrained_entry){i, values[i]};
    return matters ? 2 : 0;
}

static void *opaque_new(const constrained_opaque *o, run *r, arena *memory) {
    (void)r;
    return arena_take(memory, 1, sizeof *o);
}

static void opaque_settle(void *evaluator, bool accept) {
    (void)evaluator, (void)accept;
}

/* INFINITY for a state that is not feasible. */
static double case_energy(const small_case *c, const double *x, double *values) {
    memset(values, 0, MOST_ROWS * sizeof *values);
    if (c->shape == OPAQUE) opaque_evaluate(NULL, x, values);
    for (const case_term *t = c->terms; t < c->terms + c->term_count; t++) {
        double product = t->coefficient;
        for (int d = 0; d < t->degree; d++) {
            product *= t->factors[d] % 2 ? 1 - x[t->factors[d] / 2] : x[t->factors[d] / 2];
        }
        values[t->row] += product;
    }
    for (int32_t i = 1; i < c->rows; i++) {
        if (values[i] < c->low[i] - 1e-10 || values[i] > c->high[i] + 1e-10) return INFINITY;
    }
    for (int32_t j = 0; j < c->variables; j++) {
        if (x[j] < c->lower[j] || x[j] > c->upper[j] || x[j] != floor(x[j])) return INFINITY;
    }
    return values[0];
}

static void draw_terms(small_case *c, int32_t row, rng *r) {
    for (int k = 0; k < (row ? 6 : 16); k++) {
        bool is_clause = c->shape == CLAUSES && row == 0 && k % 2;
        case_term t = {row, is_clause || c->shape >= POLYNOMIAL ? 1 + rng_below(r, 3) : 1};
        t.coefficient = is_clause ? 1 + rng_below(r, 30) : rng_below(r, 19) - 9;
        if (c->shape == REAL) t.coefficient *= row ? 0.1 : rng_uniform(r);
        if (row > 0 && rng_below(r, 20) == 0) t.coefficient *= 1000;
        for (int d = 0; d < t.degree; d++) {
            int32_t j = rng_below(r, c->variables);
            bool is_binary = c->lower[j] == 0 && c->upper[j] == 1;
            t.factors[d] = constrained_factor_of(j, is_binary && rng_below(r, 3) == 0);
        }
        c->terms[c->term_count++] = t;
    }
}

/* The limits lie around the values at a random state, and most often admit it. */
static void draw_rows(small_case *c, const double *x, rng *r) {
    double values[MOST_ROWS];
    for (int32_t i = 0; i < c->rows; i++) draw_terms(c, i, r);
    case_energy(c, x, values);
    for (int32_t i = 1; i < c->rows; i++) {
        int32_t kind = rng_below(r, 6);
        c->low[i] = kind < 2 ? -INFINITY : values[i] - (kind == 5 ? 0 : rng_below(r, 9) - 1);
        c->high[i] = kind / 2 == 1 ? INFINITY : values[i] + (kind == 5 ? 0 : rng_below(r, 9));
    }
    if (c->upper[c->variables - 1] == 1 && rng_below(r, 2)) {
        for (int32_t j = c->variables - 3; j < c->variables; j++) {
            c->terms[c->term_count++] = (case_term){c->rows, 1, {2 * j}, 1};
        }
        c->low[c->rows] = c->high[c->rows] = 1;
        c->rows++;
    }
}

static void list_energies(small_case *c) {
    double x[MOST_VARIABLES] = {0}, values[MOST_ROWS];
    memcpy(x, c->lower, sizeof x);
    for (int32_t j = 0; j < c->variables;) {
        double energy = case_energy(c, x, values);
        if (energy < INFINITY) c->energies[c->feasible_count++] = energy;
        for (j = 0; j < c->variables && ++x[j] > c->upper[j]; j++) x[j] = c->lower[j];
    }
    qsort(c->energies, (size_t)c->feasible_count, sizeof(double), compare_doubles);
    if (c->feasible_count == 0) c->energies[0] = INFINITY;
}

/* For half of the linear cases, the upper bounds of integers are given as rows. */
static void draw_case(small_case *c, case_shape shape, uint64_t seed) {
    static const int32_t opaque_rows[] = {0, 1};
    rng r = rng_new(seed, shape);
    bool has_integers = shape != BINARY && shape != CLAUSES;
    *c = (small_case){
        {2, opaque_rows, 10, 0, opaque_new, opaque_evaluate, opaque_propose, opaque_settle},
        shape,
        has_integers ? 7 : 10,
        2 + rng_below(&r, 5)};
    double x[MOST_VARIABLES] = {0};
    constrained_builder *b = constrained_builder_new();
    bool hides_bounds = shape <= REAL && seed % 2;
    for (int32_t j = 0; j < c->variables; j++) {
        int32_t range = has_integers && j < 3 ? rng_below(&r, 6) : 1;
        c->lower[j] = range == 1 ? 0 : rng_below(&r, 5) - 3;
        c->upper[j] = c->lower[j] + range;
        x[j] = c->lower[j] + rng_below(&r, range + 1);
        constrained_add_variable(b, c->lower[j],
                                 hides_bounds && range > 1 ? INFINITY : c->upper[j]);
    }
    draw_rows(c, x, &r);
    for (int32_t i = 1; i < c->rows; i++) constrained_add_row(b, c->low[i], c->high[i]);
    for (int32_t j = 0; j < 3 && hides_bounds; j++) {
        constrained_add_linear(b, constrained_add_row(b, -INFINITY, c->upper[j]), j, 1);
    }
    for (const case_term *t = c->terms; t < c->terms + c->term_count; t++) {
        constrained_add_product(b, t->row, t->factors, t->degree, t->coefficient);
    }
    if (shape == OPAQUE) constrained_set_opaque(b, &c->opaque);
    assert_non_null(c->problem = constrained_finish(b, &(fault){0}));
    list_energies(c);
}

static void assert_close(double got, double wanted) {
    if (got != wanted && !(fabs(got - wanted) <= 1e-8)) fail_msg("%.17g is not %.17g", got, wanted);
}

typedef struct {
    run *run;
    constrained_solver *solver;
    constrained_answer answer;
} solved_problem;

/* With `resumes`, each step is made by a new solver that was restored from the last. */
static solved_problem solve(const constrained_problem *p, const constrained_options *o,
                            budget limits, bool resumes) {
    fault f;
    solved_problem s = {run_new()};
    assert_true(run_set_budget(s.run, limits));
    s.solver = constrained_solver_new(p, o, s.run, &f);
    do {
        assert_true(constrained_solver_step(s.solver, &f));
        if (!resumes) continue;
        buffer bytes = {0};
        archive out = archive_saving(&bytes);
        constrained_solver_serialize(s.solver, &out);
        constrained_solver_free(s.solver);
        s.solver = constrained_solver_new(p, o, s.run, &f);
        archive in = archive_restoring(bytes.data, bytes.size);
        constrained_solver_serialize(s.solver, &in);
        assert_true(!in.failed && in.left == 0);
        buffer_free(&bytes);
    } while (!run_has_ended(s.run));
    s.answer = constrained_solver_answer(s.solver);
    return s;
}

static void solved_problem_free(solved_problem *s) {
    constrained_solver_free(s->solver);
    run_free(s->run);
}

static small_case drawn;

static void test_small_problems_give_the_best_states_and_prove_it(void **unused) {
    (void)unused;
    int infeasible = 0;
    for (uint64_t seed = 0; seed < (uint64_t)150 * SHAPES; seed++) {
        draw_case(&drawn, (case_shape)(seed % SHAPES), seed / SHAPES);
        constrained_options o = {-INFINITY, NULL, seed / SHAPES % 3 ? 1 : 5, seed};
        solved_problem s = solve(drawn.problem, &o, (budget){.threads = 1}, false);
        int wanted = (int)fmin(o.max_solutions, drawn.feasible_count);
        assert_int_equal(s.answer.solution_count, wanted);
        for (int k = 0; k < wanted; k++) {
            double values[MOST_ROWS];
            assert_close(s.answer.solutions[k].energy, drawn.energies[k]);
            assert_close(case_energy(&drawn, s.answer.solutions[k].state, values),
                         drawn.energies[k]);
        }
        assert_close(s.answer.bound, drawn.energies[0]);
        assert_int_equal(run_stop_reason(s.run), wanted ? STOP_OPTIMAL : STOP_COMPLETED);
        infeasible += wanted == 0;
        solved_problem_free(&s);
        constrained_problem_free(drawn.problem);
    }
    assert_in_range(infeasible, 10, 300);
}

typedef constrained_search *search_maker(const search_plan *plan, saved_memory *memory);

/* Returns how many of 40 cases it solves. Its running energy must be that of its state. */
static int count_solved(search_maker *make, case_shape shape) {
    int count = 0;
    for (uint64_t seed = 0; seed < 80; seed += 2) {
        draw_case(&drawn, shape, seed);
        saved_memory memory = {0};
        constrained_columns columns = constrained_columns_new(drawn.problem, &memory.arena);
        search_plan plan = {&columns, drawn.lower, drawn.upper, .effort = 5e5, .seed = seed};
        constrained_search *s = make(&plan, &memory);
        while (!s->at.ended) {
            s->advance(s, INFINITY, UINT64_MAX);
            s->at.improved = false;
            s->at.cutoff = s->at.energy - 1e-9;
        }
        double values[MOST_ROWS], energy = s->at.broken ? INFINITY : s->at.energy;
        if (s->at.broken < INT32_MAX) assert_close(case_energy(&drawn, s->best, values), energy);
        count += energy <= drawn.energies[0] + 1e-8;
        saved_free(&memory);
        constrained_problem_free(drawn.problem);
    }
    return count;
}

static void test_each_search_alone_keeps_exact_energies_and_finds_optima(void **unused) {
    (void)unused;
    for (case_shape shape = 0; shape < SHAPES; shape++) {
        assert_in_range(count_solved(annealer_search_new, shape), 34, 40);
        if (shape <= REAL) assert_int_equal(count_solved(tree_search_new, shape), 40);
    }
    assert_in_range(count_solved(weighting_search_new, BINARY), 34, 40);
    assert_in_range(count_solved(tabu_search_new, BINARY), 38, 40);
}

static void test_both_relaxations_agree_and_pass_no_optimum(void **unused) {
    (void)unused;
    int unconverged = 0;
    for (uint64_t seed = 0; seed < 90; seed++) {
        draw_case(&drawn, (case_shape)(seed % 3), seed);
        constrained_presolve m;
        linear_relaxation r = {0};
        assert_true(presolve_init(&m, drawn.problem, false) && relaxation_init(&r, &m));
        while (!r.at.ended) assert_true(relaxation_advance(&r, 1e4));
        assert_true(r.at.bound <= drawn.energies[0]);
        if (drawn.feasible_count > 0) {
            pdhg_solver *other = pdhg_new(&m.columns, m.box_lower, m.box_upper, &r.memory);
            double duals[MOST_ROWS + 3], reduced[MOST_VARIABLES], work = 0;
            for (int k = 0; k < 20000 && pdhg_iterate(other, &work) > 1e-11;) k++;
            pdhg_duals(other, duals);
            double bound = lagrangian_bound(&m.columns, m.lower, m.upper, duals, reduced);
            assert_true(bound <= drawn.energies[0] && bound <= r.at.bound + 1e-5);
            unconverged += bound < r.at.bound - 1e-4;
        }
        relaxation_free(&r);
        presolve_free(&m);
        constrained_problem_free(drawn.problem);
    }
    /* The first-order method is slow where a row's coefficients differ a thousandfold. */
    assert_in_range(unconverged, 0, 4);
}

/* Tasks go to agents of limited capacity. With `pairs`, neighbouring variables also interact. */
static constrained_problem *assignment_new(int32_t agents, int32_t tasks, double pairs) {
    rng r = rng_new(7, 0);
    constrained_builder *b = constrained_builder_new();
    for (int32_t i = 0; i < agents; i++) constrained_add_row(b, -INFINITY, 40.0 * tasks / agents);
    for (int32_t task = 0; task < tasks; task++) {
        int32_t row = constrained_add_row(b, 1, 1);
        for (int32_t i = 0; i < agents; i++) {
            int32_t j = constrained_add_variable(b, 0, 1), load = 1 + rng_below(&r, 100);
            constrained_add_linear(b, CONSTRAINED_OBJECTIVE, j, 111 - load + rng_below(&r, 20));
            constrained_add_linear(b, 1 + i, j, load);
            constrained_add_linear(b, row, j, 1);
            if (task == 0) continue;
            constrained_factor both[] = {2 * j, 2 * (j - agents)};
            constrained_add_product(b, CONSTRAINED_OBJECTIVE, both, 2, pairs);
        }
    }
    return constrained_finish(b, &(fault){0});
}

static void assert_checkpoints_change_nothing(int32_t tasks, double pairs, int threads,
                                              uint64_t iterations) {
    constrained_problem *p = assignment_new(5, tasks, pairs);
    constrained_options o = {-INFINITY, NULL, 1, 11};
    budget limits = {.max_iterations = iterations, .threads = threads};
    solved_problem plain = solve(p, &o, limits, false), resumed = solve(p, &o, limits, true);
    assert_int_equal(run_iterations(plain.run), limits.max_iterations);
    assert_int_equal(plain.answer.solution_count + resumed.answer.solution_count, 2);
    assert_memory_equal(plain.answer.solutions[0].state, resumed.answer.solutions[0].state,
                        (size_t)p->variable_count * sizeof(double));
    assert_true(plain.answer.bound == resumed.answer.bound);
    assert_true(plain.answer.bound < plain.answer.solutions[0].energy);
    assert_int_equal(plain.answer.runs, resumed.answer.runs);
    assert_in_range(plain.answer.runs_at_best, 1, plain.answer.runs);
    solved_problem_free(&plain);
    solved_problem_free(&resumed);
    constrained_problem_free(p);
}

static void test_checkpoints_change_nothing(void **unused) {
    (void)unused;
    assert_checkpoints_change_nothing(60, 0, 1, 100000);
    assert_checkpoints_change_nothing(40, 3, 1, 100000);
    assert_checkpoints_change_nothing(SIMPLEX_MOST_ROWS + 1, 0, 1, 100000);
}

static void test_nor_do_they_on_threads(void **unused) {
    (void)unused;
    assert_checkpoints_change_nothing(60, 0, 3, 50000);
    assert_checkpoints_change_nothing(60, -3, 2, 50000);
}

static void test_a_default_budget_ends_when_runs_agree_and_init_is_kept(void **unused) {
    (void)unused;
    constrained_problem *p = assignment_new(3, 12, -3);
    constrained_options o = {-INFINITY, NULL, 1, 5};
    solved_problem first = solve(p, &o, (budget){.threads = 1}, false);
    assert_int_equal(run_stop_reason(first.run), STOP_COMPLETED);
    assert_in_range(first.answer.runs_at_best, 3, first.answer.runs);
    assert_true(first.answer.bound == -INFINITY);
    o.init = first.answer.solutions[0].state;
    solved_problem again = solve(p, &o, (budget){.max_iterations = 1, .threads = 1}, false);
    assert_close(again.answer.solutions[0].energy, first.answer.solutions[0].energy);
    solved_problem_free(&again);
    solved_problem_free(&first);
    constrained_problem_free(p);
}

static void test_threads_do_not_each_count_init_as_a_run_that_agrees(void **unused) {
    (void)unused;
    constrained_problem *p = assignment_new(5, 60, -3);
    constrained_options o = {-INFINITY, NULL, 1, 5};
    solved_problem good = solve(p, &o, (budget){.max_iterations = 300000, .threads = 1}, false);
    o.init = good.answer.solutions[0].state;
    solved_problem brief = solve(p, &o, (budget){.max_iterations = 8000, .threads = 4}, false);
    assert_true(brief.answer.runs >= 4);
    assert_int_equal(brief.answer.runs_at_best, 1);
    solved_problem_free(&brief);
    solved_problem_free(&good);
    constrained_problem_free(p);
}

/* Minimises 7 x + sign 9 y with 3 x + 4 y >= 1000001, and no upper bounds. */
static void test_an_infinite_range_gives_a_proof_only_if_the_objective_is_bounded(void **unused) {
    (void)unused;
    for (int sign = -1; sign <= 1; sign += 2) {
        constrained_builder *b = constrained_builder_new();
        int32_t row = constrained_add_row(b, 1000001, INFINITY);
        for (int32_t j = 0; j < 2; j++) {
            constrained_add_variable(b, 0, INFINITY);
            constrained_add_linear(b, row, j, 3 + j);
            constrained_add_linear(b, CONSTRAINED_OBJECTIVE, j, j ? 9 * sign : 7);
        }
        constrained_problem *p = constrained_finish(b, &(fault){0});
        constrained_options o = {-INFINITY, NULL, 1, 1};
        solved_problem s = solve(p, &o, (budget){.max_iterations = 20000, .threads = 1}, false);
        assert_int_equal(run_stop_reason(s.run) == STOP_OPTIMAL, sign > 0);
        assert_true(s.answer.bound == (sign > 0 ? 7.0 * 3 + 9.0 * 249998 : -INFINITY));
        solved_problem_free(&s);
        constrained_problem_free(p);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_small_problems_give_the_best_states_and_prove_it),
        cmocka_unit_test(test_each_search_alone_keeps_exact_energies_and_finds_optima),
        cmocka_unit_test(test_both_relaxations_agree_and_pass_no_optimum),
        cmocka_unit_test(test_checkpoints_change_nothing),
        cmocka_unit_test(test_nor_do_they_on_threads),
        cmocka_unit_test(test_a_default_budget_ends_when_runs_agree_and_init_is_kept),
        cmocka_unit_test(test_threads_do_not_each_count_init_as_a_run_that_agrees),
        cmocka_unit_test(test_an_infinite_range_gives_a_proof_only_if_the_objective_is_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
