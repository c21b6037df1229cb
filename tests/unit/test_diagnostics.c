/* The store of draws, the sort, and the diagnostics against ArviZ. */
#include "core/base/normal.h"
#include "core/base/rng.h"
#include "core/mcmc/diagnostics/pareto.h"
#include "core/mcmc/diagnostics/ranks.h"
#include "core/mcmc/diagnostics/summary.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

/* Chain c is (x + c * shift) * (1 + c * widening), where x is autoregressive with unit shocks. */
typedef struct {
    int chains, length;
    double memory, shift, widening;
    bool rounded;
} series;

/* Column k is the series times scales[k]. */
static draws *draws_of(series s, const double *scales, int columns) {
    draws *d = draws_new(s.chains, columns);
    assert_true(draws_reserve(d, s.length));
    for (int chain = 0; chain < s.chains; chain++) {
        rng r = rng_new(2021, (uint64_t)chain);
        double x = 0, row[8];
        for (int i = 0; i < s.length; i++) {
            x = s.memory * x + normal_quantile(rng_uniform(&r));
            double value = (x + chain * s.shift) * (1 + chain * s.widening);
            for (int k = 0; k < columns; k++)
                row[k] = scales[k] * (s.rounded ? round(value) : value);
            draws_add(d, chain, row);
        }
    }
    return d;
}

static void assert_close(double actual, double expected, const char *what) {
    if (!(fabs(actual - expected) <= 1e-8 * fabs(expected))) {
        fail_msg("%s is %.12g, not %.12g", what, actual, expected);
    }
}

static void assert_summary(summary s, summary expected, double scale) {
    assert_close(s.mean, expected.mean * scale, "mean");
    assert_close(s.sd, expected.sd * scale, "sd");
    assert_close(s.mcse_mean, expected.mcse_mean * scale, "mcse_mean");
    assert_close(s.q5, expected.q5 * scale, "q5");
    assert_close(s.q50, expected.q50 * scale, "q50");
    assert_close(s.q95, expected.q95 * scale, "q95");
    assert_close(s.ess_bulk, expected.ess_bulk, "ess_bulk");
    assert_close(s.ess_tail, expected.ess_tail, "ess_tail");
    /* Rounding decides whether the two middle draws tie in their distance from the median. */
    assert_true(fabs(s.rhat - expected.rhat) < 1e-4);
}

/* What numpy and ArviZ 0.23.4 (mcse, ess, rhat) give for these draws. */
static const struct {
    series series;
    summary expected;
} references[] = {
    /* independent */
    {{4, 1000, 0, 0, 0, false},
     {0.003476787864, 1.014850506, 0.01677005545, -1.641188617, -0.008726674114, 1.687639107,
      3665.694964, 3748.051429, 1.001422591}},
    /* antithetic */
    {{4, 1000, -0.9, 0, 0, false},
     {0.001730048153, 2.190242904, 0.01824680435, -3.629993852, 0.00514678519, 3.683291529,
      14408.23997, 1220.287032, 1.004279438}},
    /* slow enough for the transform */
    {{4, 5000, 0.995, 0, 0, false},
     {0.2690203956, 9.503636508, 1.126041617, -15.27866741, 0.4012729035, 16.10064859, 71.50920749,
      189.1178941, 1.057964054}},
    /* heavy ties, an odd length */
    {{3, 1001, 0.8, 0, 0, true},
     {0.00666000666, 1.728187252, 0.08959228959, -3, 0, 3, 372.0565031, 645.7602781, 1.001536267}},
    /* chains apart */
    {{4, 600, 0.3, 1, 0, false},
     {1.486004066, 1.530032135, 0.5671461723, -0.9795498068, 1.517114355, 3.928067666, 7.422550357,
      52.90926875, 1.512834588}},
    /* chains that differ only in width */
    {{4, 600, 0.3, 0, 1, false},
     {-0.02684121182, 2.814101921, 0.08167563886, -4.582104234, -0.07135969781, 4.560093382,
      1238.955536, 227.1121842, 1.149556006}},
    /* short */
    {{2, 14, 0.5, 0, 0, false},
     {0.8505173946, 0.9616220588, 0.2054745995, -0.2651657268, 0.7213099247, 2.463336736,
      22.75638219, 15.56143667, 1.15231114}},
};

