/* From the bytes of a request to a checked problem. */
#include "server/jobs/job_types.h"

#include "core/base/oom_flag.h"
#include "server/formats/fleets/fleet.h"
#include "server/formats/gunzip.h"
#include "server/jobs/cost.h"
#include "server/net/webhook.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NAME = 200, MOST_PARAMETERS = 100, THREADS_FOR_A_LONG_JOB = 8 };

/* A job that runs this long gains from threads whatever its size. */
static const double LONG_JOB_SECONDS = 0.5;
/* Enough that a job which waits for a router is never taken for a short one. */
static const double ROUTER_SECONDS = 1;

/* NULL if it is absent or empty. */
static const char *parameter_named(const job_source *source, const char *name) {
    for (size_t i = 0; i < source->parameter_count; i++) {
        const job_parameter *p = &source->parameters[i];
        if (strcmp(p->key, name) == 0) return p->value && *p->value ? p->value : NULL;
    }
    return NULL;
}

bool job_request_has_parameter(const job_request *request, const char *name) {
    return parameter_named(request->source, name) != NULL;
}

bool job_request_take_table(job_request *request, const json_t *list, const char *pointer,
                            number_table *out, fault *f) {
    char path[JSON_PATH_SIZE];
    snprintf(path, sizeof path, "%s", pointer + 1);
    for (char *slash; (slash = strchr(path, '/'));) *slash = '.';
    return json_document_take_table(&request->document, list, pointer, job_list_form(path), out, f);
}

static bool read_json_job(job_request *request, text_span text, fault *f) {
    char first = text.data[strspn(text.data, " \t\r\n")];
    json_read_options options = {job_list_form, .watch = request->watch};
    if (!json_read(text, &options, &request->document, f)) {
        if (f->kind != FAULT_UNREADABLE || first == '{' || first == '[') return false;
        int line = f->line, column = f->column;
        fault_raise(f, f->kind, f->code, "%s",
                    first ? "the request is not a JSON job; if it is a file of another kind, name "
                            "that with format=, such as format=csv or format=tsplib"
                          : "the request is empty");
        f->line = line;
        f->column = column;
        return false;
    }
    request->fields = json_incref(request->document.root);
    if (json_object_get(request->fields, "durations") && json_object_get(request->fields, "code")) {
        return fault_invalid(f, "", "this is an OSRM table, not a job; add format=osrm");
    }
    if (json_object_get(request->fields, "vehicles") && !json_object_get(request->fields, "type") &&
        !job_request_has_parameter(request, "type") &&
        !job_request_has_parameter(request, "format")) {
        fault_raise(f, FAULT_INVALID, "missing_field",
                    "type is missing; for a VROOM file, add format=vroom");
        return fault_point_at(f, "/type");
    }
    if (json_is_object(request->fields)) return true;
    return fault_invalid(f, "", "a job must be a JSON object with a \"type\"");
}

/* Reads the body as far as is needed to know the job's type. */
static const job_type *open_request(job_request *request, buffer *inflated, buffer *decoded,
                                    fault *f) {
    const job_source *source = request->source;
    const char *format = parameter_named(source, "format");
    const char *type_name = parameter_named(source, "type");
    text_span text = {source->body ? source->body : "", source->size};
    if (!gunzip(text, request->watch, inflated, &text, f) ||
        !text_decode(text, parameter_named(source, "encoding"), decoded, &text, f))
        return NULL;
    if (!format && solomon_is_format_of(text)) format = "solomon";
    if (!format || strcmp(format, job_json_format.name) == 0) {
        if (!read_json_job(request, text, f)) return NULL;
        return job_type_require(type_name ? type_name : option_text(request->fields, "type"), f);
    }
    const job_type *type;
    if (!job_input_require(format, &type, f)) return NULL;
    if (type_name && !(type = job_type_require(type_name, f))) return NULL;
    const job_input *input = job_type_input(type, format);
    if (input && input->is_json_job) return read_json_job(request, text, f) ? type : NULL;
    request->input = input;
    request->file = text;
    request->fields = json_object();
    if (request->input) return type;
    fault_invalid(f, "/type", "a %s job cannot be made from a %s file", type->name, format);
    return NULL;
}

