/* The parts of core/model that the tests through the binary cannot see, and exact resumption. */
#include "tests/unit/support/small_targets.h" /* first: it has a parameter named `metric` */

#include "core/base/linear_algebra.h"
#include "core/model/adapt/fisher.h"
#include "core/model/hmc/nuts.h"
#include "core/model/model.h"
#include "core/model/random.h"
#include "tests/unit/support/stan_text.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { MOST = 400 };

typedef struct {
    program *program;
    target *target;
} compiled_model;

static compiled_model compile(const char *text, target_purpose purpose) {
    program_source source = stan_source(text);
    fault f;
    compiled_model m = {stan_compile(&source)};
    m.target = model_target_new(m.program, purpose, &f);
    assert_non_null(m.target);
    return m;
}

static void release(compiled_model *m) {
    model_target_free(m->target);
    program_free(m->program);
}

/* Scales from 0.01 to 100, and `rank` directions that are stretched or squeezed tenfold. */
static mass_matrix known_metric(int n, int rank, arena *memory) {
    mass_matrix m = mass_matrix_new(n, memory);
    for (int i = 0; i < n; i++) m.scales[i] = pow(10, i % 5 - 2);
    for (m.rank = 0; m.rank < rank; m.rank++) {
        m.stretches[m.rank] = m.rank % 2 ? 0.1 : 10;
        for (int i = 0; i < n; i++) { /* a basis of cosines */
            matrix_row(m.directions, m.rank, n)[i] =
                sqrt(2.0 / n) * cos(M_PI * (i + 0.5) * (m.rank + 1) / n);
        }
    }
    return m;
}

static fisher_sample normal_fisher(const mass_matrix *truth, int count, rng *r, arena *memory) {
    fisher_sample c = fisher_new(truth->dimension, count, memory);
    for (int k = 0; k < count; k++) {
        double z[MOST], point[MOST];
        random_normals(r, truth->dimension, z);
        mass_matrix_stretch(truth, z, point);
        for (int i = 0; i < truth->dimension; i++) z[i] = -z[i];
        mass_matrix_stretch_gradient(truth, z, z);
        fisher_add(&c, point, z);
    }
    fisher_centre(&c, 0);
    return c;
}

static void a_metric_is_diagonal_dense_or_of_low_rank_as_the_draws_demand(void **state) {
    (void)state;
    static const struct {
        int dimension, rank, draws, least_rank, most_rank;
        double most_misfit;
    } cases[] = {{10, 0, 40, 0, 0, 1.1},
                 {300, 0, 100, 0, 0, 1.1},
                 {12, 11, 24, 8, 12, 1.1},
                 {300, 2, 200, 2, 8, 1.2}};
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        arena memory = {0};
        rng r = rng_new(5, k);
        mass_matrix truth = known_metric(cases[k].dimension, cases[k].rank, &memory);
        mass_matrix fitted = mass_matrix_new(cases[k].dimension, &memory);
        fisher_sample seen = normal_fisher(&truth, cases[k].draws, &r, &memory);
        fisher_sample unseen = normal_fisher(&truth, 500, &r, &memory);
        fisher_fit(&seen, (fit_limits){1e4, 0}, &fitted);
        double scratch[MOST];
        assert_true(fitted.rank >= cases[k].least_rank && fitted.rank <= cases[k].most_rank);
        assert_true(fisher_misfit(&unseen, &fitted, scratch) < cases[k].most_misfit);
        arena_free(&memory);
    }
}

static bool normal_gradient(void *truth, const double *point, double *out) {
    mass_matrix_whiten(truth, point, out);
    for (int i = 0; i < ((const mass_matrix *)truth)->dimension; i++) out[i] = -out[i];
    mass_matrix_stretch_gradient(truth, out, out);
    return true;
}

