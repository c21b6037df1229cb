/* passes.h: how MINIMIZE_AUTO spends its budget. A pass is an annealing from a random start and
 * then a descent. Passes grow by a fixed factor, so an answer comes early and little is wasted. */
#pragma once

#include "core/mcmc/minimize.h"

/* Plain data. */
typedef struct {
    int number;
    double sweeps; /* of each replica; 0 if the pass is only a descent */
    double began;  /* as a fraction of the run's budget */
    bool fills;    /* it takes what is left of the budget, however many sweeps that is */
} pass;

pass pass_first(const target *t, const minimize_options *o);
/* Turns a pass that is over into the next. False when the plan is done. */
bool pass_next(pass *p, const target *t, const minimize_options *o, const run *r);
/* How many replicas make it side by side. */
int pass_replicas(const pass *p, const target *t, int threads);
/* The fraction of the plan for a run without limits that is done, `within` this pass. */
double pass_fraction(const pass *p, const target *t, const minimize_options *o, double within);
