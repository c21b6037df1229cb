#include "core/language/library/numerics/dense.h"

#include "core/base/lapack.h"
#include "core/base/linear_algebra.h"

#include <math.h>
#include <string.h>

/* LAPACK is column-major, so it sees each matrix transposed: our lower triangle is its upper. */

static void fill(double *x, int64_t count, double number) {
    for (int64_t k = 0; k < count; k++) x[k] = number;
}

static void add_to(double *sums, const double *terms, int64_t count) {
    for (int64_t k = 0; k < count; k++) sums[k] += terms[k];
}

static bool all_finite(const double *x, int64_t count) {
    bool finite = true;
    for (int64_t k = 0; k < count; k++) finite &= isfinite(x[k]) != 0;
    return finite;
}

static void unpack(int64_t n, const double *triangle, double *matrix) {
    for (int64_t i = 0; i < n; i++) {
        memcpy(matrix + i * n, triangle + triangle_size(i), (i + 1) * sizeof *matrix);
        fill(matrix + i * n + i + 1, n - i - 1, 0);
    }
}

/* Adds a full matrix's adjoint to that of a packed symmetric one, counting both mirror images. */
static void add_folded(int64_t n, const double *matrix, double *triangle) {
    for (int64_t i = 0; i < n; i++) {
        for (int64_t j = 0; j < i; j++) *triangle++ += matrix[i * n + j] + matrix[j * n + i];
        *triangle++ += matrix[i * n + i];
    }
}

/* out = keep * out + factor * op(a) * op(b), which is n x n. */
static void multiply(int32_t n, int32_t inner, double factor, const double *a, bool transpose_a,
                     const double *b, bool transpose_b, double keep, double *out) {
    cblas_dgemm(CblasRowMajor, transpose_a ? CblasTrans : CblasNoTrans,
                transpose_b ? CblasTrans : CblasNoTrans, n, n, inner, factor, a, n, b, n, keep, out,
                n);
}

/* Up to this size, a factorisation takes less time than LAPACK's calls would. */
enum { BLOCK = 32 };

/* By columns, whose elements do not wait for each other. */
static bool small_cholesky(int32_t n, const double *in, double *out) {
    for (int32_t j = 0; j < n; j++) {
        double *pivots = out + triangle_size(j);
        double square = in[triangle_size(j) + j] - dot_product(j, pivots, pivots);
        if (!(square > 0)) return false;
        pivots[j] = sqrt(square);
        double inverse = 1 / pivots[j];
        for (int64_t i = j + 1, row = triangle_size(i); i < n; row += ++i)
            out[row + j] = (in[row + j] - dot_product(j, out + row, pivots)) * inverse;
    }
    return true;
}

static bool large_cholesky(int32_t n, const double *in, double *out, double *work) {
    unpack(n, in, work);
    if (lapack_dpotrf('U', n, work, n) != 0) return false;
    for (int64_t i = 0; i < n; i++)
        memcpy(out + triangle_size(i), work + i * n, (i + 1) * sizeof *out);
    return true;
}

static void cholesky_forward(const int32_t *sizes, const double *in, double *out, double *work) {
    int32_t n = sizes[0];
    if (!(n <= BLOCK ? small_cholesky(n, in, out) : large_cholesky(n, in, out, work)))
        fill(out, triangle_size(n), NAN);
}

/* Replaces the adjoint B of a factor L by that of its matrix, S, which is symmetric with a doubled
 * diagonal. L is packed, and the rows of B are `pitch` apart. From the last column to the first,
 *
 *     S[i][j] = (B[i][j] - sum over k > j of S[i][k] L[k][j]) / L[j][j] */
static void small_cholesky_reverse(int32_t n, const double *lower, double *adjoint, int64_t pitch) {
    double column[BLOCK];
    for (int32_t j = n - 1; j >= 0; j--) {
        int32_t below = n - 1 - j;
        for (int64_t k = 0, row = triangle_size(j + 1); k < below; k++, row += j + 1 + k)
            column[k] = lower[row + j];
        double inverse = 1 / lower[triangle_size(j) + j], diagonal = adjoint[j * pitch + j];
        for (int64_t i = n - 1; i > j; i--) {
            double *at = &adjoint[i * pitch + j];
            adjoint[j * pitch + i] = *at = (*at - dot_product(below, at + 1, column)) * inverse;
            diagonal -= *at * column[i - j - 1];
        }
        adjoint[j * pitch + j] = diagonal * inverse;
    }
}

