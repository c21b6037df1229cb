/* A job goes through these phases, in steps of a few milliseconds:
 *
 *     construction:   a first plan, by savings or cheapest insertion
 *     making room:    only if that leaves out requests that might be served
 *     annealing:      one cooling, whose parts the threads share; or many short ones, each on one
 *                     thread, which found a population
 *     recombination:  the population breeds
 *
 * Crossover gains much on some problems, and on others less than one long cooling would. So a long
 * budget first goes through the last two phases with a small pilot population. The more alike its
 * members grow, the better they trade routes, and the larger a population is worth founding. */
#include "core/vrp/solver.h"

#include "core/base/costs.h"
#include "core/vrp/plan.h"
#include "core/vrp/population.h"

#include <stdlib.h>
#include <string.h>

/* Making room may use this share of a limit. Without one, it may use so many times the planned
 * iterations, and those come on top. */
static const double ROOM_SHARE = 0.6, UNLIMITED_ROOM_SHARE = 4;
/* The share of a population's budget that its coolings get, if crossover does well and if not. */
static const double FOUNDING_SHARE = 0.4, LONG_FOUNDING_SHARE = 0.9;
/* The pilot has so many iterations for each task, if that is at most this share of the budget. */
static const double PILOT_LENGTH = 500, MOST_PILOT_SHARE = 0.25;
static const double LEAST_CONVERGENCE = 0.2; /* the share of its diversity that it must lose */
/* The units of a population's size, in iterations per task and per task². */
static const double MEMBER_LENGTH = 6, ROUND_LENGTH = 10;

enum { LEAST_STEP = 2048, LEAST_COOLING_STEPS = 64, PILOT_MEMBERS = 4 };

typedef enum { CONSTRUCTION, MAKING_ROOM, ANNEALING, RECOMBINATION } solver_phase;

/* A chain, with what it does in the current step. */
typedef struct {
    _Alignas(64) vrp_chain chain;
    vrp_crossover *crossover;
    vrp_part step;
    bool failed;
} solver_lane;

struct vrp_solver {
    const vrp_problem *problem;
    const vrp_options *options;
    run *run;
    arena memory;
    vrp_model model;
    vrp_workers workers;
    solver_lane *lanes; /* room for one a thread */
    int lanes_made;
    vrp_population population;
    vrp_plan_writer *writer;
    vrp_link *best;
    int32_t *retries;
    double fraction; /* of the cooling or the breeding, in this step */
    bool restarts;   /* whether this step begins a new cooling */

    struct {
        solver_phase phase;
        vrp_score best;
        int32_t least_wanted;
        double last_gain; /* the share of the budget at which least_wanted last fell */
        uint64_t room_iterations;
        /* The annealing and recombination that are under way. */
        double founding_share;
        double start, end; /* as shares of the budget */
        int lanes, rounds; /* so many coolings found the population; with 0 rounds there is none */
        int round;
        bool is_pilot;
        double first_diversity;
    } at;
};

/* The iterations of a run with no limit: a few seconds at most, until that would leave too few for
 * each task. */
static uint64_t planned_iterations(const vrp_problem *p) {
    double n = p->task_count;
    return (uint64_t)fmin(1000 * n + 200 * n * n, fmax(fmin(3000 * n, 1e6), 300 * n));
}

/* One task and one vehicle are enough for an estimate. */
static double seconds_by_rules(const vrp_problem *p) {
    const vrp_vehicle *v = &p->vehicles[0];
    if (v->break_count || (p->task_count && p->tasks[p->task_count - 1].kind != VRP_JOB))
        return COST_FLEET_ANY;
    return v->shift.end < INFINITY ? COST_FLEET_TIMED : COST_FLEET_PLAIN;
}

static double seconds_of_iteration(const vrp_problem *p) {
    bool is_plane = !p->profiles[p->vehicles[0].profile].durations && p->metric == METRIC_EUCLIDEAN;
    return is_plane ? seconds_by_rules(p) : COST_FLEET_ANY;
}

static double expected_iterations(const vrp_problem *p, const budget *b) {
    if (!budget_is_limited(b)) return (double)planned_iterations(p);
    return fmin(b->max_iterations ? (double)b->max_iterations : INFINITY,
                b->time_limit > 0 ? b->time_limit / seconds_of_iteration(p) : INFINITY);
}

