#include "core/tsp/symmetric/population.h"

#include "core/tsp/start.h"

#include <string.h>

/* A thread's step founds or breeds members with about so many nodes in all. */
enum { NODES_FOUNDED = 1500, NODES_BRED = 150000 };
static const reach FOR_MEMBER = {2, 40}, FOR_CHAMPION = {3, 30};
/* The range of the noise in a founder's penalties, in typical edges. */
static const double SHAKE = 0.8;

/* What a thread works with, besides its repairer and journal in the crew. */
struct bench {
    breeder breeder;
    double *penalty;
    int32_t *order;
    uint64_t children, taken, repair_steps;
    bool failed;
};

typedef struct batch {
    population *population;
    void (*work)(const struct batch *b, int task, int thread);
    const member *rivals; /* for the champion; none of them changes meanwhile */
    int rival_count;
    double temperature;
    uint64_t children; /* the most for each mating */
} batch;

size_t ring_population_bytes(int32_t members, int threads) {
    /* A checkpoint holds each order twice more for a moment. */
    return (size_t)(members + 1) * (sizeof(ties) + 4 * sizeof(int32_t)) +
           2 * sizeof(uint16_t) * CENSUS_CELLS + (size_t)threads * 150;
}

static void load(member *m, const int32_t *order) {
    const ring *g = &m->ring;
    ring_load(&m->ring, order, 0, g->costs->nodes);
    m->cost = 0;
    for (const ties *t = g->ties; t < g->ties + g->size; t++) {
        for (int i = 0; i < 2; i++) m->cost += t->leg[i] == PINNED ? 0 : t->leg[i] / 2;
    }
}

bool ring_population_begin(population *p, crew *c, uint64_t seed, int32_t capacity,
                           const int32_t *order) {
    ring_population_free(p);
    *p = (population){.crew = c, .seed = seed, .capacity = capacity};
    p->state.acceptance_rate = NAN;
    p->champion.ring = ring_new(c->costs, &p->memory);
    p->members = ARENA_ARRAY(&p->memory, member, capacity);
    p->line = ARENA_ARRAY(&p->memory, int32_t, capacity);
    p->census = census_new(c->costs, capacity, &p->memory);
    p->benches = ARENA_ARRAY(&p->memory, struct bench, c->threads);
    for (int i = 0; i < c->threads && !p->memory.failed; i++) {
        p->benches[i] = (struct bench){breeder_new(c->costs, &p->memory),
                                       ARENA_ARRAY(&p->memory, double, c->costs->nodes),
                                       ARENA_ARRAY(&p->memory, int32_t, c->costs->nodes)};
    }
    if (!p->memory.failed) load(&p->champion, order);
    return !p->memory.failed;
}

void ring_population_free(population *p) {
    arena_free(&p->memory);
    p->capacity = 0;
}

static rng stream(const population *p, int task) {
    return rng_new(p->seed, p->state.streams + (uint64_t)task);
}

/* Crosses a member with a mate, and repairs around what it took. */
static void improve(population *p, member *own, mating *m, reach depth, int thread) {
    crew *c = p->crew;
    repairer r = c->repairers[thread];
    r.ring = own->ring;
    r.reach = depth;
    if (m->census) journal_begin(c->journals[thread], &r.ring);
    crossover(&p->benches[thread].breeder, &r, m, c->run);
    own->cost -= m->gain + repair_all(&r, c->run);
    p->benches[thread].repair_steps += r.steps - c->repairers[thread].steps;
    run_count(c->run, m->children);
    if (!m->census) return;
    census_update(&p->census, &r.ring);
    journal_accept(&r.ring);
}

static void challenge(population *p, const member *rival, uint64_t children, int thread) {
    member *champion = &p->champion;
    mating m = {&rival->ring, .random = stream(p, 0), .most_children = children};
    improve(p, champion, &m, FOR_CHAMPION, thread);
    if (rival->cost < champion->cost) load(champion, rival->ring.order);
}

/* The champion's work is the first task of a batch, and a member's each of the others. */
static void work(void *context, int task, int thread) {
    const batch *b = context;
    population *p = b->population;
    if (task > 0) b->work(b, task, thread);
    for (int i = 0; task == 0 && i < b->rival_count; i++) {
        /* Not before the first, or a member that uses the last iteration would race with it. */
        if (i > 0 && run_has_ended(p->crew->run)) return;
        challenge(p, &b->rivals[i], b->children, thread);
    }
}

/* Shares what max_iterations allows among the matings. */
static void run_batch(batch b, int tasks, uint64_t founders) {
    population *p = b.population;
    run_count(p->crew->run, founders);
    uint64_t matings = (uint64_t)(b.rival_count + tasks) - founders;
    b.children = run_allowance(p->crew->run, UINT64_MAX) / (matings + !matings);
    team_for(run_team(p->crew->run), 1 + tasks, work, &b);
    p->state.streams += 1 + (uint64_t)tasks;
    for (struct bench *at = p->benches; at < p->benches + p->crew->threads; at++) {
        p->state.taken += at->taken;
        p->state.children += at->children;
        p->state.repair_steps += at->repair_steps;
        at->taken = at->children = at->repair_steps = 0;
    }
}

