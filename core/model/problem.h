/* problem.h: the inside of a model target, and its two kinds of ensemble. */
#pragma once

#include "core/language/program.h"
#include "core/mcmc/ensemble.h"

typedef struct {
    target target;
    arena memory;
    const program *program;
    const program_facts *facts;
    const struct motion_loops *loops;
    int dimension, length; /* of a point: its reals, and those with its integers */
    /* From counts: one gradient with the work around it, and one value. */
    double gradient_seconds, value_seconds;
} model;

extern const ensemble_type model_samplers, model_annealers;