vrp_estimate vrp_solver_estimate(const vrp_problem *p, const budget *b) {
    /* The arrays that go with a task, rounded up. */
    const double SHARED_BYTES = 1200 + VRP_MOST_MEMBERS * sizeof(vrp_link), THREAD_BYTES = 1400;
    double n = p->task_count, locations = p->location_count + 1.0, vehicles = 0, breaks = 0;
    double bytes =
        n * (SHARED_BYTES + 24.0 * p->dimensions + 4.0 * p->type_count + p->skill_count / 8.0);
    for (int32_t i = 0; i < p->profile_count; i++) {
        const vrp_profile *profile = &p->profiles[i];
        bytes += 8 * locations * locations *
                 (!!profile->durations + !!profile->distances + !!profile->costs);
    }
    for (int32_t i = 0; i < p->vehicle_count; i++) {
        vehicles += p->vehicles[i].count;
        breaks = fmax(breaks, p->vehicles[i].break_count);
    }
    int threads =
        (int)fmax(1, fmin(fmin(vehicles / VRP_LEAST_PART_ROUTES, n / 50), VRP_MOST_PARTS));
    bytes += 16 * n * breaks + p->vehicle_count * (4.0 * VRP_MOST_PARTS + sizeof(vrp_class)) +
             24 * locations;
    bytes += fmax(1, b->threads) * (n * (THREAD_BYTES + 24.0 * p->dimensions) + (1 << 18));
    /* Among few locations, legs of any kind are as quick as those in a plane. */
    bool is_small = locations <= 256 && b->time_limit == 0;
    double each = is_small ? seconds_by_rules(p) : seconds_of_iteration(p);
    return (vrp_estimate){each * expected_iterations(p, b), (size_t)bytes, threads};
}

vrp_solver *vrp_solver_new(const vrp_problem *p, const vrp_options *o, run *r, fault *f) {
    vrp_solver *s = calloc(1, sizeof *s);
    if (!s) {
        fault_no_memory(f);
        return NULL;
    }
    *s = (vrp_solver){
        .problem = p, .options = o, .run = r, .at = {.best = VRP_NO_SCORE, .lanes = 1}};
    return s;
}

void vrp_solver_free(vrp_solver *s) {
    if (!s) return;
    for (vrp_search **at = s->workers.searches; at && *at; at++) s->workers.search->release(*at);
    arena_free(&s->memory);
    free(s);
}

static int thread_count(const vrp_solver *s) {
    return team_size(run_team(s->run));
}

static void add_lane(vrp_solver *s) {
    rng random = rng_new(s->options->seed, (uint64_t)s->lanes_made);
    s->lanes[s->lanes_made++].chain = vrp_chain_new(&s->workers, random, &s->memory);
}

static bool prepare(vrp_solver *s) {
    arena *memory = &s->memory;
    vrp_model *m = &s->model;
    if (s->workers.model) return !memory->failed;
    s->workers = (vrp_workers){m, s->run, SIMD_CHOOSE(vrp_search_path)};
    vrp_model_build(m, s->problem, memory);
    if (memory->failed) return false;
    s->best = ARENA_ARRAY(memory, vrp_link, m->task_count);
    s->retries = ARENA_ARRAY(memory, int32_t, m->task_count);
    s->writer = vrp_plan_writer_new(m, memory);
    s->lanes = ARENA_ARRAY(memory, solver_lane, thread_count(s));
    s->workers.searches = ARENA_ARRAY(memory, vrp_search *, thread_count(s) + 1);
    for (int k = 0; k < thread_count(s) && !memory->failed; k++)
        s->workers.searches[k] = s->workers.search->create(m, memory);
    if (!memory->failed) add_lane(s);
    return !memory->failed;
}

static bool prepare_population(vrp_solver *s) {
    int members = s->at.lanes * s->at.rounds;
    s->population = vrp_population_new(s->model.task_count, members, &s->memory);
    for (int k = 0; members && k < s->at.lanes; k++) {
        if (k == s->lanes_made) add_lane(s);
        if (!s->lanes[k].crossover)
            s->lanes[k].crossover = vrp_crossover_new(&s->model, &s->memory);
    }
    return !s->memory.failed;
}

static void copy_links(const vrp_solver *s, vrp_link *to, const vrp_link *from) {
    memcpy(to, from, (size_t)s->model.task_count * sizeof *to);
}

static vrp_member best_of(const vrp_chain *c) {
    return (vrp_member){c->best, c->at.best};
}

