/* The leaps from a loose end form a tree, which is grown a level at a time without a branch that
 * depends on the data. Whether a leap leaves a path is asked only of the few that matter. */
#include "core/tsp/symmetric/repair.h"

#include "core/tsp/edge_order.h"
#include "core/tsp/symmetric/path.h"

enum { WIDEST_LEVEL = 96, FORKS = 2 * CANDIDATES, NO_TWIG = -1 };
/* An exchange has to close at the anchor in the end, so leaps towards it are preferred. Without
 * this, the loose end of a long edge wanders and the edge stays. */
static const double HOMESICKNESS = 0.1;

typedef struct {
    double gain; /* with the loose end still open */
    step step;
    int32_t parent;
} twig;

typedef struct {
    repairer *owner;
    path path;
    double least_gain;
    int count;
    twig twigs[1 + MOST_STEPS * (WIDEST_LEVEL + FORKS)];
    uint64_t demerit[WIDEST_LEVEL + FORKS]; /* of the last level's twigs, as keys */
} exchange;

repairer repairer_new(const costs *c, arena *memory) {
    return (repairer){.ring = ring_new(c, memory),
                      .waiting = ARENA_ARRAY(memory, int32_t, c->nodes),
                      .is_waiting = ARENA_ARRAY(memory, bool, c->nodes),
                      .spare = ARENA_ARRAY(memory, int32_t, c->nodes)};
}

void repair_later(repairer *r, int32_t node) {
    if (r->is_waiting[node]) return;
    r->is_waiting[node] = true;
    if (r->waiting_count++ == 0) r->head = r->tail = 0;
    r->waiting[r->tail] = node;
    r->tail = ring_wrap(&r->ring, r->tail + 1);
}

static int32_t next_in_line(repairer *r) {
    int32_t node = r->waiting[r->head];
    r->head = ring_wrap(&r->ring, r->head + 1);
    r->waiting_count--;
    r->is_waiting[node] = false;
    return node;
}

void repair_nothing(repairer *r) {
    while (r->waiting_count > 0) next_in_line(r);
}

/* The same from either end, and hardly ever that of another edge nearby. */
static inline uint32_t edge_name(int32_t a, int32_t b) {
    return (uint32_t)(a + 1) * (uint32_t)(b + 1);
}

/* Adds the steps after the twigs from `first` on, as far as they could go on or close with a gain.
 */
static inline void grow(exchange *x, int first) {
    const ring *g = &x->owner->ring;
    const costs *c = g->costs;
    uint32_t joins[(WIDEST_LEVEL + FORKS) * CANDIDATES + 1], join_count = 0;
    for (int at = first; at < x->count; at++) {
        const twig *t = &x->twigs[at];
        const candidate *list = c->candidates[t->step.loose];
        int32_t a = g->ties[t->step.loose].to[0], b = g->ties[t->step.loose].to[1];
        float gain = (float)t->gain;
#pragma GCC unroll 8
        for (int i = 0; i < CANDIDATES; i++) {
            joins[join_count] = (uint32_t)(at * CANDIDATES + i);
            join_count += (gain > list[i].cost) & (list[i].node != a) & (list[i].node != b);
        }
    }
    x->owner->steps += (uint64_t)(x->count - first);
    twig *out = &x->twigs[x->count], *end = out + WIDEST_LEVEL;
    for (uint32_t i = 0; i < join_count && out < end; i++) {
        int32_t parent = (int32_t)(joins[i] / CANDIDATES);
        const twig *t = &x->twigs[parent];
        candidate joined = c->candidates[t->step.loose][joins[i] % CANDIDATES];
        const ties *there = &g->ties[joined.node];
        const step *earlier = &x->twigs[t->parent].step;
        uint32_t removed = edge_name(earlier->joined, earlier->loose);
        double open = t->gain - joined.cost;
#pragma GCC unroll 2
        for (int side = 0; side < 2; side++) {
            int32_t loose = there->to[side];
            double gain = open + there->leg[side];
            *out = (twig){gain, {joined.node, loose, NOT_LOCATED}, parent};
            out += (gain > c->cheapest[loose]) & (edge_name(joined.node, loose) != removed);
        }
    }
    x->count = (int)(out - x->twigs);
}

