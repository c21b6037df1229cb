/* summary.h: the mean, quantiles and convergence diagnostics of one quantity's draws.
 *
 * R-hat (the Gelman-Rubin statistic) and the effective sample size (ESS) are the split,
 * rank-normalised versions of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021). Each chain is
 * split into two halves of n draws, S in all. With W the mean variance within a half and B / n the
 * variance of the halves' means,
 *
 *     V = (n - 1) / n * W + B / n,        R-hat = sqrt(V / W),
 *     rho(t) = 1 - (W - autocovariance(t)) / V,
 *     ESS = S / (1 + 2 * sum of rho(t) for t >= 1),
 *
 * where the sum is truncated by Geyer's (1992) initial monotone sequence.
 *
 *     z = Phi^-1((rank - 3/8) / (S + 1/4)), the normal score of a draw x
 *     ess_bulk  = ESS(z)
 *     rhat      = max(R-hat(z), R-hat(normal scores of |x - median|))
 *     ess_tail  = min(ESS(x <= q5), ESS(x <= q95))
 *     mcse_mean = sd / sqrt(ESS(x)) */
#pragma once

#include "core/base/team.h"
#include "core/mcmc/diagnostics/autocovariance.h"
#include "core/mcmc/diagnostics/draws.h"

#include <math.h>

/* Why a mean has no standard error. */
typedef enum { DOUBT_NONE, DOUBT_HEAVY_TAIL, DOUBT_SKEWED, DOUBT_NEVER_SEEN } mean_doubt;

/* NAN marks a figure that has no value: there are too few draws, no chain moves, or a draw is not
 * finite. Chains that are constant at different values have an R-hat of INFINITY. */
typedef struct {
    double mean, sd, mcse_mean;
    double q5, q50, q95;
    double ess_bulk, ess_tail, rhat;
    double autocorrelation_time; /* added draws, kept or not, over ess_bulk */
    double pareto_k;             /* of the heavier tail */
    double skewness;
    double reach;    /* of the furthest draw from the mean, in standard deviations */
    bool constant;   /* every draw of every chain is the same number */
    bool is_running; /* from running_summary.h, so it has no ESS */
    /* Set by solvers/error_bars.h. */
    mean_doubt doubt;
    double wanted_growth;
} summary;

static const summary NO_SUMMARY = {NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN};

/* Summarises the kept draws of `count` columns from `first`, each in O(n log n) for n draws however
 * slowly they mix. `out` is indexed by column. A column with an earlier original gets a copy of
 * its summary. `originals` and `threads` may be NULL. False when out of memory. */
bool summary_of_columns(const draws *d, int first, int count, const int *originals, team *threads,
                        summary *out);
/* Programs often report one quantity under many names, as in mu[i] = alpha[group[i]]. For each of
 * the first `count` columns, this finds an earlier one with the same draws, or else gives the
 * column itself. False when out of memory. */
bool summary_find_originals(const draws *d, int count, int *originals);
/* ESS(x), from series that are the halves of the chains. It centres them. */
double summary_ess_of_halves(autocovariance *halves);
/* The standard error of a column's mean by batch means: from the variance of the means of about 12
 * long batches. It captures autocorrelation that is too weak for the ESS to detect. */
double summary_batch_means_mcse(const draws *d, int column);
