/* range.h: interval arithmetic, by which most checks of a domain are settled while compiling. */
#pragma once

#include "core/language/graph/graph.h"

static inline interval range_scaled(interval r, double factor) {
    float a = (float)(r.low * factor), b = (float)(r.high * factor);
    return factor >= 0 ? (interval){a, b} : (interval){b, a};
}

/* The range of an operation, from those of its operands. An end of NAN means nothing is known. */
interval range_of(const graph *g, operation op, const scalar *x, int32_t count);
