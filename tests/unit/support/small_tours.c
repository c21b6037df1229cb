#include "tests/unit/support/small_tours.h"

#include "core/base/rng.h"

#include <stdlib.h>

tsp_problem small_tours_problem(int32_t count, road_kind roads, end_kind ends, uint64_t seed) {
    rng random = rng_new(seed, 0);
    tsp_problem p = {.count = count,
                     .round_trip = ends == ENDS_CLOSED,
                     .start = ends == ENDS_START || ends == ENDS_BOTH ? 0 : TSP_ANY_STOP,
                     .end = ends == ENDS_END || ends == ENDS_BOTH ? count - 1 : TSP_ANY_STOP};
    if (roads == ROADS_PLANE) {
        p.points = calloc((size_t)count, sizeof *p.points);
        for (int32_t i = 0; p.points && i < count; i++) {
            p.points[i].x = rng_below(&random, 200);
            p.points[i].y = rng_below(&random, 200);
        }
    } else {
        p.metric = METRIC_MATRIX;
        p.matrix = calloc((size_t)count * (size_t)count, sizeof *p.matrix);
        for (int32_t i = 0; p.matrix && i < count * count; i++) {
            bool needed = i % count == (i / count + 1) % count;
            bool missing = roads == ROADS_SOME_MISSING && !needed && rng_below(&random, 4) == 0;
            p.matrix[i] = missing ? INFINITY : 200 * rng_uniform(&random);
        }
    }
    fault f;
    if (!(p.points || p.matrix) || !tsp_problem_finish(&p, &f)) abort();
    return p;
}
