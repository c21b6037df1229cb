#include "core/tsp/symmetric/ring.h"

#include "core/tsp/symmetric/journal.h"

#include <string.h>

enum { UNTIED = INT32_MAX };

ring ring_new(const costs *c, arena *memory) {
    return (ring){.costs = c,
                  .order = ARENA_ARRAY(memory, int32_t, c->nodes),
                  .position = ARENA_ARRAY(memory, int32_t, c->nodes),
                  .ties = ARENA_ARRAY(memory, ties, c->nodes)};
}

static bool holds_an_end(const costs *c, int32_t a, int32_t b) {
    if (a != c->gap && b != c->gap) return false;
    int32_t stop = a == c->gap ? b : a;
    return stop == c->atlas.problem.start || stop == c->atlas.problem.end;
}

static inline ties ties_to(candidate a, candidate b) {
    ties made;
    int side = a.node > b.node;
    made.to[side] = a.node;
    made.leg[side] = a.cost;
    made.to[!side] = b.node;
    made.leg[!side] = b.cost;
    return made;
}

static void leave_out(ring *g, int32_t node) {
    g->position[node] = OUTSIDE;
    g->ties[node] = (ties){{node, node}, {PINNED, PINNED}};
}

static inline float leg_between(const costs *c, int32_t a, int32_t b) {
    return holds_an_end(c, a, b) ? PINNED : cost_of(c, a, b);
}

void ring_load(ring *g, const int32_t *order, int32_t begin, int32_t size) {
    const costs *c = g->costs;
    bool whole = size == c->nodes;
    for (int32_t node = 0; !whole && g->size == 0 && node < c->nodes; node++) leave_out(g, node);
    for (int32_t at = 0; !whole && at < g->size; at++) leave_out(g, g->order[at]);
    g->size = size;
    int32_t before_wrap = size < c->nodes - begin ? size : c->nodes - begin;
    ring_write(g, 0, order + begin, before_wrap);
    ring_write(g, before_wrap, order, size - before_wrap);
    g->first = g->order[0];
    g->last = g->order[size - 1];
    float closing = whole ? leg_between(c, g->last, g->first) : PINNED;
    candidate before = {g->last, closing};
    for (int32_t at = 0; at + 1 < size; at++) {
        int32_t node = g->order[at], next = g->order[at + 1];
        float leg = leg_between(c, node, next);
        g->ties[node] = ties_to(before, (candidate){next, leg});
        before = (candidate){node, leg};
    }
    g->ties[g->last] = ties_to(before, (candidate){g->first, closing});
}

void ring_store(const ring *g, int32_t *order, int32_t begin) {
    int32_t place = g->position[g->first], nodes = g->costs->nodes;
    int32_t direction = ring_node(g, place + 1) == g->last ? -1 : 1;
    for (int32_t i = 0, at = begin; i < g->size; i++, at = at + 1 == nodes ? 0 : at + 1) {
        order[at] = g->order[place];
        place = ring_wrap(g, place + direction);
    }
}

void ring_write(ring *g, int32_t begin, const int32_t *nodes, int32_t count) {
    memcpy(g->order + begin, nodes, (size_t)count * sizeof *nodes);
    int32_t *position = g->position;
#pragma GCC unroll 4
    for (int32_t i = 0; i < count; i++) position[nodes[i]] = begin + i;
}

static inline void untie(ring *g, int32_t node, int32_t from) {
    if (g->journal) journal_note_ties(g->journal, node, &g->ties[node]);
    ties *t = &g->ties[node];
    int kept = t->to[0] == from;
    t->to[0] = t->to[kept];
    t->leg[0] = t->leg[kept];
    t->to[1] = UNTIED;
}

static inline void tie(ring *g, int32_t node, int32_t to, float leg) {
    ties *t = &g->ties[node];
    *t = ties_to((candidate){t->to[0], t->leg[0]}, (candidate){to, leg});
}

/* The node at which a piece is entered, or left. */
static inline int32_t end_of(const ring *g, piece p, bool left) {
    return ring_node(g, p.begin + (left != p.reversed ? p.length - 1 : 0));
}

static void retie(ring *g, const piece *pieces, int count) {
    for (int i = 0; i < count; i++) {
        int32_t a = ring_node(g, pieces[i].begin - 1), b = g->order[pieces[i].begin];
        untie(g, a, b);
        untie(g, b, a);
    }
    for (int i = 0, before = count - 1; i < count; before = i++) {
        int32_t a = end_of(g, pieces[before], true), b = end_of(g, pieces[i], false);
        float leg = cost_of(g->costs, a, b);
        tie(g, a, b, leg);
        tie(g, b, a, leg);
    }
}

static int32_t *copy_run(const int32_t *from, int32_t count, bool reversed, int32_t *out) {
    if (!reversed) return mempcpy(out, from, (size_t)count * sizeof *from);
    typedef int32_t four __attribute__((vector_size(16), aligned(4), may_alias));
    for (; count >= 4; count -= 4, out += 4) {
        four nodes = *(const four *)(from + count - 4);
        *(four *)out = __builtin_shufflevector(nodes, nodes, 3, 2, 1, 0);
    }
    while (count > 0) *out++ = from[--count];
    return out;
}

static int32_t *copy_piece(const ring *g, piece p, int32_t *out) {
    int32_t wrapped = p.begin + p.length > g->size ? p.begin + p.length - g->size : 0;
    if (p.reversed) out = copy_run(g->order, wrapped, true, out);
    out = copy_run(g->order + p.begin, p.length - wrapped, p.reversed, out);
    return p.reversed || !wrapped ? out : copy_run(g->order, wrapped, false, out);
}

static void overwrite(ring *g, int32_t begin, const int32_t *nodes, int32_t count) {
    if (count == 0) return;
    ring_write(g, begin, nodes, count);
    if (g->journal) journal_note_places(g->journal, begin, begin + count);
}

void ring_rearrange(ring *g, const piece *pieces, int count, int32_t *spare) {
    retie(g, pieces, count);
    int stays = 0;
    for (int i = 1; i < count; i++) stays = pieces[i].length > pieces[stays].length ? i : stays;
    /* If that piece is reversed, read the new ring from its other side. */
    bool mirrored = pieces[stays].reversed;
    int32_t *out = spare;
    for (int i = 1, at = stays; i < count; i++) {
        at = mirrored ? (at ? at : count) - 1 : at + 1 == count ? 0 : at + 1;
        piece next = pieces[at];
        next.reversed ^= mirrored;
        out = copy_piece(g, next, out);
    }
    int32_t begin = ring_wrap(g, pieces[stays].begin + pieces[stays].length);
    int32_t moved = (int32_t)(out - spare), room = g->size - begin;
    int32_t before_wrap = moved < room ? moved : room;
    overwrite(g, begin, spare, before_wrap);
    overwrite(g, 0, spare + before_wrap, moved - before_wrap);
}
