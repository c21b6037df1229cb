#include "core/model/adapt/fisher.h"

#include "core/base/costs.h"

#include "core/base/lapack.h"
#include "core/base/linear_algebra.h"

#include <math.h>
#include <string.h>

enum { ALWAYS_DENSE = 32, FEWEST_DIRECTIONS = 8, POWER_ROUNDS = 2 };
static const double RIDGE = 1e-10, LEAST_SPAN = 0.01;
/* A direction is kept if the log of its variance is past both of these, the second in standard
 * errors. */
static const double LEAST_LOG_VARIANCE = 0.2, NOISE_MARGIN = 5;

fisher_sample fisher_new(int dimension, int capacity, arena *memory) {
    size_t numbers = (size_t)dimension * (size_t)capacity;
    return (fisher_sample){dimension, 0, ARENA_ARRAY(memory, double, numbers),
                           ARENA_ARRAY(memory, double, numbers)};
}

void fisher_add(fisher_sample *c, const double *point, const double *gradient) {
    size_t bytes = (size_t)c->dimension * sizeof *point;
    memcpy(matrix_row(c->points, c->count, c->dimension), point, bytes);
    memcpy(matrix_row(c->gradients, c->count++, c->dimension), gradient, bytes);
}

/* The first row is subtracted first, so that identical rows become exactly 0. */
static void centre_rows(double *rows, int count, int n) {
    for (int k = 1; k < count; k++) add_scaled(n, matrix_row(rows, k, n), -1, rows);
    if (count > 0) memset(rows, 0, (size_t)n * sizeof *rows);
    for (int k = 1; k < count; k++) add_scaled(n, rows, -1.0 / count, matrix_row(rows, k, n));
    for (int k = 1; k < count; k++) add_scaled(n, matrix_row(rows, k, n), 1, rows);
}

void fisher_centre(fisher_sample *c, int first) {
    int n = c->dimension;
    centre_rows(matrix_row(c->points, first, n), c->count - first, n);
    centre_rows(matrix_row(c->gradients, first, n), c->count - first, n);
}

static double column_square(const fisher_sample *c, const double *rows, int column) {
    double sum = 0;
    for (int k = 0; k < c->count; k++, rows += c->dimension) sum += rows[column] * rows[column];
    return sum;
}

/* For draws that cover a smooth distribution, var(x) * var(gradient) >= 1, by the Cramér-Rao
 * inequality. */
bool fisher_spans_the_mass(const fisher_sample *c) {
    for (int i = 0; i < c->dimension; i++) {
        double product = column_square(c, c->points, i) * column_square(c, c->gradients, i);
        if (product > 0 && product < LEAST_SPAN * c->count * c->count) return false;
    }
    return true;
}

static void fit_scales(const fisher_sample *c, double most_growth, mass_matrix *m) {
    for (int i = 0; i < c->dimension; i++) {
        double spread = column_square(c, c->points, i),
               steepness = column_square(c, c->gradients, i);
        double variance = spread / c->count;
        if (steepness > 0) variance = fmin(sqrt(spread) / sqrt(steepness), most_growth * variance);
        if (variance > 1e-200 && variance < 1e200) m->scales[i] = sqrt(variance);
    }
    m->rank = 0;
}

/* How many directions to look in: all, if there are points and time enough. */
static int affordable_size(const fisher_sample *c, double seconds) {
    double n = c->dimension, products = seconds / COST_MASS_MATRIX_PRODUCT;
    double dense = 12 * n * n * n + 3 * c->count * n * n;
    bool enough = c->count >= 1.5 * n + 2 && c->dimension == mass_matrix_most_rank(c->dimension);
    if (enough && (n <= ALWAYS_DENSE || dense <= products)) return c->dimension;
    double size = fmin(cbrt(products / 24), products / (12 * c->count * n));
    size = fmin(fmax(FEWEST_DIRECTIONS, size), fmin(c->count / 4.0, n - 1));
    return (int)fmin(size, mass_matrix_most_rank(c->dimension)) / 2 * 2;
}

