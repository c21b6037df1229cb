/* Linear algebra. */
#include "core/language/library/library.h"

static value dot_product(call *c) {
    const value *a = &c->arguments[0], *b = &c->arguments[1];
    return call_scalar(c, graph_dot(c->g, a->at, 1, b->at, 1, call_common_size(c)));
}

const function matrix_functions[] = {
    {"dot_product", "real(line, line); real(real[], real[])", dot_product},
    {0},
};
