/* The job type `evaluate`: CmdStan's methods that run a program at chosen points, with no chain. */
#include "server/jobs/evaluate/evaluate.h"

#include "core/base/costs.h"
#include "core/model/tabulate/stan_order.h"
#include "server/formats/draws/fitted.h"
#include "server/jobs/targets/targets.h"

#include <stdlib.h>
#include <string.h>

static const char *const method_names[] = {
    [TABULATE_OPTIMIZE] = "optimize",
    [TABULATE_LAPLACE] = "laplace",
    [TABULATE_GENERATED] = "generate_quantities",
    [TABULATE_LOG_PROB] = "log_prob",
    [TABULATE_FIXED] = "fixed_param",
    NULL,
};

#define STARTS_ANYWHERE .only = {"method", "optimize laplace fixed_param"}
#define TAKES_STATES .only = {"method", "laplace generate_quantities log_prob"}

static const option options[] = {
    {.include = target_options},
    {"method", TAKES_TEXT, "CmdStan's method of this name.", .choices = method_names,
     .flags = REQUIRED},
    {"jacobian", TAKES_BOOL, "Use the density of the unconstrained parameters.", "false",
     .only = {"method", "optimize"}},
    {"jacobian", TAKES_BOOL, "Use the density of the unconstrained parameters.", "true",
     .only = {"method", "laplace log_prob"}},
    {"max_steps", TAKES_INTEGER, "The most steps of L-BFGS.", "10000", FROM_TO(1, 1e9),
     .only = {"method", "optimize laplace"}},
    {"draws", TAKES_INTEGER, "Draws to make.", "1000", FROM_TO(1, 1e9),
     .only = {"method", "laplace fixed_param"}},
    {"init", TAKES_STATE, "A state to start from.", STARTS_ANYWHERE},
    {.include = model_radius_options, STARTS_ANYWHERE},
    {"states", TAKES_LIST, "The states to evaluate, or the mode.", TAKES_STATES, .flags = PROBLEM},
    {"states_csv", TAKES_TEXT, "The same as the text of CmdStan's CSV.", TAKES_STATES,
     .flags = PROBLEM},
    {"points", TAKES_TABLE | TAKES_TEXT,
     "Lists of unconstrained parameters in Stan's order, or a data file that has them as params_r.",
     .only = {"method", "log_prob"}, .flags = PROBLEM},
    {.include = model_chain_options},
    {0},
};

static void release(void *problem) {
    evaluate_problem *p = problem;
    job_target_free(p->target);
    free(p->init);
    buffer_free(&p->inputs);
    arena_free(&p->memory);
}

static bool read_states(evaluate_problem *p, const json_t *list, fault *f) {
    size_t length = (size_t)p->facts->state_length;
    for (size_t i = 0; i < json_array_size(list); i++, p->options.rows++) {
        char pointer[32];
        snprintf(pointer, sizeof pointer, "/states/%zu", i);
        double *state = (double *)buffer_reserve(&p->inputs, length * sizeof *state);
        if (!state) return fault_no_memory(f);
        if (!models_read_values(p->facts, json_array_get(list, i), pointer, state, f)) return false;
        for (size_t k = 0; k < length; k++) {
            if (isnan(state[k])) {
                return fault_invalid(f, pointer, "this state has no value for %s",
                                     p->target->target->quantity_names[k]);
            }
        }
        buffer_commit(&p->inputs, length * sizeof *state);
    }
    return p->options.rows > 0 || fault_invalid(f, "/states", "states must not be empty");
}

static bool add_points(evaluate_problem *p, const stan_data *data, fault *f) {
    int n = p->facts->dimension;
    const datum *d = data->items;
    while (d < data->items + data->count && strcmp(d->name, "params_r") != 0) d++;
    if (d == data->items + data->count) return fault_invalid(f, "", "the file has no params_r");
    if (d->flaw) return fault_invalid(f, "", "the list of points %s", d->flaw);
    int rank = d->shape.rank;
    p->options.rows = rank == 2 ? d->shape.dims[0] : 1;
    if (rank > 2 || (rank ? d->shape.dims[rank - 1] : 1) != n)
        return fault_invalid(f, "", "each point must be a list of %d numbers", n);
    size_t bytes = (size_t)(p->options.rows * n) * sizeof(double);
    double *points = (double *)buffer_reserve(&p->inputs, bytes);
    if (!points) return fault_no_memory(f);
    for (int64_t k = 0; k < p->options.rows * n; k++)
        points[k - k % n + p->stan_order[k % n]] = d->values[k];
    buffer_commit(&p->inputs, bytes);
    return p->options.rows > 0 || fault_invalid(f, "", "there are no points");
}

