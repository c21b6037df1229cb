#include "core/tsp/lk/chained_lk.h"

#include "core/tsp/lk/double_bridge.h"

#include <string.h>

enum { MOST_STEPS_FOR_A_KICK = 50000, DEEPER_AFTER_LARGE_KICK = 30 };

/* Many shallow searches gain more than a few deep ones, except after kicks at long edges. */
static const lk_limits AFTER_KICK = {2, 10};

static void descend_segment(lk_task *task, lk_search *lk, const int32_t *order, run *watch) {
    array_tour *t = &lk->tour;
    tour_load(t, order, task->begin, task->size);
    lk->limits = task->limits;
    /* Nodes are numbered by location, so this order suits the cache. */
    for (int32_t i = 0, count = task->end_node - task->first_node; i < count; i++) {
        int32_t at = i + task->rotation, node = task->first_node + (at < count ? at : at - count);
        if (t->position[node] != OUTSIDE) dont_look_push(&lk->queue, node);
    }
    while (lk->queue.count > 0 && task->change > task->enough && !run_has_ended(watch)) {
        task->change -= lk_improve(lk, STEPS_BETWEEN_CHECKS, NAN) / t->costs->graph.scale;
    }
    dont_look_clear(&lk->queue);
}

static bool accepts(lk_task *task, const edge_costs *c, double delta, int32_t node) {
    if (delta <= 0 && (task->rule == ACCEPT_METROPOLIS || task->temperature == 0)) return true;
    double temperature = task->temperature;
    if (task->local_temperature && c->typical_unit > 0)
        temperature *= c->unit[node] / c->typical_unit;
    return delta < temperature * acceptance_threshold(task->rule, &task->random);
}

static void keep_record(lk_task *task, const array_tour *t) {
    memcpy(task->best, t->log->order, (size_t)t->size * sizeof *task->best);
    task->record = task->change;
    task->broke_record = true;
}

/* One iteration of chained Lin-Kernighan. */
static void kick_and_optimize(lk_task *task, lk_search *lk, const long_edges *longest) {
    array_tour *t = &lk->tour;
    bool large = rng_uniform(&task->random) < task->large_share;
    lk->limits = AFTER_KICK;
    if (large) lk->limits.depth += rng_below(&task->random, DEEPER_AFTER_LARGE_KICK);
    kick_result kick = double_bridge_kick(lk, large ? longest : NULL, &task->random);
    if (isnan(kick.delta)) return;
    double delta =
        (kick.delta - lk_improve(lk, MOST_STEPS_FOR_A_KICK, kick.delta)) / t->costs->graph.scale;
    dont_look_clear(&lk->queue);
    if (!accepts(task, t->costs, delta, kick.node)) {
        tour_undo(t);
        return;
    }
    if (delta > 0 && task->best && task->change < task->record) keep_record(task, t);
    tour_commit(t);
    task->change += delta;
    task->kicks_accepted += delta != 0;
}

static void kick_segment(lk_task *task, lk_search *lk, tour_undo_log *log, const int32_t *order,
                         run *watch) {
    tour_load(&lk->tour, order, task->begin, task->size);
    tour_log_begin(log, &lk->tour);
    uint64_t steps_before = lk->steps;
    long_edges longest;
    lk_find_long_edges(&lk->tour, &task->random, &longest);
    for (; task->kicks_made < task->kicks && task->change > task->enough; task->kicks_made++) {
        if (task->kicks_made % 4 == 0 && run_has_ended(watch)) break;
        kick_and_optimize(task, lk, &longest);
    }
    lk->tour.log = NULL;
    task->lk_steps = lk->steps - steps_before;
}

enum { LONGEST_SEGMENT = 25000, SHORTEST_SEGMENT = 700, LONGEST_COPIED = 100000, COARSER = 6 };

typedef struct {
    chained_lk *lk;
    int32_t *order;
    bool anneals, on_copies;
} lk_round;

chained_lk chained_lk_new(const edge_costs *c, run *r, arena *memory) {
    chained_lk made = {c, r, run_budget(r)->threads};
    made.searches = ARENA_ARRAY(memory, lk_search, made.threads);
    made.logs = ARENA_ARRAY(memory, tour_undo_log *, made.threads);
    made.records = ARENA_ARRAY(memory, int32_t *, made.threads);
    made.tasks = ARENA_ARRAY(memory, lk_task, chained_lk_segments(&made, 0, true) + made.threads);
    if (made.threads > 1) made.crossover = eax_workspace_new(c, memory);
    for (int i = 0; i < made.threads && !memory->failed; i++) {
        made.searches[i] = lk_new(c, memory);
        made.logs[i] = tour_log_new(c, memory);
        if (c->nodes <= LONGEST_SEGMENT) made.records[i] = ARENA_ARRAY(memory, int32_t, c->nodes);
    }
    return made;
}

