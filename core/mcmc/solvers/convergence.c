#include "core/mcmc/solvers/convergence.h"

#include "core/mcmc/ensemble.h"
#include "core/mcmc/solvers/error_bars.h"
#include "core/mcmc/target.h"

#include <inttypes.h>
#include <math.h>

static const double GOOD_RHAT = 1.01, SETTLING_RHAT = 1.05, STUCK_RHAT = 1.1,
                    STUCK_MODEL_RHAT = 1.4;
static const double NEGLIGIBLE_DIVERGENCES = 1e-3; /* for each sweep */
/* Divergences for each effective draw. Each one is a missed excursion into a region of high
 * curvature, and such excursions occur at about the rate of independent draws. */
static const double NEGLIGIBLE_EXCURSIONS = 5e-3, USUAL_ESS = 400;
/* Chains with a longer autocorrelation time may be avoiding a funnel. They can then miss a tenth of
 * the mass with only one or two divergences, so none is tolerated. */
static const double SLOW_SWEEPS = 5;
/* Unvisited states are reported if this many independent draws were expected in them. */
static const double MISSED_DRAWS = 10;
static const double MISSED_ERRORS = 6, ROUNDING = 1e-9;
static const double ESS_TO_TELL_TAILS = 100;
enum {
    FEWEST_TRIPS = 2,
    FEWEST_DRAWS = 8,
    DRAWS_TO_TELL_STUCK = 100,
    DRAWS_TO_EXPECT_AGREEMENT = 16000
};

/* What would help, given how the run ended. */
static const char *advice(const sample_answer *a, const convergence_evidence *seen) {
#define OR_TEMPER(text) (may_temper ? text ", or use method parallel_tempering" : (text))
    bool may_temper = a->draws && a->method == SAMPLE_PLAIN && !seen->target->given_matrix;
    switch (seen->stop) {
    case STOP_NONE: return "the run had not finished at this point";
    case STOP_CANCELED: return "the run was canceled";
    case STOP_TIME_LIMIT: return OR_TEMPER("the time ran out, so allow more");
    case STOP_MAX_ITERATIONS: return OR_TEMPER("max_iterations was reached, so raise it");
    default:
        if (seen->has_count) return OR_TEMPER("take more draws");
        return seen->has_limit ? OR_TEMPER("the run gave up, so ask for many draws with thin")
                               : OR_TEMPER("give a time_limit for a longer run");
    }
#undef OR_TEMPER
}

/* If tempering is not an option, stuck chains need a far longer run. */
static void mark_stuck(convergence_report *v, const convergence_evidence *seen) {
    v->stuck = true;
    v->shortfall = fmax(v->shortfall, seen->min_ess);
}

static bool lacks_figures(const summary *s) {
    return !s->constant && !isfinite(s->mean);
}

static void check_finite(sample_answer *a, const convergence_evidence *seen) {
    for (int i = 0; i < a->summary_count; i++) {
        const summary *s = &a->summaries[i];
        /* Unless a draw failed, a constant NAN is only an element that is never assigned. */
        if (seen->failure ? isfinite(s->mean) : !lacks_figures(s)) continue;
        warn_user(&a->warnings, "not_finite",
                  "%s is infinite or not a number in some draws, so it has no summary%s%s",
                  a->names[i], seen->failure ? "; a draw failed in " : "",
                  seen->failure ? seen->failure : "");
        return;
    }
}