static uint64_t total_iterations(const vrp_solver *s) {
    return s->at.room_iterations + planned_iterations(s->problem);
}

static double used_fraction(const vrp_solver *s) {
    return run_fraction(s->run, total_iterations(s));
}

/* Of the whole budget, on so many threads. */
static double iterations_on(const vrp_solver *s, int threads) {
    budget b = *run_budget(s->run);
    b.time_limit *= threads;
    return budget_is_limited(&b) ? expected_iterations(s->problem, &b)
                                 : (double)total_iterations(s);
}

/* Spends the budget up to `end` on a population of about so many members, or on one cooling. */
static bool begin_annealing(vrp_solver *s, int members, double end) {
    int threads = thread_count(s);
    s->at.phase = ANNEALING;
    s->at.start = used_fraction(s);
    s->at.end = end;
    s->at.is_pilot = end < 1;
    s->at.round = -1;
    s->at.rounds = (members + threads - 1) / threads;
    s->at.lanes = members ? (members + s->at.rounds - 1) / s->at.rounds : 1;
    vrp_chain_start_from(&s->lanes[0].chain, s->best);
    return prepare_population(s);
}

static bool begin_search(vrp_solver *s) {
    int threads = (int)fmin(thread_count(s), PILOT_MEMBERS);
    double share = PILOT_LENGTH * s->model.task_count / iterations_on(s, threads);
    double used = used_fraction(s);
    s->at.founding_share = FOUNDING_SHARE;
    /* A few routes at a time would mix larger plans too slowly. */
    bool is_small = s->model.task_count <= VRP_PART_TASKS;
    bool has_pilot = is_small && share > 0 && share <= MOST_PILOT_SHARE * (1 - used);
    return has_pilot ? begin_annealing(s, PILOT_MEMBERS, used + share) : begin_annealing(s, 0, 1);
}

/* Both the number of coolings and their length grow with the root of the budget. Where crossover
 * does little, several pay only once they are long enough to have stopped gaining. */
static bool end_pilot(vrp_solver *s) {
    double n = s->model.task_count;
    double each = iterations_on(s, thread_count(s)) * (1 - used_fraction(s)) / n;
    double diversity = vrp_population_diversity(&s->population, s->lanes[0].crossover);
    double convergence = 1 - diversity / fmax(1, s->at.first_diversity);
    bool mixes = s->population.count > 1 && convergence >= LEAST_CONVERGENCE;
    double size = mixes ? fmax(sqrt(each * convergence / MEMBER_LENGTH), thread_count(s))
                        : sqrt(each / (ROUND_LENGTH * n));
    s->at.founding_share = mixes ? FOUNDING_SHARE : LONG_FOUNDING_SHARE;
    if (size < fmax(2, thread_count(s))) return begin_annealing(s, 0, 1);
    /* begin_annealing rounds it up, by at most its root. */
    return begin_annealing(s, (int)fmin(size, VRP_MOST_MEMBERS - sqrt(VRP_MOST_MEMBERS)), 1);
}

/* Whether the fleet could carry all that should be served, if loads could be split at will. */
static bool has_total_capacity(const vrp_solver *s) {
    const vrp_model *m = &s->model;
    for (int32_t d = 0; d < s->problem->dimensions; d++) {
        double spare = 0;
        for (int32_t i = 0; i < s->problem->vehicle_count; i++) {
            const vrp_vehicle *v = &s->problem->vehicles[i];
            spare += v->capacity ? v->count * v->capacity[d] : INFINITY;
        }
        for (int32_t t = 0; t < m->task_count; t++) {
            if (m->absence[t].shortfall && s->lanes[0].chain.alone[t] != INFINITY)
                spare -= m->demand[(size_t)t * (size_t)m->dimensions + (size_t)d];
        }
        if (spare < 0) return false;
    }
    return true;
}

/* Takes what the lanes did in a step. */
static bool collect(vrp_solver *s, progress *report) {
    int64_t iterations = 0, accepted = 0;
    for (solver_lane *lane = s->lanes; lane < s->lanes + s->at.lanes; lane++) {
        if (lane->failed) return false;
        iterations += lane->step.iterations;
        accepted += lane->step.accepted;
        if (!vrp_score_is_better(lane->chain.at.best, s->at.best)) continue;
        s->at.best = lane->chain.at.best;
        copy_links(s, s->best, lane->chain.best);
    }
    if (iterations == 0) return true;
    run_count(s->run, (uint64_t)iterations);
    report->current = s->lanes[0].step.current_score.cost;
    report->temperature = s->lanes[0].step.temperature;
    report->acceptance_rate = (double)accepted / (double)iterations;
    return true;
}

