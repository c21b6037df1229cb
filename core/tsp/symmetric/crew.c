#include "core/tsp/symmetric/crew.h"

enum { LONGEST_STRETCH = 25000, SHORTEST_STRETCH = 700, LONGEST_COPIED = 100000, COARSER = 6 };

typedef struct {
    crew *crew;
    int32_t *order;
    bool anneals, on_copies;
} shared_round;

crew crew_new(const costs *c, run *r, arena *memory) {
    crew made = {c, r, run_budget(r)->threads};
    made.repairers = ARENA_ARRAY(memory, repairer, made.threads);
    made.journals = ARENA_ARRAY(memory, journal *, made.threads);
    made.records = ARENA_ARRAY(memory, int32_t *, made.threads);
    made.stints = ARENA_ARRAY(memory, stint, crew_stretches(&made, 0) + made.threads);
    for (int i = 0; i < made.threads && !memory->failed; i++) {
        made.repairers[i] = repairer_new(c, memory);
        made.journals[i] = journal_new(c, memory);
        if (c->nodes <= LONGEST_STRETCH) made.records[i] = ARENA_ARRAY(memory, int32_t, c->nodes);
    }
    return made;
}

int crew_stretches(const crew *c, int level) {
    int32_t nodes = c->costs->nodes;
    int stretches = (nodes - 1) / LONGEST_STRETCH + 1;
    if (level == 0 && nodes / c->threads >= SHORTEST_STRETCH) {
        return (stretches + c->threads - 1) / c->threads * c->threads;
    }
    for (; level > 0; level--) stretches = (stretches + COARSER - 1) / COARSER;
    return stretches;
}

static void work_stint(void *context, int index, int member) {
    const shared_round *now = context;
    crew *c = now->crew;
    if (index > 0 && run_has_ended(c->run)) return;
    /* Copies of both keep threads off each other's cache lines. */
    int desk = now->on_copies ? index : member;
    repairer r = c->repairers[desk];
    stint s = c->stints[index];
    if (now->anneals) {
        stint_anneal(&s, &r, c->journals[desk], now->order, c->run);
    } else {
        stint_descend(&s, &r, now->order, c->run);
    }
    if (!now->on_copies) ring_store(&r.ring, now->order, s.begin);
    c->stints[index] = s;
    c->repairers[desk] = r;
}

static void mark_out(stint *s, int64_t nodes, int64_t offset, int64_t index, int64_t count) {
    s->begin = (int32_t)((offset + nodes * index / count) % nodes);
    s->size = (int32_t)(nodes * (index + 1) / count - nodes * index / count);
}

static void share_out(crew *c, int count, bool on_copies, stint whole) {
    int64_t nodes = whole.size, offset = on_copies ? 0 : rng_below(&whole.random, whole.size);
    uint64_t seed = rng_bits(&whole.random);
    for (int i = 0; i < count; i++) {
        stint *s = &c->stints[i];
        *s = whole;
        s->random = rng_new(seed, (uint64_t)i);
        s->kicks = (whole.kicks + (uint64_t)(count - 1 - i)) / (uint64_t)count;
        s->best = on_copies ? c->records[i] : NULL;
        if (on_copies) continue;
        mark_out(s, nodes, offset, i, count);
        s->enough = whole.enough / count;
    }
}

round_outcome crew_work(crew *c, int32_t *order, int stretches, stint whole) {
    shared_round now = {c, order, whole.kicks > 0, stretches == 1};
    bool copies_pay = now.anneals && whole.size <= LONGEST_COPIED;
    int count = now.on_copies && copies_pay ? c->threads : stretches, best = 0, record = 0;
    share_out(c, count, now.on_copies, whole);
    team_for(run_team(c->run), count, work_stint, &now);
    round_outcome outcome = {0};
    for (int i = 0; i < count; i++) {
        const stint *s = &c->stints[i];
        outcome.kicks_made += s->kicks_made;
        outcome.repair_steps += s->repair_steps;
        outcome.kicks_accepted += s->kicks_accepted;
        if (s->change < c->stints[best].change) best = i;
        if (s->record < c->stints[record].record) record = i;
    }
    if (now.on_copies) ring_store(&c->repairers[best].ring, order, 0);
    if (c->stints[record].broke_record) outcome.record = c->stints[record].best;
    return outcome;
}

uint64_t crew_descend_alone(crew *c, int thread, int32_t *order, reach depth, rng *random) {
    int64_t nodes = c->costs->nodes, count = (nodes - 1) / LONGEST_STRETCH + 1;
    int64_t offset = rng_below(random, (int32_t)nodes);
    repairer r = c->repairers[thread];
    for (int i = 0; i < count; i++) {
        stint s = {.enough = -INFINITY, .end_node = (int32_t)nodes, .reach = depth};
        mark_out(&s, nodes, offset, i, count);
        stint_descend(&s, &r, order, c->run);
        ring_store(&r.ring, order, s.begin);
    }
    uint64_t steps = r.steps - c->repairers[thread].steps;
    c->repairers[thread] = r;
    return steps;
}
