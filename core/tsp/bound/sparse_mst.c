#include "core/tsp/bound/sparse_mst.h"

#include "core/tsp/instance/edge_key.h"

#include <string.h>

/* An edge between two components, which are numbered from 0 in each pass. */
struct mst_edge {
    int32_t a, b;
    uint64_t key; /* edge_key with its halves swapped: the caller's index, then the weight */
};

static const uint64_t NO_EDGE = UINT64_MAX;
enum { COMPONENTS_WORTH_A_CHECK = 10000 };

sparse_mst sparse_mst_new(int32_t stops, int32_t most_edges, run *r, arena *memory) {
    size_t least = (size_t)stops * SCRATCH_PER_STOP / sizeof(struct mst_edge);
    size_t between = (size_t)most_edges < least ? least : (size_t)most_edges + 1;
    return (sparse_mst){.stops = stops,
                        .run = r,
                        .chosen = ARENA_ARRAY(memory, int32_t, stops),
                        .parent = ARENA_ARRAY(memory, int32_t, 2 * (size_t)stops),
                        .joined_at = ARENA_ARRAY(memory, float, 2 * (size_t)stops),
                        .lightest = ARENA_ARRAY(memory, uint64_t, stops),
                        .scratch = ARENA_ARRAY(memory, struct mst_edge, between)};
}

static void find_lightest(sparse_mst *s, int32_t count, int32_t components) {
    const struct mst_edge *between = s->scratch;
    uint64_t *lightest = s->lightest;
    memset(lightest, 0xff, (size_t)components * sizeof *lightest);
    for (int32_t i = 0; i < count; i++) {
        int32_t a = between[i].a, b = between[i].b;
        uint64_t key = between[i].key << 32 | (uint32_t)i, at_a = lightest[a], at_b = lightest[b];
        lightest[a] = key < at_a ? key : at_a;
        lightest[b] = key < at_b ? key : at_b;
    }
}

/* Joins each of the components numbered from `first` to its nearest, and returns how many new
 * components that makes. */
static int32_t merge(sparse_mst *s, int32_t first, int32_t components) {
    const struct mst_edge *between = s->scratch;
    int32_t *to = s->parent + first, merged = 0, chosen = s->chosen_count;
    /* Keys are distinct, so the only cycles are pairs that chose each other. One of each pair
     * becomes a root and takes the new number, written as its complement. */
    for (int32_t component = 0; component < components; component++) {
        if (s->lightest[component] == NO_EDGE) continue;
        struct mst_edge edge = between[edge_key_index(s->lightest[component])];
        int32_t other = edge.a ^ edge.b ^ component;
        int32_t is_root = (s->lightest[other] == s->lightest[component]) & (component < other);
        s->chosen[chosen] = (int32_t)(edge.key >> 32);
        s->joined_at[first + component] = edge_key_weight(s->lightest[component]);
        chosen += !is_root;
        to[component] = other ^ ((other ^ ~merged) & -is_root);
        merged += is_root;
    }
    s->chosen_count = chosen;
    for (int32_t component = 0; component < components; component++) {
        if (s->lightest[component] == NO_EDGE) continue;
        /* Most paths are short, and a fixed number of steps has no branch to mispredict. */
        int32_t label = to[component];
#pragma GCC unroll 3
        for (int step = 0; step < 3; step++) {
            int32_t done = label >> 31;
            label = (label & done) | (to[label & ~done] & ~done);
        }
        if (label >= 0) {
            while (label >= 0) label = to[label];
            for (int32_t at = component, next = to[at]; next >= 0; at = next, next = to[at])
                to[at] = label;
        }
        to[component] = label;
    }
    for (int32_t component = 0; component < components; component++) {
        to[component] = s->lightest[component] == NO_EDGE ? first + component
                                                          : first + components + ~to[component];
    }
    return merged;
}

void sparse_mst_find(sparse_mst *s, const tsp_edge *edges, int32_t count, const double *penalty,
                     int32_t skipped) {
    struct mst_edge *between = s->scratch;
    int32_t left = 0;
    s->chosen_count = 0;
    for (int32_t i = 0; i < count; i++) {
        const tsp_edge *e = &edges[i];
        if (e->from == skipped || e->to == skipped) continue;
        uint64_t key = edge_key(penalized_length(e, penalty), i);
        between[left++] = (struct mst_edge){e->from, e->to, key << 32 | key >> 32};
    }
    for (int32_t first = 0, components = s->stops; components > 0;) {
        const int32_t *parent = s->parent + first;
        find_lightest(s, left, components);
        int32_t merged = merge(s, first, components), kept = 0;
        if (merged > COMPONENTS_WORTH_A_CHECK && run_has_ended(s->run)) return;
        first += components;
        components = merged;
        for (int32_t i = 0; i < left; i++) {
            int32_t a = parent[between[i].a] - first, b = parent[between[i].b] - first;
            between[kept] = (struct mst_edge){a, b, between[i].key};
            kept += a != b;
        }
        left = kept;
    }
}

float sparse_mst_bottleneck(const sparse_mst *s, int32_t a, int32_t b) {
    float heaviest = -INFINITY;
    for (; a != b; a = s->parent[a], b = s->parent[b]) {
        float level = s->joined_at[a] > s->joined_at[b] ? s->joined_at[a] : s->joined_at[b];
        heaviest = level > heaviest ? level : heaviest;
    }
    return heaviest;
}
