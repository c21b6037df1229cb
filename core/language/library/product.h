/* product.h: products and transposes of matrices and vectors, for the rows that build on them. */
#pragma once

#include "core/language/library/call.h"

/* `result` is real, vector, row_vector or matrix, as suits the factors. Checks their sizes. */
value matrix_product(call *c, const value *a, const value *b, type result);
value matrix_transpose(call *c, const value *v);
