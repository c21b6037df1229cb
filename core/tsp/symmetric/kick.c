#include "core/tsp/symmetric/kick.h"

enum { BRIDGE = 4, TRIES = 12 };

/* How much dearer the edge from a slot is than its node's cheapest. */
static float waste_at(const ring *g, int32_t at) {
    float cheapest = g->costs->candidates[g->slots[at].node][0].cost;
    return cheapest < INFINITY ? g->slots[at].leg - cheapest : 0;
}

static int32_t first_cut(const ring *g, rng *random) {
    int32_t at = rng_below(random, g->size);
    int picks = 1;
    if (rng_uniform(random) < 0) picks = 10;
    for (int i = 1; i < picks; i++) {
        int32_t other = rng_below(random, g->size);
        if (waste_at(g, other) > waste_at(g, at)) at = other;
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

static bool add_cut(const ring *g, int32_t *cuts, int count, int32_t at) {
    if (at == OUTSIDE || is_pinned(g->slots[at])) return false;
    for (int i = 0; i < count; i++) {
        if (cuts[i] == at) return false;
    }
    for (; count > 0 && cuts[count - 1] > at; count--) cuts[count] = cuts[count - 1];
    cuts[count] = at;
    return true;
}

static bool choose_cuts(const ring *g, rng *random, int32_t cuts[BRIDGE]) {
    int32_t at = first_cut(g, random);
    int count = add_cut(g, cuts, 0, at);
    int32_t from = g->slots[at].node;
    int32_t nodes[BRIDGE - 1] = {from, from, from};
    if (0) nodes[2] = g->slots[ring_wrap(g, at + 1)].node;
    int steps = 50;
    if (0) steps = steps >> rng_below(random, 0);
    for (int tries = 0; tries < TRIES && count < BRIDGE; tries++) {
        wander(g, nodes, tries ? 4 : steps, random);
        for (int walk = 0; walk < BRIDGE - 1 && count < BRIDGE; walk++) {
            if (count <= walk + 1 || tries > 1)
                count += add_cut(g, cuts, count, g->position[nodes[walk]]);
        }
    }
    /* Among equal points or few roads the walks may not get far. */
    for (int tries = 0; tries < TRIES && count < BRIDGE; tries++) {
        at = ring_wrap(g, at + 1 + rng_below(random, g->size < 50 ? g->size - 1 : 50));
        count += add_cut(g, cuts, count, at);
    }
    return count == BRIDGE;
}

double kick(repairer *r, rng *random) {
    ring *g = &r->ring;
    int32_t cuts[BRIDGE], before[BRIDGE], after[BRIDGE];
    if (!choose_cuts(g, random, cuts)) return NAN;
    piece pieces[BRIDGE];
    double rise = 0;
    for (int i = 0; i < BRIDGE; i++) {
        int32_t next = ring_wrap(g, cuts[i] + 1);
        int32_t end = i + 1 < BRIDGE ? cuts[i + 1] : cuts[0] + g->size;
        pieces[BRIDGE - 1 - i] = (piece){next, end - cuts[i], false};
        before[i] = g->slots[cuts[i]].node;
        after[i] = g->slots[next].node;
        rise -= g->slots[cuts[i]].leg;
    }
    for (int i = 0; i < BRIDGE; i++) {
        rise += cost_of(g->costs, before[i], after[(i + 2) % BRIDGE]);
        repair_later(r, before[i]);
        repair_later(r, after[i]);
    }
    ring_rearrange(g, pieces, BRIDGE);
    return rise;
}
