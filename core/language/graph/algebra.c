#include "core/language/graph/algebra.h"
#include "core/language/graph/rows.h"

#include <math.h>

static scalar unary(graph *g, operation op, scalar x) {
    return graph_operation(g, op, &x, 1);
}

static scalar binary(graph *g, operation op, scalar a, scalar b) {
    return graph_operation(g, op, (scalar[]){a, b}, 2);
}

static scalar unscaled(scalar x) {
    return (scalar){1, x.node};
}

static bool is_op(const graph *g, scalar x, operation op) {
    return g->nodes[x.node].op == op;
}

static scalar operand_of(const graph *g, scalar x) {
    return graph_operands(g, x.node)[0];
}

/* Constant factors are moved across operations only while a product of a few cannot overflow. */
static bool is_moderate(double factor) {
    return fabs(factor) > 1e-60 && fabs(factor) < 1e60;
}

scalar graph_scale(graph *g, scalar x, double factor) {
    if (is_constant(x)) return constant(x.factor * factor);
    if (factor == 0) return constant(0);
    if (is_moderate(x.factor * factor)) return (scalar){x.factor * factor, x.node};
    return binary(g, OP_MULTIPLY, constant(factor), x);
}

scalar graph_add(graph *g, scalar a, scalar b) {
    if (is_constant(a) && is_constant(b)) return constant(a.factor + b.factor);
    if (a.node == b.node) return graph_scale(g, unscaled(a), a.factor + b.factor);
    if (is_exactly(a, 0)) return b;
    if (is_exactly(b, 0)) return a;
    /* softplus(u) - softplus(-u) = u, as in log(p) - log1m(p) for p = inv_logit(u). */
    if (a.factor == -b.factor && is_op(g, a, OP_SOFTPLUS) && is_op(g, b, OP_SOFTPLUS) &&
        same_scalar(operand_of(g, a), negated(operand_of(g, b)))) {
        return graph_scale(g, operand_of(g, a), a.factor);
    }
    return a.node < b.node ? binary(g, OP_SUM, a, b) : binary(g, OP_SUM, b, a);
}

scalar graph_subtract(graph *g, scalar a, scalar b) {
    return graph_add(g, a, negated(b));
}

bool graph_has_row_factor(const graph *g, scalar x, scalar *data, scalar *rest) {
    if (!graph_varies_by_row(g, x) || !(graph_depends(g, x) & ON_INPUT) ||
        !is_op(g, x, OP_MULTIPLY) || !graph_is_row_data(g, operand_of(g, x)))
        return false;
    *data = (scalar){x.factor, operand_of(g, x).node};
    *rest = graph_operands(g, x.node)[1];
    return true;
}

/* Leaves the rest in x, and returns its factor of row data, or else 1. */
static scalar take_row_factor(const graph *g, scalar *x) {
    scalar data = *x;
    if (graph_is_row_data(g, data)) {
        *x = constant(1);
        return data;
    }
    return graph_has_row_factor(g, *x, &data, x) ? data : constant(1);
}

scalar graph_multiply(graph *g, scalar a, scalar b) {
    if (is_constant(a)) return graph_scale(g, b, a.factor);
    if (is_constant(b)) return graph_scale(g, a, b.factor);
    if (rows_are_open(g) && (graph_depends(g, a) | graph_depends(g, b)) & ON_INPUT) {
        scalar data = take_row_factor(g, &a), other = take_row_factor(g, &b);
        if (!is_constant(data) || !is_constant(other)) {
            b = graph_multiply(g, a, b);
            a = graph_multiply(g, data, other);
        }
    }
    scalar product = a.node == b.node ? graph_square(g, unscaled(a))
                                      : binary(g, OP_MULTIPLY, unscaled(a), unscaled(b));
    return graph_scale(g, product, a.factor * b.factor);
}

