/* exclusion.h: particles on a path of sites, at most one to a site, all arrangements alike. A state
 * is the particles' sites, from 0 and rising. Its quantities are "mean_position" and "energy". */
#pragma once

#include "core/base/fault.h"
#include "core/mcmc/target.h"

/* Needs 0 <= particles <= sites. */
target *exclusion_target_new(int32_t particles, int32_t sites, fault *f);
void exclusion_target_free(target *t); /* accepts NULL */
