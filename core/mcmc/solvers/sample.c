#include "core/mcmc/solvers/sample.h"

#include "core/base/costs.h"
#include "core/mcmc/drivers/warmup.h"
#include "core/mcmc/solvers/convergence.h"
#include "core/mcmc/solvers/error_bars.h"
#include "core/mcmc/solvers/recorder.h"
#include "core/mcmc/solvers/sample_plan.h"

#include <inttypes.h>
#include <stdlib.h>

typedef enum { WARMING, DRAWING, CHECKING } sample_phase;

enum {
    TEMPERED_FIRST_GOAL = 3000,
    LEAST_FIRST_GOAL = 100,
    EARLY_LOOKS = 2, /* for divergences, at a quarter and a half of the first goal */
    CHECKS_BEFORE_GIVING_UP = 3
};
/* Simulated tempering and multicanonical chains yield a draw on only some sweeps. They may take up
 * to this many for each. */
enum { MOST_SWEEPS_A_DRAW = 10000 };
static const double PATIENT_SECONDS = 2, ERROR_BAR_SECONDS = 0.5;
static const double FIRST_GOAL_SECONDS = 2, VALUES_A_STEP = 2e5;
static const double LEAST_GROWTH = 1.5;

struct sample_solver {
    const target *target;
    const sample_options *options;
    run *run;
    chain_set chain_set;
    recorder recorder;
    sample_rung ladder[LADDER_MAX_RUNGS];
    struct {
        sample_phase phase;
        sample_method method;
        int checks, stuck_checks; /* since the last warm-up */
        bool seems_sound;  /* no restart is needed, so a given `draws` needs no further checks */
        double first_goal; /* goals below it are early looks */
        double fraction;
        double drawing_since;   /* on the run's clock */
        sample_answer last_try; /* its draws are reported while a restart warms up */
    } at;
};

static const driver_kind drivers[] = {
    [SAMPLE_AUTO] = DRIVER_PLAIN,
    [SAMPLE_PLAIN] = DRIVER_PLAIN,
    [SAMPLE_SIMULATED_TEMPERING] = DRIVER_SIMULATED_TEMPERING,
    [SAMPLE_PARALLEL_TEMPERING] = DRIVER_PARALLEL_TEMPERING,
    [SAMPLE_MULTICANONICAL] = DRIVER_MULTICANONICAL,
};

static bool can_temper(const sample_solver *s) {
    return s->at.method == SAMPLE_PLAIN && sample_plan_may_temper(s->target, s->options) &&
           !s->chain_set.ensemble->improper;
}

static bool can_shorten_steps(const sample_solver *s) {
    return (s->options->method == SAMPLE_AUTO || s->options->kernel == KERNEL_AUTO) &&
           s->chain_set.at.plan.divergence_retries < CHAINS_MOST_RETRIES &&
           !s->chain_set.ensemble->improper;
}

static bool start_method(sample_solver *s, sample_method method, int divergence_retries, fault *f) {
    const sample_options *o = s->options;
    chain_set_plan plan = {.method = drivers[method],
                           .purpose = PURPOSE_SAMPLE,
                           .gamma = o->gamma,
                           .chains = o->chains,
                           .warmup = o->warmup < 0 ? CHAINS_DEFAULT_WARMUP : o->warmup,
                           .most_seconds = s->chain_set.at.effort + SAMPLE_MAX_SECONDS / 2.0,
                           .divergence_retries = divergence_retries,
                           .seek_modes = o->method == SAMPLE_AUTO};
    if (o->warmup >= 0 && o->draws >= 0)
        plan.sweeps = (double)o->warmup + (double)o->draws * (double)o->thin;
    if (!sample_plan_kernel(s->target, o, method, &plan.kernel, NULL, f)) return false;
    ladder_pin(&plan.asked, 1 / o->temperature);
    warmup_begin(&s->chain_set, &plan);
    s->at.method = method;
    s->at.phase = WARMING;
    s->at.checks = s->at.stuck_checks = 0;
    s->at.seems_sound = false;
    return true;
}

