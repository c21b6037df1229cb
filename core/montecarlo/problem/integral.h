/* integral.h: the compiled problem: an integrand, its random variables, and the methods of variance
 * reduction that were asked for. It is read-only once compiled. A `pointer` is the caller's name
 * for the place of an input, and is only copied into faults.
 *
 * A draw has one uniform u for each variable, called its coordinate. The normal score of a
 * coordinate is z = Phi^-1(u), which keeps its precision in both tails. */
#pragma once

#include "core/montecarlo/problem/variate.h"

enum { MOST_VARIABLES = 500, MOST_CONTROLS = 16, MOST_STRATA = 10000, MOST_STRATA_AXES = 13 };

/* The components of a vector that is drawn by acceptance-rejection are consecutive variables, and
 * the last of them has the density. */
typedef struct {
    const char *name, *pointer;
    int components_after;
    variate_source dist; /* with a `density`, the proposal */
    source_text density; /* for acceptance-rejection; else its text is NULL */
    double bound;
    const char *bound_pointer;
    variate_source importance; /* VARIATE_NONE for none */
} variable_source;

typedef struct {
    source_text expression;
    double mean, coefficient; /* the coefficient is NAN if it is to be fitted */
} control_source;

/* How the range of one variable is cut. */
typedef struct {
    const char *variable;
    int count;           /* of equally likely parts, or of `edges` */
    const double *edges; /* rising values of the variable, or NULL */
    const char *variable_pointer, *edges_pointer;
} strata_source;

typedef enum { LEARNS_IF_NEEDED, LEARNS_ALWAYS, LEARNS_NEVER } importance_learning;

/* Borrowed only while compiling. */
typedef struct {
    source_text integrand, conditional; /* the latter's text may be NULL */
    const variable_source *variables;
    int variable_count;
    const control_source *controls;
    int control_count;
    strata_source strata[MOST_STRATA_AXES];
    int strata_axes; /* 0 for no strata */
    bool neyman, antithetic;
    importance_learning learns;
    const datum *data;
    int data_count;
    const char *antithetic_pointer, *data_pointer;
    run *watch; /* may be NULL */
} integral_source;

typedef struct {
    const char *name;
    variate dist, importance;
    const block_formula *density;            /* for acceptance-rejection from `dist`; else NULL */
    int components_before, components_after; /* of its vector */
    double bound;
    const char *pointer, *density_pointer, *bound_pointer; /* set only with a density */
    int coordinate; /* which of a draw's uniforms it, or its proposal, inverts */
} random_variable;

typedef struct {
    int coordinate; /* the uniform that is cut */
    int count;
    int stride;   /* between the numbers of strata that are neighbours along it */
    double *cuts; /* count + 1 of them, from 0 to 1 */
} strata_axis;

/* The strata are the cells of a grid, with the last axis changing fastest. */
typedef struct {
    strata_axis axes[MOST_STRATA_AXES];
    int axis_count;
    int count;          /* 1 for no strata */
    double *cumulative; /* count + 1 sums of their probabilities, from 0 to 1 */
    double *masses;
    bool neyman;
} stratification;

typedef struct {
    block_formula_set formulas;
    /* The variables that are drawn by inversion have the first coordinates. */
    int variable_count, inverted_count;
    random_variable *variables;
    const block_formula *normal_score; /* Phi^-1(u) */
    int *order;                        /* of the variables, each after those that it depends on */

    /* Its results are what is averaged (the conditional mean if there is one, else the integrand),
     * then the controls, then the integrand if it was not first. */
    const block_formula *terms;
    /* NULL, or the same with each variable that has a `log_quantile` passed as its logarithm. */
    const block_formula *terms_of_logs;
    int term_count, integrand_term;
    const char *term_pointers[MOST_CONTROLS + 2];
    bool is_constant; /* what is averaged names no variable */
    int control_count;
    double control_means[MOST_CONTROLS], control_coefficients[MOST_CONTROLS];

    stratification strata;
    bool antithetic, has_user_importance, has_rejection;
    importance_learning learns;
} integral;

integral *integral_compile(const integral_source *source, fault *f);
void integral_free(integral *p); /* accepts NULL */

static inline bool is_drawn_by_rejection(const random_variable *v) {
    return v->density || v->components_after > 0;
}
/* A saved draw has the variables, the integrand, and the draw's weight in the estimate. */
static inline int saved_columns(const integral *p) {
    return p->variable_count + 2;
}
/* The distribution that a variable is drawn from, before any learned proposal. */
static inline const variate *integral_sampling_dist(const random_variable *v) {
    return v->importance.kind != VARIATE_NONE ? &v->importance : &v->dist;
}
/* The index of a variable; or -1, with a fault that suggests a name. */
int integral_find_variable(const variable_source *variables, int count, const char *name,
                           const char *pointer, fault *f);
