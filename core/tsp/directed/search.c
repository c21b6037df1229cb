/* search.c: method `auto` on an asymmetric matrix.
 *
 * The assignment problem gives tolls, candidates and, patched, a first tour. Chains of kicks make
 * that good quickly. The Held-Karp ascent then gives the bound and better candidates, and
 * populations of growing size recombine local optima. If the user gave a schedule, the chains
 * follow it for the whole budget instead. */
#include "core/tsp/search.h"

#include "core/tsp/directed/bound.h"
#include "core/tsp/directed/chain.h"
#include "core/tsp/directed/evolution.h"

#include <stdlib.h>
#include <string.h>

enum { KICKS_PER_STEP = 64 };
enum { SCHEDULED_KICKS_PER_NODE = 50, THOROUGH_ENTRIES = 1 << 19 };
enum { OPENING_KICKS_PER_NODE = 2 };
enum { FIRST_POPULATION = 30 };
enum { WARMTH = 3 };

typedef enum { PHASE_PREPARE, PHASE_OPENING, PHASE_BOUND, PHASE_ANNEAL, PHASE_EVOLVE } search_phase;

typedef struct {
    const tsp_options *options;
    run *run;
    arena memory;
    directed_bound *bound;
    const directed_graph *graph;
    candidate_list *candidates;
    int threads;
    workshop *workshops; /* one for each thread */
    kick_chain *chains;  /* likewise */
    uint64_t step_kicks; /* for all the chains together */
    evolution evolution;
    int32_t *best;
    struct {
        search_phase phase;
        double best_length, last_length, temperature, acceptance_rate;
        double phase_began, annealing_began; /* seconds; share of the budget */
        uint64_t kicks;                      /* by each chain, in this phase */
        schedule schedule;
        bool best_admitted;
    } state;
} search;

static bool has_schedule(const tsp_options *o) {
    const schedule *s = &o->schedule;
    return s->kind != SCHEDULE_AUTO || !isnan(s->initial) || !isnan(s->final) || s->factor != 0;
}

static bool has_limit(const run *r) {
    return run_budget(r)->time_limit > 0 || run_budget(r)->max_iterations > 0;
}

static void enter_phase(search *s, search_phase phase) {
    s->state.phase = phase;
    s->state.phase_began = run_elapsed(s->run);
    s->state.kicks = 0;
}

static void offer(search *s, const int32_t *next) {
    double length = directed_length(s->graph, next);
    if (!(length < s->state.best_length)) return;
    s->state.best_length = length;
    memcpy(s->best, next, (size_t)s->graph->count * sizeof *next);
}

/* The length at which there is no reason to go on. */
static double good_enough(const search *s) {
    return fmax(s->options->stop_at,
                s->options->compute_bound ? directed_bound_value(s->bound) : NAN);
}

static void start_chains(search *s) {
    descent *d = &s->workshops[0].descent;
    directed_tour_load(&d->tour, s->best);
    for (int i = 0; i < s->threads; i++) kick_chain_start(&s->chains[i], d);
    double scale = directed_usual(d->tour.cost, d->tour.count);
    if (has_schedule(s->options)) {
        if (scale == 0) scale = 1e-9 * s->graph->missing / s->graph->count;
        s->state.schedule = schedule_resolve(s->options->schedule, 2 * scale, 0.1 * scale);
    }
}

static void prepare(search *s) {
    directed_bound_step(s->bound, INFINITY);
    if (directed_bound_passes(s->bound) == 0) return;
    workshop *w = &s->workshops[0];
    candidates_choose(s->candidates, s->graph, directed_bound_shortlist(s->bound));
    if (s->options->initial_tour == START_GIVEN) {
        descent_from(&w->descent, s->best, s->run);
        offer(s, w->descent.tour.next);
    }
    cycle_cover_load(&w->cover, directed_bound_assignment(s->bound)->next);
    cycle_cover_patch(&w->cover, 1 * THOROUGH_ENTRIES / s->graph->count, INFINITY);
    descent_from(&w->descent, w->cover.next, s->run);
    offer(s, w->descent.tour.next);
    start_chains(s);
    enter_phase(s, has_schedule(s->options) ? PHASE_BOUND : PHASE_OPENING);
}

