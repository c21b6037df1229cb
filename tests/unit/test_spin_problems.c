/* Building spin problems, listing their moves, and minimising them, also on several threads. */
#include "core/base/simd.h"
#include "core/mcmc/solvers/minimize.h"
#include "core/spin/minimize/partition_crossover.h"
#include "core/spin/problem.h"
#include "tests/unit/support/spin_cases.h"
#include "tests/unit/support/spin_search.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

static void random_state(const spin_description *d, rng *r, double *state) {
    double low = d->values == SPIN_ZERO_ONE ? 0 : -1;
    for (int32_t i = 0; i < d->count; i++) state[i] = rng_bits(r) & 1 ? 1 : low;
}

static void test_energies_follow_the_description(void **unused) {
    (void)unused;
    static const struct {
        int32_t count;
        size_t terms;
    } shapes[] = {{1, 3}, {5, 30}, {33, 40}, {33, 900}, {100, 6000}, {700, 2000}, {1000, 95000}};
    rng r = rng_new(1, 0);
    for (size_t k = 0; k < 4 * sizeof shapes / sizeof *shapes; k++) {
        spin_case c = spin_case_new(k % 2, shapes[k / 4].count, shapes[k / 4].terms, k / 2 % 2, k);
        for (int trial = 0; trial < 5; trial++) {
            double state[MOST_SPINS];
            random_state(&c.description, &r, state);
            double energy = c.target->type->energy_of(c.target, state);
            assert_true(fabs(energy - spin_case_energy(&c, state)) < 1e-11);
            assert_true(energy >= c.target->energy_floor && energy <= c.target->energy_ceiling);
        }
        spin_case_free(&c);
    }
}

static void test_no_two_variables_of_a_class_share_a_term(void **unused) {
    (void)unused;
    /* A clique among many free variables needs more classes than there are. */
    enum { CLIQUE = 70 };
    spin_term terms[CLIQUE * CLIQUE];
    for (int k = 0; k < CLIQUE * CLIQUE; k++) terms[k] = (spin_term){k / CLIQUE, k % CLIQUE, 1};
    fault f;
    target *t = spin_target_new(&(spin_description){SPIN_PLUS_MINUS, MOST_SPINS, 0, NULL, terms,
                                                    sizeof terms / sizeof *terms},
                                &f);
    const spin_model *m = spin_model_of(t);
    assert_false(spin_has_long_classes(m));
    assert_int_equal(m->order.class_ends[m->order.class_count - 1],
                     MOST_SPINS - (CLIQUE - m->order.class_count));
    for (int32_t class = 0, i = 0; class < m->order.class_count; class ++) {
        for (int32_t first = i; i < m->order.class_ends[class]; i++) {
            spin_row row = spin_row_of(m, i);
            for (int32_t k = 0; k < row.earlier; k++) assert_true(row.neighbours[k] < first);
        }
    }
    spin_target_free(t);
}

static double energy_at(target *t, const double *state) {
    assert_non_null(t);
    double energy = t->type->energy_of(t, state);
    spin_target_free(t);
    return energy;
}

static target *cut_of(int32_t count, const spin_term *edges, size_t edge_count, fault *f) {
    spin_description d = {SPIN_PLUS_MINUS, count, 0, NULL, edges, edge_count, .is_cut = true};
    return spin_target_new(&d, f);
}

static void test_huge_biases_cost_no_digits(void **unused) {
    (void)unused;
    fault f;
    spin_term terms[] = {{0, 1, 1e20}, {1, 2, 0.25}, {2, 3, -1e20}};
    spin_description d = {SPIN_ZERO_ONE, 4, 0.1, NULL, terms, 3};
    assert_true(energy_at(spin_target_new(&d, &f), (double[]){1, 1, 1, 1}) == 0.35);
    assert_true(energy_at(cut_of(4, terms, 3, &f), (double[]){1, 1, -1, -1}) == -0.25);

    terms[0].bias = 1e300;
    assert_null(spin_target_new(&d, &f));
    assert_int_equal(f.kind, FAULT_INVALID);
    assert_null(spin_lattice_new(&(spin_lattice){3, {1 << 30, 1 << 30, 4}, 1, 0, true}, &f));
    assert_int_equal(f.kind, FAULT_TOO_LARGE);
}

