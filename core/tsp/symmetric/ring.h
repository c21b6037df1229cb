/* ring.h: the stretch of a route that one thread works on, held as a closed ring in an array.
 * A stretch is closed by a pinned edge, which no move may remove; so are a path's fixed ends. */
#pragma once

#include "core/tsp/symmetric/costs.h"

enum { OUTSIDE = -1, MOST_CUTS = 64 };

/* A gain that counts this as removed is hopeless, so pinned edges need no test of their own. */
#define PINNED (-0x1p120F)

typedef struct {
    int32_t node;
    float leg; /* the cost of the edge to the next slot, or PINNED */
} slot;

/* Slots from `begin` on, around the end of the array if need be. */
typedef struct {
    int32_t begin, length;
    bool reversed;
} piece;

typedef struct {
    const costs *costs;
    int32_t size;
    slot *slots;
    int32_t *position; /* of every node, or OUTSIDE */
    /* The ring as last accepted, and the blocks of it that have been written since. */
    slot *accepted;
    uint64_t *changed;
    slot *spare;
    int32_t first, last; /* the ends of the stretch */
} ring;

/* Check the arena for failure. */
ring ring_new(const costs *c, arena *memory);
/* Takes `size` nodes of the cyclic `order` from `begin` on; with all of them, nothing closes it. */
void ring_load(ring *g, const int32_t *order, int32_t begin, int32_t size);
/* Writes the stretch back between the same two ends. */
void ring_store(const ring *g, int32_t *order, int32_t begin);

/* Joins the pieces, which cover the ring, in this order. The longest stays where it is, so a move
 * costs the size of the rest. */
void ring_rearrange(ring *g, const piece *pieces, int count);
void ring_accept(ring *g);
void ring_undo(ring *g);

static inline int32_t ring_wrap(const ring *g, int32_t place) {
    return place - (place >= g->size ? g->size : 0) + (place < 0 ? g->size : 0);
}

static inline bool is_pinned(slot s) {
    return s.leg == PINNED;
}
