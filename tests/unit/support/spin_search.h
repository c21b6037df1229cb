/* spin_search.h: whole searches on a spin problem. */
#pragma once

#include "core/mcmc/solvers/minimize.h"

enum { MOST_SPINS = 1024 };

typedef struct {
    double energy, state[MOST_SPINS];
    uint64_t iterations;
    stop_reason reason;
    int runs_at_best;
} outcome;

minimize_options options_for(minimize_method method);
/* With `resumes`, every step is made by a new solver that was restored from the last. */
outcome minimized(const target *t, minimize_options o, budget limits, bool resumes);
/* The same by all the searches that a job has, and not by the annealing solver alone. */
outcome minimized_by_portfolio(const target *t, budget limits, bool resumes);
