/* Code generation for sums: one at a time, or many together as a sparse matrix-vector product. */
#include "core/base/compare.h"
#include "core/base/costs.h"
#include "core/language/machine/codegen.h"

#include <stdlib.h>
#include <string.h>

enum {
    WORTH_A_DOT = 8, /* terms in consecutive slots */
    WORTH_A_GATHER = 24,
    DENSE_SHARE = 12, /* an operand in 1 / DENSE_SHARE of the rows gets a dense column */
};

bool codegen_is_earlier(const builder *b, int32_t user, scalar operand) {
    return b->plan.stage[b->plan.kind[operand.node]] != b->plan.stage[b->plan.kind[user]];
}

/* A sum that will end in slot `out`. Its value so far is in slot `so_far`. */
typedef struct {
    int32_t out, so_far;
} partial_sum;

static void add_product(builder *b, partial_sum *t, int32_t x, int32_t y) {
    emit_multiply_add(b, t->out, t->so_far, x, y);
    t->so_far = t->out;
}

typedef struct {
    int32_t slot;
    double factor;
} placed_term;

static void add_dot(builder *b, partial_sum *t, const placed_term *terms, int32_t count) {
    double *factors = SCRATCH_ARRAY(b->memory, double, count);
    int32_t *slots = SCRATCH_ARRAY(b->memory, int32_t, count);
    for (int32_t k = 0; k < count; k++) {
        factors[k] = terms[k].factor;
        slots[k] = terms[k].slot;
    }
    source weights = emit_constants(b, factors, count), x = emit_gather(b, slots, count, false);
    emit(b, (instruction){DO_DOT, count, t->out, {{t->so_far}, weights, x}},
         NANOSECONDS_WEIGHTED * count);
    if (t->so_far != t->out) emit_adjoint(b, t->out, t->so_far, SLOT_ONE);
    emit_adjoints(b, count, (source){t->out}, x, weights, 1);
    t->so_far = t->out;
}

static void add_terms(builder *b, partial_sum *t, placed_term *terms, int32_t count) {
    bool sorted = true;
    for (int32_t k = 1; k < count; k++) sorted &= terms[k - 1].slot < terms[k].slot;
    if (!sorted) qsort(terms, count, sizeof *terms, compare_int32s);
    int32_t loose = 0;
    for (int32_t at = 0, end = 0; at < count; at = end) {
        for (end = at + 1; end < count && terms[end].slot == terms[end - 1].slot + 1;) end++;
        if (end - at >= WORTH_A_DOT) add_dot(b, t, terms + at, end - at);
        for (int32_t k = at; end - at < WORTH_A_DOT && k < end; k++) terms[loose++] = terms[k];
    }
    if (loose >= WORTH_A_GATHER) {
        add_dot(b, t, terms, loose);
        return;
    }
    for (int32_t k = 0; k < loose; k++) {
        if (t->so_far == SLOT_ZERO && terms[k].factor == 1) {
            t->so_far = terms[k].slot;
        } else {
            add_product(b, t, emit_constant(b, terms[k].factor), terms[k].slot);
        }
    }
}

/* Emits a fused multiply-add. The coefficient is applied to the more shared operand, which is off
 * the critical path of a recurrence. */
static void add_fused(builder *b, partial_sum *t, scalar term) {
    const scalar *operands = graph_operands(b->g, term.node);
    scalar x = operands[0], y = operands[b->g->nodes[term.node].count - 1];
    bool first_leads = b->nodes[x.node].users >= b->nodes[y.node].users;
    scalar steady = first_leads ? x : y, multiple = {term.factor * steady.factor, steady.node};
    int32_t other = codegen_slot(b, first_leads ? y : x);
    if (multiple.factor == 1 || is_constant(multiple)) {
        add_product(b, t, codegen_slot(b, multiple), other);
        return;
    }
    if (!same_scalar(multiple, b->last_multiple)) {
        int32_t slot = codegen_slot(b, steady);
        b->last_multiple = multiple;
        b->last_multiple_slot = emit_slots(b, 1, b->nodes[steady.node].active);
        emit_multiply_add(b, b->last_multiple_slot, SLOT_ZERO, emit_constant(b, multiple.factor),
                          slot);
    }
    add_product(b, t, b->last_multiple_slot, other);
}

static void add_up(builder *b, partial_sum *t, const scalar *terms, int32_t count) {
    scratch_mark start = scratch_here(b->memory);
    placed_term *placed = SCRATCH_ARRAY(b->memory, placed_term, count);
    int32_t placed_count = 0;
    for (int32_t k = 0; k < count; k++) {
        int32_t slot = b->nodes[terms[k].node].slot;
        if (is_constant(terms[k]) && t->so_far == SLOT_ZERO) {
            t->so_far = emit_constant(b, terms[k].factor);
        } else if (slot != NO_SLOT && slot != SLOT_ZERO) {
            placed[placed_count++] = (placed_term){slot, terms[k].factor};
        }
    }
    add_terms(b, t, placed, placed_count);
    for (int32_t k = 0; k < count; k++) {
        if (b->nodes[terms[k].node].slot == NO_SLOT) add_fused(b, t, terms[k]);
    }
    if (t->so_far != t->out) add_product(b, t, SLOT_ZERO, SLOT_ZERO);
    scratch_release(b->memory, start);
}

