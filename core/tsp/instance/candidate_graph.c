#include "core/tsp/instance/candidate_graph.h"

#include "core/geometry/quadrant_neighbors.h"
#include "core/tsp/bound/complete_mst.h"
#include "core/tsp/instance/presolve.h"

#include <stdlib.h>

enum { NEAREST_POINTS = 6, NEAREST_IN_MATRIX = 12, SPARE_EDGES = 4 };
enum { DISTANCES_PER_PIECE = 1 << 18, LEAVES_PER_PIECE = 64, STOPS_BETWEEN_CHECKS = 2048 };
enum { OFFSET_ROUNDS = 3 };

typedef struct {
    const candidate_graph *graph;
    run *run;
    int32_t *lists;                 /* `width` neighbours for each stop, padded with -1 */
    int32_t width, stops_per_piece; /* the latter for a matrix */
    int32_t *spare; /* for a symmetric matrix: room for all stops, for each thread */
} neighbor_lists;

static bool renumber(candidate_graph *g, const tsp_problem *p, run *r) {
    tsp_problem *sorted = &g->problem;
    sorted->places = sorted->points = ARENA_ARRAY(&g->memory, point3, p->count);
    if (p->metric == METRIC_TSPLIB_GEO) {
        sorted->points = ARENA_ARRAY(&g->memory, point3, p->count);
    }
    if (g->memory.failed) return false;
    for (int32_t i = 0; i < sorted->count; i++) sorted->places[i] = p->places[g->original[i]];
    g->index.places = sorted->places;
    g->index.tree = kdtree_build(sorted->places, g->original, sorted->count, &g->memory, r);
    for (int32_t i = 0; i < sorted->count; i++) {
        if (sorted->points != sorted->places) sorted->points[i] = p->points[g->original[i]];
        if (g->original[i] == p->start) sorted->start = i;
        if (g->original[i] == p->end) sorted->end = i;
    }
    return !g->memory.failed;
}

static void list_in_leaves(void *context, int piece, int member) {
    (void)member;
    const neighbor_lists *s = context;
    const nearest_index *index = &s->graph->index;
    if (piece > 0 && run_has_ended(s->run)) return;
    quadrant_search *search = SIMD_CHOOSE(quadrant_neighbors);
    int32_t leaves = index->tree.leaves, begin = piece * LEAVES_PER_PIECE;
    for (int32_t i = begin; i < leaves && i < begin + LEAVES_PER_PIECE; i++)
        search(index, leaves + i, s->width - QUADRANTS, s->lists);
}

static void list_in_rows(void *context, int piece, int member) {
    const neighbor_lists *s = context;
    const tsp_problem *p = &s->graph->problem;
    if (piece > 0 && run_has_ended(s->run)) return;
    int32_t begin = piece * s->stops_per_piece;
    for (int32_t stop = begin; stop < p->count && stop < begin + s->stops_per_piece; stop++) {
        int32_t *list = &s->lists[(size_t)stop * (size_t)s->width];
        int found = nearest_neighbors(&s->graph->index, NULL, stop, s->width - QUADRANTS, list);
        if (s->spare) {
            found = nearest_add_directions(&s->graph->index, stop, list, found,
                                           s->spare + (size_t)member * (size_t)p->count);
        }
        while (found < s->width) list[found++] = -1;
    }
}

static bool lists(const neighbor_lists *s, int32_t stop, int32_t other) {
    bool found = false;
    for (int i = 0; i < s->width; i++) found |= s->lists[(size_t)stop * s->width + i] == other;
    return found;
}

static void list_all_neighbours(neighbor_lists *s) {
    const nearest_index *index = &s->graph->index;
    if (index->matrix) {
        team_for(run_team(s->run), (index->count - 1) / s->stops_per_piece + 1, list_in_rows, s);
    } else {
        team_for(run_team(s->run), (index->tree.leaves - 1) / LEAVES_PER_PIECE + 1, list_in_leaves,
                 s);
    }
}

/* The least matrix entry, after subtracting node offsets. */
static double least_entry(const neighbor_lists *s) {
    const tsp_problem *p = &s->graph->problem;
    const double *node_offset = s->graph->index.node_offset;
    double least = p->longest;
    for (int32_t stop = 0; stop < p->count && p->count > 1; stop++) {
        int32_t nearest = s->lists[(size_t)stop * (size_t)s->width];
        double offset_sum = node_offset ? node_offset[stop] + node_offset[nearest] : 0;
        least = fmin(least, tsp_distance(p, stop, nearest) - offset_sum);
    }
    return least;
}

