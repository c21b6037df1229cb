#include "core/mcmc/solvers/normalize.h"

#include "core/mcmc/drivers/ais.h"
#include "core/mcmc/drivers/warmup.h"
#include "core/mcmc/solvers/batches.h"
#include "core/mcmc/solvers/density_of_states.h"

#include <inttypes.h>

enum {
    CHAINS = BATCH_MAX_CHAINS,
    SHORTEST_BATCH = 2,
    FEWEST_SWEEPS = 320,
    TABLE_RUNGS = 11, /* that a multicanonical run reports, besides those asked for */
    FEWEST_TRIPS = 4,
    LONG_STRIDE = 16, /* beyond it, more AIS passes gain more than slower ones */
    MOST_STRIDE = 1 << 20,
};
/* The minimum work, so that a cheap target gets good estimates on all its rungs. */
static const double LEAST_SECONDS = 0.02;
static const double REFINING_SECONDS = 2;
/* If longer jackknife blocks raise the error by more than this factor, the batches are too
 * short. */
static const double SETTLED_GROWTH = 1.4;
/* As a share of the sweeps. Higher than for sampling, as log Z is seldom needed to better than
 * 0.01. */
static const double NEGLIGIBLE_DIVERGENCES = 0.01;
static const double MISSED_ERRORS = 5;
/* A relative error this small is floating-point rounding, which no longer run can reduce. */
static const double ROUNDING = 1e-15;
static const double WANTED_LOG_VARIANCE = 0.5, MOST_LOG_VARIANCE = 1.5;
/* Annealing that is slower by half or more should leave less than this share of the variance. */
static const double LOG_VARIANCE_LEFT = 0.8;

struct normalize_solver {
    arena memory;
    const target *target;
    const normalize_options *options;
    normalize_method method;
    run *run;
    chain_set chain_set;
    batches batches;
    ais ais;
    density_of_states *density_of_states;
    double known_log_z; /* exact, at the highest beta, as a check; NAN unless cheap */
    normalize_rung rungs[LADDER_MAX_RUNGS];
    struct {
        bool measuring;
        ladder ladder;
        double least_sweeps; /* of measuring, before it may stop */
        double fraction;
        double quicker_log_variance; /* of the AIS weights at the stride before, or 0 */
        struct {
            _Alignas(64) double lowest;
            bool forbidden;
        } seen[CHAINS];
    } at;
};

static normalize_method method_of(const normalize_options *o) {
    return o->method == NORMALIZE_AUTO ? NORMALIZE_THERMODYNAMIC_INTEGRATION : o->method;
}

static bool plan_for(const target *t, const normalize_options *o, chain_set_plan *plan,
                     solver_blame *blame, fault *f) {
    *plan = (chain_set_plan){.method = o->method == NORMALIZE_MULTICANONICAL ? DRIVER_MULTICANONICAL
                                       : o->method == NORMALIZE_ANNEALED_IMPORTANCE
                                           ? DRIVER_AIS
                                           : DRIVER_PARALLEL_TEMPERING,
                             .purpose = PURPOSE_NORMALIZE,
                             .chains = CHAINS,
                             .warmup = CHAINS_DEFAULT_WARMUP,
                             .most_seconds = NORMALIZE_MAX_SECONDS / 2.0};
    if (t->given_matrix) {
        return SOLVER_REFUSE(
            blame, BLAME_TRANSITIONS, f,
            "a chain that is run as given has no weights to add up; give weights or energies");
    }
    if (o->temperature_count > NORMALIZE_MAX_TEMPERATURES) {
        return SOLVER_REFUSE(blame, BLAME_TEMPERATURES, f,
                             "at most %d temperatures can be reported", NORMALIZE_MAX_TEMPERATURES);
    }
    ladder_pin(&plan->asked, 1 / o->temperature);
    for (int i = 0; i < o->temperature_count; i++) ladder_pin(&plan->asked, 1 / o->temperatures[i]);
    plan->gamma = o->gamma;
    return solver_choose_kernel(
        t, plan->method == DRIVER_MULTICANONICAL ? UNDER_TABLE : UNDER_LADDER, o->kernel,
        plan->asked.betas[plan->asked.count - 1], &plan->kernel, blame, f);
}

