#include "core/language/machine/paths.h"

#include "core/base/costs.h"

#include <math.h>

/* s at most doubles with each element, so it is folded into m after so many. */
enum { PIECE = 256, FEWEST_LEVELS = 16 };
/* A path that is lighter by this much is negligible, whatever its s. */
static const double NEGLIGIBLE = 400;

static bool is_summed_over_paths(const builder *b, int32_t id) {
    const node *n = &b->g->nodes[id];
    const scalar *x = graph_operands(b->g, id);
    int inner = 0;
    for (int32_t k = 0; k < n->count; k++) {
        if (codegen_is_earlier(b, id, x[k]) && (n->op == OP_SUM || is_constant(x[k]))) continue;
        if (x[k].factor != 1) return false;
        inner++;
    }
    return n->op == OP_LOG_SUM_EXP || (n->op == OP_SUM && inner <= 1);
}

/* A sum's slot holds its earlier terms, and an element's `mark` is 1 + its index. */
static path_edge edge_of_sum(const builder *b, int32_t id) {
    const scalar *x = graph_operands(b->g, id);
    path_edge e = {.weight = b->nodes[id].slot};
    for (int32_t k = 0; k < b->g->nodes[id].count; k++) {
        if (!codegen_is_earlier(b, id, x[k])) e.from = b->nodes[x[k].node].mark;
    }
    return e;
}

static path_edge edge_to(builder *b, int32_t id, scalar x) {
    if (codegen_is_earlier(b, id, x)) return (path_edge){.weight = codegen_slot(b, x)};
    int32_t mark = b->nodes[x.node].mark;
    return mark ? (path_edge){mark, SLOT_ZERO} : edge_of_sum(b, x.node);
}

/* A sum is only an edge if its one user is a log_sum_exp of this stage. Returns how many others
 * there are. */
static int32_t mark_elements(builder *b, const int32_t *ids, int32_t count) {
    for (int32_t n = 0; n < count; n++) {
        b->nodes[ids[n]].mark = 1;
        const scalar *x = graph_operands(b->g, ids[n]);
        for (int k = 0; b->g->nodes[ids[n]].op == OP_LOG_SUM_EXP && k < 2; k++) {
            node_place *used = &b->nodes[x[k].node];
            if (b->g->nodes[x[k].node].op == OP_SUM && used->users == 1) used->mark = 0;
        }
    }
    int32_t elements = 0;
    for (int32_t n = 0; n < count; n++) {
        if (b->nodes[ids[n]].mark) b->nodes[ids[n]].mark = ++elements;
    }
    return elements;
}

static void start_weights(builder *b, const int32_t *ids, int32_t count) {
    int32_t *sums = SCRATCH_ARRAY(b->memory, int32_t, count), found = 0;
    for (int32_t n = 0; n < count; n++) {
        if (b->g->nodes[ids[n]].op == OP_SUM) sums[found++] = ids[n];
    }
    schedule_sort(sums, found, b->plan.kind, b->plan.kind_count, b->memory);
    for (int32_t at = 0, end = 0; at < found; at = end) {
        while (end < found && b->plan.kind[sums[end]] == b->plan.kind[sums[at]]) end++;
        codegen_sums(b, sums + at, end - at, true);
    }
}

