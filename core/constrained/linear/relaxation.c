#include "core/constrained/linear/relaxation.h"

#include "core/base/compare.h"
#include "core/constrained/linear/lagrangian.h"

#include <math.h>
#include <stdlib.h>

/* For the first-order method, which never ends by itself. */
enum { ITERATIONS_BETWEEN_BOUNDS = 16, GUIDING_ITERATIONS = 128, MOST_ITERATIONS = 20000 };
static const double LEAST_MOVE = 1e-7;

bool relaxation_init(linear_relaxation *r, const constrained_presolve *m) {
    const constrained_problem *p = m->columns.problem;
    *r = (linear_relaxation){m, .at = {.bound = -INFINITY, .ended = true}};
    if (!m->is_linear || m->floor == INFINITY) return true;
    r->at.ended = false;
    r->duals = SAVED_ARRAY(&r->memory, double, p->row_count);
    r->reduced = SAVED_ARRAY(&r->memory, double, m->length);
    r->values = SAVED_ARRAY(&r->memory, double, m->length);
    r->sizes = SAVED_ARRAY(&r->memory, double, m->length);
    return !r->memory.arena.failed;
}

static bool make_solver(linear_relaxation *r) {
    const constrained_presolve *m = r->presolve;
    const constrained_problem *p = m->columns.problem;
    r->new_duals = FIXED_ARRAY(&r->solver_memory, double, p->row_count);
    r->new_reduced = FIXED_ARRAY(&r->solver_memory, double, m->length);
    if (p->row_count > SIMPLEX_MOST_ROWS) {
        r->pdhg = pdhg_new(&m->columns, m->box_lower, m->box_upper, &r->solver_memory);
    } else {
        rng noise = rng_new(0, 0);
        r->simplex = simplex_new(&m->columns, &noise, &r->solver_memory);
        if (r->simplex) simplex_set_bounds(r->simplex, m->box_lower, m->box_upper, &(double){0});
    }
    return !r->solver_memory.arena.failed;
}

static double bound_of_new_duals(linear_relaxation *r) {
    const constrained_presolve *m = r->presolve;
    r->at.work += 2 * constrained_size(m->columns.problem);
    return lagrangian_bound(&m->columns, m->lower, m->upper, r->new_duals, r->new_reduced);
}

static void take_bound(linear_relaxation *r, const double *values) {
    size_t bytes = (size_t)r->presolve->length * sizeof(double);
    double bound = bound_of_new_duals(r);
    memcpy(r->values, values, bytes);
    if (bound < r->at.bound) return;
    r->at.bound = bound;
    memcpy(r->reduced, r->new_reduced, bytes);
    memcpy(r->duals, r->new_duals,
           (size_t)r->presolve->columns.problem->row_count * sizeof(double));
}

/* A relaxation that leaves most variables fractional, as that of a graph's edges does, says nothing
 * about them. Those that only pay for clauses do not count. */
static bool is_mostly_fractional(const linear_relaxation *r) {
    int32_t given = r->presolve->problem->variable_count, fractional = 0;
    for (int32_t j = 0; j < given; j++) {
        fractional += fabs(r->values[j] - round(r->values[j])) > 0.01;
    }
    return 2 * fractional >= given;
}

static void start_guiding(linear_relaxation *r) {
    int32_t length = r->presolve->length;
    for (int32_t j = 0; j < length; j++) r->sizes[j] = fabs(r->reduced[j]);
    r->at.is_judged = true;
    r->at.guides = !is_mostly_fractional(r);
    if (r->at.guides) qsort(r->sizes, (size_t)length, sizeof(double), compare_doubles);
}

static void advance_simplex(linear_relaxation *r, double until) {
    simplex_status status = SIMPLEX_PIVOTED;
    while (status == SIMPLEX_PIVOTED && r->at.work < until) {
        status = simplex_pivot(r->simplex, &r->at.work);
    }
    simplex_duals(r->simplex, r->new_duals);
    take_bound(r, simplex_values(r->simplex));
    r->at.ended = status != SIMPLEX_PIVOTED;
    /* The basis starts with none of the variables, and seldom sheds many again. */
    r->at.is_judged |= is_mostly_fractional(r);
    if (status == SIMPLEX_OPTIMAL) start_guiding(r);
    if (status != SIMPLEX_INFEASIBLE) return;
    simplex_ray(r->simplex, r->new_duals);
    if (bound_of_new_duals(r) > 0) r->at.bound = INFINITY;
}

static void advance_pdhg(linear_relaxation *r, double until) {
    while (!r->at.ended && r->at.work < until) {
        int32_t count = ++r->at.iterations;
        r->at.ended =
            !(pdhg_iterate(r->pdhg, &r->at.work) > LEAST_MOVE) || count == MOST_ITERATIONS;
        if (!r->at.ended && count % ITERATIONS_BETWEEN_BOUNDS != 0) continue;
        pdhg_duals(r->pdhg, r->new_duals);
        take_bound(r, pdhg_values(r->pdhg));
        if (r->at.ended || (count >= GUIDING_ITERATIONS && (count & (count - 1)) == 0)) {
            start_guiding(r);
        }
        /* The duals of an infeasible problem run off along a ray. */
        r->new_duals[0] = 0;
        if (bound_of_new_duals(r) > 0) r->at.bound = INFINITY;
    }
}

bool relaxation_advance(linear_relaxation *r, double work) {
    if (r->at.work == 0 && !make_solver(r)) return false;
    (r->simplex ? advance_simplex : advance_pdhg)(r, r->at.work + work);
    if (r->at.ended) saved_free(&r->solver_memory);
    return true;
}

void relaxation_serialize(linear_relaxation *r, archive *a) {
    ARCHIVE_VALUE(a, r->at);
    if (archive_is_restoring(a) && r->at.work > 0 && !r->at.ended)
        archive_require(a, make_solver(r));
    saved_serialize(&r->memory, a);
    saved_serialize(&r->solver_memory, a);
}

void relaxation_free(linear_relaxation *r) {
    saved_free(&r->memory);
    saved_free(&r->solver_memory);
}
