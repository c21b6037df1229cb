#include "core/language/graph/rows.h"

#include "core/language/graph/algebra.h"
#include "core/language/intern.h"

#include <stdlib.h>

void rows_start(row_space *space, graph *g, int64_t fewest, scratch *kept) {
    space->fewest = fewest;
    space->kept = kept;
    space->lasting.sandbox = space->work.sandbox = g->sandbox;
    space->row = graph_row_node(g, OP_ROW, NULL, 0, ON_ROW, (interval){0, INT32_MAX});
    g->rows = space;
}

void rows_free(row_space *space) {
    scratch_free(&space->lasting);
    scratch_free(&space->work);
    graph_free(&space->plate);
    graph_free(&space->simplified_plate);
}

static bool same_entries(const row_table *a, const row_table *b) {
    if (a->count != b->count) return false;
    if (a->at == b->at && a->stride == b->stride) return true;
    for (int64_t k = 0; k < a->count; k++) {
        if (!same_scalar(a->at[k * a->stride], b->at[k * b->stride])) return false;
    }
    return true;
}

/* The number of a recent table with the same entries, or -1. */
static int32_t find_table(const row_space *space, const row_table *t) {
    enum { MOST_COMPARED = 256 };
    int32_t end = space->tables.count;
    for (int32_t k = end - 1; k >= 0 && k >= end - MOST_COMPARED; k--) {
        if (same_entries(&space->tables.at[k], t)) return k;
    }
    return -1;
}

static void describe_table(const graph *g, row_table *t) {
    bool are_whole = true;
    t->range = (interval){INFINITY, -INFINITY};
    sandbox_count(g->sandbox, t->count / 8);
    for (int64_t k = 0; k < t->count; k++) {
        scalar x = t->at[k * t->stride];
        interval own = is_constant(x) ? interval_of(x.factor) : graph_range(g, x);
        t->depends |= graph_depends(g, x);
        if (own.low < t->range.low) t->range.low = own.low;
        if (own.high > t->range.high) t->range.high = own.high;
        t->range.may_be_nan |= own.may_be_nan;
        are_whole = are_whole && is_constant(x) && x.factor == floor(x.factor);
    }
    t->has_few_values = are_whole && t->range.high - t->range.low < (double)g->rows->fewest;
}

/* Data stay where they are. Any other variable may change or go out of scope. */
static void keep_table(row_space *space, row_table t) {
    if (!scratch_holds(space->kept, t.at)) {
        scalar *copy = SCRATCH_ARRAY(&space->lasting, scalar, t.count);
        for (int64_t k = 0; k < t.count; k++) copy[k] = t.at[k * t.stride];
        t.at = copy;
        t.stride = 1;
    }
    LIST_ADD(&space->lasting, space->tables, t);
}

static scalar load(graph *g, scalar position, int32_t number) {
    const row_table *t = &g->rows->tables.at[number];
    if (is_constant(position)) return rows_entry(t, position.factor);
    scalar operands[] = {position, constant(number)};
    return graph_row_node(g, OP_LOAD, operands, 2, t->depends, t->range);
}

bool rows_load(graph *g, scalar position, const scalar *at, int32_t count, int64_t stride,
               scalar *loaded) {
    row_table t = {at, stride, count};
    int32_t number = find_table(g->rows, &t);
    if (number < 0) {
        describe_table(g, &t);
        if (t.depends & ON_ROW) return false;
        if (t.depends && count >= g->rows->fewest) sandbox_bail_out(g->sandbox);
        number = g->rows->tables.count;
        keep_table(g->rows, t);
    }
    *loaded = load(g, position, number);
    return true;
}

scalar rows_shift(graph *g, scalar x, double number) {
    const scalar *terms = graph_operands(g, x.node);
    const node *n = &g->nodes[x.node];
    if (x.factor == 1 && n->op == OP_SUM && n->count == 2 && is_constant(terms[0]))
        return graph_add(g, constant(number + terms[0].factor), terms[1]);
    return graph_add(g, constant(number), x);
}

