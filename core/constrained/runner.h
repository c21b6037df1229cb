/* runner.h: one thread's series of independent runs, each twice as long as the last.
 *
 *   search the core problem by tabu search, annealing, row weighting, and branch and bound
 *   polish the best of their states, by branch and bound on one neighbourhood after another
 *   count the run, and try to prove that nothing beats the best of all runs
 *
 * A problem that is not linear gets only the annealing, and if it is tiny a proof by enumeration.
 * No run starts from another's state. They share only settings, such as the size of the core. */
#pragma once

#include "core/constrained/linear/neighborhood.h"
#include "core/constrained/linear/subproblem.h"
#include "core/constrained/portfolio.h"
#include "core/constrained/search.h"
#include "core/constrained/solver.h"

/* What the runners read. It changes only between steps. */
typedef struct {
    const constrained_presolve *presolve;
    const linear_relaxation *relaxation;
    const constrained_options *options;
    const solutions *found;
    double work_left; /* for each runner, before the budget ends */
    run *run;
} runner_context;

/* What a step gave, for the solver to take. */
typedef struct {
    double *state; /* the best that was found, if `broken` is not INT32_MAX */
    double energy; /* or, if it breaks any rows, the sum of their violations */
    int32_t broken;
    bool run_ended, proved;
    double run_energy, work;
    double stalls; /* the nanoseconds that cache misses are expected to add to the work */
    uint64_t moves;
} runner_news;

typedef struct {
    const runner_context *context;
    const double *init; /* of its first run, or NULL */
    runner_news news;
    struct {
        rng rng;
        search_portfolio portfolio;
        run_stage stage;
        int runs, failures; /* the second rises with each run that meets no feasible state */
        double effort, run_left, stage_effort, stage_left; /* in work */
        double energy;                                     /* of `best` */
        double temperature, shares[NEIGHBORHOOD_KINDS];
        int kind;                      /* of the neighbourhood */
        bool searching;                /* the domain holds the bounds of `search` */
        bool is_restricted;            /* it works on the subproblem within them */
        bool is_guided;                /* the relaxation had a part in choosing them */
        bool is_whole;                 /* those leave out no state that is wanted */
        double reached, reached_after; /* by this stage: the least energy, and the work to it */
        bool did_well;                 /* this stage, so far */
    } at;
    double *best; /* of this run */
    constrained_domain domain;
    constrained_subproblem sub;
    constrained_search *search;
    double *state, *values; /* scratch */
    bool *is_free;
    void *evaluator;
    saved_memory memory, search_memory;
} constrained_runner;

/* Runner 0 also takes `init` and makes the proofs. False when out of memory. Free it in any case.
 */
bool runner_init(constrained_runner *r, const runner_context *context, int index);
/* Replaces the news. It may return early, with some. False when out of memory. */
bool runner_advance(constrained_runner *r, double work, uint64_t moves);
void runner_serialize(constrained_runner *r, archive *a);
void runner_free(constrained_runner *r);
