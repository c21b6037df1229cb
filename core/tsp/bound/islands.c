#include "core/tsp/bound/islands.h"

#include "core/tsp/edge_order.h"

/* Stops come first, then one group for each edge of the tree, in order of length. */
typedef struct {
    int32_t parent, leader;
    int32_t size;
    float height; /* the edge that made it */
} group;

static int32_t leader_of(group *groups, int32_t at) {
    while (groups[at].leader != at) at = groups[at].leader = groups[groups[at].leader].leader;
    return at;
}

static void link_groups(const spanning *tree, const tsp_edge *edges, group *groups,
                        uint64_t *keys) {
    for (int32_t i = 0; i < tree->stops + tree->chosen_count; i++) groups[i] = (group){i, i, 1};
    for (int32_t i = 0; i < tree->chosen_count; i++) {
        keys[i] = edge_key(edges[tree->chosen[i]].length, tree->chosen[i]);
    }
    const uint64_t *sorted = edge_keys_sort(keys, tree->chosen_count);
    for (int32_t i = 0; i < tree->chosen_count; i++) {
        tsp_edge edge = edges[edge_index(sorted[i])];
        group *a = &groups[leader_of(groups, edge.from)], *b = &groups[leader_of(groups, edge.to)];
        a->parent = a->leader = b->parent = b->leader = tree->stops + i;
        groups[tree->stops + i].size = a->size + b->size;
        groups[tree->stops + i].height = edge.length;
    }
}

static float moat_of(const group *groups, int32_t at) {
    return groups[groups[at].parent].height - groups[at].height;
}

/* The water must be wide beside both the island's own edges and the median edge. A group with most
 * of the stops is mainland: shifting the rest does the same, and costs fewer stops their digits. */
static bool is_island(const group *groups, int32_t at, int32_t stops, float median) {
    float moat = moat_of(groups, at);
    return moat > 0.2F * groups[at].height && moat > 0.5F * median && groups[at].size <= stops / 2;
}

static islands list_islands(const spanning *tree, group *groups, arena *memory) {
    int32_t stops = tree->stops, total = stops + tree->chosen_count;
    float median = groups[stops + tree->chosen_count / 2].height;
    islands found = {.count = 1};
    for (int32_t at = stops; at < total; at++) found.count += is_island(groups, at, stops, median);
    found.list = ARENA_ARRAY(memory, island, found.count);
    found.home = ARENA_ARRAY(memory, int32_t, stops);
    if (memory->failed) return found;
    /* From the top down, `leader` becomes the smallest island that holds the group. */
    int32_t mainland = found.count - 1, next = mainland;
    for (int32_t at = total - 1; at >= 0; at--) {
        int32_t around = groups[at].parent == at ? mainland : groups[groups[at].parent].leader;
        groups[at].leader = around;
        if (at < stops) {
            found.home[at] = around;
        } else if (is_island(groups, at, stops, median)) {
            groups[at].leader = --next;
            found.list[next] = (island){around, moat_of(groups, at), moat_of(groups, at)};
        }
    }
    return found;
}

islands islands_find(const spanning *tree, const tsp_edge *edges, arena *memory) {
    _Static_assert(2 * sizeof(group) + 2 * sizeof(uint64_t) <= SCRATCH_PER_STOP, "it must fit");
    uint64_t *keys = tree->scratch;
    group *groups = (group *)(keys + 2 * (size_t)tree->stops);
    link_groups(tree, edges, groups, keys);
    return list_islands(tree, groups, memory);
}
