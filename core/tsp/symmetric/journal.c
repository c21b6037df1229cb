#include "core/tsp/symmetric/journal.h"

#include <string.h>

enum { BLOCK = 32 };

journal *journal_new(const costs *c, arena *memory) {
    journal made = {.order = ARENA_ARRAY(memory, int32_t, c->nodes),
                    .written = ARENA_ARRAY(memory, uint64_t, c->nodes / BLOCK / 64 + 1),
                    .former = ARENA_ARRAY(memory, struct former_ties, c->nodes),
                    .is_noted = ARENA_ARRAY(memory, bool, c->nodes)};
    journal *j = ARENA_ARRAY(memory, journal, 1);
    if (j) *j = made;
    return j;
}

void journal_begin(journal *j, ring *g) {
    memcpy(j->order, g->order, (size_t)g->size * sizeof *g->order);
    g->journal = j;
}

void journal_note_places(journal *j, int32_t begin, int32_t end) {
    uint32_t first = (uint32_t)begin / BLOCK, last = (uint32_t)(end - 1) / BLOCK;
    for (uint32_t word = first / 64; word <= last / 64; word++) {
        uint64_t from = word == first / 64 ? UINT64_MAX << first % 64 : UINT64_MAX;
        j->written[word] |=
            from & (word == last / 64 ? UINT64_MAX >> (63 - last % 64) : UINT64_MAX);
    }
}

static void settle(ring *g, bool undo) {
    journal *j = g->journal;
    while (j->former_count > 0) {
        const struct former_ties *former = &j->former[--j->former_count];
        j->is_noted[former->node] = false;
        if (undo) g->ties[former->node] = former->ties;
    }
    for (int32_t word = 0; word <= g->size / BLOCK / 64; word++) {
        for (uint64_t bits = j->written[word]; bits;) {
            uint64_t after = bits + (bits & -bits); /* carries past the lowest run of blocks */
            int32_t begin = (word * 64 + __builtin_ctzll(bits)) * BLOCK;
            int32_t end = (word * 64 + (after ? __builtin_ctzll(after) : 64)) * BLOCK;
            int32_t count = (end < g->size ? end : g->size) - begin;
            if (undo) {
                ring_write(g, begin, j->order + begin, count);
            } else {
                memcpy(j->order + begin, g->order + begin, (size_t)count * sizeof *g->order);
            }
            bits &= after;
        }
        j->written[word] = 0;
    }
}

void journal_accept(ring *g) {
    settle(g, false);
}

void journal_undo(ring *g) {
    settle(g, true);
}
