/* leapfrog.h: the leapfrog integrator of Hamiltonian Monte Carlo, with the within-orbit adaptive
 * step of WALNUTS (Bou-Rabee, Carpenter, Kleppe and Liu, 2025).
 *
 *     p += step / (2 c) * force;  x += step * c * A p;  p += step / (2 c) * force
 *
 * The plain method has c = 1. Under a fitted metric, ours is trigonometrically fitted (Gautschi,
 * 1961), with c^2 = 1 - step^2 / 4. It is still reversible and keeps volume, and on a standard
 * normal it is an exact rotation. So its energy error comes only from what the metric misses.
 *
 * A step is halved until the energy error is within a tolerance, as it must be in the neck of a
 * funnel. The step counts only if the way back would be halved just as often. It is then
 * reversible, and sampling stays exact. */
#pragma once

#include "core/model/hmc/noncentring.h"

/* Momentum and force are in the metric's coordinates. */
typedef struct {
    position at, before; /* the second is scratch */
    double *momentum, *force;
    double *z; /* the standardised coordinates, with non-centring */
    double hamiltonian;
    double jumps; /* what discontinuities have added to that, which no shorter step would save */
} phase_point;

typedef struct {
    const mass_matrix *metric;
    double step, tolerance;
    int most_halvings;
    bool is_whitened;               /* the metric makes the density's curvature about 1 */
    const noncentring *noncentring; /* NULL, or the owner of the metric */
} leapfrog_settings;

typedef enum {
    LEAPFROG_WHOLE,
    LEAPFROG_HALVED,
    LEAPFROG_BLOCKED, /* it left the support, or could not be retraced */
    LEAPFROG_DIVERGED,
} leapfrog_outcome;

phase_point leapfrog_new_point(const model *m, arena *memory);
/* Fills in the rest from `at`, which has its gradient, and the momentum. */
void leapfrog_start(tempered_density *l, const leapfrog_settings *s, phase_point *p);
/* Moves `from`, unless it is blocked or diverges. `spares` are two more with the same integers. */
leapfrog_outcome leapfrog_step(tempered_density *l, const leapfrog_settings *s, phase_point *from,
                               phase_point *spares);
