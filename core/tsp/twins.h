/* twins.h: stops at one and the same place. A heap of them would fill each other's lists of
 * neighbours and hide the way out. Where no detour is a short cut, some best route visits a heap in
 * one go, so the search needs only one stop of each. */
#pragma once

#include "core/tsp/problem.h"

enum { NO_TWIN = -1 };

/* Lists the first stop at each place in `firsts`, chains the others to it through `next_twin`, and
 * returns the number of places, or 0 when out of memory. A fixed start or end stands alone. */
int32_t find_twins(const tsp_problem *p, int32_t *firsts, int32_t *next_twin);

/* A matrix may have short cuts, so its twins, whose rows are the same, cannot be merged. Says
 * whether enough of them lie in large heaps to hinder a search that does not know of them. */
bool has_heaps_of_twins(const tsp_problem *p);
