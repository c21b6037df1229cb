#include "core/language/effects.h"

enum { MOST_CORRELATED = 8 };

typedef struct {
    scalar location, scale, multiplier;
} effect;

/* Input k is node k + 1. */
static bool is_real_input(int32_t id, int32_t dimension) {
    return id >= 1 && id <= dimension;
}

/* The first node that an input is multiplied by, and roughly how many there are. */
typedef struct {
    int32_t first, last, count;
} factors;

static const factors *find_factors(walker *w, int32_t dimension) {
    const graph *g = w->g;
    factors *all = SCRATCH_ZEROS(w->memory, factors, dimension);
    for (int32_t id = 1; id < g->node_count; id++) {
        const scalar *x = graph_operands(g, id);
        for (int side = 0; g->nodes[id].op == OP_MULTIPLY && side < 2; side++) {
            if (!is_real_input(x[side].node, dimension)) continue;
            factors *own = &all[x[side].node - 1];
            int32_t other = x[!side].node;
            own->count += other != own->first && other != own->last;
            own->first = own->first ? own->first : other;
            own->last = other;
        }
    }
    return all;
}

/* For correlated effects, the first is on the diagonal of their Cholesky factor. */
static bool is_scale(const graph *g, factors f) {
    return f.first && g->nodes[f.first].range.low >= 0 && f.count <= MOST_CORRELATED;
}

static effect *find_candidates(walker *w, int32_t dimension, effect none) {
    effect *all = SCRATCH_ARRAY(w->memory, effect, dimension);
    for (int32_t k = 0; k < dimension; k++) all[k] = none;
    for (int32_t k = 0; k < w->elements.count; k++) {
        const parameter_element *e = &w->elements.at[k];
        if (!is_real_input(e->normal_input, dimension)) continue;
        all[e->normal_input - 1] =
            (effect){e->location, e->scale, constant(!is_constant(e->scale))};
    }
    const factors *found = find_factors(w, dimension);
    for (int32_t k = 0; k < dimension; k++) {
        if (is_scale(w->g, found[k]) && is_constant(all[k].scale))
            all[k].multiplier = (scalar){1, found[k].first};
    }
    return all;
}

/* The nodes that the law of any effect depends on. */
static const bool *find_upper_levels(walker *w, const effect *all, int32_t dimension) {
    const graph *g = w->g;
    bool *upper = SCRATCH_ZEROS(w->memory, bool, g->node_count);
    for (const effect *e = all; e < all + dimension; e++) {
        if (is_exactly(e->multiplier, 0)) continue;
        upper[e->location.node] = upper[e->scale.node] = upper[e->multiplier.node] = true;
    }
    for (int32_t id = g->node_count - 1; id > 0; id--) {
        for (int32_t k = 0; upper[id] && k < g->nodes[id].count; k++)
            upper[graph_operands(g, id)[k].node] = true;
    }
    return upper;
}

scalar *effects_find(walker *w, int32_t dimension) {
    const effect none = {constant(0), constant(1), constant(0)};
    const effect *all = find_candidates(w, dimension, none);
    const bool *upper = find_upper_levels(w, all, dimension);
    scalar *rows = SCRATCH_ARRAY(w->memory, scalar, (int64_t)EFFECT_ROWS * dimension);
    bool found = false;
    w->g->site = 0;
    for (int32_t k = 0; k < dimension; k++) {
        bool is_effect = !upper[k + 1] && !is_exactly(all[k].multiplier, 0);
        effect e = is_effect ? all[k] : none;
        rows[EFFECT_LOCATION * dimension + k] = e.location;
        rows[EFFECT_PRECISION * dimension + k] = graph_inverse(w->g, graph_square(w->g, e.scale));
        rows[EFFECT_MULTIPLIER * dimension + k] = e.multiplier;
        found |= is_effect;
    }
    return found ? rows : NULL;
}
