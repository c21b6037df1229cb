/* program.h: compiles a Stan program or a bare expression, with its data, and evaluates its log
 * density and gradient. docs/internals.md describes the compiler.
 *
 * A compiled program is read-only, and any number of threads can share it. Each needs its own
 * evaluator. Evaluation never fails outright. Where Stan would reject (a `reject`, an argument or
 * variable outside its domain, an index out of range, too many steps), the log density is NAN, and
 * evaluator_explain says why.
 *
 *     point     what samplers move: `dimension` unconstrained reals, then `integer_count` integer
 *               parameters as doubles
 *     state     what users see: every parameter, constrained, in the order of declaration
 *     outputs   the state, then the transformed parameters, generated quantities and observables */
#pragma once

#include "core/base/arena.h"
#include "core/base/fault.h"
#include "core/base/print_log.h"
#include "core/base/rng.h"
#include "core/base/run.h"
#include "core/language/data.h"
#include "core/language/graph/interval.h"
#include "core/language/graph/roughness.h"

typedef struct {
    const char *name;
    double lower, upper; /* -INFINITY and INFINITY for none; an integer needs both */
    int32_t size;        /* 0 for a scalar; else a vector, or an array of integers */
    bool integer;
    int32_t columns;  /* above 0 for a matrix, or a table of integers, with `size` rows */
    bool permutation; /* a program takes it for a plain array of integers */
} expression_variable;

typedef enum { SOURCE_STAN, SOURCE_LOG_DENSITY, SOURCE_ENERGY } source_kind;

/* Borrowed only while compiling. */
typedef struct {
    source_kind kind;
    source_text text;
    const expression_variable *variables; /* the parameters of a bare expression */
    int variable_count;
    const datum *data;
    int data_count;
    /* If not NULL, called with `data_owner` once the data have been copied, so that their numbers
     * can be freed before the rest is built. */
    void (*release_data)(void *owner);
    void *data_owner;
    const char *data_pointer; /* the caller's label; a fault in y adds "/y". May be NULL */
    /* Scalar expressions over the data, the outputs, earlier observables and `energy`. */
    const source_text *observables;
    int observable_count;

    /* If false, `~` drops terms that depend on no parameter, as in Stan. */
    bool keep_constants;
    /* For the marginal likelihood. It keeps constants, and divides each `~` on a parameter by its
     * mass within the declared bounds and ordering, provided that mass is a constant. */
    bool normalize_priors;
    bool interpret;     /* do not compile: slow, but a check on the compiler */
    int fewest_rows;    /* for tests: the length from which arrays are traced as rows; else 0 */
    uint64_t seed;      /* for _rng in transformed data */
    print_log *printed; /* gets the lines of `transformed data`; may be NULL */
    run *run;           /* may be NULL; canceling it stops compilation with FAULT_STOPPED */

    const source_text *includes; /* the texts that #include may name */
    int include_count;
    source_text functions; /* that a bare expression may call; the text may be NULL */
} program_source;

typedef enum { ROLE_PARAMETER, ROLE_TRANSFORMED, ROLE_GENERATED, ROLE_OBSERVABLE } variable_role;

typedef struct {
    const char *name;
    variable_role role;
    shape shape;
    int64_t offset; /* its first element's index in the outputs, and in a state */
    bool integer;
    bool lacks_prior;                /* a parameter with an element that has no distribution */
    bool unnormalized;               /* `normalize_priors` could not give its prior a mass of 1 */
    int64_t dimension;               /* how many reals of a point it takes */
    int32_t free_rows, free_columns; /* if those form matrices, their size; otherwise 0 */
    /* In a member of an array of tuples, the first `tuple_axes` axes are those of such arrays. For
     * each, the length of that array's name, which this name starts with. */
    int tuple_axes;
    uint8_t tuple_name_lengths[MAX_RANK];
} program_variable;

typedef struct {
    int32_t lower, upper;
} integer_range;

typedef struct {
    int dimension, integer_count;
    const integer_range *integer_ranges;
    int state_length, output_length;
    int variable_count;
    const program_variable *variables; /* in the order of the outputs */
    int component_count;               /* see evaluator_focus */
    bool compiled;                     /* false if each evaluation is interpreted */
    bool prints;                       /* it has a `print` statement */
    /* These two are NULL for an interpreted program. */
    const uint8_t *roughness; /* the flags of roughness.h for each element of a point */
    const bool *is_fixed;     /* for each output, whether it folded to a constant */
    /* Estimated costs. They come from operation counts, so they are reproducible. */
    double gradient_seconds, output_seconds;
    double effect_seconds; /* 0 if there are no random effects */
    bool has_nested_effects;
    bool effects_have_edges; /* some effect's only prior is a bounded support */
    double bound_seconds;    /* 0 if evaluator_bound is not available */
    int gradient_pieces;     /* how many threads can share one gradient; 0 if it has no long sum */
    int traced_nodes;        /* the size of the density's graph before it is optimised */
    size_t program_bytes, evaluator_bytes, compiling_bytes;
} program_facts;

typedef struct program program;

/* Parses and checks the text, reads the data, runs `transformed data` and compiles the rest. */
program *program_compile(const program_source *source, fault *f);
const program_facts *program_about(const program *p);
/* A name for each output, such as "mu" or "L[2,1]", allocated in `memory`. NULL when out of
 * memory. */
