#include "core/language/machine/codegen.h"

#include "core/base/costs.h"
#include "core/language/intern.h"
#include "core/language/machine/paths.h"
#include "core/language/machine/plate.h"

#include <string.h>

enum {
    FEWEST_SORTED = 24,
    FEWEST_SEPARATE = 64, /* the smallest batch worth splitting off to avoid a gather */
};

/* A group of like nodes, split into batches and ordered so as to need few gathers. */
typedef struct {
    const int32_t *ids, *sizes;
    int32_t batch_count;
} arrangement;

/* The slot of the node's least shared operand, which is the one that can be read contiguously. */
static int32_t leading_slot(const builder *b, int32_t id) {
    const node_place *leader = &b->nodes[0];
    const scalar *x = graph_operands(b->g, id);
    for (int32_t k = 0; k < b->g->nodes[id].count; k++) {
        const node_place *p = &b->nodes[x[k].node];
        if (x[k].node && p->slot != NO_SLOT && (leader == b->nodes || p->users < leader->users))
            leader = p;
    }
    return leader->slot;
}

/* A radix sort with about as many buckets as nodes, so that it takes linear time. */
static void sort_by_leading_slot(builder *b, const int32_t *ids, int32_t *order, int32_t count) {
    int32_t *slots = SCRATCH_ARRAY(b->memory, int32_t, count),
            *digits = SCRATCH_ARRAY(b->memory, int32_t, count);
    int32_t lowest = INT32_MAX, highest = INT32_MIN;
    bool sorted = true;
    for (int32_t n = 0; n < count; n++) {
        slots[n] = leading_slot(b, ids[n]);
        sorted &= slots[n] >= highest;
        if (slots[n] < lowest) lowest = slots[n];
        if (slots[n] > highest) highest = slots[n];
    }
    int bits = 32 - __builtin_clz(count);
    for (int shift = 0; !sorted && ((int64_t)highest - lowest) >> shift; shift += bits) {
        for (int32_t n = 0; n < count; n++)
            digits[n] = (slots[n] - lowest) >> shift & ((1 << bits) - 1);
        schedule_sort(order, count, digits, 1 << bits, b->memory);
    }
}

/* A hash that is equal for nodes whose operands are the same shared nodes or lie in the same
 * vectors. */
static uint64_t operand_pattern(const builder *b, int32_t id) {
    uint64_t pattern = (uint64_t)b->nodes[id].log_addend << 32;
    const scalar *x = graph_operands(b->g, id);
    for (int32_t k = 0; k < b->g->nodes[id].count; k++) {
        if (is_constant(x[k]) && b->g->nodes[id].op == OP_SUM) continue;
        const node_place *p = &b->nodes[x[k].node];
        int32_t from = p->users >= FEWEST_SEPARATE ? -x[k].node : p->batch + 1;
        pattern = (pattern + (uint32_t)from + 1) * 0x9e3779b97f4a7c15;
    }
    return pattern;
}

/* Numbers the common patterns from 1, and all rare ones 0. Returns a bound on the numbers. */
static int32_t find_parts(builder *b, const int32_t *ids, int32_t count, int32_t *part) {
    intern_table patterns = {b->memory};
    for (int32_t n = 0; n < count; n++)
        part[n] = 1 + intern_key(&patterns, operand_pattern(b, ids[n]));
    int32_t *sizes = SCRATCH_ZEROS(b->memory, int32_t, patterns.count + 1);
    for (int32_t n = 0; n < count; n++) sizes[part[n]]++;
    for (int32_t n = 0; n < count; n++) {
        if (sizes[part[n]] < FEWEST_SEPARATE) part[n] = 0;
    }
    return patterns.count + 1;
}