/* The kicks that each chain makes in this phase; 0 if a limit of the run decides. */
static uint64_t planned_kicks(const search *s) {
    uint64_t nodes = (uint64_t)s->graph->count;
    if (s->state.phase == PHASE_OPENING) return OPENING_KICKS_PER_NODE * nodes;
    uint64_t length = schedule_length(&s->state.schedule);
    return length > 0 || has_limit(s->run) ? length : SCHEDULED_KICKS_PER_NODE * nodes;
}

static double annealed_fraction(const search *s, uint64_t kicks) {
    uint64_t planned = planned_kicks(s);
    if (planned > 0) return (double)kicks / (double)planned;
    double began = s->state.annealing_began;
    return began < 1 ? (run_fraction(s->run, 0) - began) / (1 - began) : 1;
}

static double temperature(const search *s, const directed_tour *t, uint64_t kicks, double scale) {
    if (s->state.phase == PHASE_ANNEAL) {
        return schedule_temperature(&s->state.schedule, kicks, annealed_fraction(s, kicks));
    }
    /* While a missing road is in use, the lengths of the real ones must not hold the chain back. */
    bool stranded = s->graph->problem->missing_roads && t->length > s->graph->missing / 2;
    return stranded ? s->graph->problem->longest : WARMTH * scale;
}

static uint64_t kicks_for_chain(const search *s, int chain) {
    return (s->step_kicks + (uint64_t)(s->threads - 1 - chain)) / (uint64_t)s->threads;
}

typedef struct {
    search *search;
    _Atomic uint64_t made, accepted;
} kicking;

static void run_chain(void *context, int piece, int thread) {
    kicking *k = context;
    search *s = k->search;
    kick_chain c = s->chains[piece];
    descent *d = &s->workshops[thread].descent;
    directed_tour_load(&d->tour, c.current);
    double scale = directed_usual(d->tour.cost, d->tour.count), heat = 0;
    double enough = good_enough(s) - (directed_length(s->graph, c.current) - d->tour.length);
    uint64_t made = 0, wanted = kicks_for_chain(s, piece), accepted = 0;
    while (made < wanted && (made % 32 != 31 || !run_has_ended(s->run))) {
        heat = temperature(s, &d->tour, s->state.kicks + made++, scale);
        double before = c.best_length;
        accepted += kick_chain_propose(&c, d, s->options->acceptance, heat, s->run);
        if (c.best_length < before && c.best_length <= enough) break;
    }
    memcpy(c.current, d->tour.next, (size_t)s->graph->count * sizeof *c.current);
    s->chains[piece] = c;
    if (piece == 0) s->state.temperature = heat;
    k->made += made;
    k->accepted += accepted;
}

/* Returns whether the phase has kicks left. */
static bool kick(search *s) {
    uint64_t planned = planned_kicks(s), each = KICKS_PER_STEP;
    if (planned > 0 && each > planned - s->state.kicks) each = planned - s->state.kicks;
    s->step_kicks = run_allowance(s->run, each * (uint64_t)s->threads);
    kicking k = {s};
    team_for(run_team(s->run), s->threads, run_chain, &k);
    run_count(s->run, k.made);
    s->state.kicks += each;
    s->state.acceptance_rate = k.made > 0 ? (double)k.accepted / (double)k.made : NAN;
    s->state.last_length = directed_length(s->graph, s->chains[0].current);
    for (int i = 0; i < s->threads; i++) offer(s, s->chains[i].best);
    return planned == 0 || s->state.kicks < planned;
}

