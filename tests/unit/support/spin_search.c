#include "tests/unit/support/spin_search.h"

#include "core/spin/minimize/portfolio.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

minimize_options options_for(minimize_method method) {
    return (minimize_options){.method = method,
                              .schedule = SCHEDULE_DEFAULT,
                              .stop_at = -INFINITY,
                              .max_solutions = 1,
                              .seed = 3};
}

/* As a job has them. */
typedef struct {
    minimize_solver *annealer;
    spin_portfolio *portfolio; /* or NULL */
} search;

static search search_new(const target *t, const minimize_options *o, run *r) {
    fault f;
    search s = {minimize_solver_new(t, o, r, &f)};
    if (o->silent) s.portfolio = spin_portfolio_new(t, o, s.annealer, r, &f);
    return s;
}

static void search_step(search s) {
    fault f;
    assert_true(s.portfolio ? spin_portfolio_step(s.portfolio, &f)
                            : minimize_solver_step(s.annealer, &f));
}

static void search_serialize(search s, archive a) {
    minimize_solver_serialize(s.annealer, &a);
    if (s.portfolio) spin_portfolio_serialize(s.portfolio, &a);
    assert_false(a.failed);
}

static void search_free(search s) {
    spin_portfolio_free(s.portfolio);
    minimize_solver_free(s.annealer);
}

outcome minimized(const target *t, minimize_options o, budget limits, bool resumes) {
    run *r = run_new();
    assert_true(run_set_budget(r, limits));
    search s = search_new(t, &o, r);
    for (search_step(s); !run_has_ended(r); search_step(s)) {
        if (!resumes) continue;
        buffer bytes = {0};
        search_serialize(s, archive_saving(&bytes));
        search_free(s);
        s = search_new(t, &o, r);
        search_serialize(s, archive_restoring(bytes.data, bytes.size));
        buffer_free(&bytes);
    }
    minimize_answer answer =
        s.portfolio ? spin_portfolio_answer(s.portfolio) : minimize_solver_answer(s.annealer);
    outcome out = {answer.solutions[0].energy,
                   {0},
                   run_iterations(r),
                   run_stop_reason(r),
                   answer.runs_at_best};
    memcpy(out.state, answer.solutions[0].state, t->state_length * sizeof(double));
    search_free(s);
    run_free(r);
    return out;
}

outcome minimized_by_portfolio(const target *t, budget limits, bool resumes) {
    minimize_options o = options_for(MINIMIZE_AUTO);
    o.silent = true;
    assert_true(spin_portfolio_suits(t, &o));
    return minimized(t, o, limits, resumes);
}
