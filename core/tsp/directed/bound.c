#include "core/tsp/directed/bound.h"

#include "core/tsp/directed/pricing.h"

#include <stdlib.h>
#include <string.h>

enum { ARCS_IN = 5 };
enum { ARCS_OUT = 4 };
enum { ARCS_PER_NODE = 2 * SHORTLIST_WIDTH + 3, NODES_PER_STEP = 8000 };
enum { ROUNDS = 4 };
enum { FIRST_ROUND = 20 };

typedef enum { STAGE_ASSIGN, STAGE_PRICE, STAGE_ASCEND, STAGE_DONE } bound_stage;

struct directed_bound {
    arena memory;
    run *run;
    directed_graph graph;
    assignment assignment;
    pricing pricing;
    arborescence tree;
    int32_t *suggested, *filled;
    double *penalty; /* the best found */
    double *trial,
        *pull; /* the penalties being tried, and the running mean of the excess degrees */
    double *excess;
    struct {
        bound_stage stage;
        int passes, solves_left, failures;
        double value;  /* proven */
        double height; /* of `penalty`, on the ascent's arcs alone */
        double stride;
    } state;
};

directed_bound *directed_bound_new(const tsp_problem *p, run *r) {
    directed_bound *b = calloc(1, sizeof *b);
    if (!b) return NULL;
    arena *memory = &b->memory;
    directed_graph_init(&b->graph, p, memory);
    int32_t n = b->graph.count;
    assignment_init(&b->assignment, &b->graph, memory);
    pricing_init(&b->pricing, &b->graph, memory);
    arborescence_init(&b->tree, n, (size_t)n * ARCS_PER_NODE, memory);
    b->suggested = ARENA_ARRAY(memory, int32_t, n);
    b->filled = ARENA_ARRAY(memory, int32_t, n);
    b->penalty = ARENA_ARRAY(memory, double, n);
    b->trial = ARENA_ARRAY(memory, double, n);
    b->pull = ARENA_ARRAY(memory, double, n);
    b->excess = ARENA_ARRAY(memory, double, n);
    if (memory->failed) {
        directed_bound_free(b);
        return NULL;
    }
    for (int32_t node = 0; node < n; node++) b->suggested[node] = (node + 1) % n;
    b->run = r;
    b->state.value = NAN;
    b->state.stride = 0.1;
    return b;
}

/* The assignment's tolls are duals in which every set is a single node. */
static void adopt_tolls(directed_bound *b) {
    nested_sets *sets = &b->tree.sets;
    sets->count = b->graph.count;
    for (int32_t node = 0; node < sets->count; node++) {
        sets->parent[node] = NO_NODE;
        sets->price[node] = b->graph.enter_toll[node];
        b->penalty[node] = -b->graph.leave_toll[node];
        b->tree.entered_from[node] = b->assignment.previous[node];
    }
}

typedef void arc_visitor(directed_bound *b, int32_t from, int32_t to);

static void count_arc(directed_bound *b, int32_t from, int32_t to) {
    if (from != NO_NODE && to != NO_NODE) b->filled[to]++;
}

static void place_arc(directed_bound *b, int32_t from, int32_t to) {
    if (from == NO_NODE || to == NO_NODE) return;
    entering_arc *arcs = &b->tree.arcs[b->tree.first[to]];
    for (int32_t i = 0; i < b->filled[to]; i++) {
        if (arcs[i].from == from) return;
    }
    arcs[b->filled[to]++] = (entering_arc){from, directed_cost(&b->graph, from, to)};
}

/* A tour among the arcs connects them, and keeps the ascent from rising without end. */
static void visit_arcs(directed_bound *b, arc_visitor *visit) {
    const shortlist *cheapest = &b->pricing.cheapest;
    memset(b->filled, 0, (size_t)b->graph.count * sizeof *b->filled);
    for (int32_t node = 0; node < b->graph.count; node++) {
        for (int i = 0; i < ARCS_IN; i++) visit(b, cheapest->in[node].node[i], node);
        for (int i = 0; i < ARCS_OUT; i++) visit(b, node, cheapest->out[node].node[i]);
        visit(b, b->tree.entered_from[node], node);
        visit(b, b->assignment.previous[node], node);
        visit(b, node, b->suggested[node]);
    }
}

static void choose_arcs(directed_bound *b) {
    arborescence *t = &b->tree;
    visit_arcs(b, count_arc);
    for (int32_t node = 0; node < t->count; node++) {
        t->first[node + 1] = t->first[node] + b->filled[node];
    }
    visit_arcs(b, place_arc);
    /* Close the gaps that repeated arcs left. */
    int32_t used = 0;
    for (int32_t node = 0; node < t->count; node++) {
        memmove(&t->arcs[used], &t->arcs[t->first[node]],
                (size_t)b->filled[node] * sizeof *t->arcs);
        t->first[node] = used;
        used += b->filled[node];
    }
    t->first[t->count] = used;
}

/* The bound that these penalties would give if there were no other arcs. Sets `excess`. */
static double evaluate(directed_bound *b, const double *penalty) {
    double height = arborescence_solve(&b->tree, penalty);
    for (int32_t node = 0; node < b->graph.count; node++) {
        height -= penalty[node];
        b->excess[node] = -1;
    }
    for (int32_t node = 0; node < b->graph.count; node++) b->excess[b->tree.entered_from[node]]++;
    return height;
}