/* Makes the rows orthonormal, drops those that add nothing, and returns how many are left. */
static int orthonormalize(double *rows, int count, int n) {
    int kept = 0;
    for (int k = 0; k < count; k++) {
        double *row = memmove(matrix_row(rows, kept, n), matrix_row(rows, k, n), n * sizeof *rows);
        double before = dot_product(n, row, row);
        for (int j = 0; j < 2 * kept; j++) { /* twice, against rounding */
            const double *other = matrix_row(rows, j % kept, n);
            add_scaled(n, row, -dot_product(n, row, other), other);
        }
        double square = dot_product(n, row, row);
        if (!(square > 1e-20 * before && square < INFINITY)) continue;
        double factor = 1 / sqrt(square);
        for (int i = 0; i < n; i++) row[i] *= factor;
        kept++;
    }
    return kept;
}

/* Up to `size` directions in which the rows vary most, by subspace iteration. */
static int leading_directions(double *rows, int count, int n, int size, double *basis,
                              double *scratch) {
    size_t bytes = (size_t)n * sizeof *rows;
    for (int k = 0; k < size; k++) {
        memcpy(matrix_row(basis, k, n), matrix_row(rows, k * count / size, n), bytes);
    }
    for (int round = 0; round < POWER_ROUNDS; round++) {
        for (int k = 0; k < size; k++) {
            memset(scratch, 0, bytes);
            for (int j = 0; j < count; j++) {
                const double *row = matrix_row(rows, j, n);
                add_scaled(n, scratch, dot_product(n, row, matrix_row(basis, k, n)), row);
            }
            memcpy(matrix_row(basis, k, n), scratch, bytes);
        }
        size = orthonormalize(basis, size, n);
    }
    return size;
}

/* The sample in the units of the scales, seen in a subspace. */
typedef struct {
    fisher_sample scaled;
    int size;
    bool is_from_hessian;
    double *basis;              /* NULL for all of space */
    double *points, *gradients; /* a row for each direction, a column for each point */
    double *spread, *steepness, *values, *scratch;
} view;

static void project(const view *v, double *rows, double *out) {
    int n = v->scaled.dimension, count = v->scaled.count;
    for (int j = 0; j < count; j++) {
        const double *row = matrix_row(rows, j, n);
        for (int k = 0; k < v->size; k++) {
            matrix_row(out, k, count)[j] =
                v->basis ? dot_product(n, matrix_row(v->basis, k, n), row) : row[k];
        }
    }
}

static bool look_at(view *v, const fisher_sample *c, const mass_matrix *m, int size,
                    const lanczos_problem *hessian, arena *memory) {
    int n = c->dimension, count = c->count;
    *v = (view){.scaled = fisher_new(n, count, memory), .size = size};
    if (size < n) v->basis = ARENA_ARRAY(memory, double, (size_t)size *(size_t)n);
    v->points = ARENA_ARRAY(memory, double, size *count);
    v->gradients = ARENA_ARRAY(memory, double, size *count);
    v->spread = ARENA_ARRAY(memory, double, size *size);
    v->steepness = ARENA_ARRAY(memory, double, size *size);
    v->values = ARENA_ARRAY(memory, double, size);
    v->scratch = ARENA_ARRAY(memory, double, n);
    if (memory->failed) return false;
    fisher_sample *s = &v->scaled;
    for (; s->count < count; s->count++) {
        mass_matrix_whiten(m, matrix_row(c->points, s->count, n),
                           matrix_row(s->points, s->count, n));
        mass_matrix_whiten_gradient(m, matrix_row(c->gradients, s->count, n),
                                    matrix_row(s->gradients, s->count, n));
    }
    int found = v->basis && hessian && count < n
                    ? lanczos_directions(hessian, m, s->points, size, v->basis)
                    : 0;
    v->is_from_hessian = found > 0;
    if (v->is_from_hessian) {
        v->size = orthonormalize(v->basis, found, n);
    } else if (v->basis) {
        int wide = leading_directions(s->points, count, n, size / 2, v->basis, v->scratch);
        int steep = leading_directions(s->gradients, count, n, size / 2,
                                       matrix_row(v->basis, wide, n), v->scratch);
        v->size = orthonormalize(v->basis, wide + steep, n);
    }
    project(v, s->points, v->points);
    project(v, s->gradients, v->gradients);
    return v->size > 0;
}

