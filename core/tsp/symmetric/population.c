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
    uint64_t children, taken;
    bool failed;
};

typedef struct {
    population *population;
    double temperature;
    uint64_t children; /* the most for each mating */
    int count;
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
    run_count(c->run, m->children);
    if (!m->census) return;
    census_update(&p->census, &r.ring);
    journal_accept(&r.ring);
}

static void challenge(population *p, const member *rival) {
    member *champion = &p->champion;
    mating m = {&rival->ring, .random = stream(p, 0),
                .most_children = run_allowance(p->crew->run, UINT64_MAX)};
    p->state.streams++;
    improve(p, champion, &m, FOR_CHAMPION, 0);
    if (rival->cost < champion->cost) load(champion, rival->ring.order);
}

/* Greedy under shaken penalties, and a descent. */
static void found(void *context, int task, int thread) {
    population *p = context;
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
    crew_descend_alone(p->crew, thread, b->order, FOR_MEMBER, &random);
    load(&p->members[p->state.size + task], b->order);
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
    int32_t first = p->state.size, count = (NODES_FOUNDED / c->costs->nodes + 1) * c->threads;
    count = (int32_t)run_allowance(c->run, (uint64_t)fmin(count, p->capacity - first));
    if (!make_room(p, first + count)) return false;
    team_for(run_team(c->run), count, found, p);
    for (int i = 0; i < c->threads; i++) {
        if (p->benches[i].failed) return false;
    }
    p->state.size += count;
    p->state.streams += (uint64_t)count;
    run_count(c->run, (uint64_t)count);
    for (int32_t i = first; i < p->state.size && !run_has_ended(c->run); i++) {
        challenge(p, &p->members[i]);
    }
    return true;
}

/* Those at even places in the line breed first and then the others, so no mate changes meanwhile.
 */
static void breed(void *context, int task, int thread) {
    const batch *b = context;
    population *p = b->population;
    if (run_has_ended(p->crew->run)) return;
    int32_t size = p->state.size, turn = 2 * (p->state.bred + task), at = turn % size + turn / size;
    mating m = {&p->members[p->line[(at + 1) % size]].ring, &p->census, b->temperature,
                stream(p, task), b->children};
    improve(p, &p->members[p->line[at]], &m, FOR_MEMBER, thread);
    p->benches[thread].taken += m.taken;
    p->benches[thread].children += m.children;
}

static void take_census(population *p) {
    for (int32_t i = 0; i < p->state.size; i++) census_add(&p->census, &p->members[i].ring);
}

static void end_generation(population *p) {
    const member *fittest = p->members;
    for (const member *m = p->members; m < p->members + p->state.size; m++) {
        if (m->cost < fittest->cost) fittest = m;
    }
    challenge(p, fittest);
    challenge(p, &p->members[p->line[0]]);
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
    uint64_t allowed = run_allowance(c->run, UINT64_MAX);
    int32_t count = (int32_t)fmin(fmin(wanted, half - p->state.bred % half), (double)allowed);
    if (count == 0) return;
    batch b = {p, temperature, allowed / (uint64_t)count};
    team_for(run_team(c->run), count, breed, &b);
    for (int i = 0; i < c->threads; i++) {
        p->state.taken += p->benches[i].taken;
        p->state.children += p->benches[i].children;
        p->benches[i].taken = p->benches[i].children = 0;
    }
    p->state.streams += (uint64_t)count;
    p->state.bred += count;
    if (p->state.bred == p->state.size) end_generation(p);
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
