#include "core/qap/solver.h"

#include "core/mcmc/solvers/run_tally.h"
#include "core/qap/linear.h"
#include "core/qap/memetic.h"

#include <string.h>

/* With no limit, the search ends when so many runs agree on the best cost, or after this long. */
enum { AGREEING_RUNS = 3 };
static const double MOST_SECONDS = 3, STEP_NANOSECONDS = 2e6;
enum { MOST_FOUND_IN_A_STEP = 64 };

/* One thread's search. No states pass between islands. */
typedef struct {
    _Alignas(64) qap_memetic memetic;
    solution_pool found; /* in this step */
    bool ended_run;
    uint64_t swaps; /* in this step */
} island;

struct qap_solver {
    arena memory;
    const qap_problem *q;
    const constrained_options *options;
    run *run;
    target outline; /* has only the length of a state, which the lists of solutions need */
    int island_count;
    island *islands;
    uint64_t allowance; /* of each island, in this step */
    solution_pool pool;
    run_tally runs;
    qap_linear exact; /* runs beside the islands if there are no pair costs; otherwise all zeros */
};

static size_t state_length_of(const qap_problem *q) {
    return (size_t)q->size * (q->cells ? q->size : 1);
}

solver_estimate qap_estimate(const qap_problem *q, const constrained_options *o) {
    double size = q->size / 40.0; /* at about this size, runs begin to disagree */
    size_t states =
        2 * (size_t)(o->max_solutions + MOST_FOUND_IN_A_STEP) * state_length_of(q) * sizeof(double);
    return (solver_estimate){MOST_SECONDS * fmin(1, size * size * size * size),
                             qap_memetic_bytes(q) + states, size > 0.5 ? 16 : 1};
}

qap_solver *qap_solver_new(const qap_problem *q, const constrained_options *o, run *r, fault *f) {
    static const target_type plain = {0};
    arena memory = {0};
    qap_solver *s = ARENA_ARRAY(&memory, qap_solver, 1);
    if (!s) {
        fault_no_memory(f);
        return NULL;
    }
    *s = (qap_solver){memory,
                      q,
                      o,
                      r,
                      {.type = &plain, .state_length = state_length_of(q)},
                      run_budget(r)->threads,
                      .runs = RUN_TALLY_EMPTY};
    s->pool = solution_pool_new(&s->outline, o->max_solutions, &s->memory);
    s->islands = ARENA_ARRAY(&s->memory, island, s->island_count);
    float *thresholds = ARENA_ARRAY(&s->memory, float, QAP_THRESHOLDS + q->size);
    rng draws = rng_new(o->seed, 0);
    for (int k = 0; thresholds && k < QAP_THRESHOLDS + q->size; k++)
        thresholds[k] = (float)acceptance_threshold(ACCEPT_METROPOLIS, &draws);
    int capacity =
        o->max_solutions < MOST_FOUND_IN_A_STEP ? o->max_solutions : MOST_FOUND_IN_A_STEP;
    for (int i = 0; i < s->island_count && !s->memory.failed; i++) {
        island *own = &s->islands[i];
        qap_memetic_init(&own->memetic, q, thresholds, rng_new(o->seed, (uint64_t)i + 1),
                         &s->memory);
        own->memetic.init = i == 0 ? o->init : NULL;
        own->found = solution_pool_new(&s->outline, capacity, &s->memory);
    }
    if (qap_is_linear(q)) s->exact = qap_linear_new(q, &s->memory);
    if (!s->memory.failed) return s;
    qap_solver_free(s);
    fault_no_memory(f);
    return NULL;
}

/* Offers a permutation with its cost worked out afresh, and returns that. */
static double offer(const qap_solver *s, island *own, const int32_t *p) {
    const int32_t *cells = s->q->cells, size = s->q->size;
    for (int32_t i = 0; i < size; i++) {
        if (!cells) own->found.state[i] = p[i] + 1;
        for (int32_t x = 0; cells && x < size; x++)
            own->found.state[cells[i * size + x]] = p[i] == x;
    }
    double cost = qap_cost(s->q, p);
    solutions_offer(&own->found.found, own->found.state, cost);
    return cost;
}

static double target_cost(const qap_solver *s) {
    return fmin(s->options->stop_at, s->q->ceiling);
}

