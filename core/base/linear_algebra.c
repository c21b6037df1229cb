/* LAPACK counts by columns, so our lower triangle is its upper one, and its columns are our rows.
 */
#include "core/base/linear_algebra.h"

#include "core/base/lapack.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool is_finite(int n, const double *matrix) {
    bool finite = true;
    for (int i = 0; i < n; i++) {
        for (int j = 0; j <= i; j++)
            finite &= isfinite(matrix[(size_t)i * (size_t)n + (size_t)j]) != 0;
    }
    return finite;
}

bool cholesky_factor(int n, double *matrix) {
    if (n == 0) return true;
    if (!is_finite(n, matrix)) return false;
    if (lapack()->LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', n, matrix, n) != 0) return false;
    for (int i = 0; i < n; i++) {
        memset(matrix_row(matrix, i, n) + i + 1, 0, (size_t)(n - i - 1) * sizeof *matrix);
    }
    return true;
}

static void solve(int n, const double *lower, CBLAS_TRANSPOSE how, double *v) {
    if (n > 0)
        lapack()->cblas_dtrsv(CblasRowMajor, CblasLower, how, CblasNonUnit, n, lower, n, v, 1);
}

void solve_lower(int n, const double *lower, double *v) {
    solve(n, lower, CblasNoTrans, v);
}

void solve_lower_transposed(int n, const double *lower, double *v) {
    solve(n, lower, CblasTrans, v);
}

bool symmetric_eigen(int n, double *matrix, double *values) {
    if (n == 0) return true;
    double *work = malloc(3 * (size_t)n * sizeof *work);
    bool solved = work && is_finite(n, matrix) &&
                  lapack()->LAPACKE_dsyev_work(LAPACK_COL_MAJOR, 'V', 'U', n, matrix, n, values,
                                               work, 3 * n) == 0;
    free(work);
    return solved;
}
