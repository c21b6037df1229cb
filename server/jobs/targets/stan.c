/* The kind `stan`: a Stan program and its data. */
#include "server/jobs/targets/models.h"

const option stan_fields[] = {
    {"program", TAKES_TEXT, "The text of a Stan program.", .flags = REQUIRED},
    {.include = model_data_fields},
    {0},
};

static void warn_of_missing_priors(const program_facts *facts, warnings *found) {
    enum { MOST_NAME_BYTES = 200 };
    buffer names = {0};
    for (int i = 0; i < facts->variable_count && names.size < MOST_NAME_BYTES; i++) {
        if (!facts->variables[i].lacks_prior) continue;
        buffer_printf(&names, "%s%s", names.size ? ", " : "", facts->variables[i].name);
    }
    if (names.size) {
        warn_user(found, "no_prior",
                  "no prior is stated for %s; a flat density of 1 stands in, so log_z is not an "
                  "evidence to compare models by",
                  names.data);
    }
    buffer_free(&names);
}

static bool read_target(job_target *t, const target_request *r, fault *f) {
    program_source source = {
        .kind = SOURCE_STAN,
        .text = {.text = option_text(r->fields, "program"), .pointer = "/target/program"},
    };
    if (!models_compile(t, source, r, f)) return false;
    if (r->purpose == PURPOSE_NORMALIZE) {
        warn_of_missing_priors(program_about(((model_job_target *)t)->program), r->job->warnings);
    }
    return true;
}

const target_kind stan_kind = {MODEL_KIND, .read = read_target};
