/* The asymptotic variance of an observable's mean: the limit of n Var(mean of n steps), as in the
 * central limit theorem for Markov chains. With f centred on its stationary mean, and g any
 * solution of Poisson's equation (I - P) g = f, it is
 *
 *     2 E[f g] - E[f^2].
 *
 * Over E[f^2], that is the integrated autocorrelation time 1 + 2 (rho_1 + rho_2 + ...). */
#include "core/chain/sparse.h"

#include <float.h>

/* The solution that is 0 at `home` is the expected total of f until the chain gets there. */
static outcome by_gth(const subchain *s, int32_t home, const double *f, double *g) {
    analysis *a = s->analysis;
    dense_block factors;
    outcome o = subchain_factor(s, home, 1, &a->scratch, &factors);
    if (o != OUTCOME_FOUND) return o;
    for (int32_t i = 0; i < s->members.count; i++) g[i] = i == home ? 0 : f[i];
    return dense_gth_solve(a->run, factors, block_of(g, s->members.count, 1)) ? o : OUTCOME_STOPPED;
}

static outcome by_sparse_factors(const subchain *s, double most_flops, int32_t home,
                                 const double *f, double *g) {
    sparse_system *system;
    outcome o = sparse_factor(s, home, most_flops, 1, &system);
    for (int32_t i = 0; i < s->members.count; i++) g[i] = i == home ? 0 : f[i];
    if (o == OUTCOME_FOUND) sparse_solve(system, g);
    sparse_free(system);
    return o;
}

/* For a chain that mixes quickly, but whose factors would fill in: g = (f + L f + L^2 f + ...) / 2,
 * where L = (I + P) / 2 is the lazy chain, which is never periodic. */
static outcome by_series(const subchain *s, double most_steps, const double *pi, const double *f,
                         double *g) {
    const double negligible = 1e-26; /* of the variance */
    analysis *a = s->analysis;
    int32_t n = s->members.count;
    const int32_t *states = s->members.states;
    double *term = ARENA_ARRAY(&a->scratch, double, a->matrix->count), first = 0;
    double *moved = ARENA_ARRAY(&a->scratch, double, a->matrix->count);
    if (a->scratch.failed) return OUTCOME_STOPPED;
    for (int32_t i = 0; i < n; i++) {
        g[i] = 0;
        term[states[i]] = f[i];
        first += pi[i] * f[i] * f[i];
    }
    double before = first;
    for (int64_t step = 1;; step++) {
        if (run_has_ended(a->run)) return OUTCOME_STOPPED;
        chain_matrix_right_multiply(a->matrix, term, moved);
        double drift = 0, size = 0;
        for (int32_t i = 0; i < n; i++) drift += pi[i] * term[states[i]];
        for (int32_t i = 0; i < n; i++) {
            double *t = &term[states[i]];
            g[i] += *t / 2;
            *t = (*t + moved[states[i]]) / 2 - drift;
            size += pi[i] * *t * *t;
        }
        if (size <= negligible * first) return OUTCOME_FOUND;
        if (step % STRETCH != 0) continue;
        if ((double)step + steps_to_go(before, size, negligible * first) >= most_steps)
            return OUTCOME_TOO_COSTLY;
        before = size;
    }
}

static outcome solve_poisson(const subchain *s, const double *pi, const double *f, double *g) {
    int32_t home = 0;
    for (int32_t i = 1; i < s->members.count; i++) home = pi[i] > pi[home] ? i : home;
    if (subchain_is_dense(s)) return by_gth(s, home, f, g);
    outcome o = by_sparse_factors(s, QUICK_FLOPS, home, f, g);
    if (o == OUTCOME_TOO_COSTLY) o = by_series(s, QUICK_STEPS, pi, f, g);
    if (o == OUTCOME_TOO_COSTLY) o = by_sparse_factors(s, INFINITY, home, f, g);
    if (o != OUTCOME_TOO_COSTLY) return o;
    double most_steps = s->analysis->work_budget / 4 / analysis_step_seconds(s->analysis->matrix);
    return by_series(s, most_steps, pi, f, g);
}

outcome chain_find_variance(analysis *a) {
    const double *unused, *values = a->problem->observable;
    outcome o = analysis_stationary(a, false, &unused);
    if (o != OUTCOME_FOUND) return o;
    int32_t class = 0;
    while (a->answer.classes.classes[class].recurrent_index < 0) class ++;
    subchain s = subchain_of_class(a, class);
    int32_t n = s.members.count;
    if (!values) values = analysis_energies(a);
    double *pi = ARENA_ARRAY(&a->scratch, double, 3 * (size_t)n);
    if (!values || !pi) return OUTCOME_STOPPED;
    double *f = pi + n, *g = f + n, mean = 0;
    for (int32_t i = 0; i < n; i++) {
        pi[i] = a->answer.outputs[OUTPUT_CLASS_STATIONARY].values[s.members.states[i]];
        f[i] = values[user_state(a, s.members.states[i])];
    }
    /* The second pass removes what rounding left of a large mean. */
    for (int pass = 0; pass < 2; pass++) {
        long double sum = 0, total = 0;
        for (int32_t i = 0; i < n; i++) {
            sum += (long double)pi[i] * f[i];
            total += pi[i];
        }
        for (int32_t i = 0; i < n; i++) f[i] -= (double)(sum / total);
        mean += (double)(sum / total);
    }
    analysis_set(a, OUTPUT_OBSERVABLE_MEAN, mean);
    if ((o = solve_poisson(&s, pi, f, g)) != OUTCOME_FOUND) return o;
    long double variance = 0, product = 0, magnitude = 0;
    for (int32_t i = 0; i < n; i++) {
        variance += (long double)pi[i] * f[i] * f[i];
        product += (long double)pi[i] * f[i] * g[i];
        magnitude += fabsl((long double)pi[i] * f[i] * g[i]);
    }
    double limit = fmax(0, (double)(2 * product - variance));
    if (!isfinite((double)magnitude) || DBL_EPSILON * magnitude > 1e-8 * fmaxl(limit, variance))
        return OUTCOME_IMPRECISE;
    analysis_set(a, OUTPUT_ASYMPTOTIC_VARIANCE, limit);
    if (variance == 0) return OUTCOME_CONSTANT;
    analysis_set(a, OUTPUT_AUTOCORRELATION_TIME, (double)(limit / variance));
    return OUTCOME_FOUND;
}
