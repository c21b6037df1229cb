/* learning.h: finds a tilt, by the cross-entropy method. The best importance law is the original
 * one times |integrand|; each lesson weighs a pilot by that, and fits the tilt to it. */
#pragma once

#include "core/montecarlo/sampler.h"

/* Plain data; start from {0}. */
typedef struct {
    int lessons, steady; /* so far, and lately with weights even enough to be taken as they were */
    bool done;
    /* The share of the mean that lies where uniforms are too coarse to tell values apart. */
    double unresolved;
} learning;

/* One lesson. The sampler has been started, and `t` is its tilt. On failure nothing has changed. */
bool learning_step(learning *l, sampler *s, tilt *t);
