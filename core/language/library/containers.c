/* Functions that make, measure, cut and add up containers. */
#include "core/language/library/library.h"

static value sum(call *c) {
    return call_scalar(c, graph_sum(c->g, c->arguments[0].at, c->arguments[0].count));
}

static value rep_vector(call *c) {
    value repeated = call_list(c, call_integer(c, 1));
    for (int64_t k = 0; k < repeated.count; k++) repeated.at[k] = c->arguments[0].at[0];
    return repeated;
}

const function container_functions[] = {
    {"rep_vector", "vector(real, int)", rep_vector},
    {"sum", "int(int[]); real(list); real(matrix)", sum},
    {0},
};