/* Shares the iterations of a step among the lanes, of which the first gets the most. */
static void plan_step(vrp_solver *s, double wanted) {
    int64_t total = (int64_t)run_allowance(s->run, (uint64_t)wanted);
    for (int k = 0; k < s->at.lanes; k++) {
        s->lanes[k].step = (vrp_part){.iterations = (total + s->at.lanes - 1 - k) / s->at.lanes};
    }
}

/* Long enough to pay for loading the parts, and short enough to cool in many steps. */
static void plan_cooling_step(vrp_solver *s, double cooling_iterations) {
    double ample = fmax(LEAST_STEP * s->lanes[0].chain.most_parts, 2.0 * s->model.task_count);
    plan_step(s, fmin(ample, cooling_iterations / LEAST_COOLING_STEPS + s->at.lanes));
}

static bool construct(vrp_solver *s, progress *report) {
    solver_lane *lane = s->lanes;
    if (!vrp_chain_construct(&lane->chain, false, &lane->step) || !collect(s, report)) return false;
    s->at.phase = MAKING_ROOM;
    s->at.least_wanted = lane->step.wanted;
    return (lane->step.wanted && has_total_capacity(s)) || begin_search(s);
}

/* Anneals with each request weighed by how long it has been absent
 * (Christiaens and Vanden Berghe, 2020). That ends when all are in, or when at the latest pace they
 * would not all get in. */
static bool make_room(vrp_solver *s, progress *report) {
    solver_lane *lane = s->lanes;
    plan_cooling_step(s, iterations_on(s, thread_count(s)));
    lane->step.retries = s->retries;
    if (!vrp_chain_cool(&lane->chain, lane->chain.most_parts, 0, &lane->step) ||
        !collect(s, report))
        return false;
    s->at.room_iterations = run_iterations(s->run);
    double planned = (double)planned_iterations(s->problem);
    double used = budget_is_limited(run_budget(s->run))
                      ? used_fraction(s) / ROOM_SHARE
                      : (double)s->at.room_iterations / (UNLIMITED_ROOM_SHARE * planned);
    if (lane->step.wanted < s->at.least_wanted) {
        s->at.least_wanted = lane->step.wanted;
        s->at.last_gain = used;
    }
    double finish = used + (used - s->at.last_gain) * (s->at.least_wanted - 1);
    return (lane->step.wanted && finish < 1) || begin_search(s);
}

/* A new cooling starts from a new plan, or from the best if that serves more. */
static bool restart(const vrp_solver *s, vrp_chain *c) {
    vrp_part built;
    if (!vrp_chain_construct(c, true, &built)) return false;
    if (built.current_score.shortfall > s->at.best.shortfall) vrp_chain_start_from(c, s->best);
    return true;
}

static void cool_lane(void *context, int piece, int member) {
    vrp_solver *s = context;
    solver_lane *lane = &s->lanes[piece];
    vrp_chain *c = &lane->chain;
    c->member = member;
    lane->failed = s->restarts && !restart(s, c);
    /* A member must not be the plan that its cooling started from. */
    if (s->fraction < 0.5) c->at.best = VRP_NO_SCORE;
    if (lane->failed || lane->step.iterations == 0) return;
    lane->failed = !vrp_chain_cool(c, 1, s->fraction, &lane->step);
}

static void breed_lane(void *context, int piece, int member) {
    vrp_solver *s = context;
    solver_lane *lane = &s->lanes[piece];
    lane->chain.member = member;
    lane->failed = !vrp_population_breed(&s->population, lane->crossover, &lane->chain, s->fraction,
                                         &lane->step);
}

static double phase_iterations(const vrp_solver *s) {
    int threads = s->at.rounds ? s->at.lanes : thread_count(s);
    return iterations_on(s, threads) * (s->at.end - s->at.start);
}

/* In the next three, `fraction` is how far the run has come from at.start to at.end. */

