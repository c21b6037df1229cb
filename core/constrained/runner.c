#include "core/constrained/runner.h"

#include "core/constrained/enumeration.h"
#include "core/constrained/linear/lagrangian.h"
#include "core/constrained/linear/linearize.h"
#include "core/constrained/linear/tree.h"
#include "core/constrained/local/annealer.h"
#include "core/constrained/local/tabu.h"
#include "core/constrained/local/weighting.h"

#include <math.h>

static const double MOST_ENUMERATION_WORK = 2e8;
/* A proof that has ruled out this much of its tree may soon be complete. */
static const double PROMISING_SHARE = 0.02;

/* Of the core, in a neighbourhood. Above 1, the core is widened. */
static const double MOST_SHARE = 8;
/* Annealing does best near this part of the reduced cost at which the core ends. */
static const double CORE_TEMPERATURE = 0.035;
/* The size of a core varies by this many doublings, and by more with each run. So runs do not all
 * miss the same optimum, and longer ones try larger cores. */
static const double CORE_SPREAD = 0.4, CORE_SPREAD_PER_RUN = 0.04;
/* Polishing looks a little beyond the core that the other searches had. */
static const double POLISHING_WIDENING = 1.5;
/* A neighbourhood grows if it was searched to the end and shrinks if not, so two in three are. */
static const double NEIGHBORHOOD_GROWTH = 1.1, NEIGHBORHOOD_SHRINKAGE = 1.2;
/* A stage is split among this many neighbourhoods, but each gets this many passes over the terms.
 */
static const double NEIGHBORHOODS_PER_STAGE = 30, LEAST_NEIGHBORHOOD_PASSES = 30;
static const double FIRST_RUN_PASSES = 200;
/* About this many terms fit the cache. A visit to any other takes this many times its work more. */
static const double CACHED_SIZE = 1e5, CACHE_MISS_COST = 4;

static double linear_size(const constrained_runner *r) {
    return constrained_size(r->context->presolve->columns.problem);
}

static void spend(constrained_runner *r, double work) {
    r->news.work += work;
    r->at.run_left -= work;
    r->at.stage_left -= work;
}

static const double *overall_best(const constrained_runner *r) {
    return r->context->found->count > 0 ? r->context->found->items[0].state : NULL;
}

/* The greatest energy that this stage has a use for. */
static double cutoff(const constrained_runner *r) {
    double energy = r->at.energy;
    if (r->at.stage == STAGE_PROVING) {
        energy = solutions_cutoff(r->context->found);
        if (r->news.broken == 0 && r->context->found->capacity == 1) {
            energy = lesser(energy, r->news.energy);
        }
    } else if (r->at.stage < STAGE_POLISHING) {
        energy = r->search ? r->search->at.energy : INFINITY;
    }
    return presolve_cutoff(r->context->presolve, energy);
}

static double total_violation(const constrained_problem *p, const double *values) {
    double sum = 0;
    for (int32_t i = 1; i < p->row_count; i++) {
        sum += fmax(0, fmax(p->rows[i].lower - values[i], values[i] - p->rows[i].upper));
    }
    return sum;
}

/* Evaluates r->state against the problem as given, and keeps it if it is of use. */
static void offer_state(constrained_runner *r) {
    const constrained_presolve *m = r->context->presolve;
    size_t bytes = (size_t)m->length * sizeof(double);
    if (m->payments) linearize_extend(m->problem, m->payments, r->state);
    int32_t broken = constrained_evaluate(m->problem, r->evaluator, r->state, r->values);
    double energy =
        broken > 0 ? total_violation(m->problem, r->values) : r->values[CONSTRAINED_OBJECTIVE];
    spend(r, constrained_size(m->problem));
    if (broken < r->news.broken || (broken == r->news.broken && energy < r->news.energy)) {
        memcpy(r->news.state, r->state, bytes);
        r->news.energy = energy;
        r->news.broken = broken;
    }
    if (broken > 0 || energy >= r->at.energy || r->at.stage == STAGE_PROVING) return;
    memcpy(r->best, r->state, bytes);
    r->at.energy = energy;
    r->at.did_well = true;
}

