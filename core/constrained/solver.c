#include "core/constrained/solver.h"

#include "core/constrained/runner.h"
#include "core/mcmc/solvers/run_tally.h"

#include <math.h>

/* In work, which is about nanoseconds. */
static const double STEP_WORK = 2e6;
/* The relaxation runs alone for this long, and then gets one part in RELAXATION_PARTS. A large
 * problem is searched poorly without it, so there it goes on alone once a state is feasible. */
static const double HEAD_START = 5e7, HEAD_START_PASSES = 1000, RELAXATION_PARTS = 3;
enum { GAINFUL_ITERATIONS = 512 }; /* of the first-order method */
/* A default budget ends once this many runs agree, and two more for each further thread. */
enum { AGREEING_RUNS = 3 };

struct constrained_solver {
    arena memory;
    const constrained_problem *problem;
    const constrained_options *options;
    run *run;
    bool is_prepared;
    constrained_presolve presolve;
    linear_relaxation relaxation;
    runner_context context;
    int runner_count;
    constrained_runner *runners;
    bool *has_failed;
    target states; /* tells `found` their length */
    solutions found;
    double *nearest;
    uint64_t allowance; /* of moves, in this step */
    struct {
        double work, searched_since; /* the first runner's, and the time at which it began */
        double nanoseconds;          /* that work and its stalls, which a default budget counts */
        run_tally runs;
        double nearest_violation;
        int32_t nearest_broken;
        bool proved;
    } at;
};

static double sweep_work(const constrained_problem *p) {
    return constrained_size(p) + (p->opaque ? 0.05 * p->opaque->work * p->variable_count : 0);
}

/* The range of the default budget. */
static double least_work(const constrained_problem *p) {
    return clamped(3e4 * sweep_work(p), 5e7, 2e9);
}
static double most_work(const constrained_problem *p) {
    return clamped(3e5 * sweep_work(p), 1e9, 1e10);
}

static double step_work(const constrained_solver *s) {
    return greater(STEP_WORK, 10 * constrained_size(s->problem));
}

solver_estimate constrained_estimate(const constrained_problem *p, const constrained_options *o) {
    /* Each product may become a row and a variable. */
    double products = p->product_start[p->row_count];
    double rows = p->row_count + products, length = p->variable_count + products;
    double inverse = 8 * pow(lesser(rows, SIMPLEX_MOST_ROWS), 2);
    double search = 100 * constrained_size(p) + 400 * (length + rows) + inverse +
                    (p->opaque ? 2 * (double)p->opaque->evaluator_bytes : 0);
    return (solver_estimate){.seconds = 1e-9 * sqrt(least_work(p) * most_work(p)),
                             .bytes = (size_t)(2 * search + 8 * length * o->max_solutions),
                             .useful_threads = constrained_size(p) > 200 ? 4 : 1};
}

constrained_solver *constrained_solver_new(const constrained_problem *p,
                                           const constrained_options *o, run *r, fault *f) {
    arena memory = {0};
    constrained_solver *s = ARENA_ARRAY(&memory, constrained_solver, 1);
    if (!s) {
        fault_no_memory(f);
        return NULL;
    }
    *s = (constrained_solver){memory, p, o, r,
                              .at = {.runs = RUN_TALLY_EMPTY, .nearest_broken = INT32_MAX}};
    return s;
}

static bool ties_with_runs(const constrained_solver *s, double energy) {
    double lowest = s->at.runs.lowest;
    return presolve_cutoff(&s->presolve, greater(energy, lowest)) < lesser(energy, lowest);
}

static void take_news(constrained_solver *s, const runner_news *news) {
    if (news->broken == 0) solutions_offer(&s->found, news->state, news->energy);
    if (news->broken < s->at.nearest_broken ||
        (news->broken == s->at.nearest_broken && news->energy < s->at.nearest_violation)) {
        s->at.nearest_violation = news->energy;
        s->at.nearest_broken = news->broken;
        memcpy(s->nearest, news->state, s->states.state_length * sizeof(double));
    }
    s->at.proved |= news->proved;
    if (news->run_ended) {
        run_tally_add(&s->at.runs, news->run_energy, ties_with_runs(s, news->run_energy));
    }
}