/* Greedy under shaken penalties, and a descent. */
static void found(const batch *founders, int task, int thread) {
    population *p = founders->population;
    const costs *c = p->crew->costs;
    struct bench *b = &p->benches[thread];
    rng random = stream(p, task);
    for (int32_t node = 0; node < c->nodes; node++) {
        b->penalty[node] = c->penalty[node] + SHAKE * c->unit[node] * (rng_uniform(&random) - 0.5);
    }
    fault ignored;
    if (!tsp_start_greedy(&c->atlas, b->penalty, p->crew->run, b->order, &ignored)) {
        b->failed = true;
        return;
    }
    if (c->gap != NO_GAP) b->order[c->gap] = c->gap;
    b->repair_steps += crew_descend_alone(p->crew, thread, b->order, FOR_MEMBER, &random);
    load(&p->members[p->state.size + task - 1], b->order);
}

static bool make_room(population *p, int32_t size) {
    for (int32_t i = p->state.size; i < size; i++) {
        p->members[i].ring = ring_new(p->crew->costs, &p->memory);
        p->line[i] = i;
    }
    return !p->memory.failed;
}

bool ring_population_found(population *p) {
    crew *c = p->crew;
    batch b = {p, found, p->members + p->state.challenged, p->state.size - p->state.challenged};
    int32_t count = (NODES_FOUNDED / c->costs->nodes + 1) * (c->threads > 1 ? 2 * c->threads : 1);
    /* On one thread, the champion should not wait for the next founder. */
    if (c->threads == 1 && b.rival_count > 0) count = 0;
    count = (int32_t)run_allowance(c->run, (uint64_t)fmin(count, p->capacity - p->state.size));
    if (!make_room(p, p->state.size + count)) return false;
    run_batch(b, count, (uint64_t)count);
    for (int i = 0; i < c->threads; i++) {
        if (p->benches[i].failed) return false;
    }
    p->state.challenged = p->state.size;
    p->state.size += count;
    return true;
}

/* Even places in the line breed first and then odd ones, so no mate changes meanwhile. */
static member *in_line(const population *p, int32_t turn, int ahead) {
    int32_t size = p->state.size;
    return &p->members[p->line[(2 * turn + 2 * turn / size + ahead) % size]];
}

static void breed(const batch *b, int task, int thread) {
    population *p = b->population;
    if (run_has_ended(p->crew->run)) return;
    int32_t turn = p->state.bred + task - 1;
    /* The last few iterations that are allowed go to one mating. */
    uint64_t children = b->children + (b->children == 0 && task == 1);
    mating m = {&in_line(p, turn, 1)->ring, &p->census, b->temperature, stream(p, task), children};
    improve(p, in_line(p, turn, 0), &m, FOR_MEMBER, thread);
    p->benches[thread].taken += m.taken;
    p->benches[thread].children += m.children;
}

static void take_census(population *p) {
    for (int32_t i = 0; i < p->state.size; i++) census_add(&p->census, &p->members[i].ring);
}

static const member *fittest_mate(const population *p) {
    const member *fittest = in_line(p, p->state.bred, 1);
    for (int32_t i = 1; i < p->state.size / 2; i++) {
        const member *mate = in_line(p, p->state.bred, 2 * i + 1);
        if (mate->cost < fittest->cost) fittest = mate;
    }
    return fittest;
}

static void end_generation(population *p) {
    rng random = stream(p, 0);
    p->state.streams++;
    rng_shuffle(&random, p->line, p->state.size);
    p->state.generation++;
    p->state.taken_before = p->state.taken;
    p->state.acceptance_rate = (double)p->state.taken / (double)p->state.children;
    p->state.taken = p->state.children = 0;
    p->state.bred = 0;
}

static bool is_breeding(const population *p) {
    return p->state.generation > 0 || p->state.bred > 0;
}

void ring_population_breed(population *p, double temperature) {
    crew *c = p->crew;
    if (!is_breeding(p)) take_census(p);
    census_publish(&p->census);
    int32_t half = p->state.size / 2, wanted = (NODES_BRED / c->costs->nodes + 1) * c->threads;
    int32_t count = (int32_t)fmin(wanted, half - p->state.bred % half);
    run_batch((batch){p, breed, fittest_mate(p), p->state.bred % half == 0, temperature}, count, 0);
    p->state.bred += count;
    if (p->state.bred == p->state.size) end_generation(p);
}

void ring_population_crown(population *p) {
    for (int32_t i = 0; i < p->state.size; i++) {
        if (p->members[i].cost >= p->champion.cost) continue;
        run_batch((batch){p, NULL, &p->members[i], 1}, 0, 0);
    }
}

static void transfer_member(population *p, member *m, archive *a) {
    int32_t *order = archive_is_restoring(a) ? p->benches[0].order : m->ring.order;
    ARCHIVE_ARRAY(a, order, p->crew->costs->nodes);
    if (archive_is_restoring(a) && !a->failed) load(m, order);
    ARCHIVE_VALUE(a, m->cost);
}

void ring_population_transfer(population *p, archive *a) {
    int32_t size = p->state.size;
    ARCHIVE_VALUE(a, size);
    if (!archive_require(a, size >= 0 && size <= p->capacity && make_room(p, size))) return;
    ARCHIVE_VALUE(a, p->state);
    ARCHIVE_ARRAY(a, p->line, size);
    transfer_member(p, &p->champion, a);
    for (int32_t i = 0; i < size; i++) transfer_member(p, &p->members[i], a);
    if (archive_is_restoring(a) && !a->failed && is_breeding(p)) take_census(p);
}