static void take_improvement(constrained_runner *r) {
    search_progress *at = &r->search->at;
    at->improved = false;
    if (at->broken == 0) {
        r->at.reached = at->energy;
        r->at.reached_after = at->work;
    }
    bool lists = r->context->found->capacity > 1 || r->at.stage == STAGE_PROVING;
    if (at->broken == 0 ? at->energy >= r->at.energy && !lists : overall_best(r) != NULL) return;
    const constrained_problem *p = r->sub.problem ? r->sub.problem : r->context->presolve->problem;
    memcpy(r->state, r->domain.lower, (size_t)r->context->presolve->length * sizeof(double));
    for (int32_t j = 0; j < p->variable_count; j++) {
        r->state[r->sub.problem ? r->sub.variables[j] : j] = r->search->best[j];
    }
    offer_state(r);
}

static void free_search(constrained_runner *r) {
    constrained_problem_free(r->sub.problem);
    saved_free(&r->search_memory);
    r->sub.problem = NULL;
    r->search = NULL;
}

static bool starts_from_init(const constrained_runner *r) {
    return r->init && r->at.runs == 0;
}

/* Writes a first state for a local search to r->state: `init`, or the relaxation's rounded at
 * random, or one at random in which row weighting pays for nothing. */
static void choose_start(constrained_runner *r, const search_plan *plan) {
    const linear_relaxation *relaxation = r->context->relaxation;
    for (int32_t j = 0; j < plan->columns->problem->variable_count; j++) {
        int32_t whole = r->sub.problem ? r->sub.variables[j] : j;
        double lower = plan->lower[j], upper = plan->upper[j], u = rng_uniform(&r->at.rng);
        double value = floor(clamped(-8, lower, greater(lower, upper - 16)) +
                             u * lesser(17, upper - lower + 1));
        if (starts_from_init(r) && whole < r->context->presolve->problem->variable_count) {
            value = r->init[whole];
        } else if (relaxation->at.guides) {
            value = floor(relaxation->values[whole] + u);
        } else if (r->at.stage == STAGE_WEIGHTING && plan->columns->cost[j] != 0) {
            value = plan->columns->cost[j] > 0 ? lower : upper;
        }
        r->state[j] = clamped(value, lower, upper) + 0.0;
    }
}

static bool is_two_valued(const constrained_problem *p) {
    for (int32_t j = 0; j < p->variable_count; j++) {
        if (p->upper[j] - p->lower[j] != 1) return false;
    }
    return true;
}

/* Makes the stage's search within the domain, unless it does not apply. False when out of memory.
 */
static bool make_search(constrained_runner *r, search_plan plan) {
    plan.run = r->context->run;
    const constrained_presolve *m = r->context->presolve;
    saved_memory *memory = &r->search_memory;
    plan.columns = &m->given;
    plan.lower = r->domain.lower;
    plan.upper = r->domain.upper;
    if (r->at.is_restricted) {
        if (!subproblem_build(&r->sub, m->columns.problem, plan.lower, plan.upper,
                              &memory->arena)) {
            return false;
        }
        plan.columns = &r->sub.columns;
        plan.lower = r->sub.problem->lower;
        plan.upper = r->sub.problem->upper;
        for (int32_t i = 0; i < r->sub.problem->row_count && r->context->relaxation->at.guides;
             i++) {
            r->values[i] = r->context->relaxation->duals[r->sub.rows[i]];
            plan.duals = r->values;
        }
    }
    const constrained_problem *p = plan.columns->problem;
    choose_start(r, &plan);
    plan.start = r->state;
    if (r->at.stage == STAGE_ANNEALING) {
        r->search = annealer_search_new(&plan, memory);
    } else if (r->at.stage == STAGE_TABU) {
        if (is_two_valued(p)) r->search = tabu_search_new(&plan, memory);
    } else if (r->at.stage == STAGE_WEIGHTING) {
        if (is_two_valued(p)) r->search = weighting_search_new(&plan, memory);
    } else if (!m->is_linear) {
        r->search = enumeration_search_new(&plan, memory);
    } else if (p->row_count <= SIMPLEX_MOST_ROWS &&
               plan.effort >= (double)p->row_count * p->row_count) {
        r->search = tree_search_new(&plan, memory);
    }
    spend(r, 1e4 + 3 * linear_size(r) + 30 * constrained_size(p));
    return !memory->arena.failed;
}

