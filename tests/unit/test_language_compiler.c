/* The compiler against the interpreter, finite differences, and answers worked out here. */
#include "core/base/buffer.h"
#include "tests/unit/support/stan_text.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Sizes just below and above those of a SIMD vector, a matrix panel and a separate batch. */
static const int SIZES[][2] = {{3, 2}, {9, 3}, {37, 5}, {300, 3}, {700, 70}};

static void write_model(buffer *text, const int size[2], const char *model) {
    text->size = 0;
    buffer_printf(text,
                  "transformed data {\n"
                  "  int N = %d, J = %d; matrix[N, 3] X; vector[N] x, y; array[N] int g, h, hit;\n"
                  "  for (n in 1:N) {\n"
                  "    g[n] = 1 + n * 7 %% 71 %% J; h[n] = 1 + (n - 1) * J / N;\n"
                  "    x[n] = normal_rng(0, 1); y[n] = normal_rng(x[n], 1); hit[n] = y[n] > 0;\n"
                  "    X[n] = [normal_rng(0, 1), n %% 2, n %% 5 == 0]; } }\n"
                  "parameters { real a; vector[3] b; vector[J] u, v; real<lower=0> s;\n"
                  "  real<lower=0, upper=1> p; }\n"
                  "model { vector[N] m; %s }",
                  size[0], size[1], model);
}

/* A model as a loop and in vectorised form. */
static const char *const PAIRS[][2] = {
    {"for (n in 1:N) { m[n] = a; for (k in 1:3) m[n] += X[n, k] * b[k]; y[n] ~ normal(m[n], s); }",
     "y ~ normal(a + X * b, s);"},
    {"for (n in 1:N) y[n] ~ normal(a + s * u[g[n]] + v[g[n]] * x[n], p);",
     "y ~ normal(a + (s * u)[g] + v[g] .* x, p);"},
    {"for (n in 1:N) y[n] ~ normal(u[g[n]] + v[h[n]], exp(b[1 + hit[n]]));",
     "array[N] int k; for (n in 1:N) k[n] = 1 + hit[n]; y ~ normal(u[g] + v[h], exp(b)[k]);"},
    {"for (n in 1:N) y[n] ~ normal(u[h[n]], 1 + x[n] ^ 2);", "y ~ normal(u[h], 1 + x .* x);"},
    {"for (n in 1:N) hit[n] ~ bernoulli(inv_logit(u[g[n]] + v[h[n]] + X[n] * b));",
     "hit ~ bernoulli_logit(u[g] + v[h] + X * b);"},
    {"for (n in 1:N) g[n] ~ poisson(exp(u[h[n]] + a * x[n]));", "g ~ poisson_log(u[h] + a * x);"},
};

static void loops_equal_their_vectorised_forms(void **state) {
    (void)state;
    buffer loop = {0}, whole = {0};
    for (size_t row = 0; row < COUNT(PAIRS); row++) {
        for (size_t size = 0; size < COUNT(SIZES); size++) {
            write_model(&loop, SIZES[size], PAIRS[row][0]);
            write_model(&whole, SIZES[size], PAIRS[row][1]);
            program_source a = stan_source(loop.data), b = stan_source(whole.data);
            assert_true(stan_assert_same(&a, &b) > 0);
            stan_assert_sound(loop.data, true);
        }
    }
    buffer_free(&loop);
    buffer_free(&whole);
}

