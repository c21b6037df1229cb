/* ring.h: a route as an array, and the textbook's moves on it. Pricing a move takes constant time
 * and changes nothing; making it takes time in proportion to the stretch that it turns round.
 *
 * A closed tour is a ring of all stops, and moves wrap round it. A path has a fixed entry at each
 * end of the array, which is its start or end or else a stop that is no distance from any other. */
#pragma once

#include "core/tsp/options.h"
#include "core/tsp/problem.h"

/* What all routes of a problem share. */
typedef struct {
    const tsp_problem *problem;
    int32_t nowhere;     /* the number of the stop that a free end leads to */
    const double *table; /* every leg, in rows of nowhere + 1; NULL for a large problem */
    double missing_road; /* its price */
    bool closed, symmetric;
    int32_t size;           /* of the array */
    int32_t first, movable; /* the places whose stops may change */
} ring_space;

typedef struct {
    int32_t *stops;
    /* Only for 2-opt on an asymmetric matrix: skew[i] is how much more the first i legs cost when
     * they are driven backwards. */
    double *skew;
} ring;

typedef enum {
    RING_NO_MOVE,
    RING_SWAP,    /* the stops at `place` and `other` */
    RING_REVERSE, /* the `length` stops from `place` */
    RING_SHIFT,   /* those stops, past the `other` that follow; past -`other` that go before */
} ring_move_kind;

typedef struct {
    ring_move_kind kind;
    bool flip; /* a shifted stretch is also reversed */
    int32_t place, length, other;
} ring_move;

/* A variant and two movable places, counted from 0, name a move. Or-opt has five variants: one, two
 * or three stops, and two or three reversed. */
enum { VARIANT_SWAP, VARIANT_TWO_OPT, VARIANT_OR_OPT, VARIANT_COUNT = VARIANT_OR_OPT + 5 };

static inline double ring_leg(const ring_space *s, int32_t from, int32_t to) {
    if (s->table) return s->table[from * (s->nowhere + 1) + to];
    if (from == s->nowhere || to == s->nowhere) return 0;
    double distance = tsp_distance(s->problem, from, to);
    return distance < INFINITY ? distance : s->missing_road;
}

/* For a place from -size to 2 * size - 1. */
static inline int32_t ring_wrap(const ring_space *s, int32_t place) {
    place += place < 0 ? s->size : 0;
    return place - (place >= s->size ? s->size : 0);
}

static inline int32_t ring_stop(const ring_space *s, const ring *r, int32_t place) {
    return r->stops[ring_wrap(s, place)];
}

/* Over all pairs of places, a variant names each move as often as the move that undoes it. */
static inline ring_move ring_move_of(const ring_space *s, int variant, int32_t p, int32_t q) {
    const ring_move none = {RING_NO_MOVE};
    int32_t ahead = s->closed ? ring_wrap(s, q - p) : q - p;
    if (variant == VARIANT_SWAP) {
        return p == q ? none : (ring_move){RING_SWAP, false, s->first + p, 0, s->first + q};
    }
    if (variant == VARIANT_TWO_OPT) {
        if (p == q || (s->closed && ahead == s->size - 1)) return none;
        int32_t place = s->first + (ahead < 0 ? q : p);
        return (ring_move){RING_REVERSE, false, place, (ahead < 0 ? -ahead : ahead) + 1, 0};
    }
    bool flip = variant > VARIANT_OR_OPT + 2;
    int32_t length = variant - VARIANT_OR_OPT + (flip ? -1 : 1);
    if (s->closed ? ahead + length >= s->size : (p > q ? p : q) + length > s->movable) return none;
    if (p == q) return flip ? (ring_move){RING_REVERSE, false, s->first + p, length, 0} : none;
    return (ring_move){RING_SHIFT, flip, s->first + p, length, ahead};
}

/* What driving the `length` stops from `place` backwards adds to the legs between them. */
static inline double ring_skew(const ring_space *s, const ring *r, int32_t place, int32_t length) {
    if (s->symmetric) return 0;
    int32_t last = place + length - 1;
    if (r->skew) {
        double round = last > s->size ? r->skew[s->size] : 0;
        return round + r->skew[last > s->size ? last - s->size : last] - r->skew[place];
    }
    double skew = 0;
    for (; place < last; place++) {
        int32_t a = ring_stop(s, r, place), b = ring_stop(s, r, place + 1);
        skew += ring_leg(s, b, a) - ring_leg(s, a, b);
    }
    return skew;
}

static inline double ring_price_swap(const ring_space *s, const ring *r, int32_t p, int32_t q) {
    int32_t a = r->stops[p], before_a = ring_stop(s, r, p - 1), after_a = ring_stop(s, r, p + 1);
    int32_t b = r->stops[q], before_b = ring_stop(s, r, q - 1), after_b = ring_stop(s, r, q + 1);
    double change = 0;
    if (after_a == b) {
        change += ring_leg(s, b, a) - ring_leg(s, a, b);
    } else {
        change += (ring_leg(s, b, after_a) - ring_leg(s, a, after_a)) +
                  (ring_leg(s, before_b, a) - ring_leg(s, before_b, b));
    }
    if (after_b == a) return change + (ring_leg(s, a, b) - ring_leg(s, b, a));
    return change + (ring_leg(s, a, after_b) - ring_leg(s, b, after_b)) +
           (ring_leg(s, before_a, b) - ring_leg(s, before_a, a));
}

/* How much longer the move would make the route. */
static inline double ring_price(const ring_space *s, const ring *r, ring_move m) {
    if (m.kind == RING_NO_MOVE) return 0;
    if (m.kind == RING_SWAP) return ring_price_swap(s, r, m.place, m.other);
    int32_t end = m.place + m.length;
    int32_t before = ring_stop(s, r, m.place - 1), head = r->stops[m.place];
    int32_t tail = ring_stop(s, r, end - 1), after = ring_stop(s, r, end);
    double cut = ring_leg(s, before, head) + ring_leg(s, tail, after);
    if (m.kind == RING_REVERSE) {
        return (ring_leg(s, before, tail) + ring_leg(s, head, after)) - cut +
               ring_skew(s, r, m.place, m.length);
    }
    int32_t gap = (m.other > 0 ? end : m.place) + m.other;
    int32_t left = ring_stop(s, r, gap - 1), right = ring_stop(s, r, gap);
    double joined =
        ring_leg(s, left, m.flip ? tail : head) + ring_leg(s, m.flip ? head : tail, right);
    return (joined + ring_leg(s, before, after)) - (cut + ring_leg(s, left, right)) +
           (m.flip ? ring_skew(s, r, m.place, m.length) : 0);
}

/* Returns about how many entries it wrote. If `either_way`, a symmetric closed tour may come out
 * in the other direction, where that is less work. */
int32_t ring_apply(const ring_space *s, ring *r, ring_move m, bool either_way);
/* After writing to `stops` directly. */
void ring_refresh(const ring_space *s, ring *r);
double ring_length(const ring_space *s, const int32_t *stops);
/* To and from a route as tours.h has it. */
void ring_set_route(const ring_space *s, ring *r, const double *route);
void ring_get_route(const ring_space *s, const int32_t *stops, double *route);
/* The stops in the order of their numbers, as far as the ends allow. Leaves `skew` stale. */
void ring_set_in_order(const ring_space *s, int32_t *stops);
/* A space with no table, where a missing road costs `missing_road`. */
ring_space ring_space_of(const tsp_problem *p, double missing_road);
