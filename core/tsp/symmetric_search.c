/* symmetric_search.c: method `auto` on a symmetric problem.
 *
 *     PENALTIES  a few rounds of Held-Karp ascent; choose candidates; build a greedy tour
 *     DESCENT    Lin-Kernighan to a local optimum
 *     KICKS      a short cycle of chained Lin-Kernighan
 *     repeat
 *         PENALTIES  more rounds on a wider graph, before the second population only
 *         DESCENT    a deeper Lin-Kernighan from the best tour
 *         EAX        one population, from filling to convergence
 *         KICKS      a short cycle, for changes whose edges no parent has
 *
 * With a schedule from the user, Barker acceptance, or too many stops for a population, chained
 * Lin-Kernighan takes the whole budget instead. Each phase's function does one step, and names the
 * phase that follows. The curves are empirical: see "Tuned curves" in docs/internals.md. */
#include "core/base/costs.h"
#include "core/tsp/search.h"

#include "core/tsp/eax/population.h"
#include "core/tsp/lk/kick_schedule.h"
#include "core/tsp/tour/construct.h"

#include <string.h>

enum {
    USUAL_LK_STEPS = 600,     /* after one kick */
    LARGEST_REFINED = 300000, /* stops; beyond, more ascent costs too much memory */
    LARGEST_FOR_EAX = 60000,  /* beyond, kicks gain as fast, in less memory */
    WIDE_BYTES = 250,         /* for each stop: the wider graph, and the ascent on it */
    NODES_PER_DESCENT = 1 << 16,
};
/* Rounds of ascent. A cycle of kicks earns ROUNDS_PER_KICK for each kick a stop. */
enum { FIRST_ROUNDS = 9, ROUNDS_ON_WIDE_GRAPH = 60, ROUNDS_PER_KICK = 50, MOST_ROUNDS = 300 };
static const lk_limits FIRST_DESCENT = {2, 50}, LATER_DESCENT = {3, 50};

typedef enum {
    SYMMETRIC_PENALTIES,
    SYMMETRIC_DESCENT,
    SYMMETRIC_KICKS,
    SYMMETRIC_EAX
} symmetric_phase;

typedef struct {
    arena *memory;
    const candidate_graph *graph;
    const tsp_problem *problem;
    const tsp_options *options;
    run *run;
    edge_costs costs;
    bool has_candidates; /* a checkpoint leaves them out */
    chained_lk lk;
    eax_population population;
    eax_evolution evolution;
    int32_t *order; /* the present tour, with the dummy node of a path */
    int32_t *best;  /* a route */
    struct {
        symmetric_phase phase;
        double length, best_length, temperature, acceptance_rate;
        bool is_wide;                   /* see edge_costs_widen */
        int penalty_rounds, rounds_due; /* of ascent: done, and for the next PENALTIES */
        int descent_level;              /* see chained_lk_segments */
        int32_t descent_node;           /* where the descent of the whole tour goes on */
        uint64_t round, lk_steps;
        kick_schedule schedule;
    } state;
} symmetric_search;

static bool uses_eax(const tsp_problem *p, const tsp_options *o) {
    return !kick_schedule_is_given(&o->schedule) && o->acceptance == ACCEPT_METROPOLIS &&
           p->count <= LARGEST_FOR_EAX;
}

/* Without EAX or a limit. Trades time for length: the kicks a stop rise from 4 to about 9 at 1,000
 * stops, and then fall so that large problems still answer in seconds. */
static uint64_t planned_kicks(const tsp_problem *p) {
    double stops = p->count;
    return (uint64_t)fmin(fmax(100 + 4 * stops, 0.4 * pow(stops, 1.45)), 115 * pow(stops, 0.63));
}

/* Kicks between populations. Their time stays in proportion to that of the population before. */
static uint64_t kicks_after_population(int32_t members, int32_t stops) {
    return (uint64_t)(30 + 0.012 * members * stops);
}

/* Enough to pay for loading the segments. A kick costs more on long segments, so those get fewer.
 */
static uint64_t kicks_in_round(int32_t stops, int threads, int segments, int finest) {
    return (uint64_t)(24 * threads + stops / 64.0 * sqrt((double)segments / finest));
}

static void estimate(const tsp_problem *p, const tsp_options *o, const budget *b, double *seconds,
                     size_t *bytes) {
    uint64_t scheduled =
        isnan(o->schedule.initial + o->schedule.final) ? 0 : schedule_length(&o->schedule);
    *seconds = COST_KICK * (double)(scheduled ? scheduled : planned_kicks(p));
    *bytes = (60 + 80 * (size_t)fmax(b->threads, 1)) * (size_t)p->count;
    if (uses_eax(p, o)) {
        *seconds = population_planned_seconds(p->count);
        *bytes += population_bytes(p->count, b) + WIDE_BYTES * (size_t)p->count;
    }
    *seconds += COST_DESCENT_STOP * p->count;
}

