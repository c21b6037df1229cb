#include "core/language/library/numerics/counts.h"

#include "core/base/log_add.h"
#include "core/base/normal.h"
#include "core/language/library/numerics/gamma.h"
#include "core/language/library/numerics/law.h"

#include <stddef.h>

/* So that a probability that equals a CDF still does after rounding. */
static const double SLACK = 1e-14;

/* A law in which mass(k) = mass(k - 1) * (a + b / k). */
typedef struct {
    double a, b, log_first, highest;
    double mean, variance, skew; /* the last is the third cumulant over the variance */
    double (*odds)(const double *parameters, double k);
    const double *parameters;
} count_law;

static bool reaches(const count_law *l, double k, double odds) {
    return k >= l->highest || (k >= 0 && !(l->odds(l->parameters, k) < odds));
}

/* Gallops from the Cornish-Fisher guess, which is most often right, and then bisects. */
static double search(const count_law *l, double p) {
    const double most_exact = 0x1p52;
    double z = normal_quantile(p), odds = log(p / (1 - p)) - SLACK;
    double guess = round(l->mean + sqrt(l->variance) * z + l->skew * (z * z - 1) / 6);
    double high = fmin(fmax(guess, 0), l->highest), low = high, stride = 1;
    if (high > most_exact) return high;
    bool above = reaches(l, high, odds);
    do {
        double last = above ? low : high;
        low = above ? fmax(last - stride, -1) : last;
        high = above ? last : fmin(last + stride, l->highest);
        stride *= 2;
        if (high > most_exact) return high;
    } while (reaches(l, above ? low : high, odds) == above);
    while (high - low > 1) {
        double middle = floor((low + high) / 2);
        *(reaches(l, middle, odds) ? &high : &low) = middle;
    }
    return high;
}

static double quantile_of(const count_law *l, double p) {
    enum { SMALL_MEAN = 80, MOST_STEPS = 300 };
    if (!(p >= 0 && p <= 1 && l->mean >= 0 && isfinite(l->mean))) return NAN;
    if (p == 0 || l->mean == 0) return 0;
    if (p == 1) return l->highest;
    if (l->mean < SMALL_MEAN && l->log_first > -600 && p < 1 - 1e-9) {
        double mass = exp(l->log_first), left = p * (1 - SLACK) - mass;
        for (int k = 0; k < MOST_STEPS; k++) {
            if (left <= 0 || k == l->highest) return k;
            mass *= l->a + l->b / (k + 1);
            left -= mass;
        }
    }
    return search(l, p);
}

static double poisson_odds(const double *p, double k) {
    return -gamma_law.at((double[]){k + 1}, log(p[0])).odds;
}

static double binomial_odds(const double *p, double k) {
    return isinf(p[1]) ? -p[1] : -beta_law.at((double[]){k + 1, p[0] - k}, p[1]).odds;
}

static double neg_binomial_odds(const double *p, double k) {
    return beta_law.at((double[]){p[0], k + 1}, -p[1]).odds;
}

static double invert_poisson(const double *x, double *partials, unsigned wanted) {
    (void)partials, (void)wanted;
    return quantile_of(&(count_law){0, x[1], -x[1], INFINITY, x[1], x[1], 1, poisson_odds, x + 1},
                       x[0]);
}

static double invert_binomial(const double *x, double *partials, unsigned wanted) {
    (void)partials, (void)wanted;
    double trials = x[1], ratio = exp(x[2]), chance = 1 / (1 + 1 / ratio), mean = trials * chance;
    count_law l = {-ratio, (trials + 1) * ratio, -trials * log1p(ratio), trials,
                   mean,   mean / (1 + ratio),   1 - 2 * chance,         binomial_odds,
                   x + 1};
    return quantile_of(&l, x[0]);
}

