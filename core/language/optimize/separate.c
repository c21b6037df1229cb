#include "core/language/optimize/optimize.h"

/* Which of the inputs a node depends on: none, one (its number plus 1), or several. */
enum { OWNER_NONE = 0, OWNER_SEVERAL = -1 };

static int32_t *find_owners(const graph *g, int32_t first_input, int32_t count, scratch *memory) {
    int32_t *owners = SCRATCH_ZEROS(memory, int32_t, g->node_count);
    for (int32_t id = 1; id < g->node_count; id++) {
        const node *n = &g->nodes[id];
        if (n->op == OP_INPUT && n->first >= first_input && n->first - first_input < count) {
            owners[id] = n->first - first_input + 1;
        }
        for (int32_t k = 0; k < n->count; k++) {
            int32_t other = owners[graph_operands(g, id)[k].node];
            if (other != OWNER_NONE && other != owners[id])
                owners[id] = owners[id] ? OWNER_SEVERAL : other;
        }
    }
    return owners;
}

void optimize_separate(graph *g, scalar total, scalar other, int32_t first_input, int32_t count,
                       scalar *shares, bool *apart, scratch *memory) {
    scratch_mark start = scratch_here(memory);
    const int32_t *owners = find_owners(g, first_input, count, memory);
    bool is_sum = g->nodes[total.node].op == OP_SUM;
    int32_t terms = is_sum ? g->nodes[total.node].count : 1;
    bool *entangled = SCRATCH_ZEROS(memory, bool, g->node_count);
    entangled[other.node] = true;
    for (int32_t k = 0; k < terms; k++) {
        int32_t id = is_sum ? graph_operands(g, total.node)[k].node : total.node;
        entangled[id] |= owners[id] == OWNER_SEVERAL;
    }
    for (int32_t id = g->node_count - 1; id > 0; id--) {
        if (!entangled[id] || owners[id] == OWNER_NONE) continue;
        if (g->nodes[id].op == OP_INPUT) apart[owners[id] - 1] = false;
        for (int32_t k = 0; k < g->nodes[id].count; k++)
            entangled[graph_operands(g, id)[k].node] = true;
    }
    g->site = 0;
    for (int32_t k = 0; k < count; k++) shares[k] = constant(0);
    for (int32_t k = 0; k < terms; k++) {
        scalar term =
            is_sum ? graph_scale(g, graph_operands(g, total.node)[k], total.factor) : total;
        int32_t owner = owners[is_sum ? graph_operands(g, total.node)[k].node : total.node];
        if (owner > 0 && apart[owner - 1])
            shares[owner - 1] = graph_add(g, shares[owner - 1], term);
    }
    scratch_release(memory, start);
}