sample_solver *sample_solver_new(const target *t, const sample_options *o, run *r, fault *f) {
    sample_solver *s = calloc(1, sizeof *s);
    if (!s) return fault_no_memory_null(f);
    s->target = t;
    s->options = o;
    s->run = r;
    bool plain = o->method == SAMPLE_AUTO || t->single_state;
    if (chain_set_init(&s->chain_set, t, r, o->chains, o->seed, o->init, o->init_count, f) &&
        recorder_init(&s->recorder, &s->chain_set, o, f) &&
        start_method(s, plain ? SAMPLE_PLAIN : o->method, 0, f)) {
        return s;
    }
    sample_solver_free(s);
    return NULL;
}

static bool set_draw_goal(sample_solver *s, double goal, fault *f) {
    if (s->options->draws >= 0) goal = fmin(goal, (double)s->options->draws);
    s->at.phase = DRAWING;
    return recorder_set_goal(&s->recorder, (int64_t)goal, f);
}

static bool start_recording(sample_solver *s, fault *f) {
    s->at.drawing_since = run_elapsed(s->run);
    return recorder_start(&s->recorder, f);
}

static bool warm_up(sample_solver *s, fault *f) {
    chain_set *cs = &s->chain_set;
    if (!warmup_step(cs, f)) return false;
    /* The base of a continuous target is fitted to a plain warm-up, so that is not wasted. */
    bool may_switch = cs->at.stage >= (s->target->continuous ? CHAINS_WARM : CHAINS_WARMING);
    if (may_switch && can_temper(s) &&
        (cs->ensemble->multimodal || !target_is_irreducible(s->target, cs->at.plan.kernel))) {
        return start_method(s, SAMPLE_PARALLEL_TEMPERING, cs->at.plan.divergence_retries, f);
    }
    if (cs->at.stage != CHAINS_WARM) return true;
    double goal = FIRST_GOAL_SECONDS / (chain_set_sweep_seconds(cs) * (double)s->options->thin);
    /* Round trips leave a weak, long-lived autocorrelation, which a short run would not detect. */
    int usual = s->at.method == SAMPLE_PLAIN ? SAMPLE_USUAL_FIRST_GOAL : TEMPERED_FIRST_GOAL;
    goal = floor(fmin(usual, fmax(LEAST_FIRST_GOAL, goal)));
    if (s->options->draws >= 0) goal = fmin(goal, (double)s->options->draws);
    s->at.first_goal = goal;
    bool looks_early =
        s->at.method == SAMPLE_PLAIN && cs->at.plan.kernel == KERNEL_NUTS && can_shorten_steps(s);
    for (int k = 0; looks_early && k < EARLY_LOOKS && goal >= 2 * LEAST_FIRST_GOAL; k++)
        goal = ceil(goal / 2);
    return start_recording(s, f) && set_draw_goal(s, goal, f);
}

static bool is_early_look(const sample_solver *s) {
    return (double)s->recorder.at.goal < s->at.first_goal;
}

static bool pass_early_look(sample_solver *s, fault *f) {
    return set_draw_goal(s, fmin(2 * (double)s->recorder.at.goal, s->at.first_goal), f);
}

/* The factor by which the budget allows the run to grow. */
static double room_to_grow(const sample_solver *s) {
    const chain_set *cs = &s->chain_set;
    double sweeps = fmax(1, (double)cs->at.sweeps), room = SAMPLE_MAX_SWEEPS / sweeps;
    if (budget_is_limited(run_budget(s->run))) return room;
    double seconds = chain_set_sweep_seconds(cs) * sweeps;
    double in_time =
        1 + (cs->at.plan.most_seconds + SAMPLE_MAX_SECONDS / 2.0 - cs->at.effort) / seconds;
    bool is_plain_nuts = s->at.method == SAMPLE_PLAIN && cs->at.plan.kernel == KERNEL_NUTS;
    return fmin(room, fmax(in_time, is_plain_nuts ? SAMPLE_NUTS_SWEEPS / sweeps : 0));
}

