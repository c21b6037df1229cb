#include "core/language/graph/graph.h"

#include "core/language/graph/rows.h"
#include "core/language/limits.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Common subexpression elimination by hash-consing (value numbering). The table is a
 * set-associative LRU cache, not a map of all nodes: a lookup costs the same in any size of graph,
 * and the subexpressions that a loop keeps using stay in it. */
enum { CSE_WAYS = 4, FEWEST_SETS = 64, MOST_SETS = 4096, LONGEST_REUSED = 64 };

struct cse_cache {
    uint32_t sets;
    struct cse_entry {
        uint32_t hash;
        int32_t id;
    } entries[][CSE_WAYS];
};

static void *resized(graph *g, void *items, size_t count, size_t size) {
    void *moved = realloc(items, count * size);
    if (!moved) sandbox_no_memory(g->sandbox);
    return moved;
}

static size_t cse_bytes(uint32_t sets) {
    return sizeof(struct cse_cache) + sizeof(struct cse_entry[CSE_WAYS]) * sets;
}

static void resize_cse(graph *g, uint32_t sets) {
    struct cse_cache *old = g->cse, *fresh = calloc(1, cse_bytes(sets));
    if (!fresh) sandbox_no_memory(g->sandbox);
    fresh->sets = sets;
    for (uint32_t set = 0; old && set < old->sets; set++) {
        for (int way = 0; way < CSE_WAYS && old->entries[set][way].id; way++) {
            struct cse_entry entry = old->entries[set][way];
            struct cse_entry *spot = fresh->entries[entry.hash & (sets - 1)];
            while (spot->id) spot++;
            *spot = entry;
        }
    }
    free(old);
    g->cse = fresh;
}

static void make_room(graph *g, int64_t nodes, int64_t operands) {
    nodes += g->node_count;
    operands += g->operand_count;
    sandbox_require_memory(g->sandbox, (double)(nodes * sizeof(node) + operands * sizeof(scalar)),
                           MAX_GRAPH_BYTES, "the operations on parameters take");
    if (nodes > g->node_capacity) {
        int32_t capacity = 2 * nodes + 128;
        g->nodes = resized(g, g->nodes, capacity, sizeof(node));
        if (g->eager) g->values = resized(g, g->values, capacity, sizeof(double));
        g->node_capacity = capacity;
        uint32_t sets = FEWEST_SETS;
        while (sets < MOST_SETS && sets < (uint32_t)capacity / 2) sets *= 2;
        if (!g->eager && (!g->cse || sets > g->cse->sets)) resize_cse(g, sets);
    }
    if (operands > g->operand_capacity) {
        g->operands = resized(g, g->operands, 2 * operands + 256, sizeof(scalar));
        g->operand_capacity = 2 * operands + 256;
    }
}

static int32_t add_node(graph *g, operation op, const scalar *x, int32_t count) {
    if (g->node_count == g->node_capacity || g->operand_capacity - g->operand_count <= count ||
        (g->node_count & 1023) == 0) {
        make_room(g, 1, (int64_t)count + 1);
    }
    int depends = op == OP_INPUT ? ON_INPUT : 0;
    for (int32_t k = 0; k < count && !g->eager; k++) depends |= graph_depends(g, x[k]);
    g->nodes[g->node_count] = (node){.op = op,
                                     .depends = depends,
                                     .site = g->site,
                                     .first = g->operand_count,
                                     .count = count,
                                     .range = {-INFINITY, INFINITY}};
    for (int32_t k = 0; k < count; k++) g->operands[g->operand_count++] = x[k];
    return g->node_count++;
}

/* Rounds outward. A node that may be NAN gets no range, so that later checks on it are kept. */
void graph_set_range(graph *g, int32_t id, interval range) {
    if (range.may_be_nan) range = (interval){-INFINITY, INFINITY};
    float low = (float)range.low, high = (float)range.high;
    g->nodes[id].range.low = low > range.low ? nextafterf(low, -INFINITY) : low;
    g->nodes[id].range.high = high < range.high ? nextafterf(high, INFINITY) : high;
}

void graph_start(graph *g, sandbox *e, bool eager) {
    if (eager != g->eager || !eager) graph_free(g);
    g->sandbox = e;
    g->eager = eager;
    g->node_count = g->operand_count = g->input_count = g->call_count = 0;
    g->op_count = OP_CORE_COUNT;
    for (int op = OP_MULTIPLY; op < OP_CORE_COUNT; op++) g->primitives[op] = &primitive_table[op];
    g->rng = NULL;
    g->rows = NULL;
    g->site = 0;
    g->guard = constant(1);
    g->checks = constant(0);
    add_node(g, OP_ONE, NULL, 0);
    graph_set_range(g, 0, interval_of(1));
    if (eager) g->values[0] = 1;
}

