/* call.h: values, and what a built-in function gets to work with. */
#pragma once

#include "core/language/data.h"
#include "core/language/graph/algebra.h"
#include "core/language/type.h"

/* The shape has type_rank(type) sizes: the arrays', then a vector's size or a matrix's rows and
 * columns. The last index runs fastest, so a matrix lies row by row. An integer is a scalar like
 * any other, and may depend on parameters. Values share elements: only write to one that you
 * made. */
typedef struct {
    type type;
    shape shape;
    int64_t count;
    scalar *at;
} value;

/* A value whose elements are not yet set. Escapes if it is too large. */
value value_new(scratch *memory, type t, shape s);
/* Element or row `index`, from 0, along the first axis. It shares the elements. */
value value_element(const value *v, int64_t index);
/* Element k of a container, or a scalar's one element whatever k is. */
static inline scalar value_broadcast(const value *v, int64_t k) {
    return v->at[v->shape.rank ? k : 0];
}
/* Of a matrix, a vector (one column) or a row vector (one row). */
static inline int32_t value_rows(const value *v) {
    return v->type.base == BASE_ROW_VECTOR ? 1 : v->shape.dims[v->type.arrays];
}
static inline int32_t value_columns(const value *v) {
    return v->type.base == BASE_VECTOR ? 1 : v->shape.dims[v->shape.rank - 1];
}
bool same_shape(const shape *a, const shape *b);

typedef struct {
    char text[104];
} shape_name;

/* "3 x 2"; "a single number" for rank 0. */
shape_name name_of_shape(const shape *s);

typedef struct {
    graph *g;
    scratch *memory; /* for the result and for temporaries; never give it back */
    const char *name;
    const value *arguments; /* their types match one of the function's signatures */
    int count;
    type result; /* by that signature */
} call;

/* The result, with elements not yet set. Each counts as a step; count any work beyond that with
 * escape_count(c->g->escape, steps). */
value call_result(call *c, shape s);
/* A scalar result; a vector, row vector or array of this size; and a matrix, or whichever vector
 * the result's type says, with so many rows and columns. */
value call_scalar(call *c, scalar x);
value call_list(call *c, int64_t size);
value call_matrix(call *c, int64_t rows, int64_t columns);

/* Argument `index`, an integer that shapes the result, such as a size. If it depends on a
 * parameter, the program is not compiled, and this is called again with its value known. */
int32_t call_integer(call *c, int index);
/* The same for any scalar. */
double call_known(call *c, scalar x);

/* Rejects. The message gets the function's name and place. */
PRINTF_LIKE(2) _Noreturn void call_fail(call *c, const char *format, ...);
/* Rejects unless the condition holds: call_require(c, holds, "the scale", x, "positive") may say
 * "normal: the scale is -1, but must be positive". */
void call_require(call *c, scalar condition, const char *what, scalar x, const char *demand);
/* Rejects unless the two sizes are equal: "sizes do not match: 3 columns, but 4 rows". */
void call_match(call *c, int64_t a, const char *a_counts, int64_t b, const char *b_counts);
/* The one size of all arguments that are not scalars, which must agree; -1 if all are scalars. */
int64_t call_common_size(call *c);

/* Escapes, so that the program is walked at each evaluation instead of being compiled. */
_Noreturn void escape_to_interpreter(escape *e);
bool fault_wants_interpreter(const fault *f);
