#include "server/jobs/equilibrium.h"

const option equilibrium_options[] = {
    {"temperature", TAKES_NUMBER, "The law is proportional to exp(-E / temperature).", "1",
     TEMPERATURE_RANGE},
    {"kernel", TAKES_TEXT, "How a chain moves.", "auto", .choices = kernel_names},
    {0},
};

bool equilibrium_finish_result(job_result *result, const char *method, kernel_kind kernel,
                               const warnings *found, fault *f) {
    for (int i = 0; i < found->count; i++) {
        warn_user(&result->warnings, found->items[i].code, "%s", found->items[i].message);
    }
    return option_resolve(result->settings, "method", json_string(method), f) &&
           option_resolve(result->settings, "kernel", json_string(kernel_names[kernel]), f);
}