void graph_free(graph *g) {
    free(g->nodes);
    free(g->operands);
    free(g->values);
    free(g->calls);
    free(g->cse);
    free(g->work);
    *g = (graph){0};
}

size_t graph_bytes(const graph *g) {
    return g->node_count * sizeof(node) + g->operand_count * sizeof(scalar);
}

void graph_truncate(graph *g, int32_t kept) {
    for (int32_t id = kept; id < g->node_count; id++) {
        g->operand_count -= g->nodes[id].count;
        g->input_count -= g->nodes[id].op == OP_INPUT;
    }
    g->node_count = kept;
    g->checks = constant(0);
    memset(g->cse->entries, 0, sizeof *g->cse->entries * g->cse->sets);
    g->nodes = resized(g, g->nodes, g->node_count, sizeof(node));
    g->node_capacity = g->node_count;
    g->operands = resized(g, g->operands, g->operand_count + 1, sizeof(scalar));
    g->operand_capacity = g->operand_count + 1;
}

interval graph_range(const graph *g, scalar x) {
    const node *n = &g->nodes[x.node];
    return interval_scaled((interval){n->range.low, n->range.high}, x.factor);
}

scalar graph_input(graph *g, double value, interval range) {
    int32_t id = add_node(g, OP_INPUT, NULL, 0);
    g->nodes[id].first = g->input_count++;
    if (g->eager) {
        g->values[id] = value;
    } else {
        graph_set_range(g, id, range);
    }
    return (scalar){1, id};
}

scalar graph_uniform(graph *g) {
    return g->rng ? constant(rng_uniform(g->rng)) : graph_input(g, 0.5, (interval){0, 1});
}

static uint32_t hash_of(operation op, const scalar *x, int32_t count) {
    uint64_t hash = op;
    for (int32_t k = 0; k < count; k++) {
        uint64_t bits = 0;
        memcpy(&bits, &x[k].factor, sizeof bits);
        hash = (rng_rotate(hash, 29) + (uint32_t)x[k].node + (bits ^ bits >> 32 << 13)) *
               0x9e3779b97f4a7c15;
    }
    return (hash ^ hash >> 29) * 0xbf58476d1ce4e5b9 >> 32;
}

static bool is_node(const graph *g, int32_t id, operation op, const scalar *x, int32_t count) {
    if (g->nodes[id].op != op || g->nodes[id].count != count) return false;
    const scalar *operands = graph_operands(g, id);
    for (int32_t k = 0; k < count; k++) {
        if (!same_scalar(operands[k], x[k])) return false;
    }
    return true;
}

static int32_t add_ranged_node(graph *g, operation op, const scalar *x, int32_t count) {
    int32_t id = add_node(g, op, x, count);
    if (op != OP_SUM && op < OP_MULTIPLY) return id;
    interval ranges[MAX_ARITY] = {{0}};
    for (int32_t k = 0; k < count; k++) {
        interval own = graph_range(g, x[k]);
        ranges[op == OP_SUM ? 0 : k] = op == OP_SUM ? interval_sum(ranges[0], own) : own;
    }
    /* The operands of a comparison may be NAN. */
    ranges[0].may_be_nan |= op >= OP_LESS && op <= OP_EQUAL;
    graph_set_range(g, id,
                    op == OP_SUM ? ranges[0] : interval_apply(op, g->primitives[op], ranges));
    return id;
}

static int32_t reuse_or_add(graph *g, operation op, const scalar *x, int32_t count) {
    if (count > LONGEST_REUSED) return add_ranged_node(g, op, x, count);
    uint32_t hash = hash_of(op, x, count);
    struct cse_entry *set = g->cse->entries[hash & (g->cse->sets - 1)];
    int way = 0;
    while (way < CSE_WAYS && !(set[way].hash == hash && is_node(g, set[way].id, op, x, count))) {
        way++;
    }
    int32_t id = way < CSE_WAYS ? set[way].id : add_ranged_node(g, op, x, count);
    if (way == CSE_WAYS) {
        /* Adding a node may have resized the cache. */
        set = g->cse->entries[hash & (g->cse->sets - 1)];
        way--;
    }
    for (; way > 0; way--) set[way] = set[way - 1];
    set[0] = (struct cse_entry){hash, id};
    return id;
}

scalar graph_row_node(graph *g, operation op, const scalar *x, int32_t count, int depends,
                      interval range) {
    int32_t id = reuse_or_add(g, op, x, count);
    g->nodes[id].depends |= depends;
    graph_set_range(g, id, range);
    return (scalar){1, id};
}

