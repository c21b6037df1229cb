#include "core/spin/minimize/memetic/elimination.h"

#include <math.h>
#include <string.h>

enum { MOST_DEGREE = 3, NONE = -1 };
/* A vertex is given up on at this many neighbours, although later edges might cancel theirs. */
enum { LOOKED_AT = 6 };

struct eliminated_vertex {
    int32_t vertex, neighbours[MOST_DEGREE];
    double weights[MOST_DEGREE]; /* 0 for a neighbour that it lacks */
};

/* A vertex is DEFERRED if its degree is 3 while those of lower degree go. */
typedef enum { WAITING, DEFERRED, KEPT, ELIMINATED } vertex_status;

/* Each vertex has a linked list of half-edges. Half-edge 2e + k is end k of edge e. An edge of
 * weight 0 counts as deleted, and is unlinked when it is next met. */
typedef struct {
    ising_edge *edges;
    int32_t *first, *next;
    uint8_t *status;
    int32_t *stack, waiting;
} edge_lists;

static void link_half(edge_lists *l, int32_t half, int32_t vertex) {
    l->edges[half / 2].ends[half % 2] = vertex;
    l->next[half] = l->first[vertex];
    l->first[vertex] = half;
}

static int32_t far_end(const edge_lists *l, int32_t half) {
    return l->edges[half / 2].ends[1 - half % 2];
}

/* Merges the vertex's repeated edges, lists its half-edges and returns how many, up to LOOKED_AT.
 */
static int list_halves(edge_lists *l, int32_t vertex, int32_t *halves) {
    int count = 0, degree = 0;
    for (int32_t *link = &l->first[vertex]; *link != NONE;) {
        double *weight = &l->edges[*link / 2].weight;
        for (int k = 0; k < count && *weight != 0; k++) {
            if (far_end(l, halves[k]) != far_end(l, *link)) continue;
            l->edges[halves[k] / 2].weight += *weight;
            *weight = 0;
        }
        if (*weight == 0) {
            *link = l->next[*link];
            continue;
        }
        halves[count++] = *link;
        if (count == LOOKED_AT) return count;
        link = &l->next[*link];
    }
    for (int k = 0; k < count; k++) {
        if (l->edges[halves[k] / 2].weight != 0) halves[degree++] = halves[k];
    }
    return degree;
}

/* The coupling between the neighbours of weights a and b, where the third has c. It is
 * (max(|a - b|, |c|) - max(|a + b|, |c|)) / 2, arranged so that a huge weight hides no small one.
 */
static double triangle_weight(double a, double b, double c) {
    double lesser = fabs(a) < fabs(b) ? fabs(a) : fabs(b);
    double greater = fabs(a) < fabs(b) ? fabs(b) : fabs(a);
    double size = (greater - fabs(c) + lesser) / 2;
    size = size < lesser ? size : lesser;
    return copysign(size > 0 ? size : 0, -a * b);
}

/* The edge to each neighbour becomes the edge between that neighbour and the next. */
static eliminated_vertex eliminate(edge_lists *l, int32_t vertex, const int32_t *halves,
                                   int degree) {
    eliminated_vertex v = {vertex, {vertex, vertex, vertex}};
    for (int k = 0; k < degree; k++) {
        v.neighbours[k] = far_end(l, halves[k]);
        v.weights[k] = l->edges[halves[k] / 2].weight;
    }
    for (int k = 0; k < degree; k++) {
        int after = (k + 1) % MOST_DEGREE;
        double a = v.weights[k], b = v.weights[after], c = v.weights[(k + 2) % MOST_DEGREE];
        l->edges[halves[k] / 2].weight = triangle_weight(a, b, c);
        if (after < degree) link_half(l, halves[k], v.neighbours[after]);
        if (l->status[v.neighbours[k]] != WAITING)
            l->status[l->stack[l->waiting++] = v.neighbours[k]] = WAITING;
    }
    return v;
}

/* Degree 3 comes last, since a triangle can raise the degrees of its corners. */
static void eliminate_all(reduced_graph *r, edge_lists *l, int32_t count) {
    for (int most = MOST_DEGREE - 1; most <= MOST_DEGREE; most++) {
        for (int32_t i = count - 1; i >= 0; i--) {
            if (l->status[i] <= DEFERRED) l->status[l->stack[l->waiting++] = i] = WAITING;
        }
        while (l->waiting > 0) {
            int32_t vertex = l->stack[--l->waiting], halves[LOOKED_AT];
            int degree = list_halves(l, vertex, halves);
            l->status[vertex] = degree <= most          ? ELIMINATED
                                : degree == MOST_DEGREE ? DEFERRED
                                                        : KEPT;
            if (degree <= most)
                r->eliminated[r->eliminated_count++] = eliminate(l, vertex, halves, degree);
        }
    }
}

/* Numbers the vertices that are kept in order of degree, so that loops over rows are predictable.
 */