scalar graph_divide(graph *g, scalar a, scalar b) {
    if (is_constant(b)) {
        return is_constant(a) ? constant(a.factor / b.factor) : graph_scale(g, a, 1 / b.factor);
    }
    if (is_constant(a)) return graph_scale(g, graph_inverse(g, b), a.factor);
    if (graph_is_row_data(g, a) != graph_is_row_data(g, b))
        return graph_multiply(g, a, graph_inverse(g, b));
    return graph_scale(g, binary(g, OP_DIVIDE, unscaled(a), unscaled(b)), a.factor / b.factor);
}

scalar graph_inverse(graph *g, scalar x) {
    if (is_constant(x)) return constant(1 / x.factor);
    scalar data, rest;
    if (graph_has_row_factor(g, x, &data, &rest))
        return graph_multiply(g, graph_inverse(g, data), graph_inverse(g, rest));
    if (is_op(g, x, OP_EXP))
        return graph_scale(g, graph_exp(g, negated(operand_of(g, x))), 1 / x.factor);
    scalar inverse = is_op(g, x, OP_INVERSE) ? operand_of(g, x) : unary(g, OP_INVERSE, unscaled(x));
    return graph_scale(g, inverse, 1 / x.factor);
}

scalar graph_square(graph *g, scalar x) {
    if (is_constant(x)) return constant(x.factor * x.factor);
    scalar data, rest;
    if (graph_has_row_factor(g, x, &data, &rest))
        return graph_multiply(g, graph_square(g, data), graph_square(g, rest));
    if (is_op(g, x, OP_EXP)) {
        return graph_scale(g, graph_exp(g, graph_scale(g, operand_of(g, x), 2)),
                           x.factor * x.factor);
    }
    bool undoes = is_op(g, x, OP_SQRT) && graph_range(g, operand_of(g, x)).low >= 0;
    scalar square = undoes ? operand_of(g, x) : unary(g, OP_SQUARE, unscaled(x));
    return graph_scale(g, square, x.factor * x.factor);
}

scalar graph_sqrt(graph *g, scalar x) {
    return unary(g, OP_SQRT, x);
}

static double evaluate_power(const double *x, double *partials, unsigned wanted) {
    double y = pow(x[0], x[1]);
    if (wanted & 1) partials[0] = x[1] == 0 ? 0 : x[1] * (x[0] ? y / x[0] : pow(0, x[1] - 1));
    if (wanted & 2) partials[1] = y == 0 ? 0 : y * log(x[0]);
    return y;
}

static const primitive power = {2, evaluate_power, .nanoseconds = 20, .shape = PIECEWISE_MONOTONE};

bool graph_is_power(const graph *g, int32_t id) {
    return g->nodes[id].op >= OP_CORE_COUNT && g->primitives[g->nodes[id].op] == &power;
}

/* Whether x is positive and comes from the transform of a bounded real. */
static bool is_transformed_positive(const graph *g, scalar x) {
    if (is_op(g, x, OP_SUM) && g->nodes[x.node].count == 2 && x.factor > 0) {
        const scalar *terms = graph_operands(g, x.node);
        if (!is_constant(terms[0]) || terms[0].factor < 0) return false;
        x = terms[1];
    }
    return x.factor > 0 && (is_op(g, x, OP_EXP) || is_op(g, x, OP_INV_LOGIT));
}

scalar graph_power(graph *g, scalar base, scalar exponent) {
    enum { MOST_MULTIPLIED = 8 };
    double n = exponent.factor;
    if (is_constant(exponent) && !is_constant(base)) {
        if (n == 0) return constant(1);
        if (n == 0.5) return graph_sqrt(g, base);
        if (n == -0.5 || (n < 0 && n >= -MOST_MULTIPLIED && n == floor(n))) {
            return graph_inverse(g, graph_power(g, base, constant(-n)));
        }
        if (n > 0 && n <= MOST_MULTIPLIED && n == floor(n)) {
            scalar even = graph_square(g, graph_power(g, base, constant(floor(n / 2))));
            return (int)n % 2 ? graph_multiply(g, even, base) : even;
        }
    }
    /* exp(y log x) has vector kernels. An integer base keeps pow, so that its powers stay exact. */
    bool positive = is_constant(base) ? base.factor > 0 && base.factor != floor(base.factor)
                                      : is_transformed_positive(g, base);
    if (positive && !(is_constant(base) && is_constant(exponent))) {
        return graph_exp(g, graph_multiply(g, exponent, graph_log(g, base)));
    }
    return graph_apply(g, &power, (scalar[]){base, exponent});
}

