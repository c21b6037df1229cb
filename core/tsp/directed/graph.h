/* graph.h: a route problem as a closed tour over nodes, without a copy of its matrix.
 *
 * The last node is the joint, where a route's two ends meet: it is left as the start is left and
 * entered as the end is entered, at no cost where that end is free. So tours and paths of every
 * kind are one problem. A missing road costs tsp_missing_road_cost.
 *
 * Every node is left once and entered once, so a toll on either changes all tours alike. Costs
 * less the tolls are "reduced"; the assignment problem sets the tolls so that none is negative. */
#pragma once

#include "core/base/archive.h"
#include "core/base/arena.h"
#include "core/tsp/problem.h"

enum { NO_NODE = -1 };

typedef struct {
    const tsp_problem *problem;
    int32_t count;
    const double *plain; /* the problem's own matrix, where that needs no translation */
    const double **rows; /* by node, then by stop */
    double *into_joint;
    int32_t *stop_of, *node_of;
    int32_t first_stop, last_stop; /* what the joint stands for, or TSP_ANY_STOP */
    double missing;
    double *leave_toll, *enter_toll;
    /* Set with the tolls: for each node, the first that has the very same row of distances. */
    int32_t *site;
    bool has_shared_sites;
} directed_graph;

/* Needs a matrix of at least 4 stops. Check the arena before use. */
void directed_graph_init(directed_graph *g, const tsp_problem *p, arena *memory);

static inline double directed_cost(const directed_graph *g, int32_t from, int32_t to) {
    if (g->plain) return g->plain[(size_t)from * (size_t)g->count + (size_t)to];
    double cost = to == g->count - 1 ? g->into_joint[from] : g->rows[from][g->stop_of[to]];
    return cost < g->missing ? cost : g->missing;
}

static inline double directed_reduced(const directed_graph *g, int32_t from, int32_t to) {
    return directed_cost(g, from, to) - g->leave_toll[from] - g->enter_toll[to];
}

/* The costs of leaving a node, perhaps in `scratch`. Its cost to itself means nothing. */
const double *directed_row(const directed_graph *g, int32_t from, double *scratch);

/* A tour is held as `next`: the node that follows each node. */
double directed_length(const directed_graph *g, const int32_t *next);
/* Whether the tour uses a missing road. */
bool directed_is_stranded(const directed_graph *g, const int32_t *next);
void directed_from_route(const directed_graph *g, const int32_t *route, int32_t *next);
void directed_to_route(const directed_graph *g, const int32_t *next, int32_t *route);

/* The mean of costs that are not negative, with missing roads and other outliers held down. */
double directed_usual(const double *costs, int32_t count);

/* Fails the archive unless `next` is one cycle through all the nodes. */
void directed_transfer_tour(archive *a, const directed_graph *g, int32_t *next);
/* Fails the archive unless each number is at least `lowest` and below `limit`. */
void directed_transfer_nodes(archive *a, int32_t *nodes, size_t count, int32_t lowest,
                             int32_t limit);