static bool prepare(constrained_solver *s) {
    static const target_type plain_states;
    if (!presolve_init(&s->presolve, s->problem, s->options->max_solutions > 1) ||
        !relaxation_init(&s->relaxation, &s->presolve)) {
        return false;
    }
    int threads = team_size(run_team(s->run));
    s->states = (target){.type = &plain_states, .state_length = (size_t)s->presolve.length};
    s->found = solutions_new(&s->states, s->options->max_solutions, &s->memory);
    s->nearest = ARENA_ARRAY(&s->memory, double, s->presolve.length);
    s->runners = ARENA_ARRAY(&s->memory, constrained_runner, threads);
    s->has_failed = ARENA_ARRAY(&s->memory, bool, threads);
    if (s->memory.failed) return false;
    s->context =
        (runner_context){&s->presolve, &s->relaxation, s->options, &s->found, INFINITY, s->run};
    for (int k = 0; k < threads; k++) {
        if (!runner_init(&s->runners[s->runner_count++], &s->context, k)) return false;
        take_news(s, &s->runners[k].news);
    }
    return s->is_prepared = true;
}

/* The work that each runner can still do. The pace so far converts a limit to work. */
static double work_left(const constrained_solver *s) {
    const budget *limits = run_budget(s->run);
    double left = INFINITY, now = run_elapsed(s->run), done = s->at.work + 1e5;
    if (!budget_is_limited(limits)) {
        return (most_work(s->problem) - s->at.nanoseconds) * (done / (s->at.nanoseconds + 1e5));
    }
    if (limits->time_limit > 0) {
        double pace = done / (now - s->at.searched_since + 1e-4);
        left = (limits->time_limit - now) * pace;
    }
    if (limits->max_iterations > 0) {
        double moves = (double)run_allowance(s->run, limits->max_iterations);
        double pace = done / ((double)run_iterations(s->run) + 1e3);
        /* Making a search uses no moves. Without its work, the last few would each be a run. */
        left = lesser(left, moves * pace + 30 * constrained_size(s->problem));
    }
    return left;
}

static void advance_runner(void *context, int piece, int member) {
    (void)member;
    constrained_solver *s = context;
    uint64_t count = (uint64_t)s->runner_count;
    uint64_t moves = s->allowance / count + ((uint64_t)piece < s->allowance % count);
    s->has_failed[piece] = !runner_advance(&s->runners[piece], step_work(s), moves);
}

static bool search(constrained_solver *s) {
    if (s->at.work == 0) s->at.searched_since = run_elapsed(s->run);
    s->context.work_left = work_left(s);
    s->allowance = run_allowance(s->run, UINT32_MAX);
    team_for(run_team(s->run), s->runner_count, advance_runner, s);
    for (int k = 0; k < s->runner_count; k++) {
        if (s->has_failed[k]) return false;
        take_news(s, &s->runners[k].news);
        run_count(s->run, s->runners[k].news.moves);
    }
    s->at.work += s->runners[0].news.work;
    s->at.nanoseconds += s->runners[0].news.work + s->runners[0].news.stalls;
    return true;
}

/* The relaxation of clauses is too weak a guide to wait for. */
static bool is_turn_of_relaxation(const constrained_solver *s) {
    const linear_relaxation *r = &s->relaxation;
    double passes = s->found.count > 0 ? HEAD_START_PASSES : 0;
    double head_start = greater(HEAD_START, passes * constrained_size(s->problem));
    if (s->presolve.payments || r->at.is_judged) head_start = 0;
    if (run_budget(s->run)->time_limit > 0) {
        head_start = lesser(head_start, 1e9 * run_budget(s->run)->time_limit / 2);
    }
    bool gains_little = r->at.iterations >= GAINFUL_ITERATIONS || s->presolve.payments;
    double parts = gains_little ? 4 * RELAXATION_PARTS : RELAXATION_PARTS;
    return !r->at.ended && r->at.work + 1e6 < head_start + s->at.work / (parts - 1);
}

static double best_energy(const constrained_solver *s) {
    return s->found.count > 0 ? s->found.items[0].energy : INFINITY;
}

