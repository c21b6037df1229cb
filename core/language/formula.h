/* formula.h: scalar expressions over named inputs, with no density and no gradient: observables of
 * a discrete target, integrands and quantile functions. `/` is real division. _rng functions are
 * refused; NAME_qf(p, ...) turns a uniform input into a draw.
 *
 * A compiled formula is read-only. Each thread needs its own formula_evaluator. If any expression
 * is rejected at a point (an argument outside its domain, an index out of range), every result
 * there is NAN. */
#pragma once

#include "core/base/fault.h"
#include "core/base/run.h"
#include "core/language/data.h"

typedef struct {
    const char *name;
    int32_t size;     /* 0 for a scalar; else a vector, indexed from 1 */
    bool integer;     /* it can be used as an index or a count */
    bool probability; /* it is known to be in [0, 1], so that is not checked */
    bool logarithm;   /* it is positive, and is passed as its logarithm */
} formula_input;

/* Borrowed only while compiling. */
typedef struct {
    const formula_input *inputs;
    int input_count;
    const datum *data;
    int data_count;
    const char *data_pointer;
    /* Later expressions can use a named one, which shadows an input of the same name. */
    const source_text *expressions;
    int expression_count;
    run *watch; /* can cancel the compilation; may be NULL */
} formula_source;

typedef struct formula formula;

formula *formula_compile(const formula_source *source, fault *f);
/* The estimated time for one point. It comes from operation counts, so it is reproducible. */
double formula_seconds(const formula *m);
size_t formula_bytes(const formula *m); /* an estimate, including the compiler's peak */
void formula_free(formula *m);          /* accepts NULL */

enum { FORMULA_BLOCK = 256 };

typedef struct formula_evaluator formula_evaluator;

formula_evaluator *formula_evaluator_new(const formula *m); /* NULL when out of memory */
void formula_evaluator_free(formula_evaluator *c);          /* accepts NULL */

/* Evaluates one point. `inputs` has each input's elements in turn; each expression has one
 * result. */
void formula_evaluate(formula_evaluator *c, const double *inputs, double *results);
/* Evaluates FORMULA_BLOCK points with vector instructions. Input element i of point k is inputs[i *
 * FORMULA_BLOCK + k], and the results are laid out likewise. False when out of memory. */
bool formula_evaluate_block(formula_evaluator *c, const double *inputs, double *results);
/* Raises a fault with the position and cause of a NAN at this point. Always returns false. */
bool formula_explain(formula_evaluator *c, const double *inputs, fault *f);