static const struct {
    const char *model;
    bool compiled;
} MODELS[] = {
    {"m[1] = 1; for (n in 2:N) m[n] = sqrt(s + p * square(y[n - 1] - a) + p / 2 * m[n - 1] ^ 2);"
     "y ~ normal(a, m);",
     true},
    {"m[1] = y[1]; for (n in 2:N) m[n] = y[n] - a - b[1] * y[n - 1] - p * m[n - 1]; m ~ normal(0, "
     "s);",
     true},
    {"m = s * x; for (n in 2:N) m[n] += p * m[n - 1]; y ~ normal(m, 1);"
     "m = a * y; for (n in 2:N) m[n] -= (n < 30 ? 0.5 : 0.9) * m[n - 1]; x ~ normal(m, 2);",
     true},
    {"m = cumulative_sum(s * x + a); for (n in 3:N) m[n] += p / 2 * m[n - 1] - 0.2 * m[n - 2];"
     "y ~ normal(m / N, 1);",
     true},
    {"vector[3] now = b; for (n in 1:N) { vector[3] next;"
     "  for (k in 1:3) next[k] = log_sum_exp(now + b * k) + normal_lpdf(y[n] | k * a, s);"
     "  now = next; } target += log_sum_exp(now);",
     true},
    /* More paths of nearly equal weight than a double can count. */
    {"real l = 0; real r = a; for (n in 1:1100) { real t = log_sum_exp(l, r + 0.001 * s);"
     "  r = log_sum_exp(l - 0.01 * p, r) + 0.001 * a; l = t; } target += l / 100;",
     true},
    {"for (n in 1:N) target += log_mix(p, normal_lpdf(y[n] | a, s), normal_lpdf(y[n] | b[1], 2));",
     true},
    {"for (n in 1:N) if (x[n] > a) target += log(x[n] - a + 1) * b[1]; else target += sqrt(a - "
     "x[n] + s);",
     true},
    {"for (n in 1:N) target += x[n] > 0 ? lgamma(s + x[n]) / (1 + p * x[n]) : abs(x[n] * s - 1) ^ "
     "p;",
     true},
    {"target += square(X * (b * v') * u) / J^2;", true},
    {"matrix[6, J] A = [1, a, s, p, 2, a]' * u'; target += exp(A * (A' + 1) / 50);", true},
    {"int i = 1 + (a > 0) * (J - 1); m = x; m[i] = s; target += u[i] * m[1] * X[i, 1 + (a < 0)];",
     true},
    {"real t = s; while (t < 20) t *= 2 + p; y ~ normal(t, 30);", false},
    {"for (n in 1:N) { if (x[n] > a + 1) break; y[n] ~ normal(u[g[n]], s); }", false},
    {"target += square(b[1:(2 + (a > 0))]);", false},
};

static void models_agree_with_the_interpreter_and_finite_differences(void **state) {
    (void)state;
    buffer text = {0};
    for (size_t row = 0; row < COUNT(MODELS); row++) {
        for (size_t size = 0; size < COUNT(SIZES) - !MODELS[row].compiled; size++) {
            write_model(&text, SIZES[size], MODELS[row].model);
            stan_assert_sound(text.data, MODELS[row].compiled);
        }
    }
    buffer_free(&text);
}

/* Templates in which each # is a subexpression. All values stay finite and moderate. */
static void write_random_expression(buffer *text, rng *r, int depth) {
    static const char *const LEAVES[] = {"a",
                                         "s",
                                         "p",
                                         "2",
                                         "x[n]",
                                         "hit[n]",
                                         "u[g[n]]",
                                         "v[h[n]]",
                                         "X[n] * b",
                                         "t",
                                         "inv_logit(m[n])",
                                         "m[max(1, n - 1)] / 3",
                                         "m[max(1, n - 9)] / 3",
                                         "u[1]"};
    static const char *const FORMS[] = {"(# + #)",
                                        "(# - #)",
                                        "(# + # - #)",
                                        "-#",
                                        "x[n] * #",
                                        "# * inv_logit(#)",
                                        "square(inv_logit(#))",
                                        "log1p_exp(#)",
                                        "exp(-abs(#))",
                                        "log(1 + square(#))",
                                        "sqrt(2 + #^2)",
                                        "# / (s + #^2 + 1)",
                                        "log_sum_exp(#, #)",
                                        "(# > 0.31 ? # : #)",
                                        "(hit[n] ? # : #)",
                                        "sin(#)"};
    if (depth == 0 || rng_below(r, 5) == 0) {
        buffer_printf(text, "(%s)", LEAVES[rng_below(r, COUNT(LEAVES))]);
        return;
    }
    buffer_append_text(text, "(");
    for (const char *c = FORMS[rng_below(r, COUNT(FORMS))]; *c; c++) {
        if (*c == '#') write_random_expression(text, r, depth - 1);
        if (*c != '#') buffer_append(text, c, 1);
    }
    buffer_append_text(text, ")");
}

