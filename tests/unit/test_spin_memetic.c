/* Elimination, annealing in lanes, recombination and the memetic search, also on threads. */
#include "core/spin/minimize/memetic/ising_form.h"
#include "core/spin/minimize/memetic/memetic.h"
#include "core/spin/minimize/memetic/recombination.h"
#include "core/spin/problem.h"
#include "tests/unit/support/spin_cases.h"
#include "tests/unit/support/spin_search.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static double energy_of_lane(const spin_case *c, const ising_form *form, const lane_bits *states,
                             int lane) {
    double state[MOST_SPINS];
    ising_form_read(form, states, lane, state);
    return spin_case_energy(c, state);
}

static double least_by_enumeration(const spin_case *c) {
    double least = INFINITY, state[MOST_SPINS];
    for (int64_t index = 0; index < c->target->state_count; index++) {
        spin_state_at(c->target, index, state);
        least = fmin(least, spin_case_energy(c, state));
    }
    return least;
}

/* With fields and without, and with whole biases, which cancel. */
static spin_case sparse_case(int number, int32_t count, size_t terms) {
    spin_case c = spin_case_new(number % 2, count, terms, number / 2 % 2, 300 + (uint64_t)number);
    if (number / 4 % 2 == 0) return c;
    memset((double *)c.description.linear, 0, (size_t)count * sizeof(double));
    spin_target_free(c.target);
    c.target = spin_target_new(&c.description, &(fault){0});
    return c;
}

static void test_elimination_keeps_the_minimum(void **unused) {
    (void)unused;
    enum { COUNT = 11, CASES = 160 };
    int solved = 0, shrunk = 0;
    for (int k = 0; k < CASES; k++) {
        spin_case c = sparse_case(k, COUNT, 8 + (size_t)k / 4);
        SCOPED_ARENA(memory);
        ising_form form;
        assert_true(ising_form_build(&form, spin_model_of(c.target), &memory));
        int32_t count = form.reduced.core.count;
        double least = INFINITY;
        for (uint32_t index = 0; index < 1u << count; index++) {
            lane_bits states[COUNT + 1];
            for (int i = 0; i < count; i++) states[i] = index >> i;
            least = fmin(least, energy_of_lane(&c, &form, states, 0));
        }
        assert_true(fabs(least - least_by_enumeration(&c)) < 1e-12);
        solved += count == 0;
        shrunk += count > 0 && count < COUNT;
        spin_case_free(&c);
    }
    assert_true(solved > CASES / 10 && shrunk > CASES / 10);
}

static void test_recombination_is_no_worse_than_any_parent(void **unused) {
    (void)unused;
    enum { COUNT = 300, SWEEPS = 5, PARENTS = 0x40010005 };
    rng r = rng_new(1, 0);
    lane_thresholds thresholds;
    lane_annealing_draw(&thresholds, &r);
    int gains[2] = {0};
    for (int k = 0; k < 16; k++) {
        spin_case c = sparse_case(k, COUNT, 700);
        SCOPED_ARENA(memory);
        ising_form form;
        assert_true(ising_form_build(&form, spin_model_of(c.target), &memory));
        const ising_graph *g = &form.reduced.core;
        rounded_graph m =
            lane_annealing_round(g, SIMD_CHOOSE(lane_annealing_kernels), &thresholds, &memory);
        recombination_scratch scratch = recombination_scratch_new(g->count, &memory);
        lane_bits states[COUNT + 1 + LANE_PADDING] = {0};
        for (int i = 0; i < g->count; i++) states[i] = (lane_bits)rng_bits(&r);
        for (int sweep = 0; sweep < lane_annealing_length(SWEEPS); sweep++)
            lane_annealing_sweep(&m, states, 0.6, sweep, SWEEPS, &r);

        double before[LANES], in_graph[LANES];
        ising_graph_energies(g, states, in_graph);
        double unit = ldexp(1, ilogb(spin_model_of(c.target)->largest));
        for (int lane = 0; lane < LANES; lane++) {
            before[lane] = energy_of_lane(&c, &form, states, lane);
            double difference = unit * (in_graph[lane] - in_graph[0]);
            assert_true(fabs(before[lane] - before[0] - difference) < 1e-9);
        }
        for (int lane = 9; lane < 16; lane++)
            memetic_partition_crossover(&m, &scratch, states, 8, states, lane);
        memetic_renormalize(&m, &scratch, states, 16, PARENTS, &r);
        double gain[] = {before[ising_graph_lowest_lane(before, 0xff00)] -
                             energy_of_lane(&c, &form, states, 8),
                         before[ising_graph_lowest_lane(before, PARENTS)] -
                             energy_of_lane(&c, &form, states, 16)};
        for (int kind = 0; kind < 2; kind++) {
            assert_true(gain[kind] > -1e-9);
            gains[kind] += gain[kind] > 1e-9;
        }
        assert_true(energy_of_lane(&c, &form, states, 9) == before[9]);
        spin_case_free(&c);
    }
    assert_in_range(gains[0], 5, 16);
    assert_in_range(gains[1], 5, 16);
}

