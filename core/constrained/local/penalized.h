/* penalized.h: a state under the energy
 *
 *   objective + sum over rows of weight * (how far the row is past a limit),
 *
 * with a move that is built one change at a time, evaluated exactly, and then kept or undone. */
#pragma once

#include "core/constrained/columns.h"
#include "core/constrained/saved.h"

enum { PENALIZED_MOST_CHANGES = 16 }; /* in a move */

/* A row is too low or too high. The same index says that a change lowers or raises it. */
enum { LOW, HIGH };

typedef struct {
    double value, lower, upper; /* the limits include the tolerance */
    double weight[2], penalty;
    double old_value, old_penalty; /* from before the move; old_penalty is -1 if it is untouched */
} penalized_row;

typedef struct {
    int32_t product, entry; /* `entry` is the row's place in `entries`, or -1 for the objective */
} product_use;

typedef struct {
    const constrained_problem *problem;
    double *state;
    penalized_row *rows;
    /* By variable: its rows, with a coefficient of 0 where it is only in products. */
    int32_t *start;
    constrained_entry *entries;
    /* The objective's terms of degree 1 and 2. A step d changes them by d (field + d square). */
    double *field, *square;
    int32_t *pair_start;
    constrained_entry *pairs;
    /* By variable: the other products that it is in. */
    int32_t *use_start;
    product_use *uses;
    /* If those are all in the objective and of binaries, as clauses are: their derivative by each
     * variable, before the move. Otherwise NULL. */
    double *slope;
    void *evaluator;
    double *opaque; /* each row's opaque term */
    struct {
        double objective;
        int32_t broken, undefined; /* rows, and opaque terms that are not finite */
    } at;
    /* The move. */
    double delta, objective_delta, work;
    int32_t change_count, touched_count, term_count,
        undefined_delta; /* term_count: -1 if not evaluated */
    int32_t changed[PENALIZED_MOST_CHANGES];
    double steps[PENALIZED_MOST_CHANGES];
    int32_t *touched;
    constrained_entry *terms, *row_changes;
} penalized_state;

/* Borrows `state`. Rows that are `left_out` must always hold. Check the memory, and then call
 * penalized_recount. */
void penalized_init(penalized_state *s, const constrained_columns *columns, double *state,
                    const bool *left_out, run *r, saved_memory *memory);
/* Computes everything afresh, which ends any drift. */
void penalized_recount(penalized_state *s);

static inline double penalized_row_penalty(const penalized_row *row, double value) {
    return greater(0, greater(row->weight[HIGH] * (value - row->upper),
                              row->weight[LOW] * (row->lower - value)));
}

/* What penalized_change would add to `delta`. `*penalty` gets the rows' part of it. */
double penalized_delta(penalized_state *s, int32_t j, double step, double *penalty);
/* Variable j must not be in the move yet. */
void penalized_change(penalized_state *s, int32_t j, double step);
/* Adds the opaque terms to `delta`, once the move is complete. */
void penalized_evaluate_opaque(penalized_state *s);
void penalized_accept(penalized_state *s);
void penalized_reject(penalized_state *s);

static inline bool penalized_has_changed(const penalized_state *s, int32_t variable) {
    bool found = false;
    for (int32_t k = 0; k < s->change_count; k++) found |= s->changed[k] == variable;
    return found;
}
