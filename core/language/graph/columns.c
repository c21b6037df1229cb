#include "core/language/graph/columns.h"

#include "core/language/intern.h"
#include "core/language/machine/kernels.h"

#include <string.h>

enum { TILE = 128 };

/* Evaluates some row data for one tile of a set after another. */
typedef struct {
    graph *g;
    row_set set;
    row_nodes nodes;
    double (*values)[TILE];
    int32_t first, count; /* the members of the set that are in the tile */
} column_reader;

static column_reader column_reader_new(graph *g, const scalar *roots, int32_t count, row_set set) {
    column_reader r = {g, set, rows_list(g, roots, count)};
    r.values = scratch_take(&g->rows->work, r.nodes.count, sizeof *r.values);
    return r;
}

static int32_t row_of(row_set set, int32_t member) {
    return set.rows ? set.rows[member] : member;
}

static void read_scalar(const column_reader *r, scalar x, double *restrict out) {
    if (is_constant(x)) {
        for (int n = 0; n < TILE; n++) out[n] = x.factor;
        return;
    }
    const double *values = r->values[rows_place(&r->nodes, x.node)];
    for (int32_t n = 0; n < r->count; n++) out[n] = x.factor * values[n];
}

static void compute(const column_reader *r, int32_t id, double *restrict out) {
    const node *own = &r->g->nodes[id];
    const scalar *x = graph_operands(r->g, id);
    double in[MAX_ARITY][TILE], arguments[MAX_ARITY], partials[MAX_ARITY];
    if (own->op == OP_ROW) {
        for (int32_t n = 0; n < r->count; n++) out[n] = row_of(r->set, r->first + n);
    } else if (own->op == OP_LOAD) {
        row_table table = *rows_table(r->g, id);
        read_scalar(r, x[0], in[0]);
        for (int32_t n = 0; n < r->count; n++) out[n] = rows_entry(&table, in[0][n]).factor;
    } else if (own->op == OP_SUM) {
        read_scalar(r, x[0], out);
        for (int32_t k = 1; k < own->count; k++) {
            read_scalar(r, x[k], in[0]);
            for (int32_t n = 0; n < r->count; n++) out[n] += in[0][n];
        }
    } else {
        const primitive *p = r->g->primitives[own->op];
        for (int k = 0; k < p->arity; k++) read_scalar(r, x[k], in[k]);
        for (int32_t n = 0; n < r->count; n++) {
            for (int k = 0; k < p->arity; k++) arguments[k] = in[k][n];
            out[n] = p->evaluate(arguments, partials, 0);
        }
    }
}

/* Returns false after the last tile. */
static bool read_tile(column_reader *r) {
    enum { VALUES_A_STEP = 16 };
    r->first += r->count;
    r->count = r->set.count - r->first < TILE ? r->set.count - r->first : TILE;
    if (r->count == 0) return false;
    sandbox_count(r->g->sandbox, 1 + (int64_t)r->nodes.count * r->count / VALUES_A_STEP);
    for (int32_t at = 0; at < r->nodes.count; at++) compute(r, r->nodes.ids[at], r->values[at]);
    return true;
}

const double *columns_evaluate(graph *g, scalar x, row_set set, scratch *memory) {
    double *column = kernel_array(memory, set.count), tile[TILE];
    for (int64_t n = set.count; n < whole_blocks(set.count); n++) column[n] = 0;
    scratch_mark start = scratch_here(&g->rows->work);
    for (column_reader r = column_reader_new(g, &x, 1, set); read_tile(&r);) {
        read_scalar(&r, x, tile);
        for (int32_t n = 0; n < r.count; n++) {
            if (isnan(column[r.first + n] = tile[n])) sandbox_bail_out(g->sandbox);
        }
    }
    scratch_release(&g->rows->work, start);
    return column;
}

bool columns_is_row(graph *g, scalar x, int32_t count) {
    if (same_scalar(x, g->rows->row)) return true;
    scratch_mark start = scratch_here(&g->rows->work);
    double tile[TILE];
    bool is_row = true;
    for (column_reader r = column_reader_new(g, &x, 1, (row_set){NULL, count});
         is_row && read_tile(&r);) {
        read_scalar(&r, x, tile);
        for (int32_t n = 0; n < r.count; n++) is_row &= tile[n] == r.first + n;
    }
    scratch_release(&g->rows->work, start);
    return is_row;
}

typedef LIST_OF(scalar) scalar_list;

/* The row data that a formula's operations on parameters read; or the formula, if it is data. */
static scalar_list data_of(graph *g, scalar formula) {
    scratch *memory = &g->rows->work;
    scalar_list data = {0};
    if (graph_is_row_data(g, formula)) LIST_ADD(memory, data, formula);
    row_nodes nodes = rows_list(g, &formula, 1);
    for (int32_t at = 0; at < nodes.count; at++) {
        const node *n = &g->nodes[nodes.ids[at]];
        for (int32_t k = 0; n->depends & ON_INPUT && k < n->count; k++) {
            scalar x = graph_operands(g, nodes.ids[at])[k];
            if (graph_is_row_data(g, x)) LIST_ADD(memory, data, x);
        }
    }
    return data;
}

