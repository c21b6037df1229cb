/* Both constructions join fragments of a route. Greedy takes the shortest edges between any two for
 * as long as that pays, nearest neighbour walks from each to the next, and greedy ends that way. */
#include "core/tsp/start.h"

#include "core/tsp/edge_order.h"
#include "core/tsp/nearest.h"

enum { NONE = -1, JOINS_TRIED = 5, SWEEP_CHOICES = 3, STOPS_BETWEEN_CHECKS = 512 };
enum { LARGE_LATTICE = 5000 };

typedef struct {
    const tsp_atlas *atlas;
    const tsp_problem *problem;
    run *run;
    arena memory;
    int32_t (*links)[2]; /* for an asymmetric problem, the stops after and before */
    int32_t *other_end;  /* of the fragment, for a stop that is at one end of it */
    int32_t count;
    stop_set entries;
    int32_t start, end; /* of a path, or NONE */
} fragments;

static bool fragments_init(fragments *g, const tsp_atlas *a, run *r, fault *f) {
    const tsp_problem *p = &a->problem;
    *g = (fragments){a,
                     p,
                     r,
                     .count = p->count,
                     .start = p->round_trip ? NONE : p->start,
                     .end = p->round_trip ? NONE : p->end};
    g->links = arena_take(&g->memory, (size_t)p->count, sizeof *g->links);
    g->other_end = ARENA_ARRAY(&g->memory, int32_t, p->count);
    g->entries = stop_set_new(a, &g->memory);
    if (g->memory.failed) {
        arena_free(&g->memory);
        return fault_no_memory(f);
    }
    for (int32_t stop = 0; stop < p->count; stop++) {
        g->links[stop][0] = g->links[stop][1] = NONE;
        g->other_end[stop] = stop;
    }
    return true;
}

/* Side 0 is for leaving a stop and side 1 for entering it; symmetric links fill up in order. */
static bool is_open(const fragments *g, int32_t stop, int side) {
    if (g->problem->symmetric) return g->links[stop][stop != g->start && stop != g->end] == NONE;
    return g->links[stop][side] == NONE && stop != (side == 0 ? g->end : g->start);
}

static void try_join(fragments *g, int32_t from, int32_t to) {
    if (!is_open(g, from, 0) || !is_open(g, to, 1) || g->other_end[from] == to) return;
    int32_t first = g->other_end[from], last = g->other_end[to];
    if ((first == g->start && last == g->end) || (first == g->end && last == g->start)) return;
    bool symmetric = g->problem->symmetric;
    g->links[from][symmetric && g->links[from][0] != NONE] = to;
    g->links[to][!symmetric || g->links[to][0] != NONE] = from;
    g->other_end[first] = last;
    g->other_end[last] = first;
    g->count--;
}

static bool join_shortest_first(fragments *g, const tsp_edge *edges, int32_t count,
                                const double *penalty) {
    arena memory = {0};
    uint64_t *keys = ARENA_ARRAY(&memory, uint64_t, 2 * (size_t)count);
    if (!keys) return false;
    for (int32_t i = 0; i < count; i++) {
        double extra = penalty ? penalty[edges[i].from] + penalty[edges[i].to] : 0;
        keys[i] = edge_key((float)(edges[i].length + extra), i);
    }
    const uint64_t *sorted = edge_keys_sort(keys, count);
    for (int32_t i = 0; i < count; i++) {
        if (i % 65536 == 65535 && run_has_ended(g->run)) break;
        const tsp_edge *edge = &edges[edge_index(sorted[i])];
        try_join(g, edge->from, edge->to);
    }
    arena_free(&memory);
    return true;
}

static void list_entries(fragments *g) {
    for (int32_t stop = 0; stop < g->problem->count; stop++) {
        stop_set_put(&g->entries, stop, is_open(g, stop, 1));
    }
}