static bool order_core(reduced_graph *r, const edge_lists *l, int32_t count, int32_t edge_count,
                       int32_t *places, arena *scratch) {
    int32_t *degrees = places, most = 0;
    memset(degrees, 0, (size_t)count * sizeof *degrees);
    for (const ising_edge *e = l->edges; e < l->edges + edge_count; e++) {
        degrees[e->ends[0]] += e->weight != 0;
        degrees[e->ends[1]] += e->weight != 0;
    }
    for (int32_t i = 0; i < count; i++) most = degrees[i] > most ? degrees[i] : most;
    int32_t *ranks = ARENA_ARRAY(scratch, int32_t, most + 2);
    if (!ranks) return false;
    for (int32_t i = 0; i < count; i++) ranks[degrees[i] + 1] += l->status[i] == KEPT;
    for (int32_t degree = 0; degree < most; degree++) ranks[degree + 1] += ranks[degree];
    for (int32_t i = 0; i < count; i++) {
        if (l->status[i] == KEPT) r->originals[places[i] = ranks[degrees[i]]++] = i;
    }
    return true;
}

/* Renumbers the edges' ends, lower first, and lists each edge at its higher end alone. */
static void list_by_higher_end(edge_lists *l, int32_t count, int32_t edge_count,
                               const int32_t *places) {
    for (int32_t i = 0; i < count; i++) l->first[i] = NONE;
    for (int32_t k = 0; k < edge_count; k++) {
        ising_edge *e = &l->edges[k];
        if (e->weight == 0) continue;
        int32_t i = places[e->ends[0]], j = places[e->ends[1]], higher = i > j ? i : j;
        e->ends[0] = i + j - higher;
        link_half(l, 2 * k + 1, higher);
    }
}

/* Merges repeated edges, and finds where the rows start. `slots` is scratch space. */
static void size_rows(ising_graph *g, const edge_lists *l, int32_t *slots) {
    for (int32_t i = 0; i < g->count; i++) slots[i] = NONE;
    for (int32_t i = 0; i < g->count; i++) {
        for (int32_t half = l->first[i]; half != NONE; half = l->next[half]) {
            ising_edge *e = &l->edges[half / 2];
            int32_t *earlier = &slots[e->ends[0]];
            if (*earlier == NONE || l->edges[*earlier].ends[1] != i) {
                *earlier = half / 2;
            } else {
                l->edges[*earlier].weight += e->weight;
                e->weight = 0;
            }
        }
        for (int32_t half = l->first[i]; half != NONE; half = l->next[half]) {
            const ising_edge *e = &l->edges[half / 2];
            g->starts[i + 1] += e->weight != 0;
            g->starts[e->ends[0] + 1] += e->weight != 0;
        }
    }
    for (int32_t i = 0; i < g->count; i++) g->starts[i + 1] += g->starts[i];
}

static void fill_rows(ising_graph *g, const edge_lists *l, int32_t *ends) {
    for (int32_t i = 0; i < g->count; i++) {
        int32_t at = g->starts[i];
        for (int32_t half = l->first[i]; half != NONE; half = l->next[half]) {
            const ising_edge *e = &l->edges[half / 2];
            if (e->weight == 0) continue;
            int32_t mirror = ends[e->ends[0]]++;
            g->neighbours[mirror] = i;
            g->neighbours[at] = e->ends[0];
            g->weights[mirror] = g->weights[at++] = e->weight;
        }
        ends[i] = at;
    }
}

bool elimination_reduce(reduced_graph *r, int32_t count, ising_edge *edges, int32_t edge_count,
                        arena *memory) {
    SCOPED_ARENA(scratch);
    edge_lists l = {edges, ARENA_ARRAY(&scratch, int32_t, count),
                    ARENA_ARRAY(&scratch, int32_t, 2 * edge_count),
                    ARENA_ARRAY(&scratch, uint8_t, count), ARENA_ARRAY(&scratch, int32_t, count)};
    *r = (reduced_graph){.eliminated = ARENA_ARRAY(memory, eliminated_vertex, count),
                         .originals = ARENA_ARRAY(memory, int32_t, count)};
    if (scratch.failed || memory->failed) return false;
    for (int32_t i = 0; i < count; i++) l.first[i] = NONE;
    for (int32_t half = 0; half < 2 * edge_count; half++)
        link_half(&l, half, edges[half / 2].ends[half % 2]);
    eliminate_all(r, &l, count);

    ising_graph *g = &r->core;
    g->count = count - r->eliminated_count;
    g->starts = ARENA_ARRAY(memory, int32_t, g->count + 1);
    if (memory->failed || !order_core(r, &l, count, edge_count, l.stack, &scratch)) return false;
    list_by_higher_end(&l, g->count, edge_count, l.stack);
    size_rows(g, &l, l.stack);
    g->neighbours = ARENA_ARRAY(memory, int32_t, ising_graph_entries(g));
    g->weights = ARENA_ARRAY(memory, double, ising_graph_entries(g));
    if (!memory->failed) fill_rows(g, &l, l.stack);
    return !memory->failed;
}

void elimination_lift(const reduced_graph *r, const lane_bits *states, int lane, int8_t *spins) {
    for (int32_t i = 0; i < r->core.count; i++)
        spins[r->originals[i]] = (int8_t)(2 * (int)(states[i] >> lane & 1) - 1);
    for (int32_t at = r->eliminated_count - 1; at >= 0; at--) {
        const eliminated_vertex *v = &r->eliminated[at];
        double field = 0;
        for (int k = 0; k < MOST_DEGREE; k++) field += v->weights[k] * spins[v->neighbours[k]];
        spins[v->vertex] = field > 0 ? -1 : 1;
    }
}
