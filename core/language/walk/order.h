/* order.h: the chance that independent draws from some laws come out in rising order, which is
 * what the priors of an `ordered` vector must be divided by. */
#pragma once

#include "core/language/library/library.h"

/* The law of one number, as a `~` states it, cut to a range. Unused parameters are 0. */
typedef struct {
    const distribution *family;
    scalar parameters[MAX_ARITY], low, high;
} stated_law;

/* Of the family, over the range. */
static inline scalar stated_law_log_mass(graph *g, const stated_law *law) {
    return distribution_log_mass(law->family, g, law->low, law->high, law->parameters);
}

bool stated_law_is_fixed(const stated_law *law);

/* Earlier answers, since an interpreter asks again at every point. Start from {0}. */
enum { ORDER_MEMORY = 64 };
typedef struct {
    uint64_t questions[ORDER_MEMORY];
    double answers[ORDER_MEMORY];
} order_memory;

/* The log of that chance: exact for laws that are all alike, and else good to about 1e-4. NAN if
 * they differ and some are not fixed. The families have both tails. */
double order_log_chance(graph *g, const stated_law *laws, int64_t count, order_memory *known,
                        scratch *memory);
