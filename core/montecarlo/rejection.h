/* rejection.h: acceptance-rejection for a block. A proposal y with density g is accepted with
 * probability density(y) / (bound * g(y)). */
#pragma once

#include "core/montecarlo/sampler.h"

/* Fills the row `x`. Fails at a point where the density is negative or above its bound, and when
 * next to nothing is accepted. */
bool rejection_draw(sampler *s, const random_variable *v, double *x);
