#include "core/language/graph/primitive.h"

#include "core/language/graph/normal_quantile.h"

#include <math.h>

double log_gamma(double x) {
    int sign = 0;
    return lgamma_r(x, &sign);
}

double digamma(double x) {
    if (x <= 0) return x == floor(x) ? NAN : digamma(1 - x) - M_PI / tan(M_PI * x);
    double shifted = 0;
    while (x < 10) shifted -= 1 / x++;
    double s = 1 / (x * x);
    double tail = 1.0 / 240 - s * (1.0 / 132 - s * (691.0 / 32760 - s / 12));
    return shifted + log(x) - 0.5 / x -
           s * (1.0 / 12 - s * (1.0 / 120 - s * (1.0 / 252 - s * tail)));
}

const quantile_ratio quantile_central = {
    {2.5090809287301226727e3, 3.3430575583588128105e4, 6.7265770927008700853e4,
     4.5921953931549871457e4, 1.3731693765509461125e4, 1.9715909503065514427e3,
     1.3314166789178437745e2, 3.3871328727963666080},
    {5.2264952788528545610e3, 2.8729085735721942674e4, 3.9307895800092710610e4,
     2.1213794301586595867e4, 5.3941960214247511077e3, 6.8718700749205790830e2,
     4.2313330701600911252e1, 1}};
const quantile_ratio quantile_near = {
    {7.74545014278341407640e-4, 2.27238449892691845833e-2, 2.41780725177450611770e-1,
     1.27045825245236838258, 3.64784832476320460504, 5.76949722146069140550, 4.63033784615654529590,
     1.42343711074968357734},
    {1.05075007164441684324e-9, 5.47593808499534494600e-4, 1.51986665636164571966e-2,
     1.48103976427480074590e-1, 6.89767334985100004550e-1, 1.67638483018380384940,
     2.05319162663775882187, 1}};
const quantile_ratio quantile_far = {
    {2.01033439929228813265e-7, 2.71155556874348757815e-5, 1.24266094738807843860e-3,
     2.65321895265761230930e-2, 2.96560571828504891230e-1, 1.78482653991729133580,
     5.46378491116411436990, 6.65790464350110377720},
    {2.04426310338993978564e-15, 1.42151175831644588870e-7, 1.84631831751005468180e-5,
     7.86869131145613259100e-4, 1.48753612908506148525e-2, 1.36929880922735805310e-1,
     5.99832206555887937690e-1, 1}};

static double ratio_at(const quantile_ratio ratio, double x) {
    double above = 0, below = 0;
    for (int k = 0; k < QUANTILE_TERMS; k++) {
        above = above * x + ratio[0][k];
        below = below * x + ratio[1][k];
    }
    return above / below;
}

double normal_quantile(double p) {
    double q = p - 0.5;
    if (fabs(q) <= QUANTILE_CENTRE) return q * ratio_at(quantile_central, 0.180625 - q * q);
    if (p == 0 || p == 1) return q * INFINITY;
    double r = sqrt(-log(q < 0 ? p : 1 - p));
    return copysign(r <= 5 ? ratio_at(quantile_near, r - 1.6) : ratio_at(quantile_far, r - 5), q);
}

#define PRIMITIVE(name)                                                               \
    static double evaluate_##name(const double *x, double *d __attribute__((unused)), \
                                  unsigned wanted __attribute__((unused)))

PRIMITIVE(multiply) {
    d[0] = x[1];
    d[1] = x[0];
    return x[0] * x[1];
}

PRIMITIVE(divide) {
    double quotient = x[0] / x[1];
    d[0] = 1 / x[1];
    d[1] = -quotient * d[0];
    return quotient;
}

PRIMITIVE(square) {
    d[0] = 2 * x[0];
    return x[0] * x[0];
}

PRIMITIVE(inverse) {
    double inverse = 1 / x[0];
    d[0] = -inverse * inverse;
    return inverse;
}

PRIMITIVE(sqrt) {
    double root = sqrt(x[0]);
    d[0] = 0.5 / root;
    return root;
}

PRIMITIVE(exp) {
    return d[0] = exp(x[0]);
}

PRIMITIVE(log) {
    d[0] = 1 / x[0];
    return log(x[0]);
}

PRIMITIVE(log1p) {
    d[0] = 1 / (1 + x[0]);
    return log1p(x[0]);
}

PRIMITIVE(softplus) {
    double small = exp(-fabs(x[0]));
    d[0] = (x[0] > 0 ? 1 : small) / (1 + small);
    return (x[0] > 0 ? x[0] : 0) + log1p(small);
}

PRIMITIVE(inv_logit) {
    double small = exp(-fabs(x[0])), larger = 1 / (1 + small);
    d[0] = small * larger * larger;
    return x[0] > 0 ? larger : small * larger;
}

/* log(1 + small) is quicker than log1p, and its error of 1e-16 matters only beside a term of 0. */
PRIMITIVE(log_sum_exp) {
    int high = x[1] > x[0];
    double small = x[0] == x[1] ? 1 : exp(-fabs(x[0] - x[1]));
    double share = 1 / (1 + small);
    d[high] = share;
    d[!high] = small * share;
    return x[high] + (x[high] == 0 ? log1p(small) : log(1 + small));
}

PRIMITIVE(abs) {
    d[0] = (x[0] > 0) - (x[0] < 0);
    return fabs(x[0]);
}

PRIMITIVE(lgamma) {
    if (wanted) d[0] = digamma(x[0]);
    return log_gamma(x[0]);
}

PRIMITIVE(normal_quantile) {
    double z = normal_quantile(x[0]);
    if (wanted) d[0] = sqrt(2 * M_PI) * exp(0.5 * z * z);
    return z;
}

PRIMITIVE(less) {
    return x[0] < x[1];
}

PRIMITIVE(less_equal) {
    return x[0] <= x[1];
}

PRIMITIVE(equal) {
    return x[0] == x[1];
}

PRIMITIVE(select) {
    d[0] = 0;
    d[1] = x[0] != 0;
    d[2] = x[0] == 0;
    return x[0] != 0 ? x[1] : x[2];
}

const primitive core_primitives[OP_CORE_COUNT] = {
    [OP_MULTIPLY] = {2, evaluate_multiply},
    [OP_DIVIDE] = {2, evaluate_divide},
    [OP_SQUARE] = {1, evaluate_square},
    [OP_INVERSE] = {1, evaluate_inverse},
    [OP_SQRT] = {1, evaluate_sqrt},
    [OP_EXP] = {1, evaluate_exp},
    [OP_LOG] = {1, evaluate_log},
    [OP_LOG1P] = {1, evaluate_log1p},
    [OP_SOFTPLUS] = {1, evaluate_softplus},
    [OP_INV_LOGIT] = {1, evaluate_inv_logit},
    [OP_LOG_SUM_EXP] = {2, evaluate_log_sum_exp},
    [OP_ABS] = {1, evaluate_abs},
    [OP_LGAMMA] = {1, evaluate_lgamma},
    [OP_NORMAL_QUANTILE] = {1, evaluate_normal_quantile},
    [OP_LESS] = {2, evaluate_less, .flat = true},
    [OP_LESS_EQUAL] = {2, evaluate_less_equal, .flat = true},
    [OP_EQUAL] = {2, evaluate_equal, .flat = true},
    [OP_SELECT] = {3, evaluate_select},
};
