#include "core/language/library/numerics/special.h"

#include "core/language/graph/primitive.h"

#include <float.h>

/* The Bernoulli numbers B(2), B(4) and so on. */
static const double BERNOULLI[] = {1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                   5.0 / 66, -691.0 / 2730, 7.0 / 6};
enum { TERMS = sizeof BERNOULLI / sizeof *BERNOULLI };

/* The sum over k from 1 of B(2k) weight(2k) / x^2k. */
static inline double bernoulli_series(double x, double (*weight)(int)) {
    double sum = 0, ratio = 1 / (x * x);
#pragma GCC unroll 7
    for (int k = TERMS; k > 0; k--) sum = (sum + BERNOULLI[k - 1] * weight(2 * k)) * ratio;
    return sum;
}

static double lgamma_weight(int n) {
    return 1.0 / (n * (n - 1));
}

static double digamma_weight(int n) {
    return 1.0 / n;
}

static double trigamma_weight(int n) {
    (void)n;
    return 1;
}

static double tetragamma_weight(int n) {
    return n + 1;
}

double special_stirling_error(double x) {
    return isinf(x) ? 0 : x * bernoulli_series(x, lgamma_weight);
}

static bool are_large(double x, double n) {
    return x >= STIRLING_FROM && x + n >= STIRLING_FROM;
}

double special_log_rising(double x, double n) {
    if (!are_large(x, n)) return primitive_lgamma(x + n) - primitive_lgamma(x);
    return (x - 0.5) * log1p(n / x) + n * (log(x + n) - 1) +
           (special_stirling_error(x + n) - special_stirling_error(x));
}

double special_log_rising_slope(double x, double n) {
    if (!are_large(x, n)) return primitive_digamma(x + n) - primitive_digamma(x);
    return log1p(n / x) + 0.5 * n / (x * (x + n)) +
           (bernoulli_series(x, digamma_weight) - bernoulli_series(x + n, digamma_weight));
}

double special_log_beta(double a, double b) {
    if (!(a >= 0 && b >= 0)) return NAN;
    return primitive_lgamma(fmin(a, b)) - special_log_rising(fmax(a, b), fmin(a, b));
}

double special_trigamma(double x) {
    if (x <= 0)
        return x == floor(x) ? INFINITY : pow(M_PI / sin(M_PI * x), 2) - special_trigamma(1 - x);
    double shifted = 0;
    while (x < 2 * STIRLING_FROM) {
        shifted += 1 / (x * x);
        x++;
    }
    return shifted + (1 + 0.5 / x + bernoulli_series(x, trigamma_weight)) / x;
}

double special_tetragamma(double x) {
    if (x <= 0) return special_tetragamma(1 - x) - 2 * cos(M_PI * x) * pow(M_PI / sin(M_PI * x), 3);
    double shifted = 0;
    while (x < 2 * STIRLING_FROM) {
        shifted -= 2 / (x * x * x);
        x++;
    }
    return shifted - (1 + 1 / x + bernoulli_series(x, tetragamma_weight)) / (x * x);
}

double special_log_phi(double z, double *slope) {
    double log_density = -0.5 * z * z - LOG_ROOT_TWO_PI;
    if (z < -30) { /* erfc would underflow; use the asymptotic series of Mills's ratio */
        double series = 0;
        for (int odd = 15; odd > 0; odd -= 2) series = -odd / (z * z) * (1 + series);
        if (slope) *slope = -z / (1 + series);
        return log_density - log(-z) + log1p(series);
    }
    double tail = 0.5 * erfc(fabs(z) * M_SQRT1_2);
    if (slope) *slope = exp(log_density) / (z < 0 ? tail : 1 - tail);
    return z < 0 ? log(tail) : log1p(-tail);
}

double special_log_tilted_phi(double t, double rate, double *slope) {
    double log_cdf = special_log_phi(t - rate, slope);
    return t < rate ? -0.5 * t * t - LOG_ROOT_TWO_PI - log(*slope)
                    : log_cdf + rate * (rate / 2 - t);
}

static double hankel_series(double order, double x) {
    double term = 1, sum = 1;
    for (int k = 1; k < 60 && fabs(term) > DBL_EPSILON / 4; k++) {
        term *= ((2 * k - 1) * (2 * k - 1) - 4 * order * order) / (8 * k * x);
        sum += term;
    }
    return sum;
}

double special_log_scaled_bessel(double order, double x) {
    enum { HANKEL_FROM = 25, MOST_TERMS = 5000 };
    if (!(order >= 0 && x >= 0)) return NAN;
    if (x == 0) return order == 0 ? 0 : -INFINITY;
    if (x > HANKEL_FROM + order * order) {
        return log(hankel_series(order, x)) - 0.5 * log(x) - LOG_ROOT_TWO_PI;
    }
    /* The power series, summed outward from its largest term. */
    double quarter = x * x / 4, peak = floor((hypot(order, x) - order) / 2);
    double up = 1, down = 1, rest = 0;
    for (int k = 1; up + down > rest * DBL_EPSILON / 4; k++) {
        if (k == MOST_TERMS) return NAN;
        up *= quarter / ((peak + k) * (peak + k + order));
        down *= k > peak ? 0 : (peak - k + 1) * (peak - k + 1 + order) / quarter;
        rest += up + down;
    }
    return (2 * peak + order) * log(x / 2) - primitive_lgamma(peak + 1) -
           primitive_lgamma(peak + order + 1) + log1p(rest) - x;
}

/* K(n, x) is the integral over t > 0 of exp(-x cosh t) cosh(n t). The trapezoid rule gives orders 0
 * and 1, and the recurrence is stable upward. */
double special_bessel_k(int order, double x) {
    if (!(x > 0) || isinf(x)) return x == 0 ? INFINITY : x > 0 ? 0 : NAN;
    /* The step is 1 / sqrt(25 + 3 x), written so that no x overflows. */
    double step = 0.5 / sqrt(6.25 + 0.75 * x), lower = 0.5, upper = 0.5, term = 1;
    for (int k = 1; term > 1e-18; k++) {
        double half = sinh(k * step / 2), decay = exp(-2 * (x * half) * half);
        term = decay * (1 + 2 * half * half);
        lower += decay;
        upper += term;
    }
    for (int n = 1; n <= order || n <= -order; n++) {
        double next = lower + 2 * n / x * upper;
        lower = upper;
        upper = next;
    }
    return exp(log(lower * step) - x);
}

/* Newton's method on w + log(w / x), from the series at the branch point or the leading terms far
 * from it. */
double special_lambert(double x, bool is_lower) {
    enum { STEPS = 6 };
    double near = 2 * (M_E * x + 1), p = (is_lower ? -1 : 1) * sqrt(near);
    if (!(near >= 0) || (is_lower && x > 0)) return NAN;
    if (x == 0 || isinf(x)) return is_lower ? -INFINITY : x;
    double w = near < 0.5 ? -1 + p * (1 - p * (1.0 / 3 - p * 11 / 72))
               : is_lower ? log(-x) - log(-log(-x))
                          : log1p(x);
    for (int k = 0; k < STEPS && near > 1e-7; k++) w *= (1 + log(x / w)) / (1 + w);
    return w;
}
