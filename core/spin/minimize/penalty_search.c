#include "core/spin/minimize/penalty_search.h"

#include "core/qap/matrix_form.h"
#include "core/qap/solver.h"
#include "core/spin/minimize/penalty_rows.h"
#include "core/spin/model/build.h"
#include "core/spin/model/quantized.h"
#include "core/spin/problem.h"

#include <stdlib.h>

static const double FIRST_SHARE = 0.1, CONSTRAINED_SHARE = 0.5;
/* With no limit, the constrained search gets about a second, as annealing does. */
enum { DEFAULT_STEPS = 500 };
/* In a larger model, recovering the rows would be too long a step. */
enum { MOST_VARIABLES = 100000, MOST_COUPLINGS = 1 << 22, BYTES_PER_COUPLING = 128 };

typedef enum { BEFORE_ROWS, ON_ROWS, AFTER_ROWS } penalty_phase;

struct penalty_search {
    const target *target;
    const minimize_options *options;
    minimize_solver *annealer;
    run *run;
    struct {
        penalty_phase phase;
        double offered; /* the least objective that was offered to the annealer */
        double energy;  /* of that state */
        int runs, runs_at_best;
        int64_t steps;
    } at;
    double *good_state, *lifted;
    /* While ON_ROWS. The constrained solver ends its run, so it has one of its own. */
    penalty_rows rows;
    constrained_options constrained_options;
    constrained_solver *constrained;
    qap_problem *assignment; /* if the rows are those of one, whose solver then takes its place */
    qap_solver *assigner;
    run *constrained_run;
};

bool penalty_search_suits(const target *t) {
    const spin_model *m = spin_model_of(t);
    return !spin_is_symmetric(m) && spin_coupling_count(m) <= MOST_COUPLINGS &&
           m->count <= MOST_VARIABLES;
}

size_t penalty_search_bytes(const target *t) {
    return (spin_coupling_count(spin_model_of(t)) + t->state_length) * BYTES_PER_COUPLING;
}

penalty_search *penalty_search_new(const target *t, const minimize_options *o,
                                   minimize_solver *annealer, run *r, fault *f) {
    penalty_search *s = calloc(1, sizeof *s + 2 * t->state_length * sizeof(double));
    if (!s) {
        fault_no_memory(f);
        return NULL;
    }
    *s = (penalty_search){
        t, o, annealer, r, {BEFORE_ROWS, INFINITY}, .good_state = (double *)(s + 1)};
    s->lifted = s->good_state + t->state_length;
    return s;
}

static bool recover_rows(penalty_search *s, fault *f) {
    const spin_model *m = spin_model_of(s->target);
    if (!m->quantized) return penalty_rows_recover(&s->rows, m, s->good_state, f);
    spin_description source = m->quantized->source;
    source.watch = NULL;
    spin_model exact = {0};
    bool ok = spin_model_build(&exact, &source, f) &&
              penalty_rows_recover(&s->rows, &exact, s->good_state, f);
    arena_free(&exact.memory);
    return ok;
}

static bool start_constrained(penalty_search *s, fault *f) {
    if (!recover_rows(s, f)) return false;
    s->at.phase = s->rows.problem ? ON_ROWS : AFTER_ROWS;
    if (!s->rows.problem) return true;
    budget share = *run_budget(s->run);
    share.time_limit *= CONSTRAINED_SHARE;
    share.max_iterations = (uint64_t)ceil(CONSTRAINED_SHARE * (double)share.max_iterations);
    s->constrained_run = run_new();
    if (!s->constrained_run || !run_set_budget(s->constrained_run, share))
        return fault_no_memory(f);
    s->constrained_options = (constrained_options){.stop_at = s->options->stop_at,
                                                   .max_solutions = s->options->max_solutions,
                                                   .seed = s->options->seed};
    if (!qap_find_matrix_form(s->rows.problem, &s->assignment)) return fault_no_memory(f);
    if (s->assignment) {
        s->assigner = qap_solver_new(s->assignment, &s->constrained_options, s->constrained_run, f);
        return s->assigner != NULL;
    }
    s->constrained =
        constrained_solver_new(s->rows.problem, &s->constrained_options, s->constrained_run, f);
    return s->constrained != NULL;
}

