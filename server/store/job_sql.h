/* job_sql.h: the SQL of the jobs table; store.h gives each operation's meaning. These functions
 * only send statements. The comment beside each names the type of its `input`. */
#pragma once

#include "server/store/values.h"

#include <pthread.h>

/* In the order in which job_sql_read_record takes them. */
#define RECORD                                                                                  \
    "number, id, type, name, status, seed, priority, cpus, memory, express, cancel_requested, " \
    "tiny, attempts, crashes, interruptions, created_at, started_at, finished_at, "             \
    "lease_expires_at, "                                                                        \
    "phase, fraction, elapsed, iterations, best, current_value, temperature, acceptance_rate, " \
    "standard_error, objective, bound, error_kind, error_code, error_message, error_pointer, "  \
    "error_line, error_column, owner, webhook, webhook_due_at, webhook_attempts, webhook_error"

void job_sql_read_record(job_record *job, const sql_value *v);

/* A row_reader for a write_op's RETURNING RECORD. */
void job_sql_read_changed(void *context, const sql_value *columns);

/* Fails if a table or a column is missing. */
void job_sql_probe_tables(session *s);

/* The owner that this daemon served last, in each scope. It is noted as each claim's row is
 * read, so that claims in one commit can take turns too. */
typedef struct {
    pthread_mutex_t lock;
    char last[CLAIM_SCOPES][OWNER_SIZE];
} owner_turns;

typedef struct {
    const claim_terms *terms;
    owner_turns *turns;
    int64_t lease_milliseconds;
} job_claim;

/* Each is a write_op's `apply`. */
void job_sql_insert(session *s, write_op *c); /* job_write */
void job_sql_update(session *s, write_op *c); /* job_write */
void job_sql_claim(session *s, write_op *c);  /* job_claim */
void job_sql_cancel(session *s, write_op *c); /* the id */
void job_sql_delete(session *s, write_op *c); /* the id */

enum { JOB_BATCH_SIZE = 128 };

typedef struct {
    const void *input;
    job_record *jobs; /* with room for all that may be found */
    int count;
    bool matches; /* the fingerprint, after job_sql_find_by_key */
} job_search;

void job_sql_get(session *s, void *search);         /* the id */
void job_sql_find_by_key(session *s, void *search); /* admission_terms */
void job_sql_find_next(session *s, void *search);   /* job_claim */
void job_sql_list(session *s, void *search);        /* job_filter */
/* These two find up to JOB_BATCH_SIZE. */
void job_sql_find_expired(session *s,
                          void *search);         /* a bool: whether to include unexpired leases */
void job_sql_find_old(session *s, void *search); /* an int64_t: milliseconds since their end */

typedef struct {
    const char *owner; /* NULL for all */
    buffer *by_owner;  /* of owner_counts */
    int64_t oldest_milliseconds;
} job_totals;

void job_sql_count(session *s, void *context); /* a job_totals */
