#include "core/tsp/symmetric/path.h"

static void remove_edge(path *p, int32_t from, int32_t to) {
    float *leg = ring_leg(p->ring, from, to);
    p->removed[p->count].from = from;
    p->removed[p->count].to = to;
    p->removed[p->count++].leg = *leg;
    *leg = *ring_leg(p->ring, to, from) = PINNED;
}

void path_open(path *p, ring *g, int32_t anchor, int32_t loose) {
    p->ring = g;
    p->anchor = anchor;
    p->origin = g->position[loose];
    p->backwards = -(ring_node(g, p->origin + 1) == anchor);
    p->count = p->start[0] = p->offset[0] = p->turned[0] = 0;
    remove_edge(p, anchor, loose);
}

/* `sign` is 0 or -1. */
static inline int32_t with_sign(int32_t value, int32_t sign) {
    return (value ^ sign) - sign;
}

static inline int32_t first_place(const path *p, int32_t node) {
    int32_t place = with_sign(p->ring->position[node] - p->origin, p->backwards);
    return place + (p->ring->size & (place >> 31));
}

static inline void locate(const path *p, step *s) {
    int32_t joined = first_place(p, s->joined), loose = first_place(p, s->loose);
    int at = 0;
    for (int i = 1; i < p->count; i++) at += p->start[i] <= joined;
    int32_t after = (joined > loose) ^ (p->turned[at] & 1);
    s->location = 2 * (p->offset[at] + with_sign(joined, p->turned[at]) - after) + after;
}

/* The steps cut the path into parts, and part i has the ends 2i and 2i + 1. Lists the ends by which
 * the new path enters them, and returns how many it reaches: none if an edge is cut twice. */
static ALWAYS_INLINE int thread_parts(step *const *steps, int count, int *entries,
                                      int32_t *bounds) {
    int mate[2 * MOST_STEPS + 2] = {0}, loose = 0, ranks = 0, reached = 0;
    for (int i = 0; i < count; i++) {
        int32_t place = steps[i]->location / 2, after = steps[i]->location % 2;
        int rank = 0;
        for (int j = 0; j < count; j++) rank += steps[j]->location < 2 * place;
        ranks |= 1 << rank;
        bounds[rank + 1] = place + 1;
        mate[loose] = 2 * rank + 1 + after;
        mate[2 * rank + 1 + after] = loose;
        loose = 2 * rank + 2 - after;
    }
    if (ranks != (1 << count) - 1) return 0;
    for (int end = loose;; end = mate[end ^ 1]) {
        entries[reached++] = end;
        if (end == 2 * count) return reached;
    }
}

bool path_allows(const path *p, step *const *steps, int count) {
    int entries[MOST_STEPS + 1];
    int32_t bounds[MOST_STEPS + 1];
    for (int i = 0; i < count; i++) {
        if (steps[i]->location == NOT_LOCATED) locate(p, steps[i]);
    }
    switch (count) {
    case 1: return steps[0]->location % 2;
    case 2: return thread_parts(steps, 2, entries, bounds) == 3;
    default: return thread_parts(steps, MOST_STEPS, entries, bounds) == MOST_STEPS + 1;
    }
}

static void split(path *p, const step *s) {
    int32_t a = first_place(p, s->joined), b = first_place(p, s->loose), start = a > b ? a : b;
    int at = p->count;
    for (;; at--) {
        p->offset[at] = p->offset[at - 1];
        p->turned[at] = p->turned[at - 1];
        if (p->start[at - 1] < start) break;
        p->start[at] = p->start[at - 1];
    }
    p->start[at] = start;
    remove_edge(p, s->joined, s->loose);
}

static inline int32_t place_of_piece(const path *p, int at) {
    return p->offset[at] + with_sign(p->start[at], p->turned[at]);
}

void path_follow(path *p, step *const *steps, int count) {
    int entries[MOST_STEPS + 1] = {0};
    int32_t bounds[MOST_STEPS + 2] = {0}, shift[MOST_STEPS + 1] = {0}, turn[MOST_STEPS + 1] = {0};
    thread_parts(steps, count, entries, bounds);
    for (int i = count + 1; i < MOST_STEPS + 2; i++) bounds[i] = p->ring->size;
    for (int i = 0, place = 0; i <= count; i++) {
        int part = entries[i] / 2;
        turn[part] = -(entries[i] % 2);
        shift[part] = turn[part] ? place + bounds[part + 1] - 1 : place - bounds[part];
        place += bounds[part + 1] - bounds[part];
    }
    for (int i = 0; i < count; i++) split(p, steps[i]);
    for (int at = 0; at < p->count; at++) {
        int32_t place = place_of_piece(p, at);
        int part = 0;
#pragma GCC unroll 4
        for (int i = 1; i <= MOST_STEPS; i++) part += bounds[i] <= place;
        p->offset[at] = shift[part] + with_sign(p->offset[at], turn[part]);
        p->turned[at] ^= turn[part];
    }
}

void path_abandon(path *p) {
    for (int i = 0; i < p->count; i++) {
        int32_t from = p->removed[i].from, to = p->removed[i].to;
        *ring_leg(p->ring, from, to) = *ring_leg(p->ring, to, from) = p->removed[i].leg;
    }
}

void path_close(path *p, int32_t *spare) {
    piece pieces[MOST_CUTS];
    int32_t places[MOST_CUTS];
    p->start[p->count] = p->ring->size;
    for (int i = 0; i < p->count; i++) {
        int32_t begin = p->backwards ? p->origin - p->start[i + 1] + 1 : p->origin + p->start[i];
        int32_t place = place_of_piece(p, i);
        int j = i;
        for (; j > 0 && places[j - 1] > place; j--) {
            places[j] = places[j - 1];
            pieces[j] = pieces[j - 1];
        }
        places[j] = place;
        pieces[j] = (piece){ring_wrap(p->ring, begin), p->start[i + 1] - p->start[i],
                            p->turned[i] != p->backwards};
    }
    path_abandon(p);
    ring_rearrange(p->ring, pieces, p->count, spare);
}
