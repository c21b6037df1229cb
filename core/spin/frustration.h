/* frustration.h: whether some state satisfies every coupling at once, as in a ferromagnet or the
 * cut of a bipartite graph. Running out of memory counts as frustration. */
#pragma once

#include "core/spin/model.h"

/* Writes such a state, with each connected part turned the way that its fields prefer. If there is
 * none, it returns false and leaves the values at 0. */
bool spin_satisfy_couplings(const spin_model *m, int8_t *values);
bool spin_is_frustrated(const spin_model *m);
