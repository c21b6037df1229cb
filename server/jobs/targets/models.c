#include "server/jobs/targets/models.h"

#include "core/base/spelling.h"
#include "server/formats/id_list.h"
#include "server/jobs/targets/observables.h"
#include "server/jobs/targets/targets.h"

#include <stdlib.h>
#include <string.h>

static const char DATA_POINTER[] = "/target/data";

const option model_data_fields[] = {
    {"data", TAKES_OBJECT | TAKES_TEXT,
     "Numbers and nested lists by name, as in Stan's JSON; or the text of a JSON or Rdump file.",
     .items = &(const option){.takes = TAKES_ANY | TAKES_TABLE, .flags = LOOSE}},
    {0},
};

const option model_nuts_options[] = {
    {"adapt_delta", TAKES_NUMBER, "The mean acceptance that the step size of NUTS is tuned for.",
     BETWEEN(0, 1)},
    {"max_treedepth", TAKES_INTEGER, "A trajectory of NUTS doubles at most this often. Usually 10.",
     FROM_TO(1, NUTS_MOST_DEPTH)},
    {0},
};

const option model_radius_options[] = {
    {"init_radius", TAKES_NUMBER, "Start with each unconstrained parameter within this of 0.",
     AT_LEAST(0)},
    {0},
};

const option model_chain_options[] = {
    {"chain_id", TAKES_INTEGER,
     "The number of the first chain. Jobs that differ only in it are independent.", "1",
     FROM_TO(0, INT32_MAX)},
    {0},
};

uint64_t models_chain_seed(const job_request *request) {
    uint64_t chain_id = (uint64_t)option_integer(request->fields, "chain_id", 1);
    rng seeds = rng_new(request->seed, chain_id);
    return chain_id == 1 ? request->seed : rng_bits(&seeds);
}

const program_facts *models_facts(const job_target *t) {
    const program *p = t->kind->has_observables ? ((const model_job_target *)t)->program : NULL;
    return p ? program_about(p) : NULL;
}

bool models_read_init(const job_target *t, const job_request *request, int chains, double **states,
                      int *count, fault *f) {
    double radius = option_number(request->fields, "init_radius", NAN);
    if (isnan(radius)) return job_target_read_init(t, request->fields, chains, states, count, f);
    if (option_is_given(request->fields, "init"))
        return fault_invalid(f, "/init_radius", "give init or init_radius, not both");
    size_t length = t->target->state_length;
    if (!(*states = calloc((size_t)chains * length + 1, sizeof **states)))
        return fault_no_memory(f);
    rng r = rng_new(models_chain_seed(request), UINT64_MAX - 1);
    for (*count = 0; *count < chains; ++*count) {
        if (!model_draw_start(t->target, radius, &r, *states + (size_t)*count * length, f))
            return fault_point_at(f, "/init_radius");
    }
    return true;
}

static bool read_data(stan_data *data, const target_request *r, fault *f) {
    const json_t *given = json_object_get(r->fields, "data");
    if (!json_is_string(given)) return stan_data_read(data, given, &r->job->document, f);
    if (stan_data_parse(data, json_string_value(given), r->job->watch, f)) return true;
    if (f->kind == FAULT_UNREADABLE) f->kind = FAULT_INVALID; /* the request itself was readable */
    return fault_point_at(f, DATA_POINTER);
}

bool models_complete_source(program_source *source, stan_data *data, const target_request *r,
                            fault *f) {
    if (!source->data) {
        if (!read_data(data, r, f)) return false;
        source->data = data->items;
        source->data_count = data->count;
        source->data_pointer = DATA_POINTER;
        source->release_data = stan_data_free_values;
        source->data_owner = data;
    }
    source->normalize_priors = r->purpose == PURPOSE_NORMALIZE;
    source->seed = r->job->seed;
    source->run = r->job->watch;
    source->printed = r->job->printed;
    return observables_list(r->job->fields, &data->memory, &source->observables,
                            &source->observable_count, f);
}

bool models_compile(job_target *t, program_source source, const target_request *r, fault *f) {
    model_job_target *own = (model_job_target *)t;
    stan_data data = {0};
    if (models_complete_source(&source, &data, r, f)) own->program = program_compile(&source, f);
    stan_data_free(&data);
    if (!own->program) return print_log_explain(r->job->printed, f);
    const program_facts *facts = program_about(own->program);
    t->bytes = facts->program_bytes + facts->compiling_bytes;
    t->target = model_target_new(own->program, r->purpose, f);
    if (!t->target) return false;
    const json_t *fields = r->job->fields;
    const char *kernel = json_string_value(json_object_get(fields, "kernel"));
    model_set_nuts(t->target,
                   (nuts_options){option_number(fields, "adapt_delta", 0),
                                  (int)option_integer(fields, "max_treedepth", NUTS_USUAL_DEPTH),
                                  kernel && strcmp(kernel, "nuts") == 0});
    return true;
}