static bool read_points(evaluate_problem *p, job_request *request, json_t *given, fault *f) {
    stan_data data = {0};
    json_auto_t *named = json_pack("{sO}", "params_r", given);
    if (!named) return fault_no_memory(f);
    p->options.has_points = true;
    bool ok =
        (json_is_string(given) ? stan_data_parse(&data, json_string_value(given), request->watch, f)
                               : stan_data_read(&data, named, &request->document, f)) &&
        add_points(p, &data, f);
    stan_data_free(&data);
    return ok;
}

static bool blame(fault *f, const char *pointer) {
    if (f->kind == FAULT_UNREADABLE) f->kind = FAULT_INVALID; /* the request itself was readable */
    return fault_point_at(f, "%s", pointer);
}

/* Leaves `rows` at 0 if there are none. */
static bool read_inputs(evaluate_problem *p, job_request *request, fault *f) {
    json_t *states = json_object_get(request->fields, "states"),
           *csv = json_object_get(request->fields, "states_csv"),
           *points = json_object_get(request->fields, "points");
    if (!!states + !!csv + !!points > 1)
        return fault_invalid(f, "/states", "give only one of states, states_csv and points");
    if (!buffer_reserve(&p->inputs, 0)) return fault_no_memory(f);
    if (states) return read_states(p, states, f);
    if (points) return read_points(p, request, points, f) || blame(f, "/points");
    return !csv ||
           fitted_read((text_span){json_string_value(csv), json_string_length(csv)}, p->stan_names,
                       p->facts->state_length, request->watch, &p->inputs, &p->options.rows, f) ||
           blame(f, "/states_csv");
}

static bool choose_points(evaluate_problem *p, job_request *request, fault *f) {
    tabulate_options *o = &p->options;
    if (!read_inputs(p, request, f) ||
        !models_read_init(p->target, request, 1, &p->init, &(int){0}, f))
        return false;
    if (o->method == TABULATE_GENERATED || o->method == TABULATE_LOG_PROB) {
        o->inputs = (const double *)p->inputs.data;
        return o->rows > 0 || fault_invalid(f, "/states", "%s needs states or states_csv%s",
                                            method_names[o->method],
                                            o->method == TABULATE_LOG_PROB ? ", or points" : "");
    }
    o->start = p->init;
    if (o->rows > 0) {
        if (p->init) return fault_invalid(f, "/init", "a mode is given, so init would be ignored");
        o->start_is_mode = true;
        o->start = (const double *)p->inputs.data + (o->rows - 1) * p->facts->state_length;
    }
    o->rows = option_integer(request->fields, "draws", 1);
    return true;
}

/* A gradient's names are those of the parameters with g_ in front. Where a transform ties the
 * elements together, they are numbered. */
static const char *const *name_gradient(evaluate_problem *p) {
    const program_facts *facts = p->facts;
    const char **names = ARENA_ARRAY(&p->memory, const char *, facts->dimension);
    int *owners = ARENA_ARRAY(&p->memory, int, facts->dimension);
    struct {
        int first, named;
    } *reals = arena_take(&p->memory, (size_t)facts->variable_count, sizeof *reals);
    if (p->memory.failed) return NULL;
    for (int k = 0, at = 0; k < facts->variable_count; k++) {
        reals[k].first = at;
        while (at < reals[k].first + facts->variables[k].dimension) owners[at++] = k;
    }
    for (int i = 0; i < facts->dimension; i++) {
        int k = owners[p->stan_order[i]];
        const program_variable *v = &facts->variables[k];
        int64_t element = v->offset + p->stan_order[i] - reals[k].first;
        names[i] = v->dimension == shape_count(&v->shape)
                       ? arena_printf(&p->memory, "g_%s", p->stan_names[element])
                       : arena_printf(&p->memory, "g_%s[%d]", v->name, ++reals[k].named);
    }
    return names;
}