/* Ferromagnetic but for the signs of a hidden state. The hub's row is too long for 16 bits. */
static void test_the_search_finds_a_planted_state_around_a_hub(void **unused) {
    (void)unused;
    enum { COUNT = 5000, EDGES = 4 * COUNT };
    static spin_term terms[EDGES];
    static double hidden[COUNT], state[COUNT];
    rng r = rng_new(2, 0);
    for (int i = 0; i < COUNT; i++) hidden[i] = rng_below(&r, 2) ? 1 : -1;
    for (int k = 0; k < EDGES; k++) {
        int u = k % COUNT, v = k < COUNT ? 0 : rng_below(&r, COUNT);
        terms[k] = (spin_term){u, v, -1e-200 * hidden[u] * hidden[v]};
    }
    spin_description d = {SPIN_PLUS_MINUS, COUNT, 0, NULL, terms, EDGES};
    target *t = spin_target_new(&d, &(fault){0});
    run *own = run_new();
    memetic_search *s = memetic_new(spin_model_of(t), 1, own);
    while (!memetic_step(s).has_record) continue;
    memetic_read_best(s, state);
    for (int i = 0; i < COUNT; i++) assert_true(state[i] * state[0] == hidden[i] * hidden[0]);
    memetic_free(s);
    run_free(own);
    spin_target_free(t);
}

static void test_a_forest_with_fields_is_proved_optimal(void **unused) {
    (void)unused;
    enum { COUNT = 1000 };
    static spin_term terms[COUNT - 1];
    double linear[COUNT], below[COUNT][2] = {0}; /* the least of a subtree, by its root's value */
    rng r = rng_new(3, 0);
    for (int i = COUNT - 1; i >= 0; i--) {
        below[i][1] += linear[i] = rng_uniform(&r) - 0.5;
        if (i == 0) break;
        spin_term t = terms[i - 1] = (spin_term){i, rng_below(&r, i), 2 * rng_uniform(&r) - 1};
        for (int x = 0; x < 2; x++) below[t.v][x] += fmin(below[i][0], below[i][1] + x * t.bias);
    }
    spin_description d = {SPIN_ZERO_ONE, COUNT, 0, linear, terms, COUNT - 1};
    target *t = spin_target_new(&d, &(fault){0});
    outcome out = minimized_by_portfolio(t, (budget){.threads = 1}, false);
    assert_int_equal(out.reason, STOP_OPTIMAL);
    assert_true(fabs(out.energy - fmin(below[0][0], below[0][1])) < 1e-9);
    spin_target_free(t);
}

/* A ring in which every edge can be cut or not as it prefers. It has huge weights, but for one edge
 * in `spacing`, so the best cut takes every second one of those. */
static outcome cut_of_ring(int spacing, double *best) {
    enum { COUNT = 200 };
    static spin_term terms[COUNT];
    static const double linear[COUNT];
    rng r = rng_new(4, 0);
    *best = 0;
    for (int i = 0; i < COUNT; i++) {
        double bias = (1 + rng_uniform(&r)) * (i % spacing ? -1e17 : i / spacing % 2 ? -1 : 1);
        terms[i] = (spin_term){i, (i + 1) % COUNT, bias};
        *best += fmax(0, bias);
    }
    spin_description d = {SPIN_PLUS_MINUS, COUNT, 0, linear, terms, COUNT, .is_cut = true};
    target *t = spin_target_new(&d, &(fault){0});
    outcome out = minimized_by_portfolio(t, (budget){.threads = 1, .max_iterations = 2e6}, false);
    spin_target_free(t);
    return out;
}

/* The first ring has too few small weights to count as ill-scaled. */
static void test_huge_weights_hide_no_small_ones(void **unused) {
    (void)unused;
    for (int spacing = 50; spacing >= 5; spacing /= 10) {
        double best;
        outcome out = cut_of_ring(spacing, &best);
        assert_true(fabs(out.energy + best) < 1e-9);
        assert_int_equal(out.reason, STOP_MAX_ITERATIONS);
    }
}

enum { STRIP_WIDTH = 12, STRIP_SITES = STRIP_WIDTH * 85 };

