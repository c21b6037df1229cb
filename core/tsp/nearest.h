/* nearest.h: the stops nearest to a stop, for points and matrices alike. Spurs do not count. */
#pragma once

#include "core/tsp/atlas.h"

/* Some of an atlas's stops. */
typedef struct {
    const tsp_atlas *atlas;
    bool *has;
    int32_t *held; /* how many in each box of the tree */
} stop_set;

enum { NEAREST_MAX = 16, QUADRANTS = 4 };

/* An empty set. Check the arena for failure. */
stop_set stop_set_new(const tsp_atlas *a, arena *memory);
void stop_set_put(stop_set *set, int32_t stop, bool present);
/* From now on the set only keeps `has`, at no cost, and cannot be searched. */
static inline void stop_set_drop_boxes(stop_set *set) {
    set->held = NULL;
}

/* Writes the `wanted` stops nearest to `from`, nearest first, and returns how many there were.
 * They come from `among`, or with NULL from all stops, and `from` is never one. */
int tsp_nearest(const tsp_atlas *a, const stop_set *among, int32_t from, int wanted, int32_t *out);

/* Adds to a list the nearest point in each quadrant around `from` that the list leaves empty: on
 * the rim of a cluster, the nearest neighbours all lie on one side. Returns the new count. */
int tsp_cover_quadrants(const tsp_atlas *a, int32_t from, int32_t *list, int count);
/* The same for a symmetric matrix: adds up to QUADRANTS stops, each the nearest to which none of
 * the first few in the list, nor one added before, leads. `spare` has room for all stops. */
int tsp_cover_directions(const tsp_atlas *a, int32_t from, int32_t *list, int count,
                         int32_t *spare);
/* Whether `via` is nearer to `to` than `from` is. */
static inline bool tsp_leads_to(const tsp_atlas *a, int32_t from, int32_t via, int32_t to) {
    const double *spur = a->spur;
    double shortfall = spur ? spur[via] - spur[from] : 0;
    return tsp_distance(&a->problem, via, to) - shortfall < tsp_distance(&a->problem, from, to);
}
/* Where a point lies as seen from another: 0 to 3, or 4 if they coincide. */
int tsp_quadrant(const tsp_atlas *a, int32_t from, int32_t to);
