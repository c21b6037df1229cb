#include "core/language/effects.h"

#include <math.h>

enum { MOST_CORRELATED = 8 };

typedef struct {
    scalar location, precision, multiplier;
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

/* The mode of log d, if d is normal and above 0, is at the log of this. */
static scalar likely_distance(graph *g, scalar mean, scalar scale) {
    scalar root = graph_sqrt(
        g, graph_add(g, graph_square(g, mean), graph_scale(g, graph_square(g, scale), 4)));
    /* Without a subtraction, which could round to 0. */
    scalar far = graph_scale(g, graph_add(g, root, graph_abs(g, mean)), 0.5);
    return graph_select(g, graph_less(g, mean, constant(0)),
                        graph_divide(g, graph_square(g, scale), far), far);
}

/* Laplace's approximation to the prior of the input, which is the log of the distance from one
 * bound, or of the ratio of those from two. */
static effect within_bounds(graph *g, const parameter_element *e) {
    scalar location = constant(0), slope = constant(0), scale = e->spread.scale;
    const scalar ends[] = {e->lower, e->upper};
    int count = 0;
    for (int side = 0; side < 2; side++) {
        if (is_exactly(ends[side], side ? INFINITY : -INFINITY)) continue;
        scalar mean = graph_subtract(g, e->spread.location, ends[side]);
        scalar distance = likely_distance(g, side ? negated(mean) : mean, scale);
        location = (count++ ? graph_subtract : graph_add)(g, location, graph_log(g, distance));
        slope = graph_add(g, slope, graph_inverse(g, distance));
    }
    scalar precision =
        graph_add(g, constant(1.0 / (count * count)),
                  graph_inverse(g, graph_square(g, graph_multiply(g, scale, slope))));
    return (effect){location, precision, constant(1)};
}

/* `none` unless the prior is of a form that gives its input a location and a scale. */
static effect effect_of(graph *g, const parameter_element *e, effect none) {
    spread s = e->spread;
    bool is_fixed = is_constant(s.scale), has_upper = !is_exactly(e->upper, INFINITY);
    if (s.of_log ? is_exactly(e->lower, 0) && !has_upper : same_scalar(e->x, e->input))
        return (effect){s.location, graph_inverse(g, graph_square(g, s.scale)),
                        constant(!is_fixed)};
    bool is_bounded = has_upper || !is_exactly(e->lower, -INFINITY);
    return is_bounded && !is_fixed && !s.of_log ? within_bounds(g, e) : none;
}

static effect *find_candidates(walker *w, int32_t dimension, effect none) {
    effect *all = SCRATCH_ARRAY(w->memory, effect, dimension);
    for (int32_t k = 0; k < dimension; k++) all[k] = none;
    const factors *found = find_factors(w, dimension);
    for (int32_t k = 0; k < w->elements.count; k++) {
        const parameter_element *e = &w->elements.at[k];
        if (e->has_spread && is_real_input(e->input.node, dimension))
            all[e->input.node - 1] = effect_of(w->g, e, none);
    }
    for (int32_t k = 0; k < dimension; k++) {
        if (is_scale(w->g, found[k]) && is_constant(all[k].precision))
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
        upper[e->location.node] = upper[e->precision.node] = upper[e->multiplier.node] = true;
    }
    for (int32_t id = g->node_count - 1; id > 0; id--) {
        for (int32_t k = 0; upper[id] && k < g->nodes[id].count; k++)
            upper[graph_operands(g, id)[k].node] = true;
    }
    return upper;
}

scalar *effects_find(walker *w, int32_t dimension) {
    const effect none = {constant(0), constant(1), constant(0)};
    w->g->site = 0;
    const effect *all = find_candidates(w, dimension, none);
    const bool *upper = find_upper_levels(w, all, dimension);
    scalar *rows = SCRATCH_ARRAY(w->memory, scalar, (int64_t)EFFECT_ROWS * dimension);
    bool found = false;
    for (int32_t k = 0; k < dimension; k++) {
        bool is_effect = !upper[k + 1] && !is_exactly(all[k].multiplier, 0);
        effect e = is_effect ? all[k] : none;
        rows[EFFECT_LOCATION * dimension + k] = e.location;
        rows[EFFECT_PRECISION * dimension + k] = e.precision;
        rows[EFFECT_MULTIPLIER * dimension + k] = e.multiplier;
        found |= is_effect;
    }
    return found ? rows : NULL;
}
