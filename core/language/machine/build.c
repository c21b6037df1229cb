/* Goes through the schedule, and makes each group of like nodes a vector instruction or steps. */
#include "core/language/machine/building.h"

#include <string.h>

enum {
    FEWEST_CHEAP = 8, /* nodes that are worth a vector instruction */
    FEWEST_COSTLY = 4,
    FEWEST_STARTED = 16,
};

static void build_product(builder *b, int32_t id) {
    const scalar *x = graph_operands(b->g, id);
    int32_t first = slot_of(b, x[0]), second = slot_of(b, x[b->g->nodes[id].count - 1]);
    b->nodes[id].slot = new_slots(b, 1, b->nodes[id].active);
    emit_multiply_add(b, b->nodes[id].slot, SLOT_ZERO, first, second);
}

int32_t slot_of(builder *b, scalar x) {
    if (is_constant(x)) return constant_slot(b, x.factor);
    if (b->nodes[x.node].slot == NO_SLOT) build_product(b, x.node);
    return b->nodes[x.node].slot;
}

static void build_single(builder *b, int32_t id) {
    const node *n = &b->g->nodes[id];
    placement *p = &b->nodes[id];
    application a = {b->g->primitives[n->op], {SLOT_ZERO, SLOT_ZERO, SLOT_ZERO, SLOT_ZERO}};
    for (int k = 0; k < n->count; k++) {
        scalar x = graph_operands(b->g, id)[k];
        a.in[k] = slot_of(b, x);
        a.wanted |=
            (unsigned)(p->active && b->nodes[x.node].active && (n->op != OP_SELECT || k > 0)) << k;
    }
    p->slot = new_slots(b, 1, p->active);
    if (n->op == OP_EXP) {
        a.partials = p->slot;
        emit_step(b, (step){STEP_EXP, p->slot, a.in[0]});
    } else if (n->op == OP_LOG || n->op == OP_INVERSE) {
        a.partials = p->active ? new_slots(b, 1, false) : SLOT_UNUSED;
        emit_step(b,
                  (step){n->op == OP_LOG ? STEP_LOG : STEP_INVERSE, p->slot, a.in[0], a.partials});
    } else {
        a.partials = SLOT_UNUSED - MAX_ARITY + 1;
        for (int k = 0; a.wanted && k < MAX_ARITY; k++) a.partials = new_slots(b, 1, false);
        emit_step(b, (step){STEP_APPLY, p->slot, b->m->applications.count});
        LIST_ADD(b->kept, b->m->applications, a);
        b->m->nanoseconds += a.primitive->nanoseconds;
    }
    for (int k = 0; k < n->count; k++) {
        if (a.wanted >> k & 1) emit_pull(b, p->slot, a.in[k], a.partials + k);
    }
}

static void build_call(builder *b, int32_t id) {
    routine_call *call = SCRATCH_ARRAY(b->kept, routine_call, 1);
    *call = b->g->calls[b->g->nodes[id].call];
    source in = gather_operands(b, graph_operands(b->g, id), b->g->nodes[id].count, false);
    instruction i = {
        DO_CALL, 0, new_slots(b, call->outputs, b->nodes[id].active), {in}, .call = call};
    emit(b, i, 0.5 * call->flops);
    i.kind = UNDO_CALL;
    if (b->nodes[id].active) emit_reverse(b, i);
    if (b->m->work < call->work) b->m->work = call->work;
    b->batches++;
    for (int32_t k = 0; k < call->outputs; k++) {
        b->nodes[id + 1 + k].slot = i.out + k;
        b->nodes[id + 1 + k].batch = b->batches;
    }
}

static bool is_worth_a_vector(const builder *b, const int32_t *ids, int32_t count) {
    operation op = b->g->nodes[ids[0]].op;
    if (op == OP_CALL || b->nodes[ids[0]].started) return false;
    if (count >= (is_costly(op) ? FEWEST_COSTLY : FEWEST_CHEAP)) return true;
    /* A few sums over the same operands are a small matrix. */
    int64_t terms = 0;
    for (int32_t n = 0; op == OP_SUM && n < count; n++) terms += b->g->nodes[ids[n]].count;
    return count >= FEWEST_COSTLY && terms >= 4 * (int64_t)count;
}