static arrangement arrange_group(builder *b, const int32_t *ids, int32_t count) {
    int32_t *sizes = SCRATCH_ZEROS(b->memory, int32_t, count / FEWEST_SEPARATE + 1);
    if (count < FEWEST_SORTED) {
        sizes[0] = count;
        return (arrangement){ids, sizes, 1};
    }
    int32_t *order = SCRATCH_ARRAY(b->memory, int32_t, count),
            *part = SCRATCH_ZEROS(b->memory, int32_t, count);
    scratch_mark start = scratch_here(b->memory);
    for (int32_t n = 0; n < count; n++) order[n] = n;
    sort_by_leading_slot(b, ids, order, count);
    if (count >= 2 * FEWEST_SEPARATE)
        schedule_sort(order, count, part, find_parts(b, ids, count, part), b->memory);
    scratch_release(b->memory, start);
    arrangement a = {order, sizes};
    for (int32_t n = 0, last = -1; n < count; n++) {
        a.batch_count += part[order[n]] != last;
        last = part[order[n]];
        sizes[a.batch_count - 1]++;
        order[n] = ids[order[n]];
    }
    return a;
}

/* Vector instructions for one primitive over many nodes. */

static source gather_operands(builder *b, const scalar *x, int32_t count, bool may_repeat) {
    bool all_constant = may_repeat;
    for (int32_t k = 0; k < count; k++) all_constant &= is_constant(x[k]);
    if (all_constant) {
        double *numbers = SCRATCH_ARRAY(b->memory, double, count);
        for (int32_t k = 0; k < count; k++) numbers[k] = x[k].factor;
        return emit_constants(b, numbers, count);
    }
    int32_t *slots = SCRATCH_ARRAY(b->memory, int32_t, count);
    for (int32_t k = 0; k < count; k++) slots[k] = codegen_slot(b, x[k]);
    return emit_gather(b, slots, count, may_repeat);
}

static bool only_total_is_needed(const builder *b, const int32_t *ids, int32_t count) {
    int32_t addend = b->nodes[ids[0]].addend;
    for (int32_t n = 1; addend && n < count; n++) {
        if (b->nodes[ids[n]].addend != addend) return false;
    }
    return addend != 0;
}

static void emit_map(builder *b, operation op, instruction i) {
    emit(b, i, i.count * kernel_nanoseconds(op, i.primitive));
}

static void emit_total(builder *b, operation op, instruction i) {
    enum { FEWEST_MULTIPLIED = 32 };
    source zero = {SLOT_ZERO}, one = {SLOT_ONE}, out = {i.out, true};
    i.adder = i.kernel ? b->m->kernels->totals[op] : NULL;
    if (is_product(op)) {
        emit(b, (instruction){DO_DOT, i.count, i.total, {zero, i.in[0], i.in[op == OP_MULTIPLY]}},
             NANOSECONDS_PRODUCT * i.count);
    } else if (i.adder && i.count >= FEWEST_MULTIPLIED && i.in[0].varies) {
        i.kind = DO_TOTAL;
        emit_map(b, op, i);
    } else {
        emit_map(b, op, i);
        emit(b, (instruction){DO_DOT, i.count, i.total, {zero, one, out}},
             NANOSECONDS_SUMMAND * i.count);
    }
}

static void build_map(builder *b, const int32_t *ids, int32_t count) {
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
    if (!totalled || !is_product(op)) i.out = emit_slots(b, count, active && !totalled);
    if (totalled) i.total = emit_slots(b, 1, active);
    source out = {i.out, true}, adjoint = totalled ? (source){i.total} : out;
    for (int k = 0; k < MAX_ARITY; k++) {
        i.partials[k] = NO_SLOT;
        if (!active || k >= p->arity || i.in[k].slot < 0 || (op == OP_SELECT && k == 0)) continue;
        if (!is_product(op) && op != OP_EXP) i.partials[k] = emit_slots(b, count, false);
        source partial = is_product(op) ? i.in[p->arity - 1 - k]
                         : op == OP_EXP ? out
                                        : (source){i.partials[k], true};
        emit_adjoints(b, count, adjoint, i.in[k], partial, op == OP_SQUARE ? 2 : 1);
    }
    (totalled ? emit_total : emit_map)(b, op, i);
    b->batches++;
    for (int32_t n = 0; n < count; n++) {
        b->nodes[ids[n]].slot = !totalled ? i.out + n : n == 0 ? i.total : SLOT_ZERO;
        b->nodes[ids[n]].batch = b->batches;
    }
}