scalar graph_abs(graph *g, scalar x) {
    if (!is_constant(x) && graph_range(g, x).low >= 0) return x;
    return graph_scale(g, unary(g, OP_ABS, unscaled(x)), fabs(x.factor));
}

scalar graph_exp(graph *g, scalar x) {
    return unary(g, OP_EXP, x);
}

/* Whether x is 1 - inv_logit(*logit). */
static bool is_complement(const graph *g, scalar x, scalar *logit) {
    if (!is_op(g, x, OP_SUM) || g->nodes[x.node].count != 2) return false;
    const scalar *terms = graph_operands(g, x.node);
    if (!is_exactly(terms[0], 1) || terms[1].factor != -1 || !is_op(g, terms[1], OP_INV_LOGIT)) {
        return false;
    }
    *logit = operand_of(g, terms[1]);
    return true;
}

static bool is_exponential(const graph *g, scalar x) {
    return is_op(g, x, OP_EXP) && x.factor > 0;
}

scalar graph_log(graph *g, scalar x) {
    if (is_constant(x) || x.factor < 0) return unary(g, OP_LOG, x);
    if (x.factor != 1) return graph_add(g, constant(log(x.factor)), graph_log(g, unscaled(x)));
    scalar inner = constant(0), data;
    if (graph_has_row_factor(g, x, &data, &inner) && graph_range(g, data).low > 0)
        return graph_add(g, graph_log(g, data), graph_log(g, inner));
    if (is_complement(g, x, &inner)) return negated(graph_softplus(g, inner));
    if (is_op(g, x, OP_DIVIDE) && is_op(g, operand_of(g, x), OP_INV_LOGIT) &&
        is_complement(g, graph_operands(g, x.node)[1], &inner) &&
        same_scalar(inner, operand_of(g, operand_of(g, x)))) {
        return inner;
    }
    if (is_op(g, x, OP_MULTIPLY) || is_op(g, x, OP_DIVIDE)) {
        /* An exponential may underflow, where its logarithm does not. */
        scalar a = operand_of(g, x), b = graph_operands(g, x.node)[1];
        double sign = is_op(g, x, OP_DIVIDE) ? -1 : 1;
        if (is_exponential(g, a) || is_exponential(g, b)) {
            a = graph_log(g, a);
            return graph_add(g, a, graph_scale(g, graph_log(g, b), sign));
        }
    }
    if (g->nodes[x.node].count == 1) inner = operand_of(g, x);
    switch (g->nodes[x.node].op) {
    case OP_EXP: return inner;
    case OP_SQRT: return graph_scale(g, unary(g, OP_LOG, inner), 0.5);
    case OP_INV_LOGIT: return negated(graph_softplus(g, negated(inner)));
    default: return unary(g, OP_LOG, x);
    }
}

scalar graph_log1p(graph *g, scalar x) {
    if (x.factor == -1 && is_op(g, x, OP_INV_LOGIT)) {
        return negated(graph_softplus(g, operand_of(g, x)));
    }
    if (x.factor == 1 && is_op(g, x, OP_EXP)) return graph_softplus(g, operand_of(g, x));
    return unary(g, OP_LOG1P, x);
}

scalar graph_softplus(graph *g, scalar x) {
    return unary(g, OP_SOFTPLUS, x);
}

scalar graph_inv_logit(graph *g, scalar x) {
    return unary(g, OP_INV_LOGIT, x);
}

scalar graph_log_sum_exp(graph *g, scalar a, scalar b) {
    if (is_exactly(a, -INFINITY)) return b;
    if (is_exactly(b, -INFINITY)) return a;
    return binary(g, OP_LOG_SUM_EXP, a, b);
}

scalar graph_sin(graph *g, scalar x) {
    return unary(g, OP_SIN, x);
}

