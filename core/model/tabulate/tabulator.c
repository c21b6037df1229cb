#include "core/model/tabulate/tabulator.h"

#include "core/base/compare.h"
#include "core/base/costs.h"
#include "core/base/lapack.h"
#include "core/base/linear_algebra.h"
#include "core/mcmc/diagnostics/pareto.h"
#include "core/model/explore/lbfgs.h"
#include "core/model/explore/starts.h"
#include "core/model/random.h"
#include "core/model/tabulate/stan_order.h"

#include <inttypes.h>
#include <stdlib.h>

typedef enum { STARTING, CLIMBING, DIFFERENCING, TABULATING } tabulate_phase;

/* The values of converged__ are those of Stan's optimisers. */
enum { ENDED_WITHOUT_GAIN = 21, ENDED_AT_MOST_STEPS = 40, ENDED_IN_FAILURE = -1 };
enum { STEPS_TO_UNCONSTRAIN = 8 /* for each element */ };
static const double STEP_SECONDS = 2e-3, NEGLIGIBLE_GAIN = 1e-13, RELATIVE_DIFFERENCE = 1e-5;

struct tabulator {
    arena memory;
    const model *model;
    const tabulate_options *options;
    table_columns columns;
    tempered_density density;
    position centre, here;
    lbfgs climb;
    double *precision; /* minus the Hessian, and then its Cholesky factor */
    double *outputs, *row, *mode;
    const int *stan_order;
    draws *table;
    print_log printed;
    struct {
        tabulate_phase phase;
        rng random;
        int steps, axis;
        double restarted_at; /* the log density when the climb last forgot its curvatures */
        int ending;
    } at;
};

table_columns tabulator_columns(const program_facts *facts, tabulate_method method) {
    static const char *const usual[] = {"lp__", "accept_stat__"};
    static const char *const optimum[] = {"lp__", "converged__"};
    static const char *const ratio[] = {"log_p__", "log_q__"};
    int first = facts->output_length;
    switch (method) {
    case TABULATE_OPTIMIZE: return (table_columns){0, facts->output_length, 2, optimum};
    case TABULATE_LAPLACE: return (table_columns){0, facts->output_length, 2, ratio};
    case TABULATE_LOG_PROB: return (table_columns){0, facts->dimension, 1, usual};
    case TABULATE_FIXED: return (table_columns){0, facts->output_length, 2, usual};
    case TABULATE_GENERATED: break;
    }
    for (int i = facts->variable_count - 1; i >= 0 && facts->variables[i].role >= ROLE_GENERATED;
         i--)
        first = (int)facts->variables[i].offset;
    return (table_columns){first, facts->output_length - first};
}

static bool seeks_mode(const tabulate_options *o) {
    return o->method == TABULATE_OPTIMIZE || o->method == TABULATE_LAPLACE;
}

static size_t precision_length(const tabulator *s) {
    size_t n = (size_t)s->model->dimension;
    return s->options->method == TABULATE_LAPLACE ? n * n : 0;
}

tabulator *tabulator_new(const target *t, const tabulate_options *o, run *r, fault *f) {
    tabulator *s = ARENA_OWNER(tabulator);
    if (!s) return fault_no_memory_null(f);
    const model *m = s->model = (const model *)t;
    s->options = o;
    s->columns = tabulator_columns(m->facts, o->method);
    int width = s->columns.variable_count + s->columns.statistic_count;
    s->density = density_new(m, r, &s->memory);
    s->density.jacobian = o->jacobian;
    s->centre = position_new(m, &s->memory);
    s->here = position_new(m, &s->memory);
    if (seeks_mode(o)) s->climb = lbfgs_new(m, &s->memory);
    s->precision = ARENA_ARRAY(&s->memory, double, precision_length(s));
    s->outputs = ARENA_ARRAY(&s->memory, double, m->facts->output_length);
    s->row = ARENA_ARRAY(&s->memory, double, width);
    s->mode = ARENA_ARRAY(&s->memory, double, t->state_length);
    s->stan_order = stan_order_new(m->facts, &s->memory);
    s->table = draws_new_for(1, width, o->rows);
    s->at.random = rng_new(o->seed, 0);
    s->at.phase = o->inputs ? TABULATING : STARTING;
    s->at.restarted_at = -INFINITY;
    if (!s->memory.failed && s->table && draws_reserve(s->table, o->rows) &&
        evaluator_set_threads(s->density.evaluator, run_budget(r)->threads)) {
        return s;
    }
    tabulator_free(s);
    return fault_no_memory_null(f);
}

static void end_climb(tabulator *s, int ending) {
    warnings found = {0};
    evaluator_constrain(s->density.evaluator, s->centre.point, s->mode);
    if (s->at.steps > 0) model_judge_mode(&s->model->target, s->mode, s->options->jacobian, &found);
    s->at.ending = found.count > 0 ? ENDED_IN_FAILURE : ending;
    s->at.phase = s->options->method == TABULATE_LAPLACE ? DIFFERENCING : TABULATING;
}