static double relaxed_bound(const constrained_solver *s) {
    return presolve_round_up(&s->presolve, greater(s->presolve.floor, s->relaxation.at.bound));
}

/* Whether no state below this energy remains to be found. */
static bool is_settled(const constrained_solver *s, double energy) {
    return s->at.proved || relaxed_bound(s) == INFINITY ||
           presolve_cutoff(&s->presolve, energy) < relaxed_bound(s);
}

static run_tally reported_runs(const constrained_solver *s) {
    if (s->found.count == 0) return s->at.runs;
    return run_tally_with_best(s->at.runs, best_energy(s), ties_with_runs(s, best_energy(s)));
}

static void end_if_done(constrained_solver *s) {
    bool agree = reported_runs(s).at_lowest > (AGREEING_RUNS - 1) * s->runner_count &&
                 s->at.nanoseconds >= least_work(s->problem);
    /* Even where no state is feasible, a few runs look for the nearest, to name the rows to blame.
     */
    bool has_answer = s->found.count > 0 || s->at.runs.count >= AGREEING_RUNS;
    if (best_energy(s) <= s->options->stop_at) {
        run_end(s->run, STOP_AT);
    } else if (is_settled(s, solutions_cutoff(&s->found)) && has_answer) {
        run_end(s->run, s->found.count > 0 ? STOP_OPTIMAL : STOP_COMPLETED);
    } else if (!budget_is_limited(run_budget(s->run)) && (agree || work_left(s) <= 0)) {
        run_end(s->run, STOP_COMPLETED);
    }
}

static void report(constrained_solver *s, bool relaxed) {
    static const char *const phases[] = {"tabu search", "annealing", "weighting",
                                         "branching",   "polishing", "proving"};
    progress p = progress_in(relaxed ? "bounding" : phases[s->runners[0].at.stage]);
    p.fraction = budget_is_limited(run_budget(s->run))
                     ? run_fraction(s->run, 0)
                     : lesser(1, s->at.nanoseconds / most_work(s->problem));
    if (best_energy(s) < INFINITY) p.best = best_energy(s);
    if (s->runners[0].at.energy < INFINITY) p.current = s->runners[0].at.energy;
    double bound = constrained_solver_answer(s).bound;
    if (isfinite(bound)) p.bound = bound;
    run_report(s->run, p);
}

bool constrained_solver_step(constrained_solver *s, fault *f) {
    if (!s->is_prepared && !prepare(s)) return fault_no_memory(f);
    bool relaxes = is_turn_of_relaxation(s);
    bool worked = relaxes ? relaxation_advance(&s->relaxation, step_work(s)) : search(s);
    if (!worked) return fault_no_memory(f);
    end_if_done(s);
    report(s, relaxes);
    return true;
}

constrained_answer constrained_solver_answer(constrained_solver *s) {
    if (!s->is_prepared) return (constrained_answer){.bound = -INFINITY};
    double best = best_energy(s);
    run_tally runs = reported_runs(s);
    constrained_answer answer = {s->found.count,   s->found.items, s->nearest,
                                 relaxed_bound(s), runs.count,     runs.at_lowest};
    if (!s->presolve.is_linear) answer.bound = -INFINITY;
    if (is_settled(s, best)) answer.bound = best;
    return answer;
}

void constrained_solver_serialize(constrained_solver *s, archive *a) {
    bool is_prepared = s->is_prepared;
    ARCHIVE_VALUE(a, is_prepared);
    if (!is_prepared || !archive_require(a, s->is_prepared || prepare(s))) return;
    ARCHIVE_VALUE(a, s->at);
    ARCHIVE_ARRAY(a, s->nearest, s->presolve.length);
    solutions_serialize(&s->found, a);
    relaxation_serialize(&s->relaxation, a);
    for (int k = 0; k < s->runner_count && !a->failed; k++) runner_serialize(&s->runners[k], a);
}

void constrained_solver_free(constrained_solver *s) {
    if (!s) return;
    for (int k = 0; k < s->runner_count; k++) runner_free(&s->runners[k]);
    relaxation_free(&s->relaxation);
    presolve_free(&s->presolve);
    arena_free(&s->memory);
}
