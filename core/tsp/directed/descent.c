#include "core/tsp/directed/descent.h"

#include <stdlib.h>

enum { FIRST_BREADTH = 4, BREADTH_MAX = 8 };

/* How a path H .. T changes, with x and y the nodes at two indices, and x- and x+ the nodes
 * before and after x. */
typedef enum {
    SWAP_PARTS,   /* H .. x-, y .. T, x .. y- */
    REVERSE_TAIL, /* H .. x, T .. x+ */
    REVERSE_HEAD, /* x+ .. T, x .. H */
} move_kind;

typedef struct {
    double gain; /* the tour's length less the path's */
    move_kind kind;
    int32_t x, y;
} move;

/* A path, what is needed to price moves on it, and the best moves seen. */
typedef struct {
    const directed_tour *tour;
    const trial_path *path;
    int32_t head, tail;
    int stretches;
    int32_t low[PATH_STRETCHES], span[PATH_STRETCHES], start[PATH_STRETCHES];
    double skew_base[PATH_STRETCHES], skew_total;
    move closing; /* its gain is that of the closed tour */
    move open[BREADTH_MAX];
    int open_count, breadth;
} level;

typedef struct {
    int stretch;
    int32_t offset, index;
} place;

void descent_init(descent *d, const directed_graph *g, const candidate_list *candidates,
                  arena *memory) {
    *d = (descent){
        .candidates = candidates,
        .queue = ARENA_ARRAY(memory, int32_t, g->count),
        .queued = ARENA_ARRAY(memory, bool, g->count),
    };
    directed_tour_init(&d->tour, g, memory);
}

static inline double skew_at(const level *l, int32_t offset) {
    return directed_tour_skew_before(l->tour, l->path->origin + offset);
}

static void survey(level *l) {
    const trial_path *p = l->path;
    const directed_graph *g = l->tour->graph;
    int32_t start = 0;
    l->start[0] = 0;
    double skew = 0;
    l->head = trial_path_node(p, l->tour, p->stretches[0].first);
    l->stretches = p->count;
    for (int i = 0; i < l->stretches; i++) {
        stretch s = p->stretches[i];
        if (i > 0) {
            int32_t first = trial_path_node(p, l->tour, s.first);
            skew += directed_reduced(g, first, l->tail) - directed_reduced(g, l->tail, first);
        }
        l->tail = trial_path_node(p, l->tour, s.last);
        l->low[i] = s.first < s.last ? s.first : s.last;
        l->span[i] = abs(s.last - s.first);
        l->start[i] = start;
        l->skew_base[i] = skew - skew_at(l, s.first);
        skew = l->skew_base[i] + skew_at(l, s.last);
        start += l->span[i] + 1;
    }
    l->skew_total = skew;
}

static inline place locate(const level *l, int32_t node) {
    int32_t offset = l->tour->position[node] - l->path->origin;
    offset += offset < 0 ? l->tour->count : 0;
    int found = 0;
    for (int i = 1; i < l->stretches; i++) {
        found = (uint32_t)(offset - l->low[i]) <= (uint32_t)l->span[i] ? i : found;
    }
    return (place){found, offset, l->start[found] + abs(offset - l->path->stretches[found].first)};
}

/* The node before (-1) or after (+1) a node on the path, and the cost of the arc between them.
 * NO_NODE at the end of a stretch: an arc that was just added is not taken out again. */
static inline int32_t beside(const level *l, int32_t node, place at, int side, double *cost) {
    stretch s = l->path->stretches[at.stretch];
    if (at.offset == (side < 0 ? s.first : s.last)) return NO_NODE;
    bool backward = s.last < s.first;
    int step = backward ? -side : side;
    int32_t other = trial_path_node(l->path, l->tour, at.offset + step);
    *cost = (backward ? l->tour->cost_back : l->tour->cost)[step > 0 ? node : other];
    return other;
}

static inline void consider(level *l, move m, int32_t head, int32_t tail) {
    if (m.gain <= l->closing.gain) return;
    double closed = m.gain - directed_reduced(l->tour->graph, tail, head);
    if (closed > l->closing.gain) l->closing = (move){closed, m.kind, m.x, m.y};
    if (l->open_count < l->breadth) {
        l->open_count++;
    } else if (l->breadth == 0 || m.gain <= l->open[l->breadth - 1].gain) {
        return;
    }
    int at = l->open_count - 1;
    for (; at > 0 && m.gain > l->open[at - 1].gain; at--) l->open[at] = l->open[at - 1];
    l->open[at] = m;
}

static inline void consider_swaps(level *l, const candidate_list *lists, int32_t node, place x,
                                  double gain) {
    double cut;
    int32_t before = beside(l, node, x, -1, &cut);
    if (before == NO_NODE) return;
    gain += cut;
    const candidate_list *list = &lists[before];
    for (const candidate *c = list->arcs; c < list->arcs + list->count && c->cost < gain; c++) {
        place y = locate(l, c->to);
        if (y.index <= x.index) continue;
        int32_t tail = beside(l, c->to, y, -1, &cut);
        if (tail == NO_NODE) continue;
        consider(l, (move){gain - c->cost + cut, SWAP_PARTS, x.index, y.index}, l->head, tail);
    }
}

