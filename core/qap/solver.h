/* solver.h: the best permutations of a quadratic assignment problem, by one memetic search on each
 * thread, and exactly if it is linear. It has the options, answer and rules of
 * core/constrained/solver.h. A state has items from 1, and an iteration is a swap that was
 * evaluated. */
#pragma once

#include "core/constrained/solver.h"
#include "core/qap/problem.h"

typedef struct qap_solver qap_solver;

solver_estimate qap_estimate(const qap_problem *q, const constrained_options *o);

/* The problem needs at least two items. One with `cells` takes no `init`. */
qap_solver *qap_solver_new(const qap_problem *q, const constrained_options *o, run *r, fault *f);
bool qap_solver_step(qap_solver *s); /* never fails */
constrained_answer qap_solver_answer(const qap_solver *s);
void qap_solver_serialize(qap_solver *s, archive *a);
void qap_solver_free(qap_solver *s); /* accepts NULL */
