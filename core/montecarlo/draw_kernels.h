/* draw_kernels.h: the vector loops of Monte Carlo, with the same bits on every path. */
#pragma once

#include "core/base/rng_lanes.h"
#include "core/base/simd.h"

#include <stdbool.h>

typedef struct {
    double sums[4]; /* of the first to fourth powers */
    double least, most;
} power_sums;

/* Counts are multiples of 8, except for `sum_powers`. */
typedef struct {
    /* As rng_uniform. */
    void (*uniforms)(rng_lanes *r, int count, double *out);
    void (*exponentials)(int count, const double *x, double *out);
    /* The powers of (x - centre) * gain, and the range of x. */
    power_sums (*sum_powers)(int count, const double *x, double centre, double gain);
    /* out = a * x + b * y + c; it may be either of them. */
    void (*blend)(int count, double a, const double *x, double b, const double *y, double c,
                  double *out);
    /* out = weight * x, but 0 wherever one is 0, whatever the other is. */
    void (*weigh)(int count, const double *weights, const double *x, double *out);
    bool (*are_finite)(int count, const double *x);
} draw_kernel_table;

SIMD_DECLARE(const draw_kernel_table, draw_kernels);
