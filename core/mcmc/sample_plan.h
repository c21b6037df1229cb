/* sample_plan.h: what can be said of sampling before it runs. sample.h has the public part. */
#pragma once

#include "core/mcmc/sample.h"

/* Fails if the kernel that was asked for has no meaning under this method. */
bool sample_choose_kernel(const target *t, const sample_options *o, sample_method method,
                          kernel_kind *kernel, fault *f);
/* Whether plain chains may turn to parallel tempering. */
bool sample_may_temper(const target *t, const sample_options *o);