static bool start(tabulator *s, fault *f) {
    const tabulate_options *o = s->options;
    if (!start_find(&s->density, o->start, NULL, &s->at.random, &s->centre, f)) return false;
    s->at.phase = CLIMBING;
    if (!seeks_mode(o) || o->start_is_mode || s->model->dimension == 0)
        end_climb(s, ENDED_WITHOUT_GAIN);
    return true;
}

/* Stale curvatures can stall L-BFGS, so it ends only when a fresh start gains nothing. */
static void climb(tabulator *s) {
    bool goes_on = lbfgs_step(&s->climb, &s->density, NULL, NEGLIGIBLE_GAIN, &s->centre);
    double height = s->centre.log_prob;
    if (run_has_ended(s->density.run)) return;
    if (!goes_on && height - s->at.restarted_at <= 100 * NEGLIGIBLE_GAIN * (1 + fabs(height))) {
        end_climb(s, ENDED_WITHOUT_GAIN);
    } else if (++s->at.steps >= s->options->most_steps) {
        end_climb(s, ENDED_AT_MOST_STEPS);
    } else if (!goes_on) {
        s->at.restarted_at = height;
        lbfgs_restart(&s->climb);
    }
}

static bool factor_precision(tabulator *s, fault *f) {
    int n = s->model->dimension;
    bool is_finite = true;
    for (int i = 0; i < n; i++) {
        for (int j = 0; j <= i; j++) {
            double *below = matrix_row(s->precision, i, n) + j;
            *below = (*below + matrix_row(s->precision, j, n)[i]) / 2;
            is_finite = is_finite && isfinite(*below);
        }
    }
    s->at.phase = TABULATING;
    return n == 0 || (is_finite && lapack_cholesky(n, s->precision)) ||
           fault_raise(
               f, FAULT_FAILED, "not_a_mode",
               "the log density does not curve downward in every direction at the mode, so it "
               "has no Laplace approximation; a mode must be found with the same jacobian");
}

static void difference_axis(tabulator *s) {
    int n = s->model->dimension, axis = s->at.axis++;
    double *row = matrix_row(s->precision, axis, n);
    double step = RELATIVE_DIFFERENCE * fmax(1, fabs(s->centre.point[axis]));
    for (int side = -1; side <= 1; side += 2) {
        position_copy(s->model, &s->here, &s->centre);
        s->here.point[axis] += side * step;
        density_gradient(&s->density, &s->here);
        add_scaled(n, row, s->here.log_prob > -INFINITY ? -side / (2 * step) : NAN,
                   s->here.gradient);
    }
}

/* Returns the log of the point's density, up to a constant. */
static double draw_near_mode(tabulator *s) {
    int n = s->model->dimension;
    double *z = s->here.point;
    random_normals(&s->at.random, n, z);
    double log_q = -dot_product(n, z, z) / 2;
    if (n > 0) lapack_solve_lower_transposed(n, s->precision, z);
    add_scaled(n, z, 1, s->centre.point);
    return log_q;
}

static bool go_to_input(tabulator *s, int64_t index, fault *f) {
    const tabulate_options *o = s->options;
    size_t length = o->has_points ? (size_t)s->model->length : s->model->target.state_length;
    const double *input = o->inputs + (size_t)index * length;
    if (o->has_points) memcpy(s->here.point, input, length * sizeof *input);
    fault cause;
    if (o->has_points || evaluator_unconstrain(s->density.evaluator, input, s->here.point, &cause))
        return true;
    if (cause.kind == FAULT_MEMORY) return fault_no_memory(f);
    return fault_raise(f, FAULT_FAILED, "invalid_state", "in state %" PRId64 ": %s", index + 1,
                       cause.message);
}

static bool fill_gradient(tabulator *s, int64_t index, fault *f) {
    evaluator *e = s->density.evaluator;
    evaluation value =
        evaluator_gradient(e, s->here.point, 1, s->options->jacobian, s->here.gradient);
    double *log_prob = &s->row[s->columns.variable_count];
    *log_prob = value.log_density + (s->options->jacobian ? value.log_jacobian : 0);
    for (int i = 0; i < s->model->dimension; i++)
        s->row[i] = isfinite(*log_prob) ? s->here.gradient[s->stan_order[i]] : NAN;
    if (!isnan(*log_prob)) return true;
    fault cause;
    evaluator_explain(e, s->here.point, &cause);
    return fault_raise(f, FAULT_FAILED, "invalid_state", "in state %" PRId64 ": %s", index + 1,
                       cause.message);
}

static void fill_outputs(tabulator *s, double second_statistic) {
    const table_columns *c = &s->columns;
    if (c->statistic_count > 0) density_value(&s->density, &s->here);
    evaluator_outputs_and_lines(s->density.evaluator, s->here.point, 0, &s->at.random, s->outputs,
                                &s->printed);
    memcpy(s->row, s->outputs + c->first_output, (size_t)c->variable_count * sizeof *s->row);
    double statistics[] = {s->here.log_prob, second_statistic};
    memcpy(s->row + c->variable_count, statistics, (size_t)c->statistic_count * sizeof *s->row);
}