/* Returns the least effective sample size. */
static double check_rhat_and_ess(sample_answer *a, const convergence_evidence *seen,
                                 convergence_report *v) {
    int worst = -1, scarcest = -1;
    double rhat = 0, ess = (double)draws_kept(a->draws) * draws_chains(a->draws);
    for (int i = 0; i < a->summary_count; i++) {
        const summary *s = &a->summaries[i];
        if (s->constant || lacks_figures(s)) continue;
        double own_rhat = isnan(s->rhat) ? INFINITY : s->rhat, own_ess = fmax(s->ess_bulk, 1);
        if (own_rhat > rhat) worst = i, rhat = own_rhat;
        if (!s->is_running && (own_ess < ess || scarcest < 0)) scarcest = i, ess = own_ess;
    }
    if (rhat == INFINITY) {
        warn_user(&a->warnings, "chains_disagree",
                  "the chains are stuck at different values of %s; %s", a->names[worst],
                  advice(a, seen));
    } else if (rhat >= GOOD_RHAT) {
        warn_user(&a->warnings, "chains_disagree",
                  "the chains disagree about %s (R-hat %.4g, where below 1.01 is needed); %s",
                  a->names[worst], rhat, advice(a, seen));
    }
    if (scarcest >= 0 && ess < seen->min_ess) {
        warn_user(&a->warnings, "low_ess",
                  "the draws of %s are worth only %.0f independent ones, where min_ess is %g; %s",
                  a->names[scarcest], floor(ess), seen->min_ess, advice(a, seen));
        v->shortfall = 1.2 * seen->min_ess / ess;
    }
    if (rhat >= GOOD_RHAT)
        v->shortfall = fmax(v->shortfall, fmin(100, fmax(1.5, 100 * (rhat - 1))));
    v->settling = rhat > SETTLING_RHAT;
    /* A frozen part among many variables that mix raises R-hat only slightly, but permanently. */
    bool lasting = !seen->target->continuous && !seen->kernel_was_named &&
                   draws_kept(a->draws) >= DRAWS_TO_EXPECT_AGREEMENT;
    /* On a continuous target tempering is expensive, and does not help if mixing is merely slow. */
    double stuck_rhat = seen->target->continuous ? STUCK_MODEL_RHAT : STUCK_RHAT;
    v->stuck =
        rhat > (lasting ? GOOD_RHAT : stuck_rhat) && draws_kept(a->draws) >= DRAWS_TO_TELL_STUCK;
    return ess;
}

/* Where the exact distribution is known, compares the probability of the unvisited states with what
 * sampling error explains. */
static void check_coverage(sample_answer *a, const convergence_evidence *seen, double ess,
                           convergence_report *v) {
    double total = target_total_weight(seen->target, seen->beta), missed = 0, allowed = 0,
           heaviest = 0;
    int64_t example = 0, count = seen->target->state_count;
    for (int64_t i = 0; i < count; i++) {
        double share = target_state_weight(seen->target, seen->beta, i) / total;
        allowed += share * exp(-share * ess / 4);
        if (a->frequencies[i] > 0) continue;
        missed += share;
        if (share > heaviest) example = i, heaviest = share;
    }
    if (missed - allowed < MISSED_DRAWS / ess) return;
    warn_user(&a->warnings, "unvisited_states",
              "no chain visited state %" PRId64
              "; the unvisited states hold %.3g%% of the weight; %s",
              example, 100 * missed, advice(a, seen));
    mark_stuck(v, seen);
}

/* Compares the means with their exact values, if every other check has passed. */
static void check_known_means(sample_answer *a, const convergence_evidence *seen, double ess,
                              convergence_report *v) {
    for (int i = 0; i < seen->target->quantity_count && a->warnings.count == 0; i++) {
        known_mean known = seen->known[i];
        const summary *s = &a->summaries[i];
        if (s->doubt != DOUBT_NONE && !s->constant && isnan(known.sd)) continue;
        double error = fmax(0, fmax(s->mcse_mean, known.sd / sqrt(ess)));
        double margin = MISSED_ERRORS * error + ROUNDING * (fabs(known.mean) + 1);
        if (!(fabs(s->mean - known.mean) > margin)) continue;
        warn_user(&a->warnings, "separate_modes",
                  "the mean of %s is known to be %.6g, so the chains have all missed or misjudged "
                  "a mode; %s",
                  a->names[i], known.mean, advice(a, seen));
        mark_stuck(v, seen);
    }
}

static void check_missed_modes(sample_answer *a, const convergence_evidence *seen,
                               convergence_report *v) {
    if (!seen->missed_modes || a->warnings.count > 0) return;
    warn_user(&a->warnings, "separate_modes",
              "the target has a mode with weight that no chain has been to; %s", advice(a, seen));
    mark_stuck(v, seen);
}