static void random_programs_agree_with_the_interpreter(void **state) {
    (void)state;
    static const char *const STATEMENTS[][2] = {{"m[n] = sin(0.1 * ", ");"},
                                                {"m[n] += 0.01 * ", ";"},
                                                {"t = 0.5 * t + 0.1 * sin(0.1 * ", ");"},
                                                {"target += ", ";"},
                                                {"y[n] ~ normal(", ", s);"},
                                                {"hit[n] ~ bernoulli_logit(", ");"},
                                                {"if (x[n] > a) m[n] = 0.1 * inv_logit(", ");"},
                                                {"if (n % 3) target += -square(", ");"}};
    const char *wanted = getenv("RANDOM_PROGRAMS");
    buffer model = {0}, text = {0};
    for (long seed = 0; seed < (wanted ? strtol(wanted, NULL, 10) : 150); seed++) {
        rng r = rng_new(seed, 7);
        model.size = 0;
        buffer_append_text(&model, "real t = a; m = x * p; for (n in 1:N) {");
        for (int left = 2 + rng_below(&r, 4); left > 0; left--) {
            const char *const *statement = STATEMENTS[rng_below(&r, COUNT(STATEMENTS))];
            buffer_append_text(&model, statement[0]);
            write_random_expression(&model, &r, 1 + rng_below(&r, 3));
            buffer_printf(&model, "%s\n%s", statement[1],
                          rng_below(&r, 3) ? "" : "} for (n in 1:N) {");
        }
        buffer_append_text(&model, "} m ~ normal(t, 2);");
        write_model(&text, SIZES[seed % COUNT(SIZES)], model.data);
        program_source compiled = stan_source(text.data), interpreted = compiled;
        interpreted.interpret = true;
        assert_true(stan_assert_same(&compiled, &interpreted) > 0);
    }
    buffer_free(&model);
    buffer_free(&text);
}

static void sufficient_statistics_are_short_and_keep_their_digits(void **state) {
    (void)state;
    enum { ROWS = 20000 };
    static double x[ROWS], y[ROWS];
    rng r = rng_new(2, 0);
    long double squares = 0;
    for (int n = 0; n < ROWS; n++) {
        x[n] = 1e8 + rng_uniform(&r);
        y[n] = 3 * x[n] + rng_uniform(&r);
        long double residual = y[n] - 0.5L - 3.0L * x[n];
        squares += residual * residual;
    }
    program_source source =
        stan_source("data { vector[20000] x, y; } parameters { real a, b; }"
                    "model { for (n in 1:20000) y[n] ~ normal(a + b * x[n], 1); }");
    source.data = (datum[]){{"x", {1, {ROWS}}, x}, {"y", {1, {ROWS}}, y}};
    source.data_count = 2;
    source.keep_constants = false;
    stan_assert_near(stan_evaluate(&source, (double[]){0.5, 3}).log_density, (double)(-squares / 2),
                     1e-7, "uncentred");
    program *p = stan_compile(&source);
    assert_true(program_about(p)->evaluator_bytes < 4096);
    program_free(p);
}

static double log_determinant(double (*m)[16], int size) {
    double total = 0;
    for (int j = 0; j < size; j++) {
        for (int i = j + 1; i < size; i++) { /* a rotation of two rows keeps the determinant */
            double length = hypot(m[j][j], m[i][j]), c = m[j][j] / length, s = m[i][j] / length;
            for (int k = j; length > 0 && k < size; k++) {
                double upper = c * m[j][k] + s * m[i][k];
                m[i][k] = c * m[i][k] - s * m[j][k];
                m[j][k] = upper;
            }
        }
        total += log(fabs(m[j][j]));
    }
    return total;
}

/* `free` marks the elements of the state that the density is over. */
static const struct {
    const char *declaration, *free;
    double constant;
} TRANSFORMS[] = {
    {"real<lower=-2> a; real<upper=a> b; real<lower=b, upper=a + 1> c;", "111"},
    {"real m; vector<offset=m, multiplier=exp(m)>[2] v;", "111"},
    {"array[2] vector<lower=[0, negative_infinity()]', upper=3>[2] v;", "1111"},
    {"ordered[3] o; array[2] positive_ordered[2] p;", "1111111"},
    {"array[2] simplex[4] s; simplex[1] one;", "111011100"},
    {"sum_to_zero_vector[4] z;", "1110", M_LN2}, /* the density is over its plane, as in Stan */
    {"cholesky_factor_corr[4] L;", "0000100011001110"},
    {"corr_matrix[4] R;", "0000100011001110"},
    {"cholesky_factor_cov[3, 2] L;", "101111"},
    {"cov_matrix[3] S;", "100110111"},
};

