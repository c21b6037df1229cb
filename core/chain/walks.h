/* walks.h: the cover time of an irreducible chain, by simulation. Each step is an iteration of the
 * run, and the result does not depend on the number of threads. */
#pragma once

#include "core/chain/analysis.h"

/* Fills in the numbers of FIGURE_COVER_TIME. */
outcome cover_by_walks(analysis *a, double *out);
