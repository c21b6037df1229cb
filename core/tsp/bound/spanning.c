#include "core/tsp/bound/spanning.h"

#include "core/tsp/edge_order.h"

#include <string.h>

/* An edge between two parts, which are numbered from 0 in each pass. */
struct crossing {
    int32_t a, b;
    uint64_t key;
};

static const uint64_t NO_EDGE = UINT64_MAX;
enum { PARTS_WORTH_A_CHECK = 10000 };

spanning spanning_new(int32_t stops, int32_t most_edges, run *r, arena *memory) {
    size_t least = (size_t)stops * SCRATCH_PER_STOP / sizeof(struct crossing);
    size_t crossings = (size_t)most_edges < least ? least : (size_t)most_edges + 1;
    return (spanning){.stops = stops,
                      .run = r,
                      .chosen = ARENA_ARRAY(memory, int32_t, stops),
                      .parent = ARENA_ARRAY(memory, int32_t, 2 * (size_t)stops),
                      .joined_at = ARENA_ARRAY(memory, float, 2 * (size_t)stops),
                      .lightest = ARENA_ARRAY(memory, uint64_t, stops),
                      .scratch = ARENA_ARRAY(memory, struct crossing, crossings)};
}

static inline void offer(uint64_t *lightest, uint64_t key) {
    *lightest = key < *lightest ? key : *lightest;
}

/* Joins each of the parts numbered from `first` to its nearest, and returns how many new parts that
 * makes. On entry `parent` holds the nearest part's number in this pass. */
static int32_t merge(spanning *s, int32_t first, int32_t parts, const tsp_edge *edges,
                     const double *penalty) {
    int32_t *to = s->parent + first, merged = 0;
    /* Keys are distinct, so the only cycles are pairs that chose each other. One of each pair
     * becomes a root and takes the new number, written as its complement. */
    for (int32_t part = 0; part < parts; part++) {
        if (s->lightest[part] == NO_EDGE) continue;
        int32_t edge = edge_index(s->lightest[part]), other = to[part];
        bool root = (s->lightest[other] == s->lightest[part]) & (part < other);
        s->joined_at[first + part] = penalized(&edges[edge], penalty);
        s->chosen[s->chosen_count] = edge;
        s->chosen_count += !root;
        to[part] = root ? ~merged : other;
        merged += root;
    }
    for (int32_t part = 0; part < parts; part++) {
        if (s->lightest[part] == NO_EDGE) continue;
        int32_t label = to[part];
        while (label >= 0) label = to[label];
        for (int32_t at = part, next = to[at]; next >= 0; at = next, next = to[at]) to[at] = label;
    }
    for (int32_t part = 0; part < parts; part++) {
        to[part] = s->lightest[part] == NO_EDGE ? first + part : first + parts + ~to[part];
    }
    return merged;
}

/* Renames an edge's ends after a merge, and keeps it if they are still apart. */
static inline int32_t carry_over(spanning *s, struct crossing edge, const int32_t *parent,
                                 int32_t next_first, int32_t kept) {
    int32_t a = parent[edge.a] - next_first, b = parent[edge.b] - next_first;
    ((struct crossing *)s->scratch)[kept] = (struct crossing){a, b, edge.key};
    return kept + (a != b);
}

static int32_t merge_stops(spanning *s, const tsp_edge *edges, int32_t count, const double *penalty,
                           int32_t skipped, int32_t *kept) {
    memset(s->lightest, 0xff, (size_t)s->stops * sizeof *s->lightest);
    for (int32_t i = 0; i < count; i++) {
        if (edges[i].from == skipped || edges[i].to == skipped) continue;
        uint64_t key = edge_key(penalized(&edges[i], penalty), i);
        offer(&s->lightest[edges[i].from], key);
        offer(&s->lightest[edges[i].to], key);
    }
    for (int32_t stop = 0; stop < s->stops; stop++) {
        if (s->lightest[stop] == NO_EDGE) continue;
        const tsp_edge *edge = &edges[edge_index(s->lightest[stop])];
        s->parent[stop] = edge->from ^ edge->to ^ stop;
    }
    int32_t parts = merge(s, 0, s->stops, edges, penalty), left = 0;
    for (int32_t i = 0; i < count; i++) {
        if (edges[i].from == skipped || edges[i].to == skipped) continue;
        struct crossing edge = {edges[i].from, edges[i].to,
                                edge_key(penalized(&edges[i], penalty), i)};
        left = carry_over(s, edge, s->parent, s->stops, left);
    }
    *kept = left;
    return parts;
}

void spanning_find(spanning *s, const tsp_edge *edges, int32_t count, const double *penalty,
                   int32_t skipped) {
    const struct crossing *crossings = s->scratch;
    s->chosen_count = 0;
    int32_t left = 0, parts = merge_stops(s, edges, count, penalty, skipped, &left);
    for (int32_t first = s->stops; parts > 0;) {
        if (parts > PARTS_WORTH_A_CHECK && run_has_ended(s->run)) return;
        int32_t *parent = s->parent + first, kept = 0, unused = 0;
        memset(s->lightest, 0xff, (size_t)parts * sizeof *s->lightest);
        for (int32_t i = 0; i < left; i++) {
            offer(&s->lightest[crossings[i].a], crossings[i].key);
            offer(&s->lightest[crossings[i].b], crossings[i].key);
        }
        for (int32_t i = 0; i < left; i++) {
            struct crossing edge = crossings[i];
            *(s->lightest[edge.a] == edge.key ? &parent[edge.a] : &unused) = edge.b;
            *(s->lightest[edge.b] == edge.key ? &parent[edge.b] : &unused) = edge.a;
        }
        int32_t merged = merge(s, first, parts, edges, penalty);
        first += parts;
        for (int32_t i = 0; i < left; i++) kept = carry_over(s, crossings[i], parent, first, kept);
        left = kept;
        parts = merged;
    }
}

float spanning_bottleneck(const spanning *s, int32_t a, int32_t b) {
    float heaviest = -INFINITY;
    for (; a != b; a = s->parent[a], b = s->parent[b]) {
        float level = s->joined_at[a] > s->joined_at[b] ? s->joined_at[a] : s->joined_at[b];
        heaviest = level > heaviest ? level : heaviest;
    }
    return heaviest;
}