static void transforms_have_their_jacobians_and_inverses(void **state) {
    (void)state;
    for (size_t row = 0; row < COUNT(TRANSFORMS); row++) {
        char text[200];
        snprintf(text, sizeof text, "parameters { %s }", TRANSFORMS[row].declaration);
        stan_assert_sound(text, true);
        program_source source = stan_source(text);
        program *p = stan_compile(&source);
        evaluator *e = evaluator_new(p, NULL);
        int size = program_about(p)->dimension;
        double point[16], back[16] = {0}, here[16], there[16], slopes[16][16] = {0};
        stan_random_point(p, 1, point);
        evaluator_constrain(e, point, here);
        fault f;
        if (!evaluator_unconstrain(e, here, back, &f)) fail_msg("%s: %s", text, f.message);
        for (int j = 0; j < size; j++) stan_assert_near(back[j], point[j], 1e-10, text);
        for (int j = 0; j < size; j++) {
            back[j] += 1e-7;
            evaluator_constrain(e, back, there);
            back[j] = point[j];
            for (int k = 0, i = 0; TRANSFORMS[row].free[k]; k++) {
                if (TRANSFORMS[row].free[k] == '1') slopes[i++][j] = (there[k] - here[k]) / 1e-7;
            }
        }
        stan_assert_near(evaluator_value(e, point).log_jacobian,
                         log_determinant(slopes, size) + TRANSFORMS[row].constant, 1e-5, text);
        evaluator_free(e);
        program_free(p);
    }
}

static void a_unit_vector_has_the_measure_of_its_circle(void **state) {
    (void)state;
    program_source source = stan_source("parameters { unit_vector[2] u; }");
    program *p = stan_compile(&source);
    evaluator *e = evaluator_new(p, NULL);
    double mass = 0;
    for (int i = -16; i < 16; i++) {
        for (int j = -16; j < 16; j++)
            mass += exp(evaluator_value(e, (double[]){i / 2.0 + 0.1, j / 2.0}).log_jacobian) / 4;
    }
    stan_assert_near(mass, 2 * M_PI, 1e-9, "circle");
    evaluator_free(e);
    program_free(p);
}

static void a_partial_or_wrong_state_is_handled(void **state) {
    (void)state;
    program_source source =
        stan_source("parameters { real<lower=0> a, b; simplex[2] s; int<lower=1, upper=3> k; }");
    program *p = stan_compile(&source);
    evaluator *e = evaluator_new(p, NULL);
    double point[] = {7, 7, 7, 2};
    fault f;
    assert_true(evaluator_unconstrain(e, (double[]){NAN, 0, NAN, NAN, 3}, point, &f));
    assert_true(point[0] == 7 && point[1] < -10 && isfinite(point[1]) && point[2] == 7 &&
                point[3] == 3);
    assert_false(evaluator_unconstrain(e, (double[]){1, -1, NAN, NAN, 3}, point, &f));
    assert_non_null(strstr(f.message, "b is -1"));
    assert_false(evaluator_unconstrain(e, (double[]){1, 1, 0.5, 0.6, 3}, point, &f));
    assert_non_null(strstr(f.message, "s: the sum is 1.1"));
    assert_false(evaluator_unconstrain(e, (double[]){1, 1, 0.5, 0.5, 1.5}, point, &f));
    evaluator_free(e);
    program_free(p);
}