void models_release(job_target *t) {
    model_target_free(t->target);
    program_free(((model_job_target *)t)->program);
}

static const program *program_of(const job_target *t) {
    return ((const model_job_target *)t)->program;
}

static bool has_shape(const datum *given, const shape *wanted) {
    if (shape_count(wanted) <= 1) return shape_count(&given->shape) == shape_count(wanted);
    return given->shape.rank == wanted->rank &&
           memcmp(given->shape.dims, wanted->dims, (size_t)wanted->rank * sizeof(int32_t)) == 0;
}

static bool refuse_shape(const program_variable *v, fault *f) {
    SCOPED_BUFFER(sizes);
    for (int axis = 0; axis < v->shape.rank; axis++) {
        buffer_printf(&sizes, "%s%d", axis ? " lists of " : "a list of ", v->shape.dims[axis]);
    }
    return fault_invalid(f, "", "%s must be %s%s", v->name, sizes.data ? sizes.data : "a number",
                         sizes.data ? " numbers" : "");
}

static bool refuse_name(const program_facts *facts, const char *name, fault *f) {
    spelling s = {.typed = name};
    for (int i = 0; i < facts->variable_count; i++) {
        if (facts->variables[i].role == ROLE_PARAMETER)
            spelling_offer(&s, facts->variables[i].name);
    }
    return fault_invalid(f, "", "there is no parameter %s%s", name, spelling_hint(&s).text);
}

/* Variables that are not parameters are ignored, so that a draw can be used as `init`. */
static bool read_value(const program_variable *v, const datum *given, double *state, fault *f) {
    if (v->role != ROLE_PARAMETER) return true;
    if (given->flaw) return fault_invalid(f, "", "%s %s", v->name, given->flaw);
    if (!has_shape(given, &v->shape)) return refuse_shape(v, f);
    for (int64_t k = 0; k < shape_count(&v->shape); k++) {
        state[v->offset + k] = given->values[k];
        if (!isfinite(given->values[k])) return fault_invalid(f, "", "%s must be finite", v->name);
    }
    return true;
}

bool models_read_values(const program_facts *facts, const json_t *value, const char *pointer,
                        double *state, fault *f) {
    const char *file = json_string_value(value);
    if (!json_is_object(value) && !file) {
        return fault_invalid(f, pointer, "a state must be an object of values by name");
    }
    for (int i = 0; i < facts->state_length; i++) state[i] = NAN;
    stan_data given = {0};
    bool sound = file ? stan_data_parse(&given, file, NULL, f) || fault_point_at(f, "%s", pointer)
                      : stan_data_read(&given, value, NULL, f);
    if (!sound && f->kind == FAULT_UNREADABLE) f->kind = FAULT_INVALID;
    id_list names = {0};
    for (int i = 0; sound && i < facts->variable_count; i++)
        sound = id_list_add(&names, facts->variables[i].name) >= 0 || fault_no_memory(f);
    for (int i = 0; sound && i < given.count; i++) {
        const datum *d = &given.items[i];
        int32_t place = id_list_find(&names, d->name);
        /* As in Stan, a file may have unknown names. */
        sound = place >= 0 ? read_value(&facts->variables[place], d, state, f)
                           : file || refuse_name(facts, d->name, f);
        if (!sound) fault_point_at(f, "%s/%s", pointer, d->name);
    }
    id_list_free(&names);
    stan_data_free(&given);
    return sound;
}

bool models_read_state(const job_target *t, const json_t *value, const char *pointer, double *state,
                       fault *f) {
    return models_read_values(program_about(program_of(t)), value, pointer, state, f) &&
           (model_check_start(t->target, state, f) || fault_point_at(f, "%s", pointer));
}

static const double *write_nested(json_writer *w, const char *key, const shape *s, int axis,
                                  const double *values) {
    if (axis == s->rank) {
        json_write_number(w, key, *values);
        return values + 1;
    }
    json_write_array(w, key);
    for (int i = 0; i < s->dims[axis]; i++) values = write_nested(w, NULL, s, axis + 1, values);
    json_write_array_end(w);
    return values;
}

static void write_variables(const program_facts *facts, json_writer *w, const char *key,
                            variable_role last, const double *state) {
    json_write_object(w, key);
    for (int i = 0; i < facts->variable_count; i++) {
        const program_variable *v = &facts->variables[i];
        if (v->role <= last) write_nested(w, v->name, &v->shape, 0, state + v->offset);
    }
    json_write_object_end(w);
}

void models_write_values(const program_facts *facts, json_writer *w, const char *key,
                         const double *state) {
    write_variables(facts, w, key, ROLE_PARAMETER, state);
}

void models_write_outputs(const program_facts *facts, json_writer *w, const char *key,
                          const double *outputs) {
    write_variables(facts, w, key, ROLE_OBSERVABLE, outputs);
}

void models_write_state(const job_target *t, json_writer *w, const char *key, const double *state) {
    models_write_values(program_about(program_of(t)), w, key, state);
}
