/* special.h: the special functions that distributions build on. */
#pragma once

#include "core/language/graph/algebra.h"

scalar graph_log_normal_cdf(graph *g, scalar z);
/* lgamma(x + n) - lgamma(x), which stays accurate however large x is. */
scalar graph_log_rising(graph *g, scalar x, scalar n);
scalar graph_lbeta(graph *g, scalar a, scalar b);
scalar graph_lchoose(graph *g, scalar n, scalar k);
scalar graph_log_factorial(graph *g, scalar n);
/* The multivariate lgamma. */
scalar graph_lmgamma(graph *g, int32_t dimension, scalar x);
/* log I(order, x) - x. */
scalar graph_log_scaled_bessel(graph *g, scalar order, scalar x);

/* The laws of numerics/law.h: the log odds of a CDF at t, and t for given odds. The shapes
 * follow. */
typedef struct {
    primitive odds, inverse;
} law_primitives;

extern const law_primitives standard_gamma, standard_beta, standard_student, standard_skew_normal,
    standard_exp_mod_normal, standard_von_mises;
