/* `~`: truncation, and the priors that the evidence needs normalised. */
#include "core/language/walk/walking.h"

#include <math.h>

void priors_add_parameter(walker *w, const declaration *d, const value *v, const bounds *b) {
    bool positive = d->constraint == CONSTRAINT_POSITIVE_ORDERED;
    int64_t ordered = (positive || d->constraint == CONSTRAINT_ORDERED) && v->count
                          ? v->count / part_count(v)
                          : 0;
    ordered_prior *order = NULL;
    for (int64_t k = 0; w->tracks_priors && k < v->count; k++) {
        parameter_element element = {v->at[k], bound_at(b, BOUND_LOWER, k),
                                     bound_at(b, BOUND_UPPER, k)};
        if (ordered && k % ordered == 0) {
            order = SCRATCH_ZEROS(w->memory, ordered_prior, 1);
            order->size = ordered;
        }
        element.order = order;
        if (positive) element.lower = constant(0);
        /* A density of 1 is a proper prior on a range of length 1. */
        element.has_prior =
            is_constant(element.x) ||
            (d->type.base != BASE_INT && is_constant(element.lower) &&
             is_exactly(element.upper, element.lower.factor + 1) && isfinite(element.lower.factor));
        LIST_ADD(w->memory, w->elements, element);
    }
}

void priors_index(walker *w) {
    if (!w->tracks_priors) return;
    w->mapped_nodes = w->g->node_count;
    w->element_of_node = SCRATCH_ZEROS(w->memory, int32_t, w->mapped_nodes);
    for (int32_t k = 0; k < w->elements.count; k++)
        w->element_of_node[w->elements.at[k].x.node] = k + 1;
}

static parameter_element *element_behind(walker *w, scalar x) {
    if (x.node == 0 || x.node >= w->mapped_nodes || !w->element_of_node[x.node]) return NULL;
    return &w->elements.at[w->element_of_node[x.node] - 1];
}

void priors_note(walker *w, const scalar *variate, int64_t count) {
    for (int64_t k = 0; w->tracks_priors && k < count; k++) {
        parameter_element *element = element_behind(w, variate[k]);
        if (element) element->has_prior = true;
    }
}

void add_to_target(walker *w, scalar term) {
    if (w->explains && !isfinite(graph_value(w->g, term))) {
        double number = graph_value(w->g, term);
        escape_invalid(w->escape, w->escape->at, "this makes the log density %s",
                       isnan(number) ? "NaN"
                       : number < 0  ? "-infinity"
                                     : "+infinity");
    }
    summation_add(&w->target, graph_select(w->g, w->g->guard, term, constant(0)));
}

/* Returns whether all are constant. */
static bool parameters_at(const value *arguments, int count, int64_t element, scalar *parameters) {
    bool fixed = true;
    for (int k = 1; k < count; k++) {
        parameters[k - 1] = value_broadcast(&arguments[k], element);
        fixed &= is_constant(parameters[k - 1]);
    }
    return fixed;
}

static void truncate_terms(walker *w, const statement *s, const value *arguments, int64_t size) {
    graph *g = w->g;
    const expression *e = s->value;
    scalar low = s->low ? walk_scalar(w, s->low) : constant(-INFINITY);
    scalar high = s->high ? walk_scalar(w, s->high) : constant(INFINITY);
    walker_enter(w, e);
    for (int64_t k = 0; k < size; k++) {
        scalar y = value_broadcast(&arguments[0], k), parameters[MAX_ARITY];
        parameters_at(arguments, e->operands.count, k, parameters);
        scalar inside = s->low ? graph_less_equal(g, low, y) : constant(1);
        if (s->high) inside = graph_and(g, inside, graph_less_equal(g, y, high));
        scalar mass = distribution_log_mass(e->builtin.distribution, g, low, high, parameters);
        add_to_target(w, graph_select(g, inside, constant(0), constant(-INFINITY)));
        add_to_target(w, negated(mass));
    }
}

/* K draws from one law are in order once in K! times. */
static void normalize_order(walker *w, ordered_prior *order, const distribution *law,
                            const scalar *parameters, int count) {
    if (!order->law) {
        order->law = law;
        for (int k = 0; k < count; k++) order->parameters[k] = parameters[k];
    }
    bool alike = order->law == law;
    for (int k = 0; alike && k < count; k++)
        alike = same_scalar(order->parameters[k], parameters[k]);
    order->alike += alike;
    for (int64_t k = 2; alike && order->alike == order->size && k <= order->size; k++) {
        add_to_target(w, constant(log((double)k)));
    }
}

static void normalize_terms(walker *w, const expression *e, const value *arguments) {
    const distribution *d = e->builtin.distribution;
    if (!d->log_cdf || !d->log_ccdf) return;
    for (int64_t k = 0; k < arguments[0].count; k++) {
        parameter_element *element = element_behind(w, arguments[0].at[k]);
        scalar parameters[MAX_ARITY] = {0};
        if (!element || element->normalized || !same_scalar(element->x, arguments[0].at[k]) ||
            !is_constant(element->lower) || !is_constant(element->upper) ||
            !parameters_at(arguments, e->operands.count, k, parameters)) {
            continue;
        }
        element->normalized = is_constant(w->g->guard);
        if (element->order && element->normalized) {
            normalize_order(w, element->order, d, parameters, e->operands.count - 1);
        }
        add_to_target(
            w, negated(distribution_log_mass(d, w->g, element->lower, element->upper, parameters)));
    }
}

void walk_tilde(walker *w, const statement *s) {
    const expression *e = s->value;
    bool truncated = s->low || s->high;
    if (e->kind == EXPRESSION_USER_CALL || !(truncated || w->normalize_priors)) {
        add_to_target(w, walk_scalar(w, e));
        return;
    }
    const value *arguments = walk_arguments(w, e);
    add_to_target(w, walk_builtin(w, e, arguments).at[0]);
    int64_t size = 1;
    for (int k = 0; k < e->operands.count; k++) {
        if (arguments[k].shape.rank) size = arguments[k].count;
    }
    if (truncated) {
        truncate_terms(w, s, arguments, size);
    } else if (size == arguments[0].count) {
        normalize_terms(w, e, arguments);
    }
}
