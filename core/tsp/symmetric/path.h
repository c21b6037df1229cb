/* path.h: a ring with one edge removed, as an exchange of edges reshapes it. One end is the anchor,
 * which stays put, and places count from the other, the loose end. A step ties the loose end to a
 * node and removes an edge there, which makes a new loose end.
 *
 * The ring's order is not touched: the path is a list of its pieces and where each now lies. Only
 * the legs of the removed edges say PINNED meanwhile. */
#pragma once

#include "core/tsp/symmetric/ring.h"

enum { MOST_STEPS = 3, NOT_LOCATED = -1 };

typedef struct {
    int32_t joined, loose; /* the ends of the edge that is removed */
    /* Twice the place before that edge, plus 1 if `joined` is the end after it; or NOT_LOCATED. */
    int32_t location;
} step;

typedef struct {
    ring *ring;
    int32_t anchor;
    int32_t origin, backwards; /* the first loose end's position, and -1 if places count down */
    int count;                 /* of pieces, and of removed edges */
    /* By first place: a piece's nodes now lie at offset + place, or if turned, offset - place. */
    int32_t start[MOST_CUTS + 1], offset[MOST_CUTS], turned[MOST_CUTS];
    struct {
        int32_t from, to;
        float leg;
    } removed[MOST_CUTS];
} path;

void path_open(path *p, ring *g, int32_t anchor, int32_t loose);
/* Whether these steps in a row leave a path, and no loop beside it. Locates them. */
bool path_allows(const path *p, step *const *steps, int count);
/* Takes steps that it allows. */
void path_follow(path *p, step *const *steps, int count);
/* Either of these two ends it. */
void path_abandon(path *p);
/* Ties the loose end to the anchor, and makes that the ring. */
void path_close(path *p, int32_t *spare);