static void build_batch(builder *b, const int32_t *ids, int32_t count) {
    operation op = b->g->nodes[ids[0]].op;
    scratch_mark start = scratch_here(b->memory);
    if (!is_worth_a_vector(b, ids, count)) {
        for (int32_t n = 0; n < count; n++) {
            if (op == OP_SUM) build_sum(b, ids[n]);
            if (op == OP_CALL) build_call(b, ids[n]);
            if (is_product(op) && !b->nodes[ids[n]].fusable) build_product(b, ids[n]);
            if (op >= OP_MULTIPLY && !is_product(op)) build_single(b, ids[n]);
        }
    } else if (op == OP_SUM) {
        build_sums(b, ids, count, false);
    } else {
        build_map(b, ids, count);
    }
    scratch_release(b->memory, start);
}

/* Nodes of one kind and level. */
static void build_group(builder *b, const int32_t *ids, int32_t count) {
    escape_count(b->g->escape, count);
    if (b->g->nodes[ids[0]].op == OP_RESULT) return;
    scratch_mark start = scratch_here(b->memory);
    arrangement a = arrange_group(b, ids, count);
    for (int32_t k = 0, at = 0; k < a.batch_count; at += a.sizes[k++])
        build_batch(b, a.ids + at, a.sizes[k]);
    scratch_release(b->memory, start);
}

static int32_t group_size(const schedule *s, const int32_t *ids, int32_t left) {
    int32_t size = 1;
    while (size < left && s->kind[ids[size]] == s->kind[ids[0]] &&
           s->level[ids[size]] == s->level[ids[0]])
        size++;
    return size;
}

static bool waits_on_little(const builder *b, const int32_t *ids, int32_t count) {
    enum { MOST_STEPS = 24 };
    int64_t steps = count;
    for (int32_t n = 0; n < count && steps <= 2 * MOST_STEPS; n++) {
        const scalar *terms = graph_operands(b->g, ids[n]);
        for (int32_t k = 0; k < b->g->nodes[ids[n]].count; k++)
            steps += !is_from_earlier_stage(b, ids[n], terms[k]);
    }
    return count < FEWEST_COSTLY || (count <= MOST_STEPS && steps - count <= MOST_STEPS);
}

/* In a recurrence, the part of each sum that does not wait on it is done first, as vectors. */
static void start_sums(builder *b, const int32_t *ids, int32_t count) {
    if (count < FEWEST_STARTED) return;
    scratch_mark start = scratch_here(b->memory);
    LIST_OF(int32_t) sums = {0};
    for (int32_t at = 0, size = 0; at < count; at += size) {
        size = group_size(&b->plan, ids + at, count - at);
        if (b->g->nodes[ids[at]].op != OP_SUM || !waits_on_little(b, ids + at, size)) continue;
        for (int32_t n = at; n < at + size; n++) LIST_ADD(b->memory, sums, ids[n]);
    }
    if (sums.count >= FEWEST_STARTED)
        sort_by_key(sums.at, sums.count, b->plan.kind, b->plan.kind_count, b->memory);
    for (int32_t at = 0, end = 0; at < sums.count; at = end) {
        while (end < sums.count && b->plan.kind[sums.at[end]] == b->plan.kind[sums.at[at]]) end++;
        if (end - at >= FEWEST_STARTED) build_sums(b, sums.at + at, end - at, true);
    }
    scratch_release(b->memory, start);
}

