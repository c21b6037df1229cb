#include "core/language/graph/range.h"

#include <math.h>

static const interval ANY = {-INFINITY, INFINITY}, NONNEGATIVE = {0, INFINITY}, UNIT = {0, 1};

static interval operand_range(const graph *g, scalar x) {
    return range_scaled(g->nodes[x.node].range, x.factor);
}

static interval product_range(interval a, interval b) {
    if (!(a.low >= 0 && b.low >= 0)) return ANY;
    return a.high <= 1 && b.high <= 1 ? UNIT : NONNEGATIVE;
}

interval range_of(const graph *g, operation op, const scalar *x, int32_t count) {
    interval a = operand_range(g, x[0]);
    switch (op) {
    case OP_SUM:
        for (int32_t k = 1; k < count && (a.low > -INFINITY || a.high < INFINITY); k++) {
            interval b = operand_range(g, x[k]);
            a = (interval){a.low + b.low, a.high + b.high};
        }
        return a;
    case OP_MULTIPLY: return product_range(a, operand_range(g, x[1]));
    case OP_DIVIDE: return a.low >= 0 && operand_range(g, x[1]).low >= 0 ? NONNEGATIVE : ANY;
    case OP_INVERSE:
    case OP_LOG1P: return a.low >= 0 ? NONNEGATIVE : ANY;
    case OP_SQUARE:
    case OP_ABS: return a.low >= -1 && a.high <= 1 ? UNIT : NONNEGATIVE;
    /* A root of what may be negative keeps its checks, which then catch the NAN. */
    case OP_SQRT: return !(a.low >= 0) ? ANY : a.high <= 1 ? UNIT : NONNEGATIVE;
    case OP_EXP: return a.high <= 0 ? UNIT : NONNEGATIVE;
    case OP_LOG:
        return a.low >= 1                  ? NONNEGATIVE
               : a.low >= 0 && a.high <= 1 ? (interval){-INFINITY, 0}
                                           : ANY;
    case OP_SOFTPLUS: return NONNEGATIVE;
    case OP_INV_LOGIT:
    case OP_LESS:
    case OP_LESS_EQUAL:
    case OP_EQUAL: return UNIT;
    case OP_SELECT: {
        interval b = operand_range(g, x[1]), c = operand_range(g, x[2]);
        if (isnan(b.low + c.low) || isnan(b.high + c.high)) return ANY;
        return (interval){fminf(b.low, c.low), fmaxf(b.high, c.high)};
    }
    default: return ANY;
    }
}
