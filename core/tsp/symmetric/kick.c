#include "core/tsp/symmetric/kick.h"

#include "core/tsp/edge_order.h"

enum {
    BRIDGE = 4,
    RIVALRIES = 6,
    LONGEST_WALK = 96,
    TRIES = 12,
    NEAR_LONG_EDGES = 6,
    SMALLEST_POOL = 14
};

typedef struct {
    int32_t places[BRIDGE]; /* in order */
    int count;
} cuts;

static bool is_pinned(const ring *g, int32_t at) {
    return ring_leg_after(g, at) == PINNED;
}

static void add_cut(const ring *g, cuts *c, int32_t at) {
    if (c->count == BRIDGE || at == OUTSIDE || is_pinned(g, at)) return;
    for (int i = 0; i < c->count; i++) {
        if (c->places[i] == at) return;
    }
    int i = c->count++;
    for (; i > 0 && c->places[i - 1] > at; i--) c->places[i] = c->places[i - 1];
    c->places[i] = at;
}

/* The edge from a place, without its penalties. */
static double length_at(const ring *g, int32_t at) {
    const double *penalty = g->costs->penalty;
    return ring_leg_after(g, at) - penalty[g->order[at]] - penalty[ring_node(g, at + 1)];
}

/* How much dearer the edge from a place is than its node's cheapest. */
static float waste_at(const ring *g, int32_t at) {
    float cheapest = g->costs->candidates[g->order[at]][0].cost;
    return cheapest < INFINITY ? ring_leg_after(g, at) - cheapest : 0;
}

/* The worst of 1, 2, 4 or more places drawn at random. */
static int32_t wasteful_place(const ring *g, rng *random) {
    int32_t at = rng_below(random, g->size);
    int rivals = (1 << rng_below(random, RIVALRIES)) - 1;
    for (float waste = waste_at(g, at); rivals > 0; rivals--) {
        int32_t other = rng_below(random, g->size);
        float other_waste = waste_at(g, other);
        at = other_waste > waste ? other : at;
        waste = other_waste > waste ? other_waste : waste;
    }
    return at;
}

/* Three walks side by side, so that their loads overlap. */
static void wander(const ring *g, int32_t nodes[BRIDGE - 1], int steps, rng *random) {
    uint64_t bits = 0;
    for (int step = 0; step < steps; step++) {
        if (step % 7 == 0) bits = rng_bits(random);
        for (int walk = 0; walk < BRIDGE - 1; walk++, bits /= CANDIDATES) {
            nodes[walk] = g->costs->candidates[nodes[walk]][bits % CANDIDATES].node;
        }
    }
}

static int32_t cut_nearby(const ring *g, rng *random, cuts *c) {
    int32_t at = wasteful_place(g, random), from = g->order[at];
    int32_t nodes[BRIDGE - 1] = {from, from, ring_node(g, at + 1)};
    add_cut(g, c, at);
    int steps = LONGEST_WALK >> rng_below(random, 3);
    for (int tries = 0; tries < TRIES && c->count < BRIDGE; tries++, steps = 4) {
        wander(g, nodes, steps, random);
        for (int walk = 0; walk < BRIDGE - 1; walk++) add_cut(g, c, g->position[nodes[walk]]);
    }
    /* Among equal points or few roads the walks may not get far. */
    for (int tries = 0; tries < TRIES && c->count < BRIDGE; tries++) {
        at = ring_wrap(g, at + 1 + rng_below(random, g->size < 50 ? g->size - 1 : 50));
        add_cut(g, c, at);
    }
    return from;
}

void find_long_edges(const ring *g, rng *random, long_edges *found) {
    /* The longest of each few places will do, and makes the sort short. */
    enum { MOST_SAMPLED = 2 * MOST_LONG_EDGES };
    uint64_t keys[2 * MOST_SAMPLED];
    int32_t stride = (g->size - 1) / MOST_SAMPLED + 1, count = 0;
    for (int32_t begin = 0; begin < g->size; begin += stride, count++) {
        keys[count] = UINT64_MAX;
        for (int32_t at = begin; at < begin + stride && at < g->size; at++) {
            uint64_t key = edge_key((float)-length_at(g, at), at);
            keys[count] = key < keys[count] ? key : keys[count];
        }
    }
    const uint64_t *sorted = edge_keys_sort(keys, count);
    int32_t wanted = (int32_t)fmin(MOST_LONG_EDGES, 0.2 * g->size + 8), gap = g->costs->gap;
    found->count = 0;
    /* A path's free end is a long edge that costs nothing. */
    if (gap != NO_GAP && g->position[gap] != OUTSIDE) found->nodes[found->count++] = gap;
    for (int32_t i = 0; i < count && found->count < wanted; i++) {
        int32_t at = ring_wrap(g, edge_index(sorted[i]) + rng_below(random, 2));
        found->nodes[found->count++] = g->order[at];
    }
}

static int32_t longer_edge_at(const ring *g, int32_t node, rng *random) {
    int32_t after = g->position[node], before = ring_wrap(g, after - 1);
    bool tie = node == g->costs->gap && !is_pinned(g, after) && !is_pinned(g, before);
    return (tie ? rng_below(random, 2) : length_at(g, after) > length_at(g, before)) ? after
                                                                                     : before;
}

/* One long edge, and three that are near it and not much shorter. */
static int32_t cut_long_edges(const ring *g, const long_edges *longest, rng *random, cuts *c) {
    double u = rng_uniform(random);
    int32_t rank = (int32_t)(u * u * longest->count / 2), pool = 2 * rank + SMALLEST_POOL;
    int32_t at = longer_edge_at(g, longest->nodes[rank], random);
    int32_t from = ring_node(g, at + rng_below(random, 2));
    candidate near[NEAR_LONG_EDGES];
    int found = 0;
    for (int32_t i = 0; i < pool && i < longest->count; i++) {
        candidate other = {longest->nodes[i],
                           (float)scaled_distance(g->costs, from, longest->nodes[i])};
        if (i != rank) found = keep_cheapest(near, found, NEAR_LONG_EDGES, other);
    }
    add_cut(g, c, at);
    for (int tries = 0; tries < 2 * TRIES && found > 0 && c->count < BRIDGE; tries++) {
        add_cut(g, c, longer_edge_at(g, near[rng_below(random, found)].node, random));
    }
    return from;
}

kicked kick(repairer *r, const long_edges *longest, rng *random) {
    ring *g = &r->ring;
    cuts c = {.count = 0};
    kicked done = {0, longest ? cut_long_edges(g, longest, random, &c) : cut_nearby(g, random, &c)};
    if (c.count < BRIDGE) return (kicked){NAN, done.node};
    int32_t before[BRIDGE], after[BRIDGE];
    piece pieces[BRIDGE];
    for (int i = 0; i < BRIDGE; i++) {
        int32_t at = c.places[i], next = ring_wrap(g, at + 1);
        int32_t end = i + 1 < BRIDGE ? c.places[i + 1] : c.places[0] + g->size;
        pieces[BRIDGE - 1 - i] = (piece){next, end - at, false};
        before[i] = g->order[at];
        after[i] = g->order[next];
        done.rise -= ring_leg_after(g, at);
    }
    for (int i = 0; i < BRIDGE; i++) {
        done.rise += cost_of(g->costs, before[i], after[(i + 2) % BRIDGE]);
        repair_later(r, before[i]);
        repair_later(r, after[i]);
    }
    ring_rearrange(g, pieces, BRIDGE, r->spare);
    return done;
}
