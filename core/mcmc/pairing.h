/* pairing.h: which kernels go with which targets and methods. */
#pragma once

#include "core/base/fault.h"
#include "core/mcmc/target.h"

typedef enum { UNDER_ONE_BETA, UNDER_LADDER, UNDER_TABLE } weighting;

/* Resolves KERNEL_AUTO. A pairing with no meaning fails with a list of what would work, pointing
 * at "/kernel" or "/method". */
bool pairing_choose(const target *t, weighting under, kernel_kind asked, double beta,
                    kernel_kind *chosen, fault *f);
/* False if the kernel is known to leave states with weight out of reach. */
bool pairing_connects(const target *t, kernel_kind kernel);
