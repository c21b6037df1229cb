/* span.h: the annealing kernel. Vectors test a span of variables against their thresholds, and only
 * those that pass are looked at singly: tested again, since a neighbour may have flipped, and
 * flipped. One that a flip in the same span sets free has to wait for the next sweep, which bends
 * the law a little; so this is for minimising only. */
#pragma once

#include "core/spin/chain.h"

enum { SPAN_LENGTH = 512, SPAN_OVERRUN = 16 };

typedef struct {
    /* Visits `count` variables from `first` on, at most SPAN_LENGTH, and returns how many it
     * flipped. The chain must keep fields. It reads up to SPAN_OVERRUN thresholds too many. */
    int32_t (*anneal)(chain *c, int32_t first, int32_t count, double temperature,
                      const float *thresholds);
    /* Lists the variables in which the chain differs from `other`, and returns how many. The list
     * needs room for the model's `padded` and SPAN_OVERRUN more. */
    int32_t (*differences)(const chain *c, const int8_t *other, int32_t *list);
} span_calls;

SIMD_DECLARE(const span_calls, spin_spans);
