#include "core/tsp/eax/population.h"

#include "core/base/costs.h"

#include "core/tsp/tour/construct.h"

#include <string.h>

/* In one step, a thread builds or breeds members with about so many nodes in all. */
enum { NODES_BUILT = 1500, NODES_BRED = 150000, EARLY_MEMBERS = 16 };
enum { MOST_MEMBERS = 400, MOST_NODES = 8000000 /* of all members together */ };
/* The first temperature, in typical edges, and the share of a population's life that is at 0. */
static const double HOTTEST = 0.03, COLD_SHARE = 0.1;
static const lk_limits FOR_MEMBER = {2, 40}, FOR_ELITE = {3, 30};
/* The range of the noise that makes new members differ, in typical edges. */
static const double PENALTY_NOISE = 0.8;

/* One thread's scratch space, besides its search and undo log in `chained_lk`. */
struct population_worker {
    eax_workspace eax;
    double *penalty;
    int32_t *order;
    uint64_t children, accepted, lk_steps;
    bool failed;
};

typedef struct population_batch {
    eax_population *population;
    void (*work)(const struct population_batch *b, int task, int thread);
    const eax_member *elite_mates; /* none of them changes during the batch */
    int elite_mate_count;
    double temperature;
    uint64_t children; /* the most for each mating */
} population_batch;

static void load(eax_member *m, const int32_t *order) {
    const array_tour *t = &m->tour;
    tour_load(&m->tour, order, 0, t->costs->nodes);
    m->cost = 0;
    for (const tour_links *links = t->links; links < t->links + t->size; links++) {
        for (int i = 0; i < 2; i++) m->cost += links->leg[i] == FIXED_EDGE ? 0 : links->leg[i] / 2;
    }
}

static bool begin(void *population, int index, int32_t capacity, const int32_t *order) {
    eax_population *p = population;
    chained_lk *c = p->lk;
    rng random = rng_new(p->seed, UINT64_MAX - 1 - (uint64_t)index);
    arena_free(&p->memory);
    *p = (eax_population){c, p->seed, p->work, .own_seed = rng_bits(&random), .capacity = capacity};
    p->state.acceptance_rate = NAN;
    p->elite.tour = tour_new(c->costs, &p->memory);
    p->members = ARENA_ARRAY(&p->memory, eax_member, capacity);
    p->mating_order = ARENA_ARRAY(&p->memory, int32_t, capacity);
    p->frequencies = edge_frequencies_new(c->costs, capacity, &p->memory);
    p->workers = ARENA_ARRAY(&p->memory, struct population_worker, c->threads);
    for (int i = 0; i < c->threads && !p->memory.failed; i++) {
        p->workers[i] =
            (struct population_worker){eax_workspace_new(c->costs, &p->memory),
                                       ARENA_ARRAY(&p->memory, double, c->costs->nodes),
                                       ARENA_ARRAY(&p->memory, int32_t, c->costs->nodes)};
    }
    if (!p->memory.failed) load(&p->elite, order);
    return !p->memory.failed;
}

static rng stream(const eax_population *p, int task) {
    return rng_new(p->own_seed, p->state.streams + (uint64_t)task);
}

/* Crosses a member with parent B, and runs Lin-Kernighan from the changed nodes. */
static void cross_and_optimize(eax_population *p, eax_member *own, eax_mating *m, lk_limits depth,
                               int thread) {
    chained_lk *c = p->lk;
    lk_search lk = c->searches[thread];
    lk.tour = own->tour;
    lk.limits = depth;
    if (m->frequencies) tour_log_begin(c->logs[thread], &lk.tour);
    eax_crossover(&p->workers[thread].eax, &lk, m, c->run);
    own->cost -= m->gain + lk_optimize(&lk, c->run);
    p->workers[thread].lk_steps += lk.steps - c->searches[thread].steps;
    run_count(c->run, m->children);
    if (!m->frequencies) return;
    edge_frequencies_update(&p->frequencies, &lk.tour);
    tour_commit(&lk.tour);
}

static void cross_elite_with(eax_population *p, const eax_member *other, uint64_t children,
                             int thread) {
    eax_member *elite = &p->elite;
    eax_mating m = {&other->tour, .random = stream(p, 0), .most_children = children};
    cross_and_optimize(p, elite, &m, FOR_ELITE, thread);
    if (other->cost < elite->cost) load(elite, other->tour.order);
}

/* Task 0 of a batch is the elite's, and each other task is one member's. */
static void work(void *context, int task, int thread) {
    const population_batch *b = context;
    eax_population *p = b->population;
    if (task > 0) b->work(b, task, thread);
    for (int i = 0; task == 0 && i < b->elite_mate_count; i++) {
        /* The first mating is unconditional, or it would race with a member for the last
         * iteration. */
        if (i > 0 && run_has_ended(p->lk->run)) return;
        cross_elite_with(p, &b->elite_mates[i], b->children, thread);
    }
}

