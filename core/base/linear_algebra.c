#include "core/base/linear_algebra.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { MOST_SHIFTS = 60 };

bool cholesky_factor(int n, double *matrix) {
    for (int i = 0; i < n; i++) {
        double *row = matrix_row(matrix, i, n);
        for (int j = 0; j < i; j++) {
            const double *above = matrix_row(matrix, j, n);
            row[j] = (row[j] - dot_product(j, row, above)) / above[j];
        }
        double square = row[i] - dot_product(i, row, row);
        if (!(square > 0 && square < INFINITY)) return false;
        row[i] = sqrt(square);
        memset(row + i + 1, 0, (size_t)(n - i - 1) * sizeof *row);
    }
    return true;
}

void solve_lower(int n, const double *lower, double *v) {
    for (int i = 0; i < n; i++) {
        const double *row = lower + (size_t)i * (size_t)n;
        v[i] = (v[i] - dot_product(i, row, v)) / row[i];
    }
}

void solve_lower_transposed(int n, const double *lower, double *v) {
    for (int i = n - 1; i >= 0; i--) {
        const double *row = lower + (size_t)i * (size_t)n;
        v[i] /= row[i];
        add_scaled(i, v, -v[i], row);
    }
}

/* Clears row i left of its subdiagonal by the reflection I - u u', and leaves u in that row.
 * Returns the subdiagonal. */
static double reflect(int n, double *matrix, int i, double *scratch) {
    double *u = matrix_row(matrix, i, n);
    double length = copysign(sqrt(dot_product(i, u, u)), u[i - 1]);
    double half_square = length * (length + u[i - 1]);
    u[i - 1] += length;
    double factor = half_square > DBL_MIN ? 1 / sqrt(half_square) : 0;
    for (int j = 0; j < i; j++) u[j] *= factor;
    for (int j = 0; j < i; j++) scratch[j] = dot_product(i, matrix_row(matrix, j, n), u);
    add_scaled(i, scratch, -dot_product(i, scratch, u) / 2, u);
    for (int j = 0; j < i; j++) {
        add_scaled(i, matrix_row(matrix, j, n), -u[j], scratch);
        add_scaled(i, matrix_row(matrix, j, n), -scratch[j], u);
    }
    return -length;
}

/* Householder's method. The rows of the matrix become the basis in which it is tridiagonal, and
 * beside[i] joins i and i + 1. */
static void tridiagonalize(int n, double *matrix, double *diagonal, double *beside) {
    for (int i = n - 1; i > 0; i--) beside[i - 1] = reflect(n, matrix, i, diagonal);
    beside[n - 1] = 0;
    for (int i = 0; i < n; i++) {
        double *u = matrix_row(matrix, i, n);
        diagonal[i] = u[i];
        for (int j = 0; j < i; j++) {
            double *row = matrix_row(matrix, j, n);
            add_scaled(i, row, -dot_product(i, row, u), u);
        }
        memset(u, 0, (size_t)n * sizeof *u);
        u[i] = 1;
    }
}

static void rotate(int n, double *a, double *b, double cosine, double sine) {
    int k = 0;
    for (; k + 2 <= n; k += 2) {
        double_pair x = *(double_pair *)&a[k], y = *(double_pair *)&b[k];
        *(double_pair *)&a[k] = cosine * x - sine * y;
        *(double_pair *)&b[k] = sine * x + cosine * y;
    }
    if (k == n) return;
    double x = a[k], y = b[k];
    a[k] = cosine * x - sine * y;
    b[k] = sine * x + cosine * y;
}

/* One QR step, with Wilkinson's shift, on the block from `first` to `last`. */
static void chase_bulge(int n, double *basis, double *diagonal, double *beside, int first,
                        int last) {
    double half_gap = (diagonal[last - 1] - diagonal[last]) / 2, link = beside[last - 1];
    double shift =
        diagonal[last] - link * (link / (half_gap + copysign(hypot(half_gap, link), half_gap)));
    double x = diagonal[first] - shift, bulge = beside[first];
    for (int k = first; k < last; k++) {
        double length = sqrt(x * x + bulge * bulge);
        double cosine = length > 0 ? x / length : 1, sine = length > 0 ? -bulge / length : 0;
        if (k > first) beside[k - 1] = length;
        double gap = diagonal[k] - diagonal[k + 1], off = beside[k];
        double moved = sine * (sine * gap + 2 * cosine * off);
        diagonal[k] -= moved;
        diagonal[k + 1] += moved;
        x = beside[k] = cosine * sine * gap + (cosine * cosine - sine * sine) * off;
        if (k + 1 < last) {
            bulge = -sine * beside[k + 1];
            beside[k + 1] *= cosine;
        }
        rotate(n, matrix_row(basis, k, n), matrix_row(basis, k + 1, n), cosine, sine);
    }
}

static bool is_split(const double *diagonal, const double *beside, int k) {
    double size = fabs(diagonal[k]) + fabs(diagonal[k + 1]);
    return fabs(beside[k]) <= DBL_EPSILON * fmax(size, DBL_EPSILON);
}

static void sort_by_value(int n, double *vectors, double *values) {
    for (int i = 0; i < n; i++) {
        int least = i;
        for (int j = i + 1; j < n; j++) least = values[j] < values[least] ? j : least;
        if (least == i) continue;
        double value = values[i];
        values[i] = values[least];
        values[least] = value;
        rotate(n, matrix_row(vectors, i, n), matrix_row(vectors, least, n), 0, 1);
    }
}

bool symmetric_eigen(int n, double *matrix, double *values, double *scratch) {
    size_t cells = (size_t)n * (size_t)n;
    double largest = DBL_MIN;
    for (size_t i = 0; i < cells; i++) {
        if (!isfinite(matrix[i])) return false;
        if (fabs(matrix[i]) > largest) largest = fabs(matrix[i]);
    }
    for (size_t i = 0; i < cells; i++) matrix[i] /= largest; /* so that no square overflows */
    if (n > 0) tridiagonalize(n, matrix, values, scratch);
    for (int last = n - 1; last > 0; last--) {
        for (int shifts = 0; shifts < MOST_SHIFTS && !is_split(values, scratch, last - 1);
             shifts++) {
            int first = last - 1;
            while (first > 0 && !is_split(values, scratch, first - 1)) first--;
            chase_bulge(n, matrix, values, scratch, first, last);
        }
    }
    for (int i = 0; i < n; i++) values[i] *= largest;
    sort_by_value(n, matrix, values);
    return true;
}
