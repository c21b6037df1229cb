#include "core/language/optimize/optimize.h"
#include "core/language/optimize/squares.h"

#include <math.h>

scalar optimize_expand(graph *g, scalar total, scratch *memory) {
    if (g->nodes[total.node].op != OP_SUM) return total;
    scratch_mark start = scratch_here(memory);
    double *weights = SCRATCH_ZEROS(memory, double, total.node + 1);
    int32_t count = 0;
    weights[total.node] = total.factor;
    for (int32_t id = total.node; id >= 0; id--) {
        if (weights[id] == 0) continue;
        if (g->nodes[id].op != OP_SUM) {
            count++;
            continue;
        }
        const scalar *operands = graph_operands(g, id);
        for (int32_t k = 0; k < g->nodes[id].count; k++) {
            weights[operands[k].node] += weights[id] * operands[k].factor;
        }
        weights[id] = 0;
    }
    scalar *terms = SCRATCH_ARRAY(memory, scalar, count), *next = terms;
    for (int32_t id = 0; id < total.node; id++) {
        if (weights[id] != 0) *next++ = (scalar){weights[id], id};
    }
    g->site = 0;
    total = graph_operation(g, OP_SUM, terms, count);
    scratch_release(memory, start);
    return total;
}

static bool is_plain_product(const graph *g, scalar term) {
    const scalar *x = graph_operands(g, term.node);
    return g->nodes[term.node].op == OP_MULTIPLY && x[0].node && x[1].node;
}

/* Takes the more often shared factor out of a product, and returns it; or 0, the node of 1. */
static int32_t split_term(const graph *g, const int32_t *shares, scalar *term) {
    if (!is_plain_product(g, *term)) return 0;
    const scalar *x = graph_operands(g, term->node);
    int shared = shares[x[1].node] >= shares[x[0].node];
    if (shares[x[shared].node] < 2) return 0;
    *term = (scalar){term->factor * x[0].factor * x[1].factor, x[!shared].node};
    return x[shared].node;
}

static scalar add_group(square_shortener *s, scalar *terms, int32_t count) {
    summation total;
    summation_start(&total, s->g);
    int32_t squares = 0;
    for (int32_t k = 0; k < count; k++) {
        if (s->g->nodes[terms[k].node].op == OP_SQUARE && terms[k].factor < 0) {
            terms[squares++] = terms[k];
        } else {
            summation_add(&total, terms[k]);
        }
    }
    add_squares(s, terms, squares, &total);
    return summation_total(&total);
}

scalar optimize_factor(graph *g, scalar total, scratch *memory) {
    enum { VISITS_AN_OPERAND = 16 };
    if (g->nodes[total.node].op != OP_SUM) return total;
    scratch_mark start = scratch_here(memory);
    int32_t count = g->nodes[total.node].count, nodes = total.node;
    const scalar *terms = graph_operands(g, total.node);
    int32_t *shares = SCRATCH_ZEROS(memory, int32_t, nodes);
    for (int32_t k = 0; k < count; k++) {
        if (!is_plain_product(g, terms[k])) continue;
        for (int side = 0; side < 2; side++) shares[graph_operands(g, terms[k].node)[side].node]++;
    }

    /* A counting sort by the shared factor. */
    int32_t *ends = SCRATCH_ZEROS(memory, int32_t, nodes + 1);
    scalar *sorted = SCRATCH_ARRAY(memory, scalar, count);
    for (int32_t k = 0; k < count; k++)
        ends[split_term(g, shares, &(scalar){1, terms[k].node}) + 1]++;
    for (int32_t id = 0; id < nodes; id++) ends[id + 1] += ends[id];
    for (int32_t k = 0; k < count; k++) {
        scalar term = terms[k];
        int32_t shared = split_term(g, shares, &term);
        sorted[ends[shared]++] = term;
    }

    square_shortener shortener = {g, memory, SCRATCH_ZEROS(memory, int32_t, nodes),
                                  VISITS_AN_OPERAND * (int64_t)g->operand_count};
    summation sum;
    summation_start(&sum, g);
    for (int32_t id = 0, first = 0; id < nodes; first = ends[id++]) {
        if (ends[id] == first) continue;
        g->site = 1;
        scalar group = add_group(&shortener, sorted + first, ends[id] - first);
        g->site = 2;
        summation_add(&sum, graph_multiply(g, group, (scalar){1, id}));
    }
    total = graph_scale(g, summation_total(&sum), total.factor);
    scratch_release(memory, start);
    return total;
}