/* Shares what max_iterations allows among the matings. */
static void run_batch(population_batch b, int tasks, uint64_t additions) {
    eax_population *p = b.population;
    run_count(p->lk->run, additions);
    uint64_t matings = (uint64_t)(b.elite_mate_count + tasks) - additions;
    b.children = run_allowance(p->lk->run, UINT64_MAX) / (matings + !matings);
    team_for(run_team(p->lk->run), 1 + tasks, work, &b);
    p->state.streams += 1 + (uint64_t)tasks;
    for (struct population_worker *at = p->workers; at < p->workers + p->lk->threads; at++) {
        p->state.accepted += at->accepted;
        p->state.children += at->children;
        p->work.lk_steps += at->lk_steps;
        at->accepted = at->children = at->lk_steps = 0;
    }
}

/* A greedy tour under randomly perturbed penalties, optimised by Lin-Kernighan. */
static void build_member(const population_batch *additions, int task, int thread) {
    eax_population *p = additions->population;
    const edge_costs *c = p->lk->costs;
    struct population_worker *b = &p->workers[thread];
    rng random = stream(p, task);
    for (int32_t node = 0; node < c->nodes; node++) {
        b->penalty[node] =
            c->penalty[node] + PENALTY_NOISE * c->unit[node] * (rng_uniform(&random) - 0.5);
    }
    fault ignored;
    if (!tour_greedy(&c->graph, b->penalty, p->lk->run, b->order, &ignored)) {
        b->failed = true;
        return;
    }
    if (c->dummy != NO_DUMMY) b->order[c->dummy] = c->dummy;
    b->lk_steps += chained_lk_descend_alone(p->lk, thread, b->order, FOR_MEMBER, &random);
    load(&p->members[p->state.size + task - 1], b->order);
}

static bool make_room(eax_population *p, int32_t size) {
    for (int32_t i = p->state.size; i < size; i++) {
        p->members[i].tour = tour_new(p->lk->costs, &p->memory);
        p->mating_order[i] = i;
    }
    return !p->memory.failed;
}

static int32_t add_members(void *population) {
    eax_population *p = population;
    chained_lk *c = p->lk;
    population_batch b = {p, build_member, p->members + p->state.crossed_with_elite,
                          p->state.size - p->state.crossed_with_elite};
    /* The elite gains most from the first members, so it meets those before more are built. */
    bool is_early = p->state.size < EARLY_MEMBERS;
    int32_t count = (NODES_BUILT / c->costs->nodes + 1) * c->threads * (is_early ? 1 : 2);
    if (is_early && b.elite_mate_count > 0) count = 0;
    count = (int32_t)run_allowance(c->run, (uint64_t)fmin(count, p->capacity - p->state.size));
    if (!make_room(p, p->state.size + count)) return -1;
    run_batch(b, count, (uint64_t)count);
    for (int i = 0; i < c->threads; i++) {
        if (p->workers[i].failed) return -1;
    }
    p->state.crossed_with_elite = p->state.size;
    p->work.seconds += COST_EAX_BUILD * count * c->costs->nodes;
    return p->state.size += count;
}

/* Even positions in the mating order breed first, then odd ones, so no parent B is changing. */
static eax_member *parent_at(const eax_population *p, int32_t turn, int ahead) {
    int32_t size = p->state.size;
    return &p->members[p->mating_order[(2 * turn + 2 * turn / size + ahead) % size]];
}

static void mate_member(const population_batch *b, int task, int thread) {
    eax_population *p = b->population;
    if (run_has_ended(p->lk->run)) return;
    int32_t turn = p->state.bred + task - 1;
    /* The last few iterations that are allowed go to one mating. */
    uint64_t children = b->children + (b->children == 0 && task == 1);
    eax_mating m = {&parent_at(p, turn, 1)->tour, &p->frequencies, b->temperature, stream(p, task),
                    children};
    cross_and_optimize(p, parent_at(p, turn, 0), &m, FOR_MEMBER, thread);
    p->workers[thread].accepted += m.accepted;
    p->workers[thread].children += m.children;
}

static void count_edges(eax_population *p) {
    for (int32_t i = 0; i < p->state.size; i++)
        edge_frequencies_add(&p->frequencies, &p->members[i].tour);
}

static const eax_member *fittest_mate(const eax_population *p) {
    const eax_member *fittest = parent_at(p, p->state.bred, 1);
    for (int32_t i = 1; i < p->state.size / 2; i++) {
        const eax_member *mate = parent_at(p, p->state.bred, 2 * i + 1);
        if (mate->cost < fittest->cost) fittest = mate;
    }
    return fittest;
}

static void end_generation(eax_population *p) {
    rng random = stream(p, 0);
    p->state.streams++;
    rng_shuffle(&random, p->mating_order, p->state.size);
    p->state.generation++;
    p->state.accepted_before = p->state.accepted;
    p->state.acceptance_rate = (double)p->state.accepted / (double)p->state.children;
    p->state.accepted = p->state.children = 0;
    p->state.bred = 0;
}

static bool is_breeding(const eax_population *p) {
    return p->state.generation > 0 || p->state.bred > 0;
}

