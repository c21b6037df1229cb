#include "core/language/machine/schedule.h"

#include "core/language/intern.h"

#include <string.h>

void schedule_sort(int32_t *items, int32_t count, const int32_t *keys, int32_t key_count,
                   scratch *memory) {
    if (key_count < 2) return;
    scratch_mark start = scratch_here(memory);
    int32_t *next = SCRATCH_ZEROS(memory, int32_t, key_count + 1);
    int32_t *sorted = SCRATCH_ARRAY(memory, int32_t, count);
    for (int32_t k = 0; k < count; k++) next[keys[items[k]] + 1]++;
    for (int32_t key = 0; key < key_count; key++) next[key + 1] += next[key];
    for (int32_t k = 0; k < count; k++) sorted[next[keys[items[k]]]++] = items[k];
    memcpy(items, sorted, count * sizeof *items);
    scratch_release(memory, start);
}

/* The dependency graph between kinds, in CSR form. */
typedef struct {
    int32_t *first;
    LIST_OF(int32_t) kinds;
} kind_graph;

/* s->order must be sorted by kind. */
static kind_graph build_kind_graph(const graph *g, const node_schedule *s, scratch *memory) {
    kind_graph n = {SCRATCH_ZEROS(memory, int32_t, s->kind_count + 1)};
    int32_t *last_user = SCRATCH_ZEROS(memory, int32_t, s->kind_count);
    for (int32_t at = 0; at < s->count; at++) {
        int32_t id = s->order[at], user = s->kind[id];
        const scalar *operands = graph_operands(g, id);
        for (int32_t k = 0; k < g->nodes[id].count; k++) {
            int32_t used = s->kind[operands[k].node];
            if (last_user[used] != user) LIST_ADD(memory, n.kinds, used);
            last_user[used] = user;
        }
        n.first[user + 1] = n.kinds.count;
    }
    return n;
}

/* Tarjan's (1972) strongly connected components, without recursion. It finds them in dependency
 * order. */
static int32_t find_stages(node_schedule *s, const kind_graph *n, scratch *memory) {
    int32_t *visit = SCRATCH_ZEROS(memory, int32_t, 5 * (int64_t)s->kind_count);
    int32_t *low_link = visit + s->kind_count, *cursor = low_link + s->kind_count;
    int32_t *path = cursor + s->kind_count, *open = path + s->kind_count;
    int32_t visits = 0, stages = 0, depth = 0, open_count = 0;
    for (int32_t root = 0; root < s->kind_count; root++) {
        if (!visit[root]) path[depth++] = root;
        while (depth > 0) {
            int32_t kind = path[depth - 1];
            if (!visit[kind]) {
                visit[kind] = low_link[kind] = ++visits;
                cursor[kind] = n->first[kind];
                open[open_count++] = kind;
                s->stage[kind] = -1;
            }
            if (n->kinds.at && cursor[kind] < n->first[kind + 1]) {
                int32_t needed = n->kinds.at[cursor[kind]];
                if (!visit[needed]) {
                    path[depth++] = needed;
                    continue;
                }
                if (s->stage[needed] < 0 && low_link[needed] < low_link[kind])
                    low_link[kind] = low_link[needed];
                cursor[kind]++;
                continue;
            }
            depth--;
            if (low_link[kind] < visit[kind]) continue;
            while (s->stage[kind] < 0) s->stage[open[--open_count]] = stages;
            stages++;
        }
    }
    return stages;
}

node_schedule schedule_graph(const graph *g, scratch *memory) {
    int32_t first = g->input_count + 1;
    node_schedule s = {SCRATCH_ARRAY(memory, int32_t, g->node_count), g->node_count - first,
                       SCRATCH_ZEROS(memory, int32_t, g->node_count),
                       SCRATCH_ZEROS(memory, int32_t, g->node_count)};
    intern_table kinds = {memory};
    intern_key(&kinds, OP_ONE);
    for (int32_t id = first; id < g->node_count; id++) {
        s.kind[id] = intern_key(&kinds, (uint64_t)g->nodes[id].site << 8 | g->nodes[id].op);
        s.order[id - first] = id;
    }
    sandbox_count(g->sandbox, g->node_count);
    s.kind_count = kinds.count;
    s.stage = SCRATCH_ARRAY(memory, int32_t, s.kind_count);

    scratch_mark start = scratch_here(memory);
    schedule_sort(s.order, s.count, s.kind, s.kind_count, memory);
    kind_graph n = build_kind_graph(g, &s, memory);
    int32_t stage_count = find_stages(&s, &n, memory), level_count = 1;
    int32_t *stage_of_node = SCRATCH_ZEROS(memory, int32_t, g->node_count);
    for (int32_t id = first; id < g->node_count; id++) {
        stage_of_node[id] = s.stage[s.kind[id]];
        const scalar *operands = graph_operands(g, id);
        for (int32_t k = 0; k < g->nodes[id].count; k++) {
            int32_t used = operands[k].node;
            if (stage_of_node[used] != stage_of_node[id] || s.level[used] < s.level[id]) continue;
            s.level[id] = s.level[used] + 1;
        }
        if (s.level[id] >= level_count) level_count = s.level[id] + 1;
    }
    schedule_sort(s.order, s.count, s.level, level_count, memory);
    schedule_sort(s.order, s.count, stage_of_node, stage_count, memory);
    scratch_release(memory, start);
    return s;
}
