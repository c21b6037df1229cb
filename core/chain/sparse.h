/* sparse.h: linear systems in I - Q for large sparse chains, by multifrontal GTH elimination.
 *
 * Each front (fronts.h) is a small dense matrix. It sums its pivots' transitions and what its
 * children left on their boundaries, and dense.h eliminates its pivots. Those sums are of numbers
 * with one sign, so as in dense GTH nothing cancels. Each class is factored alone, with the
 * transitions to other classes as its exits, and a solve takes the classes in order. */
#pragma once

#include "core/chain/subchain.h"

#include <math.h>

/* The chains whose factors fill in are those that mix quickly, so iteration solves them. Each
 * method has a quick try before either gets the whole budget. After each STRETCH of steps, an
 * iteration gives up if it is on course to need too many. */
static const double QUICK_FLOPS = 1e10;
enum { QUICK_STEPS = 400, STRETCH = 16 };

/* Until an error reaches `goal`, if it goes on shrinking as in the last stretch. */
static inline double steps_to_go(double before, double now, double goal) {
    return now < before ? STRETCH * log(now / goal) / log(before / now) : INFINITY;
}

typedef struct sparse_system sparse_system;

/* The member at index `stop`, unless that is -1, exits at once. The outcome is OUTCOME_IMPRECISE if
 * the chain takes so long to exit that underflow may matter. *out must be freed in any case. */
outcome sparse_factor(const subchain *s, int32_t stop, double most_flops, double sides,
                      sparse_system **out);
/* x = (I - Q)^-1 * x: the expected total of x over the steps before the exit. */
void sparse_solve(sparse_system *y, double *x);
/* x = x * (I - Q)^-1: the expected visits to each member, which must be of one class. Even if the
 * factors are imprecise, x is largest where the chain stays longest. */
void sparse_solve_visits(sparse_system *y, double *x);
void sparse_free(sparse_system *y); /* accepts NULL */