static int compare_ids(const void *a, const void *b) {
    return *(const int32_t *)a - *(const int32_t *)b;
}

row_nodes rows_list(graph *g, const scalar *roots, int32_t root_count) {
    scratch *memory = &g->rows->work;
    intern_table seen = {memory};
    LIST_OF(int32_t) ids = {0};
    for (int32_t at = -1; at < ids.count; at++) {
        const scalar *x = at < 0 ? roots : graph_operands(g, ids.at[at]);
        int32_t count = at < 0 ? root_count : g->nodes[ids.at[at]].count;
        sandbox_count(g->sandbox, count);
        for (int32_t k = 0; k < count; k++) {
            if (graph_varies_by_row(g, x[k]) && intern_key(&seen, x[k].node) == ids.count)
                LIST_ADD(memory, ids, x[k].node);
        }
    }
    if (ids.count) qsort(ids.at, ids.count, sizeof *ids.at, compare_ids);
    return (row_nodes){ids.at, ids.count};
}

int32_t rows_place(const row_nodes *list, int32_t id) {
    int32_t place = 0;
    for (int32_t left = list->count; left > 1; left -= left / 2)
        place += list->ids[place + left / 2] <= id ? left / 2 : 0;
    return place;
}

row_formula rows_formula(graph *g, scalar root) {
    scratch *memory = &g->rows->work;
    row_formula f = {g, root, rows_list(g, &root, 1)};
    f.copies = SCRATCH_ARRAY(memory, scalar, f.nodes.count);
    f.operands = SCRATCH_ARRAY(memory, scalar, SUMMATION_TERMS);
    return f;
}

/* Makes a node again by way of algebra.h, whose identities may apply now. */
static scalar rebuild(graph *g, const node *n, const scalar *x) {
    switch (n->op) {
    case OP_LOAD: return load(g, x[0], (int32_t)x[1].factor);
    case OP_SUM: return n->count == 2 ? graph_add(g, x[0], x[1]) : graph_sum(g, x, n->count);
    case OP_MULTIPLY: return graph_multiply(g, x[0], x[1]);
    case OP_SQUARE: return graph_square(g, x[0]);
    case OP_INVERSE: return graph_inverse(g, x[0]);
    case OP_LOG: return graph_log(g, x[0]);
    case OP_LOG1P: return graph_log1p(g, x[0]);
    case OP_LOG_SUM_EXP: return graph_log_sum_exp(g, x[0], x[1]);
    case OP_SELECT: return graph_select(g, x[0], x[1], x[2]);
    default: return graph_operation(g, n->op, x, n->count);
    }
}

static scalar copy_of(const row_formula *f, scalar x) {
    if (!graph_varies_by_row(f->g, x)) return x;
    return graph_scale(f->g, f->copies[rows_place(&f->nodes, x.node)], x.factor);
}

scalar rows_replace(const row_formula *f, int32_t id, scalar by) {
    graph *g = f->g;
    uint32_t site = g->site;
    sandbox_count(g->sandbox, 1 + f->nodes.count / 4);
    for (int32_t at = 0; at < f->nodes.count; at++) {
        int32_t original = f->nodes.ids[at];
        node n = g->nodes[original];
        bool differs = false;
        g->site = n.site;
        for (int32_t k = 0; k < n.count && original != id; k++) {
            scalar x = graph_operands(g, original)[k];
            f->operands[k] = copy_of(f, x);
            differs |= !same_scalar(x, f->operands[k]);
        }
        f->copies[at] = original == id ? by
                        : differs      ? rebuild(g, &n, f->operands)
                                       : (scalar){1, original};
    }
    g->site = site;
    return copy_of(f, f->root);
}

scalar rows_substitute(graph *g, scalar root, int32_t id, scalar by) {
    if (same_scalar(by, (scalar){1, id})) return root;
    scratch_mark start = scratch_here(&g->rows->work);
    row_formula f = rows_formula(g, root);
    scalar replaced = rows_replace(&f, id, by);
    scratch_release(&g->rows->work, start);
    return replaced;
}
