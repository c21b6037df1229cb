#include "core/tsp/spurs.h"

/* Of the way to the nearest neighbour. Points in a plane stay far below it. */
static const double SHARE_THAT_MATTERS = 0.25;

/* INFINITY where roads are too few to tell. */
static double least_detour(const tsp_problem *p, int32_t stop, const int32_t *near, int width) {
    double least = INFINITY;
    int triangles = 0;
    for (int i = 1; i < width && near[i] >= 0; i++) {
        for (int j = 0; j < i; j++) {
            double via = tsp_distance(p, stop, near[i]) + tsp_distance(p, stop, near[j]);
            double direct = tsp_distance(p, near[i], near[j]);
            if (via == INFINITY || direct == INFINITY) continue;
            least = via - direct < least ? via - direct : least;
            triangles++;
        }
    }
    return triangles < width ? INFINITY : least;
}

static double closest_of(const tsp_problem *p, int32_t stop, const int32_t *near, int width) {
    double closest = INFINITY;
    for (int i = 0; i < width && near[i] >= 0; i++) {
        closest = fmin(closest, tsp_distance(p, stop, near[i]));
    }
    return closest;
}

void measure_spurs(const tsp_problem *p, const int32_t *neighbours, int width, double least,
                   double *spur) {
    double shortest = fmin(0, least / 2);
    for (int32_t stop = 0; stop < p->count; stop++, neighbours += width) {
        double detour = least_detour(p, stop, neighbours, width);
        /* The limits bind only in a matrix with short cuts or huge entries. */
        double longest = closest_of(p, stop, neighbours, width) - shortest;
        double measured = detour == INFINITY ? 0 : fmax(shortest, fmin(detour / 2, longest));
        spur[stop] = fmin(spur[stop], measured);
    }
}

bool spurs_matter(const tsp_problem *p, const int32_t *neighbours, int width, double least,
                  const double *spur) {
    double spurs = 0, nearest = 0;
    for (int32_t stop = 0; stop < p->count; stop++, neighbours += width) {
        double closest = closest_of(p, stop, neighbours, width);
        if (closest == INFINITY) continue;
        spurs += fmax(0, spur[stop] - least / 2);
        nearest += closest - least;
    }
    return spurs > SHARE_THAT_MATTERS * nearest;
}
