#include "core/tsp/twins.h"

#include "core/base/rng.h"

#include <stdlib.h>
#include <string.h>

enum { LARGE_HEAP = 5, STOPS_PER_HEAPED = 50, ROWS_COMPARED = 32 };

static uint64_t hash_of(tsp_point at) {
    const double axes[3] = {at.x + 0.0, at.y + 0.0, at.z + 0.0}; /* -0 becomes 0 */
    uint64_t hash = 0;
    for (int axis = 0; axis < 3; axis++) {
        uint64_t bits = 0;
        memcpy(&bits, &axes[axis], sizeof bits);
        hash = rng_rotate((hash ^ bits ^ bits >> 32) * 0x9e3779b97f4a7c15, 29);
    }
    return hash * 0xbf58476d1ce4e5b9;
}

static bool coincide(tsp_point a, tsp_point b) {
    return a.x == b.x && a.y == b.y && a.z == b.z;
}

int32_t find_twins(const tsp_problem *p, int32_t *firsts, int32_t *next_twin) {
    int bits = 34 - __builtin_clz((uint32_t)p->count); /* at most a quarter full */
    size_t mask = ((size_t)1 << bits) - 1;
    int32_t *latest = calloc(mask + 1, sizeof *latest), places = 0; /* a stop + 1, or 0 */
    if (!latest) return 0;
    for (int32_t stop = 0; stop < p->count; stop++) {
        next_twin[stop] = NO_TWIN;
        if (stop == p->start || stop == p->end) {
            firsts[places++] = stop;
            continue;
        }
        size_t at = hash_of(p->places[stop]) >> (64 - bits);
        while (latest[at] && !coincide(p->places[latest[at] - 1], p->places[stop]))
            at = (at + 1) & mask;
        *(latest[at] ? &next_twin[latest[at] - 1] : &firsts[places++]) = stop;
        latest[at] = stop + 1;
    }
    free(latest);
    return places;
}

static bool lies_in_heap(const tsp_problem *p, size_t stop) {
    size_t n = (size_t)p->count;
    const double *row = &p->matrix[stop * n];
    int twins = 0, compared = 0;
    for (size_t other = 0; other < n && twins < LARGE_HEAP && compared < ROWS_COMPARED; other++) {
        if (row[other] != 0) continue;
        twins += other == stop || memcmp(row, &p->matrix[other * n], n * sizeof *row) == 0;
        compared++;
    }
    return twins == LARGE_HEAP;
}

bool has_heaps_of_twins(const tsp_problem *p) {
    int32_t heaped = 0;
    for (int32_t stop = 0; p->matrix && stop < p->count; stop++) {
        heaped += lies_in_heap(p, (size_t)stop);
        if (heaped > p->count / STOPS_PER_HEAPED) return true;
    }
    return false;
}
