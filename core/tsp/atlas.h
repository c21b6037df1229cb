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
    /* A scaled length is (distance - offset) * scale, which a float holds well. The offset is a
     * matrix's least entry, and the scale a power of two. */
    double offset, scale;
    /* To each stop's nearest neighbours, and its nearest in each quadrant. Each edge is listed
     * once, unless the problem is asymmetric, and missing roads are left out. */
    tsp_edge *edges;
    int32_t edge_count;
    int32_t edge_capacity; /* the room after the edges is the lower bound's to use */
} tsp_atlas;

/* Borrows p. If the run ends meanwhile, only `problem` and `original` are of use. With
 * `merge_twins`, stops at one place become one stop where that loses nothing: see twins.h. */
bool tsp_atlas_build(tsp_atlas *a, const tsp_problem *p, bool merge_twins, run *r, fault *f);
/* Gives a copy of an atlas edges of its own, to `more` neighbours than usual; at most 4. The old
 * ones stay where they are. False when out of memory. */
bool tsp_atlas_widen(tsp_atlas *a, int more, run *r, arena *memory);
void tsp_atlas_free(tsp_atlas *a);

static ALWAYS_INLINE double tsp_scaled_length(const tsp_atlas *a, int32_t from, int32_t to) {
    return (tsp_finite_distance(&a->problem, from, to) - a->offset) * a->scale;
}

static inline tsp_edge tsp_edge_between(const tsp_atlas *a, int32_t from, int32_t to) {
    return (tsp_edge){from, to, (float)tsp_scaled_length(a, from, to)};
}