/* out -= op(a) * b, all of them blocks of n x n matrices. */
static void subtract_product(int32_t n, int32_t rows, int32_t columns, int32_t inner,
                             const double *a, CBLAS_TRANSPOSE transpose_a, const double *b,
                             double *out) {
    cblas_dgemm(CblasRowMajor, transpose_a, CblasNoTrans, rows, columns, inner, -1, a, n, b, n, 1,
                out, n);
}

/* The blocked reverse pass of Murray (2016), in twice the operations of the factorisation. Around a
 * diagonal block D, the factor has R to its left, C below it, and B below R. With a bar for an
 * adjoint, from the last block to the first:
 *
 *     C_bar = C_bar inverse(D)
 *     B_bar -= C_bar R
 *     D_bar = the unblocked pass on D_bar - C_bar' C
 *     R_bar -= C_bar' B + (D_bar + D_bar') R */
static void large_cholesky_reverse(int32_t n, const double *packed, double *bar, double *lower) {
    unpack(n, packed, lower);
    for (int32_t end = n; end > 0; end -= BLOCK) {
        int32_t size = end < BLOCK ? end : BLOCK, left = end - size, below = n - end;
        int64_t r = (int64_t)left * n, d = r + left, b = (int64_t)end * n, c = b + left;
        if (below > 0) {
            cblas_dtrsm(CblasRowMajor, CblasRight, CblasLower, CblasNoTrans, CblasNonUnit, below,
                        size, 1, lower + d, n, bar + c, n);
            subtract_product(n, below, left, size, bar + c, CblasNoTrans, lower + r, bar + b);
            /* R_bar and D_bar lie side by side, as do B and C. */
            subtract_product(n, size, end, below, bar + c, CblasTrans, lower + b, bar + r);
        }
        double block[BLOCK * (BLOCK + 1) / 2];
        for (int64_t i = 0; i < size; i++)
            memcpy(block + triangle_size(i), lower + d + i * n, (i + 1) * sizeof *block);
        small_cholesky_reverse(size, block, bar + d, n);
        subtract_product(n, size, left, size, bar + d, CblasNoTrans, lower + r, bar + r);
    }
}

static void cholesky_reverse(const int32_t *sizes, const double *in, const double *out,
                             double *out_adjoints, double *in_adjoints, double *work) {
    (void)in;
    int64_t n = sizes[0];
    unpack(n, out_adjoints, work);
    if (n <= BLOCK) {
        small_cholesky_reverse(sizes[0], out, work, n);
    } else {
        large_cholesky_reverse(sizes[0], out, work, work + n * n);
    }
    for (int64_t i = 0; i < n; i++) {
        work[i * n + i] /= 2;
        add_to(in_adjoints + triangle_size(i), work + i * n, i + 1);
    }
}

const routine dense_cholesky = {cholesky_forward, cholesky_reverse};

static void copy_forward(const int32_t *sizes, const double *in, double *out, double *work) {
    (void)work;
    memcpy(out, in, triangle_size(sizes[0]) * sizeof *out);
}

static void copy_reverse(const int32_t *sizes, const double *in, const double *out,
                         double *out_adjoints, double *in_adjoints, double *work) {
    (void)in, (void)out, (void)work;
    add_to(in_adjoints, out_adjoints, triangle_size(sizes[0]));
}

const routine dense_copy = {copy_forward, copy_reverse};

static void diagonal_forward(const int32_t *sizes, const double *in, double *out, double *work) {
    (void)work;
    for (int32_t i = 0; i < sizes[0]; i++) out[i] = in[triangle_size(i) + i];
}

static void diagonal_reverse(const int32_t *sizes, const double *in, const double *out,
                             double *out_adjoints, double *in_adjoints, double *work) {
    (void)in, (void)out, (void)work;
    for (int32_t i = 0; i < sizes[0]; i++) in_adjoints[triangle_size(i) + i] += out_adjoints[i];
}

const routine dense_diagonal = {diagonal_forward, diagonal_reverse};

static void product_forward(const int32_t *sizes, const double *in, double *out, double *work) {
    (void)work;
    const double *x = in + triangle_size(sizes[0]);
    for (int32_t i = 0; i < sizes[0]; i++) out[i] = dot_product(i + 1, in + triangle_size(i), x);
}

static void product_reverse(const int32_t *sizes, const double *in, const double *out,
                            double *out_adjoints, double *in_adjoints, double *work) {
    (void)out, (void)work;
    int64_t x = triangle_size(sizes[0]);
    for (int32_t i = 0; i < sizes[0]; i++) {
        add_scaled(i + 1, in_adjoints + triangle_size(i), out_adjoints[i], in + x);
        add_scaled(i + 1, in_adjoints + x, out_adjoints[i], in + triangle_size(i));
    }
}