static bool draw(sample_solver *s, fault *f) {
    const sample_options *o = s->options;
    bool has_reached_goal = recorder_step(&s->recorder);
    run_reserve(s->run, recorder_answer_seconds(&s->recorder));
    if (!has_reached_goal) {
        double made = (double)(recorder_fewest_draws(&s->recorder) + 1) * (double)o->thin;
        bool starved = (double)s->chain_set.at.sweeps > MOST_SWEEPS_A_DRAW * made;
        if ((starved || o->draws < 0) && room_to_grow(s) < 1) run_end(s->run, STOP_COMPLETED);
        return true;
    }
    if (is_early_look(s) && chain_set_totals(&s->chain_set).divergences == 0)
        return pass_early_look(s, f);
    bool curable = o->method == SAMPLE_AUTO || o->kernel == KERNEL_AUTO;
    if (o->draws < 0 || (curable && !s->at.seems_sound)) {
        s->at.phase = CHECKING;
    } else if (s->recorder.at.goal < o->draws) {
        return set_draw_goal(s, 2 * (double)s->recorder.at.goal, f);
    } else {
        run_end(s->run, STOP_COMPLETED);
    }
    return true;
}

static convergence_report check_convergence(sample_solver *s, sample_answer *a) {
    const recorder *r = &s->recorder;
    chain_set_counts counts = chain_set_totals(&s->chain_set);
    convergence_evidence seen = {.target = s->target,
                                 .beta = 1 / s->options->temperature,
                                 .min_ess = s->options->min_ess,
                                 .stop = run_stop_reason(s->run),
                                 .has_count = s->options->draws >= 0,
                                 .has_limit = budget_is_limited(run_budget(s->run)),
                                 .kernel_was_named = s->options->kernel != KERNEL_AUTO,
                                 .has_adaptive_steps = s->chain_set.at.plan.divergence_retries > 0,
                                 .sweeps = counts.sweeps,
                                 .undefined = counts.undefined};
    recorder_describe(r, &seen);
    seen.multimodal = a->draws && a->method == SAMPLE_PLAIN && s->chain_set.ensemble->multimodal;
    chain_set_round_trips(&s->chain_set, &seen.fewest_trips);
    if (a->draws) {
        const ensemble *e = s->chain_set.ensemble;
        seen.missed_modes = chain_set_misses_modes(&s->chain_set, s->chain_set.at.rough_log_z);
        seen.known = r->known;
        seen.unseen_modes = e->unseen_modes;
        seen.improper = e->improper;
        a->exhaustive_search = e->exhaustive_search || s->target->has_frequencies;
        a->summaries = r->summaries;
        a->frequencies = r->frequencies;
    }
    return convergence_check(a, &seen);
}

/* Raises the goal to what should be enough to converge, or ends the run if that is out of reach. */
static bool draw_more(sample_solver *s, convergence_report v, fault *f) {
    const sample_options *o = s->options;
    double goal = (double)s->recorder.at.goal, room = room_to_grow(s);
    bool in_vain = s->at.checks >= CHECKS_BEFORE_GIVING_UP && v.shortfall > 4 * room;
    if (o->draws >= 0 ? goal == (double)o->draws : v.shortfall == 1 || room < 1.1 || in_vain) {
        run_end(s->run, STOP_COMPLETED);
        return true;
    }
    if (o->draws >= 0) return set_draw_goal(s, 2 * goal, f);
    double growth = fmin(fmin(4, room), fmax(LEAST_GROWTH, v.shortfall));
    if (v.settling && o->warmup < 0 && room > 2 * growth && run_fraction(s->run, 0) < 0.1) {
        chain_set_reset_counts(&s->chain_set);
        if (!start_recording(s, f)) return false;
    }
    return set_draw_goal(s, growth * goal, f);
}

/* A converged run continues for a mean that has no error bar, while that is cheap and the store has
 * room. Returns the factor by which it should grow; 1 for none. */
static double growth_for_error_bars(const sample_solver *s, const sample_answer *a) {
    const chain_set *cs = &s->chain_set;
    if (!a->converged || s->options->draws >= 0) return 1;
    double each = (double)a->summary_count * s->options->chains * COST_SUMMARY_VALUE;
    double seconds = (chain_set_sweep_seconds(cs) + each) * (double)cs->at.sweeps;
    double capacity = (double)draws_capacity(s->options->chains, draws_columns(a->draws));
    double room = fmin(ERROR_BAR_SECONDS / seconds, capacity / (double)s->recorder.at.goal);
    room = fmin(fmin(room, room_to_grow(s)), 0.5 / run_fraction(s->run, 0));
    double growth = fmin(room, error_bars_wanted_growth(a));
    return growth >= LEAST_GROWTH ? growth : 1;
}

