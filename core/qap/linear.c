#include "core/qap/linear.h"

#include <math.h>

bool qap_is_linear(const qap_problem *q) {
    for (int32_t k = 0; k < q->size * q->stride; k++) {
        if (q->a[k] != 0) return false;
    }
    return true;
}

qap_linear qap_linear_new(const qap_problem *q, arena *memory) {
    qap_linear l = {.q = q,
                    .p = ARENA_ARRAY(memory, int32_t, q->size),
                    .home = ARENA_ARRAY(memory, int32_t, q->size),
                    .item_dual = ARENA_ARRAY(memory, double, q->size),
                    .distance = ARENA_ARRAY(memory, double, q->size),
                    .reached_from = ARENA_ARRAY(memory, int32_t, q->size),
                    .order = ARENA_ARRAY(memory, int32_t, q->size)};
    for (int32_t x = 0; x < q->size && !memory->failed; x++) l.home[x] = -1;
    return l;
}

/* Dijkstra's search from a position to an item that is free. Returns how many items it settled,
 * which lead `order`, with the free one last. */
static int32_t find_path(qap_linear *l, int32_t position) {
    const qap_problem *q = l->q;
    for (int32_t x = 0; x < q->size; x++) l->distance[x] = INFINITY, l->order[x] = x;
    double base = 0; /* the distance to the position, less its dual */
    for (int32_t settled = 0;;) {
        const double *costs = q->linear + (size_t)position * q->stride;
        int32_t nearest = settled;
        for (int32_t k = settled; k < q->size; k++) {
            int32_t x = l->order[k];
            double through = base + costs[x] - l->item_dual[x];
            if (through < l->distance[x]) l->distance[x] = through, l->reached_from[x] = position;
            double least = l->distance[l->order[nearest]];
            if (l->distance[x] < least || (l->distance[x] == least && l->home[x] < 0)) nearest = k;
        }
        int32_t item = l->order[nearest];
        l->order[nearest] = l->order[settled];
        l->order[settled++] = item;
        if ((position = l->home[item]) < 0) return settled;
        base = l->distance[item] - (q->linear[position * q->stride + item] - l->item_dual[item]);
    }
}

bool qap_linear_advance(qap_linear *l, double entries) {
    for (; l->matched < l->q->size && entries > 0; l->matched++) {
        int32_t settled = find_path(l, l->matched), item = l->order[settled - 1];
        for (int32_t k = 0; k < settled; k++)
            l->item_dual[l->order[k]] -= l->distance[item] - l->distance[l->order[k]];
        for (int32_t position = -1; position != l->matched;) {
            position = l->home[item] = l->reached_from[item];
            int32_t displaced = l->p[position];
            l->p[position] = item;
            item = displaced;
        }
        entries -= (double)settled * l->q->size;
    }
    return l->matched == l->q->size;
}

void qap_linear_serialize(qap_linear *l, archive *a) {
    ARCHIVE_VALUE(a, l->matched);
    ARCHIVE_ARRAY(a, l->p, l->q->size);
    ARCHIVE_ARRAY(a, l->home, l->q->size);
    ARCHIVE_ARRAY(a, l->item_dual, l->q->size);
}
