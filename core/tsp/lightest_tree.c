/* Borůvka's method: in each pass every part of the forest takes its lightest edge to another. */
#include "core/tsp/lightest_tree.h"

enum { MIXED = -1, SKIPPED = -2, WORK_BETWEEN_CHECKS = 1 << 18 };

typedef struct {
    double weight;
    int32_t from, to; /* `to` is complemented if the edge is a known one */
} way_out;

typedef struct {
    const tsp_atlas *atlas;
    const double *penalty;
    int32_t *part;     /* a union-find forest, flattened before each pass */
    way_out *lightest; /* by part */
    double *floor;     /* by stop: no way out from it is lighter, now or in a later pass */
    int32_t *box_part; /* if all of a box's stops share one; else MIXED */
    double *box_penalty;
} forest;

static double weight_of(const forest *g, int32_t from, int32_t to) {
    return tsp_scaled_length(g->atlas, from, to) + (g->penalty[from] + g->penalty[to]);
}

static int32_t find_part(int32_t *part, int32_t stop) {
    while (part[stop] != stop) stop = part[stop] = part[part[stop]];
    return stop;
}

/* Whether the two stops were in different parts. */
static bool unite(int32_t *part, int32_t from, int32_t to) {
    int32_t a = find_part(part, from), b = find_part(part, to);
    part[a > b ? a : b] = a > b ? b : a;
    return a != b;
}

static void label_boxes(forest *g) {
    const kdtree *t = &g->atlas->tree;
    for (int32_t box = 2 * t->leaves - 1; box >= t->leaves && box > 0; box--) {
        g->box_part[box] = g->part[t->boxes[box].begin];
        g->box_penalty[box] = INFINITY;
        for (int32_t stop = t->boxes[box].begin; stop < t->boxes[box].end; stop++) {
            if (g->part[stop] != g->box_part[box]) g->box_part[box] = MIXED;
            if (g->penalty[stop] < g->box_penalty[box]) g->box_penalty[box] = g->penalty[stop];
        }
    }
    for (int32_t box = t->leaves - 1; box > 0; box--) {
        int32_t left = 2 * box, right = left + 1;
        g->box_part[box] = g->box_part[left] == g->box_part[right] ? g->box_part[left] : MIXED;
        g->box_penalty[box] = fmin(g->box_penalty[left], g->box_penalty[right]);
    }
}

static void search_stops(const forest *g, int32_t from, int32_t begin, int32_t end) {
    way_out *lightest = &g->lightest[g->part[from]];
    for (int32_t to = begin; to < end; to++) {
        if (g->part[to] == g->part[from] || g->part[to] == SKIPPED) continue;
        double weight = weight_of(g, from, to);
        if (weight < lightest->weight) *lightest = (way_out){weight, from, to};
    }
}

static double floor_of_box(const forest *g, int32_t from, int32_t box) {
    const tsp_atlas *a = g->atlas;
    if (g->box_part[box] == g->part[from]) return INFINITY;
    tsp_point gap = kd_gap(&a->tree.boxes[box], a->problem.places[from]);
    return a->scale * tsp_distance_floor(&a->problem, gap) +
           (g->penalty[from] + g->box_penalty[box]);
}

static void search_box(const forest *g, int32_t from, int32_t box) {
    const kdtree *t = &g->atlas->tree;
    if (box >= t->leaves) {
        search_stops(g, from, t->boxes[box].begin, t->boxes[box].end);
        return;
    }
    const double *lightest = &g->lightest[g->part[from]].weight;
    double floors[2] = {floor_of_box(g, from, 2 * box), floor_of_box(g, from, 2 * box + 1)};
    int nearer = floors[1] < floors[0];
    if (floors[nearer] < *lightest) search_box(g, from, 2 * box + nearer);
    if (floors[!nearer] < *lightest) search_box(g, from, 2 * box + !nearer);
}

