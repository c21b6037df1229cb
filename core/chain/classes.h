/* classes.h: a chain's communicating classes, which of them are recurrent, and their periods, in
 * time linear in the number of transitions.
 *
 * The classes are the strongly connected components, by Tarjan's depth-first search (1972). The
 * period of a class is the gcd of depth(i) + 1 - depth(j) over its transitions i -> j, with the
 * depths of the search tree. */
#pragma once

#include "core/base/arena.h"
#include "core/chain/matrix.h"

typedef struct {
    int32_t count;
    const int32_t *states; /* in increasing order */
} state_set;

typedef struct {
    state_set members;
    int32_t rank;            /* from 0, and greater than that of any class it leads to */
    int32_t period;          /* 0 for a state that never returns */
    int32_t recurrent_index; /* among the recurrent classes; -1 if it is transient */
} chain_class;

typedef struct {
    int32_t count, recurrent_count;
    chain_class *classes; /* in order of their first states */
    int32_t *class_of;
    int32_t *place; /* each state's index within its class */
    state_set transient;
} chain_classes;

/* False when out of memory or when the run has ended. The result lives in `memory`. */
bool chain_classes_find(const chain_matrix *m, run *r, arena *memory, chain_classes *out);

/* The recurrent_index of the state's class. */
static inline int32_t chain_recurrent_index(const chain_classes *c, int32_t state) {
    return c->classes[c->class_of[state]].recurrent_index;
}