static void load_route(symmetric_search *s, const int32_t *route) {
    if (route != s->order) memcpy(s->order, route, (size_t)s->problem->count * sizeof *route);
    if (s->costs.dummy != NO_DUMMY) s->order[s->costs.dummy] = s->costs.dummy;
    s->state.length = tsp_route_cost(s->problem, route);
}

static void *create(const candidate_graph *graph, const tsp_options *o, const int32_t *route,
                    struct tsp_bound *bound, run *r, arena *memory, fault *f) {
    (void)bound, (void)f;
    const tsp_problem *p = &graph->problem;
    symmetric_search *s = ARENA_ARRAY(memory, symmetric_search, 1);
    if (!s) return NULL;
    *s = (symmetric_search){memory, graph, p, o, r};
    s->costs = edge_costs_new(graph, memory);
    s->lk = chained_lk_new(&s->costs, r, memory);
    s->order = ARENA_ARRAY(memory, int32_t, s->costs.nodes);
    s->best = ARENA_ARRAY(memory, int32_t, p->count);
    if (memory->failed) return NULL;
    s->population = (eax_population){&s->lk, o->seed};
    s->evolution = population_evolution(&s->population, s->order);
    load_route(s, route);
    memcpy(s->best, route, (size_t)p->count * sizeof *route);
    s->state.best_length = s->state.length;
    s->state.acceptance_rate = NAN;
    s->state.rounds_due = FIRST_ROUNDS;
    s->state.schedule = kick_schedule_new(o->schedule, 1, p->count);
    return s;
}

static double length_of(const symmetric_search *s, const int32_t *order) {
    const edge_costs *c = &s->costs;
    double length = 0;
    for (int32_t at = 0, from = order[c->nodes - 1]; at < c->nodes; from = order[at++]) {
        if (from != c->dummy && order[at] != c->dummy)
            length += tsp_finite_distance(s->problem, from, order[at]);
    }
    return length;
}

/* Measures an order with true distances, and keeps it as a route if it is the best. */
static double consider(symmetric_search *s, const int32_t *order) {
    double length = length_of(s, order);
    /* The same route may sum to one rounding error less from another stop. */
    double rounding = s->problem->whole ? 0 : 1e-13 * fabs(length);
    if (length >= s->state.best_length - rounding) return length;
    s->state.best_length = length;
    int32_t nodes = s->costs.nodes, at = 0, stride = 1;
    if (s->costs.dummy != NO_DUMMY) {
        while (order[at] != s->costs.dummy) at++;
        bool backwards = order[(at + 1) % nodes] == s->problem->end ||
                         order[(at + nodes - 1) % nodes] == s->problem->start;
        stride = backwards ? nodes - 1 : 1;
    }
    for (int32_t i = 0; i < s->problem->count; i++) {
        at += stride - (at + stride >= nodes ? nodes : 0);
        s->best[i] = order[at];
    }
    return length;
}

/* A greedy tour under the penalties leaves Lin-Kernighan much less to do. */
static bool rebuild_first_tour(symmetric_search *s, fault *f) {
    bool is_lattice = tour_suits_quick_boruvka(s->graph);
    if (!is_lattice && s->state.penalty_rounds == 0) return true;
    const double *penalty = s->costs.penalty;
    bool built = is_lattice ? tour_quick_boruvka(s->graph, penalty, s->run, s->order, f)
                            : tour_greedy(s->graph, penalty, s->run, s->order, f);
    if (!built) return false;
    load_route(s, s->order);
    consider(s, s->order);
    return true;
}

/* The ascent and the descent each take about as long as the graph did. If there is no time for
 * both, the ascent is skipped. */
static bool is_short_of_time(const symmetric_search *s) {
    double limit = run_budget(s->run)->time_limit, elapsed = run_elapsed(s->run);
    return limit > 0 &&
           limit - elapsed < fmin(3 * elapsed, 2 * COST_DESCENT_STOP * s->problem->count);
}

static bool is_first_pass(const symmetric_search *s) {
    return s->state.schedule.kicks == 0;
}

static bool choose_candidates(symmetric_search *s, int rounds, bool from_scratch) {
    if (s->state.is_wide && !s->costs.is_wide && !edge_costs_widen(&s->costs, s->run, s->memory))
        return false;
    s->has_candidates = true;
    return run_has_ended(s->run) || edge_costs_refine(&s->costs, rounds, from_scratch, s->run);
}