const routine dense_triangular_product = {product_forward, product_reverse};

/* Solves for each row. One row is not worth unpacking the triangle for. */
static void divide_by_lower(CBLAS_TRANSPOSE transpose, int32_t rows, int32_t n,
                            const double *triangle, double *x, double *work) {
    if (rows == 1) {
        cblas_dtpsv(CblasRowMajor, CblasLower, transpose == CblasTrans ? CblasNoTrans : CblasTrans,
                    CblasNonUnit, n, triangle, x, 1);
        return;
    }
    unpack(n, triangle, work);
    cblas_dtrsm(CblasRowMajor, CblasRight, CblasLower, transpose, CblasNonUnit, rows, n, 1, work, n,
                x, n);
}

static void triangular_forward(const int32_t *sizes, const double *in, double *out, double *work) {
    int32_t n = sizes[0], rows = sizes[1];
    memcpy(out, in + triangle_size(n), (int64_t)rows * n * sizeof *out);
    divide_by_lower(CblasTrans, rows, n, in, out, work);
}

static void triangular_reverse(const int32_t *sizes, const double *in, const double *out,
                               double *out_adjoints, double *in_adjoints, double *work) {
    int32_t n = sizes[0], rows = sizes[1];
    divide_by_lower(CblasNoTrans, rows, n, in, out_adjoints, work);
    add_to(in_adjoints + triangle_size(n), out_adjoints, (int64_t)rows * n);
    for (int32_t i = 0; rows == 1 && i < n; i++)
        add_scaled(i + 1, in_adjoints + triangle_size(i), -out_adjoints[i], out);
    if (rows == 1) return;
    multiply(n, rows, -1, out_adjoints, true, out, false, 0, work);
    for (int64_t i = 0; i < n; i++) add_to(in_adjoints + triangle_size(i), work + i * n, i + 1);
}

const routine dense_triangular_solve = {triangular_forward, triangular_reverse};

static int *pivots_in(double *work, int64_t n) {
    return (int *)(work + n * n);
}

/* LU factorisation. Leaves the factors and pivots in `work`; false if the matrix is singular. */
static bool factor(int32_t n, const double *matrix, double *work) {
    memcpy(work, matrix, (int64_t)n * n * sizeof *work);
    return !lapack_dgetrf(n, n, work, n, pivots_in(work, n));
}

static void solve(int32_t n, const double *matrix, bool transpose, int32_t rows, double *x,
                  double *work) {
    if (all_finite(matrix, (int64_t)n * n) && factor(n, matrix, work)) {
        lapack_dgetrs(transpose ? 'N' : 'T', n, rows, work, n, pivots_in(work, n), x, n);
    } else {
        fill(x, (int64_t)rows * n, NAN);
    }
}

static void solve_forward(const int32_t *sizes, const double *in, double *out, double *work) {
    int64_t n = sizes[0];
    memcpy(out, in + n * n, sizes[1] * n * sizeof *out);
    solve(sizes[0], in, false, sizes[1], out, work);
}

static void solve_reverse(const int32_t *sizes, const double *in, const double *out,
                          double *out_adjoints, double *in_adjoints, double *work) {
    int64_t n = sizes[0];
    solve(sizes[0], in, true, sizes[1], out_adjoints, work);
    add_to(in_adjoints + n * n, out_adjoints, sizes[1] * n);
    multiply(sizes[0], sizes[1], -1, out_adjoints, true, out, false, 1, in_adjoints);
}

const routine dense_solve = {solve_forward, solve_reverse};

static void determinant_forward(const int32_t *sizes, const double *in, double *out, double *work) {
    int64_t n = sizes[0];
    fill(out, 2, NAN);
    if (!all_finite(in, n * n)) return;
    factor(sizes[0], in, work);
    out[0] = 0;
    out[1] = 1;
    for (int64_t k = 0; k < n; k++) {
        out[0] += log(fabs(work[k * n + k]));
        if ((work[k * n + k] < 0) != (pivots_in(work, n)[k] != k + 1)) out[1] = -out[1];
    }
}

static void determinant_reverse(const int32_t *sizes, const double *in, const double *out,
                                double *out_adjoints, double *in_adjoints, double *work) {
    (void)out;
    int64_t n = sizes[0];
    for (int64_t k = 0; k < n * n; k++) work[k] = k % (n + 1) ? 0 : out_adjoints[0];
    solve(sizes[0], in, false, sizes[0], work, work + n * n);
    add_to(in_adjoints, work, n * n);
}