const char **program_output_names(const program_facts *facts, arena *memory);
void program_free(program *p); /* accepts NULL */

typedef struct evaluator evaluator;

/* The program must outlive it. With a run, a slow evaluation ends as NAN once that is canceled.
 * NULL when out of memory. An evaluator holds nothing that a checkpoint would need. */
evaluator *evaluator_new(const program *p, run *r);
void evaluator_free(evaluator *e); /* accepts NULL */
/* Shares each value and gradient among this many threads, the caller among them, as far as
 * `gradient_pieces` allows. No result depends on it. False when out of memory. */
bool evaluator_set_threads(evaluator *e, int threads);

typedef struct {
    double log_density;  /* of the constrained parameters, so -energy; may be NAN or infinite */
    double log_jacobian; /* add it to get the density of the unconstrained point */
} evaluation;

evaluation evaluator_value(evaluator *e, const double *point);
/* Also writes the gradient of density_weight * log_density + jacobian_weight * log_jacobian with
 * respect to the reals. It is meaningless unless both values are finite, and may not be finite even
 * then. */
evaluation evaluator_gradient(evaluator *e, const double *point, double density_weight,
                              double jacobian_weight, double *gradient);
/* The nominal nanoseconds that solvers have taken in all values and gradients so far. */
int64_t evaluator_solver_work(const evaluator *e);
/* Makes each later value and gradient NAN if its solvers need more than that; 0 for no limit. */
void evaluator_limit_solvers(evaluator *e, int64_t work);
/* Raises a fault with the line, column and cause of a log density that is not finite at this point,
 * or of outputs that could not be made. Slow. Always returns false. */
bool evaluator_explain(evaluator *e, const double *point, fault *f);

/* Bounds density_weight * log_density + log_jacobian over a box, which has an interval for each
 * element of a point. It needs a nonzero `bound_seconds`. Out of memory, the bounds are
 * infinite. */
interval evaluator_bound(evaluator *e, const interval *box, double density_weight);

/* A density that is written as a small mixture has components, each of which may be a mode that no
 * search would find. This restricts values and gradients to one component, until it is called with
 * WHOLE_DENSITY. */
enum { WHOLE_DENSITY = -1, MOST_COMPONENTS = 256 };
void evaluator_focus(evaluator *e, int component);

/* Random effects, for non-centring. An effect is a real x of the point whose prior is roughly
 *
 *     exp(weighted_mean * x - precision * x^2 / 2), with weighted_mean = precision * mean,
 *
 * and which the rest of the model uses as multiplier * x, where at least one of the three depends
 * on other parameters. If those include effects, the effects are nested, but never in a cycle. For
 * other reals the three are 0, 1 and 0. They are a heuristic guess, fit only for choosing
 * coordinates. These calls need a nonzero `effect_seconds`. */
enum { EFFECT_WEIGHTED_MEAN, EFFECT_PRECISION, EFFECT_MULTIPLIER, EFFECT_ROWS };
/* Writes those three rows, each of `dimension` numbers. */
void evaluator_effects(evaluator *e, const double *point, double *rows);
/* The same at a place, which is a point in the sampler's non-centred coordinates. `factors` has the
 * sampler's estimates of the likelihood's precisions, then of its weighted means. */
void evaluator_effects_at_z(evaluator *e, const double *reals, const double *integers,
                            const double *factors, double *rows);
/* The gradient of the weighted sum of the rows with respect to the place. Call it after
 * evaluator_effects_at_z, or after either call if the effects are not nested. The result is
 * valid until the next call. */
const double *evaluator_effects_gradient(evaluator *e, const double *weights);

/* Gibbs updates of integer parameters. Begin at a point of finite density, which the evaluator
 * copies. Any other call on the evaluator ends the series. */
void evaluator_begin_changes(evaluator *e, const double *point);
/* The change in both values if integer parameter `which` were `number`. Only the terms that depend
 * on it are evaluated. */
evaluation evaluator_try_change(evaluator *e, int which, int32_t number);
/* Makes that change in the evaluator's copy of the point. */
void evaluator_make_change(evaluator *e, int which, int32_t number);

void evaluator_constrain(evaluator *e, const double *point, double *state);
/* The inverse of evaluator_constrain. Where the state is NAN, the point keeps its value; a simplex,
 * an ordered vector or a constrained matrix must be given whole or not at all. A value on a bound
 * is moved just inside it, and one outside its constraint is a fault that names the parameter. */
bool evaluator_unconstrain(evaluator *e, const double *state, double *point, fault *f);
/* Writes `output_length` values. `energy` is for the observables. False if generated quantities
 * were rejected: those and the observables are then NAN. */
bool evaluator_outputs(evaluator *e, const double *point, double energy, rng *r, double *outputs);
/* The same. If the program prints and the log is open, it interprets all blocks at this point to
 * add their lines, and closes the log once that has taken a tenth of a second or so in all. It also
 * notes there the cause of the first failure. */
bool evaluator_outputs_and_lines(evaluator *e, const double *point, double energy, rng *r,
                                 double *outputs, print_log *log);
