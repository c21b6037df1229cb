/* autocovariance.h: the autocovariance of several series of one length, averaged over them.
 *
 * Lags are worked out as they are asked for. The first few are plain sums, which is all that a
 * chain that mixes well needs; for one that does not, a Fourier transform gives all the rest. */
#pragma once

#include "core/base/arena.h"
#include "core/mcmc/series.h"

typedef struct {
    const series_calls *loops;
    int series_count; /* even */
    size_t length;
    size_t pitch;   /* from one series to the next; zeros lie between them */
    double *series; /* the caller's to fill, each with a mean of 0 */

    size_t known_lags;
    double *by_lag;
    size_t transform_size;
    bool has_roots;
    double *real, *imaginary, *power, *root_real, *root_imaginary;
} autocovariance;

/* Check the arena afterwards. */
autocovariance autocovariance_new(int series_count, size_t length, arena *memory);
/* Call after changing the series. */
static inline void autocovariance_reset(autocovariance *a) {
    a->known_lags = 0;
}
/* The mean over the series of (sum of x[i] * x[i + lag]) / length, for a lag below `length`. */
double autocovariance_at(autocovariance *a, size_t lag);
