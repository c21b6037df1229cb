/* Elementary functions of reals. */
#include "core/language/library/library.h"

const function elementary_functions[] = {
    {"abs", "int(int); each(each)", .unary = graph_abs},
    {"exp", "each(each)", .unary = graph_exp},
    {"inv", "each(each)", .unary = graph_inverse},
    {"inv_logit", "each(each)", .unary = graph_inv_logit},
    {"log", "each(each)", .unary = graph_log},
    {"log1p", "each(each)", .unary = graph_log1p},
    {"log1p_exp", "each(each)", .unary = graph_softplus},
    {"sqrt", "each(each)", .unary = graph_sqrt},
    {"square", "each(each)", .unary = graph_square},
    {0},
};
