#include "core/tsp/directed/graph.h"

void directed_graph_init(directed_graph *g, const tsp_problem *p, arena *memory) {
    size_t stops = (size_t)p->count;
    *g = (directed_graph){
        .problem = p,
        .plain = p->round_trip && !p->missing_roads ? p->matrix : NULL,
        .rows = ARENA_ARRAY(memory, const double *, stops + 1),
        .into_joint = ARENA_ARRAY(memory, double, stops + 1),
        .stop_of = ARENA_ARRAY(memory, int32_t, stops),
        .node_of = ARENA_ARRAY(memory, int32_t, stops),
        .first_stop = p->round_trip ? p->count - 1 : p->start,
        .last_stop = p->round_trip ? p->count - 1 : p->end,
        .missing = tsp_missing_road_cost(p),
        .site = ARENA_ARRAY(memory, int32_t, stops + 1),
        .leave_toll = ARENA_ARRAY(memory, double, stops + 1),
        .enter_toll = ARENA_ARRAY(memory, double, stops + 1),
    };
    const double *zeros = ARENA_ARRAY(memory, double, stops);
    if (memory->failed) return;
    for (int32_t stop = 0; stop < p->count; stop++) {
        if (stop == g->first_stop || stop == g->last_stop) continue;
        int32_t node = g->count++;
        g->stop_of[node] = stop;
        g->node_of[stop] = node;
        g->rows[node] = p->matrix + (size_t)stop * stops;
        if (g->last_stop != TSP_ANY_STOP) g->into_joint[node] = g->rows[node][g->last_stop];
    }
    bool free_start = g->first_stop == TSP_ANY_STOP;
    g->rows[g->count++] = free_start ? zeros : p->matrix + (size_t)g->first_stop * stops;
    if (!free_start) g->node_of[g->first_stop] = g->count - 1;
    if (g->last_stop != TSP_ANY_STOP) g->node_of[g->last_stop] = g->count - 1;
}

const double *directed_row(const directed_graph *g, int32_t from, double *scratch) {
    const double *row = g->rows[from];
    if (g->plain) return row;
    int32_t joint = g->count - 1;
    double missing = g->missing;
    for (int32_t to = 0; to < joint; to++) {
        double cost = row[g->stop_of[to]];
        scratch[to] = cost < missing ? cost : missing;
    }
    scratch[joint] = directed_cost(g, from, joint);
    return scratch;
}

double directed_length(const directed_graph *g, const int32_t *next) {
    double length = 0;
    for (int32_t node = 0; node < g->count; node++) length += directed_cost(g, node, next[node]);
    return length;
}

bool directed_is_stranded(const directed_graph *g, const int32_t *next) {
    for (int32_t node = 0; g->problem->missing_roads && node < g->count; node++) {
        if (directed_cost(g, node, next[node]) >= g->missing) return true;
    }
    return false;
}

void directed_from_route(const directed_graph *g, const int32_t *route, int32_t *next) {
    int32_t joint = g->count - 1;
    int32_t first = g->problem->round_trip ? g->node_of[route[0]] : joint, last = first;
    for (int32_t i = 0; i < g->problem->count; i++) {
        int32_t node = g->node_of[route[i]];
        if (node == first) continue;
        next[last] = node;
        last = node;
    }
    next[last] = first;
}

void directed_to_route(const directed_graph *g, const int32_t *next, int32_t *route) {
    int32_t joint = g->count - 1;
    if (g->first_stop != TSP_ANY_STOP) *route++ = g->first_stop;
    for (int32_t node = next[joint]; node != joint; node = next[node]) *route++ = g->stop_of[node];
    if (g->last_stop != TSP_ANY_STOP && g->last_stop != g->first_stop) *route = g->last_stop;
}

double directed_usual(const double *costs, int32_t count) {
    double mean = INFINITY;
    for (int pass = 0; pass < 32; pass++) {
        double sum = 0, ceiling = 10 * mean;
        for (int32_t i = 0; i < count; i++) sum += costs[i] < ceiling ? costs[i] : ceiling;
        bool settled = sum / count >= 0.8 * mean;
        mean = sum / count;
        if (settled) break;
    }
    return fmax(mean, 0);
}

static bool is_tour(const directed_graph *g, const int32_t *next) {
    int32_t node = 0;
    for (int32_t steps = 1; steps <= g->count; steps++) {
        node = next[node];
        if (node <= 0 || node >= g->count) return node == 0 && steps == g->count;
    }
    return false;
}

void directed_transfer_tour(archive *a, const directed_graph *g, int32_t *next) {
    ARCHIVE_ARRAY(a, next, g->count);
    if (archive_is_restoring(a)) archive_require(a, is_tour(g, next));
}

void directed_transfer_nodes(archive *a, int32_t *nodes, size_t count, int32_t lowest,
                             int32_t limit) {
    ARCHIVE_ARRAY(a, nodes, count);
    if (!archive_is_restoring(a)) return;
    for (size_t i = 0; i < count; i++) archive_require(a, nodes[i] >= lowest && nodes[i] < limit);
}