/* Instruction selection: each group of the schedule becomes vector instructions or scalar steps. */

enum {
    FEWEST_CHEAP = 8, /* the fewest nodes worth a vector instruction */
    FEWEST_COSTLY = 4,
    FEWEST_STARTED = 16,
};

static void build_product(builder *b, int32_t id) {
    const scalar *x = graph_operands(b->g, id);
    int32_t first = codegen_slot(b, x[0]), second = codegen_slot(b, x[b->g->nodes[id].count - 1]);
    b->nodes[id].slot = emit_slots(b, 1, b->nodes[id].active);
    emit_multiply_add(b, b->nodes[id].slot, SLOT_ZERO, first, second);
}

int32_t codegen_slot(builder *b, scalar x) {
    if (is_constant(x)) return emit_constant(b, x.factor);
    if (b->nodes[x.node].slot == NO_SLOT) build_product(b, x.node);
    return b->nodes[x.node].slot;
}

static void build_single(builder *b, int32_t id) {
    const node *n = &b->g->nodes[id];
    node_place *p = &b->nodes[id];
    application a = {b->g->primitives[n->op], {SLOT_ZERO, SLOT_ZERO, SLOT_ZERO, SLOT_ZERO}};
    for (int k = 0; k < n->count; k++) {
        scalar x = graph_operands(b->g, id)[k];
        a.in[k] = codegen_slot(b, x);
        a.wanted |=
            (unsigned)(p->active && b->nodes[x.node].active && (n->op != OP_SELECT || k > 0)) << k;
    }
    p->slot = emit_slots(b, 1, p->active);
    if (n->op == OP_EXP) {
        a.partials = p->slot;
        emit_step(b, (step){STEP_EXP, p->slot, a.in[0]});
    } else if (n->op == OP_LESS || (n->op == OP_SELECT && !a.wanted)) {
        emit_step(b, (step){n->op == OP_LESS ? STEP_LESS : STEP_SELECT, p->slot, a.in[0], a.in[1],
                            a.in[2]});
    } else if (n->op == OP_LOG || n->op == OP_INVERSE) {
        a.partials = p->active ? emit_slots(b, 1, false) : SLOT_UNUSED;
        emit_step(b,
                  (step){n->op == OP_LOG ? STEP_LOG : STEP_INVERSE, p->slot, a.in[0], a.partials});
    } else {
        a.partials = SLOT_UNUSED - MAX_ARITY + 1;
        for (int k = 0; a.wanted && k < MAX_ARITY; k++) a.partials = emit_slots(b, 1, false);
        emit_step(b, (step){STEP_APPLY, p->slot, b->m->applications.count});
        LIST_ADD(b->kept, b->m->applications, a);
        b->m->nanoseconds += a.primitive->nanoseconds;
    }
    for (int k = 0; k < n->count; k++) {
        if (a.wanted >> k & 1) emit_adjoint(b, p->slot, a.in[k], a.partials + k);
    }
}

static void emit_plate(builder *b, instruction i) {
    const plate *p = i.call->plate;
    i.kind = i.call->array_out ? DO_PLATE_MAP : DO_PLATE;
    i.in[1] = (source){emit_slots(b, i.call->inputs, false), true};
    emit(b, i, plate_nanoseconds(p));
    if (i.kind == DO_PLATE) {
        emit_adjoints(b, (int32_t)i.call->inputs, (source){i.out}, i.in[0], i.in[1], 1);
    } else if (i.out >= 0) {
        i.kind = REVERSE_PLATE_MAP;
        emit_reverse(b, i);
    }
    if (b->m->work < plate_work(p)) b->m->work = plate_work(p);
    if (b->m->pieces < plate_pieces(p)) b->m->pieces = plate_pieces(p);
}

static void emit_routine(builder *b, instruction i) {
    emit(b, i, NANOSECONDS_FLOP * i.call->flops);
    i.kind = REVERSE_CALL;
    if (i.out >= 0) emit_reverse(b, i);
    if (b->m->work < i.call->work) b->m->work = i.call->work;
}