static void end_constrained(penalty_search *s) {
    constrained_solver_free(s->constrained);
    qap_solver_free(s->assigner);
    qap_free(s->assignment);
    run_free(s->constrained_run);
    penalty_rows_free(&s->rows);
    s->constrained = NULL;
    s->assigner = NULL;
    s->assignment = NULL;
    s->constrained_run = NULL;
    s->at.phase = AFTER_ROWS;
}

static void offer_solutions(penalty_search *s) {
    constrained_answer found =
        s->assigner ? qap_solver_answer(s->assigner) : constrained_solver_answer(s->constrained);
    for (int i = 0; i < found.solution_count; i++) {
        penalty_rows_lift(&s->rows, found.solutions[i].state, s->lifted);
        double energy = minimize_solver_offer(s->annealer, s->lifted);
        if (i == 0) s->at.energy = energy, s->at.offered = found.solutions[0].energy;
    }
    s->at.runs = found.runs;
    s->at.runs_at_best = found.runs_at_best;
}

static bool step_constrained(penalty_search *s, fault *f) {
    run *own = s->constrained_run;
    uint64_t before = run_iterations(own);
    if (!(s->assigner ? qap_solver_step(s->assigner) : constrained_solver_step(s->constrained, f)))
        return false;
    run_count(s->run, run_allowance(s->run, run_iterations(own) - before));
    bool is_over = run_has_ended(own) ||
                   (++s->at.steps >= DEFAULT_STEPS && !budget_is_limited(run_budget(own)));
    if (is_over || run_progress(own).best < s->at.offered) offer_solutions(s);
    if (is_over) end_constrained(s);
    return true;
}

bool penalty_search_is_on_rows(const penalty_search *s) {
    return s->at.phase == ON_ROWS;
}

bool penalty_search_step(penalty_search *s, fault *f) {
    if (s->at.phase == ON_ROWS && !run_has_ended(s->run)) return step_constrained(s, f);
    if (!minimize_solver_step(s->annealer, f)) return false;
    double default_moves = s->target->anneal_sweeps * (double)s->target->state_length;
    bool is_due = run_fraction(s->run, 0) >= FIRST_SHARE ||
                  (double)run_iterations(s->run) >= FIRST_SHARE * default_moves;
    if (s->at.phase != BEFORE_ROWS || !is_due || run_has_ended(s->run)) return true;
    minimize_answer so_far = minimize_solver_answer(s->annealer);
    if (so_far.solution_count == 0) return true;
    memcpy(s->good_state, so_far.solutions[0].state, s->target->state_length * sizeof(double));
    return start_constrained(s, f);
}

run_tally penalty_search_runs(const penalty_search *s) {
    return (run_tally){s->at.runs, s->at.runs_at_best, s->at.energy};
}

void penalty_search_serialize(penalty_search *s, archive *a) {
    ARCHIVE_VALUE(a, s->at);
    if (!archive_require(a, s->at.phase <= AFTER_ROWS) || s->at.phase != ON_ROWS) return;
    ARCHIVE_ARRAY(a, s->good_state, s->target->state_length);
    if (!archive_require(a, s->constrained_run ||
                                (start_constrained(s, &(fault){0}) && s->constrained_run)))
        return;
    if (s->assigner) qap_solver_serialize(s->assigner, a);
    if (s->constrained) constrained_solver_serialize(s->constrained, a);
    run_serialize(s->constrained_run, a);
}

void penalty_search_free(penalty_search *s) {
    if (s) end_constrained(s);
    free(s);
}