static void advance_island(void *context, int index, int member) {
    (void)member;
    const qap_solver *s = context;
    island *own = &s->islands[index];
    qap_search *search = &own->memetic.search;
    double nanoseconds = search->at.nanoseconds + STEP_NANOSECONDS;
    uint64_t before = search->at.swaps;
    qap_event event;
    own->found.found.count = 0;
    do {
        event =
            qap_memetic_advance(&own->memetic, nanoseconds, before + s->allowance, target_cost(s));
        /* A running cost that only rounding took below `stop_at` must not stop the search again. */
        search->at.best_cost = offer(s, own, search->best);
        if (s->options->max_solutions > 1) offer(s, own, search->p);
    } while (event == QAP_IMPROVED);
    own->ended_run = event == QAP_RUN_ENDED;
    own->swaps = search->at.swaps - before;
}

static bool ties_with_runs(const qap_solver *s, double cost) {
    return fabs(cost - s->runs.lowest) <= 1e-12 * fabs(cost);
}

static double lower_bound(const qap_solver *s) {
    if (s->exact.matched < s->q->size) return -INFINITY;
    double best = s->pool.found.items[0].energy;
    return best <= s->q->ceiling ? best : INFINITY;
}

bool qap_solver_step(qap_solver *s) {
    uint64_t left = run_allowance(s->run, UINT64_MAX / 2), swaps = 0;
    s->allowance = (left + (uint64_t)s->island_count - 1) / (uint64_t)s->island_count;
    team_for(run_team(s->run), s->island_count, advance_island, s);
    if (s->exact.q && qap_linear_advance(&s->exact, STEP_NANOSECONDS))
        offer(s, s->islands, s->exact.p);
    for (const island *own = s->islands; own < s->islands + s->island_count; own++) {
        const solutions *found = &own->found.found;
        for (int k = 0; k < found->count; k++)
            solutions_offer(&s->pool.found, found->items[k].state, found->items[k].energy);
        double cost = own->memetic.at.run_cost;
        if (own->ended_run) run_tally_add(&s->runs, cost, ties_with_runs(s, cost));
        swaps += own->swaps;
    }
    run_count(s->run, swaps < left ? swaps : left);

    const qap_memetic *first = &s->islands[0].memetic;
    progress p = progress_in(first->at.method == QAP_TABU ? "tabu search" : "annealing");
    double best = s->pool.found.items[0].energy;
    if (best <= s->q->ceiling) p.best = best;
    if (first->search.at.cost <= s->q->ceiling) p.current = first->search.at.cost;
    bool is_limited = budget_is_limited(run_budget(s->run));
    p.fraction = is_limited ? run_fraction(s->run, 0)
                            : fmin(1, 1e-9 * first->search.at.nanoseconds / MOST_SECONDS);
    if (best <= target_cost(s)) run_end(s->run, STOP_AT);
    double bound = lower_bound(s);
    if (isfinite(bound)) p.bound = bound;
    if (bound == INFINITY || (isfinite(bound) && s->options->max_solutions == 1))
        run_end(s->run, STOP_OPTIMAL);
    if (!is_limited && (p.fraction == 1 || qap_solver_answer(s).runs_at_best >= AGREEING_RUNS))
        run_end(s->run, STOP_COMPLETED);
    run_report(s->run, p);
    return true;
}

constrained_answer qap_solver_answer(const qap_solver *s) {
    const solutions *found = &s->pool.found;
    double best = found->items[0].energy;
    run_tally runs = run_tally_with_best(s->runs, best, ties_with_runs(s, best));
    return (constrained_answer){.solution_count = found->count,
                                .solutions = found->items,
                                .bound = lower_bound(s),
                                .runs = runs.count,
                                .runs_at_best = runs.at_lowest};
}

void qap_solver_serialize(qap_solver *s, archive *a) {
    ARCHIVE_VALUE(a, s->runs);
    if (s->exact.q) qap_linear_serialize(&s->exact, a);
    solution_pool_serialize(&s->pool, a);
    for (int i = 0; i < s->island_count; i++) qap_memetic_serialize(&s->islands[i].memetic, a);
}

void qap_solver_free(qap_solver *s) {
    if (s) arena_free(&s->memory);
}