static inline void consider_reversals(level *l, const candidate *c, place x, double gain) {
    double cut;
    int32_t after = beside(l, c->to, x, 1, &cut);
    if (after == NO_NODE) return;
    double head_skew = l->skew_base[x.stretch] + skew_at(l, x.offset);
    if (x.index > 0) {
        move m = {gain - c->cost + cut - head_skew, REVERSE_HEAD, x.index};
        consider(l, m, after, l->head);
    }
    if (after == l->tail || c->cost_back >= gain) return;
    stretch s = l->path->stretches[x.stretch];
    int32_t offset = x.offset + (s.last < s.first ? -1 : 1);
    double tail_skew = l->skew_total - l->skew_base[x.stretch] - skew_at(l, offset);
    move m = {gain - c->cost_back + cut - tail_skew, REVERSE_TAIL, x.index};
    consider(l, m, l->head, after);
}

static void make_move(trial_path *p, const trial_path *source, move m, int32_t last) {
    p->origin = source->origin;
    p->count = 0;
    switch (m.kind) {
    case SWAP_PARTS:
        trial_path_append(p, source, 0, m.x - 1);
        trial_path_append(p, source, m.y, last);
        trial_path_append(p, source, m.x, m.y - 1);
        break;
    case REVERSE_TAIL:
        trial_path_append(p, source, 0, m.x);
        trial_path_append(p, source, last, m.x + 1);
        break;
    case REVERSE_HEAD:
        trial_path_append(p, source, m.x + 1, last);
        trial_path_append(p, source, m.x, 0);
        break;
    }
}

/* Fills in a level with the best closing move, and up to `breadth` others that leave a gain. */
static void list_moves(level *l, const descent *d, const trial_path *path, double gain,
                       int breadth) {
    l->tour = &d->tour;
    l->path = path;
    l->closing.gain = 0;
    l->open_count = 0;
    l->breadth = breadth;
    survey(l);
    const candidate_list *list = &d->candidates[l->tail];
    for (const candidate *c = list->arcs; c < list->arcs + list->count && c->cost < gain; c++) {
        place x = locate(l, c->to);
        consider_swaps(l, d->candidates, c->to, x, gain - c->cost);
        consider_reversals(l, c, x, gain);
    }
}

static void cut_after(trial_path *p, const directed_tour *t, int32_t node) {
    p->origin = t->position[t->next[node]];
    p->count = 1;
    p->stretches[0] = (stretch){0, t->count - 1};
}

bool descent_wander(descent *d, int32_t node, int moves, rng *random) {
    trial_path paths[2];
    cut_after(&paths[0], &d->tour, node);
    int made = 0;
    for (; made < moves; made++) {
        level l;
        list_moves(&l, d, &paths[made % 2], d->tour.graph->missing / 2, BREADTH_MAX);
        if (l.open_count == 0) break;
        move m = l.open[rng_below(random, l.open_count)];
        make_move(&paths[(made + 1) % 2], &paths[made % 2], m, d->tour.count - 1);
    }
    if (made > 0) descent_apply(d, &paths[made % 2]);
    return made > 0;
}

/* Returns whether it improved the tour. */
static bool deepen(descent *d, const trial_path *path, double gain, int depth) {
    int breadth = depth < 2 ? FIRST_BREADTH >> depth : 1;
    level l;
    list_moves(&l, d, path, gain, depth + 1 < d->depth ? breadth : 0);
    trial_path moved;
    if (l.closing.gain > 0) {
        make_move(&moved, path, l.closing, d->tour.count - 1);
        if (directed_tour_is_improved_by(&d->tour, &moved)) {
            descent_apply(d, &moved);
            return true;
        }
    }
    for (int i = 0; i < l.open_count; i++) {
        make_move(&moved, path, l.open[i], d->tour.count - 1);
        if (deepen(d, &moved, l.open[i].gain, depth + 1)) return true;
    }
    return false;
}

void descent_wake(descent *d, int32_t node) {
    if (d->queued[node]) return;
    d->queued[node] = true;
    d->queue[directed_tour_wrap(&d->tour, d->queue_start + d->queue_length++)] = node;
}

void descent_apply(descent *d, const trial_path *p) {
    for (int i = 0; i < p->count; i++) {
        descent_wake(d, trial_path_node(p, &d->tour, p->stretches[i].last));
        descent_wake(d, trial_path_node(p, &d->tour, p->stretches[i].first));
    }
    directed_tour_apply(&d->tour, p);
}

void descent_run(descent *d, run *r) {
    directed_tour *t = &d->tour;
    bool ended = false;
    for (unsigned tries = 1; d->queue_length > 0; tries++) {
        int32_t node = d->queue[d->queue_start];
        d->queue_start = directed_tour_wrap(t, d->queue_start + 1);
        d->queue_length--;
        d->queued[node] = false;
        if (tries % 512 == 0 && run_has_ended(r)) ended = true;
        if (ended || t->cost[node] <= 0) continue;
        trial_path whole;
        cut_after(&whole, t, node);
        if (!deepen(d, &whole, t->cost[node], 0)) continue;
        /* Most kicks are simply undone, and that tour has been searched already. */
        ended = fabs(t->length - t->kept_length) <= DIRECTED_ROUNDING * t->kept_length;
    }
}

void descent_from(descent *d, const int32_t *next, run *r) {
    directed_tour_load(&d->tour, next);
    for (int32_t node = 0; node < d->tour.count; node++) descent_wake(d, node);
    descent_run(d, r);
    directed_tour_keep(&d->tour);
}