bool columns_agree(graph *g, scalar formula, row_set one, row_set other) {
    scratch_mark start = scratch_here(&g->rows->work);
    scalar_list data = data_of(g, formula);
    column_reader a = column_reader_new(g, data.at, data.count, one);
    column_reader b = column_reader_new(g, data.at, data.count, other);
    bool agree = true;
    while (agree && read_tile(&a) && read_tile(&b)) {
        for (int32_t k = 0; k < data.count; k++) {
            int32_t at = rows_place(&a.nodes, data.at[k].node);
            for (int32_t n = 0; n < a.count; n++) agree &= a.values[at][n] == b.values[at][n];
        }
    }
    scratch_release(&g->rows->work, start);
    return agree;
}

/* The finaliser of SplitMix64. It is a bijection, so rows that differ in one number never collide,
 * and others do with a probability of 2^-64. */
static uint64_t mixed(uint64_t hash, double x) {
    uint64_t bits = 0;
    memcpy(&bits, &x, sizeof bits);
    hash += bits + 0x9e3779b97f4a7c15;
    hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9;
    hash = (hash ^ hash >> 27) * 0x94d049bb133111eb;
    return hash ^ hash >> 31;
}

row_classes columns_classify(graph *g, scalar formula, row_set set, int32_t most) {
    scratch *memory = &g->rows->work;
    LIST_OF(int32_t) first = {0};
    LIST_ADD(memory, first, row_of(set, 0));
    if (!graph_varies_by_row(g, formula)) return (row_classes){1, NULL, first.at};
    scalar_list data = data_of(g, formula);
    int32_t *of = SCRATCH_ARRAY(memory, int32_t, set.count);
    intern_table seen = {memory};
    for (column_reader r = column_reader_new(g, data.at, data.count, set); read_tile(&r);) {
        uint64_t hashes[TILE] = {0};
        for (int32_t k = 0; k < data.count; k++) {
            const double *values = r.values[rows_place(&r.nodes, data.at[k].node)];
            for (int32_t n = 0; n < r.count; n++) hashes[n] = mixed(hashes[n], values[n]);
        }
        for (int32_t n = 0; n < r.count; n++) {
            of[r.first + n] = intern_key(&seen, hashes[n]);
            if (seen.count > first.count) LIST_ADD(memory, first, row_of(set, r.first + n));
        }
        if (first.count > most) return (row_classes){0};
    }
    return (row_classes){first.count, of, first.at};
}

const double *columns_sum(graph *g, scalar x, row_set set, const row_classes *classes) {
    double *sums = SCRATCH_ZEROS(&g->rows->work, double, classes->count), tile[TILE];
    if (is_constant(x) && !classes->of) {
        sums[0] = x.factor * set.count;
        set.count = 0;
    }
    for (column_reader r = column_reader_new(g, &x, 1, set); read_tile(&r);) {
        double part = 0;
        read_scalar(&r, x, tile);
        for (int32_t n = 0; !classes->of && n < r.count; n++) part += tile[n];
        for (int32_t n = 0; classes->of && n < r.count; n++)
            sums[classes->of[r.first + n]] += tile[n];
        sums[0] += part;
    }
    for (int32_t k = 0; k < classes->count; k++) {
        if (!isfinite(sums[k])) sandbox_bail_out(g->sandbox);
    }
    return sums;
}

row_set columns_sort(graph *g, row_set set, const row_classes *classes) {
    if (classes->count == 1) return set;
    int32_t *rows = SCRATCH_ARRAY(&g->rows->work, int32_t, set.count);
    int32_t *next = SCRATCH_ZEROS(&g->rows->work, int32_t, classes->count + 1);
    for (int32_t n = 0; n < set.count; n++) next[classes->of[n] + 1]++;
    for (int32_t k = 0; k < classes->count; k++) next[k + 1] += next[k];
    for (int32_t n = 0; n < set.count; n++) rows[next[classes->of[n]]++] = row_of(set, n);
    for (int32_t n = 0, k = 0; n < set.count; n++) classes->of[n] = k += n == next[k];
    return (row_set){rows, set.count};
}

const row_set *columns_split(graph *g, row_set set, const row_classes *classes) {
    row_set *parts = SCRATCH_ZEROS(&g->rows->work, row_set, classes->count);
    parts[0] = set = columns_sort(g, set, classes);
    for (int32_t n = 0; classes->count > 1 && n < set.count; n++) {
        if (n == 0 || classes->of[n] != classes->of[n - 1])
            parts[classes->of[n]] = (row_set){&set.rows[n], 0};
        parts[classes->of[n]].count++;
    }
    return parts;
}