/* out = rows * rows' + ridge * I */
static void multiply_rows(double *rows, int size, int length, double ridge, double *out) {
    for (int i = 0; i < size; i++) {
        for (int j = 0; j <= i; j++) {
            out[i * size + j] = out[j * size + i] =
                dot_product(length, matrix_row(rows, i, length), matrix_row(rows, j, length));
        }
        out[i * size + i] += ridge;
    }
}

static void transpose(double *matrix, int size) {
    for (int i = 0; i < size; i++) {
        for (int j = 0; j < i; j++) {
            double kept = matrix[i * size + j];
            matrix[i * size + j] = matrix[j * size + i];
            matrix[j * size + i] = kept;
        }
    }
}

static double sum_of_squares(const double *numbers, int rows, int length) {
    double sum = 0;
    for (int k = 0; k < rows; k++, numbers += length) sum += dot_product(length, numbers, numbers);
    return sum;
}

/* Solves S G S = X for the covariance S, with G = L L', as L'^-1 (L' X L)^(1/2) L^-1. Leaves its
 * eigenvectors in `steepness`, and returns the share of the gradients that it does not explain; or
 * NAN. */
static double solve_for_covariance(view *v, double most_growth) {
    int size = v->size, count = v->scaled.count;
    double agreement = -dot_product(size * count, v->points, v->gradients);
    double ridge = RIDGE * sum_of_squares(v->points, size, count) / size;
    double *lower = v->steepness, *root = v->spread, total = 0;
    multiply_rows(v->gradients, size, count, ridge, lower);
    if (!lapack_cholesky(size, lower)) return NAN;
    memset(v->gradients, 0, (size_t)(size * count) * sizeof(double)); /* from here on L' x */
    for (int i = 0; i < size; i++) {
        for (int j = i; j < size; j++) {
            add_scaled(count, matrix_row(v->gradients, i, count), lower[j * size + i],
                       matrix_row(v->points, j, count));
        }
    }
    multiply_rows(v->gradients, size, count, 0, root);
    if (!lapack_symmetric_eigen(size, root, v->values)) return NAN;
    for (int k = 0; k < size; k++) {
        double *row = matrix_row(root, k, size);
        double value = sqrt(fmax(v->values[k], 1e-16 * v->values[size - 1])), factor = sqrt(value);
        total += value;
        lapack_solve_lower_transposed(size, lower, row);
        for (int i = 0; i < size; i++) row[i] *= factor;
    }
    transpose(root, size);
    multiply_rows(root, size, size, 0, v->steepness);
    if (!(total > 0) || !lapack_symmetric_eigen(size, v->steepness, v->values)) return NAN;
    for (int k = 0; k < size; k++) {
        double *along = memset(v->gradients, 0, (size_t)count * sizeof(double));
        for (int j = 0; j < size; j++) {
            add_scaled(count, along, v->steepness[k * size + j], matrix_row(v->points, j, count));
        }
        v->values[k] = fmin(v->values[k], most_growth * dot_product(count, along, along) / count);
    }
    return fmin(1, fmax(0, 1 - agreement / total));
}

/* The variance that suits all directions outside the subspace. */
static double remaining_variance(const view *v) {
    const fisher_sample *s = &v->scaled;
    if (!v->basis) return 1;
    double spread = sum_of_squares(s->points, s->count, s->dimension) -
                    sum_of_squares(v->points, v->size, s->count);
    double steepness = sum_of_squares(s->gradients, s->count, s->dimension) -
                       sum_of_squares(v->gradients, v->size, s->count);
    double variance = sqrt(spread / steepness);
    return spread > 0 && variance > 1e-6 && variance < 1e6 ? variance : 1;
}

