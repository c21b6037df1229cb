/* Distributions of one integer. */
#include "core/language/library/library.h"

static void bernoulli_logit_density(density *d, graph *g, scalar y, const scalar *p) {
    scalar sign = graph_subtract(g, constant(1), graph_scale(g, y, 2));
    density_add(d, negated(graph_softplus(g, graph_multiply(g, sign, p[0]))));
}

const distribution discrete_distributions[] = {
    {"bernoulli_logit", DOMAIN_BINARY, {{"alpha", DOMAIN_REAL}}, bernoulli_logit_density},
    {0},
};
