/* jobs.h: the SQL of the jobs table. store.h says what each of these means. They only send their
 * statements, and each names the type of its `input`. */
#pragma once

#include "server/store/values.h"

/* In the order in which jobs_read_record takes them. */
#define RECORD                                                                                  \
    "number, id, type, name, status, seed, priority, cpus, memory, express, cancel_requested, " \
    "tiny, attempts, crashes, interruptions, created_at, started_at, finished_at, "             \
    "lease_expires_at, "                                                                        \
    "phase, fraction, elapsed, iterations, best, current_value, temperature, acceptance_rate, " \
    "standard_error, error_kind, error_code, error_message, error_pointer, error_line, "        \
    "error_column"

void jobs_read_record(job_record *job, const sql_value *v);

/* Fails if a table or a column is missing. */
void jobs_probe_tables(session *s);

typedef struct {
    const claim_terms *terms;
    int64_t lease_milliseconds;
} job_claim;

/* Each is a change's `apply`. */
void jobs_insert(session *s, change *c); /* job_write */
void jobs_update(session *s, change *c); /* job_write */
void jobs_claim(session *s, change *c);  /* job_claim */
void jobs_cancel(session *s, change *c); /* the id */
void jobs_delete(session *s, change *c); /* the id */

enum { JOBS_AT_ONCE = 128 };

typedef struct {
    const void *input;
    job_record *jobs; /* with room for all that may be found */
    int count;
    bool matches; /* the fingerprint, after jobs_find_by_key */
} job_search;

void jobs_get(session *s, void *search);         /* the id */
void jobs_find_by_key(session *s, void *search); /* admission_terms */
void jobs_find_next(session *s, void *search);   /* claim_terms */
void jobs_list(session *s, void *search);        /* job_filter */
/* These two find up to JOBS_AT_ONCE. */
void jobs_find_lapsed(session *s, void *search); /* a bool: whether every lease counts */
void jobs_find_old(session *s, void *search);    /* an int64_t: milliseconds since their end */

typedef struct {
    int64_t *counts;
    int64_t oldest_milliseconds;
} job_census;

void jobs_count(session *s, void *census);