static bool add_row(tabulator *s, fault *f) {
    const tabulate_options *o = s->options;
    run *r = s->density.run;
    int64_t index = draws_added(s->table, 0);
    position_copy(s->model, &s->here, &s->centre);
    double statistic = o->method == TABULATE_OPTIMIZE ? s->at.ending : 0;
    if (o->method == TABULATE_LAPLACE) statistic = draw_near_mode(s);
    bool ok = !o->inputs || go_to_input(s, index, f);
    if (ok && o->method == TABULATE_LOG_PROB) ok = fill_gradient(s, index, f);
    if (ok && o->method != TABULATE_LOG_PROB) fill_outputs(s, statistic);
    /* An evaluation that the end of the run cut short has no value. */
    if (run_has_ended(r)) return true;
    if (!ok) return false;
    draws_add(s->table, 0, s->row);
    if (index + 1 == o->rows) run_end(r, STOP_COMPLETED);
    run_count(r, 1);
    return true;
}

static bool work(tabulator *s, fault *f) {
    switch (s->at.phase) {
    case STARTING: return start(s, f);
    case CLIMBING: climb(s); return true;
    case DIFFERENCING:
        if (s->at.axis == s->model->dimension) return factor_precision(s, f);
        difference_axis(s);
        return true;
    default: return add_row(s, f);
    }
}

bool tabulator_step(tabulator *s, fault *f) {
    static const char *const phases[] = {"preparing", "optimizing", "hessian", "evaluating"};
    const model *m = s->model;
    run *r = s->density.run;
    double each = 2 * m->gradient_seconds + m->facts->output_seconds +
                  STEPS_TO_UNCONSTRAIN * COST_INTERPRETER_STEP * m->length;
    for (int left = (int)ceil(STEP_SECONDS / each); left > 0 && !run_has_ended(r); left--) {
        if (!work(s, f)) return false;
    }
    progress p = progress_in(phases[s->at.phase]);
    p.fraction = (double)draws_added(s->table, 0) / (double)s->options->rows;
    run_report(r, p);
    return true;
}

static double pareto_k_of_ratios(const tabulator *s, double *ratios) {
    size_t count = (size_t)draws_kept(s->table), length = pareto_tail_length(count, 1);
    if (length < PARETO_FEWEST) return NAN;
    const double *log_p = draws_column(s->table, 0, s->columns.variable_count),
                 *log_q = draws_column(s->table, 0, s->columns.variable_count + 1);
    for (size_t i = 0; i < count; i++) ratios[i] = log_p[i] - log_q[i];
    qsort(ratios, count, sizeof *ratios, compare_doubles);
    double highest = ratios[count - 1], *tail = ratios + count - length;
    /* Ratios that hardly differ have no tail to speak of, whatever its shape. */
    if (highest - ratios[count / 2] < 0.01) return NAN;
    double cutoff = exp(tail[-1] - highest);
    for (size_t i = 0; i < length; i++) tail[i] = exp(tail[i] - highest) - cutoff;
    double k = pareto_fit(tail, length).shape;
    return isnan(k) ? INFINITY : k;
}

bool tabulator_answer(tabulator *s, tabulate_answer *out, warnings *found, fault *f) {
    const tabulate_options *o = s->options;
    *out = (tabulate_answer){s->table, NULL, s->at.ending == ENDED_WITHOUT_GAIN, NAN, &s->printed};
    if (seeks_mode(o) && s->at.phase > CLIMBING) {
        evaluator_constrain(s->density.evaluator, s->centre.point, s->mode);
        out->mode = s->mode;
    }
    if (s->at.ending == ENDED_IN_FAILURE)
        model_judge_mode(&s->model->target, s->mode, o->jacobian, found);
    if (s->at.ending == ENDED_AT_MOST_STEPS)
        warn_user(found, "max_steps", "the log density was still rising after %d steps",
                  o->most_steps);
    if (*s->printed.at.failure) {
        warn_user(found, "not_finite", "some generated quantities are missing; a draw failed in %s",
                  s->printed.at.failure);
    }
    if (o->method != TABULATE_LAPLACE) return true;
    SCOPED_ARENA(memory);
    double *ratios = ARENA_ARRAY(&memory, double, draws_kept(s->table));
    if (ratios) out->pareto_k = pareto_k_of_ratios(s, ratios);
    return ratios || fault_no_memory(f);
}

const draws *tabulator_table(const tabulator *s) {
    return s->table;
}

void tabulator_serialize(tabulator *s, archive *a) {
    ARCHIVE_VALUE(a, s->at);
    position_serialize(s->model, &s->centre, a);
    if (seeks_mode(s->options)) lbfgs_serialize(&s->climb, a);
    ARCHIVE_ARRAY(a, s->precision, precision_length(s));
    draws_serialize(s->table, a);
    print_log_serialize(&s->printed, a);
}

void tabulator_free(tabulator *s) {
    if (!s) return;
    density_free(&s->density);
    draws_free(s->table);
    buffer_free(&s->printed.text);
    arena_free(&s->memory);
}
