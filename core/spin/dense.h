/* dense.h: arithmetic on full rows. Rows are padded to a multiple of 8 items. */
#pragma once

#include "core/base/simd.h"

#include <stdint.h>

typedef struct {
    /* The sum of the first `count` products. */
    double (*dot)(const double *row, const int8_t *values, int32_t count);
    void (*add_scaled)(double *sums, const double *row, double factor, int32_t count);
} dense_calls;

SIMD_DECLARE(const dense_calls, dense_rows);
