/* Distributions of one real. */
#include "core/language/library/library.h"

#include <math.h>

/* As square(y - mu) * precision, the form that optimize.h turns into sufficient statistics. */
static void normal_density(density *d, graph *g, scalar y, const scalar *p) {
    scalar square = graph_square(g, graph_subtract(g, y, p[0]));
    scalar precision = graph_inverse(g, graph_square(g, p[1]));
    density_add(d, constant(-0.5 * log(2 * M_PI)));
    density_add(d, negated(graph_log(g, p[1])));
    density_add(d, graph_scale(g, graph_multiply(g, square, precision), -0.5));
}

static scalar normal_inverse(graph *g, scalar u, const scalar *p) {
    return graph_add(g, p[0], graph_multiply(g, p[1], graph_normal_quantile(g, u)));
}

const distribution continuous_distributions[] = {
    {"normal",
     DOMAIN_REAL,
     {{"mu", DOMAIN_REAL}, {"sigma", DOMAIN_POSITIVE}},
     normal_density,
     .quantile = normal_inverse},
    {0},
};