static void offer_known(forest *g, const edge_list *known) {
    for (int32_t i = 0; i < known->count; i++) {
        int32_t from = known->edges[i].from, to = known->edges[i].to;
        int32_t parts[2] = {g->part[from], g->part[to]};
        if (parts[0] == parts[1] || parts[0] == SKIPPED || parts[1] == SKIPPED) continue;
        way_out edge = {weight_of(g, from, to), from, ~to};
        if (edge.weight < g->lightest[parts[0]].weight) g->lightest[parts[0]] = edge;
        if (edge.weight < g->lightest[parts[1]].weight) g->lightest[parts[1]] = edge;
    }
}

static bool find_ways_out(forest *g, const edge_list *known, run *r) {
    const tsp_problem *p = &g->atlas->problem;
    for (int32_t stop = 0; stop < p->count; stop++) {
        if (g->part[stop] != SKIPPED) g->part[stop] = find_part(g->part, stop);
        g->lightest[stop].weight = INFINITY;
    }
    if (!p->matrix) label_boxes(g);
    offer_known(g, known);
    int32_t between_checks = p->matrix ? WORK_BETWEEN_CHECKS / p->count + 1 : 256;
    for (int32_t stop = 0; stop < p->count; stop++) {
        if (stop % between_checks == 0 && run_has_ended(r)) return false;
        if (g->part[stop] == SKIPPED) continue;
        const double *lightest = &g->lightest[g->part[stop]].weight;
        if (g->floor[stop] >= *lightest) continue;
        if (p->matrix) {
            search_stops(g, stop, 0, p->count);
        } else {
            search_box(g, stop, 1);
        }
        g->floor[stop] = *lightest;
    }
    return true;
}

/* Edges that close a cycle can only be ties, so leaving them out keeps the tree a lightest one. */
static int32_t join_parts(forest *g, edge_list *known, long double *weight) {
    int32_t joined = 0;
    for (int32_t part = 0; part < g->atlas->problem.count; part++) {
        way_out edge = g->lightest[part];
        if (edge.weight == INFINITY) continue;
        if (!unite(g->part, edge.from, edge.to < 0 ? ~edge.to : edge.to)) continue;
        *weight += edge.weight;
        joined++;
        if (edge.to >= 0 && known->count < known->capacity) {
            known->edges[known->count++] = tsp_edge_between(g->atlas, edge.from, edge.to);
        }
    }
    return joined;
}

double lightest_tree_weight(const tsp_atlas *a, const double *penalty, int32_t skipped,
                            edge_list *known, run *r) {
    int32_t stops = a->problem.count, parts = stops - (skipped >= 0);
    arena memory = {0};
    forest g = {a,
                penalty,
                ARENA_ARRAY(&memory, int32_t, stops),
                ARENA_ARRAY(&memory, way_out, stops),
                ARENA_ARRAY(&memory, double, stops),
                ARENA_ARRAY(&memory, int32_t, 2 * a->tree.leaves),
                ARENA_ARRAY(&memory, double, 2 * a->tree.leaves)};
    long double weight = 0;
    if (!memory.failed) {
        for (int32_t stop = 0; stop < stops; stop++) {
            g.part[stop] = stop == skipped ? SKIPPED : stop;
            g.floor[stop] = -INFINITY;
        }
        while (parts > 1 && find_ways_out(&g, known, r)) parts -= join_parts(&g, known, &weight);
    }
    arena_free(&memory);
    return parts > 1 ? NAN : (double)weight;
}

bool connect_edges(const tsp_atlas *a, edge_list *known, run *r) {
    int32_t parts = a->problem.count;
    arena memory = {0};
    int32_t *part = ARENA_ARRAY(&memory, int32_t, parts);
    const double *no_penalty = ARENA_ARRAY(&memory, double, parts);
    bool done = !memory.failed;
    for (int32_t stop = 0; done && stop < parts; stop++) part[stop] = stop;
    for (int32_t i = 0; done && i < known->count; i++) {
        parts -= unite(part, known->edges[i].from, known->edges[i].to);
    }
    if (done && parts > 1)
        done = !isnan(lightest_tree_weight(a, no_penalty, -1, known, r)) || run_has_ended(r);
    arena_free(&memory);
    return done;
}
