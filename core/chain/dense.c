#include "core/chain/dense.h"

#include "core/base/lapack.h"

#include <math.h>
#include <sys/param.h>

enum { PANEL = 192, SMALL = 16, STRIP = 512, TILE_DEPTH = 1024, TILE_COLUMNS = 1024 };

static void multiply(double scale, dense_block a, dense_block b, double keep, dense_block c) {
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, c.rows, c.columns, a.columns, scale,
                a.at, a.stride, b.at, b.stride, keep, c.at, c.stride);
}

typedef struct {
    run *run;
    double scale, keep;
    dense_block a, b, c;
    int tiles_across;
} tiled_product;

static void multiply_tile(void *context, int tile, int member) {
    (void)member;
    const tiled_product *p = context;
    int row = tile / p->tiles_across * STRIP, column = tile % p->tiles_across * TILE_COLUMNS;
    dense_block c = block_part(p->c, row, column, MIN(STRIP, p->c.rows - row),
                               MIN(TILE_COLUMNS, p->c.columns - column));
    for (int k = 0; k < p->a.columns && !run_has_ended(p->run); k += TILE_DEPTH) {
        int depth = MIN(TILE_DEPTH, p->a.columns - k);
        multiply(p->scale, block_part(p->a, row, k, c.rows, depth),
                 block_part(p->b, k, column, depth, c.columns), k ? 1 : p->keep, c);
    }
}

bool dense_multiply(run *r, double scale, dense_block a, dense_block b, double keep,
                    dense_block c) {
    tiled_product p = {r, scale, keep, a, b, c, (c.columns + TILE_COLUMNS - 1) / TILE_COLUMNS};
    team_for(run_team(r), (c.rows + STRIP - 1) / STRIP * p.tiles_across, multiply_tile, &p);
    return !run_has_ended(r);
}

