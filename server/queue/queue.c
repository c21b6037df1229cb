/* The queue's life, its view of the jobs, and the keeper that renews and takes back leases. */
#include "server/queue/crash.h"
#include "server/queue/log.h"
#include "server/queue/state.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const double lease_seconds = 30, renewal_seconds = 5, recovery_seconds = 0.2;
/* At a shutdown, how long a step may go on before it is cut short. */
static const double step_grace_seconds = 0.7;

static recent_job *recent_place(queue *q, const char *id) {
    return &q->recent[job_id_hash(id) % RECENT_JOBS];
}

worker *queue_worker_on(queue *q, const char *id) {
    for (worker *w = q->workers; w < q->workers + q->worker_count; w++) {
        if (w->run && !strcmp(w->job.id, id)) return w;
    }
    return NULL;
}

/* The express worker is the first. */
void queue_wake_worker(queue *q, bool express) {
    for (int i = express ? 0 : 1; i < q->worker_count; i++) {
        if (!q->workers[i].idle) continue;
        q->workers[i].idle = false;
        pthread_cond_signal(&q->workers[i].wake);
        return;
    }
}

static void hear_news(void *context, const job_record *job, job_news news) {
    queue *q = context;
    bool deleted = news == NEWS_DELETED;
    pthread_mutex_lock(&q->lock);
    recent_job *place = recent_place(q, job->id);
    place->changes++;
    place->job = *job;
    if (deleted) place->job.id[0] = '\0';
    worker *w = queue_worker_on(q, job->id);
    if (w && (deleted || job->cancel_requested)) worker_cancel(w);
    if (w && (deleted || job->status != JOB_RUNNING)) w->job.status = JOB_QUEUED; /* leaving */
    if (!deleted && job->status == JOB_QUEUED) {
        q->arrivals++;
        queue_wake_worker(q, job->express);
    }
    pthread_mutex_unlock(&q->lock);
    if (news == NEWS_CANCEL_REQUESTED) return;
    q->options.listener.on_status(q->options.listener.context, job, deleted);
    log_job(job, news);
    if (deleted || job_has_ended(job)) job_plan_free(shelf_take(&q->shelf, job->id));
}

static void hear_health(void *context, const fault *trouble) {
    (void)context;
    if (trouble) {
        log_event("error", "store", "%s", trouble->message);
    } else {
        log_event("info", "store", "the database can be written again");
    }
}

/* Under the lock. */
static void add_live_progress(queue *q, job_record *job) {
    worker *w = job->status == JOB_RUNNING ? queue_worker_on(q, job->id) : NULL;
    if (w) worker_update_progress(w, job);
}

static bool recall(queue *q, const char *id, job_record *job, uint64_t *changes) {
    pthread_mutex_lock(&q->lock);
    const recent_job *place = recent_place(q, id);
    *changes = place->changes;
    bool known = !strcmp(place->job.id, id);
    if (known) {
        *job = place->job;
        add_live_progress(q, job);
    }
    pthread_mutex_unlock(&q->lock);
    return known;
}

bool queue_peek(queue *q, const char *id, job_record *job) {
    uint64_t changes;
    return recall(q, id, job, &changes);
}

bool queue_get(queue *q, const char *id, job_record *job, fault *f) {
    uint64_t changes;
    if (recall(q, id, job, &changes)) return true;
    if (!store_get(q->store, id, job, f)) return false;
    pthread_mutex_lock(&q->lock);
    recent_job *place = recent_place(q, job->id);
    if (place->changes == changes) place->job = *job; /* or it may be out of date already */
    add_live_progress(q, job);
    pthread_mutex_unlock(&q->lock);
    return true;
}

int queue_list(queue *q, const job_filter *filter, job_record *jobs, fault *f) {
    int count = store_list(q->store, filter, jobs, f);
    pthread_mutex_lock(&q->lock);
    for (int i = 0; i < count; i++) add_live_progress(q, &jobs[i]);
    pthread_mutex_unlock(&q->lock);
    return count;
}

/* Under the lock. */
static bool job_running_at(const worker *w, job_record *job) {
    if (!w->run || w->job.status != JOB_RUNNING) return false;
    *job = w->job;
    worker_update_progress(w, job);
    return true;
}

void queue_visit_running(queue *q, void (*visit)(void *context, const job_record *job),
                         void *context) {
    job_record job;
    pthread_mutex_lock(&q->lock);
    for (int i = 0; i < q->worker_count; i++) {
        if (job_running_at(&q->workers[i], &job)) visit(context, &job);
    }
    pthread_mutex_unlock(&q->lock);
}

static void cancel_here(queue *q, const char *id) {
    pthread_mutex_lock(&q->lock);
    worker *w = queue_worker_on(q, id);
    if (w) worker_cancel(w);
    pthread_mutex_unlock(&q->lock);
}

bool queue_cancel(queue *q, const char *id, job_record *job, fault *f) {
    cancel_here(q, id); /* without waiting for the commit */
    return store_cancel(q->store, id, job, f) && queue_get(q, id, job, f);
}

bool queue_delete(queue *q, const char *id, fault *f) {
    return store_delete(q->store, id, f);
}

bool queue_is_ready(const queue *q) {
    return !q->stopping && store_is_writable(q->store);
}

