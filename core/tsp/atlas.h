/* atlas.h: a problem made ready for searching: stops renumbered so that neighbours in space are
 * neighbours in memory, and the few edges around each stop that a good route is mostly made of.
 * A matrix keeps its numbering. Nothing here depends on the seed or the threads. */
#pragma once

#include "core/tsp/kdtree.h"

typedef struct {
    int32_t from, to;
    float length; /* scaled */
} tsp_edge;

typedef struct {
    arena memory;
    tsp_problem problem; /* in the new numbering; not for tsp_problem_free */
    int32_t *original;   /* each stop's number in the user's problem */
    int32_t *next_twin;  /* by that number, if twins are merged; else NULL */
    kdtree tree;         /* over problem.places; none for a matrix */
    /* A scaled length is (distance - spurs - offset) * scale, which a float holds well. The offset
     * makes a matrix's least one 0, and the scale is a power of two. */
    double offset, scale;
    double *spur; /* by stop; NULL unless it is a symmetric matrix in which they matter */
    /* To each stop's nearest neighbours, and its nearest in other directions. Each edge is listed
     * once, unless the problem is asymmetric, and missing roads are left out. */
    tsp_edge *edges;
    int32_t edge_count;
    int32_t edge_capacity; /* the room after the edges is the lower bound's to use */
} tsp_atlas;

/* Borrows p. If the run ends meanwhile, only `problem` and `original` are of use. With
 * `simplify`, it merges twins and takes out spurs: see twins.h and spurs.h. */
bool tsp_atlas_build(tsp_atlas *a, const tsp_problem *p, bool simplify, run *r, fault *f);
/* Gives a copy of an atlas edges of its own, to `more` neighbours than usual; at most 4. The old
 * ones stay where they are. False when out of memory. */
bool tsp_atlas_widen(tsp_atlas *a, int more, run *r, arena *memory);
void tsp_atlas_free(tsp_atlas *a);

static ALWAYS_INLINE double tsp_scaled_length(const tsp_atlas *a, int32_t from, int32_t to) {
    if (!a->problem.matrix) return tsp_distance(&a->problem, from, to) * a->scale;
    double spurs = a->spur ? a->spur[from] + a->spur[to] : 0;
    return (tsp_finite_distance(&a->problem, from, to) - spurs - a->offset) * a->scale;
}

/* What it adds to a path's scaled length to end at a stop, and so to travel its spur only once. */
static inline double tsp_scaled_end(const tsp_atlas *a, int32_t stop) {
    return a->spur ? -a->spur[stop] * a->scale : 0;
}

static inline tsp_edge tsp_edge_between(const tsp_atlas *a, int32_t from, int32_t to) {
    return (tsp_edge){from, to, (float)tsp_scaled_length(a, from, to)};
}
