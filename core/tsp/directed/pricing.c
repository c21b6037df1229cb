#include "core/tsp/directed/pricing.h"

#include <float.h>

enum { ENTRIES_PER_STEP = 1 << 19 };

void pricing_init(pricing *p, const directed_graph *g, arena *memory) {
    int32_t n = g->count;
    *p = (pricing){
        .graph = g,
        .first_rank = ARENA_ARRAY(memory, int32_t, 2 * n),
        .size = ARENA_ARRAY(memory, int32_t, 2 * n),
        .depth = ARENA_ARRAY(memory, double, 2 * n),
        .shared = ARENA_ARRAY(memory, double, n),
        .row = ARENA_ARRAY(memory, double, n),
        .prices = ARENA_ARRAY(memory, double, n),
    };
    shortlist_init(&p->cheapest, g, memory);
}

static void lay_out(pricing *p, const nested_sets *sets) {
    int32_t n = p->graph->count, taken = 0;
    for (int32_t id = 0; id < sets->count; id++) p->size[id] = id < n;
    /* first_rank is at first the offset within the parent. */
    for (int32_t id = 0; id < sets->count; id++) {
        int32_t *filled = sets->parent[id] == NO_NODE ? &taken : &p->size[sets->parent[id]];
        p->first_rank[id] = *filled;
        *filled += p->size[id];
    }
    for (int32_t id = sets->count - 1; id >= 0; id--) {
        int32_t parent = sets->parent[id];
        p->depth[id] = sets->price[id];
        if (parent == NO_NODE) continue;
        p->depth[id] += p->depth[parent];
        p->first_rank[id] += p->first_rank[parent];
    }
}

static void price_row(pricing *p, int32_t from, double penalty, const nested_sets *sets) {
    int32_t n = p->graph->count, low = p->first_rank[from], high = low;
    for (int32_t id = sets->parent[from]; id != NO_NODE; id = sets->parent[id]) {
        int32_t first = p->first_rank[id], end = first + p->size[id];
        double depth = p->depth[id];
        while (low > first) p->shared[--low] = depth;
        while (high < end) p->shared[high++] = depth;
    }
    while (low > 0) p->shared[--low] = 0;
    while (high < n) p->shared[high++] = 0;
    const double *row = directed_row(p->graph, from, p->row);
    for (int32_t to = 0; to < n; to++) {
        p->prices[to] = row[to] + penalty - (p->depth[to] - p->shared[p->first_rank[to]]);
    }
    shortlist_offer_row(&p->cheapest, from, p->prices);
}

/* Set prices are taken as differences of depths, since those are what the arcs were charged. */
static double proven_bound(const pricing *p, const double *penalty, const nested_sets *sets) {
    long double sum = 0, magnitude = 0;
    for (int32_t id = 0; id < sets->count; id++) {
        double around = sets->parent[id] == NO_NODE ? 0 : p->depth[sets->parent[id]];
        sum += (long double)p->depth[id] - around;
        magnitude += fabs(p->depth[id]) + around;
    }
    for (int32_t node = 0; node < p->graph->count; node++) {
        double lowest = p->cheapest.in[node].price[0];
        sum += (long double)lowest - penalty[node];
        magnitude += fabs(lowest) + fabs(penalty[node]);
    }
    /* More than the three roundings in each price and those of the sum can come to. */
    return (double)(sum - magnitude * (4 * DBL_EPSILON + 4 * sets->count * LDBL_EPSILON));
}

bool pricing_step(pricing *p, const double *penalty, const nested_sets *sets, double *bound) {
    int32_t n = p->graph->count;
    if (p->rows_done == 0) shortlist_clear(&p->cheapest);
    lay_out(p, sets);
    for (int32_t rows = ENTRIES_PER_STEP / n + 1; rows > 0 && p->rows_done < n; rows--) {
        price_row(p, p->rows_done, penalty[p->rows_done], sets);
        p->rows_done++;
    }
    if (p->rows_done < n) return false;
    p->rows_done = 0;
    *bound = proven_bound(p, penalty, sets);
    return true;
}

void pricing_transfer(pricing *p, archive *a) {
    directed_transfer_nodes(a, &p->rows_done, 1, 0, p->graph->count);
    shortlist_transfer(&p->cheapest, a);
}