void codegen_sum(builder *b, int32_t id) {
    node_place *p = &b->nodes[id];
    scratch_mark start = scratch_here(b->memory);
    const scalar *operands = graph_operands(b->g, id);
    scalar *terms = SCRATCH_ARRAY(b->memory, scalar, b->g->nodes[id].count);
    int32_t count = 0;
    for (int32_t k = 0; k < b->g->nodes[id].count; k++) {
        if (!p->started || !codegen_is_earlier(b, id, operands[k])) terms[count++] = operands[k];
    }
    if (!p->started) p->slot = emit_slots(b, 1, p->active);
    add_up(b, &(partial_sum){p->slot, p->started ? p->slot : SLOT_ZERO}, terms, count);
    scratch_release(b->memory, start);
}

/* How an operand is used by a batch of sums, the rows. If it is the same in all rows, it joins the
 * bias, which is computed once. If it is in many rows, it is a column of a dense matrix. Otherwise
 * it is in a layer: layer k has the kth such term of every row, as in the ELLPACK format. */
typedef struct {
    scalar term; /* with the coefficient of its first use */
    int32_t rows;
    bool factors_differ;
    int32_t column; /* a dense column, IN_BIAS or IN_LAYER */
} operand_use;
enum { IN_BIAS = -1, IN_LAYER = -2 };

typedef struct {
    builder *b;
    const int32_t *ids;
    int32_t count, out;
    bool start_only;
    LIST_OF(operand_use) uses; /* a node's `mark` is 1 + its index here */
    int32_t columns;
    source so_far;
} rows;

/* Returns NULL for a term that `start_only` leaves for later. */
static operand_use *use_of(rows *r, int32_t id, scalar term) {
    if (r->start_only && !codegen_is_earlier(r->b, id, term)) return NULL;
    int32_t *mark = &r->b->nodes[term.node].mark;
    if (!*mark) {
        LIST_ADD(r->b->memory, r->uses, (operand_use){term});
        *mark = r->uses.count;
    }
    return &r->uses.at[*mark - 1];
}

static void classify_operands(rows *r) {
    const graph *g = r->b->g;
    for (int32_t row = 0; row < r->count; row++) {
        const scalar *terms = graph_operands(g, r->ids[row]);
        for (int32_t k = 0; k < g->nodes[r->ids[row]].count; k++) {
            operand_use *use = use_of(r, r->ids[row], terms[k]);
            if (!use) continue;
            use->rows++;
            use->factors_differ |= use->term.factor != terms[k].factor;
        }
    }
    for (int32_t k = 0; k < r->uses.count; k++) {
        operand_use *use = &r->uses.at[k];
        bool dense =
            is_constant(use->term) || (use->rows > 1 && use->rows >= r->count / DENSE_SHARE);
        bool uniform = use->rows == r->count && !use->factors_differ;
        use->column = uniform ? IN_BIAS : dense ? r->columns++ : IN_LAYER;
        if (!is_constant(use->term)) codegen_slot(r->b, use->term);
    }
}

static void build_bias(rows *r) {
    builder *b = r->b;
    scalar *terms = SCRATCH_ARRAY(b->memory, scalar, r->uses.count);
    int32_t count = 0;
    bool active = false;
    for (int32_t k = 0; k < r->uses.count; k++) {
        if (r->uses.at[k].column != IN_BIAS) continue;
        terms[count++] = r->uses.at[k].term;
        active |= b->nodes[r->uses.at[k].term.node].active;
    }
    r->so_far = (source){SLOT_ZERO};
    if (count == 1 && (is_constant(terms[0]) || terms[0].factor == 1)) {
        r->so_far.slot = codegen_slot(b, terms[0]);
    } else if (count > 0) {
        r->so_far.slot = emit_slots(b, 1, active);
        add_up(b, &(partial_sum){r->so_far.slot, SLOT_ZERO}, terms, count);
    }
    emit_adjoints(b, r->count, (source){r->out, true}, r->so_far, (source){SLOT_ONE}, 1);
}

