/* diagnostics.h: what draws say about a quantity, and how far to trust that. R-hat and the
 * effective sample sizes are the rank-normalised, split ones of Vehtari, Gelman, Simpson, Carpenter
 * and Bürkner (2021). */
#pragma once

#include "core/base/team.h"
#include "core/mcmc/draws.h"

/* NAN marks a figure that has no value: there are too few draws, no chain moves, or a draw is not
 * finite. Chains that each stand still, but apart, have an R-hat of INFINITY. */
typedef struct {
    double mean, sd, mcse_mean;
    double q5, q50, q95;
    double ess_bulk, ess_tail, rhat;
    double autocorrelation_time; /* added draws, kept or not, over ess_bulk */
    bool constant;               /* every draw of every chain is the same number */
} summary;

/* Summarises the kept draws of `count` columns from `first`, each in O(n log n) for n draws however
 * slowly they mix. `threads` may be NULL. False when out of memory. */
bool summarize_columns(const draws *d, int first, int count, team *threads, summary *out);
