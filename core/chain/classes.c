#include "core/chain/classes.h"

#include <stdlib.h>

enum { STATES_PER_POLL = 1024 };

/* The search keeps an explicit stack, since a path may be millions of states long. */
typedef struct {
    const chain_matrix *matrix;
    int32_t *root;  /* of each state's class */
    int32_t *depth; /* in the search's tree, which spans each class from its root */
    int32_t *seen;  /* the discovery time, from 1; INT32_MAX once the class is complete */
    int32_t *low;   /* for the root of a complete class, its rank */
    size_t *next_move;
    int32_t *path, *open;
    int32_t path_count, open_count, clock, complete;
} tarjan_search;

static void enter(tarjan_search *s, int32_t state) {
    s->seen[state] = s->low[state] = ++s->clock;
    s->depth[state] = s->path_count;
    s->next_move[state] = s->matrix->starts[state];
    s->path[s->path_count++] = s->open[s->open_count++] = state;
}

static void advance(tarjan_search *s) {
    const chain_matrix *m = s->matrix;
    int32_t state = s->path[s->path_count - 1], low = s->low[state];
    size_t k = s->next_move[state], end = m->starts[state + 1];
    for (; k < end && s->seen[m->to[k]]; k++) {
        if (s->seen[m->to[k]] < low) low = s->seen[m->to[k]];
    }
    s->low[state] = low;
    s->next_move[state] = k + 1;
    if (k < end) {
        enter(s, m->to[k]);
        return;
    }
    s->path_count--;
    if (low < s->seen[state]) {
        int32_t *parent = &s->low[s->path[s->path_count - 1]];
        if (low < *parent) *parent = low;
        return;
    }
    for (int32_t member = -1; member != state;) {
        member = s->open[--s->open_count];
        s->root[member] = state;
        s->seen[member] = INT32_MAX;
    }
    s->low[state] = s->complete++;
}

static bool search_all(tarjan_search *s, run *r) {
    for (int32_t first = 0, steps = 0; first < s->matrix->count; first++) {
        if (!s->seen[first]) enter(s, first);
        while (s->path_count > 0) {
            advance(s);
            if (++steps % STATES_PER_POLL == 0 && run_has_ended(r)) return false;
        }
    }
    return true;
}

static bool list_members(const tarjan_search *s, arena *memory, chain_classes *c) {
    int32_t n = s->matrix->count, *number = s->seen;
    for (int32_t i = 0; i < n; i++) number[i] = -1;
    for (int32_t i = 0; i < n; i++) {
        if (number[s->root[i]] < 0) number[s->root[i]] = c->count++;
        c->class_of[i] = number[s->root[i]];
    }
    c->classes = ARENA_ARRAY(memory, chain_class, c->count);
    int32_t *members = ARENA_ARRAY(memory, int32_t, n), *start = s->seen;
    if (memory->failed) return false;
    for (int32_t i = 0; i < n; i++) {
        c->place[i] = c->classes[c->class_of[i]].members.count++;
        c->classes[c->class_of[i]].rank = s->low[s->root[i]];
    }
    for (int32_t i = 0, used = 0; i < c->count; used += c->classes[i++].members.count) {
        start[i] = used;
        c->classes[i].members.states = members + used;
    }
    for (int32_t i = 0; i < n; i++) members[start[c->class_of[i]] + c->place[i]] = i;
    return true;
}

static int32_t gcd(int32_t a, int32_t b) {
    return b == 0 ? a : gcd(b, a % b);
}

/* Finds the period, and whether the class is closed, which makes it recurrent. */
static void find_period(const tarjan_search *s, chain_classes *c, int32_t index) {
    const chain_matrix *m = s->matrix;
    chain_class *class = &c->classes[index];
    bool closed = true;
    for (int32_t i = 0; i < class->members.count; i++) {
        if (class->period == 1 && (!closed || c->count == 1)) break;
        int32_t from = class->members.states[i];
        FOR_TRANSITIONS(k, m, from) {
            if (c->class_of[m->to[k]] != index) {
                closed = false;
            } else if (class->period != 1) {
                int32_t miss = abs(s->depth[from] + 1 - s->depth[m->to[k]]);
                class->period = gcd(miss, class->period);
            }
        }
    }
    class->recurrent_index = closed ? c->recurrent_count++ : -1;
}

bool chain_classes_find(const chain_matrix *m, run *r, arena *memory, chain_classes *out) {
    int32_t n = m->count;
    SCOPED_ARENA(scratch);
    tarjan_search s = {m, .next_move = ARENA_ARRAY(&scratch, size_t, n)};
    int32_t **arrays[] = {&s.root, &s.depth, &s.seen, &s.low, &s.path, &s.open};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        *arrays[i] = ARENA_ARRAY(&scratch, int32_t, n);
    chain_classes c = {.class_of = ARENA_ARRAY(memory, int32_t, n),
                       .place = ARENA_ARRAY(memory, int32_t, n)};
    int32_t *transient = ARENA_ARRAY(memory, int32_t, n);
    bool ok =
        !scratch.failed && !memory->failed && search_all(&s, r) && list_members(&s, memory, &c);
    if (ok) {
        for (int32_t i = 0; i < c.count; i++) find_period(&s, &c, i);
        c.transient.states = transient;
        for (int32_t i = 0; i < n; i++) {
            if (chain_recurrent_index(&c, i) < 0) transient[c.transient.count++] = i;
        }
        *out = c;
    }
    return ok;
}
