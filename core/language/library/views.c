#include "core/language/library/views.h"

#include "core/language/library/library.h"
#include "core/language/library/notation.h"

value matrix_new(call *c, int32_t rows, int32_t columns) {
    return value_new(c->memory, type_of(BASE_MATRIX, 0), (shape){2, {rows, columns}});
}

value matrix_identity(call *c, int32_t size) {
    value m = matrix_new(c, size, size);
    for (int64_t k = 0; k < m.count; k++) m.at[k] = constant(k % (size + 1) == 0);
    return m;
}

value as_matrix(const value *v) {
    shape s = v->shape.rank == 2 ? v->shape : (shape){2, {value_rows(v), value_columns(v)}};
    return (value){type_of(BASE_MATRIX, 0), s, v->count, v->at};
}

value as_result(call *c, const value *matrix) {
    int rank = type_rank(c->result);
    shape s = rank == 2 ? matrix->shape : (shape){rank, {(int32_t)matrix->count}};
    return (value){c->result, s, matrix->count, matrix->at};
}

int32_t call_integer_within(call *c, int index, const char *what, int64_t least, int64_t most) {
    int32_t n = call_integer(c, index);
    if (n < least && most == INT32_MAX) {
        call_fail(c, "%s is %d, but must be at least %lld", what, n, (long long)least);
    }
    if (n < least || n > most) {
        call_fail(c, "%s is %d, but must be from %lld to %lld", what, n, (long long)least,
                  (long long)most);
    }
    return n;
}

int32_t require_square(call *c, const value *matrix) {
    if (value_rows(matrix) != value_columns(matrix)) {
        call_fail(c, "the matrix is %s, but must be square", name_of_shape(&matrix->shape).text);
    }
    return value_rows(matrix);
}

void require_close(call *c, const char *what, scalar x, scalar wanted, const char *demand) {
    graph *g = c->g;
    if (same_scalar(x, wanted)) return;
    scalar tolerance = SCALE(1e-8, graph_max(g, ONE, ABS(wanted)));
    call_require(c, AT_MOST(ABS(SUB(x, wanted)), tolerance), what, x, demand);
}

void require_simplex(call *c, const scalar *x, int64_t count) {
    escape_count(c->g->escape, count);
    for (int64_t k = 0; k < count; k++) {
        call_require_domain(c, "an element of the simplex", x[k], DOMAIN_NONNEGATIVE);
    }
    require_close(c, "the sum of the simplex", graph_sum(c->g, x, count), ONE, "1");
}
