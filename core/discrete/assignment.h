/* assignment.h: recognises a quadratic assignment problem in a model, however it is written. The
 * model must be one permutation whose constraints each depend on one element. Each term of its
 * energy must depend on one element, or on two through a function that is the same for all pairs.
 * That function may be a lookup, as in d[p[i], p[j]], or a formula, as in abs(p[i] - p[j]). */
#pragma once

#include "core/discrete/model.h"
#include "core/qap/problem.h"

/* Sets *found to the problem, or to NULL. False only when out of memory. */
bool discrete_find_assignment(const discrete_model *m, qap_problem **found);
