/* jobs.h: the SQL of the jobs table. store.h says what each of these means. Those that take a
 * change are its `apply`, and name the type of its `input`. */
#pragma once

#include "server/store/values.h"

typedef struct {
    const job_record *job;
    const admission_terms *terms; /* for jobs_insert */
    int64_t lease_milliseconds;   /* for jobs_update */
    staging staging;
} job_write;

typedef struct {
    bool express_only;
    int64_t lease_milliseconds;
} claim_terms;

typedef struct {
    bool every_lease;
    const char *crashed_id;
} take_back_terms;

bool jobs_insert(session *s, change *c);    /* job_write */
bool jobs_update(session *s, change *c);    /* job_write */
bool jobs_claim(session *s, change *c);     /* claim_terms */
bool jobs_take_back(session *s, change *c); /* take_back_terms; one job, or no news if none */
bool jobs_cancel(session *s, change *c);    /* the id */
bool jobs_delete(session *s, change *c);    /* the id */

bool jobs_get(session *s, const char *id, job_record *job);
bool jobs_find_by_key(session *s, const admission_terms *terms, job_record *job);
int jobs_list(session *s, const job_filter *filter, job_record *jobs);
