/* A warm start: the given stops form a ring, and each other stop goes where it costs least. A path
 * is a ring through one more node, the gap, which is no distance from any stop. */
#include "core/tsp/nearest.h"
#include "core/tsp/start.h"

/* Up to this many trials in all, every place in the ring is tried; beyond, only those nearby. */
static const double TRIALS_FOR_EVERY_PLACE = 2e6;

typedef struct {
    const tsp_problem *problem;
    int32_t gap, *next, *previous;
    int32_t best_place; /* the node to insert after */
    double best_cost;
} ring;

static double leg(const ring *g, int32_t from, int32_t to) {
    return from == g->gap || to == g->gap ? 0 : tsp_finite_distance(g->problem, from, to);
}

static void try_after(ring *g, int32_t place, int32_t stop) {
    const tsp_problem *p = g->problem;
    int32_t next = g->next[place];
    if ((place == g->gap && p->start != TSP_ANY_STOP) || (next == g->gap && p->end == place))
        return;
    double cost = leg(g, place, stop) + leg(g, stop, next) - leg(g, place, next);
    if (cost >= g->best_cost) return;
    g->best_cost = cost;
    g->best_place = place;
}

static void link_nodes(ring *g, int32_t from, int32_t to) {
    g->next[from] = to;
    g->previous[to] = from;
}

static void try_nearby(ring *g, const stop_set *placed, int32_t stop) {
    int32_t near[NEAREST_MAX];
    int found = tsp_nearest(placed->atlas, placed, stop, NEAREST_MAX / 2, near);
    for (int i = 0; i < found; i++) {
        try_after(g, near[i], stop);
        try_after(g, g->previous[near[i]], stop);
    }
}

static void insert_missing(ring *g, stop_set *placed, int32_t first, int32_t given, run *r) {
    const tsp_problem *p = g->problem;
    bool everywhere = p->matrix || (double)(p->count - given) * p->count <= TRIALS_FOR_EVERY_PLACE;
    for (int32_t stop = 0, latest = first; stop < p->count; stop++) {
        if (placed->has[stop]) continue;
        if (run_has_ended(r)) stop_set_drop_boxes(placed);
        g->best_cost = INFINITY;
        try_after(g, latest, stop);
        try_after(g, g->previous[latest], stop);
        if (placed->held && !everywhere) try_nearby(g, placed, stop);
        for (int32_t at = g->next[latest]; placed->held && everywhere && at != latest;) {
            try_after(g, at, stop);
            at = g->next[at];
        }
        link_nodes(g, stop, g->next[g->best_place]);
        link_nodes(g, g->best_place, stop);
        stop_set_put(placed, stop, true);
        latest = stop;
    }
}

bool tsp_start_given(const tsp_atlas *a, int32_t given, run *r, int32_t *route, fault *f) {
    const tsp_problem *p = &a->problem;
    arena memory = {0};
    ring g = {p, p->count, ARENA_ARRAY(&memory, int32_t, p->count + 1),
              ARENA_ARRAY(&memory, int32_t, p->count + 1)};
    stop_set placed = stop_set_new(a, &memory);
    if (memory.failed) {
        arena_free(&memory);
        return fault_no_memory(f);
    }
    if (run_has_ended(r)) stop_set_drop_boxes(&placed);
    for (int32_t i = 0; i < given; i++) stop_set_put(&placed, route[i], true);
    const int32_t needed[] = {p->round_trip ? TSP_ANY_STOP : p->start, p->end};
    for (int i = 0; i < 2; i++) {
        if (needed[i] == TSP_ANY_STOP || placed.has[needed[i]]) continue;
        route[given++] = needed[i];
        stop_set_put(&placed, needed[i], true);
    }
    if (given == 0) stop_set_put(&placed, route[given++] = 0, true);
    tsp_pin_ends(p, route, given);

    int32_t before_first = p->round_trip ? route[given - 1] : g.gap;
    for (int32_t i = 1; i < given; i++) link_nodes(&g, route[i - 1], route[i]);
    if (!p->round_trip) link_nodes(&g, route[given - 1], g.gap);
    link_nodes(&g, before_first, route[0]);
    insert_missing(&g, &placed, route[0], given, r);
    if (!p->round_trip) route[0] = g.next[g.gap];
    for (int32_t i = 1; i < p->count; i++) route[i] = g.next[route[i - 1]];
    arena_free(&memory);
    return true;
}