static void keep_directions(const view *v, double usual_variance, double least, mass_matrix *m) {
    int n = m->dimension;
    mass_matrix_rescale(m, sqrt(usual_variance));
    for (int k = 0; k < v->size; k++) {
        double variance = v->values[k] / usual_variance;
        if (!(variance > 1e-14 && variance < 1e14) || fabs(log(variance)) < least) continue;
        const double *mix = matrix_row(v->steepness, k, v->size);
        double *direction = matrix_row(m->directions, m->rank, n);
        for (int i = 0; i < n; i++) direction[i] = v->basis ? 0 : mix[i];
        for (int j = 0; v->basis && j < v->size; j++) {
            add_scaled(n, direction, mix[j], matrix_row(v->basis, j, n));
        }
        m->stretches[m->rank++] = sqrt(variance);
    }
}

void fisher_fit(const fisher_sample *c, fit_limits limits, mass_matrix *m) {
    if (c->count < 3) return;
    fit_scales(c, limits.most_growth, m);
    int size = affordable_size(c, limits.seconds);
    arena memory = {0};
    view v;
    if (size > 1 && look_at(&v, c, m, size, limits.hessian, &memory)) {
        double usual_variance = remaining_variance(&v);
        double unexplained = solve_for_covariance(&v, limits.most_growth);
        /* The draws' own extremes are picked from all dimensions, and so are noisier. */
        int searched = v.is_from_hessian ? v.size : c->dimension;
        double noise = NOISE_MARGIN * sqrt(unexplained * searched / c->count);
        if (!isnan(noise)) keep_directions(&v, usual_variance, fmax(LEAST_LOG_VARIANCE, noise), m);
    }
    arena_free(&memory);
}

double fisher_misfit(const fisher_sample *c, const mass_matrix *m, double *scratch) {
    int n = c->dimension;
    double spread = 0, steepness = 0, agreement = 0;
    for (int k = 0; k < c->count; k++) {
        agreement -= dot_product(n, matrix_row(c->points, k, n), matrix_row(c->gradients, k, n));
        mass_matrix_whiten(m, matrix_row(c->points, k, n), scratch);
        spread += dot_product(n, scratch, scratch);
        mass_matrix_whiten_gradient(m, matrix_row(c->gradients, k, n), scratch);
        steepness += dot_product(n, scratch, scratch);
    }
    return agreement > 0 ? sqrt(spread) * sqrt(steepness) / agreement : INFINITY;
}

double fisher_stiffness(const fisher_sample *c, const mass_matrix *m, double *scratch) {
    int n = c->dimension;
    double *squares = memset(scratch + n, 0, (size_t)n * sizeof *scratch), most = 1;
    for (int k = 0; k < c->count; k++) {
        mass_matrix_whiten_gradient(m, matrix_row(c->gradients, k, n), scratch);
        mass_matrix_stretch(m, scratch, scratch);
        for (int i = 0; i < n; i++) squares[i] += scratch[i] * scratch[i];
    }
    for (int i = 0; i < n; i++) {
        double variance = 1;
        for (int k = 0; k < m->rank; k++) {
            double part = matrix_row(m->directions, k, n)[i];
            variance += (m->stretches[k] * m->stretches[k] - 1) * part * part;
        }
        variance *= m->scales[i] * m->scales[i] * c->count;
        most = fmax(most, column_square(c, c->points, i) / variance * (squares[i] / variance));
    }
    return most;
}

double fisher_worst_misfit(const fisher_sample *c, const mass_matrix *m, double *scratch) {
    int n = c->dimension;
    double *squares = memset(scratch + n, 0, 2 * (size_t)n * sizeof *scratch), most = 1;
    double *products = squares + n;
    for (int k = 0; k < c->count; k++) {
        const double *x = matrix_row(c->points, k, n);
        mass_matrix_whiten_gradient(m, matrix_row(c->gradients, k, n), scratch);
        mass_matrix_stretch(m, scratch, scratch);
        for (int i = 0; i < n; i++) {
            squares[i] += scratch[i] * scratch[i];
            products[i] += scratch[i] * x[i];
        }
    }
    for (int i = 0; i < n; i++) {
        double misfit = sqrt(column_square(c, c->points, i)) * sqrt(squares[i]) / -products[i];
        most = fmax(most, misfit > 0 ? misfit : INFINITY);
    }
    return most;
}
