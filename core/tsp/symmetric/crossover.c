#include "core/tsp/symmetric/crossover.h"

#include <string.h>

enum { NONE = -1, OWN = 0, MATE = 1, MOST_PAIRS = MOST_CUTS - 40, CHILDREN_BETWEEN_CHECKS = 64 };

/* At a node, for either ring. */
struct unshared {
    int32_t to[2][2];     /* the edges that the other ring lacks and no cycle has taken; or NONE */
    int32_t walked_at[2]; /* where the walk left by such an edge; or NONE */
};

breeder breeder_new(const costs *c, arena *memory) {
    return (breeder){splice_new(c, memory), ARENA_ARRAY(memory, struct unshared, c->nodes),
                     ARENA_ARRAY(memory, int32_t, c->nodes),
                     ARENA_ARRAY(memory, int32_t, 2 * (size_t)c->nodes + 2)};
}

static inline void list_unshared(const ties *ours, const ties *theirs, int32_t to[2]) {
    bool shared[2];
    for (int i = 0; i < 2; i++) {
        shared[i] = (ours->to[i] == theirs->to[0]) | (ours->to[i] == theirs->to[1]);
    }
    to[0] = ours->to[shared[0]];
    to[1] = (shared[0] | shared[1]) ? NONE : ours->to[1];
}

/* Lists the nodes at which the rings differ, and returns how many. */
static int32_t compare(const breeder *b, const ring *own, const ring *mate) {
    int32_t count = 0;
    for (int32_t node = 0; node < own->size; node++) {
        b->starts[count] = node;
        count += memcmp(own->ties[node].to, mate->ties[node].to, sizeof own->ties->to) != 0;
    }
    for (int32_t i = 0; i < count; i++) {
        int32_t node = b->starts[i];
        struct unshared *here = &b->unshared[node];
        list_unshared(&own->ties[node], &mate->ties[node], here->to[OWN]);
        list_unshared(&mate->ties[node], &own->ties[node], here->to[MATE]);
        here->walked_at[OWN] = here->walked_at[MATE] = NONE;
    }
    return count;
}

static double entropy_lost(const census *c, const splice *s) {
    double lost = 0;
    for (int end = 0; end < 2 * s->count; end++) {
        /* Each edge is met from both of its ends. */
        lost += census_entropy(c, s->node[end], s->node[end ^ 1], false) -
                census_entropy(c, s->node[end], s->node[s->mate[end]], true);
    }
    return lost / 2;
}

/* The least gain for which a child is taken. One that adds variety may be an edge longer. */
static inline double least_gain(const mating *m, double lost, double unit) {
    return unit * fmax(m->temperature * lost, -1);
}

static void try_child(const breeder *b, repairer *r, mating *m, const int32_t *cycle, int pairs) {
    const ring *g = &r->ring;
    double gain = 0, lost = 0, unit = g->costs->unit[cycle[0]];
    m->children++;
    if (pairs > MOST_PAIRS) return;
    for (int i = 0, before = 2 * pairs - 1; i < 2 * pairs; before = i + 1, i += 2) {
        const ties *own = &g->ties[cycle[i]];
        /* An earlier child's patch has taken the edge. */
        if (own->to[0] != cycle[i + 1] && own->to[1] != cycle[i + 1]) return;
        gain += (double)*ring_leg(g, cycle[i], cycle[i + 1]) -
                *ring_leg(m->mate, cycle[i], cycle[before]);
        if (!m->census) continue;
        lost += census_entropy(m->census, cycle[i], cycle[i + 1], false) -
                census_entropy(m->census, cycle[i], cycle[before], true);
    }
    /* A patch may gain too, but too seldom to look. */
    double hopeless = least_gain(m, lost, unit);
    if (gain <= hopeless) return;
    splice *s = b->splice;
    splice_begin(s, g, cycle, pairs);
    if (!splice_patch(s, hopeless)) return;
    if (m->census && s->count > pairs) lost = entropy_lost(m->census, s);
    if (s->gain <= least_gain(m, lost, unit)) return;
    splice_carry_out(s, r);
    m->gain += s->gain;
    m->taken++;
}

/* Takes an unshared edge of one ring from both of its ends, and returns the far one. */
static inline int32_t take_edge(const breeder *b, int32_t from, int whose, rng *random) {
    int32_t *here = b->unshared[from].to[whose];
    int side = (here[1] != NONE) & (int)(rng_bits(random) >> 63);
    int32_t to = here[side], *there = b->unshared[to].to[whose];
    here[0] = here[!side];
    there[0] = there[there[0] == from];
    here[1] = there[1] = NONE;
    return to;
}

/* Walks at random by the edges of either ring in turn, and cuts off a cycle whenever it can. */
static void walk_from(const breeder *b, repairer *r, mating *m, int32_t start) {
    int32_t *walk = b->walk;
    walk[0] = start;
    for (int32_t top = 0; top > 0 || b->unshared[start].to[OWN][0] != NONE;) {
        b->unshared[walk[top]].walked_at[top % 2] = top;
        walk[top + 1] = take_edge(b, walk[top], top % 2, &m->random);
        top++;
        int32_t back = b->unshared[walk[top]].walked_at[top % 2];
        if (back == NONE) continue;
        for (int32_t i = back; i < top; i++) b->unshared[walk[i]].walked_at[i % 2] = NONE;
        try_child(b, r, m, walk + back + back % 2, (top - back) / 2);
        if (m->children == m->most_children) return;
        top = back;
    }
}

void crossover(const breeder *b, repairer *r, mating *m, run *watch) {
    int32_t count = compare(b, &r->ring, m->mate);
    uint64_t checked = 0;
    for (int32_t i = 0, at = rng_below(&m->random, count); i < count; i++, at++) {
        if (m->children == m->most_children) return;
        if (m->children > checked + CHILDREN_BETWEEN_CHECKS) {
            if (run_has_ended(watch)) return;
            checked = m->children;
        }
        walk_from(b, r, m, b->starts[at < count ? at : at - count]);
    }
}