/* Propagates the domain, and then makes it finite. False if it is empty. */
static bool close_domain(constrained_runner *r) {
    const constrained_presolve *m = r->context->presolve;
    double work = 1000 + 12.0 * m->length;
    bool feasible = domain_propagate(&r->domain, m->is_linear ? cutoff(r) : INFINITY, &work);
    spend(r, work);
    r->at.is_whole = true;
    for (int32_t j = 0; j < m->length && feasible; j++) {
        double *lower = &r->domain.lower[j], *upper = &r->domain.upper[j];
        if (*upper - *lower < 0x1p40) continue;
        r->at.is_whole &= *lower >= m->box_lower[j] && *upper <= m->box_upper[j];
        *lower = clamped(m->box_lower[j], *lower, *upper);
        *upper = clamped(m->box_upper[j], *lower, *upper);
    }
    return feasible;
}

/* Sets the domain of the stage's next search. False if it is empty. */
static bool choose_domain(constrained_runner *r) {
    const linear_relaxation *relaxation = r->context->relaxation;
    constrained_domain *d = &r->domain;
    double gap = relaxation->at.guides ? cutoff(r) - relaxation->at.bound : INFINITY;
    if (gap < 0) return false;
    double spread = (CORE_SPREAD + CORE_SPREAD_PER_RUN * r->at.runs) * rng_uniform(&r->at.rng);
    double widening = exp2((r->at.failures - CORE_SPREAD) / 2 + spread);
    if (r->at.stage == STAGE_POLISHING) {
        r->at.kind = rng_below(&r->at.rng, NEIGHBORHOOD_KINDS);
        double share = r->at.shares[r->at.kind];
        double limit =
            neighborhood_core_limit(relaxation, POLISHING_WIDENING * widening * greater(1, share));
        neighborhood_around(d, relaxation, lesser(gap, limit), r->best, r->at.kind, share,
                            r->is_free, &r->at.rng);
        return close_domain(r);
    }
    if (r->at.stage == STAGE_PROVING || !r->at.is_restricted) {
        neighborhood_core(d, relaxation, gap);
        return close_domain(r);
    }
    while (true) {
        double limit = neighborhood_core_limit(relaxation, widening);
        neighborhood_core(d, relaxation, limit);
        if (close_domain(r)) return true;
        if (limit == INFINITY) return false;
        widening *= 4;
    }
}

/* Learns from a search that has ruled out the share `closed` of its domain. */
static void conclude_search(constrained_runner *r, double closed) {
    if (r->at.stage == STAGE_POLISHING) {
        double *share = &r->at.shares[r->at.kind];
        if (closed == 1 && *share == MOST_SHARE) r->at.stage_left -= r->at.stage_effort / 8;
        *share = clamped(*share * (closed == 1 ? NEIGHBORHOOD_GROWTH : 1 / NEIGHBORHOOD_SHRINKAGE),
                         1e-6, MOST_SHARE);
    } else {
        r->at.stage_left = 0;
    }
    if (r->at.stage == STAGE_PROVING) {
        r->news.proved = closed == 1 && r->at.is_whole;
        r->at.did_well = closed >= PROMISING_SHARE && closed < 1;
    }
    if (r->at.stage == STAGE_ANNEALING && r->search && r->search->at.temperature > 0) {
        double found = r->search->at.temperature;
        r->at.temperature = r->at.temperature > 0 ? sqrt(r->at.temperature * found) : found;
    }
    r->at.searching = false;
    free_search(r);
}

