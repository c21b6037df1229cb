/* A route is a spanning tree with two ends. A closed tour's tree leaves out one stop, the hub, and
 * its ends are the two stops next to that; a path's ends are its own. */
#include "core/tsp/bound/held_karp.h"

#include "core/tsp/bound/ascent.h"
#include "core/tsp/lightest_tree.h"

#include <string.h>

enum { FIRST_ROUNDS = 30, STOP_ROUNDS_PER_STEP = 8192, NO_HUB = -1 };
static const double ROUND_SECONDS_PER_STOP = 60e-9, FIRST_STEP = 0.1, LAST_STEP = 1e-4;

/* The step grows after a round that sets a record, and shrinks after any other. */
static const double LENGTHEN = 1.02, SHORTEN = 0.93;
static const float MOMENTUM = 0.8F;

struct held_karp {
    arena memory;
    const tsp_atlas *atlas;
    ascent climb;
    edge_list edges;
    int32_t hub;
    double *hub_distance;
    double *best_penalty;
    struct {
        double step, best_estimate, bound;
        int rounds, next_proof;
        bool converged;
    } state;
};

static double proof_seconds(const tsp_problem *p) {
    return p->count * (p->matrix ? 4e-9 * p->count : 1.5e-6);
}

double held_karp_first_seconds(const tsp_problem *p) {
    return FIRST_ROUNDS * ROUND_SECONDS_PER_STOP * p->count + proof_seconds(p);
}

/* With a route among the edges, no penalties can make them look better than all routes are. */
static void add_route(held_karp *h, const int32_t *route) {
    int32_t stops = h->climb.stops, *next = h->climb.tree.chosen;
    for (int32_t i = 0; i < stops; i++) next[route[i]] = route[i + 1 < stops ? i + 1 : 0];
    for (int32_t i = 0; i < h->edges.count; i++) {
        tsp_edge edge = h->edges.edges[i];
        if (next[edge.from] == edge.to) next[edge.from] = -1;
        if (next[edge.to] == edge.from) next[edge.to] = -1;
    }
    for (int32_t stop = 0; stop < stops; stop++) {
        if (next[stop] < 0 || h->edges.count == h->edges.capacity) continue;
        h->edges.edges[h->edges.count++] = tsp_edge_between(h->atlas, stop, next[stop]);
    }
}

held_karp *held_karp_new(const tsp_atlas *a, const int32_t *route, run *r) {
    const tsp_problem *p = &a->problem;
    arena memory = {0};
    held_karp *h = ARENA_ARRAY(&memory, held_karp, 1);
    if (!h) return NULL;
    h->atlas = a;
    h->edges = (edge_list){a->edges, a->edge_count, a->edge_capacity};
    h->climb = ascent_new(a, a->edge_capacity, r, &memory);
    h->climb.is_cautious = true;
    h->hub = p->round_trip ? 0 : NO_HUB;
    h->hub_distance = ARENA_ARRAY(&memory, double, p->count);
    h->best_penalty = ARENA_ARRAY(&memory, double, p->count);
    h->memory = memory;
    if (memory.failed) {
        held_karp_free(h);
        return NULL;
    }
    for (int32_t stop = 0; stop < p->count; stop++) {
        h->hub_distance[stop] =
            p->round_trip ? tsp_scaled_length(a, h->hub, stop) : tsp_scaled_end(a, stop);
    }
    add_route(h, route);
    h->state.step = FIRST_STEP;
    h->state.best_estimate = -INFINITY;
    h->state.bound = NAN;
    h->state.next_proof = FIRST_ROUNDS;
    return h;
}

/* What the two lightest ends add to a tree's weight. */
static double weigh_ends(const held_karp *h, const double *penalty, int32_t ends[2]) {
    const tsp_problem *p = &h->atlas->problem;
    int32_t start = p->round_trip ? TSP_ANY_STOP : p->start, end = p->end;
    double weights[2] = {INFINITY, INFINITY};
    ends[0] = ends[1] = 0;
    for (int32_t stop = 0; stop < p->count; stop++) {
        if (stop == h->hub) continue;
        double weight = h->hub_distance[stop] + penalty[stop];
        if (stop == start || stop == end) weight = -INFINITY;
        if (weight >= weights[1]) continue;
        int rank = weight >= weights[0];
        weights[1] = weights[0];
        ends[1] = ends[0];
        weights[rank] = weight;
        ends[rank] = stop;
    }
    return h->hub_distance[ends[0]] + penalty[ends[0]] + h->hub_distance[ends[1]] +
           penalty[ends[1]];
}