static void integer_changes_equal_whole_evaluations(void **state) {
    (void)state;
    static const char *const PARTS[] = {
        "y ~ normal(mu[z], 1); for (n in 1:40) target += log(z[n]);",
        "for (n in 1:40) y[n] ~ normal(n < cut ? mu[1] : mu[12], z[n]);",
        "y ~ normal(mu[z[1]] * z[2] + cut / 7, w); target += z[3] % 2;",
        "y ~ normal(mu[z], 1); for (n in 2:9) target += z[n] == z[n - 1];",
        "for (n in 1:cut) y[n] ~ normal(mu[z[n]], 2); for (n in cut:40) y[n] ~ normal(0, w);",
        "y[1:cut] ~ normal(mu[z[1:cut]], 2);",
    };
    for (size_t row = 0; row < COUNT(PARTS); row++) {
        char text[600];
        snprintf(text, sizeof text,
                 "transformed data { vector[40] y; for (n in 1:40) y[n] = normal_rng(0, 1); }"
                 "parameters { array[40] int<lower=1, upper=12> z; vector[12] mu;"
                 "  int<lower=1, upper=40> cut; real<lower=0, upper=cut> w; } model { %s }",
                 PARTS[row]);
        stan_assert_sound(text, row < 5);
        program_source source = stan_source(text);
        program *p = stan_compile(&source);
        evaluator *e = evaluator_new(p, NULL), *whole = evaluator_new(p, NULL);
        double point[54], *integers = point + 13;
        stan_random_point(p, 4, point);
        evaluator_begin_changes(e, point);
        rng r = rng_new(9, row);
        for (int move = 0; move < 200; move++) {
            int which = move % 4 ? rng_below(&r, 41) : 40,
                number = 1 + rng_below(&r, which == 40 ? 40 : 12);
            double old = integers[which];
            evaluation before = evaluator_value(whole, point),
                       rise = evaluator_try_change(e, which, number);
            integers[which] = number;
            evaluation after = evaluator_value(whole, point);
            stan_assert_near(before.log_density + rise.log_density, after.log_density, 1e-9, text);
            stan_assert_near(before.log_jacobian + rise.log_jacobian, after.log_jacobian, 1e-12,
                             text);
            if (move % 3) evaluator_make_change(e, which, number);
            if (move % 3 == 0) integers[which] = old;
        }
        evaluator_free(e);
        evaluator_free(whole);
        program_free(p);
    }
}

/* Blocks of 32 rows, and a first one that is short. */
static void large_factorisations_have_exact_gradients(void **state) {
    (void)state;
    stan_assert_sound(
        "transformed data { int N = 75; array[N] real x; vector[N] y;"
        "  for (n in 1:N) { x[n] = normal_rng(0, 2); y[n] = normal_rng(0, 1); } }"
        "parameters { vector<lower=0>[3] s; real mu; } model {"
        "  matrix[N, N] L = cholesky_decompose(add_diag(gp_exp_quad_cov(x, s[1], s[2]), s[3]));"
        "  y ~ multi_normal_cholesky(rep_vector(mu, N), L); target += sin(L * y); }",
        true);
}

/* The chain only moves on, and is late to the state that explains the data, so alpha underflows. */
static void the_scaled_forward_algorithm_equals_that_in_logs(void **state) {
    (void)state;
    static const char *const ENDINGS[] = {
        "target += hmm_marginal(omega, Gamma, [1, 0, 0]');",
        "vector[3] alpha = log([1, 0, 0]') + omega[:, 1];"
        "for (t in 2:T) { vector[3] before = alpha;"
        "  for (j in 1:3) alpha[j] = omega[j, t] + log_sum_exp(before + log(Gamma[:, j])); }"
        "target += log_sum_exp(alpha);"};
    buffer texts[2] = {0};
    for (int k = 0; k < 2; k++) {
        buffer_printf(
            &texts[k],
            "parameters { real<lower=0, upper=1> p; vector[3] mu; } model { int T = 200;"
            "  matrix[3, 3] Gamma = [[p, 1 - p, 0], [0, p, 1 - p], [0, 0, 1]];"
            "  matrix[3, T] omega; for (t in 1:T) for (j in 1:3)"
            "    omega[j, t] = normal_lpdf(t < 3 ? 60 : sin(t) | mu[j] + (t < 3) * 20 * j, 0.5);"
            "  %s }",
            ENDINGS[k]);
    }
    program_source a = stan_source(texts[0].data), b = stan_source(texts[1].data);
    assert_int_equal(stan_assert_same(&a, &b), 3);
    stan_assert_sound(texts[0].data, true);
    for (int k = 0; k < 2; k++) buffer_free(&texts[k]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(large_factorisations_have_exact_gradients),
        cmocka_unit_test(the_scaled_forward_algorithm_equals_that_in_logs),
        cmocka_unit_test(loops_equal_their_vectorised_forms),
        cmocka_unit_test(models_agree_with_the_interpreter_and_finite_differences),
        cmocka_unit_test(random_programs_agree_with_the_interpreter),
        cmocka_unit_test(sufficient_statistics_are_short_and_keep_their_digits),
        cmocka_unit_test(transforms_have_their_jacobians_and_inverses),
        cmocka_unit_test(a_unit_vector_has_the_measure_of_its_circle),
        cmocka_unit_test(a_partial_or_wrong_state_is_handled),
        cmocka_unit_test(integer_changes_equal_whole_evaluations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