bool normalize_check(const target *t, const normalize_options *o, solver_blame *blame, fault *f) {
    chain_set_plan plan;
    return plan_for(t, o, &plan, blame, f);
}

solver_estimate normalize_estimate(const target *t, const normalize_options *o) {
    int rungs = warmup_likely_rungs(t, CHAINS) + o->temperature_count;
    double sweeps =
        fmax(1000, 2.0 * rungs / (o->max_standard_error * o->max_standard_error) / CHAINS);
    double seconds = LEAST_SECONDS + CHAINS * rungs * sweeps * t->sweep_seconds;
    double bytes = rungs * warmup_likely_rung_bytes(t, CHAINS);
    return (solver_estimate){.seconds = fmin(seconds, NORMALIZE_MAX_SECONDS),
                             .bytes = (size_t)bytes + (4 << 20),
                             .useful_threads = CHAINS};
}

normalize_solver *normalize_solver_new(const target *t, const normalize_options *o, run *r,
                                       fault *f) {
    chain_set_plan plan;
    if (!plan_for(t, o, &plan, NULL, f)) return NULL;
    normalize_solver *s = ARENA_OWNER(normalize_solver);
    if (!s) return fault_no_memory_null(f);
    *s = (normalize_solver){
        .memory = s->memory, .target = t, .options = o, .method = method_of(o), .run = r};
    for (int i = 0; i < CHAINS; i++) s->at.seen[i].lowest = INFINITY;
    if (!chain_set_init(&s->chain_set, t, r, CHAINS, o->seed, NULL, 0, f)) {
        normalize_solver_free(s);
        return NULL;
    }
    s->known_log_z =
        t->has_frequencies ? target_log_z(t, plan.asked.betas[plan.asked.count - 1]) : NAN;
    warmup_begin(&s->chain_set, &plan);
    return s;
}

static bool allocate(normalize_solver *s) {
    bool bridged = s->method == NORMALIZE_THERMODYNAMIC_INTEGRATION;
    if (!batches_start(&s->batches, CHAINS, s->at.ladder.count, bridged, SHORTEST_BATCH))
        return false;
    if (s->method == NORMALIZE_ANNEALED_IMPORTANCE) {
        return ais_init(&s->ais, s->chain_set.ensemble, &s->at.ladder);
    }
    return bridged || (s->density_of_states = density_of_states_new(s->chain_set.ensemble)) != NULL;
}

/* Batches of annealed importance hold whole passes. */
static bool start_passes(normalize_solver *s, int stride, fault *f) {
    ais_start(&s->ais, stride);
    chain_set_reset_counts(&s->chain_set);
    int64_t pass = ais_pass_sweeps(&s->ais);
    return batches_start(&s->batches, CHAINS, s->at.ladder.count, false, pass) ||
           fault_no_memory(f);
}

static bool start_measuring(normalize_solver *s, fault *f) {
    const chain_set *cs = &s->chain_set;
    s->at.measuring = true;
    s->at.ladder = cs->at.ladder;
    s->at.least_sweeps = s->target->single_state
                             ? 0
                             : fmax(FEWEST_SWEEPS, LEAST_SECONDS / chain_set_sweep_seconds(cs));
    if (cs->table) {
        ladder pins = cs->at.plan.asked;
        ladder_pin(&pins, 0);
        s->at.ladder = ladder_respaced(&pins, NULL, TABLE_RUNGS + pins.count - 2);
        s->at.least_sweeps = fmax(s->at.least_sweeps, (double)cs->at.window);
    }
    if (!allocate(s)) return fault_no_memory(f);
    int stride = cs->ensemble->has_phases ? 2 * LONG_STRIDE : 1;
    return s->method != NORMALIZE_ANNEALED_IMPORTANCE || start_passes(s, stride, f);
}

