#include "server/jobs/targets/discrete.h"

#include "core/base/oom_flag.h"
#include "core/discrete/assignment.h"
#include "core/discrete/polynomial.h"
#include "core/discrete/target.h"
#include "core/language/value.h"

#include <stdlib.h>

static const discrete_model *model_of(const job_target *t) {
    return ((const model_job_target *)t)->discrete;
}

static void release(job_target *t) {
    discrete_target_free(t->target);
    qap_free(t->assignment);
    discrete_model_free(((model_job_target *)t)->discrete);
}

/* `seen` is zeros, one for each element. */
static bool check_values(const discrete_model *m, int index, const double *state, bool *seen,
                         fault *f) {
    const program_variable *v = &m->facts.variables[index];
    integer_range range = m->facts.integer_ranges[v->offset];
    for (int64_t k = 0; k < shape_count(&v->shape); k++) {
        double x = state[v->offset + k];
        if (isnan(x)) continue;
        if (x != floor(x) || x < range.lower || x > range.upper) {
            return fault_invalid(f, "", "%s is %.15g, but must be a whole number from %d to %d",
                                 value_element_name(v->name, &v->shape, v->shape.rank, k).text, x,
                                 range.lower, range.upper);
        }
        if (!m->is_permutation[index]) continue;
        if (seen[(int32_t)x - 1])
            return fault_invalid(f, "", "%s is a permutation, but has %.0f twice", v->name, x);
        seen[(int32_t)x - 1] = true;
    }
    return true;
}

/* Variables that are left out are drawn at random. */
static bool read_state(const job_target *t, const json_t *given, const char *pointer, double *state,
                       fault *f) {
    const discrete_model *m = model_of(t);
    if (!models_read_values(&m->facts, given, pointer, state, f)) return false;
    bool *seen = calloc((size_t)m->facts.state_length + 1, sizeof *seen), sound = true;
    if (!seen) return fault_no_memory(f);
    for (int v = 0; sound && v < m->variable_count; v++) {
        const program_variable *variable = &m->facts.variables[v];
        sound = check_values(m, v, state, seen + variable->offset, f) ||
                fault_point_at(f, "%s/%s", pointer, variable->name);
    }
    free(seen);
    rng r = rng_new(0, 0);
    if (sound && !t->target) discrete_complete_state(m, &r, state);
    /* The variable that stands for a maximum starts where it breaks no row. */
    for (int k = m->facts.state_length; t->constrained && k < t->constrained->variable_count; k++)
        state[k] = t->constrained->upper[k];
    return sound;
}

static void write_state(const job_target *t, json_writer *w, const char *key, const double *state) {
    models_write_values(&model_of(t)->facts, w, key, state);
}

static double evaluate(const job_target *t, const double *state, constraint_sink *sink,
                       void *context) {
    const discrete_model *m = model_of(t);
    double *rows = malloc((size_t)m->row_count * sizeof *rows);
    if (!rows) {
        oom_flag_set();
        return NAN;
    }
    discrete_interpret(m, 0, m->constraint_count, state, rows, NULL);
    for (int index = 0; index < m->constraint_count; index++) {
        const discrete_constraint *c = &m->constraints[index];
        for (int32_t k = 0, row = c->first_row; k < shape_count(&c->shape); k++, row++) {
            double slack = m->rows[row].is_equality ? -fabs(rows[row]) : -rows[row];
            sink(context,
                 c->shape.rank ? value_element_name(c->name, &c->shape, c->shape.rank, k).text
                               : c->name,
                 slack == DISCRETE_NO_LIMIT ? INFINITY : slack, m->rows[row].tolerance);
        }
    }
    double energy = rows[0];
    free(rows);
    return energy;
}

static const target_kind discrete_kind = {
    .release = release,
    .read_state = read_state,
    .write_state = write_state,
    .evaluate = evaluate,
    .has_observables = true,
};

static bool choose_solver(job_target *t, discrete_model *m, const target_request *r, fault *f) {
    bool is_free_search = r->purpose == PURPOSE_MINIMIZE && !r->has_method;
    if (is_free_search && m->permutation_count == 0) {
        bool wants_one_state = option_integer(r->job->fields, "max_solutions", 1) == 1;
        t->constrained = discrete_problem_new(m, wants_one_state, r->job->watch, f);
        return t->constrained != NULL;
    }
    if (is_free_search && !discrete_find_assignment(m, &t->assignment)) return fault_no_memory(f);
    if (t->assignment) return true;
    t->target = discrete_target_new(m, r->purpose, r->hottest, r->job->watch, f);
    return t->target != NULL;
}

bool discrete_compile(job_target *t, program_source source, const source_text *constraints,
                      int constraint_count, const target_request *r, fault *f) {
    if (r->purpose == PURPOSE_LIST) {
        return fault_invalid(f, "/target",
                             "an exact analysis takes no permutations or constraints; use a sample "
                             "job");
    }
    t->kind = &discrete_kind;
    discrete_model *m = NULL;
    stan_data data = {0};
    if (models_complete_source(&source, &data, r, f))
        m = discrete_model_compile(&source, constraints, constraint_count, f);
    stan_data_free(&data);
    ((model_job_target *)t)->discrete = m;
    /* A canceled build has cut its trial evaluations short. */
    if (!m || !choose_solver(t, m, r, f) || !watch_allows(r->job->watch, f)) return false;
    const fault *bad = &m->bad_index;
    if (bad->kind != FAULT_NONE) {
        warn_user(r->job->warnings, "index_out_of_range",
                  "%.100s, line %d, column %d: at some states, %.150s. Those states are left out. "
                  "Indexes count from 1; check the bounds of the variables",
                  bad->pointer, bad->line, bad->column, bad->message);
    }
    t->bytes += m->bytes + (t->assignment ? t->assignment->memory.bytes : 0);
    return true;
}
