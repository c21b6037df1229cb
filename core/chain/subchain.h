/* subchain.h: a chain watched on some of its states until it leaves them. Q is its matrix there. */
#pragma once

#include "core/chain/analysis.h"
#include "core/chain/dense.h"

/* A class, or all transient states. */
typedef struct {
    analysis *analysis;
    state_set members;
    const int32_t *place; /* of each member among them */
    int32_t class;        /* or -1 */
} subchain;

subchain subchain_of_class(analysis *a, int32_t class);
/* Its `place` is in scratch space, and NULL if that failed. */
subchain subchain_of_transients(analysis *a);

/* A state's place among the members, or -1. */
static inline int32_t subchain_place(const subchain *s, int32_t state) {
    const chain_classes *c = &s->analysis->answer.classes;
    bool inside = s->class < 0 ? chain_law_of(c, state) < 0 : c->class_of[state] == s->class;
    return inside ? s->place[state] : -1;
}

double subchain_moves(const subchain *s);
/* Whether elimination is the first thing to try; otherwise it is the last. */
bool subchain_is_dense(const subchain *s);
/* Factors I - Q by elimination, in `memory`. The member at `stop`, unless that is -1, leaves at
 * once. `sides` is how many right-hand sides the cost should allow for. */
outcome subchain_factor(const subchain *s, int32_t stop, double sides, arena *memory, block *out);

/* How far a class is from detailed balance: the largest relative miss of a pair of flows, for the
 * weights that balance a tree of its moves. It stops looking above BALANCE_TOLERANCE. Otherwise
 * `law`, by place, has those weights, scaled to sum to 1. */
static const double BALANCE_TOLERANCE = 1e-9;
double subchain_imbalance(const subchain *s, arena *memory, double *law);