static void test_a_cut_counts_repeats_and_not_loops(void **unused) {
    (void)unused;
    fault f;
    spin_term edges[] = {{0, 1, 1}, {1, 0, 2}, {1, 1, 7}, {1, 2, -0.5}, {0, 2, 4}};
    assert_true(energy_at(cut_of(3, edges, 5, &f), (double[]){1, -1, 1}) == -2.5);
    assert_true(energy_at(cut_of(3, edges, 5, &f), (double[]){1, 1, 1}) == 0);
}

static void test_lattices_have_their_bonds(void **unused) {
    (void)unused;
    static const struct {
        spin_lattice lattice;
        int sites, bonds;
    } rows[] = {{{1, {1}, 2, 0.5, true}, 1, 0},         {{1, {2}, 2, 0.5, true}, 2, 2},
                {{1, {2}, 2, 0.5, false}, 2, 1},        {{2, {4, 1}, 2, 0.5, true}, 4, 4},
                {{2, {3, 4}, 2, 0.5, false}, 12, 17},   {{3, {2, 3, 4}, 2, 0.5, true}, 24, 72},
                {{3, {2, 3, 4}, 2, 0.5, false}, 24, 46}};
    double up[24];
    fault f;
    for (int i = 0; i < 24; i++) up[i] = 1;
    for (size_t k = 0; k < sizeof rows / sizeof *rows; k++) {
        assert_true(energy_at(spin_lattice_new(&rows[k].lattice, &f), up) ==
                    -2 * rows[k].bonds - 0.5 * rows[k].sites);
    }

    static const int COUNTS[] = {2, 0, 32, 64, 424, 1728, 6688, 13568, 20524};
    target *t = spin_lattice_new(&(spin_lattice){2, {4, 4}, 1, 0, true}, &f);
    int counts[17] = {0};
    for (int64_t index = 0; index < t->state_count; index++) {
        double state[16];
        t->type->state_at(t, index, state);
        counts[(int)(t->type->energy_of(t, state) + 32) / 4]++;
    }
    for (int k = 0; k < 17; k++) assert_int_equal(counts[k], COUNTS[k <= 8 ? k : 16 - k]);
    spin_target_free(t);
}

typedef struct {
    double mass, total, arriving[32];
} flow;

static void add_flow(void *context, int64_t to, double probability) {
    flow *all = context;
    all->total += probability;
    all->arriving[to] += all->mass * probability;
}

static void test_listed_moves_keep_the_distribution(void **unused) {
    (void)unused;
    spin_case c = spin_case_new(SPIN_ZERO_ONE, 4, 7, false, 9);
    const target *t = c.target;
    for (kernel_kind kernel = KERNEL_METROPOLIS; kernel <= KERNEL_LIFTED; kernel++) {
        int copies = kernel == KERNEL_LIFTED ? 2 : 1;
        double masses[32], state[4];
        flow all = {0};
        for (int from = 0; from < 16 * copies; from++) {
            t->type->state_at(t, from / copies, state);
            all.mass = masses[from] = exp(-0.7 * spin_case_energy(&c, state));
            assert_true(t->type->list_transitions(t, kernel, kernel_rule(kernel, 1.5), 0.7, from,
                                                  add_flow, &all));
            assert_true(fabs(all.total - (from + 1)) < 1e-12);
        }
        for (int to = 0; to < 16 * copies; to++) {
            assert_true(fabs(all.arriving[to] / masses[to] - 1) < 1e-12);
        }
    }
    spin_case_free(&c);
}

static void test_partition_crossover_takes_the_better_of_each_component(void **unused) {
    (void)unused;
    /* Two pairs that want to agree, and then to be 1. Each state has one of the pairs right. */
    double linear[] = {-1, -1, -1, -1};
    spin_term terms[] = {{0, 1, -5}, {2, 3, -5}};
    fault f;
    target *t = spin_target_new(&(spin_description){SPIN_PLUS_MINUS, 4, 0, linear, terms, 2}, &f);
    const spin_model *m = spin_model_of(t);
    arena memory = {0};
    chain one, other;
    chain_init(&one, m, ACCEPT_METROPOLIS, spin_rngs_new(1, 0), &memory);
    chain_init(&other, m, ACCEPT_METROPOLIS, spin_rngs_new(1, 1), &memory);
    chain_initialize(&one, (double[]){1, 1, -1, -1});
    chain_initialize(&other, (double[]){-1, -1, 1, 1});
    crossover_scratch r = partition_crossover_scratch(m, &memory);
    partition_crossover(&r, &one, other.values);
    assert_true(one.energy == -14 && spin_energy(m, one.values) == -14);
    arena_free(&memory);
    spin_target_free(t);
}