scalar graph_cos(graph *g, scalar x) {
    return unary(g, OP_COS, x);
}

scalar graph_lgamma(graph *g, scalar x) {
    return unary(g, OP_LGAMMA, x);
}

scalar graph_normal_quantile(graph *g, scalar p) {
    return unary(g, OP_NORMAL_QUANTILE, p);
}

static double evaluate_multiply_or_zero(const double *x, double *partials, unsigned wanted) {
    (void)wanted;
    bool void_term = x[0] == 0 && isinf(x[1]);
    partials[0] = void_term ? 0 : x[1];
    partials[1] = x[0];
    return void_term ? 0 : x[0] * x[1];
}

scalar graph_multiply_or_zero(graph *g, scalar a, scalar b) {
    static const primitive multiply_or_zero = {2, evaluate_multiply_or_zero,
                                               .shape = PIECEWISE_MONOTONE};
    if (is_exactly(a, 0)) return a;
    if (is_constant(a) || (is_constant(b) && isfinite(b.factor))) return graph_multiply(g, a, b);
    if (graph_is_row_data(g, a) && graph_depends(g, b) & ON_INPUT) return graph_multiply(g, a, b);
    /* A logarithm that was simplified to a softplus or an input is never infinite. */
    if (is_op(g, b, OP_SOFTPLUS) || is_op(g, b, OP_INPUT)) return graph_multiply(g, a, b);
    return graph_apply(g, &multiply_or_zero, (scalar[]){a, b});
}

scalar graph_less(graph *g, scalar a, scalar b) {
    return binary(g, OP_LESS, a, b);
}

/* Ranges are single precision, so they decide only comparisons with small integers. */
scalar graph_less_equal(graph *g, scalar a, scalar b) {
    if (is_constant(a) != is_constant(b)) {
        double bound = is_constant(a) ? a.factor : b.factor;
        bool plain = fabs(bound) <= 1024 && bound == floor(bound);
        if (plain && graph_range(g, a).high <= graph_range(g, b).low) return constant(1);
    }
    return binary(g, OP_LESS_EQUAL, a, b);
}

scalar graph_equal(graph *g, scalar a, scalar b) {
    return binary(g, OP_EQUAL, a, b);
}

scalar graph_not(graph *g, scalar condition) {
    return graph_equal(g, condition, constant(0));
}

scalar graph_truth(graph *g, scalar x) {
    operation op = g->nodes[x.node].op;
    if (x.factor == 1 && (op == OP_LESS || op == OP_LESS_EQUAL || op == OP_EQUAL)) return x;
    return graph_not(g, graph_not(g, x));
}

scalar graph_and(graph *g, scalar a, scalar b) {
    return same_scalar(a, b) ? a : graph_multiply(g, a, b);
}

scalar graph_or(graph *g, scalar a, scalar b) {
    return is_constant(b) ? graph_select(g, b, constant(1), a) : graph_select(g, a, constant(1), b);
}

scalar graph_is_positive(graph *g, scalar x) {
    operation op = g->nodes[x.node].op;
    scalar data, rest;
    if (graph_has_row_factor(g, x, &data, &rest) && graph_range(g, data).low >= 0)
        return graph_and(g, graph_is_positive(g, data), graph_is_positive(g, rest));
    bool may_be_zero = op == OP_ONE || op == OP_INPUT || op >= OP_LESS || graph_is_row_data(g, x);
    if (!may_be_zero && graph_range(g, x).low >= 0) return constant(1);
    return graph_less(g, constant(0), x);
}

scalar graph_select(graph *g, scalar condition, scalar yes, scalar no) {
    if (is_constant(condition)) return condition.factor != 0 ? yes : no;
    if (same_scalar(yes, no)) return yes;
    return graph_operation(g, OP_SELECT, (scalar[]){condition, yes, no}, 3);
}

scalar graph_min(graph *g, scalar a, scalar b) {
    return graph_select(g, graph_less(g, b, a), b, a);
}

scalar graph_max(graph *g, scalar a, scalar b) {
    return graph_select(g, graph_less(g, a, b), b, a);
}