/* A user who names a discrete kernel may be comparing it with another. Tempering would hide how it
 * mixes, so chains that may just be slow get more time first. */
static bool is_patient(const sample_solver *s) {
    return s->options->kernel != KERNEL_AUTO && !s->target->continuous &&
           s->chain_set.at.effort < PATIENT_SECONDS && run_fraction(s->run, 0) < 0.1;
}

/* A large model that mixes slowly looks stuck at first, especially with one chain, where R-hat
 * compares only its halves. If tempering is expensive, plain chains first get as much work as it
 * would take. */
static bool may_afford_tempering(const sample_solver *s) {
    double granted = s->options->chains == 1 ? PATIENT_SECONDS : SAMPLE_MAX_SECONDS / 2.0;
    return !s->target->continuous ||
           warmup_tempering_seconds(&s->chain_set) < fmax(granted, s->chain_set.at.effort);
}

static bool check(sample_solver *s, fault *f) {
    const sample_options *o = s->options;
    recorder *r = &s->recorder;
    if (!recorder_summarize(r, VALUES_A_STEP, f)) return false;
    if (r->at.summarized < r->summary_count) return true;
    sample_answer answer = sample_solver_draws(s);
    convergence_report v = check_convergence(s, &answer);
    s->at.last_try = (sample_answer){.method = answer.method,
                                     .kernel = answer.kernel,
                                     .warmup = answer.warmup,
                                     .acceptance_rate = answer.acceptance_rate,
                                     .divergences = answer.divergences};
    int divergence_retries = s->chain_set.at.plan.divergence_retries;
    bool in_time = run_fraction(s->run, 0) < 0.5;
    if (v.diverging && can_shorten_steps(s) && in_time)
        return start_method(s, s->at.method, divergence_retries + 1, f);
    if (is_early_look(s)) return pass_early_look(s, f);
    s->at.checks++;
    s->at.stuck_checks += v.stuck;
    s->at.seems_sound = !v.stuck && !v.diverging;
    bool last_chance = o->draws >= 0 ? r->at.goal == o->draws : v.shortfall > room_to_grow(s);
    bool has_waited = s->at.stuck_checks > 1 && !is_patient(s);
    if (can_temper(s) && in_time && v.stuck && (has_waited || last_chance) &&
        may_afford_tempering(s)) {
        return start_method(s, SAMPLE_PARALLEL_TEMPERING, divergence_retries, f);
    }
    double growth = growth_for_error_bars(s, &answer);
    if (growth > 1) return set_draw_goal(s, growth * (double)r->at.goal, f);
    return draw_more(s, v, f);
}

static void report(sample_solver *s) {
    const chain_set *cs = &s->chain_set;
    double goal =
        fmax((double)s->options->draws, fmax((double)s->recorder.at.goal, SAMPLE_USUAL_FIRST_GOAL));
    if (s->options->draws >= 0) goal = (double)s->options->draws;
    double made = s->at.phase == WARMING ? 0 : (double)recorder_fewest_draws(&s->recorder);
    double thin = (double)s->options->thin, done = (double)cs->at.warmup_sweeps + made * thin;
    double fraction = done / fmax(1, done + (double)cs->at.warmup_left + (goal - made) * thin);
    /* With no count to reach, the goal is a guess, and a check may move it. */
    if (s->options->draws < 0) fraction *= 1 - 0.5 / (s->at.checks + 1);
    s->at.fraction = fmax(s->at.fraction, fmax(fraction, run_fraction(s->run, 0)));
    progress p = chain_set_progress(cs, "sampling");
    p.fraction = s->at.fraction;
    run_report(s->run, p);
}

bool sample_solver_step(sample_solver *s, fault *f) {
    bool sound = s->at.phase == WARMING   ? warm_up(s, f)
                 : s->at.phase == DRAWING ? draw(s, f)
                                          : check(s, f);
    if (sound) report(s);
    return sound;
}

