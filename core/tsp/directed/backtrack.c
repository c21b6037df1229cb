#include "core/tsp/directed/backtrack.h"

enum { DEAD_ENDS_PER_ATTEMPT = 200 };
enum { ATTEMPTS = 6 };

typedef struct backtrack_gate {
    int32_t first, count; /* in gate_arcs */
    int32_t open;         /* arcs that are not ruled out */
    bool settled;
} gate;

typedef struct backtrack_arc {
    int32_t from, to;
    bool ruled_out;
} arc;

typedef enum { CHANGE_RULED_OUT, CHANGE_FORCED, CHANGE_GUESSED } change_kind;

typedef struct backtrack_change {
    change_kind kind;
    int32_t arc;
    int32_t head, tail; /* of the path that taking the arc made */
} change;

void backtrack_init(backtrack *b, const directed_graph *g, const candidate_list *candidates,
                    arena *memory) {
    int32_t n = g->count, most_arcs = n * CANDIDATES_MAX;
    *b = (backtrack){
        .graph = g,
        .candidates = candidates,
        .trouble = ARENA_ARRAY(memory, float, 2 * n),
        .next = ARENA_ARRAY(memory, int32_t, n),
        .gates = ARENA_ARRAY(memory, gate, 2 * n),
        .arcs = ARENA_ARRAY(memory, arc, most_arcs),
        .trail = ARENA_ARRAY(memory, change, most_arcs),
        .gate_arcs = ARENA_ARRAY(memory, int32_t, 2 * most_arcs),
        .far_end = ARENA_ARRAY(memory, int32_t, n),
        .forced = ARENA_ARRAY(memory, int32_t, 4 * n),
    };
}

static void list_roads(backtrack *b) {
    int32_t n = b->graph->count, count = 0;
    for (int32_t id = 0; id < 2 * n; id++) b->gates[id] = (gate){0};
    for (int32_t from = 0; from < n; from++) {
        b->far_end[from] = from;
        const candidate_list *list = &b->candidates[from];
        for (const candidate *c = list->arcs; c < list->arcs + list->count; c++) {
            if (directed_cost(b->graph, from, c->to) >= b->graph->missing) continue;
            b->arcs[count++] = (arc){from, c->to};
            b->gates[from].count++;
            b->gates[n + c->to].count++;
        }
    }
    b->trail_length = b->forced_count = b->taken = 0;
    for (int32_t id = 0, first = 0; id < 2 * n; first += b->gates[id++].count) {
        b->gates[id].first = first;
        if (b->gates[id].count <= 1) b->forced[b->forced_count++] = id;
    }
    for (int32_t i = 0; i < count; i++) {
        gate *out = &b->gates[b->arcs[i].from], *in = &b->gates[n + b->arcs[i].to];
        b->gate_arcs[out->first + out->open++] = i;
        b->gate_arcs[in->first + in->open++] = i;
    }
}

static void rule_out(backtrack *b, int32_t id) {
    arc *a = &b->arcs[id];
    if (a->ruled_out) return;
    a->ruled_out = true;
    b->trail[b->trail_length++] = (change){CHANGE_RULED_OUT, id};
    const int32_t ends[] = {a->from, b->graph->count + a->to};
    for (int i = 0; i < 2; i++) {
        if (--b->gates[ends[i]].open <= 1) b->forced[b->forced_count++] = ends[i];
    }
}

