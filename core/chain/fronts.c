#include "core/chain/fronts.h"

#include "core/base/buffer.h"
#include "core/base/costs.h"
#include "core/base/long_call.h"

#include <amd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* The ordering is one call of some seconds at most. The factors are no larger than dense ones. */
static const double MOST_MOVES = 2e7;
static const double MOST_FACTOR_ENTRIES = (double)MOST_DENSE_STATES * MOST_DENSE_STATES;
/* Larger fronts make better use of BLAS, so one may have this share of entries that stay zero. */
static const double MOST_ZEROS = 0.125;

/* The index of the member that a transition leads to, or -1 unless it is another of its class. */
static int32_t neighbour(const subchain *s, int32_t from, size_t move) {
    const int32_t *class_of = s->analysis->answer.classes.class_of;
    int32_t to = s->analysis->matrix->to[move];
    return to != from && class_of[to] == class_of[from] ? s->place[to] : -1;
}

typedef struct {
    arena memory;
    int count, *starts, *columns, *order, status;
    double info[AMD_INFO];
} amd_call;

static void order_by_degree(void *context, int piece) {
    (void)piece;
    amd_call *o = context;
    o->status = amd_order(o->count, o->starts, o->columns, o->order, NULL, o->info);
}

static void free_ordering(void *context) {
    arena_free(&((amd_call *)context)->memory);
}

/* NULL when out of memory, or when the run has ended. */
static amd_call *find_ordering(const subchain *s, double moves) {
    analysis *a = s->analysis;
    amd_call *o = ARENA_OWNER(amd_call);
    if (!o) return analysis_no_memory(a), NULL;
    o->count = s->members.count;
    o->starts = ARENA_ARRAY(&o->memory, int, o->count + 1);
    o->columns = ARENA_ARRAY(&o->memory, int, moves);
    o->order = ARENA_ARRAY(&o->memory, int, o->count);
    o->status = AMD_OUT_OF_MEMORY;
    if (!o->memory.failed) {
        for (int i = 0, size = 0; i < o->count; o->starts[++i] = size) {
            FOR_TRANSITIONS(k, a->matrix, s->members.states[i]) {
                int32_t j = neighbour(s, s->members.states[i], k);
                if (j >= 0) o->columns[size++] = j;
            }
        }
        long_call call = {order_by_degree, free_ordering, o, 1, COST_ORDERING_ENTRY * moves};
        if (!long_call_make(a->run, call)) return NULL;
    }
    if (o->status == AMD_OK) return o;
    free_ordering(o);
    analysis_no_memory(a);
    return NULL;
}

static bool is_affordable(const analysis *a, const amd_call *o, double most_flops, double sides) {
    double entries = 2 * o->info[AMD_LNZ] + o->count, flops = 2 * o->info[AMD_NMULTSUBS_LU];
    return entries <= MOST_FACTOR_ENTRIES && flops <= most_flops &&
           flops * COST_FLOP + sides * entries * COST_SPARSE_ENTRY <= a->work_budget;
}

/* A counting sort, which keeps the order within each class. */
static bool order_by_class(const subchain *s, const int *order, arena *scratch, assembly_tree *t) {
    const chain_classes *c = &s->analysis->answer.classes;
    int32_t n = s->members.count, *next = ARENA_ARRAY(scratch, int32_t, c->count + 1);
    if (!next) return false;
    for (int32_t i = 0; i < n; i++) next[c->classes[c->class_of[s->members.states[i]]].rank + 1]++;
    for (int32_t rank = 0; rank < c->count; rank++) next[rank + 1] += next[rank];
    for (int32_t i = 0; i < n; i++) {
        int32_t number = next[c->classes[c->class_of[s->members.states[order[i]]]].rank]++;
        t->order[number] = order[i];
        t->number[order[i]] = number;
    }
    return true;
}

/* A counting sort too. The first pass counts, and the second fills each list from its end. */
static void list_links(const subchain *s, assembly_tree *t) {
    const chain_matrix *m = s->analysis->matrix;
    int32_t n = s->members.count;
    for (int pass = 0; pass < 2; pass++) {
        for (int32_t i = 0; i < n; i++) {
            FOR_TRANSITIONS(k, m, s->members.states[i]) {
                int32_t j = neighbour(s, s->members.states[i], k);
                if (j < 0) continue;
                int32_t from = t->number[i], to = t->number[j];
                size_t *end = &t->link_starts[MIN(from, to)];
                if (pass == 0) {
                    ++*end;
                } else {
                    t->links[--*end] = (front_link){MAX(from, to), to < from, m->probability[k]};
                }
            }
        }
        for (int32_t i = 0; pass == 0 && i < n; i++) t->link_starts[i + 1] += t->link_starts[i];
    }
}

typedef struct {
    assembly_tree *tree;
    buffer boundaries;
    int32_t *waiting; /* for each number, the fronts whose boundary begins there, or -1 */
    int32_t *seen_by; /* the last front to list each number, plus 1 */
    int32_t *listed;  /* all the open front's numbers, in any order */
} tree_builder;

