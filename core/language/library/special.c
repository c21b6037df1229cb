/* Special functions of reals. */
#include "core/language/library/library.h"

const function special_functions[] = {
    {"inv_Phi", "each(each)", .unary = graph_normal_quantile},
    {"lgamma", "each(each)", .unary = graph_lgamma},
    {0},
};
