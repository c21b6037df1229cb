/* gradient_free.h: the moves of the reals that need no gradient: random-walk Metropolis, the
 * independence sampler and slice sampling. Each takes a position whose log_prob is up to date,
 * uses `trial` as scratch, and returns its acceptance probability. */
#pragma once

#include "core/mcmc/acceptance.h"
#include "core/model/density.h"

double gradient_free_random_walk(tempered_density *l, const mass_matrix *metric, double step,
                                 acceptance_rule rule, rng *r, position *here, position *trial);
/* Proposes all the reals afresh. */
double gradient_free_independence(tempered_density *l, const mixture *proposal, rng *r,
                                  position *here, position *trial);
/* Draws one coordinate given the others, by slice sampling (Neal, 2003). */
double gradient_free_slice(tempered_density *l, double scale, int which, rng *r, position *here,
                           position *trial);