/* The bound that the penalties would give if only the listed edges existed. Returns false if the
 * tree is itself a route, which no penalties can improve on. */
static bool estimate(held_karp *h, double *value) {
    ascent *climb = &h->climb;
    int32_t ends[2];
    *value = ascent_span(climb, h->edges.edges, h->edges.count, h->hub) +
             weigh_ends(h, climb->penalty, ends);
    climb->excess[ends[0]]++;
    climb->excess[ends[1]]++;
    if (h->hub != NO_HUB) climb->excess[h->hub] = 0;
    bool any_excess = false;
    for (int32_t stop = 0; stop < climb->stops; stop++) any_excess |= climb->excess[stop] != 0;
    return any_excess;
}

static void climb_once(held_karp *h) {
    double value = 0;
    bool can_rise = estimate(h, &value);
    h->state.rounds++;
    if (value > h->state.best_estimate || !can_rise) {
        h->state.best_estimate = value;
        memcpy(h->best_penalty, h->climb.penalty, (size_t)h->climb.stops * sizeof(double));
        h->state.step *= LENGTHEN;
    } else {
        h->state.step *= SHORTEN;
    }
    h->state.converged = !can_rise || h->state.step < LAST_STEP;
    if (h->state.converged) h->state.next_proof = h->state.rounds;
    ascent_climb(&h->climb, (float)h->state.step, MOMENTUM);
}

static void prove(held_karp *h, run *r) {
    int32_t ends[2], known = h->edges.count;
    double value = lightest_tree_weight(h->atlas, h->best_penalty, h->hub, &h->edges, r) +
                   weigh_ends(h, h->best_penalty, ends);
    if (isnan(value)) return;
    double magnitude = fabs(value);
    long double penalties = 0, spurs = 0;
    for (int32_t stop = 0; stop < h->climb.stops; stop++) {
        if (stop != h->hub) penalties += h->best_penalty[stop];
        if (h->atlas->spur) spurs += 2 * h->atlas->spur[stop];
        magnitude += fabs(h->best_penalty[stop]) + 2 * fabs(tsp_scaled_end(h->atlas, stop));
    }
    value -= (double)(2 * penalties);
    const tsp_problem *p = &h->atlas->problem;
    double offsets = h->atlas->offset * (p->count - !p->round_trip);
    double rounding = 1e-14 * (magnitude / h->atlas->scale + fabs(offsets));
    offsets += (double)spurs;
    h->state.bound = fmax(h->state.bound, value / h->atlas->scale + offsets - rounding);
    h->state.next_proof += FIRST_ROUNDS + h->state.rounds / 4;
    double overrated = h->state.best_estimate - value;
    if (h->edges.count == known || overrated <= 1e-6 * fabs(value)) return;
    /* The new edges move the summit, so the climb goes on. */
    h->state.best_estimate = value;
    h->state.step =
        fmax(h->state.step, fmin(FIRST_STEP, 30 * overrated / fabs(value)) + 4 * LAST_STEP);
    h->state.converged = false;
}

double held_karp_step(held_karp *h, run *r) {
    if (h->state.rounds >= h->state.next_proof) {
        prove(h, r);
        return proof_seconds(&h->atlas->problem);
    }
    int32_t work = 0;
    for (; work < STOP_ROUNDS_PER_STEP && h->state.rounds < h->state.next_proof;) {
        climb_once(h);
        work += h->climb.stops;
    }
    return work * ROUND_SECONDS_PER_STOP;
}

double held_karp_bound(const held_karp *h) {
    return h->atlas->problem.whole ? ceil(h->state.bound) : h->state.bound;
}

bool held_karp_has_converged(const held_karp *h) {
    return h->state.converged && h->state.rounds < h->state.next_proof;
}

void held_karp_transfer(held_karp *h, archive *a) {
    int32_t stops = h->climb.stops, fixed = h->atlas->edge_count;
    ARCHIVE_VALUE(a, h->state);
    ARCHIVE_ARRAY(a, h->climb.penalty, stops);
    ARCHIVE_ARRAY(a, h->climb.direction, stops);
    ARCHIVE_ARRAY(a, h->climb.islands.list, h->climb.islands.count);
    ARCHIVE_ARRAY(a, h->best_penalty, stops);
    ARCHIVE_VALUE(a, h->edges.count);
    if (archive_require(a, h->edges.count >= fixed && h->edges.count <= h->edges.capacity)) {
        ARCHIVE_ARRAY(a, h->edges.edges + fixed, h->edges.count - fixed);
    }
}

void held_karp_free(held_karp *h) {
    if (h) arena_free(&h->memory);
}