/* The largest standard deviation that a metric leaves along one of the true directions. */
static double widest_left(const mass_matrix *truth, const mass_matrix *fitted) {
    double widest = 0, x[MOST];
    for (int k = 0; k < truth->rank; k++) {
        mass_matrix_stretch(truth, matrix_row(truth->directions, k, MOST), x);
        mass_matrix_whiten(fitted, x, x);
        widest = fmax(widest, sqrt(dot_product(MOST, x, x)));
    }
    return widest;
}

static void the_hessian_shows_directions_that_few_draws_do_not(void **state) {
    (void)state;
    static const double CENTRE[MOST];
    SCOPED_ARENA(memory);
    rng r = rng_new(5, 0);
    mass_matrix truth = known_metric(MOST, 3, &memory), fitted = mass_matrix_new(MOST, &memory);
    truth.stretches[2] = 6;
    fisher_sample seen = normal_fisher(&truth, 60, &r, &memory);
    fisher_fit(&seen, (fit_limits){1e4, 0}, &fitted);
    assert_true(widest_left(&truth, &fitted) > 2);
    lanczos_problem hessian = {CENTRE, normal_gradient, &truth, 1, 1e-5};
    fisher_fit(&seen, (fit_limits){1e4, 0, &hessian}, &fitted);
    assert_int_equal(fitted.rank, 3);
    assert_true(widest_left(&truth, &fitted) < 1.3);
}

/* Chains start from exact draws, so after a move they are independent draws too if it is exact. The
 * step is so long that many are halved, blocked or diverge. */
static void nuts_keeps_a_funnel_at_any_step(void **state) {
    (void)state;
    enum { CHAINS = 6000, MOVES = 3 };
    compiled_model c = compile("parameters { real v; real x; }"
                               "model { v ~ normal(0, 2); x ~ normal(0, exp(v / 2)); }",
                               PURPOSE_SAMPLE);
    for (int halvings = 0; halvings <= 6; halvings += 3) {
        arena memory = {0};
        run *clock = run_new();
        tempered_density l = density_new((const model *)c.target, clock, &memory);
        position here = position_new(l.model, &memory);
        nuts *tree = nuts_new(l.model, &memory);
        mass_matrix identity = mass_matrix_new(2, &memory);
        rng r = rng_new(6, (uint64_t)halvings);
        double sum = 0, square = 0, inner = 0, moved = 0;
        for (int chain = 0; chain < CHAINS; chain++) {
            double start = here.point[0] = 2 * random_normal(&r);
            here.point[1] = exp(start / 2) * random_normal(&r);
            density_gradient(&l, &here);
            for (int move = 0; move < MOVES; move++) {
                move_report report;
                leapfrog_settings s = {&identity, 0.9, halvings ? 0.3 : 1000, halvings};
                assert_true(nuts_move(tree, &l, s, 4, &r, &here, &report));
            }
            double v = here.point[0];
            sum += v / CHAINS;
            square += v * v / CHAINS;
            inner += here.point[1] * here.point[1] / exp(v) / CHAINS;
            moved += (v - start) * (v - start) / CHAINS;
        }
        assert_true(fabs(sum) < 5 * sqrt(4.0 / CHAINS) &&
                    fabs(square - 4) < 5 * sqrt(32.0 / CHAINS));
        assert_true(fabs(inner - 1) < 5 * sqrt(2.0 / CHAINS) && moved > 2);
        density_free(&l);
        run_free(clock);
        arena_free(&memory);
    }
    release(&c);
}

/* Centred, non-centred, lognormal and bounded effects, and reals that are none. */
static const char LEVELS[] =
    "parameters { real m; real<lower=0, upper=9> s; vector[5] a; real<lower=0> t; vector[4] z;"
    "             real<lower=0> r; real b; real<lower=0> c; real<lower=-1, upper=2> d; }"
    "model { m ~ normal(0, 5); t ~ normal(0, 1); a ~ normal(m + [1, 2, 3, 4, 5], s);"
    "        z ~ std_normal(); r ~ lognormal(a[1], t * exp(a[2] / 9)); 1 ~ normal(a, 3);"
    "        c ~ student_t(5, m - 1, t); d ~ logistic(m, s);"
    "        target += poisson_log_lpmf({9, 20, 3, 14} | b + t * z); }";

