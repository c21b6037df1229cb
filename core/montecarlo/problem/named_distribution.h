/* named_distribution.h: parses a distribution as users write it, such as "normal(m, 2)", and
 * compiles its quantile function, density and tail as calls to the model language's library. */
#pragma once

#include "core/montecarlo/problem/block_formula.h"

typedef struct {
    const char *name;
    bool discrete, has_arguments;
    bool has_long_tail; /* it is unbounded above, and NAMED_LOG_TAIL gives its far quantiles */
    const char *text, *pointer;
    /* Offsets in the text: after the "(", of the first comma, and of the ")". */
    size_t start, comma, end;
} named_distribution;

/* Borrows the text and the pointer. */
bool named_distribution_parse(named_distribution *dist, const char *text, const char *pointer,
                              fault *f);

typedef enum {
    NAMED_QUANTILE,     /* of a uniform */
    NAMED_LOG_QUANTILE, /* its logarithm */
    NAMED_LOG_DENSITY,  /* of a value */
    NAMED_LOG_TAIL,     /* the log of the probability above a value */
    NAMED_FROM_SCORE,   /* the quantile at a standard normal score */
} named_form;

/* Whether it has NAMED_FROM_SCORE, which stays precise in the far upper tail. */
bool named_distribution_takes_scores(const named_distribution *dist);
/* Whether it is positive, and with a small shape has mass beyond the range of a double. */
bool named_distribution_may_underflow(const named_distribution *dist);
/* The formula's own row is the function's argument. */
const block_formula *named_distribution_compile(const named_distribution *dist, named_form wanted,
                                                block_formula_set *set, fault *f);
/* Maps a fault in such a formula to its place in the user's text. Always returns false. */
bool named_distribution_place_fault(fault *f);