static bool apply_parameters(job_request *request, const option *table, fault *f) {
    const job_source *source = request->source;
    if (source->parameter_count > MOST_PARAMETERS) {
        return fault_invalid(f, "", "a request has at most %d parameters", MOST_PARAMETERS);
    }
    for (size_t i = 0; i < source->parameter_count; i++) {
        const job_parameter *p = &source->parameters[i];
        for (size_t j = 0; j < i; j++) {
            if (strcmp(source->parameters[j].key, p->key) != 0) continue;
            fault_invalid(f, "", "%.60s is given twice; join the items of a list with commas",
                          p->key);
            return fault_point_at(f, "/%s", p->key);
        }
        if (strcmp(p->key, "format") == 0 || strcmp(p->key, "encoding") == 0) continue;
        if (!options_assign(table, request->fields, p->key, p->value ? p->value : "", f)) {
            return false;
        }
    }
    return true;
}

static bool read_common_options(job_request *request, fault *f) {
    json_t *fields = request->fields;
    const char *name = option_text(fields, "name");
    if (name && strlen(name) > LONGEST_NAME) {
        return fault_invalid(f, "/name", "name must be at most %d bytes long", LONGEST_NAME);
    }
    const char *webhook = option_text(fields, "webhook");
    if (webhook && !request->source->was_accepted &&
        !webhook_check_url(request->source->webhooks, webhook, f))
        return false;
    request->seed = (uint64_t)option_integer(fields, "seed", (int64_t)request->source->drawn_seed);
    request->budget = (budget){
        .time_limit = option_number(fields, "time_limit", 0),
        .max_iterations = (uint64_t)option_integer(fields, "max_iterations", 0),
        .threads = (int)option_integer(fields, "threads", 0),
    };
    const job_source *source = request->source;
    if (source->limits.threads > 0 && request->budget.threads > source->cpus) {
        warn_user(request->warnings, "max_job_threads",
                  "threads was lowered from %d to %d, the most that the CPUs and "
                  "ANNEALD_MAX_JOB_THREADS allow",
                  request->budget.threads, source->cpus);
        request->budget.threads = source->cpus;
    }
    run_set_quota(request->watch, cost_quota(&source->limits, request->budget.time_limit));
    return option_resolve(fields, "seed", json_integer((json_int_t)request->seed), f);
}

static int default_threads(const job_estimate *estimate, const budget *b, int cpus) {
    int threads = estimate->useful_threads;
    bool is_long = fmin(b->time_limit, estimate->seconds) >= LONG_JOB_SECONDS;
    if (is_long && threads < THREADS_FOR_A_LONG_JOB) threads = THREADS_FOR_A_LONG_JOB;
    return (int)fmax(1, fmin(fmin(threads, cpus), MOST_THREADS));
}

static bool finish_plan(job_plan *plan, job_request *request, const option *table, fault *f) {
    budget *b = &plan->budget;
    *b = request->budget;
    b->most_threads = request->source->limits.threads;
    job_estimate estimate = plan->type->estimate(plan->problem, b);
    if (b->threads == 0) {
        b->threads = default_threads(&estimate, b, request->source->cpus);
        estimate = plan->type->estimate(plan->problem, b); /* threads take memory */
    }
    if (!cost_check(request, &estimate, f)) return false;
    if (!option_resolve(request->fields, "threads", json_integer(b->threads), f)) return false;
    plan->settings = options_settings(table, request->fields);
    plan->facts = (job_facts){
        .type = plan->type->name,
        .name = option_text(plan->settings, "name"),
        .webhook = option_text(plan->settings, "webhook"),
        .seed = request->seed,
        .priority = (int)option_integer(request->fields, "priority", 0),
        .seconds = b->time_limit > 0 ? fmin(b->time_limit, estimate.seconds) : estimate.seconds,
        .plan_bytes = sizeof *plan + estimate.problem_bytes,
        .solver_bytes = estimate.solver_bytes,
    };
    if (request->awaits_roads) {
        plan->facts.awaits_roads = true;
        plan->facts.seconds += ROUTER_SECONDS;
        plan->facts.solver_bytes += request->road_bytes;
    }
    return plan->settings || fault_no_memory(f);
}

