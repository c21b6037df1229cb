#include "core/language/optimize/optimize.h"

#include "core/language/graph/algebra.h"

/* Mixtures that are written out by hand are small. Those over data have no hidden modes. */
enum { MOST_NODES = 50000, MOST_DEPTH = 12 };

typedef struct {
    graph *g;
    scratch *memory;
    scalar *components;
    int count, most;
} splitter;

static scalar operand_of(const graph *g, scalar x, int32_t k) {
    return graph_operands(g, x.node)[k];
}

static bool is_mixture(const graph *g, scalar term) {
    operation op = g->nodes[term.node].op;
    if (!(term.factor > 0) || op != OP_LOG) return term.factor > 0 && op == OP_LOG_SUM_EXP;
    scalar sum = operand_of(g, term, 0);
    bool of_densities = sum.factor == 1 && g->nodes[sum.node].op == OP_SUM;
    for (int32_t k = 0; of_densities && k < g->nodes[sum.node].count; k++) {
        scalar addend = operand_of(g, sum, k);
        of_densities = !is_constant(addend) && graph_range(g, addend).low >= 0;
    }
    return of_densities;
}

/* Lists the components of rest + part that differ in `part`. Returns whether there are any. */
static bool split(splitter *s, scalar rest, scalar part, int depth) {
    graph *g = s->g;
    part = optimize_expand(g, part, s->memory);
    bool is_sum = g->nodes[part.node].op == OP_SUM, found = false;
    for (int32_t k = 0; k < (is_sum ? g->nodes[part.node].count : 1) && s->count <= s->most; k++) {
        scalar term = is_sum ? graph_scale(g, operand_of(g, part, k), part.factor) : part;
        if (depth == MOST_DEPTH || !is_mixture(g, term)) continue;
        found = true;
        scalar others = graph_add(g, rest, graph_subtract(g, part, term));
        bool of_logs = g->nodes[term.node].op == OP_LOG_SUM_EXP;
        scalar sum = of_logs ? term : operand_of(g, term, 0);
        for (int32_t n = 0; n < g->nodes[sum.node].count; n++) {
            scalar addend = operand_of(g, sum, n);
            addend = graph_scale(g, of_logs ? addend : graph_log(g, addend), term.factor);
            if (split(s, others, addend, depth + 1) || s->count++ >= s->most) continue;
            s->components[s->count - 1] =
                optimize_expand(g, graph_add(g, others, addend), s->memory);
        }
    }
    return found;
}

int optimize_components(graph *g, scalar total, scalar *components, int most, scratch *memory) {
    splitter s = {g, memory, components, 0, most};
    int mixtures = 0;
    for (int32_t k = 0; g->nodes[total.node].op == OP_SUM && k < g->nodes[total.node].count; k++)
        mixtures += is_mixture(g, operand_of(g, total, k));
    if (g->node_count <= MOST_NODES && 2 * mixtures <= most) split(&s, constant(0), total, 0);
    return s.count <= most ? s.count : 0;
}
