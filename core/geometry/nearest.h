/* nearest.h: neighbour lists: the nearest stops to a stop, from a k-d tree or from the rows of a
 * matrix. */
#pragma once

#include "core/geometry/kdtree.h"

/* Stops as points, or as the rows of a matrix. Borrows its arrays. */
typedef struct {
    int32_t count;
    point_metric metric;
    const point3 *places; /* in the order of the tree */
    kdtree tree;
    const double *matrix;      /* [from * count + to]; NULL for points */
    const double *node_offset; /* taken off each stop's matrix entries for ranking; or NULL */
} nearest_index;

/* A subset of the stops, to which a query can be confined. */
typedef struct {
    const nearest_index *index;
    bool *has;
    int32_t *held; /* how many in each box of the tree */
} nearest_subset;

enum { NEAREST_MAX = 64, QUADRANTS = 4 };

/* An empty set. Check the arena for failure. */
nearest_subset nearest_subset_new(const nearest_index *index, arena *memory);
void nearest_subset_put(nearest_subset *set, int32_t stop, bool present);
/* Stops updating the counts by box. The subset then keeps only `has`, and cannot be searched. */
static inline void nearest_subset_drop_boxes(nearest_subset *set) {
    set->held = NULL;
}

/* Writes the `wanted` stops nearest to `from`, nearest first, and returns how many there were.
 * They come from `among`, or with NULL from all stops, and `from` is never one. */
int nearest_neighbors(const nearest_index *index, const nearest_subset *among, int32_t from,
                      int wanted, int32_t *out);

/* Stands in for quadrant_neighbors.h on a symmetric matrix, which has no coordinates. Adds up to
 * QUADRANTS stops to a list, each the nearest that lies in a new direction: neither the first few
 * in the list nor those just added lead towards it (nearest_leads_to). `spare` has room for all
 * stops. Returns the new count. */
int nearest_add_directions(const nearest_index *index, int32_t from, int32_t *list, int count,
                           int32_t *spare);
static inline double nearest_entry(const nearest_index *index, int32_t from, int32_t to) {
    return index->matrix[(size_t)from * (size_t)index->count + (size_t)to];
}
/* Whether `via` is nearer to `to` than `from` is. */
static inline bool nearest_leads_to(const nearest_index *index, int32_t from, int32_t via,
                                    int32_t to) {
    const double *node_offset = index->node_offset;
    double shortfall = node_offset ? node_offset[via] - node_offset[from] : 0;
    return nearest_entry(index, via, to) - shortfall < nearest_entry(index, from, to);
}
/* Quadrants use the first two. On the globe, those are the closest to the tangent plane. */
static inline void nearest_axes(const nearest_index *index, point3 at, int axes[3]) {
    bool on_globe = index->metric == METRIC_HAVERSINE || index->metric == METRIC_TSPLIB_GEO;
    double x = fabs(at.x), y = fabs(at.y), z = fabs(at.z);
    int up = !on_globe || (z >= x && z >= y) ? 2 : x >= y ? 0 : 1;
    for (int i = 0; i < 3; i++) axes[i] = (up + 1 + i) % 3;
}
/* Where a point lies as seen from another: 0 to 3, or 4 if they coincide. */
int nearest_quadrant(const nearest_index *index, int32_t from, int32_t to);