/* The inputs are the options and then the index. */
static void pick_forward(const int32_t *sizes, const double *in, double *out, double *work) {
    (void)work;
    double index = in[sizes[0]];
    *out = index >= 0 && index < sizes[0] ? in[(int32_t)index] : NAN;
}

static void pick_reverse(const int32_t *sizes, const double *in, const double *out,
                         double *out_adjoints, double *in_adjoints, double *work) {
    (void)out, (void)work;
    double index = in[sizes[0]];
    if (index >= 0 && index < sizes[0]) in_adjoints[(int32_t)index] += *out_adjoints;
}

scalar graph_pick(graph *g, scalar index, const scalar *options, int32_t count, int64_t stride) {
    static const routine pick = {pick_forward, pick_reverse, .is_lookup = true};
    enum { MOST_SELECTED = 8, MOST_SELECTED_BY_DATA = 32, MOST_PICKED = 255 };
    if (graph_knows(g, index)) {
        double at = graph_value(g, index);
        return at >= 0 && at < count ? options[(int64_t)at * stride] : constant(NAN);
    }
    scalar picked = constant(NAN);
    bool is_by_data = graph_is_row_data(g, index);
    if (is_by_data && rows_load(g, index, options, count, stride, &picked)) return picked;
    if (count <= (is_by_data ? MOST_SELECTED_BY_DATA : MOST_SELECTED)) {
        for (int32_t k = 0; k < count; k++) {
            scalar option = options[k * stride];
            picked =
                k ? graph_select(g, graph_equal(g, index, constant(k)), option, picked) : option;
        }
    } else if (count <= MOST_PICKED) {
        scalar in[MOST_PICKED + 1];
        for (int32_t k = 0; k < count; k++) in[k] = options[k * stride];
        in[count] = index;
        graph_call(g, (routine_call){&pick, {count}, count + 1, 1}, in, &picked);
    } else {
        int32_t half = count / 2;
        scalar low = graph_pick(g, index, options, half, stride);
        scalar rest = graph_subtract(g, index, constant(half));
        scalar high = graph_pick(g, rest, options + half * stride, count - half, stride);
        picked = graph_select(g, graph_less(g, index, constant(half)), low, high);
    }
    return picked;
}

bool graph_require(graph *g, scalar condition) {
    if (graph_knows(g, condition)) {
        if (graph_value(g, condition) != 0) return true;
        if (is_constant(g->guard)) return false;
    }
    scalar check = graph_select(g, condition, constant(0), constant(NAN));
    g->checks = graph_add(g, g->checks, graph_select(g, g->guard, check, constant(0)));
    return true;
}

void graph_sum_add(summation *s, scalar term) {
    if (is_constant(term)) {
        s->constant += term.factor;
        return;
    }
    if (s->count == SUMMATION_TERMS - 1) {
        s->terms[0] = graph_operation(s->g, OP_SUM, s->terms, s->count);
        s->count = 1;
    }
    s->terms[s->count++] = term;
}

scalar graph_sum_total(summation *s) {
    if (s->count == 0) return constant(s->constant);
    if (s->count == 1) return graph_add(s->g, constant(s->constant), s->terms[0]);
    s->terms[s->count] = constant(s->constant);
    return graph_operation(s->g, OP_SUM, s->terms, s->count + (s->constant != 0));
}

scalar graph_sum(graph *g, const scalar *x, int64_t count) {
    summation s;
    graph_sum_start(&s, g);
    for (int64_t k = 0; k < count; k++) graph_sum_add(&s, x[k]);
    return graph_sum_total(&s);
}

scalar graph_dot(graph *g, const scalar *a, int64_t a_stride, const scalar *b, int64_t b_stride,
                 int64_t count) {
    summation s;
    graph_sum_start(&s, g);
    sandbox_count(g->sandbox, count / 2);
    for (int64_t k = 0; k < count; k++) {
        graph_sum_add(&s, graph_multiply(g, a[k * a_stride], b[k * b_stride]));
    }
    return graph_sum_total(&s);
}