static void accumulate(void *context, int chain) {
    normalize_solver *s = context;
    const chain_set *cs = &s->chain_set;
    const replica *replicas = cs->ensemble->replicas;
    const ladder *l = &s->at.ladder;
    int per_chain = cs->ensemble->setup.replicas / CHAINS;
    for (int i = chain * per_chain; i < (chain + 1) * per_chain; i++) {
        if (replicas[i].energy < s->at.seen[chain].lowest)
            s->at.seen[chain].lowest = replicas[i].energy;
        s->at.seen[chain].forbidden |=
            replicas[i].energy < INFINITY && target_forbids(s->target, replicas[i].energy);
    }
    batch_sums open = batches_open(&s->batches, chain);
    if (cs->tempering) {
        tempering_add_to_bridges(cs->tempering, chain, open.bridges);
        for (int rung = 0; rung < l->count; rung++) {
            moments_add(&open.energies[rung], 0,
                        replicas[tempering_replica(cs->tempering, chain, rung)].energy);
        }
    } else if (cs->table) {
        double energy = replicas[chain].energy,
               to_base = multicanonical_log_factor(cs->table, chain, 0);
        density_of_states_add(s->density_of_states, chain, &replicas[chain], to_base);
        for (int rung = 0; rung < l->count; rung++) {
            moments_add(&open.energies[rung],
                        multicanonical_log_factor(cs->table, chain, l->betas[rung]), energy);
        }
    } else {
        ais_after_sweep(&s->ais, chain, open.energies);
    }
}

static bool diverges(const normalize_solver *s) {
    chain_set_counts counts = chain_set_totals(&s->chain_set);
    return s->chain_set.tempering &&
           (double)counts.divergences > NEGLIGIBLE_DIVERGENCES * (double)counts.sweeps;
}

/* What would help a run that needs more work, given how it ended. */
static const char *advice(const normalize_solver *s) {
    switch (run_stop_reason(s->run)) {
    case STOP_NONE: return "the run had not finished at this point";
    case STOP_CANCELED: return "the run was canceled";
    case STOP_TIME_LIMIT: return "the time ran out, so allow more";
    case STOP_MAX_ITERATIONS: return "max_iterations was reached, so raise it";
    default:
        return budget_is_limited(run_budget(s->run)) ? "the run gave up, so try another method"
                                                     : "give a time_limit for a longer run";
    }
}

/* Parts that freeze before their fields matter leave a spread in the weights that no slower
 * annealing removes. It is then no sign of missed states, and more passes average it out. */
static bool weights_are_even_enough(const normalize_solver *s) {
    double now = ais_log_weight_variance(&s->ais), before = s->at.quicker_log_variance;
    bool is_lasting = s->ais.stride > LONG_STRIDE && before > 0 && now > LOG_VARIANCE_LEFT * before;
    return now <= (is_lasting ? 2 : 1) * MOST_LOG_VARIANCE;
}

static void check_mixing(const normalize_solver *s, warnings *found) {
    const chain_set *cs = &s->chain_set;
    int64_t fewest = 0;
    chain_set_round_trips(cs, &fewest);
    if (s->method == NORMALIZE_ANNEALED_IMPORTANCE) {
        if (weights_are_even_enough(s)) return;
        warn_user(found, "uneven_weights",
                  "a few annealing runs carry nearly all the weight, so the standard error may be "
                  "too small; %s. Method thermodynamic_integration may do better",
                  advice(s));
    } else if (fewest < FEWEST_TRIPS && !s->target->single_state) {
        warn_user(found, "no_round_trips",
                  "a chain made %" PRId64
                  " round trips between the hot and the cold end, too few to "
                  "show that it is in equilibrium; %s",
                  fewest, advice(s));
    }
}

/* Warns of states or modes that the chains have missed. Returns whether a longer run could help. */
static bool check_coverage(const normalize_solver *s, const normalize_answer *a, warnings *found) {
    const target *t = s->target;
    double lowest = INFINITY;
    for (int i = 0; i < CHAINS; i++) lowest = fmin(lowest, s->at.seen[i].lowest);
    if (target_forbids(t, lowest)) {
        warn_user(found, "forbidden_states", "no allowed state was found, and there may be none");
        return s->chain_set.at.sweeps < 64 * t->warmup_sweeps;
    }
    if (s->chain_set.table && !target_is_irreducible(t, a->kernel)) {
        warn_user(found, "disconnected",
                  "the proposal cannot get from some states with weight to others; use kernel "
                  "gibbs or method thermodynamic_integration");
        return false;
    }
    const normalize_rung *coldest = &a->ladder[a->rung_count - 1];
    if (chain_set_misses_modes(&s->chain_set, coldest->log_z)) {
        warn_user(found, "separate_modes",
                  "the target has a mode with weight that no chain has been to, so log_z may be "
                  "too low; %s",
                  advice(s));
    }
    double margin = MISSED_ERRORS * coldest->log_z_se + 1e-9 * (1 + fabs(coldest->log_z));
    if (s->known_log_z > coldest->log_z + margin) {
        warn_user(found, "unvisited_states",
                  "the chains have seldom or never been to states that hold much of the weight, so "
                  "log_z is too low; %s",
                  advice(s));
    }
    return true;
}