/* Returns whether the ascent goes on. */
static bool raise_bound(search *s) {
    int passes = directed_bound_passes(s->bound);
    directed_bound_suggest(s->bound, s->best);
    bool more = directed_bound_step(s->bound, s->state.best_length);
    if (directed_bound_passes(s->bound) > passes) {
        candidates_choose(s->candidates, s->graph, directed_bound_shortlist(s->bound));
    }
    return more;
}

static bool begin_population(search *s, int32_t size, fault *f) {
    enter_phase(s, PHASE_EVOLVE);
    s->state.best_admitted = false;
    s->state.temperature = s->state.acceptance_rate = s->state.last_length = NAN;
    return evolution_begin(&s->evolution, size) || fault_no_memory(f);
}

/* Three times the last, or as many as can live out their lives in the time that is left. */
static int32_t next_population(const search *s) {
    double limit = run_budget(s->run)->time_limit, now = run_elapsed(s->run), growth = 3;
    if (limit > 0) growth = fmin(growth, 0.8 * (limit - now) / (now - s->state.phase_began));
    return (int32_t)fmin(POPULATION_MAX, fmax(10, growth * s->evolution.population.size));
}

static bool evolve(search *s, fault *f) {
    evolution *e = &s->evolution;
    bool alive = evolution_step(e);
    const int32_t *fittest = evolution_best(e);
    if (!fittest) return true;
    offer(s, fittest);
    if (alive) return true;
    /* The best tour joins late, or it would take the population over. */
    if (!s->state.best_admitted && s->state.best_length < directed_length(s->graph, fittest)) {
        s->state.best_admitted = true;
        evolution_admit(e, s->best);
        return true;
    }
    if (has_limit(s->run)) return begin_population(s, next_population(s), f);
    run_end(s->run, STOP_COMPLETED);
    return true;
}

static bool step(void *self, fault *f) {
    search *s = self;
    switch (s->state.phase) {
    case PHASE_PREPARE: prepare(s); break;
    case PHASE_OPENING:
        if (!kick(s)) enter_phase(s, PHASE_BOUND);
        break;
    case PHASE_BOUND:
        if (raise_bound(s)) break;
        if (!has_schedule(s->options)) return begin_population(s, FIRST_POPULATION, f);
        s->state.annealing_began = run_fraction(s->run, 0);
        enter_phase(s, PHASE_ANNEAL);
        break;
    case PHASE_ANNEAL:
        if (!kick(s) && !run_has_ended(s->run)) run_end(s->run, STOP_COMPLETED);
        break;
    case PHASE_EVOLVE: return evolve(s, f);
    }
    return true;
}

/* With no limit to measure by, the generations that a population will live can only be guessed. */
static double fraction_done(const search *s) {
    if (s->state.phase == PHASE_ANNEAL && planned_kicks(s) > 0) {
        return fmax(run_fraction(s->run, 0), annealed_fraction(s, s->state.kicks));
    }
    if (has_limit(s->run)) return run_fraction(s->run, 0);
    if (s->state.phase != PHASE_EVOLVE) return has_schedule(s->options) ? 0 : 0.1 * s->state.phase;
    double expected = 10 + s->graph->count / 20.0;
    return 1 - 0.7 * exp(-2 * s->evolution.state.generation / expected);
}

static tsp_search_status status(const void *self) {
    static const char *const names[] = {
        [PHASE_PREPARE] = "preparing", [PHASE_OPENING] = "annealing",  [PHASE_BOUND] = "bounding",
        [PHASE_ANNEAL] = "annealing",  [PHASE_EVOLVE] = "recombining",
    };
    const search *s = self;
    tsp_search_status result = {
        .progress = progress_in(names[s->state.phase]),
        .lower_bound = s->options->compute_bound ? directed_bound_value(s->bound) : NAN,
        .last_length = s->state.phase == PHASE_ANNEAL ? s->state.last_length : NAN,
        .schedule = s->state.schedule,
    };
    result.progress.fraction = fraction_done(s);
    result.progress.best = s->state.best_length;
    result.progress.current = s->state.last_length;
    result.progress.temperature = s->state.temperature;
    result.progress.acceptance_rate = s->state.acceptance_rate;
    return result;
}