bool paths_build(builder *b, const int32_t *ids, int32_t count) {
    bool active = false, has_choice = false;
    if (b->plan.level[ids[count - 1]] < FEWEST_LEVELS) return false;
    for (int32_t n = 0; n < count; n++) {
        if (!is_summed_over_paths(b, ids[n])) return false;
        active |= b->nodes[ids[n]].active;
        has_choice |= b->g->nodes[ids[n]].op == OP_LOG_SUM_EXP;
    }
    if (!has_choice) return false;
    scratch_mark start = scratch_here(b->memory);
    start_weights(b, ids, count);
    scratch_release(b->memory, start);

    int32_t elements = mark_elements(b, ids, count), no_path = emit_constant(b, -INFINITY);
    path_edge *edges = SCRATCH_ARRAY(b->kept, path_edge, 2 * (int64_t)elements), *next = edges;
    for (int32_t n = 0; n < count; n++) {
        const scalar *x = graph_operands(b->g, ids[n]);
        bool is_sum = b->g->nodes[ids[n]].op == OP_SUM;
        if (!b->nodes[ids[n]].mark) continue;
        *next++ = is_sum ? edge_of_sum(b, ids[n]) : edge_to(b, ids[n], x[0]);
        *next++ = is_sum ? (path_edge){.weight = no_path} : edge_to(b, ids[n], x[1]);
    }
    instruction i = {DO_PATHS,
                     elements,
                     emit_slots(b, 1 + elements, active),
                     {{emit_slots(b, 2 * (int64_t)elements, false)}},
                     .edges = edges};
    emit(b, i, (2 * NANOSECONDS_COSTLY_ELEMENT + 3 * NANOSECONDS_STEP) * elements);
    i.kind = REVERSE_PATHS;
    if (active) emit_reverse(b, i);
    for (int32_t n = 0; n < count; n++) {
        node_place *p = &b->nodes[ids[n]];
        if (p->mark) p->slot = i.out + p->mark;
        p->mark = 0;
    }
    return true;
}

/* The `count` elements after the first `done`. Each edge gets its share of its element's total. */
static void run_piece(const instruction *i, const machine_state *s, int32_t done, int32_t count) {
    _Alignas(64) double gaps[PIECE] = {0}, decays[PIECE], scales[LANES + PIECE];
    double *v = s->values, *m = v + i->out, *shares = v + i->in[0].slot + 2 * (int64_t)done;
    const path_edge *edges = i->edges + 2 * (int64_t)done;
    bool is_second[PIECE];
    for (int64_t k = 0; k < count; k++) {
        const path_edge *e = edges + 2 * k;
        double first = m[e[0].from] + v[e[0].weight], second = m[e[1].from] + v[e[1].weight];
        double gap = first == second ? 0 : -fabs(first - second);
        is_second[k] = second > first;
        m[done + 1 + k] = second > first ? second : first;
        gaps[k] = gap < -NEGLIGIBLE ? -INFINITY : gap;
    }
    map_kernel *const *maps = s->machine->kernels->maps;
    maps[OP_EXP](count, &(vector_arg){gaps, true}, decays, NULL);
    double *scale = scales + LANES - 1; /* from 1; the elements of earlier pieces are all at 0 */
    scale[0] = 1;
    for (int64_t k = 0; k < count; k++) {
        int64_t heavy = 2 * k + is_second[k], light = heavy ^ 1;
        double most = scale[edges[heavy].from > done ? edges[heavy].from - done : 0];
        double rest = scale[edges[light].from > done ? edges[light].from - done : 0] * decays[k];
        double inverse = 1 / (scale[1 + k] = most + rest);
        shares[heavy] = most * inverse;
        shares[light] = rest * inverse;
    }
    for (int64_t k = count; k < whole_blocks(count); k++) scale[1 + k] = 1;
    maps[OP_LOG](count, &(vector_arg){scale + 1, true}, decays, NULL);
    for (int32_t k = 0; k < count; k++) m[done + 1 + k] += decays[k];
}

void paths_run(const instruction *i, const machine_state *s) {
    s->values[i->out] = 0;
    for (int32_t done = 0; done < i->count; done += PIECE)
        run_piece(i, s, done, i->count - done < PIECE ? i->count - done : PIECE);
}

void paths_reverse(const instruction *i, const machine_state *s) {
    double *a = s->adjoints, *own = a + i->out;
    const double *shares = s->values + i->in[0].slot;
    const path_edge *edges = i->edges;
    for (int64_t k = i->count - 1; k >= 0; k--) {
        if (own[1 + k] == 0) continue;
        double first = own[1 + k] * shares[2 * k], second = own[1 + k] * shares[2 * k + 1];
        own[edges[2 * k].from] += first;
        own[edges[2 * k + 1].from] += second;
        a[edges[2 * k].weight] += first;
        a[edges[2 * k + 1].weight] += second;
    }
}