static void check_exploration(sample_answer *a, const convergence_evidence *seen,
                              convergence_report *v) {
    const target *t = seen->target;
    bool plain = a->method == SAMPLE_PLAIN,
         distribution_is_known = a->frequencies && !t->given_matrix;
    if (!plain && seen->fewest_trips < FEWEST_TRIPS) {
        warn_user(&a->warnings, "no_round_trips",
                  "a chain made %" PRId64
                  " round trips between the hot and the cold end, too few to "
                  "have weighed the modes; %s",
                  seen->fewest_trips, advice(a, seen));
        v->shortfall = fmax(v->shortfall, 2);
    }
    bool untravelled = plain || (t->continuous && seen->fewest_trips < FEWEST_TRIPS);
    if (untravelled && !seen->moved && !distribution_is_known) {
        warn_user(&a->warnings, "stuck_chains",
                  "a chain never moved from one state, so its draws say nothing about the others");
        mark_stuck(v, seen);
    }
    if (seen->multimodal) {
        warn_user(&a->warnings, "separate_modes",
                  "the target has modes that plain chains do not cross between; use method "
                  "parallel_tempering");
        v->stuck = true;
        v->shortfall = 1; /* a longer run would not help */
    }
    if (seen->forbidden) {
        warn_user(&a->warnings, "forbidden_states",
                  "some draws are states of no weight: a chain has not found an allowed one, and "
                  "there may be none");
        mark_stuck(v, seen);
        v->settling = true;
    }
    if ((plain || a->method == SAMPLE_MULTICANONICAL) && !target_is_irreducible(t, a->kernel)) {
        warn_user(&a->warnings, "disconnected", "%s",
                  t->given_matrix
                      ? "the chain has more than one closed class, so its law depends on "
                        "where it starts"
                      : "the proposal cannot get from some states with weight to others; "
                        "use kernel gibbs or method parallel_tempering");
        *v = (convergence_report){.stuck = true, .shortfall = 1};
    }
}

static double negligible_divergences(const sample_answer *a, const convergence_evidence *seen,
                                     double ess) {
    double sweeps = (double)seen->sweeps;
    bool is_slow = a->method == SAMPLE_PLAIN && sweeps > SLOW_SWEEPS * ess;
    if (is_slow && !seen->has_adaptive_steps) return 0;
    return fmin(NEGLIGIBLE_DIVERGENCES * sweeps, NEGLIGIBLE_EXCURSIONS * fmax(ess, USUAL_ESS));
}

convergence_report convergence_check(sample_answer *a, const convergence_evidence *seen) {
    convergence_report v = {.shortfall = 1};
    double ess = 0;
    int64_t kept = a->draws ? draws_kept(a->draws) : 0;
    if (seen->improper) warn_user(&a->warnings, "improper_density", "%s", seen->improper);
    if (kept > 0 && (!seen->target->single_state || seen->failure)) check_finite(a, seen);
    if (kept == 0) {
        warn_user(&a->warnings, "no_draws", "not every chain has made a draw; %s", advice(a, seen));
    } else if (seen->target->single_state) {
        ess = check_rhat_and_ess(a, seen, &v);
    } else if (kept < FEWEST_DRAWS) {
        warn_user(&a->warnings, "low_ess", "there are too few draws to judge; %s", advice(a, seen));
    } else {
        ess = check_rhat_and_ess(a, seen, &v);
        if (a->frequencies && !seen->target->given_matrix) check_coverage(a, seen, ess, &v);
        check_exploration(a, seen, &v);
        if (seen->known) check_known_means(a, seen, ess, &v);
        check_missed_modes(a, seen, &v);
    }
    if (seen->unseen_modes) ensemble_warn_of_unseen_modes(seen->target, &a->warnings);
    v.diverging = (double)a->divergences > negligible_divergences(a, seen, ess);
    if (v.diverging) {
        warn_user(&a->warnings, "divergences",
                  "%" PRIu64 " of %" PRIu64
                  " transitions diverged, so part of the target may have been "
                  "missed; a firmer prior on its scales often helps",
                  a->divergences, seen->sweeps);
    }
    a->converged = a->warnings.count == 0;
    /* Tail diagnostics mean nothing for chains that have hardly mixed, which have other
     * warnings. */
    if (a->converged || (ess >= ESS_TO_TELL_TAILS && !v.stuck))
        error_bars_warn(a, seen->moved || seen->target->single_state ? ess : 0);
    if (seen->undefined) {
        warn_user(&a->warnings, "undefined_density",
                  "the density was not a number at %" PRIu64 " proposals, which were refused",
                  seen->undefined);
    }
    return seen->improper ? (convergence_report){.shortfall = 1} : v; /* nothing would help */
}