/* Where kicks take unusually long to optimise, as along a coast, the plan has fewer. */
static void plan_kicks(symmetric_search *s) {
    if (uses_eax(s->problem, s->options)) return;
    double steps = (double)s->state.lk_steps / fmax(1, (double)s->state.schedule.kicks);
    double usual = (double)planned_kicks(s->problem) / fmax(1, steps / USUAL_LK_STEPS);
    kick_schedule_plan(&s->state.schedule, s->run, (uint64_t)usual + 1);
}

static void begin_descent(symmetric_search *s) {
    s->state.phase = SYMMETRIC_DESCENT;
    s->state.descent_level = s->state.descent_node = 0;
}

static bool penalties_step(symmetric_search *s, fault *f) {
    bool first = is_first_pass(s);
    int rounds = first && is_short_of_time(s) ? 0 : s->state.rounds_due;
    if (!choose_candidates(s, rounds, first)) return fault_no_memory(f);
    if (run_has_ended(s->run)) return true;
    s->state.penalty_rounds += rounds;
    s->state.phase = SYMMETRIC_KICKS;
    if (first || uses_eax(s->problem, s->options)) begin_descent(s);
    if (!first) return true;
    kick_schedule *k = &s->state.schedule;
    double unit = s->costs.typical_unit / s->graph->scale;
    if (k->is_given) k->schedule = schedule_resolve(k->schedule, unit / 2, unit / 100);
    plan_kicks(s);
    return s->options->initial_tour != START_GREEDY || rebuild_first_tour(s, f);
}

static lk_task whole_task(symmetric_search *s) {
    return (lk_task){.size = s->costs.nodes,
                     .enough = s->options->stop_at - s->state.length,
                     .end_node = s->costs.nodes,
                     .random = rng_new(s->options->seed, s->state.round++),
                     .record = s->state.best_length - s->state.length};
}

/* Short segments first, where moves are cheap, so that little is left for the whole tour. */
static void descent_step(symmetric_search *s) {
    int segments = chained_lk_segments(&s->lk, s->state.descent_level, false);
    lk_task whole = whole_task(s);
    if (segments == 1 && whole.size - s->state.descent_node > 2 * NODES_PER_DESCENT) {
        whole.end_node = s->state.descent_node + NODES_PER_DESCENT;
    }
    whole.limits = is_first_pass(s) ? FIRST_DESCENT : LATER_DESCENT;
    whole.first_node = s->state.descent_node;
    chained_lk_round(&s->lk, s->order, segments, whole);
    s->state.length = consider(s, s->order);
    s->state.descent_node = segments == 1 ? whole.end_node : 0;
    s->state.descent_level += segments > 1;
    if (s->state.descent_node == whole.size)
        s->state.phase = is_first_pass(s) ? SYMMETRIC_KICKS : SYMMETRIC_EAX;
}

static double fraction_done(const symmetric_search *s) {
    if (uses_eax(s->problem, s->options)) return evolution_fraction(&s->evolution);
    return kick_schedule_fraction(&s->state.schedule, s->run);
}

static bool end_if_complete(symmetric_search *s, double fraction) {
    if (fraction >= 1 && !run_has_ended(s->run)) run_end(s->run, STOP_COMPLETED);
    return fraction >= 1;
}

static void prepare_population(symmetric_search *s) {
    load_route(s, s->best);
    begin_descent(s);
    if (s->evolution.state.finished != 1) return;
    s->state.is_wide = true;
    s->state.rounds_due = ROUNDS_ON_WIDE_GRAPH;
    s->state.phase = SYMMETRIC_PENALTIES;
}

/* A longer cycle can afford more rounds of ascent, and gains from the better candidates. */
static void prepare_cycle(symmetric_search *s) {
    const kick_schedule *k = &s->state.schedule;
    if (!k->cycle.at_longest) load_route(s, s->best);
    double affordable = ROUNDS_PER_KICK * (double)k->cycle.length / s->problem->count;
    s->state.rounds_due = (int)fmin(affordable, MOST_ROUNDS - s->state.penalty_rounds);
    if (s->state.rounds_due >= FIRST_ROUNDS && s->problem->count <= LARGEST_REFINED)
        s->state.phase = SYMMETRIC_PENALTIES;
}

static double kick_temperature(const symmetric_search *s) {
    const kick_schedule *k = &s->state.schedule;
    if (k->is_given) return kick_schedule_temperature(k, s->run, 0);
    return kick_schedule_cycle_temperature(k, s->problem->count, fraction_done(s)) *
           s->costs.typical_unit / s->graph->scale;
}

/* Every fourth round has longer segments, every sixteenth longer again, and so on. Those rounds are
 * mostly for kicks at long edges. */