static void a_rescaling_has_the_volume_and_the_gradient_that_it_claims(void **state) {
    (void)state;
    enum { N = 16 };
    const double nudge = 1e-6;
    compiled_model c = compile(LEVELS, PURPOSE_SAMPLE);
    arena memory = {0};
    tempered_density l = density_new((const model *)c.target, NULL, &memory);
    noncentring any = noncentring_new(l.model, &memory);
    position at = position_new(l.model, &memory), near = position_new(l.model, &memory);
    rng r = rng_new(7, 0);
    double place[N], back[N], slope[N], log_volume = 0;
    for (int i = 0; i < N; i++) {
        place[i] = random_signed(&r);
        any.precisions[i] = 3 * rng_uniform(&r);
        any.weighted_means[i] = random_signed(&r);
    }
    double claimed = noncentring_restore(&any, &l, place, at.point);
    density_gradient(&l, &at);
    noncentring_gradient(&any, &l, at.point, at.gradient, slope);
    assert_true(noncentring_standardize(&any, &l, at.point, back) == claimed);
    for (int i = 0; i < N; i++) {
        assert_true(fabs(back[i] - place[i]) < 1e-12);
        assert_int_equal(at.point[i] == place[i], i < 2 || i == 7 || i == 13);
        place[i] += nudge;
        double rise = noncentring_restore(&any, &l, place, near.point) - claimed;
        place[i] -= nudge;
        density_value(&l, &near);
        assert_true(fabs((rise + near.log_prob - at.log_prob) / nudge - slope[i]) < 1e-3);
        log_volume += log((near.point[i] - at.point[i]) / nudge); /* the map is triangular */
    }
    assert_true(fabs(log_volume - claimed) < 1e-6);
    density_free(&l);
    arena_free(&memory);
    release(&c);
}

static const char TWO_MODES[] =
    "parameters { real x; real<lower=0> s; int<lower=0, upper=200> k; }"
    "model { target += log_mix(0.3, normal_lpdf(x | -9, 1), normal_lpdf(x | 9, 1));"
    "        s ~ gamma(5, 1); k ~ poisson(s); }"
    "generated quantities { real y = normal_rng(x, s); }";
static const char HEAVY_TAILS[] =
    "parameters { real a, b, c, d; }"
    "model { a ~ cauchy(0, 1); b ~ cauchy(0, 1); c ~ cauchy(0, 1); d ~ normal(c, 1); }";
/* Its effects are non-centred, and most of its trajectories are straight. */
static const char ONE_LEVEL[] = "parameters { real v; vector[6] x; }"
                                "model { v ~ normal(0, 2); x ~ normal(0, exp(v)); }";
static const conditions WHOLE = {{.threads = 1}, 0}, CUT = {{.threads = 1}, 1};

static void restored_chains_on_threads_make_the_same_draws(void **state) {
    (void)state;
    static const kernel_kind kernels[] = {KERNEL_NUTS, KERNEL_BARKER, KERNEL_INDEPENDENT,
                                          KERNEL_GIBBS};
    for (int trial = 0; trial < 11; trial++) {
        compiled_model c = compile(trial < 4   ? TWO_MODES
                                   : trial < 8 ? LEVELS
                                   : trial < 9 ? HEAVY_TAILS
                                               : ONE_LEVEL,
                                   PURPOSE_SAMPLE);
        sample_options o = sample_defaults(1, 10);
        o.kernel = trial < 4 ? kernels[trial] : trial == 7 ? KERNEL_INDEPENDENT : KERNEL_NUTS;
        if (trial == 10) o.kernel = KERNEL_GIBBS;
        o.method = trial == 3 ? SAMPLE_SIMULATED_TEMPERING : SAMPLE_AUTO;
        if (trial == 5) o.method = SAMPLE_PARALLEL_TEMPERING;
        if (trial == 6) o.method = SAMPLE_MULTICANONICAL;
        o.draws = 150;
        o.warmup = trial % 4 && trial < 9 ? 60 : SAMPLE_DEFAULT;
        solved whole = solve_sample(c.target, &o, (conditions){{.threads = 2}, 0});
        solved cut = solve_sample(c.target, &o, (conditions){{.threads = 2}, 1});
        const draws *a = whole.sample.draws, *b = cut.sample.draws;
        assert_true(draws_kept(a) == 150 && draws_kept(b) == 150);
        for (int k = 0; k < draws_chains(a) * draws_columns(a); k++) {
            int chain = k / draws_columns(a), column = k % draws_columns(a);
            assert_memory_equal(draws_column(a, chain, column), draws_column(b, chain, column),
                                150 * sizeof(double));
        }
        solved_free(&whole);
        solved_free(&cut);
        release(&c);
    }
}

