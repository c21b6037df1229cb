/* motion.h: the vector loops of a trajectory. Beside a compiled gradient, they are much of its
 * cost. Arrays have as many elements as the metric has dimensions, and no padding. */
#pragma once

#include "core/base/simd.h"
#include "core/model/metric.h"

/* A stretch of a trajectory: its first and last momenta, and the sum of all of them. */
typedef struct {
    const double *first, *last, *sum;
} momenta;

typedef struct motion_loops {
    /* Applies the metric's directions, or their inverse, but not its scales. */
    void (*stretch_along)(const metric *m, bool inverse, double *v);
    /* The first half of a leapfrog: new_momentum = momentum + step / 2 * force, and new_point =
     * point + step * A * new_momentum. The new ones may be the old. */
    void (*drift)(const metric *m, double step, const double *force, const double *momentum,
                  const double *point, double *new_momentum, double *new_point);
    /* The second: force = A' * gradient, and momentum += step / 2 * force. Returns the squared
     * length of the momentum. */
    double (*kick)(const metric *m, double step, const double *gradient, double *force,
                   double *momentum);
    /* Writes the sum of two neighbouring stretches, which may replace a's, and returns whether
     * together they make no U-turn. Nor may either with one point of the other, or a whole orbit
     * could pass unseen. */
    bool (*join)(int n, const momenta *a, const momenta *b, double *sum);
    bool (*is_finite)(int n, const double *x);
} motion_loops;

SIMD_DECLARE(const motion_loops, motion);