/* The exact minimum of a strip, by dynamic programming over the last STRIP_WIDTH sites. Site i has
 * the terms 2i and 2i + 1, with sites i - 1 and i - STRIP_WIDTH. */
static double least_of_strip(const spin_description *d) {
    enum { STATES = 1 << STRIP_WIDTH };
    static double least[2][STATES];
    memset(least, 0, sizeof least);
    const double values[] = {d->values == SPIN_ZERO_ONE ? 0 : -1, 1};
    for (size_t i = 0; i < STRIP_SITES; i++) {
        for (int state = 0; state < STATES; state++) {
            const double *before = &least[i % 2][state >> 1];
            double x = values[state & 1], across = x * d->terms[2 * i + 1].bias;
            least[1 - i % 2][state] =
                x * (d->linear[i] + d->terms[2 * i].bias * values[state >> 1 & 1]) +
                fmin(before[0] + across * values[0], before[STATES / 2] + across);
        }
    }
    double lowest = INFINITY;
    for (int state = 0; state < STATES; state++)
        lowest = fmin(lowest, least[STRIP_SITES % 2][state]);
    return lowest;
}

static void test_renormalization_on_threads_solves_a_strip_and_resumes(void **unused) {
    (void)unused;
    static spin_term terms[2 * STRIP_SITES];
    static double linear[STRIP_SITES];
    for (spin_values values = SPIN_PLUS_MINUS; values <= SPIN_ZERO_ONE; values++) {
        rng r = rng_new(5, 0);
        for (int i = 0; i < STRIP_SITES; i++) linear[i] = 0.02 * (rng_uniform(&r) - 0.5);
        for (int k = 0; k < 2 * STRIP_SITES; k++) {
            int i = k / 2, j = i - (k % 2 ? STRIP_WIDTH : 1);
            terms[k] = (spin_term){i, j < 0 ? i + 1 : j, j < 0 ? 0 : rng_uniform(&r) - 0.5};
            if (values == SPIN_PLUS_MINUS) continue;
            linear[i] -= terms[k].bias / 2;
            linear[terms[k].v] -= terms[k].bias / 2;
        }
        spin_description d = {values, STRIP_SITES, 0, linear, terms, sizeof terms / sizeof *terms};
        target *t = spin_target_new(&d, &(fault){0});
        budget limits = {.threads = 2, .max_iterations = 30000000};
        outcome whole = minimized_by_portfolio(t, limits, false);
        outcome cut = minimized_by_portfolio(t, limits, true);
        assert_true(fabs(whole.energy - least_of_strip(&d)) < 1e-9);
        assert_true(cut.energy == whole.energy && cut.iterations == whole.iterations);
        spin_target_free(t);
    }
}

/* The second case has quantised couplings. */
static void test_every_path_and_a_resumed_portfolio_on_threads_end_alike(void **unused) {
    (void)unused;
    for (int k = 0; k < 2; k++) {
        spin_case c = sparse_case(k ? 1 : 6, k ? 250 : 150, k ? 5200 : 600);
        c.description.to_minimize = true;
        outcome expected = {0};
        for (simd_path path = SIMD_BASELINE; path < SIMD_PATHS; path++) {
            setenv("ANNEALD_SIMD", simd_path_names[path], 1);
            target *t = spin_target_new(&c.description, &(fault){0});
            assert_int_equal(spin_borrows_terms(t), k);
            budget limits = {.threads = 3, .max_iterations = k ? 6000000 : 20000000};
            outcome out = minimized_by_portfolio(t, limits, path == SIMD_AVX2);
            if (path == SIMD_BASELINE) expected = out;
            assert_true(out.energy == expected.energy && out.iterations == expected.iterations);
            assert_int_equal(out.runs_at_best, expected.runs_at_best);
            assert_memory_equal(out.state, expected.state, sizeof out.state);
            spin_target_free(t);
        }
        assert_true(fabs(expected.energy - spin_case_energy(&c, expected.state)) < 1e-10);
        assert_true(k || expected.runs_at_best > 2);
        spin_case_free(&c);
    }
    unsetenv("ANNEALD_SIMD");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_elimination_keeps_the_minimum),
        cmocka_unit_test(test_recombination_is_no_worse_than_any_parent),
        cmocka_unit_test(test_the_search_finds_a_planted_state_around_a_hub),
        cmocka_unit_test(test_a_forest_with_fields_is_proved_optimal),
        cmocka_unit_test(test_huge_weights_hide_no_small_ones),
        cmocka_unit_test(test_renormalization_on_threads_solves_a_strip_and_resumes),
        cmocka_unit_test(test_every_path_and_a_resumed_portfolio_on_threads_end_alike),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
