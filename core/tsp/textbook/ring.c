#include "core/tsp/textbook/ring.h"

#include <stdlib.h>

ring_space ring_space_of(const tsp_problem *p, double missing_road) {
    ring_space s = {.problem = p,
                    .nowhere = p->count,
                    .missing_road = missing_road,
                    .closed = p->round_trip,
                    .symmetric = p->symmetric,
                    .size = p->count,
                    .movable = p->count};
    if (s.closed) return s;
    s.first = 1;
    s.movable -= (p->start != TSP_ANY_STOP) + (p->end != TSP_ANY_STOP);
    s.size = s.movable + 2;
    return s;
}

static void reverse(const ring_space *s, int32_t *stops, int32_t place, int32_t length) {
    int32_t low = ring_wrap(s, place), high = ring_wrap(s, low + length - 1);
    for (int32_t left = length / 2; left > 0;) {
        /* As far as either end can go without wrapping. */
        int32_t straight = s->size - low < high + 1 ? s->size - low : high + 1;
        if (straight > left) straight = left;
        for (int32_t i = 0; i < straight; i++) {
            int32_t stop = stops[low + i];
            stops[low + i] = stops[high - i];
            stops[high - i] = stop;
        }
        left -= straight;
        low = ring_wrap(s, low + straight);
        high = ring_wrap(s, high - straight);
    }
}

static int32_t shift(const ring_space *s, int32_t *stops, ring_move m) {
    int32_t others = s->size - m.length;
    if (s->closed && m.other > others / 2) m.other -= others;
    int32_t passed = abs(m.other), first = m.other > 0 ? m.place : m.place - passed;
    if (!m.flip) reverse(s, stops, m.place, m.length);
    reverse(s, stops, m.other > 0 ? m.place + m.length : first, passed);
    reverse(s, stops, first, m.length + passed);
    return 2 * passed;
}

int32_t ring_apply(const ring_space *s, ring *r, ring_move m, bool either_way) {
    int32_t work = 2;
    if (m.kind == RING_NO_MOVE) return 0;
    if (m.kind == RING_SWAP) {
        int32_t stop = r->stops[m.place];
        r->stops[m.place] = r->stops[m.other];
        r->stops[m.other] = stop;
    } else if (m.kind == RING_SHIFT) {
        work = shift(s, r->stops, m);
    } else if (either_way && s->closed && s->symmetric && m.length > s->size / 2) {
        reverse(s, r->stops, m.place + m.length, work = s->size - m.length);
    } else {
        reverse(s, r->stops, m.place, work = m.length);
    }
    if (!r->skew) return work;
    ring_refresh(s, r);
    return work + 8 * s->size;
}

void ring_refresh(const ring_space *s, ring *r) {
    if (!r->skew) return;
    /* A path is never driven backwards over its two outer legs, or from its end to its start. */
    for (int32_t i = 0; i < s->size; i++) {
        int32_t a = r->stops[i], b = ring_stop(s, r, i + 1);
        bool inner = s->closed || (i > 0 && i < s->movable);
        r->skew[i + 1] = r->skew[i] + (inner ? ring_leg(s, b, a) - ring_leg(s, a, b) : 0);
    }
}

/* The rounding of each addition is kept and added at the end, so that a tour has one length from
 * whichever stop and in whichever direction it is added up. */
double ring_length(const ring_space *s, const int32_t *stops) {
    double length = s->closed ? ring_leg(s, stops[s->size - 1], stops[0]) : 0, lost = 0;
    for (int32_t i = 1; i < s->size; i++) {
        double leg = ring_leg(s, stops[i - 1], stops[i]), sum = length + leg, added = sum - length;
        lost += (length - (sum - added)) + (leg - added);
        length = sum;
    }
    return length + lost;
}

/* Where a route's first stop is in the array of a path. */
static int32_t path_offset(const ring_space *s) {
    return !s->closed && s->problem->start == TSP_ANY_STOP;
}

void ring_set_route(const ring_space *s, ring *r, const double *route) {
    r->stops[0] = r->stops[s->size - 1] = s->nowhere;
    for (int32_t i = 0; i < s->problem->count; i++)
        r->stops[path_offset(s) + i] = (int32_t)route[i];
    ring_refresh(s, r);
}

void ring_get_route(const ring_space *s, const int32_t *stops, double *route) {
    int32_t offset = path_offset(s), start = s->problem->start;
    while (s->closed && stops[offset] != (start == TSP_ANY_STOP ? 0 : start)) offset++;
    for (int32_t i = 0; i < s->problem->count; i++) route[i] = stops[ring_wrap(s, offset + i)];
}

void ring_set_in_order(const ring_space *s, int32_t *stops) {
    const tsp_problem *p = s->problem;
    int32_t start = p->start, end = s->closed ? TSP_ANY_STOP : p->end;
    if (start == TSP_ANY_STOP) start = s->closed ? 0 : s->nowhere;
    stops[s->size - 1] = end == TSP_ANY_STOP ? s->nowhere : end;
    stops[0] = start;
    for (int32_t stop = 0, place = 1; stop < p->count; stop++) {
        if (stop != start && stop != end) stops[place++] = stop;
    }
}
