/* store.h: jobs in a SQLite file, or in a PostgreSQL database that several daemons share. Any
 * thread may call. A write returns once it is committed, and writes that arrive together share one
 * commit. Reads never wait for writes.
 *
 * A claim is a lease, timed by the database's clock. The job's `attempts` is its fencing token: a
 * daemon that has lost the lease cannot write.
 *
 * FAULT_STORE means that the database is full or unreachable, and that the same call may work
 * later. Nothing was changed, unless the database is shared and only the reply was lost: then the
 * change is reported through on_remote_change. */
#pragma once

#include "core/base/buffer.h"
#include "server/store/job.h"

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
    VALUE_ROADS, /* what the router answered */
    /* A running job's snapshots, for other daemons. Its next checkpoint or status deletes them. */
    VALUE_LIVE_RESULT,
    VALUE_LIVE_TRACE,
    VALUE_LIVE_DRAWS,
    VALUE_KINDS,
} value_kind;

/* What a write does to a job's large values: NULL keeps one, and an empty buffer removes it. */
typedef struct {
    const buffer *of[VALUE_KINDS];
} value_set;

typedef enum {
    CHANGE_NONE,
    CHANGE_STATUS,
    CHANGE_CANCEL_REQUESTED,
    CHANGE_WEBHOOK,
    CHANGE_DELETED
} job_change_kind;

/* The callbacks run on the store's thread, in commit order, and before the write that caused them
 * returns. They must not block or call the store. Any may be NULL. */
typedef struct {
    const char *address; /* the path of a SQLite file, or a postgresql:// URL */
    double lease_seconds;
    void (*on_change)(void *context, const job_record *job, job_change_kind reports);
    void (*on_health)(void *context, const fault *failure); /* NULL once it has recovered */
    /* Another daemon has changed the job, perhaps several times, and this is its current record.
     * For a deleted job only the id and the owner are set. */
    void (*on_remote_change)(void *context, const job_record *job, bool deleted);
    void (*on_signal)(void *context, const char *id, unsigned signals); /* see store_signal */
    void (*on_missed_changes)(void *context); /* the backlog was too large or too old */
    void *context;
} store_options;

/* Creates or upgrades the database. Refuses one that is newer, or that cannot be shared and is in
 * use. No fault holds a password. */
store *store_open(const store_options *options, fault *f);
void store_close(store *s); /* accepts NULL */
bool store_is_shared(const store *s);
/* While it is not, only canceling and deleting are tried. It recovers by itself. */
bool store_is_writable(const store *s);

typedef struct {
    const char *idempotency_key, *fingerprint; /* both NULL, or neither */
    int64_t max_queued;     /* with this many of the owner's waiting, FAULT_BUSY */
    char owner[OWNER_SIZE]; /* each has its own keys and its own limit */
} admission_terms;

/* Queues *job, from its id, type, name, seed, priority, cpus, memory, express, tiny and webhook,
 * and fills in the rest, with the owner from `terms`. If the key is taken, *job becomes the job
 * that has it, as by store_find_by_key. */
bool store_insert(store *s, job_record *job, const value_set *values, const admission_terms *terms,
                  fault *f);

/* Which jobs a claim considers. Every tiny job is also express. */
typedef enum { CLAIM_ANY, CLAIM_EXPRESS, CLAIM_TINY, CLAIM_SCOPES } claim_scope;

/* Owners take turns, round-robin by name, in a separate round for each scope. An owner's jobs go
 * in order of priority, then long before express, then oldest first. */
typedef struct {
    claim_scope scope;
    int64_t room;     /* the next job is taken only if it needs no more memory than this */
    int64_t largest;  /* one that needs more is passed over; if express, only once it is canceled */
    bool skips_turns; /* the round goes on from `after_owner`, and not from the last one served */
    char after_owner[OWNER_SIZE];
} claim_terms;

/* Leases the next job. FAULT_NOT_FOUND when none waits, or the next does not fit. */
bool store_claim(store *s, const claim_terms *terms, job_record *job, fault *f);
/* The job that would be claimed next, ignoring `room`. */
bool store_next(store *s, const claim_terms *terms, job_record *job, fault *f);
/* Writes the status, progress, error, memory and lane of a leased job, and `values` (or NULL) with
 * them. While the status is JOB_RUNNING this renews the lease. FAULT_CONFLICT if the lease is lost.
 */
bool store_update(store *s, const job_record *job, const value_set *values, fault *f);
/* Writes the progress of running jobs and renews their leases, in one commit. A job must stop if
 * its lease is lost or a cancel is requested. */
bool store_renew(store *s, const job_record *jobs, int count, bool *must_stop, fault *f);
/* Queues again, or fails, each job whose lease has run out; with `every_lease`, each that is
 * running. `crashed_id` is NULL or the job to blame. */
bool store_reclaim(store *s, bool every_lease, const char *crashed_id, fault *f);
/* The same for one of this daemon's jobs, whose thread is crashing. */
bool store_blame(store *s, const job_record *job, fault *f);
/* Ends a queued job. One that is running, or has a checkpoint, is marked for a worker to end with
 * its best so far. One that has ended stays as it is. */
bool store_cancel(store *s, const char *id, job_record *job, fault *f);
bool store_delete(store *s, const char *id, fault *f);
/* Deletes some of the jobs that ended more than `seconds` ago and have no webhook pending. Sets
 * *more if others may be left. */
bool store_expire(store *s, double seconds, bool *more, fault *f);
/* Passes bits of the caller's choosing to the other daemons' on_signal. `id` may be "". */
bool store_signal(store *s, const char *id, unsigned signals, fault *f);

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
    const char *owner; /* NULL for any; never empty */
} job_filter;

/* Fills up to `limit` records, newest first. Returns how many, or -1. */
int store_list(store *s, const job_filter *filter, job_record *jobs, fault *f);
/* How many jobs have each status, and the age of the oldest that is queued, or 0. It costs the same
 * for any number of jobs. */
bool store_count(store *s, int64_t counts[JOB_STATUSES], double *oldest_seconds, fault *f);

typedef struct {
    char owner[OWNER_SIZE];
    int64_t counts[JOB_STATUSES];
} owner_counts;

/* Fills an empty buffer with the owner_counts of one owner or, with NULL, of all who have had a
 * job. */
bool store_count_by_owner(store *s, const char *owner, buffer *out, fault *f);

/* Webhooks. A job's is due from the commit that ends the job. A claim is a lease: it only puts off
 * the due time, so a daemon that dies in an attempt leaves it to be made again. */

enum { WEBHOOKS_DUE_MAX = 64 };

typedef struct {
    int64_t receiver; /* see webhook_receiver */
    int due;          /* from 1 to WEBHOOKS_DUE_MAX */
} webhook_backlog;

/* Fills an empty buffer with a webhook_backlog for each receiver that has any due. Its cost grows
 * with the receivers, and not with their backlogs. */
bool store_find_webhooks(store *s, buffer *out, fault *f);
/* Leases the longest due of each receiver in the list, which may repeat them, in one commit.
 * Returns how many jobs it filled in, or -1. */
int store_claim_webhooks(store *s, const int64_t *receivers, int count, job_record *jobs, fault *f);

typedef struct {
    const job_record *job; /* as claimed */
    bool ends_attempt;
    const char *error; /* or NULL */
    double delay;      /* seconds until it is due again; INFINITY for never */
} webhook_update;

/* In one commit. Skips a job that is gone, or that has had another attempt meanwhile. */
bool store_update_webhooks(store *s, const webhook_update *updates, int count, fault *f);