static bool join_nearest_ends(fragments *g, const double *penalty) {
    arena memory = {0};
    tsp_edge *edges = ARENA_ARRAY(&memory, tsp_edge, 2 * (size_t)g->count * JOINS_TRIED);
    if (!edges) return false;
    list_entries(g);
    int32_t count = 0;
    for (int32_t stop = 0; stop < g->problem->count; stop++) {
        if (stop % STOPS_BETWEEN_CHECKS == 0 && run_has_ended(g->run)) break;
        if (!is_open(g, stop, 0)) continue;
        int32_t near[JOINS_TRIED];
        int found = tsp_nearest(g->atlas, &g->entries, stop, JOINS_TRIED, near);
        for (int i = 0; i < found; i++) edges[count++] = tsp_edge_between(g->atlas, stop, near[i]);
    }
    bool done = join_shortest_first(g, edges, count, penalty);
    arena_free(&memory);
    return done;
}

/* Writes the fragment that has `stop` at one end, and returns the place after it. */
static int32_t *write_fragment(const fragments *g, int32_t stop, int32_t *out) {
    for (int32_t previous = NONE; stop != NONE;) {
        *out++ = stop;
        int32_t next = g->links[stop][g->problem->symmetric && g->links[stop][0] == previous &&
                                      previous != NONE];
        previous = stop;
        stop = next;
    }
    return out;
}

static void take_fragment(fragments *g, int32_t stop) {
    stop_set_put(&g->entries, stop, false);
    stop_set_put(&g->entries, g->other_end[stop], false);
}

static void walk_fragments(fragments *g, int32_t first, int32_t *route) {
    int32_t *out = route, next_in_line = 0, last = g->end == NONE ? NONE : g->other_end[g->end];
    /* With no time left the tree may be unfinished, and the fragments are taken as they come. */
    if (run_has_ended(g->run)) stop_set_drop_boxes(&g->entries);
    list_entries(g);
    if (last != NONE) take_fragment(g, last);
    for (int32_t left = g->count - (last != NONE); left > 0; left--) {
        if (left % STOPS_BETWEEN_CHECKS == 0 && run_has_ended(g->run)) {
            stop_set_drop_boxes(&g->entries);
        }
        int32_t stop = g->start != NONE ? g->start : first;
        if (out > route && g->entries.held) {
            tsp_nearest(g->atlas, &g->entries, out[-1], 1, &stop);
        } else if (out > route || (stop != g->start && !g->entries.has[stop])) {
            while (!g->entries.has[next_in_line]) next_in_line++;
            stop = next_in_line;
        }
        take_fragment(g, stop);
        out = write_fragment(g, stop, out);
    }
    if (last != NONE) write_fragment(g, last, out);
}

/* Ends a construction whose first joins are made, or have run out of memory. */
static bool finish(fragments *g, bool done, const double *penalty, int32_t *route, fault *f) {
    /* Where all stops crave the same few neighbours, a round joins too little to be worth it. */
    for (int32_t before = INT32_MAX; done && g->count > 1 && g->count <= 0.9 * before;) {
        before = g->count;
        done = run_has_ended(g->run) || join_nearest_ends(g, penalty);
    }
    if (done) walk_fragments(g, 0, route);
    arena_free(&g->memory);
    return done || fault_no_memory(f);
}

bool tsp_start_greedy(const tsp_atlas *a, const double *penalty, run *r, int32_t *route, fault *f) {
    fragments g;
    if (!fragments_init(&g, a, r, f)) return false;
    bool done = run_has_ended(r) || join_shortest_first(&g, a->edges, a->edge_count, penalty);
    return finish(&g, done, penalty, route, f);
}

bool tsp_suits_sweep(const tsp_atlas *a) {
    if (a->problem.matrix || a->problem.count <= LARGE_LATTICE) return false;
    int32_t equal = 0;
    for (int32_t i = 1; i < a->edge_count; i++) {
        equal += a->edges[i].from == a->edges[i - 1].from &&
                 a->edges[i].length == a->edges[i - 1].length;
    }
    return equal > a->problem.count / 2;
}

