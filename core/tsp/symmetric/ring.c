#include "core/tsp/symmetric/ring.h"

#include <string.h>

enum { BLOCK = 32 };

ring ring_new(const costs *c, arena *memory) {
    return (ring){.costs = c,
                  .slots = ARENA_ARRAY(memory, slot, c->nodes),
                  .position = ARENA_ARRAY(memory, int32_t, c->nodes),
                  .accepted = ARENA_ARRAY(memory, slot, c->nodes),
                  .changed = ARENA_ARRAY(memory, uint64_t, c->nodes / BLOCK / 64 + 1),
                  .spare = ARENA_ARRAY(memory, slot, c->nodes)};
}

static bool holds_an_end(const costs *c, int32_t a, int32_t b) {
    if (a != c->gap && b != c->gap) return false;
    int32_t stop = a == c->gap ? b : a;
    return stop == c->atlas.problem.start || stop == c->atlas.problem.end;
}

void ring_load(ring *g, const int32_t *order, int32_t begin, int32_t size) {
    const costs *c = g->costs;
    if (g->size == 0 && size < c->nodes)
        memset(g->position, 0xff, (size_t)c->nodes * sizeof *g->position);
    for (int32_t i = 0; i < g->size; i++) g->position[g->slots[i].node] = OUTSIDE;
    memset(g->changed, 0, (size_t)(g->size / BLOCK / 64 + 1) * sizeof *g->changed);
    g->size = size;
    for (int32_t i = 0, at = begin; i < size; i++, at = at + 1 == c->nodes ? 0 : at + 1) {
        g->slots[i].node = order[at];
        g->position[order[at]] = i;
    }
    for (int32_t i = 0; i < size; i++) {
        int32_t a = g->slots[i].node, b = g->slots[ring_wrap(g, i + 1)].node;
        g->slots[i].leg = holds_an_end(c, a, b) ? PINNED : cost_of(c, a, b);
    }
    if (size < c->nodes) g->slots[size - 1].leg = PINNED;
    g->first = g->slots[0].node;
    g->last = g->slots[size - 1].node;
    memcpy(g->accepted, g->slots, (size_t)size * sizeof(slot));
}

void ring_store(const ring *g, int32_t *order, int32_t begin) {
    int32_t place = g->position[g->first], nodes = g->costs->nodes;
    int32_t direction = g->slots[ring_wrap(g, place + 1)].node == g->last ? -1 : 1;
    for (int32_t i = 0, at = begin; i < g->size; i++, at = at + 1 == nodes ? 0 : at + 1) {
        order[at] = g->slots[place].node;
        place = ring_wrap(g, place + direction);
    }
}

static void mark_changed(ring *g, int32_t begin, int32_t end) {
    uint32_t first = (uint32_t)begin / BLOCK, last = (uint32_t)(end - 1) / BLOCK;
    for (uint32_t word = first / 64; word <= last / 64; word++) {
        uint64_t from = word == first / 64 ? UINT64_MAX << first % 64 : UINT64_MAX;
        g->changed[word] |=
            from & (word == last / 64 ? UINT64_MAX >> (63 - last % 64) : UINT64_MAX);
    }
}

static inline void write_slots(ring *g, int32_t begin, const slot *from, int32_t count) {
    memcpy(g->slots + begin, from, (size_t)count * sizeof(slot));
    int32_t *position = g->position;
#pragma GCC unroll 4
    for (int32_t i = 0; i < count; i++) position[from[i].node] = begin + i;
}

/* Backwards, each node takes the leg of the slot before it. */
static slot *copy_run(const slot *from, int32_t count, bool reversed, float leg_before, slot *out) {
    if (!reversed) {
        memcpy(out, from, (size_t)count * sizeof(slot));
    } else if (count > 0) {
        /* A leg and the next node lie side by side, so this is a plain reversal of 32-bit words. */
        typedef uint32_t word __attribute__((may_alias));
        typedef uint32_t words __attribute__((vector_size(16), aligned(4), may_alias));
        const word *source = (const word *)from;
        word *target = (word *)out;
        int32_t left = 2 * count - 1;
        for (; left >= 4; left -= 4, target += 4) {
            words four = *(const words *)(source + left - 4);
            *(words *)target = __builtin_shufflevector(four, four, 3, 2, 1, 0);
        }
        while (left > 0) *target++ = source[--left];
        out[count - 1].leg = leg_before;
    }
    return out + count;
}

static slot *copy_piece(const ring *g, piece p, slot *out) {
    int32_t wrapped = p.begin + p.length > g->size ? p.begin + p.length - g->size : 0;
    if (p.reversed) out = copy_run(g->slots, wrapped, true, g->slots[g->size - 1].leg, out);
    out = copy_run(g->slots + p.begin, p.length - wrapped, p.reversed, 0, out);
    return p.reversed || !wrapped ? out : copy_run(g->slots, wrapped, false, 0, out);
}

void ring_rearrange(ring *g, const piece *pieces, int count) {
    int stays = 0;
    for (int i = 1; i < count; i++) stays = pieces[i].length > pieces[stays].length ? i : stays;
    /* If that piece is reversed, read the new ring from its other side. */
    bool mirrored = pieces[stays].reversed;
    int32_t last = ring_wrap(g, pieces[stays].begin + pieces[stays].length - 1);
    slot *joint = &g->slots[last], *out = g->spare;
    for (int i = 1, at = stays; i < count; i++) {
        at = mirrored ? (at ? at : count) - 1 : at + 1 == count ? 0 : at + 1;
        piece next = pieces[at];
        next.reversed ^= mirrored;
        slot *end = copy_piece(g, next, out);
        joint->leg = cost_of(g->costs, joint->node, out->node);
        joint = end - 1;
        out = end;
    }
    joint->leg = cost_of(g->costs, joint->node, g->slots[pieces[stays].begin].node);

    int32_t moved = (int32_t)(out - g->spare), room = g->size - last - 1;
    int32_t before_wrap = moved < room ? moved : room;
    write_slots(g, last + 1, g->spare, before_wrap);
    mark_changed(g, last, last + 1 + before_wrap);
    if (moved == before_wrap) return;
    write_slots(g, 0, g->spare + before_wrap, moved - before_wrap);
    mark_changed(g, 0, moved - before_wrap);
}

static void settle(ring *g, bool undo) {
    for (int32_t word = 0; word <= g->size / BLOCK / 64; word++) {
        for (uint64_t bits = g->changed[word]; bits;) {
            uint64_t after = bits + (bits & -bits); /* carries past the lowest run of blocks */
            int32_t begin = (word * 64 + __builtin_ctzll(bits)) * BLOCK;
            int32_t end = (word * 64 + (after ? __builtin_ctzll(after) : 64)) * BLOCK;
            int32_t count = (end < g->size ? end : g->size) - begin;
            if (undo) {
                write_slots(g, begin, g->accepted + begin, count);
            } else {
                memcpy(g->accepted + begin, g->slots + begin, (size_t)count * sizeof(slot));
            }
            bits &= after;
        }
        g->changed[word] = 0;
    }
}

void ring_accept(ring *g) {
    settle(g, false);
}

void ring_undo(ring *g) {
    settle(g, true);
}
