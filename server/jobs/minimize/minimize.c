/* The job type `minimize`: the states of lowest energy of any target. */
#include "core/mcmc/solvers/minimize.h"
#include "core/constrained/solver.h"
#include "core/qap/matrix_form.h"
#include "core/qap/solver.h"
#include "core/spin/minimize/portfolio.h"
#include "server/jobs/minimize/result.h"
#include "server/jobs/options/annealing.h"

#include <stdlib.h>

enum { MOST_SOLUTIONS = 10000 };

typedef struct {
    job_target *target;
    minimize_options options;
    constrained_options constrained_options;
    double *init;
    qap_problem *matrix_form; /* of the target's constrained problem, or NULL */
    double *temperatures;
} minimize_problem;

typedef struct {
    constrained_solver *constrained;
    qap_solver *assignment;
    minimize_solver *annealer; /* if there is no such solver */
    spin_portfolio *portfolio; /* may be NULL; it steps the annealer */
    const run *run;
} minimize_search;

static const char *const method_names[] = {
    [MINIMIZE_AUTO] = "auto",
    [MINIMIZE_ANNEAL] = "anneal",
    [MINIMIZE_PARALLEL_TEMPERING] = "parallel_tempering",
    [MINIMIZE_DESCENT] = "descent",
    NULL,
};

static const option options[] = {
    {.include = target_options},
    {"method", TAKES_TEXT, "auto anneals again and again, ever more slowly; anneal does so once.",
     "auto", .choices = method_names},
    {.include = annealing_options, .only = {"method", "auto anneal parallel_tempering"}},
    {.include = annealing_stop_options},
    {"init", TAKES_STATE, "A state to start from, as a result has it."},
    {"max_solutions", TAKES_INTEGER, "How many of the best distinct states to list.", "1",
     FROM_TO(1, MOST_SOLUTIONS)},
    {0},
};

static void release(void *problem) {
    minimize_problem *p = problem;
    job_target_free(p->target);
    free(p->init);
    free(p->temperatures);
    qap_free(p->matrix_form);
}

static const qap_problem *assignment_of(const minimize_problem *p) {
    return p->matrix_form ? p->matrix_form : p->target->assignment;
}

static bool check_constrained(const minimize_options *o, int32_t variables, fault *f) {
    const char *named = o->method != MINIMIZE_AUTO           ? "/method"
                        : o->schedule.kind != SCHEDULE_AUTO  ? "/schedule"
                        : o->acceptance != ACCEPT_METROPOLIS ? "/acceptance"
                                                             : NULL;
    if (named) {
        return fault_invalid(
            f, named,
            "a constrained model has a search of its own, which takes no %s; leave it out",
            named + 1);
    }
    solver_blame blame;
    return minimize_check_solutions(o->max_solutions, (size_t)variables, &blame, f) ||
           job_point_at_blame(blame, f);
}

static bool read_problem(job_request *request, void *problem, fault *f) {
    minimize_problem *p = problem;
    json_t *fields = request->fields;
    annealing shared;
    int init_count;
    if (!annealing_read(fields, &shared, &p->temperatures, f) ||
        !(p->target = job_target_read(request, PURPOSE_MINIMIZE, 0, f)) ||
        !job_target_read_init(p->target, fields, 1, &p->init, &init_count, f)) {
        return false;
    }
    p->options = (minimize_options){
        .method = (minimize_method)option_choice(fields, "method", method_names),
        .schedule = shared.schedule,
        .acceptance = shared.acceptance,
        .stop_at = shared.stop_at,
        .init = p->init,
        .max_solutions = (int)option_integer(fields, "max_solutions", 1),
        .seed = request->seed,
        .seeks_agreement = true,
    };
    const char *score = p->target->kind->score;
    if (score && shared.stop_at > 0) {
        return fault_invalid(f, "/stop_at",
                             "stop_at is an energy, which is minus the %s; for a %s of %.15g, "
                             "write %.15g",
                             score, score, shared.stop_at, -shared.stop_at);
    }
    p->constrained_options =
        (constrained_options){shared.stop_at, p->init, p->options.max_solutions, request->seed};
    if (p->target->assignment)
        return check_constrained(&p->options, p->target->assignment->size, f);
    const constrained_problem *c = p->target->constrained;
    if (c && !p->init && !qap_find_matrix_form(c, &p->matrix_form)) return fault_no_memory(f);
    if (c) return check_constrained(&p->options, c->variable_count, f);
    p->options.silent = spin_portfolio_suits(p->target->target, &p->options);
    solver_blame blame;
    return minimize_check(p->target->target, &p->options, &blame, f) ||
           job_point_at_blame(blame, f);
}

