#include "core/tsp/eax/ab_cycles.h"

#include <stdlib.h>
#include <string.h>

enum { NONE = -1, PARENT_A = 0, PARENT_B = 1 };

/* For one node, indexed by PARENT_A or PARENT_B. */
struct unshared_edges {
    int32_t to[2][2];     /* edges that the other parent lacks and no AB-cycle has used; or NONE */
    int32_t walked_at[2]; /* the index in the walk at which it left by such an edge; or NONE */
};

ab_cycles ab_cycles_new(int32_t nodes, arena *memory) {
    return (ab_cycles){.list = ARENA_ARRAY(memory, ab_cycle, nodes / 2),
                       .is_listed = ARENA_ARRAY(memory, uint64_t, nodes / 64 + 1),
                       .cycle_after = ARENA_ARRAY(memory, int32_t, nodes),
                       .unshared = ARENA_ARRAY(memory, struct unshared_edges, nodes),
                       .starts = ARENA_ARRAY(memory, int32_t, nodes),
                       .walk = ARENA_ARRAY(memory, int32_t, 2 * (size_t)nodes + 2),
                       .nodes = ARENA_ARRAY(memory, int32_t, 2 * (size_t)nodes),
                       .b_legs = ARENA_ARRAY(memory, float, nodes)};
}

static inline void list_unshared(const tour_links *these, const tour_links *those, int32_t to[2]) {
    bool shared[2];
    for (int i = 0; i < 2; i++) {
        shared[i] = (these->to[i] == those->to[0]) | (these->to[i] == those->to[1]);
    }
    to[0] = these->to[shared[0]];
    to[1] = (shared[0] | shared[1]) ? NONE : these->to[1];
}

/* Lists the nodes at which the parents differ, and returns how many. */
static int32_t list_differences(const ab_cycles *c, const array_tour *a, const array_tour *b) {
    int32_t count = 0;
    for (int32_t node = 0; node < a->size; node++) {
        c->starts[count] = node;
        count += memcmp(a->links[node].to, b->links[node].to, sizeof a->links->to) != 0;
    }
    for (int32_t i = 0; i < count; i++) {
        int32_t node = c->starts[i];
        struct unshared_edges *here = &c->unshared[node];
        list_unshared(&a->links[node], &b->links[node], here->to[PARENT_A]);
        list_unshared(&b->links[node], &a->links[node], here->to[PARENT_B]);
        here->walked_at[PARENT_A] = here->walked_at[PARENT_B] = NONE;
    }
    return count;
}

/* Uses up a random unshared edge of one parent at `from`, and returns its other end. */
static inline int32_t take_edge(const ab_cycles *c, int32_t from, int whose, rng *random) {
    int32_t *here = c->unshared[from].to[whose];
    int side = (here[1] != NONE) & (int)(rng_bits(random) >> 63);
    int32_t to = here[side], *there = c->unshared[to].to[whose];
    here[0] = here[!side];
    there[0] = there[there[0] == from];
    here[1] = there[1] = NONE;
    return to;
}

static void add_cycle(ab_cycles *c, const array_tour *a, const array_tour *b, const int32_t *walked,
                      int pairs) {
    int32_t *nodes = c->nodes + 2 * (size_t)c->pairs;
    float *b_legs = c->b_legs + c->pairs;
    memcpy(nodes, walked, 2 * (size_t)pairs * sizeof *nodes);
    double gain = 0;
    for (int i = 0, before = 2 * pairs - 1; i < 2 * pairs; before = i + 1, i += 2) {
        b_legs[i / 2] = *tour_leg(b, nodes[i], nodes[before]);
        gain += (double)*tour_leg(a, nodes[i], nodes[i + 1]) - b_legs[i / 2];
    }
    c->list[c->count++] = (ab_cycle){nodes, b_legs, pairs, gain};
    c->pairs += pairs;
}

/* Walks at random along edges of A and B in turn, and cuts off each AB-cycle as it closes. */
static void walk_from(ab_cycles *c, const array_tour *a, const array_tour *b, int32_t start,
                      rng *random) {
    int32_t *walk = c->walk;
    walk[0] = start;
    for (int32_t top = 0; top > 0 || c->unshared[start].to[PARENT_A][0] != NONE;) {
        c->unshared[walk[top]].walked_at[top % 2] = top;
        walk[top + 1] = take_edge(c, walk[top], top % 2, random);
        top++;
        int32_t back = c->unshared[walk[top]].walked_at[top % 2];
        if (back == NONE) continue;
        for (int32_t i = back; i < top; i++) c->unshared[walk[i]].walked_at[i % 2] = NONE;
        add_cycle(c, a, b, walk + back + back % 2, (top - back) / 2);
        top = back;
    }
}

void ab_cycles_find(ab_cycles *c, const array_tour *a, const array_tour *b, rng *random) {
    int32_t count = list_differences(c, a, b);
    c->count = c->pairs = 0;
    for (int32_t i = 0, at = rng_below(random, count); i < count; i++, at++) {
        walk_from(c, a, b, c->starts[at < count ? at : at - count], random);
    }
    ab_cycles_locate(c, a);
}

void ab_cycles_locate(ab_cycles *c, const array_tour *a) {
    memset(c->is_listed, 0, ((size_t)a->size / 64 + 1) * sizeof *c->is_listed);
    for (int32_t index = 0; index < c->count; index++) {
        ab_cycle *cycle = &c->list[index];
        for (int i = 0; i < 2 * cycle->pairs && !cycle->is_spent; i += 2) {
            int32_t from = a->position[cycle->nodes[i]], to = a->position[cycle->nodes[i + 1]];
            int32_t apart = abs(from - to), at = (from < to) == (apart == 1) ? from : to;
            cycle->is_spent = apart != 1 && apart != a->size - 1;
            if (cycle->is_spent) break;
            c->is_listed[at / 64] |= 1ULL << at % 64;
            c->cycle_after[at] = index;
        }
    }
}

ab_cycle **ab_cycles_meet(const ab_cycles *c, int32_t begin, int32_t end, ab_cycle **met) {
    for (int32_t first = begin / 64 * 64; first < end; first += 64) {
        uint64_t bits = c->is_listed[first / 64];
        if (first < begin) bits &= UINT64_MAX << (begin - first);
        if (end - first < 64) bits &= ~(UINT64_MAX << (end - first));
        for (; bits; bits &= bits - 1) {
            *met = &c->list[c->cycle_after[first + __builtin_ctzll(bits)]];
            met += (*met)->edges_met++ == 0;
        }
    }
    return met;
}