static bool start_search(constrained_runner *r) {
    search_plan plan = {.temperature = r->at.temperature,
                        .stays_near = starts_from_init(r),
                        .effort = r->at.stage_left,
                        .seed = rng_bits(&r->at.rng)};
    if (r->at.stage == STAGE_POLISHING) {
        plan.effort = lesser(plan.effort, greater(LEAST_NEIGHBORHOOD_PASSES * linear_size(r),
                                                  r->at.stage_effort / NEIGHBORHOODS_PER_STAGE));
    }
    const constrained_presolve *m = r->context->presolve;
    /* Annealing evaluates clauses directly, so it takes a problem that has any as it was given. */
    r->at.is_restricted = m->is_linear && !(r->at.stage == STAGE_ANNEALING && m->payments);
    r->at.is_whole = true;
    r->at.is_guided = r->context->relaxation->at.guides;
    bool is_empty = !choose_domain(r);
    if (is_empty && r->at.stage == STAGE_ANNEALING) {
        /* No state is feasible, but the nearest shows which rows are to blame. */
        memcpy(r->domain.lower, m->box_lower, (size_t)m->length * sizeof(double));
        memcpy(r->domain.upper, m->box_upper, (size_t)m->length * sizeof(double));
        is_empty = r->at.is_restricted = false;
    }
    if (r->at.stage == STAGE_ANNEALING && r->at.is_restricted) {
        /* A core of ties, whose reduced costs are all near 0, gives no scale. */
        double limit = neighborhood_core_limit(r->context->relaxation, 1);
        if (limit < INFINITY && limit > 1e-3 * lagrangian_typical_cost(m->columns.problem)) {
            plan.temperature = CORE_TEMPERATURE * limit;
        }
    }
    if (!is_empty && !make_search(r, plan)) return false;
    r->at.searching = r->search != NULL;
    if (!r->search) conclude_search(r, is_empty);
    return true;
}

static void start_run(constrained_runner *r) {
    /* A run that would leave too little for a longer one takes all that is left. */
    double left = r->context->work_left;
    r->at.run_left = left < 2.5 * r->at.effort ? left : r->at.effort;
    r->at.effort = lesser(2 * r->at.effort, 0x1p46);
    r->at.energy = INFINITY;
}

static void end_stage(constrained_runner *r) {
    search_portfolio *portfolio = &r->at.portfolio;
    run_stage stage = r->at.stage;
    if (r->at.stage_effort > 0 && stage < STAGE_POLISHING) {
        portfolio_judge(portfolio, stage, r->at.stage_effort, r->at.reached_after, r->at.reached);
    } else if (r->at.stage_effort > 0) {
        portfolio_reward(portfolio, stage, r->at.did_well);
    }
    if (stage == STAGE_POLISHING) {
        r->news.run_ended = true;
        r->news.run_energy = r->at.energy;
        r->at.runs++;
        r->at.failures += r->at.energy == INFINITY ? 1 : -(r->at.failures > 0);
    }
}

static bool is_skipped(const constrained_runner *r, run_stage stage) {
    const runner_context *c = r->context;
    if (r->at.portfolio.share[stage] == 0) return true;
    if (stage == STAGE_POLISHING) return r->at.energy == INFINITY;
    return stage == STAGE_TABU &&
           !tabu_may_apply(c->presolve->columns.problem, c->relaxation->at.guides);
}

static void next_stage(constrained_runner *r) {
    end_stage(r);
    run_stage stage = r->at.stage = (r->at.stage + 1) % STAGE_COUNT;
    if (stage == 0) start_run(r);
    double left = greater(1e4, lesser(r->at.run_left, r->context->work_left));
    r->at.stage_effort = is_skipped(r, stage) ? 0 : left * portfolio_part(&r->at.portfolio, stage);
    r->at.stage_left = r->at.stage_effort;
    r->at.did_well = false;
    r->at.reached = INFINITY;
    r->at.reached_after = r->at.stage_effort;
}

/* Annealing and row weighting visit the terms in no order. The other searches stream them. */
static double stalls_per_work(const constrained_runner *r) {
    if (r->at.stage != STAGE_ANNEALING && r->at.stage != STAGE_WEIGHTING) return 0;
    double size = constrained_size(r->sub.problem ? r->sub.problem : r->context->presolve->problem);
    return CACHE_MISS_COST * greater(0, 1 - CACHED_SIZE / size);
}

/* The search goes in slices, since checking each state that improves would take too long. */
static void continue_search(constrained_runner *r, double work, uint64_t moves) {
    search_progress *at = &r->search->at, before = *at;
    double slice = lesser(work, greater(8 * linear_size(r), at->effort / 64));
    at->effort = lesser(at->effort, at->work + greater(1, r->context->work_left));
    /* Once the relaxation guides, a search that began without it is not worth finishing. */
    if (r->at.is_guided < r->context->relaxation->at.guides) at->effort = greater(1, at->work);
    at->cutoff = cutoff(r);
    r->search->advance(r->search, at->work + slice, at->moves + moves);
    spend(r, at->work - before.work);
    r->news.stalls += (at->work - before.work) * stalls_per_work(r);
    r->news.moves += at->moves - before.moves;
    if (at->improved) take_improvement(r);
    if (at->ended) conclude_search(r, at->closed);
}

