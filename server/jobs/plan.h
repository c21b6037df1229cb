/* plan.h: the inside of a plan, for the code that runs it. */
#pragma once

#include "server/jobs/job_type.h"

struct job_plan {
    const job_type *type;
    void *problem;
    json_t *settings;
    job_facts facts;
    budget budget;
    double building_seconds; /* which count as running */
    double most_seconds;     /* after which it is stopped; 0 for never */
    warnings warnings;
};