static bool recombine(vrp_solver *s, double fraction, progress *report) {
    /* The pilot breeds every member, since it is to show how they mix. */
    s->fraction =
        s->at.is_pilot ? 0 : (fraction - s->at.founding_share) / (1 - s->at.founding_share);
    double ample = s->at.lanes * fmax(LEAST_STEP, 4.0 * s->model.task_count);
    plan_step(s, fmin(ample, phase_iterations(s) / (2 * LEAST_COOLING_STEPS) + s->at.lanes));
    team_for(run_team(s->run), s->at.lanes, breed_lane, s);
    if (!collect(s, report)) return false;
    for (solver_lane *lane = s->lanes; lane < s->lanes + s->at.lanes; lane++)
        vrp_population_offer(&s->population, lane->crossover, best_of(&lane->chain));
    return true;
}

static bool found_population(vrp_solver *s, double fraction, progress *report) {
    double elapsed = s->at.rounds * fraction / s->at.founding_share;
    s->restarts = (int)elapsed > s->at.round;
    for (int k = 0; s->restarts && s->at.round >= 0 && k < s->at.lanes; k++) {
        vrp_member member = best_of(&s->lanes[k].chain);
        if (member.score.shortfall < INT64_MAX) vrp_population_add(&s->population, member);
    }
    s->at.round = (int)elapsed;
    if (s->at.round >= s->at.rounds) {
        vrp_crossover *x = s->lanes[0].crossover;
        vrp_population_offer(&s->population, x, (vrp_member){s->best, s->at.best});
        s->at.first_diversity = vrp_population_diversity(&s->population, x);
        s->at.phase = RECOMBINATION;
        return recombine(s, fraction, report);
    }
    s->fraction = elapsed - s->at.round;
    plan_cooling_step(s, phase_iterations(s) * s->at.founding_share / s->at.rounds);
    team_for(run_team(s->run), s->at.lanes, cool_lane, s);
    return collect(s, report);
}

static bool cool(vrp_solver *s, double fraction, progress *report) {
    vrp_chain *c = &s->lanes[0].chain;
    plan_cooling_step(s, phase_iterations(s));
    return vrp_chain_cool(c, c->most_parts, fraction, &s->lanes[0].step) && collect(s, report);
}

static bool advance(vrp_solver *s, progress *report) {
    if (s->at.phase == CONSTRUCTION) return construct(s, report);
    if (run_allowance(s->run, 1) == 0) return true;
    if (s->at.phase == MAKING_ROOM) return make_room(s, report);
    double used = used_fraction(s);
    double fraction = used < s->at.end ? (used - s->at.start) / (s->at.end - s->at.start) : 1;
    if (s->at.phase == ANNEALING)
        return (s->at.rounds ? found_population : cool)(s, fraction, report);
    if (s->at.is_pilot && fraction == 1) return end_pilot(s);
    return recombine(s, fraction, report);
}

static bool has_reached_target(const vrp_solver *s) {
    double target = s->options->stop_at;
    if (target == -INFINITY || s->at.best.cost > target + vrp_tolerance(target)) return false;
    for (int32_t t = 0; t < s->model.task_count; t++) {
        if (s->best[t].next == VRP_ABSENT && s->problem->tasks[t].penalty == INFINITY) return false;
    }
    return true;
}

bool vrp_solver_step(vrp_solver *s, fault *f) {
    static const char *const PHASES[] = {"construction", "making room", "annealing",
                                         "recombination"};
    progress report = progress_in(PHASES[s->at.phase]);
    if (!prepare(s) || !advance(s, &report)) return fault_no_memory(f);
    if (has_reached_target(s)) run_end(s->run, STOP_AT);
    report.best = s->at.best.cost;
    report.fraction = used_fraction(s);
    bool is_complete = !budget_is_limited(run_budget(s->run)) && report.fraction >= 1;
    if (is_complete || s->model.task_count == 0) run_end(s->run, STOP_COMPLETED);
    run_report(s->run, report);
    return true;
}

vrp_plan vrp_solver_plan(vrp_solver *s) {
    return vrp_plan_write(s->writer, s->best);
}

void vrp_solver_serialize(vrp_solver *s, archive *a) {
    ARCHIVE_VALUE(a, s->at);
    if (a->failed || s->at.phase == CONSTRUCTION) return;
    if (archive_is_restoring(a) && !archive_require(a, prepare(s) && prepare_population(s))) return;
    ARCHIVE_ARRAY(a, s->best, s->model.task_count);
    ARCHIVE_ARRAY(a, s->retries, s->model.task_count);
    for (int k = 0; k < s->at.lanes; k++) vrp_chain_serialize(&s->lanes[k].chain, a);
    vrp_population_serialize(&s->population, a);
}