static const budget NO_LIMITS = {.threads = 1};

static void test_minimize_finds_the_enumerated_minimum(void **unused) {
    (void)unused;
    for (int k = 0; k < 4; k++) {
        spin_case c = spin_case_new(k % 2, 18, 50, k / 2, 40 + k);
        double least = INFINITY, state[18];
        for (int64_t index = 0; index < c.target->state_count; index++) {
            c.target->type->state_at(c.target, index, state);
            least = fmin(least, spin_case_energy(&c, state));
        }
        for (minimize_method m = MINIMIZE_AUTO; m <= MINIMIZE_PARALLEL_TEMPERING; m++) {
            assert_true(fabs(minimized(c.target, options_for(m), NO_LIMITS, false).energy - least) <
                        1e-12);
        }
        budget too_few_to_list = {.threads = 1, .max_iterations = 200000};
        outcome annealed = minimized(c.target, options_for(MINIMIZE_AUTO), too_few_to_list, false);
        assert_true(fabs(annealed.energy - least) < 1e-12);
        spin_case_free(&c);
    }
}

static void test_ejection_chains_on_threads_beat_a_penalty_and_resume(void **unused) {
    (void)unused;
    /* Choose exactly so many variables, of which the first are the cheapest. */
    enum { COUNT = 60, CHOSEN = 15, PENALTY = 1000 };
    static spin_term terms[COUNT * COUNT];
    double linear[COUNT];
    for (int i = 0; i < COUNT; i++) linear[i] = 0.1 * i - 2 * CHOSEN * PENALTY;
    for (int k = 0; k < COUNT * COUNT; k++) terms[k] = (spin_term){k / COUNT, k % COUNT, PENALTY};
    fault f;
    spin_description d = {SPIN_ZERO_ONE, COUNT, 0, linear, terms, sizeof terms / sizeof *terms};
    target *t = spin_target_new(&d, &f);
    budget limits = {.threads = 2, .max_iterations = 1000000};
    outcome whole = minimized(t, options_for(MINIMIZE_AUTO), limits, false);
    outcome cut = minimized(t, options_for(MINIMIZE_AUTO), limits, true);
    for (int i = 0; i < COUNT; i++) assert_true(whole.state[i] == (i < CHOSEN));
    assert_true(cut.energy == whole.energy && cut.iterations == whole.iterations);
    spin_target_free(t);
}

static void test_descent_ends_where_no_flip_helps(void **unused) {
    (void)unused;
    for (int k = 0; k < 8; k++) {
        spin_case c = spin_case_new(k % 2, 90, k < 4 ? 200 : 2000, k / 2 % 2, 50 + k);
        outcome out = minimized(c.target, options_for(MINIMIZE_DESCENT), NO_LIMITS, false);
        assert_true(fabs(out.energy - spin_case_energy(&c, out.state)) < 1e-12);
        for (int i = 0; i < 90; i++) {
            double kept = out.state[i];
            out.state[i] = k % 2 ? 1 - kept : -kept;
            assert_true(spin_case_energy(&c, out.state) > out.energy - 1e-12);
            out.state[i] = kept;
        }
        spin_case_free(&c);
    }
}

/* Couplings that a hidden state satisfies, so the least energy is known at any size and scale. */
static void test_minimize_finds_a_planted_state_at_any_scale(void **unused) {
    (void)unused;
    static const double SCALES[] = {1e-30, 1, 1e30};
    for (int k = 0; k < 6; k++) {
        spin_case c = spin_case_new(SPIN_PLUS_MINUS, 300, k % 2 ? 20000 : 600, false, 60 + k);
        spin_description *d = &c.description;
        double hidden[300];
        rng r = rng_new(60, (uint64_t)k);
        random_state(d, &r, hidden);
        for (spin_term *t = (spin_term *)d->terms; t < d->terms + d->term_count; t++) {
            t->bias = -SCALES[k / 2] * fabs(t->bias) * hidden[t->u] * hidden[t->v];
        }
        fault f;
        target *t = spin_target_new(
            &(spin_description){d->values, 300, 0, NULL, d->terms, d->term_count}, &f);
        minimize_options o = options_for(MINIMIZE_AUTO);
        o.stop_at = t->type->energy_of(t, hidden);
        outcome out = minimized(t, o, NO_LIMITS, false);
        assert_int_equal(out.reason, STOP_AT);
        assert_true(out.energy <= o.stop_at);
        spin_target_free(t);
        spin_case_free(&c);
    }
}