static void survey_nodes(builder *b, const scalar *outputs, int64_t output_count,
                         int32_t differentiable) {
    const graph *g = b->g;
    b->nodes[0].slot = SLOT_ONE;
    for (int64_t k = 0; k < output_count; k++) b->nodes[outputs[k].node].users++;
    for (int32_t id = 1; id < g->node_count; id++) {
        const node *n = &g->nodes[id];
        const scalar *x = graph_operands(g, id);
        placement *p = &b->nodes[id];
        p->slot = n->op == OP_INPUT ? n->first : NO_SLOT;
        p->active = n->op == OP_INPUT && n->first < differentiable;
        for (int32_t k = 0; k < n->count; k++) {
            placement *used = &b->nodes[x[k].node];
            p->active |= used->active;
            used->fusable = used->users++ == 0 && n->op == OP_SUM;
        }
        if (n->op == OP_CALL && !g->calls[n->call].routine->reverse) p->active = false;
        if (n->op >= OP_MULTIPLY && g->primitives[n->op]->flat) p->active = false;
    }
}

static void find_addends(builder *b) {
    enum { FEWEST_ALIKE = 64 };
    const graph *g = b->g;
    scratch_mark start = scratch_here(b->memory);
    numbering factors = {b->memory}, addends = {b->memory};
    LIST_OF(int32_t) sizes = {0};
    for (int32_t id = g->node_count - 1; id > 0; id--) {
        const scalar *x = graph_operands(g, id);
        int32_t count = g->nodes[id].count;
        bool is_long_sum = g->nodes[id].op == OP_SUM && count >= FEWEST_CHEAP;
        placement *p = &b->nodes[id];
        bool has_total = g->nodes[id].op < OP_CORE_COUNT && b->m->kernels->totals[g->nodes[id].op];
        if (has_total && p->addend && sizes.at && sizes.at[p->addend - 1] >= FEWEST_ALIKE)
            p->destiny = p->addend;

        for (int32_t k = 0; k < count; k++) {
            placement *used = &b->nodes[x[k].node];
            if (used->users != 1 || x[k].node == 0) continue;
            used->destiny = p->destiny;
            if (!is_long_sum || g->nodes[x[k].node].op < OP_MULTIPLY) continue;
            uint64_t bits = 0;
            memcpy(&bits, &x[k].factor, sizeof bits);
            used->addend =
                1 + numbering_of(&addends, (uint64_t)numbering_of(&factors, bits) << 32 | id);
            if (!sizes.at || used->addend > sizes.count) LIST_ADD(b->memory, sizes, 0);
            sizes.at[used->addend - 1]++;
        }
    }
    scratch_release(b->memory, start);
}

const machine *machine_build(const graph *g, const scalar *outputs, int64_t output_count,
                             int32_t differentiable, scratch *kept, scratch *memory) {
    scratch_mark start = scratch_here(memory);
    machine *m = SCRATCH_ZEROS(kept, machine, 1);
    m->kernels = SIMD_CHOOSE(kernels);
    m->lowest_slot = SLOT_UNUSED - MAX_ARITY + 1;
    m->slot_end = g->input_count;
    builder b = {g,
                 m,
                 kept,
                 memory,
                 schedule_graph(g, memory),
                 SCRATCH_ZEROS(memory, placement, g->node_count)};
    survey_nodes(&b, outputs, output_count, differentiable);
    find_addends(&b);
    const schedule *s = &b.plan;
    for (int32_t at = 0, end = 0; at < s->count;) {
        while (end < s->count &&
               s->stage[s->kind[s->order[end]]] == s->stage[s->kind[s->order[at]]])
            end++;
        start_sums(&b, s->order + at, end - at);
        for (int32_t size = 0; at < end; at += size) {
            size = group_size(s, s->order + at, end - at);
            build_group(&b, s->order + at, size);
        }
    }
    int32_t *slots = SCRATCH_ARRAY(memory, int32_t, output_count);
    for (int64_t k = 0; k < output_count; k++) slots[k] = slot_of(&b, outputs[k]);
    m->outputs = list_slots(&b, slots, (int32_t)output_count, false);
    m->nanoseconds += 0.3 * (double)output_count + 0.05 * m->slot_end;
    scratch_release(memory, start);
    return m;
}
