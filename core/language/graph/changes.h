/* changes.h: how two sums change when one input of their graph does, at the cost of only the nodes
 * that depend on that input. */
#pragma once

#include "core/base/arena.h"
#include "core/language/graph/graph.h"

enum { CHANGE_SUMS = 2 };

/* Read-only, and shared. */
typedef struct {
    graph graph;
    int32_t *first_user, *users;    /* of each node; the sums themselves are left out */
    double (*weights)[CHANGE_SUMS]; /* of each node in the sums */
} change_plan;

/* plan->graph and `sums` are as optimize_tidy leaves them. */
void change_plan_finish(change_plan *plan, const scalar *sums, scratch *kept);

/* One thread's. */
typedef struct {
    const change_plan *plan;
    double *values, *saved, *work;
    bool *reached;
    int32_t *cone, cone_size; /* an input and, in order, all that depends on it */
} changer;

/* Check `memory` for failure before using it. */
changer changer_new(const change_plan *plan, arena *memory);
void changer_begin(changer *c, const double *inputs, int32_t count);
/* How many nodes depend on the input. */
int32_t changer_reach(changer *c, int32_t input);
/* Gives the rise of each sum, and takes the change back unless it is to be kept. */
void changer_set(changer *c, int32_t input, double value, bool keep, double rises[CHANGE_SUMS]);
