/* store.h: jobs on disk. Any thread may call. A write returns once it is committed, and writes that
 * arrive together share one commit; reads never wait for writes.
 *
 * A claim is a lease, named by the job's `attempts` and timed by the database's clock. Whoever has
 * lost the lease can no longer write. FAULT_STORE means that the database is full or out of reach:
 * nothing was changed, and the same call may work later. */
#pragma once

#include "core/base/buffer.h"
#include "server/store/record.h"

typedef struct store store;

enum {
    CRASHES_MAX = 3,       /* a job fails when it has brought a daemon down this often */
    INTERRUPTIONS_MAX = 50 /* or has lost its lease this often with no checkpoint in between */
};

typedef enum {
    VALUE_REQUEST,
    VALUE_PARAMETERS,
    VALUE_RESULT,
    VALUE_TRACE,
    VALUE_CHECKPOINT,
    VALUE_DRAWS,
    VALUE_KINDS,
} value_kind;

/* What a write does to a job's large values: NULL keeps one, and an empty buffer removes it. */
typedef struct {
    const buffer *of[VALUE_KINDS];
} value_set;

typedef enum { NEWS_NONE, NEWS_STATUS, NEWS_CANCEL_REQUESTED, NEWS_DELETED } job_news;

/* The callbacks come on the store's own thread, in the order of the commits and before the write
 * returns. They must be quick and must not call the store. Either may be NULL. */
typedef struct {
    const char *address; /* the path of a SQLite file */
    double lease_seconds;
    void (*on_news)(void *context, const job_record *job, job_news news);
    void (*on_health)(void *context, const fault *trouble); /* NULL once it has healed */
    void *context;
} store_options;

/* Creates or upgrades the database. Refuses one that is newer, or that cannot be shared and is in
 * use. */
store *store_open(const store_options *options, fault *f);
void store_close(store *s); /* accepts NULL */
/* While it is not, only canceling and deleting are tried. It heals by itself. */
bool store_is_writable(const store *s);

typedef struct {
    const char *idempotency_key, *fingerprint; /* both NULL, or neither */
    int64_t max_queued;                        /* with this many waiting, FAULT_BUSY */
} admission_terms;

/* Queues *job, from its id, type, name, seed, priority, cpus and express, and fills in the rest. If
 * the key is taken, *job becomes the job that has it, as by store_find_by_key. */
bool store_insert(store *s, job_record *job, const value_set *values, const admission_terms *terms,
                  fault *f);
/* Leases the next job: by priority, then by age. FAULT_NOT_FOUND when none waits. */
bool store_claim(store *s, bool express_only, job_record *job, fault *f);
/* Writes the status, progress and error of a leased job, and `values` (or NULL) with them. While
 * the status is JOB_RUNNING this renews the lease. FAULT_CONFLICT if the lease is lost. */
bool store_update(store *s, const job_record *job, const value_set *values, fault *f);
/* Queues again, or fails, each job whose lease has run out. With `at_start`, a database that only
 * one daemon can use gives up all its leases. `crashed_id` is NULL or the job to blame. */
bool store_take_back(store *s, bool at_start, const char *crashed_id, fault *f);
/* Ends a queued job. One that is running, or has a checkpoint, is marked for a worker to end with
 * its best so far. One that has ended stays as it is. */
bool store_cancel(store *s, const char *id, job_record *job, fault *f);
bool store_delete(store *s, const char *id, fault *f);

bool store_get(store *s, const char *id, job_record *job, fault *f);
/* FAULT_NOT_FOUND if the key is free, and FAULT_INVALID if it came with another fingerprint. */
bool store_find_by_key(store *s, const admission_terms *terms, job_record *job, fault *f);
/* Appends the value; nothing if the job has none of this kind, or is gone. */
bool store_read(store *s, const char *id, value_kind kind, buffer *out, fault *f);

typedef struct {
    job_status status; /* JOB_STATUSES for any */
    const char *type;  /* NULL for any */
    int64_t before;    /* only jobs with a lower number */
    int limit;
} job_filter;

/* Fills up to `limit` records, newest first. Returns how many, or -1. */
int store_list(store *s, const job_filter *filter, job_record *jobs, fault *f);
