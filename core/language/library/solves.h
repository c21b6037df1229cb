/* solves.h: Cholesky factors and triangular solves, for the rows that build on them. */
#pragma once

#include "core/language/library/call.h"

/* Rejects a matrix that is not symmetric and positive definite. */
value matrix_cholesky(call *c, const value *matrix);
/* For each row b of `rows`, the row x with L x = b; or with L' x = b. They read only the lower
 * triangle. */
value solve_lower_rows(call *c, const value *lower, const value *rows);
value solve_upper_rows(call *c, const value *lower, const value *rows);
/* The sum of the logarithms of the diagonal: half the log determinant of L L'. */
scalar log_diagonal(graph *g, const value *lower);
/* M M', exactly symmetric. */
value matrix_times_transpose(call *c, const value *matrix);
void require_symmetric(call *c, const value *matrix);