static void describe_ladder(sample_solver *s, sample_answer *a) {
    double rates[LADDER_MAX_RUNGS];
    const ladder *l = tempering_ladder(s->chain_set.tempering);
    tempering_rejection_rates(s->chain_set.tempering, rates);
    for (int k = 0; k < l->count; k++) {
        s->ladder[k] = (sample_rung){l->betas[k], k + 1 < l->count ? 1 - rates[k] : NAN};
    }
    a->rung_count = l->count;
    a->ladder = s->ladder;
}

sample_answer sample_solver_draws(sample_solver *s) {
    const chain_set *cs = &s->chain_set;
    const recorder *r = &s->recorder;
    bool warm = s->at.phase != WARMING, has_draws = r->draws && draws_kept(r->draws) > 0;
    chain_set_counts counts = chain_set_totals(cs);
    sample_answer a = {.method = s->at.method,
                       .kernel = cs->at.plan.kernel,
                       .warmup = cs->at.warmup_sweeps,
                       .acceptance_rate =
                           counts.proposed > 0 ? counts.accepted / counts.proposed : NAN,
                       .divergences = warm ? counts.divergences : 0};
    int64_t fewest;
    if (warm) a.round_trips = chain_set_round_trips(cs, &fewest);
    if (!warm && has_draws) {
        a = s->at.last_try;
    } else if (cs->tempering) {
        describe_ladder(s, &a);
    }
    a.summary_count = r->summary_count;
    a.stored_count = r->stored_count;
    a.shown_count = r->shown_count;
    a.names = r->names;
    a.warmup_seconds = s->at.drawing_since;
    if (has_draws && r->at.statistic_count == cs->ensemble->statistic_count) {
        a.draws = r->draws;
        a.statistic_count = r->at.statistic_count;
        a.statistic_names = cs->ensemble->statistic_names;
    }
    return a;
}

static bool add_loo(sample_solver *s, sample_answer *a, fault *f) {
    const loo_estimate *loo = &s->recorder.loo;
    if (loo->count == 0) return true;
    if (!recorder_estimate_loo(&s->recorder, f)) return false;
    if (loo->draws == 0) return true;
    a->loo = loo;
    if (isnan(loo->elpd)) {
        warn_user(&a->warnings, "unreliable_loo",
                  "a log likelihood is infinite or not a number in some draws, so loo has no elpd");
    } else if (loo->unreliable > 0) {
        warn_user(&a->warnings, "unreliable_loo",
                  "%d of the %d observations in loo have a pareto_k above %.2g, so its elpd may be "
                  "too high; refit without each of them, or use K-fold cross-validation",
                  loo->unreliable, loo->count, loo->most_reliable_k);
    }
    return true;
}

bool sample_solver_answer(sample_solver *s, sample_answer *out, fault *f) {
    *out = sample_solver_draws(s);
    if (out->draws && !recorder_summarize(&s->recorder, INFINITY, f)) return false;
    if (out->draws && s->at.phase == WARMING) {
        warn_user(&out->warnings, "cure_unfinished",
                  "these draws were found wanting, and a better try had made none by this point");
    }
    check_convergence(s, out);
    if (out->draws && draws_stride(out->draws) > 1 && s->options->draws >= 0) {
        warn_user(&out->warnings, "draws_thinned",
                  "to bound memory, one draw in %" PRId64 " was kept, and the summary is of those",
                  draws_stride(out->draws));
    }
    return !out->draws || add_loo(s, out, f);
}

void sample_solver_add_lines(const sample_solver *s, print_log *log) {
    recorder_add_lines(&s->recorder, log);
}

void sample_solver_describe_nuts(const sample_solver *s, int chain, nuts_description *out) {
    const ensemble *e = s->chain_set.ensemble;
    if (s->at.phase != WARMING && ensemble_calls(e)->describe_nuts)
        ensemble_calls(e)->describe_nuts(e, chain, out);
}

void sample_solver_serialize(sample_solver *s, archive *a) {
    ARCHIVE_VALUE(a, s->at);
    chain_set_serialize(&s->chain_set, a);
    recorder_serialize(&s->recorder, a);
}

void sample_solver_free(sample_solver *s) {
    if (!s) return;
    recorder_free(&s->recorder);
    chain_set_free(&s->chain_set);
    free(s);
}