static source gather_inputs(builder *b, int32_t id) {
    const scalar *x = graph_operands(b->g, id);
    int32_t count = b->g->nodes[id].count, arrays = 0, length = count;
    for (; arrays < count && graph_array_length(b->g, x[arrays]); arrays++)
        length += graph_array_length(b->g, x[arrays]) - 1;
    if (arrays == 0) return gather_operands(b, x, count, false);
    int32_t *slots = SCRATCH_ARRAY(b->memory, int32_t, length), *next = slots;
    for (int32_t k = 0; k < arrays; k++) {
        for (int32_t n = 0, end = graph_array_length(b->g, x[k]); n < end; n++)
            *next++ = b->nodes[x[k].node].slot + n;
    }
    for (int32_t k = arrays; k < count; k++) *next++ = codegen_slot(b, x[k]);
    return emit_gather(b, slots, length, false);
}

static void build_call(builder *b, int32_t id) {
    routine_call *call = SCRATCH_ARRAY(b->kept, routine_call, 1);
    *call = b->g->calls[b->g->nodes[id].call];
    source in = gather_inputs(b, id);
    int32_t out = emit_slots(b, call_output_numbers(call), b->nodes[id].active);
    instruction i = {DO_CALL, 0, out, {in}, .call = call};
    (call->plate ? emit_plate : emit_routine)(b, i);
    b->batches++;
    for (int32_t k = 0; k < call->outputs; k++) {
        b->nodes[id + 1 + k].slot = i.out + k;
        b->nodes[id + 1 + k].batch = b->batches;
    }
}

static bool is_worth_a_vector(const builder *b, const int32_t *ids, int32_t count) {
    operation op = b->g->nodes[ids[0]].op;
    if (op == OP_CALL || b->nodes[ids[0]].started) return false;
    if (count >= (kernel_is_costly(op) ? FEWEST_COSTLY : FEWEST_CHEAP)) return true;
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
            if (op == OP_SUM) codegen_sum(b, ids[n]);
            if (op == OP_CALL) build_call(b, ids[n]);
            if (is_product(op) && !b->nodes[ids[n]].fusable) build_product(b, ids[n]);
            if (op >= OP_MULTIPLY && !is_product(op)) build_single(b, ids[n]);
        }
    } else if (op == OP_SUM) {
        codegen_sums(b, ids, count, false);
    } else {
        build_map(b, ids, count);
    }
    scratch_release(b->memory, start);
}

/* Generates code for nodes of one kind and level. */
static void build_group(builder *b, const int32_t *ids, int32_t count) {
    sandbox_count(b->g->sandbox, count);
    if (b->g->nodes[ids[0]].op == OP_RESULT) return;
    scratch_mark start = scratch_here(b->memory);
    arrangement a = arrange_group(b, ids, count);
    for (int32_t k = 0, at = 0; k < a.batch_count; at += a.sizes[k++])
        build_batch(b, a.ids + at, a.sizes[k]);
    scratch_release(b->memory, start);
}

static int32_t group_size(const node_schedule *s, const int32_t *ids, int32_t left) {
    int32_t size = 1;
    while (size < left && s->kind[ids[size]] == s->kind[ids[0]] &&
           s->level[ids[size]] == s->level[ids[0]])
        size++;
    return size;
}

/* Whether few terms of these sums come from their own stage, so that scalar steps can finish
 * them. */
static bool waits_on_little(const builder *b, const int32_t *ids, int32_t count) {
    enum { MOST_STEPS = 24 };
    int64_t steps = count;
    for (int32_t n = 0; n < count && steps <= 2 * MOST_STEPS; n++) {
        const scalar *terms = graph_operands(b->g, ids[n]);
        for (int32_t k = 0; k < b->g->nodes[ids[n]].count; k++)
            steps += !codegen_is_earlier(b, ids[n], terms[k]);
    }
    return count < FEWEST_COSTLY || (count <= MOST_STEPS && steps - count <= MOST_STEPS);
}

