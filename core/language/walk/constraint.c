/* The bounds of a declaration, and the check that a value meets its constraint. */
#include "core/language/ceilings.h"
#include "core/language/walk/walking.h"

#include <math.h>
#include <stdio.h>

/* As Stan's, for sums and lengths that should be 1. */
static const double TOLERANCE = 1e-8;

element_name name_of_element(const char *name, const shape *s, int rank, int64_t index) {
    int32_t indexes[MAX_RANK];
    for (int axis = rank - 1; axis >= 0; axis--) {
        indexes[axis] = (int32_t)(index % s->dims[axis]) + 1;
        index /= s->dims[axis];
    }
    element_name n;
    int used = snprintf(n.text, sizeof n.text, "%.*s", MAX_NAME_BYTES, name);
    for (int axis = 0; axis < rank; axis++) {
        used += snprintf(n.text + used, sizeof n.text - used, "%c%d%s", axis ? ',' : '[',
                         indexes[axis], axis == rank - 1 ? "]" : "");
    }
    return n;
}

bounds walk_bounds(walker *w, const declaration *d, const shape *s) {
    bounds b = {0};
    for (int which = 0; which < BOUND_COUNT; which++) {
        if (!d->bounds[which]) continue;
        const value *v = &b.values[which];
        b.values[which] = walk_value(w, d->bounds[which]);
        for (int axis = 0; axis < v->shape.rank; axis++) {
            if (v->shape.dims[axis] == s->dims[s->rank - v->shape.rank + axis]) continue;
            escape_invalid(w->escape, d->bounds[which]->at,
                           "this bound has size %s, but '%s' has size %s",
                           name_of_shape(&v->shape).text, d->name, name_of_shape(s).text);
        }
    }
    w->escape->at = d->at;
    return b;
}

scalar bound_at(const bounds *b, int which, int64_t index) {
    static const double ABSENT[BOUND_COUNT] = {-INFINITY, INFINITY, 0, 1};
    const value *v = &b->values[which];
    return v->count == 0 ? constant(ABSENT[which]) : v->at[v->count == 1 ? 0 : index % v->count];
}

int64_t part_count(const value *v) {
    shape arrays = v->shape;
    arrays.rank = v->type.arrays;
    return shape_count(&arrays);
}

value part_of(const value *v, int64_t index) {
    value part = *v;
    while (part.type.arrays) part = value_element(&part, 0);
    part.at += index * part.count;
    return part;
}

value cholesky_factor_of(walker *w, const char *name, const value *matrix) {
    builtin b;
    call c = {w->g, w->memory, name, matrix, 1, matrix->type};
    if (!library_find("cholesky_decompose", &b)) call_fail(&c, "this type is not supported");
    return builtin_call(&b, &c, false);
}

static void check_bounds(walker *w, const declaration *d, const value *v) {
    graph *g = w->g;
    bounds b = walk_bounds(w, d, &v->shape);
    for (int which = BOUND_LOWER; which <= BOUND_UPPER; which++) {
        for (int64_t k = 0; d->bounds[which] && k < v->count; k++) {
            scalar x = v->at[k], bound = bound_at(&b, which, k);
            bool lower = which == BOUND_LOWER;
            if (graph_require(g, graph_less_equal(g, lower ? bound : x, lower ? x : bound)))
                continue;
            escape_raise(w->escape, FAULT_INVALID,
                         d->block == BLOCK_DATA ? "invalid_data" : "invalid_program",
                         "%s is %.15g, but must be at %s %.15g",
                         name_of_element(d->name, &v->shape, v->shape.rank, k).text,
                         graph_value(g, x), lower ? "least" : "most", graph_value(g, bound));
        }
    }
}

static void require_near(call *c, const char *what, scalar x, double wanted) {
    scalar error = graph_abs(c->g, graph_subtract(c->g, x, constant(wanted)));
    call_require(c, graph_less_equal(c->g, error, constant(TOLERANCE)), what, x,
                 wanted ? "1" : "0");
}

static void check_vector(call *c, constraint_kind kind, const value *v) {
    graph *g = c->g;
    const scalar *x = v->at;
    for (int64_t k = 0; k < v->count; k++) {
        if (kind == CONSTRAINT_SIMPLEX || (kind == CONSTRAINT_POSITIVE_ORDERED && k == 0)) {
            call_require_domain(c, "an element", x[k], DOMAIN_NONNEGATIVE);
        }
        if ((kind == CONSTRAINT_ORDERED || kind == CONSTRAINT_POSITIVE_ORDERED) && k > 0) {
            call_require(c, graph_less(g, x[k - 1], x[k]), "an element", x[k],
                         "above the one before it");
        }
    }
    if (kind == CONSTRAINT_SIMPLEX || kind == CONSTRAINT_SUM_TO_ZERO) {
        require_near(c, "the sum", graph_sum(g, x, v->count), kind == CONSTRAINT_SIMPLEX);
    } else if (kind == CONSTRAINT_UNIT_VECTOR) {
        require_near(c, "the squared length", graph_dot(g, x, 1, x, 1, v->count), 1);
    }
}

static void check_matrix(walker *w, call *c, constraint_kind kind, const value *m) {
    int64_t rows = value_rows(m), columns = value_columns(m);
    bool factor = kind == CONSTRAINT_CHOLESKY_CORR || kind == CONSTRAINT_CHOLESKY_COV;
    if (!factor) cholesky_factor_of(w, c->name, m);
    for (int64_t i = 0; i < rows && i < columns; i++) {
        const scalar *row = m->at + i * columns;
        if (kind == CONSTRAINT_CORR_MATRIX)
            require_near(c, "an element of the diagonal", row[i], 1);
        if (!factor) continue;
        call_require_domain(c, "an element of the diagonal", row[i], DOMAIN_POSITIVE);
        for (int64_t j = i + 1; j < columns; j++)
            require_near(c, "an element above the diagonal", row[j], 0);
        if (kind == CONSTRAINT_CHOLESKY_CORR) {
            require_near(c, "the squared length of a row", graph_dot(c->g, row, 1, row, 1, i + 1),
                         1);
        }
    }
}

void check_constraint(walker *w, const declaration *d, const value *v) {
    w->escape->at = d->at;
    if (d->constraint == CONSTRAINT_BOUNDS) {
        check_bounds(w, d, v);
        return;
    }
    for (int64_t k = 0; v->count && k < part_count(v); k++) {
        value part = part_of(v, k);
        element_name name = name_of_element(d->name, &v->shape, v->type.arrays, k);
        call c = walker_call(w, name.text);
        if (part.type.base == BASE_MATRIX) {
            check_matrix(w, &c, d->constraint, &part);
        } else {
            check_vector(&c, d->constraint, &part);
        }
    }
}
