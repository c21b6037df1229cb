/* bfgs.h: the way up to a local maximum of a law over its reals, by limited-memory BFGS. */
#pragma once

#include "core/model/law.h"

typedef struct {
    int n, capacity;
    double *steps, *changes; /* of the point and of minus the gradient: rings of rows */
    double *curvatures, *shares, *direction;
    position trial, best;
    struct {
        int remembered, newest, slow_steps;
    } at;
} bfgs;

bfgs bfgs_new(const model *m, arena *memory);
/* Forgets the way so far. */
void bfgs_restart(bfgs *c);
/* One line search from a position that has its gradient. `frame`, if not NULL, is a guess at the
 * summit's. False once steps no longer gain more than `tolerance`, or than rounding. */
bool bfgs_step(bfgs *c, law *l, const metric *frame, double tolerance, position *here);
void bfgs_transfer(bfgs *c, archive *a);
