/* sample_plan.h: what follows from a target and the options of sample.h before any chain runs: the
 * kernel, the refusals, and the estimates of time and memory. */
#pragma once

#include "core/mcmc/solvers/sample.h"

enum { SAMPLE_USUAL_FIRST_GOAL = 1000 }; /* the draws of each chain before the first check */

bool sample_plan_kernel(const target *t, const sample_options *o, sample_method method,
                        kernel_kind *kernel, solver_blame *blame, fault *f);
/* Whether `auto` may switch to parallel tempering, which needs more memory. */
bool sample_plan_may_temper(const target *t, const sample_options *o);
