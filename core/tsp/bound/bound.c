#include "core/tsp/bound/bound.h"

#include "core/base/clock.h"

/* Its share of the search's time, and a head start that is enough for the smallest problems. */
static const double SHARE = 0.15, HEAD_START_SECONDS = 3e-4;

static int32_t farthest_from(const tsp_problem *p, int32_t from) {
    int32_t farthest = from;
    double reach = 0;
    for (int32_t stop = 0; stop < p->count; stop++) {
        double distance = tsp_distance(p, from, stop);
        farthest = distance > reach ? stop : farthest;
        reach = distance > reach ? distance : reach;
    }
    return farthest;
}

static double from_fixed(const tsp_problem *p, int32_t fixed, int32_t stop) {
    return fixed == TSP_ANY_STOP ? 0 : tsp_distance(p, fixed, stop);
}

/* Where no detour is a short cut, a route is as long as one through only two far stops. That is
 * weak except on a line, where it is exact and trees converge worst. */
static double span_bound(const tsp_problem *p) {
    int32_t a = farthest_from(p, 0), b = farthest_from(p, a);
    double span = tsp_distance(p, a, b);
    if (p->round_trip) return 2 * span;
    return span + fmin(from_fixed(p, p->start, a) + from_fixed(p, p->end, b),
                       from_fixed(p, p->start, b) + from_fixed(p, p->end, a));
}

tsp_bound tsp_bound_new(const tsp_atlas *a, const run *r) {
    const tsp_problem *p = &a->problem;
    double limit = run_budget(r)->time_limit;
    bool too_little_time = limit > 0 && SHARE * limit < held_karp_first_seconds(p);
    return (tsp_bound){a, .value = NAN, .span = p->matrix || p->whole ? NAN : span_bound(p),
                       .finished = too_little_time || !p->symmetric};
}

bool tsp_bound_is_due(const tsp_bound *b, double searched) {
    /* The first bound comes in one go, once it has been earned: a search that ends before then has
     * lost nothing to it. */
    double owed = SHARE * searched + HEAD_START_SECONDS;
    if (b->finished || owed < held_karp_first_seconds(&b->atlas->problem)) return false;
    return isnan(b->value) || b->seconds < owed;
}

bool tsp_bound_step(tsp_bound *b, const int32_t *route, run *r, fault *f) {
    double started = clock_seconds();
    if (!b->trees) b->trees = held_karp_new(b->atlas, route);
    if (!b->trees) return fault_no_memory(f);
    double reckoned = held_karp_step(b->trees, r);
    b->seconds += run_budget(r)->time_limit > 0 ? clock_seconds() - started : reckoned;
    b->value = held_karp_bound(b->trees);
    b->finished = held_karp_has_converged(b->trees);
    if (b->finished) tsp_bound_free(b);
    return true;
}

void tsp_bound_transfer(tsp_bound *b, const int32_t *route, archive *a) {
    bool under_way = b->trees != NULL;
    ARCHIVE_VALUE(a, under_way);
    ARCHIVE_VALUE(a, b->value);
    ARCHIVE_VALUE(a, b->seconds);
    ARCHIVE_VALUE(a, b->finished);
    if (under_way && !b->trees) b->trees = held_karp_new(b->atlas, route);
    if (under_way && archive_require(a, b->trees != NULL)) held_karp_transfer(b->trees, a);
}

void tsp_bound_free(tsp_bound *b) {
    held_karp_free(b->trees);
    b->trees = NULL;
}
