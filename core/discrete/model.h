/* model.h: an expression over integers and permutations, with its constraints, compiled to a tape.
 *
 * Row 0 is the energy. Each element of a constraint is a further row: the left side minus the
 * right, or the right minus the left for >=, so that a row holds when it is at most 0, or exactly
 * 0. A state that the language rejects, say for an index out of range, has an energy of NAN.
 *
 * An expression that cannot be traced, such as one with a `while` on a variable, is a single call
 * in the tape, which the interpreter runs. A model is read-only, and threads share it. */
#pragma once

#include "core/discrete/tape.h"
#include "core/language/program.h"

/* Minus this is the value of an inequality's row whose limit is infinite, so that it is finite. */
static const double DISCRETE_NO_LIMIT = 1e300;

typedef struct {
    const char *name;
    shape shape;
    int32_t first_row;
} discrete_constraint;

typedef struct {
    bool is_equality;
    double tolerance; /* for rounding */
} discrete_row;

typedef struct discrete_model {
    struct discrete_source *source; /* the checked text and its data */
    /* Only its variables, their ranges and its lengths are filled in. The outputs are the state and
     * then the observables. */
    program_facts facts;
    const bool *is_permutation; /* by variable */
    int variable_count, permutation_count, constraint_count;
    discrete_constraint *constraints;
    int32_t row_count;
    discrete_row *rows;
    interval energy_range; /* where it is not NAN */
    tape *tape;            /* not indexed until the model is given to a solver */
    scratch tape_memory;
    fault bad_index; /* an index that is out of range at some state; FAULT_NONE if none was met */
    size_t bytes;    /* an estimate, including the compiler's peak */
} discrete_model;

/* `source` is a bare expression whose variables are all integers. Each constraint needs a name. */
discrete_model *discrete_model_compile(const program_source *source, const source_text *constraints,
                                       int constraint_count, fault *f);
void discrete_model_free(discrete_model *m); /* accepts NULL */
/* Runs a task that allocates in `tape_memory`, and may throw. */
bool discrete_model_try(discrete_model *m, run *watch, void (*task)(void *context), void *context,
                        fault *f);

/* By how much a row's value misses its limit: 0 if it holds, and 1 if it is not finite. */
static inline double discrete_violation(const discrete_row *row, double value) {
    double excess = row->is_equality ? fabs(value) : value;
    return !isfinite(value) ? 1 : excess > row->tolerance ? excess : 0;
}

/* Replaces each NAN of a state by a uniform draw. A permutation must be all NAN or have none. */
void discrete_complete_state(const discrete_model *m, rng *r, double *state);

/* The routine of a call that stands for an expression. Its first size is the expression's `part`.
 */
extern const routine discrete_interpreted;

/* These evaluate the model as it was given, by the interpreter. If it rejects the state, the values
 * are NAN. */

/* Writes the rows of the parts from `first` to `last`. Part 0 is the energy, and part k is
 * constraint k - 1. The end of the run, which may be NULL, interrupts it. */
void discrete_interpret(const discrete_model *m, int first, int last, const double *state,
                        double *rows, run *r);
void discrete_observe(const discrete_model *m, const double *state, double energy,
                      double *observables);
