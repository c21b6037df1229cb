/* equilibrium.h: what the job types that work at one temperature share. */
#pragma once

#include "core/mcmc/target.h"
#include "server/jobs/job_type.h"

/* Both a temperature and its inverse are then far from overflow. */
#define TEMPERATURE_RANGE FROM_TO(1e-100, 1e100)

/* `temperature` and `kernel`. */
extern const option equilibrium_options[];

/* Adds a solver's warnings to its result, and puts what `auto` chose into the settings. */
bool equilibrium_finish_result(job_result *result, const char *method, kernel_kind kernel,
                               const warnings *found, fault *f);