static void take(backtrack *b, int32_t id, change_kind kind) {
    int32_t n = b->graph->count, from = b->arcs[id].from, to = b->arcs[id].to;
    int32_t head = b->far_end[from], tail = b->far_end[to];
    b->trail[b->trail_length++] = (change){kind, id, head, tail};
    b->next[from] = to;
    b->far_end[head] = tail;
    b->far_end[tail] = head;
    b->taken++;
    gate *ends[] = {&b->gates[from], &b->gates[n + to]};
    for (int end = 0; end < 2; end++) {
        ends[end]->settled = true;
        const int32_t *others = &b->gate_arcs[ends[end]->first];
        for (int32_t i = 0; i < ends[end]->count; i++) {
            if (others[i] != id) rule_out(b, others[i]);
        }
    }
    const int32_t *onward = &b->gate_arcs[b->gates[tail].first];
    for (int32_t i = 0; b->taken < n - 1 && i < b->gates[tail].count; i++) {
        if (b->arcs[onward[i]].to == head) rule_out(b, onward[i]);
    }
}

/* The hint's arc if it is open, else any that is. */
static int32_t pick_arc(backtrack *b, const gate *g, const int32_t *hint) {
    int32_t picked = NO_NODE, seen = 0;
    for (int32_t i = 0; i < g->count; i++) {
        int32_t id = b->gate_arcs[g->first + i];
        if (b->arcs[id].ruled_out) continue;
        if (g->open == 1 || (hint && hint[b->arcs[id].from] == b->arcs[id].to)) return id;
        if (rng_below(b->random, ++seen) == 0) picked = id;
    }
    return picked;
}

/* Takes the arcs that are forced. Returns false at a dead end. */
static bool propagate(backtrack *b) {
    while (b->forced_count > 0) {
        int32_t id = b->forced[--b->forced_count];
        const gate *g = &b->gates[id];
        if (g->open == 0) {
            b->trouble[id]++;
            b->forced_count = 0;
            return false;
        }
        if (!g->settled) take(b, pick_arc(b, g, NULL), CHANGE_FORCED);
    }
    return true;
}

/* Undoes everything since the last guess, and rules that out. False if there was none. */
static bool retreat(backtrack *b) {
    while (b->trail_length > 0) {
        change c = b->trail[--b->trail_length];
        arc *a = &b->arcs[c.arc];
        gate *out = &b->gates[a->from], *in = &b->gates[b->graph->count + a->to];
        if (c.kind == CHANGE_RULED_OUT) {
            a->ruled_out = false;
            out->open++;
            in->open++;
            continue;
        }
        out->settled = in->settled = false;
        b->far_end[c.head] = a->from;
        b->far_end[c.tail] = a->to;
        b->taken--;
        if (c.kind != CHANGE_GUESSED) continue;
        rule_out(b, c.arc);
        return true;
    }
    return false;
}

static const gate *tightest_gate(backtrack *b) {
    int32_t count = 2 * b->graph->count, id = rng_below(b->random, count), best = id;
    float most = 0;
    for (int32_t i = 0; i < count; i++, id = id + 1 < count ? id + 1 : 0) {
        const gate *g = &b->gates[id];
        float urgency = g->settled ? 0 : b->trouble[id] + 1;
        if (urgency <= most * (float)g->open) continue;
        most = urgency / (float)g->open;
        best = id;
    }
    return &b->gates[best];
}

static bool attempt(backtrack *b, const int32_t *hint) {
    int32_t n = b->graph->count;
    list_roads(b);
    for (int dead_ends = 0; dead_ends < DEAD_ENDS_PER_ATTEMPT;) {
        if (!propagate(b)) {
            dead_ends++;
            if (!retreat(b)) return false;
        } else if (b->taken == n) {
            return true;
        } else {
            take(b, pick_arc(b, tightest_gate(b), hint), CHANGE_GUESSED);
        }
    }
    return false;
}

bool backtrack_search(backtrack *b, const int32_t *hint, rng *random, run *r) {
    b->random = random;
    for (int32_t id = 0; id < 2 * b->graph->count; id++) b->trouble[id] = 0;
    for (int i = 0; i < ATTEMPTS && !run_has_ended(r); i++) {
        /* The hint is no tour, so following it every time would be a trap. */
        if (attempt(b, i % 4 < 3 ? hint : NULL)) return true;
    }
    return false;
}