/* In a recurrence, the terms of each sum that do not depend on it are hoisted out and
 * vectorised. */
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
        schedule_sort(sums.at, sums.count, b->plan.kind, b->plan.kind_count, b->memory);
    for (int32_t at = 0, end = 0; at < sums.count; at = end) {
        while (end < sums.count && b->plan.kind[sums.at[end]] == b->plan.kind[sums.at[at]]) end++;
        if (end - at >= FEWEST_STARTED) codegen_sums(b, sums.at + at, end - at, true);
    }
    scratch_release(b->memory, start);
}

/* Counts each node's users, and marks the active nodes: those that need a derivative. */
static void analyze_activity(builder *b, const scalar *outputs, int64_t output_count,
                             int32_t differentiable) {
    const graph *g = b->g;
    b->nodes[0].slot = SLOT_ONE;
    for (int64_t k = 0; k < output_count; k++) b->nodes[outputs[k].node].users++;
    for (int32_t id = 1; id < g->node_count; id++) {
        const node *n = &g->nodes[id];
        const scalar *x = graph_operands(g, id);
        node_place *p = &b->nodes[id];
        p->slot = n->op == OP_INPUT ? n->first : NO_SLOT;
        p->active = n->op == OP_INPUT && n->first < differentiable;
        for (int32_t k = 0; k < n->count; k++) {
            node_place *used = &b->nodes[x[k].node];
            p->active |= used->active;
            used->fusable = used->users++ == 0 && n->op == OP_SUM;
        }
        if (n->op == OP_CALL)
            p->active &= g->calls[n->call].routine->reverse || g->calls[n->call].plate;
        if (n->op >= OP_MULTIPLY && g->primitives[n->op]->flat) p->active = false;
    }
}

/* Sets `addend` and `log_addend`, so that maps whose results are only summed become reductions. */
static void find_addends(builder *b) {
    enum { FEWEST_ALIKE = 64 };
    const graph *g = b->g;
    scratch_mark start = scratch_here(b->memory);
    intern_table factors = {b->memory}, addends = {b->memory};
    LIST_OF(int32_t) sizes = {0};
    for (int32_t id = g->node_count - 1; id > 0; id--) {
        const scalar *x = graph_operands(g, id);
        int32_t count = g->nodes[id].count;
        bool is_long_sum = g->nodes[id].op == OP_SUM && count >= FEWEST_CHEAP;
        node_place *p = &b->nodes[id];
        bool has_total = g->nodes[id].op < OP_CORE_COUNT && b->m->kernels->totals[g->nodes[id].op];
        if (has_total && p->addend && sizes.at && sizes.at[p->addend - 1] >= FEWEST_ALIKE)
            p->log_addend = p->addend;

        for (int32_t k = 0; k < count; k++) {
            node_place *used = &b->nodes[x[k].node];
            if (used->users != 1 || x[k].node == 0) continue;
            used->log_addend = p->log_addend;
            if (!is_long_sum || g->nodes[x[k].node].op < OP_MULTIPLY) continue;
            uint64_t bits = 0;
            memcpy(&bits, &x[k].factor, sizeof bits);
            used->addend =
                1 + intern_key(&addends, (uint64_t)intern_key(&factors, bits) << 32 | id);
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
                 SCRATCH_ZEROS(memory, node_place, g->node_count)};
    analyze_activity(&b, outputs, output_count, differentiable);
    find_addends(&b);
    const node_schedule *s = &b.plan;
    for (int32_t at = 0, end = 0; at < s->count;) {
        while (end < s->count &&
               s->stage[s->kind[s->order[end]]] == s->stage[s->kind[s->order[at]]])
            end++;
        if (paths_build(&b, s->order + at, end - at)) at = end;
        start_sums(&b, s->order + at, end - at);
        for (int32_t size = 0; at < end; at += size) {
            size = group_size(s, s->order + at, end - at);
            build_group(&b, s->order + at, size);
        }
    }
    int32_t *slots = SCRATCH_ARRAY(memory, int32_t, output_count);
    for (int64_t k = 0; k < output_count; k++) slots[k] = codegen_slot(&b, outputs[k]);
    m->outputs = emit_slot_list(&b, slots, (int32_t)output_count, false);
    m->nanoseconds += NANOSECONDS_ELEMENT * (double)output_count + NANOSECONDS_SLOT * m->slot_end;
    scratch_release(memory, start);
    return m;
}
