/* recorder.h: records the draws of a chain set, with their observables, and summarises them. */
#pragma once

#include "core/mcmc/diagnostics/running_summary.h"
#include "core/mcmc/drivers/chain_set.h"
#include "core/mcmc/solvers/convergence.h"

/* Its owner may read all of it. */
typedef struct {
    chain_set *chain_set;
    const sample_options *options;
    arena memory;
    int summary_count, stored_count, shown_count; /* see sample_columns */
    const char **names;
    summary *summaries;
    int *originals;           /* see summary_find_originals */
    double *frequencies;      /* or NULL */
    draws *draws;             /* NULL until the first start */
    running_summary *running; /* of the columns that are not stored; or NULL */
    draws *log_liks;          /* a thinned store for `loo`, if they are not in `draws`; else NULL */
    loo_estimate loo;
    known_mean *known; /* by quantity; NULL before the first summary, or if none is known */
    struct recorded_chain *chains;
    arena rows;
    struct {
        int statistic_count;
        int64_t goal;   /* a chain that has this many draws adds no more */
        int summarized; /* columns whose summaries are up to date */
    } at;
} recorder;

/* Columns of a draw, but for the statistics. */
size_t recorder_columns(const target *t, const sample_options *o);
/* How many such draws of each chain are kept at most. */
int64_t recorder_capacity(const sample_options *o, size_t columns);
/* The memory for what is recorded outside the store of draws. */
double recorder_side_bytes(const sample_options *o);

bool recorder_init(recorder *r, chain_set *cs, const sample_options *o, fault *f);
/* Starts with no draws. The chains have finished warm-up. */
bool recorder_start(recorder *r, fault *f);
/* Only when all chains have reached the last goal. */
bool recorder_set_goal(recorder *r, int64_t goal, fault *f);
/* One step of the chains, as run.h has it. Returns whether all have reached the goal. */
bool recorder_step(recorder *r);
int64_t recorder_fewest_draws(const recorder *r);
/* Updates the summaries of further columns, of about `values` numbers in all. The frequencies are
 * updated with the last column. */
bool recorder_summarize(recorder *r, double values, fault *f);
/* Updates `loo`. Its `draws` is 0 if there are too few. */
bool recorder_estimate_loo(recorder *r, fault *f);
/* An estimate of how long those two would take now. */
double recorder_answer_seconds(const recorder *r);
void recorder_add_lines(const recorder *r, print_log *log);
/* Fills in `moved` and `forbidden`. */
void recorder_describe(const recorder *r, convergence_evidence *seen);

void recorder_serialize(recorder *r, archive *a);
void recorder_free(recorder *r); /* accepts one that is all zeros */