static void test_summaries_equal_arviz_at_any_scale_on_any_thread(void **state) {
    (void)state;
    static const double scales[] = {1, 0x1p-700, 0x1p700};
    team *threads = team_new(3);
    for (size_t i = 0; i < sizeof references / sizeof *references; i++) {
        series s = references[i].series;
        draws *d = draws_of(s, scales, 3);
        summary all[3];
        assert_true(summary_of_columns(d, 0, 3, NULL, threads, all));
        for (int k = 0; k < 3; k++) assert_summary(all[k], references[i].expected, scales[k]);
        assert_close(all[0].autocorrelation_time, s.chains * s.length / all[0].ess_bulk, "time");
        draws_free(d);
    }
    team_free(threads);
}

static void test_only_equal_columns_share_a_summary(void **state) {
    (void)state;
    enum { LENGTH = 100, COLUMNS = 5 };
    draws *d = draws_new(2, COLUMNS);
    assert_true(draws_reserve(d, LENGTH));
    for (int i = 0; i < 2 * LENGTH; i++) {
        double x = sin(i), y = cos(i), differs_at_last = x + (i == 2 * LENGTH - 1);
        draws_add(d, i % 2, (double[]){x, y, differs_at_last, y, x});
    }
    int originals[COLUMNS], expected[] = {0, 1, 2, 1, 0};
    assert_true(summary_find_originals(d, COLUMNS, originals));
    assert_memory_equal(originals, expected, sizeof expected);
    summary shared[COLUMNS], own[COLUMNS];
    assert_true(summary_of_columns(d, 0, 2, originals, NULL, shared));
    assert_true(summary_of_columns(d, 2, 3, originals, NULL, shared));
    assert_true(summary_of_columns(d, 0, COLUMNS, NULL, NULL, own));
    for (int i = 0; i < COLUMNS; i++)
        assert_true(shared[i].mean == own[i].mean && shared[i].rhat == own[i].rhat);
    draws_free(d);
}

static summary summary_of(double (*value)(int chain, int draw), int length) {
    draws *d = draws_new(4, 1);
    assert_true(draws_reserve(d, length));
    for (int i = 0; i < 4 * length; i++) draws_add(d, i % 4, (double[]){value(i % 4, i / 4)});
    summary s;
    assert_true(summary_of_columns(d, 0, 1, NULL, NULL, &s));
    draws_free(d);
    return s;
}

static double a_tenth(int chain, int draw) {
    return 0.1 + 0 * (chain + draw);
}

static double stuck_apart(int chain, int draw) {
    return 0.1 * chain + 0 * draw;
}

static double once_undefined(int chain, int draw) {
    return chain == 2 && draw == 50 ? NAN : sin(draw * draw + chain);
}

static double rarely_lower(int chain, int draw) {
    return (draw + 7 * chain) % 100 != 0;
}

static void test_figures_without_a_value_are_nan(void **state) {
    (void)state;
    summary s = summary_of(a_tenth, 100);
    assert_true(s.constant && s.mean == 0.1 && s.sd == 0 && isnan(s.rhat) && isnan(s.ess_bulk));
    s = summary_of(stuck_apart, 100);
    assert_true(!s.constant && s.rhat == INFINITY && isnan(s.ess_bulk) && isnan(s.mcse_mean));
    s = summary_of(once_undefined, 100);
    assert_true(!s.constant && isnan(s.mean) && isnan(s.q50) && isnan(s.rhat));
    s = summary_of(once_undefined, 3);
    assert_true(s.sd > 0 && isnan(s.rhat) && isnan(s.ess_bulk) && isnan(s.mcse_mean));
    s = summary_of(once_undefined, 0);
    assert_true(!s.constant && isnan(s.mean));
    s = summary_of(rarely_lower, 1000);
    assert_true(s.q5 == 1 && s.ess_tail > 1000);
}

static void add_numbered(draws *d, int64_t until, double *row) {
    assert_true(draws_reserve(d, until));
    for (int chain = 0; chain < draws_chains(d); chain++) {
        for (int64_t i = draws_added(d, chain); i < until; i++) {
            row[0] = chain;
            row[draws_columns(d) - 1] = (double)(i + 1);
            draws_add(d, chain, row);
        }
    }
}

