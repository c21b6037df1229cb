#include "core/language/library/call.h"

#include "core/language/ceilings.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

value value_new(scratch *memory, type t, shape s) {
    /* Sizes of 0 are left out, so that no product of some of the sizes can overflow either. */
    double bound = 1;
    for (int axis = 0; axis < s.rank; axis++) bound *= s.dims[axis] ? s.dims[axis] : 1;
    int64_t count = bound > MAX_VALUE_BYTES ? MAX_VALUE_BYTES : shape_count(&s);
    value v = {t, s, count, SCRATCH_ARRAY(memory, scalar, count)};
    escape_count(memory->escape, count);
    return v;
}

value value_element(const value *v, int64_t index) {
    value part = {.type = v->type, .shape.rank = v->shape.rank - 1};
    if (part.type.arrays) {
        part.type.arrays--;
    } else {
        part.type.base = v->type.base == BASE_MATRIX ? BASE_ROW_VECTOR : BASE_REAL;
    }
    for (int axis = 0; axis < part.shape.rank; axis++)
        part.shape.dims[axis] = v->shape.dims[axis + 1];
    part.count = shape_count(&part.shape);
    part.at = v->at + index * part.count;
    return part;
}

bool same_shape(const shape *a, const shape *b) {
    return a->rank == b->rank && memcmp(a->dims, b->dims, a->rank * sizeof *a->dims) == 0;
}

shape_name name_of_shape(const shape *s) {
    shape_name name = {"a single number"};
    for (int axis = 0, used = 0; axis < s->rank; axis++) {
        used += snprintf(name.text + used, sizeof name.text - used, "%s%d", axis ? " x " : "",
                         s->dims[axis]);
    }
    return name;
}

value call_result(call *c, shape s) {
    for (int axis = 0; axis < s.rank; axis++) {
        if (s.dims[axis] < 0) call_fail(c, "a size is %d, but must not be negative", s.dims[axis]);
    }
    return value_new(c->memory, c->result, s);
}

value call_scalar(call *c, scalar x) {
    value v = call_result(c, (shape){0});
    v.at[0] = x;
    return v;
}

static int32_t clamped(int64_t size) {
    return size > INT32_MAX ? INT32_MAX : size < INT32_MIN ? INT32_MIN : (int32_t)size;
}

value call_list(call *c, int64_t size) {
    return call_result(c, (shape){1, {clamped(size)}});
}

value call_matrix(call *c, int64_t rows, int64_t columns) {
    if (c->result.base == BASE_VECTOR) return call_list(c, rows);
    if (c->result.base == BASE_ROW_VECTOR) return call_list(c, columns);
    if (type_is_scalar(c->result)) return call_result(c, (shape){0});
    return call_result(c, (shape){2, {clamped(rows), clamped(columns)}});
}

static const char *const WANTS_INTERPRETER = "wants_interpreter";

void escape_to_interpreter(escape *e) {
    escape_raise(e, FAULT_INVALID, WANTS_INTERPRETER, "this depends on a parameter");
}

bool fault_wants_interpreter(const fault *f) {
    return f->code == WANTS_INTERPRETER;
}

double call_known(call *c, scalar x) {
    if (!graph_knows(c->g, x)) escape_to_interpreter(c->g->escape);
    return graph_value(c->g, x);
}

int32_t call_integer(call *c, int index) {
    double x = call_known(c, c->arguments[index].at[0]);
    if (!(fabs(x) <= INT32_MAX)) call_fail(c, "argument %d is not set, or too large", index + 1);
    return (int32_t)x;
}

void call_fail(call *c, const char *format, ...) {
    char cause[320];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    escape_invalid(c->g->escape, c->g->escape->at, "%s: %s", c->name, cause);
}

void call_require(call *c, scalar condition, const char *what, scalar x, const char *demand) {
    if (graph_require(c->g, condition)) return;
    if (!graph_knows(c->g, x)) call_fail(c, "%s must be %s", what, demand);
    call_fail(c, "%s is %.10g, but must be %s", what, graph_value(c->g, x), demand);
}

void call_match(call *c, int64_t a, const char *a_counts, int64_t b, const char *b_counts) {
    if (a == b) return;
    call_fail(c, "sizes do not match: %lld %s, but %lld %s", (long long)a, a_counts, (long long)b,
              b_counts);
}

int64_t call_common_size(call *c) {
    int first = -1;
    for (int k = 0; k < c->count; k++) {
        const value *v = &c->arguments[k];
        if (v->shape.rank == 0) continue;
        if (first < 0) first = k;
        if (!same_shape(&v->shape, &c->arguments[first].shape)) {
            call_fail(c, "sizes do not match: argument %d has size %s, but argument %d has size %s",
                      first + 1, name_of_shape(&c->arguments[first].shape).text, k + 1,
                      name_of_shape(&v->shape).text);
        }
    }
    return first < 0 ? -1 : c->arguments[first].count;
}