bool queue_pause(queue *q, double seconds) {
    double deadline = clock_seconds() + seconds;
    pthread_mutex_lock(&q->lock);
    while (!q->stopping && wait_until(&q->changed, &q->lock, deadline)) continue;
    pthread_mutex_unlock(&q->lock);
    return !q->stopping;
}

void queue_thread_ends(queue *q) {
    pthread_mutex_lock(&q->lock);
    q->live_threads--;
    pthread_cond_broadcast(&q->changed);
    pthread_mutex_unlock(&q->lock);
}

/* Returns false if the store could not be asked. */
static bool renew_lease(worker *w) {
    queue *q = w->queue;
    job_record job;
    fault f;
    pthread_mutex_lock(&q->lock);
    bool running = job_running_at(w, &job);
    pthread_mutex_unlock(&q->lock);
    if (!running || store_update(q->store, &job, NULL, &f)) return true;
    if (f.kind != FAULT_CONFLICT) return false;
    pthread_mutex_lock(&q->lock);
    if (w->run && w->job.number == job.number && w->job.attempts == job.attempts) worker_cancel(w);
    pthread_mutex_unlock(&q->lock);
    return true;
}

/* With a full disk this can fail at first. The daemon then serves reads, and tries again. */
static bool recover(queue *q) {
    fault f;
    if (!store_take_back(q->store, true, q->crashed_id, &f)) return false;
    crash_note_remove();
    pthread_mutex_lock(&q->lock);
    q->recovered = true;
    pthread_cond_broadcast(&q->changed);
    pthread_mutex_unlock(&q->lock);
    return true;
}

static void *keep_leases(void *context) {
    queue *q = context;
    pthread_setname_np(pthread_self(), "keeper");
    while (!q->recovered && queue_pause(q, recovery_seconds)) recover(q);
    while (queue_pause(q, renewal_seconds)) {
        /* Renewing comes first, or a daemon that was suspended would take back its own jobs. */
        bool renewed = true;
        for (int i = 0; i < q->worker_count; i++) renewed &= renew_lease(&q->workers[i]);
        fault f;
        if (renewed) store_take_back(q->store, false, NULL, &f);
    }
    queue_thread_ends(q);
    return NULL;
}

queue *queue_open(const queue_options *options, fault *f) {
    queue *q = calloc(1, sizeof *q);
    if (!q) {
        fault_no_memory(f);
        return NULL;
    }
    q->options = *options;
    pthread_mutex_init(&q->lock, NULL);
    timed_condition_init(&q->changed);
    shelf_init(&q->shelf);
    q->shutdown = run_new();
    q->workers = calloc((size_t)options->workers + 1, sizeof *q->workers);
    store_options terms = {options->database, lease_seconds, hear_news, hear_health, q};
    if (q->shutdown && q->workers) {
        q->store = store_open(&terms, f);
    } else {
        fault_no_memory(f);
    }
    if (!q->store) {
        queue_close(q);
        return NULL;
    }
    char note_path[PATH_MAX];
    snprintf(note_path, sizeof note_path, "%s-crash", options->database);
    q->crashed_id = crash_notes_begin(note_path);
    recover(q);
    return q;
}

bool queue_start(queue *q, fault *f) {
    int wanted = q->options.workers > 0 ? q->options.workers + 1 : 0;
    pthread_mutex_lock(&q->lock);
    for (; q->worker_count < wanted; q->worker_count++) {
        worker *w = &q->workers[q->worker_count];
        *w = (worker){.queue = q,
                      .index = q->worker_count,
                      .express_only = q->worker_count == 0,
                      .wake = PTHREAD_COND_INITIALIZER};
        if (pthread_create(&w->thread, NULL, worker_main, w) != 0) break;
    }
    q->has_keeper = q->worker_count == wanted && !pthread_create(&q->keeper, NULL, keep_leases, q);
    q->live_threads = q->worker_count + q->has_keeper;
    pthread_mutex_unlock(&q->lock);
    return q->has_keeper ||
           fault_raise(f, FAULT_MEMORY, "out_of_memory", "the workers' threads cannot be started");
}

bool queue_stop(queue *q, double deadline) {
    run_end(q->shutdown, STOP_CANCELED);
    pthread_mutex_lock(&q->lock);
    q->stopping = true;
    pthread_cond_broadcast(&q->changed);
    for (int i = 0; i < q->worker_count; i++) pthread_cond_signal(&q->workers[i].wake);
    double grace_ends = clock_seconds() + step_grace_seconds;
    while (q->live_threads > 0 && wait_until(&q->changed, &q->lock, grace_ends)) continue;
    for (int i = 0; i < q->worker_count; i++) {
        if (q->workers[i].run) run_end(q->workers[i].run, STOP_CANCELED);
    }
    while (q->live_threads > 0 && wait_until(&q->changed, &q->lock, deadline)) continue;
    bool stopped = q->live_threads == 0;
    pthread_mutex_unlock(&q->lock);
    return stopped;
}

void queue_close(queue *q) {
    if (!q) return;
    for (int i = 0; q->workers && i < q->worker_count; i++)
        pthread_join(q->workers[i].thread, NULL);
    if (q->has_keeper) pthread_join(q->keeper, NULL);
    store_close(q->store);
    shelf_clear(&q->shelf);
    run_free(q->shutdown);
    free(q->workers);
    free(q);
}