/* Four partial sums hide the latency of addition. */
static double row_sum(dense_block b, int row) {
    const double *x = block_row(b, row);
    double sums[4] = {0};
    int j = 0;
    for (; j + 4 <= b.columns; j += 4) {
        for (int k = 0; k < 4; k++) sums[k] += x[j + k];
    }
    for (; j < b.columns; j++) sums[0] += x[j];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

bool dense_multiply_stochastic(run *r, dense_block a, dense_block b, dense_block out) {
    if (!dense_multiply(r, 1, a, b, 0, out)) return false;
    for (int i = 0; i < out.rows; i++) {
        double *row = block_row(out, i), scale = 1 / row_sum(out, i);
        for (int j = 0; j < out.columns; j++) row[j] *= scale;
    }
    return true;
}

/* The triangular solves: sides = L^-1 * sides, U^-1 * sides, or sides * U^-1. */
typedef enum { L_FROM_LEFT, U_FROM_LEFT, U_FROM_RIGHT } triangular_kind;

static void triangular_solve(triangular_kind how, dense_block factors, dense_block sides) {
    bool lower = how == L_FROM_LEFT;
    cblas_dtrsm(CblasRowMajor, how == U_FROM_RIGHT ? CblasRight : CblasLeft,
                lower ? CblasLower : CblasUpper, CblasNoTrans, lower ? CblasNonUnit : CblasUnit,
                sides.rows, sides.columns, 1, factors.at, factors.stride, sides.at, sides.stride);
}

static void eliminate_small(dense_block m, int pivots, double *exits) {
    for (int k = 0; k < pivots; k++) {
        double *row = block_row(m, k), pivot = exits[k];
        for (int j = k + 1; j < m.rows; j++) pivot -= row[j];
        row[k] = pivot = fmax(pivot, GTH_LEAST_PIVOT);
        for (int j = k + 1; j < m.rows; j++) row[j] /= pivot;
        for (int i = k + 1; i < m.rows; i++) {
            double *later = block_row(m, i);
            for (int j = k + 1; j < m.rows; j++) later[j] -= later[k] * row[j];
            exits[i] -= later[k] * (exits[k] / pivot);
        }
    }
}

bool dense_gth_eliminate(run *r, dense_block square, int pivots, double *exits) {
    while (pivots > 0 && square.rows > SMALL) {
        int k = MIN(pivots, square.rows > PANEL ? PANEL : square.rows / 2), rest = square.rows - k;
        pivots -= k;
        dense_block corner = block_part(square, 0, 0, k, k),
                    right = block_part(square, 0, k, k, rest);
        dense_block below = block_part(square, k, 0, rest, k), panel_exits = block_of(exits, k, 1);
        square = block_part(square, k, k, rest, rest);
        /* For the corner block, a transition to a later state is another exit. */
        double corner_exits[PANEL];
        for (int i = 0; i < k; i++) corner_exits[i] = exits[i] - row_sum(right, i);
        if (!dense_gth_factor(r, corner, corner_exits)) return false;
        triangular_solve(L_FROM_LEFT, corner, right);
        triangular_solve(L_FROM_LEFT, corner, panel_exits);
        triangular_solve(U_FROM_RIGHT, corner, below);
        exits += k;
        multiply(-1, below, panel_exits, 1, block_of(exits, rest, 1));
        if (!dense_multiply(r, -1, below, right, 1, square)) return false;
    }
    eliminate_small(square, pivots, exits);
    return true;
}

bool dense_gth_solve(run *r, dense_block factors, dense_block sides) {
    int n = factors.rows, width = sides.columns;
    for (int at = 0; at < n; at += PANEL) {
        int k = MIN(PANEL, n - at);
        dense_block part = block_part(sides, at, 0, k, width);
        if (!dense_multiply(r, -1, block_part(factors, at, 0, k, at), sides, 1, part)) return false;
        triangular_solve(L_FROM_LEFT, block_part(factors, at, at, k, k), part);
    }
    for (int end = n; end > 0; end -= PANEL) {
        int k = MIN(PANEL, end), at = end - k;
        dense_block part = block_part(sides, at, 0, k, width);
        if (!dense_multiply(r, -1, block_part(factors, at, end, k, n - end),
                            block_part(sides, end, 0, n - end, width), 1, part)) {
            return false;
        }
        triangular_solve(U_FROM_LEFT, block_part(factors, at, at, k, k), part);
    }
    return true;
}

/* Solves x L = 0 by back substitution, in long double because a steep distribution can exceed a
 * double's range. Values that underflowed are replaced by an upper bound if `upper_bound` is set,
 * and otherwise by a lower bound. Returns whether any did. */
static bool back_substitute(dense_block factors, bool upper_bound, long double *x) {
    const long double tiny = 1e-4000L, huge = 1e500L;
    int n = factors.rows;
    bool underflowed = false;
    long double total = x[n - 1] = 1;
    for (int k = n - 2; k >= 0; k--) {
        long double inflow = 0, pivot = block_row(factors, k)[k];
        for (int i = k + 1; i < n; i++) inflow -= x[i] * block_row(factors, i)[k];
        if (pivot == GTH_LEAST_PIVOT || inflow < tiny) {
            underflowed = true;
            if (upper_bound && inflow == 0) inflow = x[k + 1] * 1e-320L;
            if (upper_bound) inflow = fmaxl(inflow, tiny);
            if (upper_bound && pivot == GTH_LEAST_PIVOT) pivot = 1e-2000L;
        }
        total += x[k] = inflow / pivot;
        if (total < huge && k > 0) continue;
        for (int i = k; i < n; i++) x[i] /= total;
        total = 1;
    }
    return underflowed;
}

bool dense_gth_stationary(dense_block factors, long double *work, double *pi) {
    bool underflowed = back_substitute(factors, false, work);
    for (int i = 0; i < factors.rows; i++) pi[i] = (double)work[i];
    if (!underflowed) return true;
    back_substitute(factors, true, work);
    for (int i = 0; i < factors.rows; i++) {
        if (!(fabsl(work[i] - pi[i]) < 1e-14)) return false;
    }
    return true;
}
