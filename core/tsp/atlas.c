#include "core/tsp/atlas.h"

#include "core/tsp/lightest_tree.h"
#include "core/tsp/nearest.h"
#include "core/tsp/spurs.h"
#include "core/tsp/twins.h"

#include <stdlib.h>

enum { NEAREST_POINTS = 6, NEAREST_IN_MATRIX = 12, SPARE_EDGES = 4 };
enum { DISTANCES_PER_PIECE = 1 << 18, POINTS_PER_PIECE = 2048, SPUR_ROUNDS = 3 };

typedef struct {
    const tsp_atlas *atlas;
    run *run;
    int32_t *lists; /* `width` neighbours for each stop, padded with -1 */
    int32_t width, stops_per_piece;
    int32_t *spare; /* for a symmetric matrix: room for all stops, for each thread */
} survey;

static bool renumber(tsp_atlas *a, const tsp_problem *p, run *r) {
    tsp_problem *sorted = &a->problem;
    sorted->places = sorted->points = ARENA_ARRAY(&a->memory, tsp_point, p->count);
    if (p->metric == METRIC_TSPLIB_GEO) {
        sorted->points = ARENA_ARRAY(&a->memory, tsp_point, p->count);
    }
    if (a->memory.failed) return false;
    for (int32_t i = 0; i < sorted->count; i++) sorted->places[i] = p->places[a->original[i]];
    a->tree = kdtree_build(sorted->places, a->original, sorted->count, &a->memory, r);
    for (int32_t i = 0; i < sorted->count; i++) {
        if (sorted->points != sorted->places) sorted->points[i] = p->points[a->original[i]];
        if (a->original[i] == p->start) sorted->start = i;
        if (a->original[i] == p->end) sorted->end = i;
    }
    return !a->memory.failed;
}

static void list_neighbours(void *context, int piece, int member) {
    const survey *s = context;
    const tsp_problem *p = &s->atlas->problem;
    if (piece > 0 && run_has_ended(s->run)) return;
    int32_t begin = piece * s->stops_per_piece;
    for (int32_t stop = begin; stop < p->count && stop < begin + s->stops_per_piece; stop++) {
        int32_t *list = &s->lists[(size_t)stop * (size_t)s->width];
        int found = tsp_nearest(s->atlas, NULL, stop, s->width - QUADRANTS, list);
        if (!p->matrix) found = tsp_cover_quadrants(s->atlas, stop, list, found);
        if (s->spare) {
            found = tsp_cover_directions(s->atlas, stop, list, found,
                                         s->spare + (size_t)member * (size_t)p->count);
        }
        while (found < s->width) list[found++] = -1;
    }
}

static bool lists(const survey *s, int32_t stop, int32_t other) {
    bool found = false;
    for (int i = 0; i < s->width; i++) found |= s->lists[(size_t)stop * s->width + i] == other;
    return found;
}

static void survey_all(survey *s) {
    int pieces = (s->atlas->problem.count - 1) / s->stops_per_piece + 1;
    team_for(run_team(s->run), pieces, list_neighbours, s);
}

/* Without its spurs. */
static double least_entry(const survey *s) {
    const tsp_problem *p = &s->atlas->problem;
    const double *spur = s->atlas->spur;
    double least = p->longest;
    for (int32_t stop = 0; stop < p->count && p->count > 1; stop++) {
        int32_t nearest = s->lists[(size_t)stop * (size_t)s->width];
        double spurs = spur ? spur[stop] + spur[nearest] : 0;
        least = fmin(least, tsp_distance(p, stop, nearest) - spurs);
    }
    return least;
}

/* The first measure is rough, being taken among the wrong neighbours. */
static void take_out_spurs(tsp_atlas *a, survey *s, double *spur) {
    double least = least_entry(s);
    for (int32_t stop = 0; stop < a->problem.count; stop++) spur[stop] = INFINITY;
    for (int round = 0; round < SPUR_ROUNDS && !run_has_ended(s->run); round++) {
        measure_spurs(&a->problem, s->lists, s->width, least, spur);
        if (round == 0 && !spurs_matter(&a->problem, s->lists, s->width, least, spur)) return;
        a->spur = spur;
        survey_all(s);
    }
}