static void mate_next_members(eax_population *p, double temperature) {
    chained_lk *c = p->lk;
    if (!is_breeding(p)) count_edges(p);
    edge_frequencies_publish(&p->frequencies);
    int32_t half = p->state.size / 2, wanted = (NODES_BRED / c->costs->nodes + 1) * c->threads;
    int32_t count = (int32_t)fmin(wanted, half - p->state.bred % half);
    run_batch(
        (population_batch){p, mate_member, fittest_mate(p), p->state.bred % half == 0, temperature},
        count, 0);
    p->state.bred += count;
    if (p->state.bred == p->state.size) end_generation(p);
}

/* Crosses the elite with each member that has become better than it. */
static void update_elite(eax_population *p) {
    for (int32_t i = 0; i < p->state.size; i++) {
        if (p->members[i].cost >= p->elite.cost) continue;
        run_batch((population_batch){p, NULL, &p->members[i], 1}, 0, 0);
    }
}

static bool breed(void *population, double age) {
    eax_population *p = population;
    double warmth = fmax(0, 1 - age / (1 - COLD_SHARE));
    p->state.temperature = HOTTEST * warmth;
    mate_next_members(p, p->state.temperature);
    if (p->state.bred > 0) return true;
    p->work.seconds += COST_EAX_BREED * p->state.size * p->lk->costs->nodes;
    bool is_uniform = isnan(p->state.acceptance_rate); /* there were no children */
    bool has_frozen = warmth == 0 && 4 * p->state.accepted_before < (uint64_t)p->state.size;
    if (warmth == 0 || is_uniform) update_elite(p);
    return !is_uniform && !has_frozen;
}

static double maturity(const void *population) {
    const eax_population *p = population;
    double generations = p->state.generation + (double)p->state.bred / p->state.size;
    return generations / evolution_generations(p->state.size);
}

static void serialize_member(eax_population *p, eax_member *m, archive *a) {
    int32_t *order = archive_is_restoring(a) ? p->workers[0].order : m->tour.order;
    ARCHIVE_ARRAY(a, order, p->lk->costs->nodes);
    if (archive_is_restoring(a) && !a->failed) load(m, order);
    ARCHIVE_VALUE(a, m->cost);
}

static void serialize(void *population, archive *a) {
    eax_population *p = population;
    int32_t size = p->state.size;
    ARCHIVE_VALUE(a, size);
    if (!archive_require(a, make_room(p, size))) return;
    ARCHIVE_VALUE(a, p->state);
    ARCHIVE_ARRAY(a, p->mating_order, size);
    serialize_member(p, &p->elite, a);
    for (int32_t i = 0; i < size; i++) serialize_member(p, &p->members[i], a);
    if (archive_is_restoring(a) && !a->failed && is_breeding(p)) count_edges(p);
}

/* The plan. Its curves are empirical: see "Tuned curves" in docs/internals.md. */

static int32_t even(double members) {
    return 2 * (int32_t)(members / 2 + 0.5);
}

/* More members find shorter tours, in more time. Small problems need fewer. */
static int32_t planned_members(int32_t nodes, int index) {
    return even(16 * fmin(1, fmax(0.6, nodes / 500.0)) * pow(2.5, fmin(index, 10)));
}

static int planned_populations(int32_t nodes) {
    return nodes <= 15000 ? 2 : 1;
}

static int32_t most_members(int32_t nodes, const budget *b) {
    double most = budget_is_limited(b) ? MOST_MEMBERS
                                       : planned_members(nodes, planned_populations(nodes) - 1);
    return even(fmin(most, (double)MOST_NODES / nodes));
}

/* Among many equal distances Lin-Kernighan is slow, so it may take only 1.5 times the plan. */
static double work_used(const void *population) {
    const eax_population *p = population;
    double allowed = 1.5 * population_planned_seconds(p->lk->costs->nodes);
    return fmin(1, (double)p->work.lk_steps * COST_LK_STEP / allowed);
}

static const eax_operators operators = {planned_members, begin,     add_members, breed,
                                        maturity,        work_used, serialize};

eax_evolution population_evolution(eax_population *p, const int32_t *best) {
    int32_t nodes = p->lk->costs->nodes, most = most_members(nodes, run_budget(p->lk->run));
    return (eax_evolution){
        &operators, p, best, p->lk->run, nodes, most, planned_populations(nodes)};
}

double population_planned_seconds(int32_t nodes) {
    return evolution_seconds(&operators, nodes, planned_populations(nodes));
}

size_t population_bytes(int32_t nodes, const budget *b) {
    int32_t members = most_members(nodes, b);
    while (members > planned_members(nodes, 0) && !evolution_may_afford(nodes, members, b))
        members -= 2;
    /* A checkpoint holds each order twice more for a moment. */
    size_t each_node = (size_t)(members + 1) * (sizeof(tour_links) + 4 * sizeof(int32_t)) +
                       2 * sizeof(uint16_t) * FREQUENCY_CELLS + (size_t)fmax(b->threads, 1) * 200;
    return each_node * (size_t)nodes;
}

double population_worked_seconds(const eax_population *p) {
    return fmax(p->work.seconds, (double)p->work.lk_steps * COST_LK_STEP);
}
