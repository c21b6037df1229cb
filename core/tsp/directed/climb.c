#include "core/tsp/directed/climb.h"

#include <string.h>

/* The stride grows after a good step, and decays after a few bad ones. */
static const double FIRST_STRIDE = 0.1, STRIDE_GROWTH = 1.3, STRIDE_DECAY = 0.66;
enum { PATIENCE = 4 };
static const double LEAST_SHARE = 0.02, MOST_SHARE = 0.2;

void climb_init(climb *a, arborescence *tree, arena *memory) {
    int32_t n = tree->count;
    *a = (climb){
        .tree = tree,
        .penalty = ARENA_ARRAY(memory, double, n),
        .pull = ARENA_ARRAY(memory, double, n),
        .state.stride = FIRST_STRIDE,
        .trial = ARENA_ARRAY(memory, double, n),
        .excess = ARENA_ARRAY(memory, double, n),
        .direction = ARENA_ARRAY(memory, double, 2 * n),
    };
    nested_sets_init(&a->reach, n, memory);
}

/* Also sets `excess`: how often each node is left, less one. */
static double height_at(climb *a, const double *penalty) {
    arborescence *t = a->tree;
    double height = arborescence_solve(t, penalty);
    for (int32_t node = 0; node < t->count; node++) {
        height -= penalty[node];
        a->excess[node] = -1;
    }
    for (int32_t node = 0; node < t->count; node++) a->excess[t->entered_from[node]]++;
    return height;
}

void climb_evaluate(climb *a) {
    a->state.height = height_at(a, a->penalty);
}

void climb_rescale(climb *a, double upper) {
    const arborescence *t = a->tree;
    if (a->reach.count == 0) memcpy(a->pull, a->excess, (size_t)t->count * sizeof *a->pull);
    a->reach.count = t->sets.count;
    for (int32_t id = 0; id < t->sets.count; id++) {
        a->reach.parent[id] = t->sets.parent[id];
        a->reach.price[id] = t->sets.price[id];
    }
    /* A node moves by a part of what usually separates a node's lightest arcs, unless they tie. */
    for (int32_t node = 0; node < t->count; node++) {
        int32_t first = t->first[node], other = first + 3;
        if (other >= t->first[node + 1]) other = t->first[node + 1] - 1;
        a->trial[node] = t->arcs[other].weight - t->arcs[first].weight;
    }
    double usual = directed_usual(a->trial, t->count);
    double reach = usual > 0 ? usual / 3 : (upper - a->state.height) / t->count;
    for (int32_t node = 0; node < t->count; node++) a->reach.price[node] = reach;
    /* A tour over a missing road says nothing of how far there is to go. */
    a->state.widest_gap = 0;
    for (int32_t id = 0; id < t->sets.count; id++) a->state.widest_gap += 2 * a->reach.price[id];
}

/* Sets `direction` from the pulls, and returns their inner product. */
static double spread(climb *a, const double *pull) {
    const nested_sets *sets = &a->reach;
    int32_t n = a->tree->count;
    double *sum = a->direction, product = 0;
    memcpy(sum, pull, (size_t)n * sizeof *sum);
    memset(sum + n, 0, (size_t)(sets->count - n) * sizeof *sum);
    for (int32_t id = 0; id < sets->count; id++) {
        if (sets->parent[id] != NO_NODE) sum[sets->parent[id]] += sum[id];
    }
    for (int32_t id = sets->count - 1; id >= 0; id--) {
        product += sets->price[id] * sum[id] * sum[id];
        sum[id] *= sets->price[id];
        if (sets->parent[id] != NO_NODE) sum[id] += sum[sets->parent[id]];
    }
    return product;
}

bool climb_step(climb *a, double upper) {
    int32_t n = a->tree->count;
    double norm = spread(a, a->pull), agreement = 0;
    double gap = fmin(upper - a->state.height, a->state.widest_gap);
    if (!(norm > 0 && gap > 0)) return false;
    for (int32_t i = 0; i < n; i++) {
        a->trial[i] = a->penalty[i] + a->state.stride * gap * (a->direction[i] / norm);
    }
    double height = height_at(a, a->trial);
    for (int32_t i = 0; i < n; i++) agreement += a->excess[i] * a->direction[i];
    if (height > a->state.height) {
        a->state.height = height;
        memcpy(a->penalty, a->trial, (size_t)n * sizeof *a->penalty);
        if (agreement >= 0) a->state.stride = fmin(2, a->state.stride * STRIDE_GROWTH);
        a->state.failures = 0;
    } else if (++a->state.failures >= PATIENCE) {
        a->state.stride *= STRIDE_DECAY;
        a->state.failures = 0;
    }
    /* The share of the new excess that leaves the shortest mean, within limits. */
    double own = spread(a, a->excess), apart = norm - 2 * agreement + own;
    double share = fmax(LEAST_SHARE, fmin(MOST_SHARE, apart > 0 ? (norm - agreement) / apart : 1));
    for (int32_t i = 0; i < n; i++) a->pull[i] += share * (a->excess[i] - a->pull[i]);
    return own > 0;
}

void climb_transfer(climb *a, archive *saved) {
    ARCHIVE_VALUE(saved, a->state);
    ARCHIVE_ARRAY(saved, a->penalty, a->tree->count);
    ARCHIVE_ARRAY(saved, a->pull, a->tree->count);
    nested_sets_transfer(&a->reach, a->tree->count, saved);
}