static bool collect_edges(tsp_atlas *a, const survey *s, arena *memory) {
    const tsp_problem *p = &a->problem;
    if (p->matrix) a->offset = least_entry(s);
    /* The pages that are not needed are never touched. */
    a->edge_capacity = p->count * (s->width + SPARE_EDGES);
    a->edges = ARENA_ARRAY(memory, tsp_edge, a->edge_capacity);
    a->edge_count = 0;
    if (memory->failed) return false;
    for (int32_t stop = 0; stop < p->count; stop++) {
        if (stop % POINTS_PER_PIECE == POINTS_PER_PIECE - 1 && run_has_ended(s->run)) break;
        const int32_t *list = &s->lists[(size_t)stop * (size_t)s->width];
        for (int i = 0; i < s->width && list[i] >= 0; i++) {
            if (p->symmetric && list[i] < stop && lists(s, list[i], stop)) continue;
            if (p->missing_roads && tsp_distance(p, stop, list[i]) == INFINITY) continue;
            a->edges[a->edge_count++] = tsp_edge_between(a, stop, list[i]);
        }
    }
    return true;
}

/* `spur` is room for spurs, or NULL to leave them as they are. */
static bool find_edges(tsp_atlas *a, int more, double *spur, run *r, arena *memory) {
    const tsp_problem *p = &a->problem;
    survey s = {a, r, NULL, NEAREST_POINTS + more + QUADRANTS, POINTS_PER_PIECE};
    if (p->matrix) {
        s.width = NEAREST_IN_MATRIX + more + QUADRANTS;
        s.stops_per_piece = DISTANCES_PER_PIECE / p->count + 1;
    }
    size_t listed = (size_t)p->count * (size_t)s.width;
    size_t spare =
        p->matrix && p->symmetric ? (size_t)p->count * (size_t)team_size(run_team(r)) : 0;
    s.lists = malloc((listed + spare) * sizeof *s.lists);
    if (!s.lists) return false;
    s.spare = spare ? s.lists + listed : NULL;
    survey_all(&s);
    if (spur && !run_has_ended(r)) take_out_spurs(a, &s, spur);
    bool done = run_has_ended(r) || collect_edges(a, &s, memory);
    free(s.lists);
    if (!done || !p->symmetric || run_has_ended(r)) return done;
    edge_list found = {a->edges, a->edge_count, a->edge_capacity};
    done = connect_edges(a, &found, r);
    a->edge_count = found.count;
    return done;
}

bool tsp_atlas_widen(tsp_atlas *a, int more, run *r, arena *memory) {
    return find_edges(a, more, NULL, r, memory);
}

bool tsp_atlas_build(tsp_atlas *a, const tsp_problem *p, bool simplify, run *r, fault *f) {
    *a = (tsp_atlas){.problem = *p};
    /* Far from 1, to leave room for short edges beside a huge "never go here" entry. */
    a->scale = p->longest > 1e-250 ? ldexp(1, 60 - ilogb(p->longest)) : 1;
    a->original = ARENA_ARRAY(&a->memory, int32_t, p->count);
    /* Rounded distances have short cuts. */
    if (simplify && !p->matrix && !p->whole)
        a->next_twin = ARENA_ARRAY(&a->memory, int32_t, p->count);
    bool may_have_spurs = simplify && p->matrix && p->symmetric;
    double *spur = may_have_spurs ? ARENA_ARRAY(&a->memory, double, p->count) : NULL;
    if (a->memory.failed) return fault_no_memory(f);
    for (int32_t i = 0; i < p->count; i++) a->original[i] = i;
    if (a->next_twin) a->problem.count = find_twins(p, a->original, a->next_twin);
    if (a->problem.count == 0) return fault_no_memory(f);
    if (!p->matrix && !renumber(a, p, r)) return fault_no_memory(f);
    return run_has_ended(r) || find_edges(a, 0, spur, r, &a->memory) || fault_no_memory(f);
}

void tsp_atlas_free(tsp_atlas *a) {
    arena_free(&a->memory);
}