const routine dense_log_determinant = {determinant_forward, determinant_reverse};

static void eigen_forward(const int32_t *sizes, const double *in, double *out, double *work) {
    int32_t n = sizes[0];
    double *vectors = out + n;
    unpack(n, in, vectors);
    if (!all_finite(in, triangle_size(n)) ||
        lapack_dsyev('V', 'U', n, vectors, n, out, work, 40 * n)) {
        fill(out, n + (int64_t)n * n, NAN);
        return;
    }
    /* Make each vector's largest element positive, so that signs are stable between nearby
     * points. */
    for (double *v = vectors; v < vectors + (int64_t)n * n; v += n) {
        double largest = 0;
        for (int32_t k = 0; k < n; k++) largest = fabs(v[k]) > fabs(largest) ? v[k] : largest;
        for (int32_t k = 0; largest < 0 && k < n; k++) v[k] = -v[k];
    }
}

/* adjoint(A) = V (diag(adjoint(values)) + F .* (V' adjoint(V))) V', where F[i][j] is 1 / (value[j]
 * - value[i]) off the diagonal. */
static void eigen_reverse(const int32_t *sizes, const double *in, const double *out,
                          double *out_adjoints, double *in_adjoints, double *work) {
    (void)in;
    int32_t n = sizes[0];
    const double *vectors = out + n;
    double *inner = work, *half = work + (int64_t)n * n;
    multiply(n, n, 1, vectors, false, out_adjoints + n, true, 0, inner);
    for (int64_t i = 0; i < n; i++) {
        for (int64_t j = 0; j < n; j++) {
            double gap = out[j] - out[i], *x = &inner[i * n + j];
            *x = i == j ? out_adjoints[i] : gap == 0 ? 0 : *x / gap;
        }
    }
    multiply(n, n, 1, vectors, true, inner, false, 0, half);
    multiply(n, n, 1, half, false, vectors, false, 0, inner);
    add_folded(n, inner, in_adjoints);
}

const routine dense_eigen = {eigen_forward, eigen_reverse};

/* Scaling and squaring: the Taylor series of exp(a / 2^k), squared k times. `work` holds one
 * matrix. */
static void exponentiate(int32_t n, const double *a, double *out, double *work) {
    enum { TERMS = 18, MOST_SQUARINGS = 60 };
    int64_t count = (int64_t)n * n;
    double norm = 0;
    for (int64_t k = 0; k < count; k++) norm += a[k] * a[k];
    if (!(sqrt(norm) < ldexp(1, MOST_SQUARINGS))) {
        fill(out, count, NAN);
        return;
    }
    int squarings = norm > 1 ? ilogb(sqrt(norm)) + 1 : 0;
    for (int64_t k = 0; k < count; k++) out[k] = k % (n + 1) == 0;
    for (int term = TERMS; term > 0; term--) {
        multiply(n, n, ldexp(1.0 / term, -squarings), a, false, out, false, 0, work);
        for (int64_t k = 0; k < count; k++) out[k] = work[k] + (k % (n + 1) == 0);
    }
    for (int k = 0; k < squarings; k++) {
        multiply(n, n, 1, out, false, out, false, 0, work);
        memcpy(out, work, count * sizeof *out);
    }
}

static void exponential_forward(const int32_t *sizes, const double *in, double *out, double *work) {
    exponentiate(sizes[0], in, out, work);
}

/* adjoint(A) is the upper right block of exp([A' G; 0 A']), for G = adjoint(exp(A)). G is
 * normalised first, so that it does not add squarings. */
static void exponential_reverse(const int32_t *sizes, const double *in, const double *out,
                                double *out_adjoints, double *in_adjoints, double *work) {
    (void)out;
    int64_t n = sizes[0], wide = 2 * n;
    double *blocks = work, *power = work + wide * wide, size = 0;
    for (int64_t k = 0; k < n * n; k++) size += fabs(out_adjoints[k]);
    if (size == 0) return;
    fill(blocks, wide * wide, 0);
    for (int64_t i = 0; i < n; i++) {
        for (int64_t j = 0; j < n; j++) {
            blocks[i * wide + j] = blocks[(n + i) * wide + n + j] = in[j * n + i];
            blocks[i * wide + n + j] = out_adjoints[i * n + j] / size;
        }
    }
    exponentiate((int32_t)wide, blocks, power, power + wide * wide);
    for (int64_t k = 0; k < n * n; k++) in_adjoints[k] += size * power[k / n * wide + n + k % n];
}

const routine dense_exponential = {exponential_forward, exponential_reverse};