static void test_a_full_store_thins_evenly_and_resumes_alike(void **state) {
    (void)state;
    enum { CHAINS = 3, COLUMNS = 2 };
    double row[COLUMNS];
    int64_t capacity = draws_capacity(CHAINS, COLUMNS);
    draws *d = draws_new(CHAINS, COLUMNS);
    for (int64_t total = 1; total < 9 * capacity; total = 3 * total + 1) {
        add_numbered(d, total, row);
        buffer saved = {0};
        archive a = archive_saving(&saved);
        draws_serialize(d, &a);
        draws_free(d);
        d = draws_new(CHAINS, COLUMNS);
        a = archive_restoring(saved.data, saved.size);
        draws_serialize(d, &a);
        assert_true(!a.failed && a.left == 0);
        buffer_free(&saved);

        int64_t kept = draws_kept(d), stride = draws_stride(d), wrong = 0;
        assert_true(kept == total / stride && kept <= capacity);
        assert_true(stride == 1 || kept >= capacity / 2);
        const double *chains = draws_column(d, 2, 0), *numbers = draws_column(d, 2, 1);
        for (int64_t i = 0; i < kept; i++)
            wrong += chains[i] != 2 || numbers[i] != (i + 1) * stride;
        assert_int_equal(wrong, 0);
    }
    assert_true(draws_stride(d) >= 4);
    draws_free(d);
}

static int by_value(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static void test_the_sort_agrees_with_qsort(void **state) {
    (void)state;
    enum { MOST = 5000 };
    static double values[MOST];
    static ranked items[MOST], spare[MOST];
    rng r = rng_new(5, 0);
    for (int trial = 0; trial < 100; trial++) {
        size_t count = (size_t)rng_below(&r, MOST);
        for (size_t i = 0; i < count; i++) {
            double z = normal_quantile(rng_uniform(&r));
            double kinds[] = {z, round(z), 1e9 + 1e-6 * z, z * exp(100 * z),
                              i ? 1 + 1e-13 * z : -1};
            values[i] = kinds[trial % 5];
            items[i] = (ranked){rank_key(values[i]), (uint32_t)i};
        }
        ranks_sort(items, spare, count);
        for (size_t i = 0; i < count; i++) {
            assert_true(rank_value(items[i].key) == values[items[i].index]);
        }
        qsort(values, count, sizeof *values, by_value);
        for (size_t i = 0; i < count; i++) assert_true(rank_value(items[i].key) == values[i]);
    }
}

static void test_the_pareto_fit_finds_a_law_from_its_quantiles(void **state) {
    (void)state;
    enum { COUNT = 4000 };
    static const double shapes[] = {-0.5, 1e-3, 0.7, 3};
    static double excesses[COUNT];
    for (size_t k = 0; k < sizeof shapes / sizeof *shapes; k++) {
        for (int i = 0; i < COUNT; i++)
            excesses[i] = 7 * expm1(-shapes[k] * log1p(-(i + 0.5) / COUNT)) / shapes[k];
        pareto_distribution law = pareto_fit(excesses, COUNT);
        assert_true(fabs(law.shape - shapes[k]) < 0.03 && fabs(law.scale - 7) < 0.2);
    }
    assert_true(isnan(pareto_fit(excesses, PARETO_FEWEST - 1).shape));
    assert_true(isnan(pareto_fit((double[]){0, 0, 0, 1, 2, 3}, 6).shape));
}

static void test_the_normal_quantile_inverts_erfc(void **state) {
    (void)state;
    for (int i = -3700; i < 400; i += 7) {
        double z = i / 100.0;
        assert_true(fabs(normal_quantile(erfc(-z / M_SQRT2) / 2) - z) < 1e-11);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_summaries_equal_arviz_at_any_scale_on_any_thread),
        cmocka_unit_test(test_figures_without_a_value_are_nan),
        cmocka_unit_test(test_a_full_store_thins_evenly_and_resumes_alike),
        cmocka_unit_test(test_only_equal_columns_share_a_summary),
        cmocka_unit_test(test_the_sort_agrees_with_qsort),
        cmocka_unit_test(test_the_pareto_fit_finds_a_law_from_its_quantiles),
        cmocka_unit_test(test_the_normal_quantile_inverts_erfc),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
