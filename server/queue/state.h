/* state.h: what the queue's own files share. */
#pragma once

#include "server/queue/queue.h"
#include "server/queue/shelf.h"
#include "server/store/timed_wait.h"

#include <stdatomic.h>

/* A value that a worker made on request. It never changes, and its last holder frees it. */
typedef struct {
    atomic_int holders;
    double fresh_until;
    buffer bytes;
} offer;

/* In this order among the workers. A tiny job's time goes into waiting for its two commits, so the
 * spare workers are there to have many such jobs in each commit. They take turns at one CPU. */
typedef enum { EXPRESS_WORKER, ORDINARY_WORKER, SPARE_WORKER } worker_role;

typedef struct {
    queue *queue;
    int index;
    worker_role role;
    pthread_t thread;
    atomic_uint wanted; /* a bit for each kind of value that someone is waiting for */

    /* Under the queue's lock. */
    pthread_cond_t wake;
    bool idle, was_prodded;
    int64_t reserved, lacks; /* bytes of memory: what it has, or what it waits for */
    run *run;                /* NULL between jobs, and then the rest means nothing */
    job_record job;          /* as claimed */
    bool is_leaving;         /* the store no longer has the job as this attempt's */
    bool canceled;           /* by a user, or as the job is no longer ours; never by a shutdown */
    bool holds_off; /* a cancel waits until the best so far is restored from the checkpoint */
    offer *offers[VALUE_KINDS];
    double asked_from_afar[VALUE_KINDS]; /* when another daemon did; 0 once it is answered */
    double relayed_until[VALUE_KINDS];   /* the stored copy will do until then */
} worker;

enum { RECENT_JOBS = 4096, REQUEST_LOGS = 256 };

/* How often progress passes between daemons, while someone looks. */
#define RELAY_SECONDS 0.1

/* The job that last changed or was read among those whose ids hash to this place. */
typedef struct {
    uint64_t changes;
    job_record job;
    bool deleted;
} recent_job;

/* This daemon's requests for the values of a job that runs elsewhere. */
typedef struct {
    char id[JOB_ID_SIZE];
    double sent_at[VALUE_KINDS], delivered_at[VALUE_KINDS];
} request_log;

struct queue {
    queue_options options;
    store *store;
    bool is_shared;
    shelf shelf;
    run *shutdown; /* canceled when the queue stops, for the parses that belong to no run */
    const char *crashed_id;
    atomic_bool stopping;
    pthread_t keeper, relay;
    bool has_keeper, has_relay;
    int relay_bell; /* an eventfd */
    worker *workers;
    pthread_mutex_t spare_cpu;
    pthread_mutex_t borrower;              /* one build at a time borrows the jobs' memory */
    _Atomic double polled_at, streamed_at; /* when a client last looked at others' progress */
    _Atomic double watched_until;          /* others' clients look at this daemon's */

    pthread_mutex_t lock;     /* guards what follows, and the workers */
    pthread_cond_t changed;   /* `stopping`, `may_claim` or `live_threads` */
    pthread_cond_t delivered; /* `requests` */
    int worker_count, live_threads;
    atomic_bool may_claim; /* not until an earlier run's leases are taken back, nor in a crash */
    uint64_t arrivals;     /* jobs that became claimable */
    int64_t reserved, reserved_by_ordinary;
    worker *gatherer; /* or NULL: see turns.c */
    uint64_t transitions[JOB_STATUSES];
    double run_seconds;
    job_record *running_anywhere; /* as last read, while there are event streams */
    int running_anywhere_count;
    request_log requests[REQUEST_LOGS];
    recent_job recent[RECENT_JOBS];
};

/* queue.c */

/* Returns false as soon as the queue is stopping. */
bool queue_pause(queue *q, double seconds);
void queue_thread_ends(queue *q);

/* view.c */

void view_hear_news(void *context, const job_record *job, job_news news);
void view_hear_remote_news(void *context, const job_record *job, bool deleted);
void view_hear_of_missed_news(void *context);
/* The job as last heard of. False if it is deleted or forgotten. */
bool view_recall(queue *q, const char *id, job_record *job);
/* Under the lock: the worker that runs this job, or this very attempt at it; or NULL. */
worker *queue_worker_on(queue *q, const char *id);
worker *queue_worker_at(queue *q, const job_record *job);

/* turns.c */

/* Gives up the worker's memory, and waits for its next job. False once the queue is stopping. */
bool turns_take(worker *w, job_record *job);
/* The most that an express job may need. */
int64_t turns_express_memory(const queue *q);
/* Reserves what the ordinary workers have left, until it is repaid. Returns how much. */
int64_t turns_lend(queue *q, bool *is_all);
void turns_repay(queue *q, int64_t bytes);
/* These two are called under the lock. */
void turns_hear_news(queue *q, const job_record *job, bool is_claimable);
void turns_wake_all(queue *q);

/* keeper.c */

void *keeper_main(void *context);
/* With a full disk this can fail at first. The daemon then serves reads, and tries again. */
bool keeper_recover(queue *q);

/* relay.c, for a shared database */

void *relay_main(void *context);
void relay_wake(queue *q);
void relay_hear_signal(void *context, const char *id, unsigned signals);
/* As queue_read, for a job that runs elsewhere. It appends nothing if the stored value is newest.
 */
bool relay_read(queue *q, const char *id, value_kind kind, double asked_at, buffer *out,
                bool *coming, fault *f);

/* worker.c */

void *worker_main(void *context);
/* The rest are called under the lock. The job with its live progress, if the worker has one. */
bool worker_job(const worker *w, job_record *job);
/* These two only while it has one. */
void worker_cancel(worker *w);
void worker_update_progress(const worker *w, job_record *job);

/* offers.c */

/* Under the lock. The worker's offer, or NULL. If it is too old for a question put at `asked_at`,
 * asks for another and sets *coming. */
offer *offers_hold(worker *w, value_kind kind, double asked_at, bool *coming);
void offers_release(offer *o); /* accepts NULL */
/* The trace of a job that runs here, as JSON. Nothing if there is none. */
void offers_write_trace(queue *q, const char *id, buffer *out);

/* The rest are for the worker's own thread. */

/* Makes whatever has been asked for. */
void offers_serve(worker *w, job_task *task);
/* Takes the bytes over. The caller may read them until its next call. NULL when out of memory. */
const buffer *offers_publish(worker *w, value_kind kind, buffer *bytes, double fresh_until);
void offers_withdraw(worker *w);
/* The run's trace so far, as JSON. */
void write_trace_of(run *r, buffer *out);