static double dot(const double *a, const double *b, int32_t count) {
    double sum = 0;
    for (int32_t i = 0; i < count; i++) sum += a[i] * b[i];
    return sum;
}

/* One step of Barahona and Anbil's volume algorithm: from the best penalties, along a running
 * mean of the subgradients. Returns false when no step can help. */
static bool climb(directed_bound *b, double upper) {
    int32_t n = b->graph.count;
    double norm = dot(b->pull, b->pull, n), gap = upper - b->state.height;
    if (!(norm > 0 && gap > 0)) return false;
    double step = b->state.stride * gap / norm;
    for (int32_t i = 0; i < n; i++) b->trial[i] = b->penalty[i] + step * b->pull[i];
    double height = evaluate(b, b->trial);
    double agreement = dot(b->excess, b->pull, n), own = dot(b->excess, b->excess, n);
    if (height > b->state.height) {
        b->state.height = height;
        memcpy(b->penalty, b->trial, (size_t)n * sizeof *b->penalty);
        if (agreement >= 0) b->state.stride = fmin(2, b->state.stride * 1.3);
        b->state.failures = 0;
    } else if (++b->state.failures >= 5) {
        b->state.stride *= 0.66;
        b->state.failures = 0;
    }
    /* The share of the new subgradient that leaves the shortest mean, within limits. */
    double spread = norm - 2 * agreement + own;
    double share = fmax(0.02, fmin(0.2, spread > 0 ? (norm - agreement) / spread : 1));
    for (int32_t i = 0; i < n; i++) b->pull[i] += share * (b->excess[i] - b->pull[i]);
    return own > 0;
}

static void begin_round(directed_bound *b) {
    choose_arcs(b);
    b->state.height = evaluate(b, b->penalty);
    if (b->state.passes == 1) memcpy(b->pull, b->excess, (size_t)b->graph.count * sizeof *b->pull);
    b->state.solves_left = FIRST_ROUND << (b->state.passes - 1);
}

static void ascend(directed_bound *b, double upper) {
    if (b->state.solves_left == 0) begin_round(b);
    for (int solves = NODES_PER_STEP / b->graph.count + 1; solves > 0; solves--) {
        if (climb(b, upper) && --b->state.solves_left > 0) continue;
        b->state.solves_left = 0;
        evaluate(b, b->penalty);
        b->state.stage = STAGE_PRICE;
        return;
    }
}

static void price(directed_bound *b) {
    double value;
    if (!pricing_step(&b->pricing, b->penalty, &b->tree.sets, &value)) return;
    b->state.value = fmax(b->state.value, b->graph.problem->whole ? ceil(value) : value);
    b->state.stage = ++b->state.passes > ROUNDS ? STAGE_DONE : STAGE_ASCEND;
}

bool directed_bound_step(directed_bound *b, double upper) {
    if (b->state.value >= upper) return false;
    switch (b->state.stage) {
    case STAGE_ASSIGN:
        if (!assignment_step(&b->assignment, b->run)) break;
        adopt_tolls(b);
        b->state.stage = STAGE_PRICE;
        break;
    case STAGE_PRICE: price(b); break;
    case STAGE_ASCEND: ascend(b, upper); break;
    case STAGE_DONE: break;
    }
    return b->state.stage != STAGE_DONE;
}

double directed_bound_value(const directed_bound *b) {
    return b->state.value;
}

static void transfer_tree(arborescence *t, archive *a) {
    int32_t n = t->count;
    directed_transfer_nodes(a, t->entered_from, (size_t)n, NO_NODE, n);
    directed_transfer_nodes(a, t->first, (size_t)n + 1, 0, n * ARCS_PER_NODE + 1);
    for (int32_t i = 0; !a->failed && i < t->first[n]; i++) {
        directed_transfer_nodes(a, &t->arcs[i].from, 1, 0, n);
        ARCHIVE_VALUE(a, t->arcs[i].cost);
    }
    directed_transfer_nodes(a, &t->sets.count, 1, 0, 2 * n);
    if (a->failed) return;
    directed_transfer_nodes(a, t->sets.parent, (size_t)t->sets.count, NO_NODE, t->sets.count);
    ARCHIVE_ARRAY(a, t->sets.price, t->sets.count);
}

void directed_bound_transfer(directed_bound *b, archive *a) {
    ARCHIVE_VALUE(a, b->state);
    archive_require(a, b->state.stage <= STAGE_DONE);
    assignment_transfer(&b->assignment, a);
    pricing_transfer(&b->pricing, a);
    transfer_tree(&b->tree, a);
    directed_transfer_tour(a, &b->graph, b->suggested);
    ARCHIVE_ARRAY(a, b->penalty, b->graph.count);
    ARCHIVE_ARRAY(a, b->pull, b->graph.count);
}

void directed_bound_free(directed_bound *b) {
    if (!b) return;
    arena_free(&b->memory);
    free(b);
}

const directed_graph *directed_bound_graph(const directed_bound *b) {
    return &b->graph;
}

const assignment *directed_bound_assignment(const directed_bound *b) {
    return b->state.stage == STAGE_ASSIGN ? NULL : &b->assignment;
}

int directed_bound_passes(const directed_bound *b) {
    return b->state.passes;
}

const shortlist *directed_bound_shortlist(const directed_bound *b) {
    return &b->pricing.cheapest;
}

void directed_bound_suggest(directed_bound *b, const int32_t *next) {
    memcpy(b->suggested, next, (size_t)b->graph.count * sizeof *next);
}
