/* kdtree.h: boxes around points, halved again and again. Building it sorts the points, so that each
 * box holds a range of them and points that are close in space are close in memory. */
#pragma once

#include "core/base/arena.h"
#include "core/base/run.h"
#include "core/tsp/problem.h"

typedef struct {
    tsp_point low, high;
    int32_t begin, end;
} kd_box;

/* Box 1 is the root, box b has the halves 2b and 2b + 1, and the leaves are the last `leaves`. */
typedef struct {
    int32_t leaves;
    kd_box *boxes;
} kdtree;

enum { KD_LEAF_POINTS = 16 };

/* Sorts `points` and `labels` alike. If the run ends meanwhile, they are sorted only in part and
 * the tree is of no use. Check the arena for failure. */
kdtree kdtree_build(tsp_point *points, int32_t *labels, int32_t count, arena *memory, run *r);
int32_t kdtree_leaf_of(const kdtree *t, int32_t point);

static inline double kd_axis_gap(double at, double low, double high) {
    double below = low - at, above = at - high, gap = below > above ? below : above;
    return gap > 0 ? gap : 0;
}

/* The shortest step from a point into a box. */
static inline tsp_point kd_gap(const kd_box *box, tsp_point at) {
    return (tsp_point){kd_axis_gap(at.x, box->low.x, box->high.x),
                       kd_axis_gap(at.y, box->low.y, box->high.y),
                       kd_axis_gap(at.z, box->low.z, box->high.z)};
}

static inline double point_axis(const tsp_point *p, int axis) {
    return axis == 0 ? p->x : axis == 1 ? p->y : p->z;
}