static double primitive_at(const primitive *p, const scalar *x, const double *values) {
    double arguments[MAX_ARITY], partials[MAX_ARITY];
    for (int k = 0; k < p->arity; k++) arguments[k] = x[k].factor * values[x[k].node];
    return p->evaluate(arguments, partials, 0);
}

static double sum_at(const scalar *x, int32_t count, const double *values) {
    double total = 0;
    for (int32_t k = 0; k < count; k++) total += x[k].factor * values[x[k].node];
    return total;
}

static bool all_constant(const scalar *x, int64_t count) {
    for (int64_t k = 0; k < count; k++) {
        if (x[k].node) return false;
    }
    return true;
}

scalar graph_operation(graph *g, operation op, const scalar *x, int32_t count) {
    if (all_constant(x, count)) {
        const double one = 1;
        return constant(op == OP_SUM ? sum_at(x, count, &one)
                                     : primitive_at(g->primitives[op], x, &one));
    }
    if (!g->eager) return (scalar){1, reuse_or_add(g, op, x, count)};
    int32_t id = add_node(g, op, x, count);
    graph_compute(g, id, g->values, g->work);
    return (scalar){1, id};
}

scalar graph_apply(graph *g, const primitive *p, const scalar *x) {
    sandbox_count(g->sandbox, p->nanoseconds / 8);
    int op = OP_MULTIPLY;
    while (op < g->op_count && g->primitives[op] != p) op++;
    if (op == OP_LIMIT) {
        sandbox_throw(g->sandbox, FAULT_INVALID, "program_limit", "too many different functions");
    }
    if (op == g->op_count) g->primitives[g->op_count++] = p;
    return graph_operation(g, op, x, p->arity);
}

static void reserve_work(graph *g, const routine_call *call) {
    int64_t size = 2 * (call->inputs + call->outputs) + call->work + 1;
    if (size <= g->work_size) return;
    if (size > MAX_GRAPH_BYTES / (int64_t)sizeof(double)) make_room(g, 0, size);
    g->work = resized(g, g->work, size, sizeof(double));
    g->work_size = size;
}

static bool same_call(const routine_call *a, const routine_call *b) {
    return a->routine == b->routine && memcmp(a->sizes, b->sizes, sizeof a->sizes) == 0 &&
           a->inputs == b->inputs && a->outputs == b->outputs && a->plate == b->plate &&
           a->closure == b->closure && a->array_out == b->array_out;
}

static uint16_t number_call(graph *g, const routine_call *call) {
    int number = g->call_count - 1;
    while (number >= 0 && !same_call(&g->calls[number], call)) number--;
    sandbox_count(g->sandbox, g->call_count - number);
    if (number >= 0) return number;
    if (g->call_count == UINT16_MAX) {
        sandbox_throw(g->sandbox, FAULT_INVALID, "program_limit", "too many sizes of matrices");
    }
    g->calls = resized(g, g->calls, g->call_count + 1, sizeof *call);
    g->calls[g->call_count] = *call;
    return g->call_count++;
}

static const double *run_call(const routine_call *call, const scalar *x, const double *values,
                              double *work, bool differentiates, const sandbox *box) {
    double *out = work + call->inputs;
    for (int64_t k = 0; k < call->inputs; k++) work[k] = x[k].factor * values[x[k].node];
    routine_run(call, work, out, out + call->outputs, differentiates, box);
    return out;
}

int32_t graph_array_length(const graph *g, scalar x) {
    if (g->nodes[x.node].op != OP_RESULT) return 0;
    return g->calls[g->nodes[graph_operands(g, x.node)->node].call].array_out;
}

void graph_call(graph *g, routine_call call, const scalar *in, scalar *out) {
    /* A call that yields an array never runs while compiling. It counts only to keep one evaluation
     * within seconds. */
    enum { FLOPS_A_STEP = 16, ARRAY_FLOPS_A_STEP = 128 };
    if (call.outputs == 0) return;
    double steps = call.flops / (call.array_out ? ARRAY_FLOPS_A_STEP : FLOPS_A_STEP);
    sandbox_count(g->sandbox, call.inputs + (int64_t)fmin(steps, 1e15));
    reserve_work(g, &call);
    for (int64_t k = 0; rows_are_open(g) && k < call.inputs; k++) {
        if (graph_varies_by_row(g, in[k])) sandbox_bail_out(g->sandbox);
    }
    if (!call.plate && all_constant(in, call.inputs)) {
        const double one = 1, *results = run_call(&call, in, &one, g->work, false, g->sandbox);
        for (int64_t k = 0; k < call.outputs; k++) out[k] = constant(results[k]);
        return;
    }
    uint16_t number = number_call(g, &call);
    scalar whole = {1, add_node(g, OP_CALL, in, call.inputs)};
    g->nodes[whole.node].call = number;
    g->nodes[whole.node].depends |= ON_INPUT;
    for (int64_t k = 0; k < call.outputs; k++)
        out[k] = (scalar){1, add_node(g, OP_RESULT, &whole, 1)};
    if (g->eager) graph_compute(g, whole.node, g->values, g->work);
}

