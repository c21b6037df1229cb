/* model.h: a Stan program or an expression as a target. E is minus its log density.
 *
 * A state is the program's state. The quantities are its outputs and then "energy", unless the
 * program has a variable of that name. With each draw go CmdStan's statistics, lp__ first. */
#pragma once

#include "core/base/warn.h"
#include "core/language/program.h"
#include "core/mcmc/target.h"

enum { NUTS_USUAL_DEPTH = 10, NUTS_MOST_DEPTH = 30 };

typedef struct {
    double wanted_acceptance; /* 0 leaves it to the warm-up */
    int most_depth;
    bool is_pure; /* no trajectory is straight (adapt/trajectory.h) */
} nuts_options;

/* Borrows the program. The purpose sets the default budgets, and must be that of every solver. */
target *model_target_new(const program *p, target_purpose purpose, fault *f);
/* Call before any solver has the target. */
void model_set_nuts(target *t, nuts_options options);
/* Refuses a start that breaks a constraint or, if it has no NAN, whose density is not finite. */
bool model_check_start(const target *t, const double *state, fault *f);
/* A valid start whose unconstrained reals are uniform within `radius` of 0, as in Stan. */
bool model_draw_start(const target *t, double radius, rng *r, double *state, fault *f);
/* Warns if a search ended only because floating point ran out, so that there is no minimum. */
void model_judge_minimum(const target *t, const double *state, warnings *found);
/* The same; with `jacobian`, for the density of the unconstrained point. */
void model_judge_mode(const target *t, const double *state, bool jacobian, warnings *found);
void model_target_free(target *t); /* accepts NULL */