static void kick_round(symmetric_search *s) {
    kick_schedule *k = &s->state.schedule;
    bool is_warm = k->is_given || k->cycle.is_warm;
    int segments = chained_lk_segments(&s->lk, __builtin_ctzll(s->state.round) / 2, is_warm);
    int finest = chained_lk_segments(&s->lk, 0, is_warm);
    lk_task whole = whole_task(s);
    whole.kicks = kick_schedule_begin_round(
        k, s->run, kicks_in_round(s->problem->count, s->lk.threads, segments, finest));
    whole.rule = s->options->acceptance;
    whole.large_share = segments < finest ? 0.9 : finest > 1 ? 0.25 : 0.5;
    whole.local_temperature = !k->is_given;
    whole.temperature = s->state.temperature = kick_temperature(s);
    lk_task outcome = chained_lk_round(&s->lk, s->order, segments, whole);
    run_count(s->run, outcome.kicks_made);
    k->kicks += outcome.kicks_made;
    s->state.lk_steps += outcome.lk_steps;
    if (outcome.best) consider(s, outcome.best);
    s->state.length = consider(s, s->order);
    s->state.acceptance_rate = (double)outcome.kicks_accepted / (double)outcome.kicks_made;
}

static void kicks_step(symmetric_search *s) {
    kick_round(s);
    plan_kicks(s);
    double fraction = fraction_done(s);
    if (end_if_complete(s, fraction)) return;
    if (!kick_schedule_next_cycle(&s->state.schedule, s->problem->count, fraction)) return;
    if (uses_eax(s->problem, s->options)) {
        prepare_population(s);
    } else {
        prepare_cycle(s);
    }
}

static bool eax_step(symmetric_search *s) {
    const eax_population *p = &s->population;
    if (!evolution_step(&s->evolution)) return false;
    size_t size = (size_t)s->costs.nodes * sizeof *s->order;
    if (memcmp(s->order, p->elite.tour.order, size) != 0) {
        memcpy(s->order, p->elite.tour.order, size);
        s->state.length = consider(s, s->order);
    }
    s->state.temperature = p->state.temperature * s->costs.typical_unit / s->graph->scale;
    s->state.acceptance_rate = p->state.acceptance_rate;
    if (s->evolution.state.stage == EVOLUTION_IDLE) {
        uint64_t kicks = kicks_after_population(s->evolution.state.members, s->problem->count);
        kick_schedule_begin_cycle(&s->state.schedule, kicks);
        s->state.phase = SYMMETRIC_KICKS;
    }
    end_if_complete(s, fraction_done(s));
    return true;
}

static bool step(void *state, fault *f) {
    symmetric_search *s = state;
    /* Not a step of its own, which would shift the bound's turns in a restored run. */
    bool is_restored = !s->has_candidates && s->state.phase != SYMMETRIC_PENALTIES;
    if (is_restored && !choose_candidates(s, 0, false)) return fault_no_memory(f);
    if (run_has_ended(s->run)) return true;
    switch (s->state.phase) {
    case SYMMETRIC_PENALTIES: return penalties_step(s, f);
    case SYMMETRIC_DESCENT: descent_step(s); return true;
    case SYMMETRIC_KICKS: kicks_step(s); return true;
    default: return eax_step(s) || fault_no_memory(f);
    }
}

static tsp_search_status status(const void *state) {
    static const char *const names[] = {"preparing", "descending", "annealing", "recombining"};
    const symmetric_search *s = state;
    progress now = progress_in(names[s->state.phase]);
    now.fraction = fraction_done(s);
    now.best = s->state.best_length;
    now.current = s->state.length;
    now.temperature = is_first_pass(s) ? NAN : s->state.temperature;
    now.acceptance_rate = s->state.acceptance_rate;
    double seconds =
        COST_KICK * (double)s->state.schedule.kicks + population_worked_seconds(&s->population);
    return (tsp_search_status){now, NAN, s->state.schedule.schedule, seconds, BOUND_BY_SHARE};
}

static void best_route(void *state, int32_t *route) {
    const symmetric_search *s = state;
    memcpy(route, s->best, (size_t)s->problem->count * sizeof *route);
}

static void serialize(void *state, archive *a) {
    symmetric_search *s = state;
    ARCHIVE_VALUE(a, s->state);
    s->state.schedule.schedule.temperatures = s->options->schedule.temperatures;
    ARCHIVE_ARRAY(a, s->order, s->costs.nodes);
    ARCHIVE_ARRAY(a, s->best, s->problem->count);
    ARCHIVE_ARRAY(a, s->costs.penalty, s->costs.nodes);
    ARCHIVE_VALUE(a, s->population.work);
    evolution_serialize(&s->evolution, a);
}

static void destroy(void *state) {
    arena_free(&((symmetric_search *)state)->population.memory);
}

const tsp_search tsp_symmetric_search = {estimate,   create,    step,   status,
                                         best_route, serialize, destroy};
