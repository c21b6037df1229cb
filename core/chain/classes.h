/* classes.h: what follows from which moves a chain has: its communication classes, which of them
 * are recurrent, and their periods. Takes time in proportion to the number of moves. */
#pragma once

#include "core/base/arena.h"
#include "core/chain/matrix.h"

typedef struct {
    int32_t count;
    const int32_t *states; /* in rising order */
} state_set;

typedef struct {
    state_set members;
    int32_t period; /* 0 for a state that never returns */
    int32_t law;    /* its place among the recurrent classes; -1 if it is transient */
} chain_class;

typedef struct {
    int32_t count, recurrent_count;
    chain_class *classes; /* by their first states */
    int32_t *class_of;
    int32_t *place; /* of each state among the members of its class */
    state_set transient;
} chain_classes;

/* False when out of memory or when the run has ended. The result lives in `memory`. */
bool chain_classes_find(const chain_matrix *m, run *r, arena *memory, chain_classes *out);

/* As chain_class has it. */
static inline int32_t chain_law_of(const chain_classes *c, int32_t state) {
    return c->classes[c->class_of[state]].law;
}