/* By x, and by y where that is equal. */
static void order_for_sweep(const tsp_atlas *a, uint64_t *keys, int32_t *stops) {
    const kd_box *all = &a->tree.boxes[1];
    for (int32_t i = 0; i < a->problem.count; i++) stops[i] = i;
    for (int axis = 1; axis >= 0; axis--) {
        double low = point_axis(&all->low, axis), span = point_axis(&all->high, axis) - low;
        for (int32_t i = 0; i < a->problem.count; i++) {
            double share =
                span > 0 ? (point_axis(&a->problem.places[stops[i]], axis) - low) / span : 0;
            keys[i] = (uint64_t)(int64_t)(share * 0xffffff) << 40 | (uint32_t)stops[i];
        }
        const uint64_t *sorted = edge_keys_sort(keys, a->problem.count);
        for (int32_t i = 0; i < a->problem.count; i++) stops[i] = edge_index(sorted[i]);
    }
}

static void join_nearest(fragments *g, int32_t stop, const double *penalty) {
    int32_t near[SWEEP_CHOICES], best = NONE;
    int found = tsp_nearest(g->atlas, &g->entries, stop, SWEEP_CHOICES, near);
    double least = INFINITY;
    for (int i = 0; i < found; i++) {
        double cost = tsp_edge_between(g->atlas, stop, near[i]).length + penalty[near[i]];
        if (near[i] == g->other_end[stop] || cost >= least) continue;
        least = cost;
        best = near[i];
    }
    if (best == NONE) return;
    try_join(g, stop, best);
    stop_set_put(&g->entries, stop, is_open(g, stop, 1));
    stop_set_put(&g->entries, best, is_open(g, best, 1));
}

bool tsp_start_swept(const tsp_atlas *a, const double *penalty, run *r, int32_t *route, fault *f) {
    fragments g;
    if (!fragments_init(&g, a, r, f)) return false;
    uint64_t *keys = ARENA_ARRAY(&g.memory, uint64_t, 2 * (size_t)g.count);
    if (keys) order_for_sweep(a, keys, route);
    list_entries(&g);
    for (int32_t i = 0; keys && i < 2 * a->problem.count; i++) {
        if (i % STOPS_BETWEEN_CHECKS == 0 && run_has_ended(r)) break;
        int32_t stop = route[i % a->problem.count];
        if (is_open(&g, stop, 0)) join_nearest(&g, stop, penalty);
    }
    return finish(&g, keys != NULL, penalty, route, f);
}

bool tsp_start_nearest_neighbor(const tsp_atlas *a, rng *random, run *r, int32_t *route, fault *f) {
    tsp_atlas as_given = *a;
    as_given.spur = NULL;
    fragments g;
    if (!fragments_init(&g, &as_given, r, f)) return false;
    int32_t first = a->problem.start;
    walk_fragments(&g, first == TSP_ANY_STOP ? rng_below(random, g.count) : first, route);
    arena_free(&g.memory);
    return true;
}

static void move_stop(int32_t *route, int32_t stop, int32_t place) {
    int32_t at = 0;
    while (route[at] != stop) at++;
    for (; at > place; at--) route[at] = route[at - 1];
    for (; at < place; at++) route[at] = route[at + 1];
    route[place] = stop;
}

void tsp_pin_ends(const tsp_problem *p, int32_t *route, int32_t count) {
    if (p->round_trip) return;
    if (p->start != TSP_ANY_STOP) move_stop(route, p->start, 0);
    if (p->end != TSP_ANY_STOP) move_stop(route, p->end, count - 1);
}

void tsp_start_random(const tsp_problem *p, rng *random, int32_t *route) {
    for (int32_t i = 0; i < p->count; i++) route[i] = i;
    rng_shuffle(random, route, p->count);
    tsp_pin_ends(p, route, p->count);
}
