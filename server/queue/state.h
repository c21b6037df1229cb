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

typedef struct {
    queue *queue;
    int index;
    bool express_only;
    pthread_t thread;
    atomic_uint wanted; /* a bit for each kind of value that someone is waiting for */

    /* Under the queue's lock. */
    pthread_cond_t wake;
    bool idle;
    run *run;       /* NULL between jobs, and then the rest means nothing */
    job_record job; /* as claimed */
    bool canceled;  /* by a user, or as the job is no longer ours; never by a shutdown */
    bool holds_off; /* a cancel waits until the best so far is restored from the checkpoint */
    offer *offers[VALUE_KINDS];
} worker;

enum { RECENT_JOBS = 4096 };

/* The job that last changed or was read among those whose ids hash to this place. */
typedef struct {
    uint64_t changes;
    job_record job;
} recent_job;

struct queue {
    queue_options options;
    store *store;
    shelf shelf;
    run *shutdown; /* canceled when the queue stops, for the parses that belong to no run */
    const char *crashed_id;
    atomic_bool stopping;
    pthread_t keeper;
    bool has_keeper;
    worker *workers;

    pthread_mutex_t lock;   /* guards what follows, and the workers */
    pthread_cond_t changed; /* `stopping`, `recovered` or `live_threads` */
    int worker_count, live_threads;
    bool recovered;    /* the leases of an earlier run have been taken back */
    uint64_t arrivals; /* jobs that became claimable */
    recent_job recent[RECENT_JOBS];
};

/* queue.c */

/* Returns false as soon as the queue is stopping. */
bool queue_pause(queue *q, double seconds);
void queue_thread_ends(queue *q);
/* The rest are called under the lock. */
void queue_wake_worker(queue *q, bool express);
worker *queue_worker_on(queue *q, const char *id); /* or NULL */

/* worker.c */

void *worker_main(void *context);
/* These two are called under the lock, while the worker has a job. */
void worker_cancel(worker *w);
void worker_update_progress(const worker *w, job_record *job);

/* offers.c, for the worker's own thread */

/* Makes whatever has been asked for. */
void offers_serve(worker *w, job_task *task);
/* Takes the bytes over. The caller may read them until its next call. NULL when out of memory. */
const buffer *offers_publish(worker *w, value_kind kind, buffer *bytes, double fresh_until);
void offers_withdraw(worker *w);
/* The run's trace so far, as JSON. */
void write_trace_of(run *r, buffer *out);