static job_estimate estimate(const void *problem, const budget *b) {
    const minimize_problem *p = problem;
    const target *t = p->target->target;
    const constrained_problem *c = p->target->constrained;
    const qap_problem *q = assignment_of(p);
    solver_estimate cost = q   ? qap_estimate(q, &p->constrained_options)
                           : c ? constrained_estimate(c, &p->constrained_options)
                               : minimize_estimate(t, &p->options);
    bool ends_by_itself =
        !c && !q &&
        (t->single_state || minimize_lists_states(t, &p->options) ||
         p->options.method == MINIMIZE_DESCENT || schedule_has_length(&p->options.schedule));
    if (!c && !q && spin_portfolio_suits(t, &p->options)) cost.bytes += spin_portfolio_bytes(t, b);
    /* Otherwise the search uses all of any budget that it is given. */
    if (!ends_by_itself && budget_is_limited(b)) cost.seconds = INFINITY;
    return job_target_estimate(p->target, cost, b, "/schedule", "/target");
}

static void destroy(void *solver) {
    minimize_search *s = solver;
    spin_portfolio_free(s->portfolio);
    minimize_solver_free(s->annealer);
    constrained_solver_free(s->constrained);
    qap_solver_free(s->assignment);
    free(s);
}

static bool start(minimize_search *s, const minimize_problem *p, run *r, fault *f) {
    const job_target *t = p->target;
    s->run = r;
    if (t->has_objective) run_set_objective(r, t->maximizes);
    if (assignment_of(p)) {
        s->assignment = qap_solver_new(assignment_of(p), &p->constrained_options, r, f);
        return s->assignment != NULL;
    }
    if (t->constrained) {
        s->constrained = constrained_solver_new(t->constrained, &p->constrained_options, r, f);
        return s->constrained != NULL;
    }
    if (!(s->annealer = minimize_solver_new(t->target, &p->options, r, f))) return false;
    return !spin_portfolio_suits(t->target, &p->options) ||
           (s->portfolio = spin_portfolio_new(t->target, &p->options, s->annealer, r, f));
}

static void *create(const void *problem, run *r, fault *f) {
    minimize_search *s = calloc(1, sizeof *s);
    if (s ? start(s, problem, r, f) : fault_no_memory(f)) return s;
    if (s) destroy(s);
    return NULL;
}

static bool step(void *solver, fault *f) {
    minimize_search *s = solver;
    if (s->assignment) return qap_solver_step(s->assignment);
    if (s->constrained) return constrained_solver_step(s->constrained, f);
    return s->portfolio ? spin_portfolio_step(s->portfolio, f)
                        : minimize_solver_step(s->annealer, f);
}

static void serialize(void *solver, archive *a) {
    minimize_search *s = solver;
    if (s->assignment) qap_solver_serialize(s->assignment, a);
    if (s->constrained) constrained_solver_serialize(s->constrained, a);
    if (s->annealer) minimize_solver_serialize(s->annealer, a);
    if (s->portfolio) spin_portfolio_serialize(s->portfolio, a);
}

static bool write_result(void *solver, job_result *result, fault *f) {
    const minimize_search *s = solver;
    const job_target *t = ((const minimize_problem *)result->problem)->target;
    if (s->assignment)
        return minimize_write_result(t, qap_solver_answer(s->assignment), NAN, result, f);
    if (s->constrained)
        return minimize_write_result(t, constrained_solver_answer(s->constrained), NAN, result, f);
    minimize_answer answer =
        s->portfolio ? spin_portfolio_answer(s->portfolio) : minimize_solver_answer(s->annealer);
    if (answer.undefined > 0) {
        warn_user(&result->warnings, "undefined_energy",
                  "the energy was not a number at %llu proposed states, which were rejected",
                  (unsigned long long)answer.undefined);
    }
    constrained_answer found = {answer.solution_count, answer.solutions, .bound = -INFINITY,
                                .runs = answer.runs, .runs_at_best = answer.runs_at_best};
    if (run_stop_reason(s->run) == STOP_OPTIMAL && answer.solution_count > 0 &&
        target_forbids(t->target, answer.solutions[0].energy)) {
        found.bound = INFINITY;
    }
    if (target_forbids(t->target, answer.last_energy)) answer.last_energy = NAN;
    return minimize_write_result(t, found, answer.last_energy, result, f) &&
           (answer.schedule.kind == SCHEDULE_AUTO ||
            annealing_echo_schedule(result->settings, &answer.schedule, f));
}

const job_type minimize_job = {
    .name = "minimize",
    .options = options,
    .result_fields = minimize_result_fields,
    .inputs = target_inputs,
    .best_field = "energy",
    .problem_size = sizeof(minimize_problem),
    JOB_FUNCTIONS,
};
