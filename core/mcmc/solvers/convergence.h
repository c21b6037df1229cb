/* convergence.h: decides whether a sample has converged. It checks R-hat and the ESS, round trips,
 * divergences, and agreement with whatever is known exactly about the target. A failed check adds a
 * warning, and tells the solver which remedy may help. */
#pragma once

#include "core/mcmc/solvers/sample.h"

/* What the summaries alone do not show. */
typedef struct {
    const target *target;
    double beta, min_ess;
    const known_mean *known; /* by quantity; or NULL */
    stop_reason stop;
    bool has_count, has_limit; /* `draws` was given; the run has a budget */
    bool kernel_was_named;
    bool has_adaptive_steps; /* steps are already shortened where they would diverge */
    bool moved;              /* every chain has been seen in two states */
    bool forbidden;          /* a draw was a state of zero probability */
    bool unseen_modes;       /* see ensemble.h */
    bool multimodal;         /* the chains are plain, and known not to cross between modes */
    bool missed_modes;       /* see ensemble.h */
    const char *improper;    /* see ensemble.h */
    const char *failure;     /* where and why the outputs of a draw failed; or NULL */
    int64_t fewest_trips;    /* of a chain, if the method makes round trips */
    uint64_t sweeps, undefined;
} convergence_evidence;

typedef struct {
    bool stuck;       /* the chains are in different places or miss one: tempering may help */
    bool settling;    /* R-hat suggests that warm-up was too short */
    bool diverging;   /* smaller steps may help */
    double shortfall; /* the factor by which more draws are needed; 1 if they would not help */
} convergence_report;

/* Sets `converged` and adds the warnings, given all the rest of the answer. */
convergence_report convergence_check(sample_answer *a, const convergence_evidence *seen);