const int32_t *graph_repeat(graph *g, const graph *one, int32_t copies, scratch *memory) {
    int32_t *ids = SCRATCH_ZEROS(memory, int32_t, (int64_t)one->node_count * copies);
    scalar *x = SCRATCH_ARRAY(memory, scalar, one->operand_count);
    memcpy((void *)g->primitives, (const void *)one->primitives, sizeof g->primitives);
    for (int k = 0; k < one->call_count; k++) number_call(g, &one->calls[k]);
    for (int32_t id = 1, span = 1; id < one->node_count; id += span) {
        /* A call is copied together with its results. */
        span =
            one->nodes[id].op == OP_CALL ? 1 + (int32_t)one->calls[one->nodes[id].call].outputs : 1;
        for (int32_t at = 0; at < copies * span; at++) {
            int32_t copy = at / span, original = id + at % span;
            const node *n = &one->nodes[original];
            for (int32_t k = 0; k < n->count; k++) {
                x[k] = graph_operands(one, original)[k];
                x[k].node = ids[x[k].node * copies + copy];
            }
            g->site = original;
            int32_t made = n->op == OP_INPUT
                               ? graph_input(g, 0, graph_range(one, (scalar){1, original})).node
                               : add_node(g, n->op, x, n->count);
            g->nodes[made].call = n->call;
            ids[original * copies + copy] = made;
        }
    }
    return ids;
}

void graph_compute(const graph *g, int32_t id, double *values, double *work) {
    const node *n = &g->nodes[id];
    const scalar *x = graph_operands(g, id);
    if (n->op >= OP_MULTIPLY) {
        values[id] = primitive_at(g->primitives[n->op], x, values);
    } else if (n->op == OP_SUM) {
        values[id] = sum_at(x, n->count, values);
    } else if (n->op == OP_CALL) {
        const routine_call *call = &g->calls[n->call];
        /* A graph that is not eager may have outlived its sandbox. */
        const double *results =
            run_call(call, x, values, work, g->eager, g->eager ? g->sandbox : NULL);
        memcpy(&values[id + 1], results, call->outputs * sizeof(double));
    }
}

static void reverse_call(graph *g, int32_t id, double *adjoints) {
    const routine_call *call = &g->calls[g->nodes[id].call];
    const scalar *x = graph_operands(g, id);
    bool has_adjoint = false;
    for (int64_t k = 0; k < call->outputs; k++) has_adjoint |= adjoints[id + 1 + k] != 0;
    if (!has_adjoint || !call->routine->reverse) return;
    double *in = g->work, *in_adjoints = in + call->inputs;
    for (int64_t k = 0; k < call->inputs; k++) {
        in[k] = graph_value(g, x[k]);
        in_adjoints[k] = 0;
    }
    call->routine->reverse(call->sizes, in, &g->values[id + 1], &adjoints[id + 1], in_adjoints,
                           in_adjoints + call->inputs);
    for (int64_t k = 0; k < call->inputs; k++) adjoints[x[k].node] += x[k].factor * in_adjoints[k];
}

void graph_reverse(graph *g, double *adjoints) {
    for (int32_t id = g->node_count - 1; id > 0; id--) {
        const node *n = &g->nodes[id];
        const scalar *x = graph_operands(g, id);
        double adjoint = adjoints[id];
        if (n->op == OP_CALL) reverse_call(g, id, adjoints);
        if (adjoint == 0) continue;
        if (n->op == OP_SUM) {
            for (int32_t k = 0; k < n->count; k++) adjoints[x[k].node] += adjoint * x[k].factor;
        } else if (n->op >= OP_MULTIPLY && !g->primitives[n->op]->flat) {
            double arguments[MAX_ARITY], partials[MAX_ARITY];
            unsigned wanted = 0;
            for (int k = 0; k < n->count; k++) {
                arguments[k] = graph_value(g, x[k]);
                wanted |= (unsigned)(x[k].node != 0) << k;
            }
            g->primitives[n->op]->evaluate(arguments, partials, wanted);
            for (int k = 0; k < n->count; k++) {
                if (x[k].node) adjoints[x[k].node] += adjoint * partials[k] * x[k].factor;
            }
        }
    }
}