static double invert_neg_binomial(const double *x, double *partials, unsigned wanted) {
    (void)partials, (void)wanted;
    double shape = x[1], ratio = exp(x[2]), chance = ratio / (1 + ratio), mean = shape * ratio;
    count_law l = {chance, (shape - 1) * chance, -shape * log1p(ratio), INFINITY,
                   mean,   mean * (1 + ratio),   1 + 2 * ratio,         neg_binomial_odds,
                   x + 1};
    return quantile_of(&l, x[0]);
}

const primitive poisson_quantile = {2, invert_poisson, .flat = true, .nanoseconds = 200},
                binomial_quantile = {3, invert_binomial, .flat = true, .nanoseconds = 300},
                neg_binomial_quantile = {3, invert_neg_binomial, .flat = true, .nanoseconds = 400};

/* A law that is known by mass(k + 1) / mass(k). */
typedef struct {
    double lowest, highest;
    double (*ratio)(const double *parameters, double k);
    const double *parameters;
} finite_law;

/* The logarithms of the mass up to `split` and above it, in units of the lowest count's. It stops,
 * and returns the count, once the first reaches `enough`. */
static double add_masses(const finite_law *l, double split, double enough, double sums[2]) {
    double log_mass = 0;
    sums[0] = sums[1] = -INFINITY;
    for (int step = 0;; step++) {
        double k = l->lowest + step;
        sums[k > split] = log_add(sums[k > split], log_mass);
        if (k >= l->highest || sums[0] >= enough) return k;
        log_mass += log(l->ratio(l->parameters, k));
    }
}

static bool can_sum(const finite_law *l, double x) {
    return l->highest >= l->lowest && l->highest - l->lowest <= MOST_COUNTS && !isnan(x);
}

static double finite_quantile(const finite_law *l, double p) {
    double sums[2];
    if (!can_sum(l, p)) return NAN;
    if (p == 1) return l->highest;
    add_masses(l, INFINITY, INFINITY, sums);
    return isnan(sums[0]) ? NAN : add_masses(l, INFINITY, sums[0] + log(p) - SLACK, sums);
}

static double beta_binomial_ratio(const double *p, double k) {
    return (p[0] - k) * (k + p[1]) / ((k + 1) * (p[0] - k - 1 + p[2]));
}

static double hypergeometric_ratio(const double *p, double k) {
    return (p[1] - k) * (p[0] - k) / ((k + 1) * (p[2] - p[0] + k + 1));
}

static double beta_binomial_odds(const void *context, const double *x) {
    (void)context;
    finite_law l = {0, x[1], beta_binomial_ratio, x + 1};
    double sums[2];
    if (!can_sum(&l, x[0])) return NAN;
    add_masses(&l, x[0], INFINITY, sums);
    return sums[0] - sums[1];
}

static double evaluate_beta_binomial(const double *x, double *partials, unsigned wanted) {
    double odds = beta_binomial_odds(NULL, x);
    for (int k = 0; k < 4; k++) {
        bool varies = k >= 2 && (wanted >> k & 1) && isfinite(odds);
        partials[k] = varies ? slope_by_differences(beta_binomial_odds, NULL, x, 4, k, x[k]) : 0;
    }
    return odds;
}

static double invert_beta_binomial(const double *x, double *partials, unsigned wanted) {
    (void)partials, (void)wanted;
    return finite_quantile(&(finite_law){0, x[1], beta_binomial_ratio, x + 1}, x[0]);
}

static double invert_hypergeometric(const double *x, double *partials, unsigned wanted) {
    (void)partials, (void)wanted;
    finite_law l = {fmax(0, x[1] - x[3]), fmin(x[1], x[2]), hypergeometric_ratio, x + 1};
    return finite_quantile(&l, x[0]);
}

const primitive beta_binomial_log_odds = {4, evaluate_beta_binomial, .nanoseconds = 20000},
                beta_binomial_quantile = {4, invert_beta_binomial, .flat = true,
                                          .nanoseconds = 20000},
                hypergeometric_quantile = {4, invert_hypergeometric, .flat = true,
                                           .nanoseconds = 20000};