static void list_once(tree_builder *b, front *f, int32_t number) {
    if (b->seen_by[number] == b->tree->count + 1) return;
    b->seen_by[number] = b->tree->count + 1;
    b->listed[f->size++] = number;
}

/* Lists all that `pivot` is joined to, by a transition or through an earlier front. */
static void list_neighbours(tree_builder *b, front *f, int32_t pivot) {
    const assembly_tree *t = b->tree;
    for (size_t k = t->link_starts[pivot]; k < t->link_starts[pivot + 1]; k++)
        list_once(b, f, t->links[k].other);
    for (int32_t child = b->waiting[pivot]; child >= 0; child = t->fronts[child].sibling) {
        const front *c = &t->fronts[child];
        for (int32_t i = 0; i < c->size - c->pivots; i++) list_once(b, f, front_boundary(t, c)[i]);
    }
}

/* Takes pivots for as long as the next is on the boundary, and adds few zeros. */
static void grow_front(tree_builder *b, front *f, int32_t count) {
    assembly_tree *t = b->tree;
    double zeros = 0;
    list_once(b, f, f->first);
    for (int32_t k = f->first; k < count && b->seen_by[k] == t->count + 1; k++, f->pivots++) {
        int32_t size = f->size;
        list_neighbours(b, f, k);
        zeros += (double)(f->size - size) * f->pivots;
        if (zeros > MOST_ZEROS * (f->pivots + 1) * f->size) {
            f->size = size;
            return;
        }
        for (int32_t child; (child = b->waiting[k]) >= 0; f->child = child) {
            b->waiting[k] = t->fronts[child].sibling;
            t->fronts[child].sibling = f->child;
        }
    }
}

static bool close_front(tree_builder *b, front *f) {
    assembly_tree *t = b->tree;
    int32_t length = 0, least = INT32_MAX;
    for (int32_t i = 0; i < f->size; i++) {
        if (b->listed[i] < f->first + f->pivots) continue;
        least = MIN(least, b->listed[i]);
        b->listed[length++] = b->listed[i];
    }
    f->start = b->boundaries.size / sizeof(int32_t);
    buffer_append(&b->boundaries, b->listed, (size_t)length * sizeof(int32_t));
    t->boundaries = (int32_t *)b->boundaries.data;
    if (length > 0) {
        f->sibling = b->waiting[least];
        b->waiting[least] = t->count;
    }
    t->count++;
    return !b->boundaries.failed;
}

static bool build_tree(int32_t n, arena *memory, arena *scratch, assembly_tree *t) {
    tree_builder b = {t, .waiting = ARENA_ARRAY(scratch, int32_t, n),
                      .seen_by = ARENA_ARRAY(scratch, int32_t, n),
                      .listed = ARENA_ARRAY(scratch, int32_t, n)};
    bool ok = !scratch->failed;
    for (int32_t i = 0; ok && i < n; i++) b.waiting[i] = -1;
    for (int32_t first = 0; ok && first < n; first += t->fronts[t->count - 1].pivots) {
        front *f = &t->fronts[t->count];
        *f = (front){.first = first, .child = -1, .sibling = -1};
        grow_front(&b, f, n);
        ok = close_front(&b, f);
    }
    t->boundaries = ok ? arena_take(memory, b.boundaries.size, 1) : NULL;
    if (t->boundaries && b.boundaries.size)
        memcpy(t->boundaries, b.boundaries.data, b.boundaries.size);
    buffer_free(&b.boundaries);
    return t->boundaries != NULL;
}

outcome fronts_find(const subchain *s, double most_flops, double sides, arena *memory,
                    arena *scratch, assembly_tree *out) {
    int32_t n = s->members.count;
    double moves = subchain_entries(s);
    if (moves > MOST_MOVES) return OUTCOME_TOO_COSTLY;
    amd_call *o = find_ordering(s, moves);
    if (!o) return OUTCOME_STOPPED;
    if (!is_affordable(s->analysis, o, most_flops, sides)) {
        free_ordering(o);
        return OUTCOME_TOO_COSTLY;
    }
    *out = (assembly_tree){.order = ARENA_ARRAY(memory, int32_t, n),
                           .number = ARENA_ARRAY(memory, int32_t, n),
                           .fronts = ARENA_ARRAY(memory, front, n),
                           .link_starts = ARENA_ARRAY(scratch, size_t, n + 1),
                           .links = ARENA_ARRAY(scratch, front_link, o->starts[n])};
    bool ok = !memory->failed && !scratch->failed && order_by_class(s, o->order, scratch, out);
    free_ordering(o);
    if (ok) list_links(s, out);
    return ok && build_tree(n, memory, scratch, out) ? OUTCOME_FOUND
                                                     : analysis_no_memory(s->analysis);
}