static void best_route(void *self, int32_t *route) {
    const search *s = self;
    directed_to_route(s->graph, s->best, route);
}

static void transfer(void *self, archive *a) {
    search *s = self;
    ARCHIVE_VALUE(a, s->state);
    archive_require(a, s->state.phase <= PHASE_EVOLVE);
    directed_transfer_tour(a, s->graph, s->best);
    directed_bound_transfer(s->bound, a);
    if (s->state.phase == PHASE_PREPARE) return;
    candidates_transfer(s->candidates, s->graph, a);
    for (kick_chain *c = s->chains; c < s->chains + s->threads; c++) {
        ARCHIVE_VALUE(a, c->random);
        ARCHIVE_VALUE(a, c->best_length);
        directed_transfer_tour(a, s->graph, c->current);
        directed_transfer_tour(a, s->graph, c->best);
    }
    evolution_transfer(&s->evolution, a);
}

static void destroy(void *self) {
    search *s = self;
    if (!s) return;
    population_free(&s->evolution.population);
    directed_bound_free(s->bound);
    arena_free(&s->memory);
    free(s);
}

static bool allocate(search *s) {
    arena *memory = &s->memory;
    int32_t n = s->graph->count;
    s->best = ARENA_ARRAY(memory, int32_t, n);
    s->candidates = ARENA_ARRAY(memory, candidate_list, n);
    s->workshops = ARENA_ARRAY(memory, workshop, s->threads);
    s->chains = ARENA_ARRAY(memory, kick_chain, s->threads);
    for (int i = 0; i < s->threads && !memory->failed; i++) {
        workshop_init(&s->workshops[i], s->graph, s->candidates, memory);
        s->chains[i] = (kick_chain){
            .random = rng_new(s->options->seed, 1 + (uint64_t)i),
            .current = ARENA_ARRAY(memory, int32_t, n),
            .best = ARENA_ARRAY(memory, int32_t, n),
        };
    }
    return !memory->failed;
}

static void *create(const tsp_problem *p, const tsp_options *o, const int32_t *route, run *r,
                    fault *f) {
    search *s = calloc(1, sizeof *s);
    if (s) {
        *s = (search){.options = o, .run = r, .threads = team_size(run_team(r))};
        s->bound = directed_bound_new(p, r);
        if (s->bound) s->graph = directed_bound_graph(s->bound);
    }
    if (!s || !s->bound || !allocate(s)) {
        destroy(s);
        fault_no_memory(f);
        return NULL;
    }
    s->evolution =
        (evolution){.graph = s->graph, .workshops = s->workshops, .run = r, .seed = o->seed};
    directed_from_route(s->graph, route, s->best);
    s->state.best_length = directed_length(s->graph, s->best);
    s->state.last_length = s->state.temperature = s->state.acceptance_rate = NAN;
    s->state.schedule = o->schedule;
    return s;
}

static void estimate(const tsp_problem *p, const tsp_options *o, double *seconds, size_t *bytes) {
    double n = p->count;
    *seconds = 1e-4 * n + 4e-7 * n * n;
    if (o->schedule.factor != 0) {
        schedule guess = schedule_resolve(o->schedule, 20, 1);
        *seconds = 1e-5 * (double)schedule_length(&guess);
    }
    *bytes = (size_t)p->count * (2000 + 2 * sizeof(int32_t) * POPULATION_MAX);
}

const tsp_search tsp_directed_search = {
    .estimate = estimate,
    .create = create,
    .step = step,
    .status = status,
    .best_route = best_route,
    .transfer = transfer,
    .destroy = destroy,
};
