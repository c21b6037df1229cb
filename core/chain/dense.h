/* dense.h: dense linear algebra for chains, in BLAS calls of a few milliseconds each. A function
 * returns false if the run ended first.
 *
 * GTH elimination (Grassmann, Taksar and Heyman, 1985) is Gaussian elimination of I - Q, where Q is
 * the transition matrix on a subset of the states. It computes each pivot as
 *
 *     1 - Q_kk = exit_k + sum over j > k of Q_kj
 *
 * where exit_k is the probability of leaving the subset. Nothing cancels, so every entry of a
 * solution has a small relative error. Ours is blocked, so that most of the work is in dgemm. */
#pragma once

#include "core/base/run.h"

#include <stddef.h>

/* A block of a row-major matrix. */
typedef struct {
    double *at;
    int rows, columns, stride;
} dense_block;

static inline dense_block block_of(double *values, int rows, int columns) {
    return (dense_block){values, rows, columns, columns};
}
static inline double *block_row(dense_block b, int row) {
    return b.at + (size_t)row * (size_t)b.stride;
}
static inline dense_block block_part(dense_block b, int row, int column, int rows, int columns) {
    return (dense_block){block_row(b, row) + column, rows, columns, b.stride};
}

/* c = scale * a * b + keep * c, on the run's threads. The result does not depend on their number.
 */
bool dense_multiply(run *r, double scale, dense_block a, dense_block b, double keep, dense_block c);
/* out = a * b, for stochastic matrices. Rows are renormalised, since each squaring would double the
 * rounding error in their sums. */
bool dense_multiply_stochastic(run *r, dense_block a, dense_block b, dense_block out);

/* A pivot below this has underflowed, or its state has no way out. It is raised to this. */
static const double GTH_LEAST_PIVOT = 1e-290;
/* So a longer mean time is meaningless. */
static const double GTH_LONGEST_TIME = 1e287;

/* `square` holds -Q, with any diagonal, and `exits` the probability that each state leaves the
 * subset. The first `pivots` rows and columns become those of L and U, where U has a unit diagonal.
 * The rest of both then describe the chain as seen on the other states alone. */
bool dense_gth_eliminate(run *r, dense_block square, int pivots, double *exits);
static inline bool dense_gth_factor(run *r, dense_block square, double *exits) {
    return dense_gth_eliminate(r, square, square.rows, exits);
}
/* sides = (I - Q)^-1 * sides */
bool dense_gth_solve(run *r, dense_block factors, dense_block sides);
/* The stationary distribution, from the factors of an irreducible chain. `work` has one entry for
 * each state. False if the answer depends on probabilities that underflowed. */
bool dense_gth_stationary(dense_block factors, long double *work, double *pi);

static inline double dense_gth_flops(double states, double sides) {
    return states * states * (2 * states / 3 + 2 * sides);
}