typedef struct {
    normalize_answer answer;
    double error; /* the greatest at a temperature that was asked for */
    bool may_improve;
} assessment;

/* Hot rungs that visited forbidden states include their artificial penalty energies, so only the
 * requested rungs are reported. */
static void drop_unasked_rungs(normalize_solver *s, normalize_answer *a) {
    bool forbidden = false;
    for (int i = 0; i < CHAINS; i++) forbidden |= s->at.seen[i].forbidden;
    if (!forbidden) return;
    a->rung_count = 0;
    for (int k = 1; k < s->at.ladder.count; k++) {
        if (s->at.ladder.pinned[k]) s->rungs[a->rung_count++] = s->rungs[k];
    }
}

static assessment assess(normalize_solver *s) {
    const normalize_options *o = s->options;
    const ladder *l = &s->at.ladder;
    assessment now = {.may_improve = true};
    normalize_answer *a = &now.answer;
    *a = (normalize_answer){s->method, s->chain_set.at.plan.kernel, NAN, NAN, .ladder = s->rungs};
    if (!s->at.measuring || s->batches.at.closed == 0) {
        warn_user(&a->warnings, "no_estimate", "there is no estimate until warm-up is over; %s",
                  advice(s));
        return now;
    }
    double growth = batches_estimate(&s->batches, l, s->target->log_base_mass, s->rungs);
    a->rung_count = l->count;
    for (int k = 1; k < l->count; k++) {
        const normalize_rung *rung = &s->rungs[k];
        if (!l->pinned[k]) continue;
        double error = isnan(rung->log_z + rung->log_z_se) ? INFINITY : rung->log_z_se;
        if (!(error <= ROUNDING * fabs(rung->log_z))) now.error = fmax(now.error, error);
        if (rung->beta != 1 / o->temperature || target_forbids(s->target, rung->mean_energy))
            continue;
        a->log_z = rung->log_z;
        a->log_z_se = rung->log_z_se;
    }
    now.may_improve = check_coverage(s, a, &a->warnings);
    drop_unasked_rungs(s, a);
    if (now.error > o->max_standard_error) {
        warn_user(&a->warnings, "imprecise",
                  "the standard error of log_z is %.3g, above max_standard_error; %s", now.error,
                  advice(s));
    }
    if (!batches_suffice(&s->batches) ||
        (double)s->chain_set.at.sweeps < fmin(FEWEST_SWEEPS, s->at.least_sweeps) ||
        growth > SETTLED_GROWTH) {
        warn_user(
            &a->warnings, "unsettled",
            "the run is too short, or its parts disagree too much, for the standard errors to "
            "be trusted; %s",
            advice(s));
    }
    if (s->chain_set.table && s->chain_set.at.stable_windows == 0 && now.may_improve &&
        !s->target->single_state) {
        warn_user(&a->warnings, "unfinished_weights",
                  "the weights were still being learned when warm-up had to end, so log_z may be "
                  "far too low; %s. Method thermodynamic_integration may do better",
                  advice(s));
    }
    check_mixing(s, &a->warnings);
    if (diverges(s)) {
        now.may_improve &= a->warnings.count > 0;
        warn_user(&a->warnings, "divergences",
                  "many transitions diverged, so part of the integral may have been missed; a "
                  "firmer prior on its scales often helps");
    }
    if (s->chain_set.ensemble->unseen_modes) {
        now.may_improve &= a->warnings.count > 0;
        ensemble_warn_of_unseen_modes(s->target, &a->warnings);
    }
    a->converged = a->warnings.count == 0;
    a->exhaustive_search = s->chain_set.ensemble->exhaustive_search || s->target->has_frequencies;
    return now;
}

static double budget_used(const normalize_solver *s) {
    if (budget_is_limited(run_budget(s->run))) return run_fraction(s->run, 0);
    return s->chain_set.at.effort / NORMALIZE_MAX_SECONDS;
}

/* A longer AIS stride, if the weights vary too much and there is time to start again; otherwise
 * 0. */
