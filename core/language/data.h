/* data.h: what a user hands to a program or a formula, free of any file format. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MAX_RANK = 8 };

/* The sizes of nested lists, outermost first: a matrix is rows, then columns. Rank 0 is a number.
 * Everywhere in the language, elements lie with the last index running fastest, as in JSON. */
typedef struct {
    int rank;
    int32_t dims[MAX_RANK];
} shape;

static inline int64_t shape_count(const shape *s) {
    int64_t count = 1;
    for (int axis = 0; axis < s->rank; axis++) count *= s->dims[axis];
    return count;
}

typedef struct {
    const char *name;
    shape shape; /* an empty list, of rank 1, fits any declaration that has no elements */
    const double *values;
    /* NULL, or why this is no array of numbers, as in "has rows of different lengths". It is an
     * error only if the datum is used. */
    const char *flaw;
} datum;

/* Text in the language. Faults in it get `pointer`, with the line and column. */
typedef struct {
    const char *name; /* of the value, where it has one */
    const char *text;
    const char *pointer; /* such as "/target/program"; may be NULL */
} source_text;
