/* problem.h: a constrained problem over integers, which files and expressions both lead to.
 *
 *   minimise  row 0   subject to   lower[i] <= row i <= upper[i]   for i >= 1,
 *   row i = constant + linear terms + products of factors + an opaque term.
 *
 * A state is a double for each variable. A finished problem is read-only, and threads share it. To
 * maximise, negate the objective. Names stay with the caller. */
#pragma once

#include "core/base/arena.h"
#include "core/base/run.h"

#include <stdint.h>

enum { CONSTRAINED_OBJECTIVE = 0 }; /* its row */

/* A variable with its coefficient, or a row with its value. */
typedef struct {
    int32_t index;
    double value;
} constrained_entry;

/* A factor of a product: x, or 1 - x if it is complemented, which only a binary x may be. */
typedef int32_t constrained_factor;

static inline constrained_factor constrained_factor_of(int32_t variable, bool complemented) {
    return 2 * variable + complemented;
}
static inline double constrained_factor_value(constrained_factor factor, const double *state) {
    return factor & 1 ? 1 - state[factor >> 1] : state[factor >> 1];
}

typedef struct {
    double coefficient;
    int32_t first, degree; /* in `factors`, where they increase; the degree is at least 2 */
} constrained_product;

/* The terms that are not polynomial, at most one for each row. An implementation embeds this as its
 * first member. A value that is not finite makes a state infeasible. */
typedef struct constrained_opaque constrained_opaque;
struct constrained_opaque {
    int32_t row_count;
    const int32_t *rows;    /* the rows that have such a term */
    double work;            /* roughly the nanoseconds of a typical `propose` */
    size_t evaluator_bytes; /* for estimates */
    /* One thread's evaluator. The caller checks `memory` afterwards. Once the run has ended, a slow
     * term may be NaN. `r` may be NULL. */
    void *(*new_evaluator)(const constrained_opaque *o, run *r, arena *memory);
    /* Moves to `state`, and writes row i's term to terms[i], for each of `rows`. What `propose`
     * gives afterwards must not depend on any earlier call. */
    void (*evaluate)(void *evaluator, const double *state, double *terms);
    /* `state` differs from the evaluator's in the `count` variables listed. Writes the row and new
     * value of each term that may have changed, and returns how many. `settle` must follow. */
    int32_t (*propose)(void *evaluator, const double *state, const int32_t *changed, int32_t count,
                       constrained_entry *terms);
    /* Moves to the proposed state, or stays. */
    void (*settle)(void *evaluator, bool accept);
    void (*destroy)(constrained_opaque *o); /* may be NULL */
};

typedef struct {
    double lower, upper; /* either may be infinite */
    double constant;
    double tolerance; /* how far past a limit rounding may take a value that satisfies it */
    bool integral;    /* it has no opaque term, and its terms take only whole values */
    bool is_opaque;   /* it has an opaque term */
} constrained_row;

typedef struct {
    int32_t variable_count, row_count; /* the objective is one of the rows */
    /* Whole numbers or infinite, except that a fixed variable may have any value. */
    double *lower, *upper;
    constrained_row *rows;
    /* Row i has linear[linear_start[i] .. linear_start[i + 1]), with each variable at most once and
     * no zero. Its products are listed in the same way. */
    int32_t *linear_start, *product_start;
    constrained_entry *linear;
    constrained_product *products;
    constrained_factor *factors;
    int32_t factor_count;
    constrained_opaque *opaque; /* or NULL */
    arena memory;
} constrained_problem;

/* Building. A failed allocation is remembered and reported by constrained_finish, so no call before
 * it needs a check, and each accepts the NULL of a failed constrained_builder_new. Terms may come
 * in any order, and repeated ones add up. Coefficients must be finite. */
typedef struct constrained_builder constrained_builder;

constrained_builder *constrained_builder_new(void);
/* Returns its index; they count from 0. The bounds are rounded inwards unless they are equal, and
 * may be infinite. */
int32_t constrained_add_variable(constrained_builder *b, double lower, double upper);
void constrained_set_bounds(constrained_builder *b, int32_t variable, double lower, double upper);
/* Returns its index; they count from 1. */
int32_t constrained_add_row(constrained_builder *b, double lower, double upper);
void constrained_set_limits(constrained_builder *b, int32_t row, double lower, double upper);
void constrained_add_constant(constrained_builder *b, int32_t row, double value);
void constrained_add_linear(constrained_builder *b, int32_t row, int32_t variable,
                            double coefficient);
/* Of any degree from 0. A factor may be repeated. */
void constrained_add_product(constrained_builder *b, int32_t row, const constrained_factor *factors,
                             int32_t degree, double coefficient);
/* The clause holds if any of the literals, which are factors, is 1. Otherwise it adds `weight` to
 * the objective. With a weight of INFINITY it must hold: it is then a new row, which is returned.
 */
int32_t constrained_add_clause(constrained_builder *b, const constrained_factor *literals,
                               int32_t count, double weight);
/* The builder, and then the problem, owns it, even if either fails. */
void constrained_set_opaque(constrained_builder *b, constrained_opaque *opaque);
/* Frees the builder. NULL when out of memory or too large, or if a variable can take no value. */
constrained_problem *constrained_finish(constrained_builder *b, fault *f);
void constrained_builder_free(constrained_builder *b); /* to give up; accepts NULL */
void constrained_problem_free(constrained_problem *p); /* accepts NULL */

/* Evaluating afresh. */

/* A row's value, without its opaque term. */
double constrained_row_value(const constrained_problem *p, int32_t row, const double *state);
/* Writes every row's value, and returns how many rows are broken. `evaluator` is one of
 * p->opaque's, which moves to the state, or NULL if the problem has no opaque terms. */
int32_t constrained_evaluate(const constrained_problem *p, void *evaluator, const double *state,
                             double *values);

static inline bool constrained_row_holds(const constrained_row *row, double value) {
    return __builtin_isfinite(value) && value >= row->lower - row->tolerance &&
           value <= row->upper + row->tolerance;
}

static inline bool constrained_is_binary(const constrained_problem *p, int32_t variable) {
    return p->lower[variable] == 0 && p->upper[variable] == 1;
}
