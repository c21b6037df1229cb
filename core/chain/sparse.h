/* sparse.h: systems in I - Q for large sparse chains, by SuiteSparse's KLU, loaded on first use.
 *
 * A small residual proves nothing where a chain is slow to leave, so two things are checked: that
 * it leaves well within 1 / rounding steps, and that refinement, with residuals summed flow by flow
 * in long double, converges. A system that fails either is OUTCOME_IMPRECISE. */
#pragma once

#include "core/chain/subchain.h"

typedef struct sparse_system sparse_system;

/* The member at `stop`, unless that is -1, leaves at once. *out is set, and to be freed, also when
 * the outcome is OUTCOME_IMPRECISE; otherwise it may be NULL. */
outcome sparse_factor(const subchain *s, int32_t stop, double sides, sparse_system **out);
/* x = (I - Q)^-1 * side: what a chain gathers before it leaves. */
outcome sparse_solve(sparse_system *y, const double *side, double *x);
/* x = side * (I - Q)^-1: its visits to each member. Even if this is imprecise, x is largest where
 * the chain is held the longest. */
outcome sparse_solve_visits(sparse_system *y, const double *side, double *x);
void sparse_free(sparse_system *y); /* accepts NULL */