/* The largest independent set of a path, with penalties that dwarf what is to be gained. */
static void test_minimize_looks_past_penalties(void **unused) {
    (void)unused;
    static const struct {
        int32_t sites;
        double penalty;
    } rows[] = {{61, 1000}, {33, 1e17}};
    for (int k = 0; k < 2; k++) {
        int32_t sites = rows[k].sites, chosen = (sites + 1) / 2;
        double linear[MOST_SPINS];
        spin_term terms[MOST_SPINS];
        for (int i = 0; i < sites; i++) {
            linear[i] = -0.1;
            terms[i] = (spin_term){i, i + 1, rows[k].penalty};
        }
        fault f;
        spin_description d = {SPIN_ZERO_ONE, sites, 0, linear, terms, (size_t)sites - 1};
        target *t = spin_target_new(&d, &f);
        minimize_options o = options_for(MINIMIZE_AUTO);
        for (o.seed = 0; o.seed < 4; o.seed++) {
            assert_true(fabs(minimized(t, o, NO_LIMITS, false).energy + 0.1 * chosen) < 1e-14);
        }
        spin_target_free(t);
    }
}

static void test_a_large_problem_without_frustration_is_solved_at_once(void **unused) {
    (void)unused;
    fault f;
    target *t = spin_lattice_new(&(spin_lattice){1, {MOST_SPINS}, -1, 0, true}, &f);
    budget limits = {.max_iterations = 100 * MOST_SPINS, .threads = 1};
    outcome out = minimized(t, options_for(MINIMIZE_AUTO), limits, false);
    assert_true(out.energy == -MOST_SPINS && out.reason == STOP_OPTIMAL);
    spin_target_free(t);
}

static void test_a_problem_of_no_variables_ends_at_once(void **unused) {
    (void)unused;
    fault f;
    target *t = spin_target_new(&(spin_description){.offset = 2.5}, &f);
    for (minimize_method m = MINIMIZE_AUTO; m <= MINIMIZE_DESCENT; m++) {
        outcome out = minimized(t, options_for(m), NO_LIMITS, false);
        assert_true(out.energy == 2.5 && out.reason == STOP_OPTIMAL);
    }
    spin_target_free(t);
}

static void test_every_path_and_a_resumed_search_on_threads_end_alike(void **unused) {
    (void)unused;
    for (int k = 0; k < 3; k++) {
        outcome expected = {0};
        for (simd_path path = SIMD_BASELINE; path < SIMD_PATHS; path++) {
            setenv("ANNEALD_SIMD", simd_path_names[path], 1);
            spin_case c = spin_case_new(k % 2, k == 2 ? 200 : 1000, 5000, k == 0, 70);
            budget limits = {.max_iterations = 2000000, .threads = 2};
            outcome out =
                minimized(c.target, options_for(MINIMIZE_AUTO), limits, path == SIMD_AVX2);
            if (path == SIMD_BASELINE) expected = out;
            assert_true(out.energy == expected.energy && out.iterations == expected.iterations);
            assert_memory_equal(out.state, expected.state, sizeof out.state);
            spin_case_free(&c);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_energies_follow_the_description),
        cmocka_unit_test(test_no_two_variables_of_a_class_share_a_term),
        cmocka_unit_test(test_huge_biases_cost_no_digits),
        cmocka_unit_test(test_a_cut_counts_repeats_and_not_loops),
        cmocka_unit_test(test_lattices_have_their_bonds),
        cmocka_unit_test(test_listed_moves_keep_the_distribution),
        cmocka_unit_test(test_partition_crossover_takes_the_better_of_each_component),
        cmocka_unit_test(test_minimize_finds_the_enumerated_minimum),
        cmocka_unit_test(test_ejection_chains_on_threads_beat_a_penalty_and_resume),
        cmocka_unit_test(test_descent_ends_where_no_flip_helps),
        cmocka_unit_test(test_minimize_finds_a_planted_state_at_any_scale),
        cmocka_unit_test(test_minimize_looks_past_penalties),
        cmocka_unit_test(test_a_large_problem_without_frustration_is_solved_at_once),
        cmocka_unit_test(test_a_problem_of_no_variables_ends_at_once),
        cmocka_unit_test(test_every_path_and_a_resumed_search_on_threads_end_alike),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
