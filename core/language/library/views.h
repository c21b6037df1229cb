/* views.h: views and checks of containers that several tables share. */
#pragma once

#include "core/language/library/call.h"

/* With elements not yet set. */
value matrix_new(call *c, int32_t rows, int32_t columns);
value matrix_identity(call *c, int32_t size);
/* A vector as one column, a row vector as one row, and a list of either as one row each. */
value as_matrix(const value *v);
/* The elements of a matrix, shared, as the vector, row vector or matrix that the call returns. */
value as_result(call *c, const value *matrix);
static inline scalar *matrix_row(const value *matrix, int64_t row) {
    return matrix->at + row * matrix->shape.dims[1];
}

/* Of `vectors`: how many there are, how long each is, and number k. One alone stands for any k. */
static inline int32_t vectors_count(const value *v) {
    return v->type.arrays ? v->shape.dims[0] : 1;
}
static inline int32_t vectors_length(const value *v) {
    return v->shape.dims[v->shape.rank - 1];
}
static inline const scalar *vectors_at(const value *v, int64_t k) {
    return v->at + (v->type.arrays ? k * vectors_length(v) : 0);
}

/* Argument `index`, which must be from `least` to `most`. */
int32_t call_integer_within(call *c, int index, const char *what, int64_t least, int64_t most);
/* Returns its size. */
int32_t require_square(call *c, const value *matrix);
/* Equal but for rounding, by Stan's tolerance. */
void require_close(call *c, const char *what, scalar x, scalar wanted, const char *demand);
void require_simplex(call *c, const scalar *x, int64_t count);

/* -INFINITY for no terms. */
scalar log_sum_exp_of(graph *g, const scalar *x, int64_t count);
