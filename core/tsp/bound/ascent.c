#include "core/tsp/bound/ascent.h"

#include <string.h>

/* A stop among many equal ones would otherwise have an excess of thousands. */
enum { LARGEST_EXCESS = 4, LARGEST_ISLAND_EXCESS = 2 };

static inline void keep_least(float least[3], float length) {
    for (int i = 0; i < 3; i++) {
        float larger = length > least[i] ? length : least[i];
        least[i] = length < least[i] ? length : least[i];
        length = larger;
    }
}

/* The third shortest edge, but not much below the typical, or heaps of equal points would not move.
 */
static void measure_units(ascent *s, const tsp_atlas *a, float (*least)[3]) {
    for (int32_t stop = 0; stop < s->stops; stop++) {
        least[stop][0] = least[stop][1] = least[stop][2] = INFINITY;
    }
    for (int32_t i = 0; i < a->edge_count; i++) {
        keep_least(least[a->edges[i].from], a->edges[i].length);
        keep_least(least[a->edges[i].to], a->edges[i].length);
    }
    /* The mean of the exponents, which one far stop cannot drag along. */
    double exponents = 0, counted = 0;
    for (int32_t stop = 0; stop < s->stops; stop++) {
        const float *three = least[stop];
        s->unit[stop] = three[0] < INFINITY ? three[0] : 0;
        for (int i = 1; i < 3; i++) {
            /* A huge entry in a matrix stands for no road. */
            bool blocked = a->problem.matrix && three[i - 1] > 0 && three[i] > 1e4F * three[i - 1];
            if (three[i] == INFINITY || blocked) break;
            s->unit[stop] = three[i];
        }
        if (s->unit[stop] <= 0) continue;
        exponents += log2f(s->unit[stop]);
        counted++;
    }
    s->typical = counted > 0 ? (float)exp2(exponents / counted) : 0;
    for (int32_t stop = 0; stop < s->stops; stop++) {
        s->unit[stop] = fmaxf(s->unit[stop], 0.25F * s->typical);
    }
}

ascent ascent_new(const tsp_atlas *a, int32_t most_edges, run *r, arena *memory) {
    int32_t stops = a->problem.count;
    ascent s = {.stops = stops,
                .penalty = ARENA_ARRAY(memory, double, stops),
                .unit = ARENA_ARRAY(memory, float, stops),
                .direction = ARENA_ARRAY(memory, float, stops),
                .excess = ARENA_ARRAY(memory, int8_t, stops),
                .tree = spanning_new(stops, most_edges, r, memory)};
    if (memory->failed) return s;
    measure_units(&s, a, s.tree.scratch);
    spanning_find(&s.tree, a->edges, a->edge_count, s.penalty, -1);
    if (run_has_ended(r)) s.tree.chosen_count = 0;
    s.islands = islands_find(&s.tree, a->edges, memory);
    return s;
}

double ascent_span(ascent *s, const tsp_edge *edges, int32_t count, int32_t skipped) {
    spanning_find(&s->tree, edges, count, s->penalty, skipped);
    int8_t *excess = s->excess;
    memset(excess, -2, (size_t)s->stops);
    double weight = 0, penalties = 0;
    for (int32_t stop = 0; stop < s->stops; stop++) penalties += s->penalty[stop];
    for (int32_t i = 0; i < s->tree.chosen_count; i++) {
        tsp_edge edge = edges[s->tree.chosen[i]];
        weight += edge.length + (s->penalty[edge.from] + s->penalty[edge.to]);
        excess[edge.from] = (int8_t)(excess[edge.from] + (excess[edge.from] < LARGEST_EXCESS));
        excess[edge.to] = (int8_t)(excess[edge.to] + (excess[edge.to] < LARGEST_EXCESS));
    }
    return weight - 2 * (penalties - (skipped < 0 ? 0 : s->penalty[skipped]));
}

/* Leaves each island's shift, with those of the islands around it, in its `sum`. */
static void shift_islands(ascent *s, float step, float momentum) {
    island *list = s->islands.list;
    int32_t mainland = s->islands.count - 1;
    for (int32_t i = 0; i <= mainland; i++) list[i].sum = 0;
    for (int32_t stop = 0; stop < s->stops; stop++) {
        if (s->islands.home[stop] != mainland) list[s->islands.home[stop]].sum += s->excess[stop];
    }
    for (int32_t i = 0; i < mainland; i++) list[list[i].parent].sum += list[i].sum;
    list[mainland].sum = 0;
    for (int32_t i = mainland - 1; i >= 0; i--) {
        float excess = (float)fmin(list[i].sum, LARGEST_ISLAND_EXCESS);
        if (s->is_cautious) excess = fmaxf(excess, -LARGEST_ISLAND_EXCESS);
        /* Far across the water the summit is a knife's edge, so close in on it by halving. */
        if (excess * list[i].direction < 0) list[i].stride *= 0.6F;
        if (excess * list[i].direction > 0)
            list[i].stride = fminf(1.2F * list[i].stride, list[i].moat);
        list[i].direction = momentum * list[i].direction + (1 - momentum) * excess;
        list[i].sum = list[list[i].parent].sum + step * list[i].stride * list[i].direction;
    }
}

void ascent_climb(ascent *s, float step, float momentum) {
    shift_islands(s, step, momentum);
    for (int32_t stop = 0; stop < s->stops; stop++) {
        s->direction[stop] =
            momentum * s->direction[stop] + (1 - momentum) * (float)s->excess[stop];
        s->penalty[stop] +=
            step * s->unit[stop] * s->direction[stop] + s->islands.list[s->islands.home[stop]].sum;
    }
}