static int longer_stride(const normalize_solver *s) {
    double log_variance = ais_log_weight_variance(&s->ais), stride = s->ais.stride;
    bool is_cheap = s->batches.at.closed < BATCH_SLOTS / 2 && stride < LONG_STRIDE;
    if (is_cheap ? !(log_variance > 1.5 * WANTED_LOG_VARIANCE) : weights_are_even_enough(s))
        return 0;
    double slower = fmin(8, log_variance / WANTED_LOG_VARIANCE), used = budget_used(s);
    double pass_share = used * (double)ais_pass_sweeps(&s->ais) /
                        (double)(s->chain_set.at.warmup_sweeps + s->chain_set.at.sweeps);
    slower = fmin(slower, (1 - used) / (pass_share * BATCH_SLOTS * 0.6));
    return slower >= 1.5 && stride * slower <= MOST_STRIDE ? (int)ceil(stride * slower) : 0;
}

/* An estimate is more than one standard error off a third of the time. So a run continues towards
 * half of max_standard_error while that is cheap. */
static bool should_refine(const normalize_solver *s, double error) {
    return error > s->options->max_standard_error / 2 && !s->target->continuous &&
           s->chain_set.at.effort < REFINING_SECONDS && budget_used(s) < 0.5;
}

static bool measure(normalize_solver *s, fault *f) {
    int64_t sweeps = chain_set_step(&s->chain_set, s->batches.at.left, accumulate, s);
    if (budget_used(s) >= 1 && !run_has_ended(s->run)) run_end(s->run, STOP_COMPLETED);
    if (!batches_count(&s->batches, sweeps)) return true;
    int stride = s->method == NORMALIZE_ANNEALED_IMPORTANCE ? longer_stride(s) : 0;
    if (stride) {
        s->at.quicker_log_variance = ais_log_weight_variance(&s->ais);
        return start_passes(s, stride, f);
    }
    if ((double)s->chain_set.at.sweeps < s->at.least_sweeps) return true;
    chain_set_plan plan = s->chain_set.at.plan;
    if (diverges(s) && plan.divergence_retries++ < CHAINS_MOST_RETRIES && budget_used(s) < 0.25) {
        s->at.measuring = false;
        warmup_begin(&s->chain_set, &plan);
        return true;
    }
    assessment now = assess(s);
    if (now.answer.converged ? !should_refine(s, now.error) : !now.may_improve)
        run_end(s->run, STOP_COMPLETED);
    double by_error = pow(s->options->max_standard_error / now.error, 2);
    s->at.fraction = fmax(s->at.fraction,
                          0.95 * fmin(fmin(by_error, 1), 2.0 * s->batches.at.closed / BATCH_SLOTS));
    return true;
}

bool normalize_solver_step(normalize_solver *s, fault *f) {
    if (s->at.measuring) {
        if (!measure(s, f)) return false;
    } else if (!warmup_step(&s->chain_set, f) ||
               (s->chain_set.at.stage == CHAINS_WARM && !start_measuring(s, f))) {
        return false;
    }
    progress p = chain_set_progress(&s->chain_set, "measuring");
    p.fraction = s->at.fraction = fmax(s->at.fraction, run_fraction(s->run, 0));
    run_report(s->run, p);
    return true;
}

normalize_answer normalize_solver_answer(normalize_solver *s) {
    normalize_answer answer = assess(s).answer;
    if (s->density_of_states) density_of_states_report(s->density_of_states, &answer);
    return answer;
}

void normalize_solver_serialize(normalize_solver *s, archive *a) {
    ARCHIVE_VALUE(a, s->at);
    chain_set_serialize(&s->chain_set, a);
    if (!s->at.measuring || a->failed) return;
    if (archive_is_restoring(a) && !archive_require(a, allocate(s))) return;
    batches_serialize(&s->batches, a);
    if (s->method == NORMALIZE_ANNEALED_IMPORTANCE) ais_serialize(&s->ais, a);
    if (s->density_of_states) density_of_states_serialize(s->density_of_states, a);
}

void normalize_solver_free(normalize_solver *s) {
    if (!s) return;
    density_of_states_free(s->density_of_states);
    arena_free(&s->ais.memory);
    arena_free(&s->batches.memory);
    chain_set_free(&s->chain_set);
    arena_free(&s->memory);
}
