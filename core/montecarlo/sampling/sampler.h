/* sampler.h: one thread's block of draws, from uniforms to the values that are averaged. For the
 * integrand f, each method of variance reduction is one step:
 *
 *     stratification       u = low + mass * u, in some coordinates (strata.h)
 *     learned proposal     z = Phi^-1(u) becomes a draw from q, with weight phi / q (proposal.h)
 *     inversion            x = F^-1(u) (variate.h), or acceptance-rejection (rejection.h)
 *     importance sampling  x is drawn from the user's density g, with weight p(x) / g(x)
 *     conditioning         f is replaced by the user's E[f | some of the variables]
 *     antithetic variates  the mean of weight * f at u and at 1 - u (Hammersley and Morton 1956)
 *     control variates     b * (c - E c) is subtracted (control_variates.h) */
#pragma once

#include "core/base/run.h"
#include "core/montecarlo/importance/proposal.h"
#include "core/montecarlo/problem/integral.h"

#include <math.h>

#define MOST_LOG_WEIGHT 300.0 /* keeps a weight finite */

/* What the pilots choose. It is fixed during the production draws, so it adds no bias. */
typedef struct {
    mixture_proposal proposal;
    /* The proposal's weights have mean 1, so the job averages centre + weight * (value - centre),
     * where the centre is a typical value. It is 0 without a proposal. */
    double centre;
    double coefficients[MOST_CONTROLS];
} sampler_tuning;

static inline bool is_weighted(const integral *p, const sampler_tuning *tuning) {
    return p->has_user_importance || tuning->proposal.count > 0;
}

/* The quantities that are computed for each draw. f is the integrand and w the weight. */
enum {
    SERIES_VALUE,    /* what the estimate is the mean of */
    SERIES_SINGLE,   /* if weighted: the same for one point of a pair */
    SERIES_PLAIN,    /* for the variance of plain sampling: f, or w (f - centre)^2 */
    SERIES_GAP,      /* the integrand less its conditional mean */
    SERIES_CONTROLS, /* the first control, weighted and averaged over the pair */
    MOST_SERIES = SERIES_CONTROLS + MOST_CONTROLS,
};

/* Whether the job computes this series. */
bool sampler_has_series(const integral *p, bool weighted, int series);

typedef struct {
    _Alignas(64) const integral *p; /* keeps the threads' samplers on separate cache lines */
    const sampler_tuning *tuning;
    const draw_kernel_table *kernels;
    run *run;
    block_workspace space;
    draw_streams rng;
    /* For points far out, where expressions overflow: one that fails gets zero weight, and does not
     * fail the job. */
    bool lenient;
    bool defers_check;       /* the caller detects terms that are not finite */
    fault fault;             /* why a call returned false; FAULT_STOPPED if the run has ended */
    uint64_t points, trials; /* so far; trials are the proposals of acceptance-rejection */

    /* Rows. The first three have one for each coordinate. */
    double *uniforms, *mirrored, *scores;
    double *choices; /* uniforms that pick a component of the proposal */
    double *ends;    /* by axis: low + high of each lane's stratum, for mirroring within it */
    double *log_weights, *weights, *terms, *weighed, *plain, *spare;
    double *score_log_weights; /* `log_weights` without the user's importance weights */
    double *logs;              /* the block of variables that `terms_of_logs` reads */
    double *candidates;        /* stands in for the block of variables, while proposals are tried */
    double *series[MOST_SERIES];
    int *uncovered; /* where a log weight is infinite: the variable whose density g is 0 */
} block_sampler;

/* Check `memory` for failure before using it, and call sampler_free in any case. */
void sampler_init(block_sampler *s, const integral *p, const sampler_tuning *tuning, run *r,
                  arena *memory);
void sampler_free(block_sampler *s);

/* Switches to a random stream, and clears `lenient`, `defers_check` and the counts. */
void sampler_start(block_sampler *s, uint64_t seed, uint64_t stream);
/* A scalar generator, seeded from that stream. */
rng sampler_fork(block_sampler *s);
/* Whether the run has ended; if so, sets the fault. */
bool sampler_must_stop(block_sampler *s);
void sampler_fill_uniforms(block_sampler *s);
/* Maps the new uniforms of some lanes into a stratum. Call it once for every lane. */
void sampler_stratify(block_sampler *s, int stratum, int from, int to);
/* Fills in the series from the uniforms. The block then holds the last point of each pair. */
bool sampler_draw(block_sampler *s);
/* False, with the place and cause, if a term in the block is not finite. sampler_draw calls it,
 * unless `defers_check` is set. */
bool sampler_check_terms(block_sampler *s);

typedef enum {
    POINTS_SAMPLED,  /* from the uniforms, as in a production draw */
    POINTS_SCORED,   /* from the scores, ignoring the learned proposal */
    POINTS_ORIGINAL, /* from the scores, by the variables' original distributions */
    POINTS_BEYOND,   /* likewise, with some just outside the importance supports */
} point_source;

/* Evaluates one point in each lane: the variables, the terms and any log weights. */
bool sampler_evaluate(block_sampler *s, point_source source);
/* One lane's value with this weight, less its controls. */
double sampler_value(const block_sampler *s, int lane, double weight);
/* Fills the scores with standard normal draws. */
void sampler_fill_scores(block_sampler *s);

static inline bool sampler_has_dropped(const block_sampler *s, int lane) {
    return s->log_weights[lane] == -INFINITY;
}
