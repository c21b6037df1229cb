/* kernels.h: the vector loops that a machine runs.
 *
 * They work in blocks of 8 doubles. So every array must have room to the end of its last block,
 * and a kernel may write anything there unless it says otherwise. */
#pragma once

#include "core/base/simd.h"
#include "core/language/graph/primitive.h"

enum { LANES = 8, PANEL_ROWS = 32 };

static inline int64_t whole_blocks(int64_t count) {
    return (count + LANES - 1) / LANES * LANES;
}

/* An array, or one number that stands for every element. */
typedef struct {
    const double *at;
    bool varies;
} strand;

/* out = f(in). Partials are written where they are not NULL. No kernel writes those of multiply,
 * square and exp, which are at hand without it. */
typedef void map_kernel(int64_t count, const strand *in, double *out, double *const *partials);

/* The sum of what the map would write, for operations that end in a logarithm: that is taken of a
 * product of several terms. The partials are the map's, and `work` is as long as its `out`. */
typedef double total_kernel(int64_t count, const strand *in, double *work, double *const *partials);

/* In `multiply_add` and `dot`, where a is 0 the product is 0 whatever b is. That keeps the NAN of a
 * branch that was not taken out of the gradient. */
typedef struct {
    map_kernel *maps[OP_CORE_COUNT];
    total_kernel *totals[OP_CORE_COUNT]; /* NULL for most */
    /* out = base + scale * a * b. Past `count` it writes `base`, which may be `out`. */
    void (*multiply_add)(int64_t count, double *out, strand base, strand a, strand b, double scale);
    double (*dot)(int64_t count, strand a, strand b);
    /* out = bias + matrix * x. The matrix lies in panels of PANEL_ROWS rows, and then of LANES
     * rows, each column by column; `rows` is whole blocks. A 0 in it cancels even an infinite x. */
    void (*matrix_times)(int64_t rows, int64_t columns, const double *matrix, const double *x,
                         double bias, double *out);
    /* totals = transpose(matrix) * y. `totals` needs room for LANES * columns. */
    void (*times_matrix)(int64_t rows, int64_t columns, const double *matrix, const double *y,
                         double *totals);
} kernel_table;

SIMD_DECLARE(const kernel_table, kernels);

/* Where an element of such a matrix lies. */
static inline int64_t panel_offset(int64_t rows, int64_t columns, int64_t row, int64_t column) {
    int64_t height = row < rows / PANEL_ROWS * PANEL_ROWS ? PANEL_ROWS : LANES;
    int64_t within = row & (height - 1);
    return (row - within) * columns + column * height + within;
}
