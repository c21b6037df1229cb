/* effects.h: finds the lowest level of a hierarchical model: see evaluator_effects in program.h. */
#pragma once

#include "core/language/program.h"
#include "core/language/walk/walker.h"

/* After a walk of the model that tracked priors. Returns EFFECT_ROWS rows of `dimension` scalars,
 * in the walker's memory; or NULL if there is no effect. */
scalar *effects_find(walker *w, int32_t dimension);