static bool has_urgent_news(const constrained_runner *r) {
    const runner_context *c = r->context;
    double bound = greater(c->presolve->floor, c->relaxation->at.bound), energy = r->news.energy;
    return r->news.run_ended || r->news.proved ||
           (r->news.broken == 0 && (c->found->capacity > 1 || energy <= c->options->stop_at ||
                                    presolve_cutoff(c->presolve, energy) < bound));
}

bool runner_advance(constrained_runner *r, double work, uint64_t moves) {
    r->news = (runner_news){r->news.state, .energy = INFINITY, .broken = INT32_MAX};
    while (r->news.work < work && r->news.moves < moves && !has_urgent_news(r)) {
        if (r->search) {
            continue_search(r, work - r->news.work, moves - r->news.moves);
        } else if (r->at.stage_left <= 0) {
            next_stage(r);
        } else if (!start_search(r)) {
            return false;
        }
    }
    return true;
}

bool runner_init(constrained_runner *r, const runner_context *context, int index) {
    const constrained_presolve *m = context->presolve;
    const constrained_problem *p = m->problem;
    *r = (constrained_runner){context, index == 0 ? context->options->init : NULL};
    r->best = SAVED_ARRAY(&r->memory, double, m->length);
    r->news.state = FIXED_ARRAY(&r->memory, double, m->length);
    r->state = FIXED_ARRAY(&r->memory, double, m->length);
    r->is_free = FIXED_ARRAY(&r->memory, bool, m->length);
    r->values = FIXED_ARRAY(&r->memory, double, m->columns.problem->row_count);
    if (p->opaque) r->evaluator = p->opaque->new_evaluator(p->opaque, NULL, &r->memory.arena);
    saved_add(&r->memory, &r->at, sizeof r->at);
    domain_init(&r->domain, &m->columns, m->lower, m->upper, &r->memory);
    if (r->memory.arena.failed) return false;
    bool is_tiny = enumeration_work(p, m->lower, m->upper) <= MOST_ENUMERATION_WORK;
    r->at.portfolio = portfolio_new((bool[STAGE_COUNT]){
        m->is_linear && tabu_may_apply(m->columns.problem, true), true, m->is_linear, m->is_linear,
        m->is_linear, index == 0 && (m->is_linear || is_tiny)});
    if (m->payments) r->at.portfolio.share[STAGE_ANNEALING] /= 8;
    r->at.rng = rng_new(context->options->seed, (uint64_t)index);
    r->at.stage = STAGE_PROVING;
    r->at.effort = 1e5 + FIRST_RUN_PASSES * constrained_size(p) +
                   (p->opaque ? 10 * p->opaque->work * p->variable_count : 0);
    for (int kind = 0; kind < NEIGHBORHOOD_KINDS; kind++) r->at.shares[kind] = 0.3;
    next_stage(r);
    r->news = (runner_news){r->news.state, .energy = INFINITY, .broken = INT32_MAX};
    for (int32_t j = 0; j < p->variable_count; j++) {
        r->state[j] = r->init ? r->init[j] : clamped(0, m->box_lower[j], m->box_upper[j]);
    }
    offer_state(r);
    if (!r->init) r->at.energy = INFINITY;
    return true;
}

void runner_serialize(constrained_runner *r, archive *a) {
    if (archive_is_restoring(a)) free_search(r);
    saved_serialize(&r->memory, a);
    if (archive_is_restoring(a) && archive_require(a, r->at.stage < STAGE_COUNT) &&
        r->at.searching) {
        /* Making the search draws numbers and counts work, which must not show. */
        __typeof__(r->at) restored = r->at;
        archive_require(a, make_search(r, (search_plan){.effort = INFINITY}) && r->search);
        r->at = restored;
    }
    saved_serialize(&r->search_memory, a);
}

void runner_free(constrained_runner *r) {
    free_search(r);
    saved_free(&r->memory);
}
