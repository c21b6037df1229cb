/* kernels.h: the moves of the reals that need no gradient. Each takes a position that is weighed
 * under the law, uses `trial` as scratch, and returns the chance that it had of moving. */
#pragma once

#include "core/mcmc/acceptance.h"
#include "core/model/law.h"

double move_randomly(law *l, const metric *frame, double step, acceptance_rule rule, rng *r,
                     position *here, position *trial);
/* Proposes all the reals afresh. */
double move_independently(law *l, const mixture *proposal, rng *r, position *here, position *trial);
/* Draws one coordinate given the others, by slice sampling (Neal, 2003). */
double move_coordinate(law *l, const metric *frame, int which, rng *r, position *here,
                       position *trial);