int chained_lk_segments(const chained_lk *c, int level, bool is_warm) {
    int32_t nodes = c->costs->nodes;
    int segments = (nodes - 1) / LONGEST_SEGMENT + 1;
    /* Segments hinder the search, but recombining copies would undo every step uphill. */
    if (level == 0 && (segments > 1 || is_warm) && nodes / c->threads >= SHORTEST_SEGMENT) {
        return (segments + c->threads - 1) / c->threads * c->threads;
    }
    for (; level > 0; level--) segments = (segments + COARSER - 1) / COARSER;
    return segments;
}

static void run_task(void *context, int index, int member) {
    const lk_round *now = context;
    chained_lk *c = now->lk;
    if (index > 0 && run_has_ended(c->run)) {
        c->tasks[index].change = INFINITY; /* its copy was never loaded */
        return;
    }
    /* Local copies of the search and the task avoid false sharing between threads. */
    int slot = now->on_copies ? index : member;
    lk_search lk = c->searches[slot];
    lk_task task = c->tasks[index];
    if (now->anneals) {
        kick_segment(&task, &lk, c->logs[slot], now->order, c->run);
    } else {
        descend_segment(&task, &lk, now->order, c->run);
    }
    if (!now->on_copies) tour_store(&lk.tour, now->order, task.begin);
    c->tasks[index] = task;
    c->searches[slot] = lk;
}

static void place_segment(lk_task *task, int64_t nodes, int64_t offset, int64_t index,
                          int64_t count) {
    task->begin = (int32_t)((offset + nodes * index / count) % nodes);
    task->size = (int32_t)(nodes * (index + 1) / count - nodes * index / count);
}

static void divide_round(chained_lk *c, int count, bool on_copies, lk_task whole) {
    int64_t nodes = whole.size, offset = on_copies ? 0 : rng_below(&whole.random, whole.size);
    uint64_t seed = rng_bits(&whole.random);
    for (int i = 0; i < count; i++) {
        lk_task *task = &c->tasks[i];
        *task = whole;
        task->random = rng_new(seed, (uint64_t)i);
        task->kicks = (whole.kicks + (uint64_t)(count - 1 - i)) / (uint64_t)count;
        task->best = on_copies ? c->records[i] : NULL;
        if (on_copies) {
            task->rotation = (whole.end_node - whole.first_node) / count * i;
            continue;
        }
        place_segment(task, nodes, offset, i, count);
        task->enough = whole.enough / count;
    }
}

/* Gives the best copy the gains of the others, which are mostly in other places. */
static void recombine_copies(chained_lk *c, int count, int best) {
    lk_search *lk = &c->searches[best];
    for (int i = 0; i < count; i++) {
        if (i == best || c->tasks[i].change == INFINITY) continue;
        eax_mating m = {&c->searches[i].tour, .random = c->tasks[i].random,
                        .most_children = UINT64_MAX};
        eax_crossover(&c->crossover, lk, &m, c->run);
        dont_look_clear(&lk->queue);
    }
}

lk_task chained_lk_round(chained_lk *c, int32_t *order, int segments, lk_task whole) {
    lk_round now = {c, order, whole.kicks > 0, segments == 1};
    bool copies_pay = whole.size <= LONGEST_COPIED;
    int count = now.on_copies && copies_pay ? c->threads : segments, best = 0, record = 0;
    divide_round(c, count, now.on_copies, whole);
    team_for(run_team(c->run), count, run_task, &now);
    lk_task outcome = {0};
    for (int i = 0; i < count; i++) {
        const lk_task *task = &c->tasks[i];
        outcome.kicks_made += task->kicks_made;
        outcome.lk_steps += task->lk_steps;
        outcome.kicks_accepted += task->kicks_accepted;
        if (task->change < c->tasks[best].change) best = i;
        if (task->record < c->tasks[record].record) record = i;
    }
    if (now.on_copies && whole.temperature == 0) recombine_copies(c, count, best);
    if (now.on_copies) tour_store(&c->searches[best].tour, order, 0);
    if (c->tasks[record].broke_record) outcome.best = c->tasks[record].best;
    return outcome;
}

uint64_t chained_lk_descend_alone(chained_lk *c, int thread, int32_t *order, lk_limits depth,
                                  rng *random) {
    int64_t nodes = c->costs->nodes, count = (nodes - 1) / LONGEST_SEGMENT + 1;
    int64_t offset = rng_below(random, (int32_t)nodes);
    lk_search lk = c->searches[thread];
    for (int i = 0; i < count; i++) {
        lk_task task = {.enough = -INFINITY, .end_node = (int32_t)nodes, .limits = depth};
        place_segment(&task, nodes, offset, i, count);
        descend_segment(&task, &lk, order, c->run);
        tour_store(&lk.tour, order, task.begin);
    }
    uint64_t steps = lk.steps - c->searches[thread].steps;
    c->searches[thread] = lk;
    return steps;
}
