/* gamma.h: relatives of the gamma, normal and Bessel functions, on doubles. Most are logarithms,
 * which keep their digits far into the tails. Each gives NAN outside its domain. */
#pragma once

#include <math.h>

#define LOG_ROOT_TWO_PI 0.91893853320467274178

static inline double softplus(double x) {
    return (x > 0 ? x : 0) + log1p(exp(-fabs(x)));
}
static inline double log1m_exp(double x) {
    return x > -M_LN2 ? log(-expm1(x)) : log1p(-exp(x));
}

/* From here on, lgamma(x) is (x - 1/2) log x - x + log sqrt(2 pi) + stirling_error(x). */
enum { STIRLING_FROM = 10 };
double stirling_error(double x);

/* lgamma(x + n) - lgamma(x), and its derivative in x, which do not cancel when x is large. */
double log_rising(double x, double n);
double log_rising_slope(double x, double n);
double log_beta(double a, double b);
double trigamma(double x);
double tetragamma(double x);

/* log Phi(z). Writes its derivative unless `slope` is NULL. */
double log_normal_cdf(double z, double *slope);
/* log Phi(t - rate) + rate (rate / 2 - t), whose terms cancel when the rate is large. Writes the
 * slope of the first. */
double log_tilted_normal_cdf(double t, double rate, double *slope);
/* log I(order, x) - x, of the modified Bessel function of the first kind. */
double log_scaled_bessel(double order, double x);
