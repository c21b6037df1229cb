/* figure.h: the quantities that an analysis reports, and why one may be missing. */
#pragma once

#include <stddef.h>

/* The most numbers in one figure. */
enum { FIGURE_MOST_NUMBERS = 5000000 };

typedef enum {
    OUTCOME_PENDING,
    OUTCOME_FOUND,
    OUTCOME_UNWANTED,
    /* It does not exist. */
    OUTCOME_PERIODIC,
    OUTCOME_SEVERAL_LAWS,
    OUTCOME_REDUCIBLE,
    OUTCOME_ONE_STATE,
    /* It exists. */
    OUTCOME_TOO_COSTLY,
    OUTCOME_TOO_LARGE,
    OUTCOME_IMPRECISE, /* it is beyond the range or the digits of a double */
    /* The run ended, or the analysis broke off with a fault. */
    OUTCOME_STOPPED,
    OUTCOME_COUNT,
} outcome;

/* Matrices are by rows, and have INFINITY where they are infinite. */
typedef enum {
    FIGURE_REVERSIBLE,   /* 1 or 0 */
    FIGURE_CLASS_SHARES, /* of each of the matrix's states, in the law of its class */
    FIGURE_STATIONARY,   /* [recurrent class][state] */
    FIGURE_MEAN_RETURN_TIME,
    FIGURE_ABSORPTION, /* [state][recurrent class] */
    FIGURE_ABSORPTION_STEPS,
    FIGURE_DISTRIBUTION,
    FIGURE_N_STEP,
    FIGURE_POTENTIAL,
    FIGURE_HITTING_TIMES,
    FIGURE_MATRIX,      /* on the matrix's states */
    FIGURE_EIGENVALUES, /* [eigenvalue][real, imaginary] */
    FIGURE_SPECTRAL_GAP,
    FIGURE_RELAXATION_TIME,
    FIGURE_MIXING_TIME,
    FIGURE_TV_CURVE, /* [point][step, distance] */
    FIGURE_CONDUCTANCE,
    FIGURE_COVER_TIME,
    FIGURE_COUNT,
} figure_name;

/* The numbers of two figures. The states of a set take one each. */
enum { CONDUCTANCE_VALUE, CONDUCTANCE_IS_EXACT, CONDUCTANCE_SET };
enum { COVER_MEAN, COVER_STANDARD_ERROR, COVER_START, COVER_IS_EXACT, COVER_NUMBERS };

typedef struct {
    outcome outcome;
    size_t count;
    double *values; /* to be read only if it was found */
} figure;
