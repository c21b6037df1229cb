/* exact.h: the best route of a tiny problem, by dynamic programming over sets of stops. */
#pragma once

#include "core/tsp/problem.h"

/* Takes n² 2ⁿ steps for n stops. The route uses a missing road only if every route does. */
bool tsp_solve_exactly(const tsp_problem *p, int32_t *route, fault *f);
