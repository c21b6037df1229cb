/* quadrant_neighbors.h: for every point, its nearest neighbours and the nearest point in each
 * quadrant around it: on the rim of a cluster, the nearest neighbours all lie on one side. Each
 * lane of a vector searches the k-d tree for one point of a leaf. Distances are compared to about
 * six digits, and ties go to the nearer number, so that duplicates do not all choose alike. */
#pragma once

#include "core/base/simd.h"
#include "core/geometry/nearest.h"

/* For each point of a leaf, writes `wanted` + QUADRANTS entries of `lists`: its nearest neighbours
 * in order, then those of the quadrants that are not among them, then -1. */
typedef void quadrant_search(const nearest_index *index, int32_t leaf, int wanted, int32_t *lists);
SIMD_DECLARE(quadrant_search, quadrant_neighbors);
