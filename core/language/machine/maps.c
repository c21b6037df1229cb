/* Instructions for a primitive of many nodes at once. */
#include "core/language/machine/building.h"

source gather_operands(builder *b, const scalar *x, int32_t count, bool may_repeat) {
    bool all_constant = may_repeat;
    for (int32_t k = 0; k < count; k++) all_constant &= is_constant(x[k]);
    if (all_constant) {
        double *numbers = SCRATCH_ARRAY(b->memory, double, count);
        for (int32_t k = 0; k < count; k++) numbers[k] = x[k].factor;
        return constant_source(b, numbers, count);
    }
    int32_t *slots = SCRATCH_ARRAY(b->memory, int32_t, count);
    for (int32_t k = 0; k < count; k++) slots[k] = slot_of(b, x[k]);
    return gather_slots(b, slots, count, may_repeat);
}

static bool only_total_is_needed(const builder *b, const int32_t *ids, int32_t count) {
    int32_t addend = b->nodes[ids[0]].addend;
    for (int32_t n = 1; addend && n < count; n++) {
        if (b->nodes[ids[n]].addend != addend) return false;
    }
    return addend != 0;
}

static void emit_map(builder *b, operation op, instruction i) {
    emit(b, i, i.count * (!i.kernel ? 10.0 + i.primitive->nanoseconds : is_costly(op) ? 1.1 : 0.3));
}

static void emit_total(builder *b, operation op, instruction i) {
    enum { FEWEST_MULTIPLIED = 32 };
    source zero = {SLOT_ZERO}, one = {SLOT_ONE}, out = {i.out, true};
    i.adder = i.kernel ? b->m->kernels->totals[op] : NULL;
    if (is_product(op)) {
        emit(b, (instruction){DO_DOT, i.count, i.total, {zero, i.in[0], i.in[op == OP_MULTIPLY]}},
             0.2 * i.count);
    } else if (i.adder && i.count >= FEWEST_MULTIPLIED && i.in[0].varies) {
        i.kind = DO_TOTAL;
        emit_map(b, op, i);
    } else {
        emit_map(b, op, i);
        emit(b, (instruction){DO_DOT, i.count, i.total, {zero, one, out}}, 0.05 * i.count);
    }
}

void build_map(builder *b, const int32_t *ids, int32_t count) {
    operation op = b->g->nodes[ids[0]].op;
    const primitive *p = b->g->primitives[op];
    instruction i = {DO_MAP, count, .kernel = op < OP_CORE_COUNT ? b->m->kernels->maps[op] : NULL,
                     .primitive = p};
    scalar *x = SCRATCH_ARRAY(b->memory, scalar, count);
    bool active = false, totalled = only_total_is_needed(b, ids, count);
    for (int32_t n = 0; n < count; n++) active |= b->nodes[ids[n]].active;
    for (int k = 0; k < p->arity; k++) {
        for (int32_t n = 0; n < count; n++) x[n] = graph_operands(b->g, ids[n])[k];
        i.in[k] = gather_operands(b, x, count, true);
    }
    if (!totalled || !is_product(op)) i.out = new_slots(b, count, active && !totalled);
    if (totalled) i.total = new_slots(b, 1, active);
    source out = {i.out, true}, felt = totalled ? (source){i.total} : out;
    for (int k = 0; k < MAX_ARITY; k++) {
        i.partials[k] = NO_SLOT;
        if (!active || k >= p->arity || i.in[k].slot < 0 || (op == OP_SELECT && k == 0)) continue;
        if (!is_product(op) && op != OP_EXP) i.partials[k] = new_slots(b, count, false);
        source partial = is_product(op) ? i.in[p->arity - 1 - k]
                         : op == OP_EXP ? out
                                        : (source){i.partials[k], true};
        emit_pulls(b, count, felt, i.in[k], partial, op == OP_SQUARE ? 2 : 1);
    }
    (totalled ? emit_total : emit_map)(b, op, i);
    b->batches++;
    for (int32_t n = 0; n < count; n++) {
        b->nodes[ids[n]].slot = !totalled ? i.out + n : n == 0 ? i.total : SLOT_ZERO;
        b->nodes[ids[n]].batch = b->batches;
    }
}
