#include "core/tsp/directed/cover.h"

typedef struct cover_cycle {
    int32_t node, size;
} cycle;

typedef struct {
    double rise;
    directed_arc arc; /* the other new arc follows from this one */
} exchange;

void cycle_cover_init(cycle_cover *c, const directed_graph *g, const candidate_list *candidates,
                      arena *memory) {
    int32_t n = g->count;
    *c = (cycle_cover){
        .graph = g,
        .candidates = candidates,
        .next = ARENA_ARRAY(memory, int32_t, n),
        .previous = ARENA_ARRAY(memory, int32_t, n),
        .cost = ARENA_ARRAY(memory, double, n),
        .replaced = ARENA_ARRAY(memory, directed_arc, n),
        .is_replaced = ARENA_ARRAY(memory, bool, n),
        .cycle_of = ARENA_ARRAY(memory, int32_t, n),
        .cycles = ARENA_ARRAY(memory, cycle, n),
        .vacant = ARENA_ARRAY(memory, int32_t, n),
    };
}

static void set_arc(cycle_cover *c, int32_t from, int32_t to) {
    c->next[from] = to;
    c->previous[to] = from;
    c->cost[from] = from == to ? 0 : directed_reduced(c->graph, from, to);
}

void cycle_cover_load(cycle_cover *c, const int32_t *next) {
    int32_t n = c->graph->count, vacancies = 0;
    c->replaced_count = 0;
    for (int32_t node = 0; node < n; node++) {
        c->previous[node] = NO_NODE;
        c->is_replaced[node] = false;
    }
    for (int32_t node = 0; node < n; node++) {
        if (next[node] != NO_NODE) set_arc(c, node, next[node]);
    }
    for (int32_t node = 0; node < n; node++) {
        if (c->previous[node] == NO_NODE) c->vacant[vacancies++] = node;
    }
    for (int32_t node = 0; vacancies > 0; node++) {
        if (next[node] != NO_NODE) continue;
        int32_t best = 0;
        double least = INFINITY;
        for (int32_t i = 0; i < vacancies; i++) {
            double cost = directed_reduced(c->graph, node, c->vacant[i]);
            if (cost >= least || c->vacant[i] == node) continue;
            least = cost;
            best = i;
        }
        set_arc(c, node, c->vacant[best]);
        c->vacant[best] = c->vacant[--vacancies];
    }
}

void cycle_cover_link(cycle_cover *c, int32_t from, int32_t to) {
    if (!c->is_replaced[from]) {
        c->is_replaced[from] = true;
        c->replaced[c->replaced_count++] = (directed_arc){from, c->next[from]};
    }
    set_arc(c, from, to);
}

/* Returns the cycle's size. */
static int32_t label(cycle_cover *c, int32_t first, int32_t id) {
    int32_t size = 0, node = first;
    do {
        c->cycle_of[node] = id;
        node = c->next[node];
        size++;
    } while (node != first);
    return size;
}

static inline void try_exchange(const cycle_cover *c, int32_t from, int32_t to, double cost,
                                exchange *best) {
    int32_t other = c->previous[to];
    double rise = cost - c->cost[from] - c->cost[other];
    if (rise >= best->rise) return;
    rise += directed_reduced(c->graph, other, c->next[from]);
    if (rise < best->rise) *best = (exchange){rise, {from, to}};
}

static exchange best_by_candidates(const cycle_cover *c, cycle small) {
    exchange best = {INFINITY};
    int32_t from = small.node, id = c->cycle_of[from];
    for (int32_t i = 0; i < small.size; i++, from = c->next[from]) {
        const candidate_list *list = &c->candidates[from];
        for (const candidate *arc = list->arcs; arc < list->arcs + list->count; arc++) {
            if (c->cycle_of[arc->to] != id) try_exchange(c, from, arc->to, arc->cost, &best);
        }
    }
    return best;
}

/* Tries every arc out of the cycle's first few nodes. */
static void improve_by_rows(const cycle_cover *c, cycle small, int32_t rows, exchange *best) {
    int32_t from = small.node, id = c->cycle_of[from];
    for (int32_t i = 0; i < small.size && i < rows; i++, from = c->next[from]) {
        for (int32_t to = 0; to < c->graph->count; to++) {
            if (c->cycle_of[to] == id) continue;
            try_exchange(c, from, to, directed_reduced(c->graph, from, to), best);
        }
    }
}

void cycle_cover_patch(cycle_cover *c, int32_t thorough) {
    int32_t n = c->graph->count, count = 0;
    for (int32_t node = 0; node < n; node++) c->cycle_of[node] = NO_NODE;
    for (int32_t node = 0, seen = 0; seen < n; node++) {
        if (c->cycle_of[node] != NO_NODE) continue;
        c->cycles[count] = (cycle){node, label(c, node, count)};
        seen += c->cycles[count++].size;
    }
    for (int32_t left = count, least = 1, at = 0; left > 1; left--) {
        /* Cycles only grow, so one as small as the last is the smallest. Gone ones have size n. */
        cycle *small = &c->cycles[at];
        for (int32_t i = 0; i < count && small->size > least; i++) {
            at = at + 1 < count ? at + 1 : 0;
            if (c->cycles[at].size < small->size) small = &c->cycles[at];
        }
        least = small->size;
        exchange best = best_by_candidates(c, *small);
        if (thorough > 0 || best.rise == INFINITY) {
            improve_by_rows(c, *small, thorough > 0 ? thorough : 2, &best);
            thorough -= small->size;
        }
        int32_t from = best.arc.from, to = best.arc.to, other = c->previous[to];
        c->cycles[c->cycle_of[to]].size += label(c, from, c->cycle_of[to]);
        small->size = n;
        cycle_cover_link(c, other, c->next[from]);
        cycle_cover_link(c, from, to);
    }
}

double cycle_cover_rise(const cycle_cover *c) {
    double rise = 0;
    for (const directed_arc *old = c->replaced; old < c->replaced + c->replaced_count; old++) {
        rise += c->cost[old->from] - directed_reduced(c->graph, old->from, old->to);
    }
    return rise;
}

void cycle_cover_undo(cycle_cover *c) {
    while (c->replaced_count > 0) {
        directed_arc old = c->replaced[--c->replaced_count];
        c->is_replaced[old.from] = false;
        set_arc(c, old.from, old.to);
    }
}