static void a_restored_search_for_modes_finds_the_same_ones(void **state) {
    (void)state;
    compiled_model c =
        compile("transformed data { vector[30] t;"
                "  for (n in 1:30) t[n] = uniform_rng(0, 200); }"
                "parameters { real<lower=0, upper=20> w; real a; }"
                "model { a ~ normal(0, 2); sin(7.3 * t) ~ normal(a * sin(w * t), 0.3); }",
                PURPOSE_SAMPLE);
    sample_options o = sample_defaults(1, 10);
    o.draws = 50;
    solved whole = solve_sample(c.target, &o, WHOLE), cut = solve_sample(c.target, &o, CUT);
    assert_true(whole.sample.summaries[0].mean == cut.sample.summaries[0].mean);
    assert_true(fabs(whole.sample.summaries[0].mean - 7.3) < 1e-3);
    solved_free(&whole);
    solved_free(&cut);
    release(&c);
}

static void a_restored_run_gives_the_same_evidence(void **state) {
    (void)state;
    compiled_model c = compile(TWO_MODES, PURPOSE_NORMALIZE);
    for (int flat = 0; flat < 2; flat++) {
        normalize_options o = normalize_defaults(1, 11);
        o.method = flat ? NORMALIZE_MULTICANONICAL : NORMALIZE_AUTO;
        o.max_standard_error = 0.1;
        solved whole = solve_normalize(c.target, &o, WHOLE),
               cut = solve_normalize(c.target, &o, CUT);
        assert_true(whole.normalize.log_z == cut.normalize.log_z);
        assert_true(fabs(whole.normalize.log_z) < 5 * whole.normalize.log_z_se);
        solved_free(&whole);
        solved_free(&cut);
    }
    release(&c);
}

static void a_restored_search_takes_the_same_way(void **state) {
    (void)state;
    compiled_model c = compile(TWO_MODES, PURPOSE_MINIMIZE);
    for (minimize_method method = MINIMIZE_AUTO; method <= MINIMIZE_DESCENT; method++) {
        minimize_options o = minimize_defaults(method, 12);
        solved whole = solve_minimize(c.target, &o, WHOLE), cut = solve_minimize(c.target, &o, CUT);
        assert_int_equal(run_iterations(whole.run), run_iterations(cut.run));
        assert_memory_equal(whole.minimize.solutions[0].state, cut.minimize.solutions[0].state,
                            3 * sizeof(double));
        solved_free(&whole);
        solved_free(&cut);
    }
    release(&c);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_metric_is_diagonal_dense_or_of_low_rank_as_the_draws_demand),
        cmocka_unit_test(the_hessian_shows_directions_that_few_draws_do_not),
        cmocka_unit_test(nuts_keeps_a_funnel_at_any_step),
        cmocka_unit_test(a_rescaling_has_the_volume_and_the_gradient_that_it_claims),
        cmocka_unit_test(restored_chains_on_threads_make_the_same_draws),
        cmocka_unit_test(a_restored_search_for_modes_finds_the_same_ones),
        cmocka_unit_test(a_restored_run_gives_the_same_evidence),
        cmocka_unit_test(a_restored_search_takes_the_same_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