static inline void list_steps(exchange *x, int at, int count, step **steps) {
    for (; count > 0; at = x->twigs[at].parent) steps[--count] = &x->twigs[at].step;
}

static inline bool take_if_allowed(exchange *x, int at, int count) {
    step *steps[MOST_STEPS];
    list_steps(x, at, count, steps);
    if (!path_allows(&x->path, steps, count)) return false;
    path_follow(&x->path, steps, count);
    return true;
}

/* Returns the gain if one of the twigs from `first` on closes with one, and then takes it. */
static inline double try_closing(exchange *x, int first, int level) {
    const costs *c = x->owner->ring.costs;
    int32_t anchor = x->path.anchor;
    for (int at = first; at < x->count; at++) {
        const twig *t = &x->twigs[at];
        double way_back = scaled_distance(c, t->step.loose, anchor);
        double closed = t->gain - cost_at_distance(c, t->step.loose, anchor, way_back);
        if (closed > x->least_gain && take_if_allowed(x, at, level)) return closed;
        x->demerit[at - first] = edge_key((float)(HOMESICKNESS * way_back - t->gain), at);
    }
    return 0;
}

static inline int take_best(exchange *x, int first, int level) {
    for (int left = x->count - first; left > 0; left--) {
        uint64_t least = UINT64_MAX;
        for (int i = 0; i < x->count - first; i++) {
            least = x->demerit[i] < least ? x->demerit[i] : least;
        }
        int best = edge_index(least);
        if (take_if_allowed(x, best, level)) return best;
        x->demerit[best - first] = UINT64_MAX;
    }
    return NO_TWIG;
}

/* Leaps on from the root until the exchange closes with a gain, which it returns, or peters out. */
static double extend(exchange *x) {
    reach limits = x->owner->reach;
    for (;;) {
        int first = 0;
        x->count = 1;
        for (int level = 1; level <= limits.leap; level++) {
            int next = x->count;
            grow(x, first);
            first = next;
            if (first == x->count) return 0;
            double gain = try_closing(x, first, level);
            if (gain > 0) return gain;
        }
        if (x->path.count + limits.leap > limits.depth) return 0;
        int best = take_best(x, first, limits.leap);
        if (best == NO_TWIG) return 0;
        x->twigs[0] = x->twigs[best];
        x->twigs[0].parent = 0;
    }
}

static double improve_at(exchange *x, int32_t node) {
    repairer *r = x->owner;
    ties own = r->ring.ties[node];
    for (int i = 0, side = own.leg[1] > own.leg[0]; i < 2; i++, side = !side) {
        if (!(own.leg[side] > r->ring.costs->cheapest[own.to[side]])) continue;
        path_open(&x->path, &r->ring, node, own.to[side]);
        x->twigs[0] = (twig){own.leg[side], {node, own.to[side]}, 0};
        /* Above the rounding that sums of very unequal costs can bring. */
        x->least_gain = 0x1p-40 * fabsf(own.leg[side]);
        double gain = extend(x);
        if (gain == 0) {
            path_abandon(&x->path);
            continue;
        }
        for (int cut = 0; cut < x->path.count; cut++) {
            repair_later(r, x->path.removed[cut].from);
            repair_later(r, x->path.removed[cut].to);
        }
        path_close(&x->path, r->spare);
        return gain;
    }
    return 0;
}

double repair(repairer *r, uint64_t steps, double rise) {
    exchange x;
    x.owner = r;
    double gain = 0;
    for (uint64_t until = r->steps + steps; r->waiting_count > 0 && r->steps < until;) {
        gain += improve_at(&x, next_in_line(r));
        if (gain == rise && gain != 0) break;
    }
    return gain;
}

double repair_all(repairer *r, run *watch) {
    double gain = 0;
    do gain += repair(r, STEPS_BETWEEN_CHECKS, NAN);
    while (r->waiting_count > 0 && !run_has_ended(watch));
    repair_nothing(r);
    return gain;
}
