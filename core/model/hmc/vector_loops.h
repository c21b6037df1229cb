/* vector_loops.h: the SIMD loops of a trajectory, which take much of its time when the gradient is
 * cheap. Arrays have as many elements as the mass matrix has dimensions, and no padding. */
#pragma once

#include "core/base/simd.h"
#include "core/model/hmc/mass_matrix.h"

/* A stretch of a trajectory: its first and last momenta, and the sum of all of them. */
typedef struct {
    const double *first, *last, *sum;
} momenta;

/* Of the effects at one point: see noncentring.h. */
typedef struct {
    double *rows; /* from evaluator_effects */
    double *means, *widths;
} effect_moments;

typedef struct hmc_loops {
    /* Applies the metric's directions, or their inverse, but not its scales. */
    void (*stretch_along)(const mass_matrix *m, bool inverse, double *v);
    /* The first half of a leapfrog: new_momentum = momentum + kick_step / 2 * force, and new_point
     * = point + step * A * new_momentum. The new ones may be the old. */
    void (*drift)(const mass_matrix *m, double kick_step, double step, const double *force,
                  const double *momentum, const double *point, double *new_momentum,
                  double *new_point);
    /* The second: force = A' * gradient, and momentum += step / 2 * force. Returns the squared
     * length of the momentum. `force` may be `gradient`. */
    double (*kick)(const mass_matrix *m, double step, const double *gradient, double *force,
                   double *momentum);
    /* Writes the sum of the momenta of two adjacent subtrees, which may replace a's, and returns
     * whether together they make no U-turn. As in Stan, each is also checked with one point of the
     * other, or a whole orbit could be missed. */
    bool (*join)(int n, const momenta *a, const momenta *b, double *sum);
    bool (*is_finite)(int n, const double *x);

    /* Writes the means and the widths, and returns the sum of the logs of the widths. */
    double (*find_widths)(int n, const double *precisions, const double *weighted_means,
                          const effect_moments *effects);
    /* point = means + widths * z */
    void (*widen)(int n, const effect_moments *effects, const double *z, double *point);
    /* Replaces the rows by the derivatives of the log density of z with respect to them. */
    void (*widths_gradient)(int n, const double *precisions, const double *weighted_means,
                            double power, const double *point, const double *gradient,
                            const effect_moments *effects);
    /* out = base + widths * gradient */
    void (*add_widened)(int n, const effect_moments *effects, const double *gradient,
                        const double *base, double *out);
} hmc_loops;

SIMD_DECLARE(const hmc_loops, vector_loops);