static void build_matrix(rows *r) {
    builder *b = r->b;
    int64_t height = whole_blocks(r->count);
    double *matrix = kernel_array(b->kept, height * r->columns);
    memset(matrix, 0, height * r->columns * sizeof *matrix);
    int32_t *slots = SCRATCH_ARRAY(b->memory, int32_t, r->columns);
    bool active = false;
    for (int32_t k = 0; k < r->uses.count; k++) {
        const operand_use *use = &r->uses.at[k];
        if (use->column < 0) continue;
        slots[use->column] = b->nodes[use->term.node].slot;
        active |= slots[use->column] >= 0;
    }
    for (int32_t row = 0; row < r->count; row++) {
        const scalar *terms = graph_operands(b->g, r->ids[row]);
        for (int32_t k = 0; k < b->g->nodes[r->ids[row]].count; k++) {
            const operand_use *use = use_of(r, r->ids[row], terms[k]);
            if (use && use->column >= 0)
                matrix[panel_offset(height, r->columns, row, use->column)] = terms[k].factor;
        }
    }
    instruction i = {DO_MATRIX,
                     (int32_t)height,
                     r->out,
                     {r->so_far},
                     .list = emit_slot_list(b, slots, r->columns, true),
                     .matrix = matrix};
    emit(b, i,
         (NANOSECONDS_MATRIX_ENTRY * (double)height + NANOSECONDS_MATRIX_COLUMN) * r->columns);
    i.kind = REVERSE_MATRIX;
    if (active) emit_reverse(b, i);
    if (b->m->work < LANES * (int64_t)r->columns) b->m->work = LANES * (int64_t)r->columns;
    r->so_far = (source){r->out, true};
}

/* The row's next term for a layer, from *cursor on; NULL after the last. */
static const scalar *next_in_layer(rows *r, int32_t row, int32_t *cursor) {
    const scalar *terms = graph_operands(r->b->g, r->ids[row]);
    while (*cursor < r->b->g->nodes[r->ids[row]].count) {
        const scalar *term = &terms[(*cursor)++];
        const operand_use *use = use_of(r, r->ids[row], *term);
        if (use && use->column == IN_LAYER) return term;
    }
    return NULL;
}

static void build_layer(rows *r, const int32_t *slots, const double *factors) {
    builder *b = r->b;
    source x = emit_gather(b, slots, r->count, true),
           weights = emit_constants(b, factors, r->count);
    emit(b, (instruction){DO_MULTIPLY_ADD, r->count, r->out, {r->so_far, weights, x}},
         0.25 * r->count);
    r->so_far = (source){r->out, true};
    emit_adjoints(b, r->count, r->so_far, x, weights, 1);
}

/* Emits layers while enough rows have a term left, then finishes each long row separately. */
static void build_layers(rows *r) {
    builder *b = r->b;
    int32_t *cursors = SCRATCH_ZEROS(b->memory, int32_t, r->count);
    int32_t *slots = SCRATCH_ARRAY(b->memory, int32_t, r->count);
    double *factors = SCRATCH_ARRAY(b->memory, double, r->count);
    int64_t left = 0;
    for (int32_t k = 0; k < r->uses.count; k++)
        left += r->uses.at[k].column == IN_LAYER ? r->uses.at[k].rows : 0;
    int64_t average = left / r->count;
    bool long_rows = r->count < 2 * LANES || average >= WORTH_A_GATHER || average >= r->count ||
                     left < r->count / 3;
    while (left > 0 && !long_rows) {
        int32_t filled = 0;
        for (int32_t row = 0; row < r->count; row++) {
            const scalar *term = next_in_layer(r, row, &cursors[row]);
            slots[row] = term ? b->nodes[term->node].slot : SLOT_ZERO;
            factors[row] = term ? term->factor : 0;
            filled += term != NULL;
        }
        build_layer(r, slots, factors);
        left -= filled;
        long_rows = filled < r->count / 3 || left < r->count / 3;
    }
    if (!r->so_far.varies) {
        source zero = {SLOT_ZERO};
        emit(b, (instruction){DO_MULTIPLY_ADD, r->count, r->out, {r->so_far, zero, zero}},
             0.1 * r->count);
    }
    LIST_OF(scalar) rest = {0};
    for (int32_t row = 0; left > 0 && row < r->count; row++) {
        rest.count = 0;
        for (const scalar *term; (term = next_in_layer(r, row, &cursors[row]));)
            LIST_ADD(b->memory, rest, *term);
        add_up(b, &(partial_sum){r->out + row, r->out + row}, rest.at, rest.count);
    }
}

void codegen_sums(builder *b, const int32_t *ids, int32_t count, bool start_only) {
    scratch_mark start = scratch_here(b->memory);
    bool active = false;
    for (int32_t row = 0; row < count; row++) active |= b->nodes[ids[row]].active;
    rows r = {b, ids, count, .start_only = start_only};
    classify_operands(&r);
    r.out = emit_slots(b, count, active);
    build_bias(&r);
    if (r.columns) build_matrix(&r);
    build_layers(&r);
    for (int32_t k = 0; k < r.uses.count; k++) b->nodes[r.uses.at[k].term.node].mark = 0;
    b->batches++;
    for (int32_t row = 0; row < count; row++) {
        b->nodes[ids[row]].slot = r.out + row;
        b->nodes[ids[row]].batch = b->batches;
        b->nodes[ids[row]].started = start_only;
    }
    scratch_release(b->memory, start);
}
