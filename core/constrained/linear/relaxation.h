/* relaxation.h: the linear relaxation of the whole problem, solved a little at a time. It gives the
 * bound, and the reduced costs that guide the searches. */
#pragma once

#include "core/constrained/linear/pdhg.h"
#include "core/constrained/linear/simplex.h"
#include "core/constrained/presolve.h"

typedef struct {
    const constrained_presolve *presolve;
    /* Of the best bound. `sizes` has the sizes of the reduced costs, in increasing order. */
    double *duals, *reduced, *values, *sizes;
    struct {
        double bound, work;
        int32_t iterations;
        bool is_judged; /* it has come far enough to tell whether it guides */
        bool guides;    /* it is near enough to be used, and tells the variables apart */
        bool ended;
    } at;
    dual_simplex *simplex; /* one of the two, from the first advance until it has ended */
    pdhg_solver *pdhg;
    double *new_duals, *new_reduced;
    saved_memory memory, solver_memory;
} linear_relaxation;

/* It has ended at once if the problem is not linear. False when out of memory. Free it in any case.
 */
bool relaxation_init(linear_relaxation *r, const constrained_presolve *presolve);
/* False when out of memory. */
bool relaxation_advance(linear_relaxation *r, double work);
void relaxation_serialize(linear_relaxation *r, archive *a);
void relaxation_free(linear_relaxation *r);