/* Line ends matter to every kind of file but JSON and XML. */
static void explain_one_line(text_span file, fault *f) {
    if (file.size == 0 || f->line != 1 || strcspn(file.data, "\r\n") != file.size ||
        strchr("{[<", file.data[strspn(file.data, " \t")]))
        return;
    fault raised = *f;
    snprintf(f->message, sizeof f->message,
             "the file is all one line (curl -d drops line ends; use --data-binary): %.400s",
             raised.message);
}

static bool build(job_plan *plan, job_request *request, fault *f) {
    static const option none[] = {{0}};
    const job_input *input = request->input;
    const option table[] = {
        {"type", TAKES_TEXT},
        {.include = job_common_options},
        {.include = plan->type->options},
        {.include = input                     ? job_file_options
                    : plan->type->json_fields ? plan->type->json_fields
                                              : none},
        {.include = input && input->options ? input->options : none},
        {0},
    };
    if (!request->fields) return fault_no_memory(f);
    if (!apply_parameters(request, table, f) ||
        !option_resolve(request->fields, "type", json_string(plan->type->name), f) ||
        !options_check(table, request->fields, "", f) || !read_common_options(request, f)) {
        return false;
    }
    plan->problem = calloc(1, plan->type->problem_size);
    if (!plan->problem) return fault_no_memory(f);
    return plan->type->read(request, plan->problem, f) && finish_plan(plan, request, table, f);
}

job_plan *job_plan_new(const job_source *source, run *watch, fault *f) {
    oom_flag_take();
    job_plan *plan = calloc(1, sizeof *plan);
    job_request request = {.source = source,
                           .watch = plan ? run_new_watch(watch, source->allowance) : NULL};
    if (!request.watch) {
        free(plan);
        return fault_no_memory_null(f);
    }
    request.warnings = &plan->warnings;
    request.printed = &plan->printed;
    run_set_quota(request.watch, cost_quota(&source->limits, 0));
    memory_account *memory = run_memory(request.watch);
    memory_account_use(memory);
    buffer inflated = {0}, decoded = {0};
    plan->type = open_request(&request, &inflated, &decoded, f);
    bool ok = plan->type && build(plan, &request, f);
    if (!ok) explain_one_line(request.file, f);
    if (!ok) cost_explain_timeout(&request, f);
    ok = cost_check_allocations(memory, f) && ok;
    plan->building_seconds = run_worked(request.watch);
    plan->limits = source->limits;
    json_decref(request.fields);
    json_document_free(&request.document);
    buffer_free(&inflated);
    buffer_free(&decoded);
    memory_account_use(NULL);
    plan->held_bytes = memory->held;
    run_free(request.watch);
    if (ok) return plan;
    job_plan_free(plan);
    return NULL;
}

const job_facts *job_plan_facts(const job_plan *plan) {
    return &plan->facts;
}

const warnings *job_plan_warnings(const job_plan *plan) {
    return &plan->warnings;
}

void job_plan_write_settings(const job_plan *plan, json_writer *w, const char *key) {
    json_write_tree(w, key, plan->settings);
}

void job_plan_free(job_plan *plan) {
    if (!plan) return;
    if (plan->problem) plan->type->release(plan->problem);
    free(plan->problem);
    json_decref(plan->settings);
    buffer_free(&plan->printed.text);
    free(plan);
}
