/* variate.h: the distribution of one variable, drawn by inversion: x = F^-1(u). It is a named
 * distribution, a user's inverse CDF, or a table. Its parameters may be other variables. */
#pragma once

#include "core/montecarlo/problem/named_distribution.h"
#include "core/montecarlo/problem/quantile_grid.h"
#include "core/montecarlo/problem/value_table.h"

typedef enum { VARIATE_NONE, VARIATE_NAMED, VARIATE_INVERSE, VARIATE_TABLE } variate_kind;

typedef struct {
    variate_kind kind;
    const char *pointer; /* to the text, or to the table's object */
    const char *text;
    const double *values, *weights; /* `weights` may be NULL */
    int32_t value_count;
} variate_source;

typedef struct {
    variate_kind kind;
    bool integer;
    /* The two commonest distributions, with fixed parameters, bypass their formula. */
    enum { SHORTCUT_NONE, SHORTCUT_UNIT_UNIFORM, SHORTCUT_EXPONENTIAL } shortcut;
    double mean;              /* for SHORTCUT_EXPONENTIAL */
    named_distribution named; /* only while compiling */
    value_table table;
    /* Each is NULL if the distribution has or needs none. */
    const block_formula *quantile, *log_density, *log_tail, *from_score;
    const block_formula *log_quantile; /* if draws may be too small or large for a double */
    const quantile_grid *grid;         /* replaces a slow `quantile`; or NULL */
} variate;

/* The nearest that a uniform comes to 0 and to 1. */
#define LEAST_UNIFORM 1e-300
#define MOST_UNIFORM (1 - 0x1p-53)

static inline double clamp_uniform(double uniform) {
    uniform = uniform < MOST_UNIFORM ? uniform : MOST_UNIFORM;
    return uniform > LEAST_UNIFORM ? uniform : LEAST_UNIFORM;
}

/* The first pass. It finds whether the variable is an integer, which formulas that use it need. */
bool variate_read(variate *v, const variate_source *source, arena *memory, fault *f);

/* The second pass. Before it, `grid` may be set to that of a variate with the same text. */
bool variate_compile(variate *v, const variate_source *source, bool with_density,
                     block_formula_set *set, fault *f);

static inline bool variate_is_discrete(const variate *v) {
    return v->integer || v->kind == VARIATE_TABLE;
}
static inline bool variate_is_fixed(const variate *v) {
    return !v->quantile || v->quantile->read_count == 0;
}

/* Whether nearby scores still give distinct values. The limits are just inside the scores of
 * LEAST_UNIFORM and, without a tail formula, MOST_UNIFORM. */
static inline bool variate_resolves(const variate *v, double score) {
    return score > -36 && score < (v->log_tail || v->from_score ? 36 : 7.9);
}

/* Each of these reads one row and writes another. */
void variate_quantile(const variate *v, block_workspace *space, const double *uniforms,
                      double *out);
/* F^-1(Phi(score)); for a table, in its ranked order. Overwrites `uniforms`. */
void variate_from_scores(const variate *v, block_workspace *space, const double *scores,
                         double *uniforms, double *out);
/* Needs `with_density`. -INFINITY outside the support. */
void variate_log_density(const variate *v, block_workspace *space, const double *values,
                         double *out);
/* Says why this uniform gave no finite number in this lane. Always returns false. */
bool variate_explain(const variate *v, block_workspace *space, double uniform, int lane, fault *f);

/* Phi(score), clamped to [LEAST_UNIFORM, MOST_UNIFORM]. */
double variate_uniform_of_score(double score);