static bool check_model(const evaluate_problem *p, fault *f) {
    tabulate_method method = p->options.method;
    if (p->facts->integer_count > 0 && method != TABULATE_GENERATED && method != TABULATE_FIXED) {
        return fault_invalid(f, "/method", "%s needs a gradient, which integer parameters lack",
                             method_names[method]);
    }
    if (method == TABULATE_LAPLACE && p->facts->dimension > TABULATE_MOST_LAPLACE_DIMENSION) {
        return fault_invalid(f, "/method", "laplace takes at most %d parameters, not %d",
                             TABULATE_MOST_LAPLACE_DIMENSION, p->facts->dimension);
    }
    return method != TABULATE_GENERATED || tabulator_columns(p->facts, method).variable_count > 0 ||
           fault_invalid(f, "/method", "the program has no generated quantities");
}

static bool read_problem(job_request *request, void *problem, fault *f) {
    evaluate_problem *p = problem;
    const json_t *fields = request->fields;
    const char *kind = option_text(fields, "target.kind");
    if (kind && strcmp(kind, "stan") != 0)
        return fault_invalid(f, "/target/kind", "an evaluate job needs a target of kind stan");
    if (!(p->target = job_target_read(request, PURPOSE_SAMPLE, 1, f))) return false;
    p->facts = models_facts(p->target);
    p->seed = request->seed;
    p->chain_id = (int)option_integer(fields, "chain_id", 1);
    tabulate_method method = (tabulate_method)option_choice(fields, "method", method_names);
    p->options =
        (tabulate_options){method, option_bool(fields, "jacobian") || method == TABULATE_FIXED,
                           .most_steps = (int)option_integer(fields, "max_steps", 1),
                           .seed = models_chain_seed(request)};
    const target *t = p->target->target;
    p->stan_order = stan_order_new(p->facts, &p->memory);
    p->stan_names = stan_order_names(p->facts, t->quantity_names, t->quantity_count, &p->memory);
    if (!p->stan_order || !p->stan_names) return fault_no_memory(f);
    if (!check_model(p, f) || !choose_points(p, request, f)) return false;
    p->names = method == TABULATE_LOG_PROB
                   ? name_gradient(p)
                   : t->quantity_names + tabulator_columns(p->facts, method).first_output;
    return !p->memory.failed || fault_no_memory(f);
}

static job_estimate estimate(const void *problem, const budget *b) {
    (void)b;
    const double copies = 3, usual_gradients = 200, bytes_a_column = 500, bytes_a_row = 64;
    const evaluate_problem *p = problem;
    const program_facts *facts = p->facts;
    table_columns c = tabulator_columns(facts, p->options.method);
    double rows = (double)p->options.rows, width = c.variable_count + c.statistic_count;
    double n = p->options.method == TABULATE_LAPLACE ? facts->dimension : 0;
    double seconds =
        (usual_gradients + 2 * n + rows) * facts->gradient_seconds +
        rows * (facts->output_seconds + width * COST_SUMMARY_VALUE + n * n * COST_COORDINATE / 8);
    double bytes = copies * sizeof(double) * (rows * width + n * n) + width * bytes_a_column +
                   rows * bytes_a_row + (double)p->target->target->replica_bytes;
    return (job_estimate){seconds,       p->target->bytes + p->inputs.size + p->memory.bytes,
                          (size_t)bytes, facts->gradient_pieces,
                          "/draws",      "/draws"};
}

static void *create(const void *problem, run *r, fault *f) {
    const evaluate_problem *p = problem;
    return tabulator_new(p->target->target, &p->options, r, f);
}

DEFINE_SOLVER_CALLS(tabulator)

static bool write_result(void *solver, job_result *result, fault *f) {
    return evaluate_write_result(solver, result, f);
}

const job_type evaluate_job = {
    .name = "evaluate",
    .options = options,
    .result_fields = evaluate_result_fields,
    .problem_size = sizeof(evaluate_problem),
    JOB_FUNCTIONS,
    .pack_draws = evaluate_pack_draws,
};