/* Offsets are measured among neighbours, and change who the neighbours are, so it iterates. */
static void subtract_node_offsets(candidate_graph *g, neighbor_lists *s, double *node_offset) {
    double least = least_entry(s);
    for (int32_t stop = 0; stop < g->problem.count; stop++) node_offset[stop] = INFINITY;
    for (int round = 0; round < OFFSET_ROUNDS && !run_has_ended(s->run); round++) {
        presolve_measure_offsets(&g->problem, s->lists, s->width, least, node_offset);
        if (round == 0 &&
            !presolve_offsets_matter(&g->problem, s->lists, s->width, least, node_offset))
            return;
        g->index.node_offset = node_offset;
        list_all_neighbours(s);
    }
}

static bool collect_edges(candidate_graph *g, const neighbor_lists *s, arena *memory) {
    const tsp_problem *p = &g->problem;
    if (p->matrix) g->shift = least_entry(s);
    /* Spare capacity costs no memory until it is written. */
    g->edge_capacity = p->count * (s->width + SPARE_EDGES);
    g->edges = ARENA_ARRAY(memory, tsp_edge, g->edge_capacity);
    g->edge_count = 0;
    if (memory->failed) return false;
    for (int32_t stop = 0; stop < p->count; stop++) {
        if ((stop + 1) % STOPS_BETWEEN_CHECKS == 0 && run_has_ended(s->run)) break;
        const int32_t *list = &s->lists[(size_t)stop * (size_t)s->width];
        for (int i = 0; i < s->width && list[i] >= 0; i++) {
            if (p->symmetric && list[i] < stop && lists(s, list[i], stop)) continue;
            if (p->missing_roads && tsp_distance(p, stop, list[i]) == INFINITY) continue;
            g->edges[g->edge_count++] = tsp_edge_between(g, stop, list[i]);
        }
    }
    return true;
}

/* `node_offset` is room to measure offsets in, or NULL to leave them as they are. */
static bool find_edges(candidate_graph *g, int more, double *node_offset, run *r, arena *memory) {
    const tsp_problem *p = &g->problem;
    neighbor_lists s = {g, r, NULL, NEAREST_POINTS + more + QUADRANTS,
                        DISTANCES_PER_PIECE / p->count + 1};
    if (p->matrix) s.width = NEAREST_IN_MATRIX + more + QUADRANTS;
    size_t listed = (size_t)p->count * (size_t)s.width;
    size_t spare =
        p->matrix && p->symmetric ? (size_t)p->count * (size_t)team_size(run_team(r)) : 0;
    s.lists = malloc((listed + spare) * sizeof *s.lists);
    if (!s.lists) return false;
    s.spare = spare ? s.lists + listed : NULL;
    list_all_neighbours(&s);
    if (node_offset && !run_has_ended(r)) subtract_node_offsets(g, &s, node_offset);
    bool done = run_has_ended(r) || collect_edges(g, &s, memory);
    free(s.lists);
    if (!done || !p->symmetric || run_has_ended(r)) return done;
    tsp_edge_list found = {g->edges, g->edge_count, g->edge_capacity};
    done = complete_mst_connect(g, &found, r);
    g->edge_count = found.count;
    return done;
}

bool candidate_graph_widen(candidate_graph *g, int more, run *r, arena *memory) {
    return find_edges(g, more, NULL, r, memory);
}

bool candidate_graph_build(candidate_graph *g, const tsp_problem *p, bool presolve, run *r,
                           fault *f) {
    *g = (candidate_graph){.problem = *p};
    /* Scales the longest distance to 2^60, so that short edges beside a huge entry do not
     * underflow. */
    g->scale = p->longest > 1e-250 ? ldexp(1, 60 - ilogb(p->longest)) : 1;
    g->original = ARENA_ARRAY(&g->memory, int32_t, p->count);
    /* Rounded distances can break the triangle inequality, which merging needs. */
    if (presolve && !p->matrix && !p->whole)
        g->next_duplicate = ARENA_ARRAY(&g->memory, int32_t, p->count);
    bool may_have_offsets = presolve && p->matrix && p->symmetric;
    double *node_offset = may_have_offsets ? ARENA_ARRAY(&g->memory, double, p->count) : NULL;
    if (g->memory.failed) return fault_no_memory(f);
    for (int32_t i = 0; i < p->count; i++) g->original[i] = i;
    if (g->next_duplicate)
        g->problem.count = presolve_find_duplicates(p, g->original, g->next_duplicate);
    if (g->problem.count == 0) return fault_no_memory(f);
    g->index = (nearest_index){g->problem.count, p->metric, .matrix = p->matrix};
    if (!p->matrix && !renumber(g, p, r)) return fault_no_memory(f);
    return run_has_ended(r) || find_edges(g, 0, node_offset, r, &g->memory) || fault_no_memory(f);
}

void candidate_graph_free(candidate_graph *g) {
    arena_free(&g->memory);
}
