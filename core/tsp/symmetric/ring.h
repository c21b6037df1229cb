/* ring.h: a route, or the stretch of it that one thread works on, held as a closed ring: in order,
 * and as each node's two ties. A stretch is closed by a pinned edge, which no move may remove; so
 * are a path's fixed ends, and all ties of the nodes outside the stretch. */
#pragma once

#include "core/tsp/symmetric/costs.h"

enum { OUTSIDE = -1, MOST_CUTS = 200 };

/* A gain that counts this as removed is hopeless, so pinned edges need no test of their own. */
#define PINNED (-0x1p120F)

typedef struct {
    int32_t to[2]; /* the lower first, so that two rings are quick to compare */
    float leg[2];  /* the cost, or PINNED */
} ties;

/* Places in the order from `begin` on, around the end of the array if need be. */
typedef struct {
    int32_t begin, length;
    bool reversed;
} piece;

typedef struct {
    const costs *costs;
    int32_t size;
    int32_t *order;
    int32_t *position;       /* of every node, or OUTSIDE */
    ties *ties;              /* of every node */
    int32_t first, last;     /* the ends of the stretch */
    struct journal *journal; /* NULL, or told of every change */
} ring;

/* Check the arena for failure. */
ring ring_new(const costs *c, arena *memory);
/* Takes `size` nodes of the cyclic `order` from `begin` on; with all of them, nothing closes it. */
void ring_load(ring *g, const int32_t *order, int32_t begin, int32_t size);
/* Writes the stretch back between the same two ends. */
void ring_store(const ring *g, int32_t *order, int32_t begin);
/* Puts `count` nodes in the order from place `begin` on, and leaves the ties alone. */
void ring_write(ring *g, int32_t begin, const int32_t *nodes, int32_t count);

/* Joins the pieces, which cover the ring, in this order. The longest stays where it is, so a move
 * costs the size of the rest. `spare` has room for the ring. */
void ring_rearrange(ring *g, const piece *pieces, int count, int32_t *spare);

static inline int32_t ring_wrap(const ring *g, int32_t place) {
    return place - (place >= g->size ? g->size : 0) + (place < 0 ? g->size : 0);
}

static inline int32_t ring_node(const ring *g, int32_t place) {
    return g->order[ring_wrap(g, place)];
}

/* The leg between two neighbours, as the first holds it. */
static inline float *ring_leg(const ring *g, int32_t from, int32_t to) {
    return &g->ties[from].leg[g->ties[from].to[1] == to];
}

static inline float ring_leg_after(const ring *g, int32_t place) {
    return *ring_leg(g, g->order[place], ring_node(g, place + 1));
}
