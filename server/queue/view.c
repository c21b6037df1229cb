/* How the jobs stand: the store's news, the jobs that it has lately been about, and live progress.
 * With a shared database a job is always read from the store, so that a client sees a change as
 * soon as any daemon has confirmed it. */
#include "server/queue/log.h"
#include "server/queue/state.h"

#include <string.h>

static recent_job *recent_place(queue *q, const char *id) {
    return &q->recent[job_id_hash(id) % RECENT_JOBS];
}

worker *queue_worker_on(queue *q, const char *id) {
    for (worker *w = q->workers; w < q->workers + q->worker_count; w++) {
        if (w->run && !w->is_leaving && !strcmp(w->job.id, id)) return w;
    }
    return NULL;
}

worker *queue_worker_at(queue *q, const job_record *job) {
    worker *w = job->status == JOB_RUNNING ? queue_worker_on(q, job->id) : NULL;
    return w && w->job.attempts == job->attempts ? w : NULL;
}

/* Rises with each change of status. */
static int64_t stage_of(const job_record *job, bool deleted) {
    if (deleted || job_has_ended(job)) return INT64_MAX - !deleted;
    return 2 * (int64_t)job->attempts + (job->status == JOB_QUEUED);
}

/* Under the lock. The stage of the last news of this job, or 0 if that is forgotten. */
static int64_t stage_heard(queue *q, const char *id) {
    const recent_job *place = recent_place(q, id);
    return strcmp(place->job.id, id) ? 0 : stage_of(&place->job, place->deleted);
}

/* Under the lock. */
static void take_note(queue *q, const job_record *job, bool deleted) {
    recent_job *place = recent_place(q, job->id);
    *place = (recent_job){place->changes + 1, *job, deleted};
    worker *w = queue_worker_on(q, job->id);
    if (w) w->is_leaving = deleted || !queue_worker_at(q, job);
    if (w && (w->is_leaving || job->cancel_requested)) worker_cancel(w);
    turns_hear_news(q, job, !deleted && job->status == JOB_QUEUED);
}

void view_hear_news(void *context, const job_record *job, job_news news) {
    queue *q = context;
    bool deleted = news == NEWS_DELETED;
    pthread_mutex_lock(&q->lock);
    take_note(q, job, deleted);
    if (news == NEWS_STATUS) q->transitions[job->status]++;
    if (news == NEWS_STATUS && job_has_ended(job)) q->run_seconds += job->progress.elapsed;
    pthread_mutex_unlock(&q->lock);
    if (news == NEWS_CANCEL_REQUESTED) return;
    q->options.listener.on_status(q->options.listener.context, job, deleted);
    log_job(job, news);
    if (deleted || job_has_ended(job)) job_plan_free(shelf_take(&q->shelf, job->id));
}

void view_hear_remote_news(void *context, const job_record *job, bool deleted) {
    queue *q = context;
    pthread_mutex_lock(&q->lock);
    bool is_new = stage_of(job, deleted) != stage_heard(q, job->id);
    take_note(q, job, deleted);
    pthread_mutex_unlock(&q->lock);
    if (!is_new) return;
    q->options.listener.on_status(q->options.listener.context, job, deleted);
    if (deleted || job->status != JOB_QUEUED) job_plan_free(shelf_take(&q->shelf, job->id));
}

void view_hear_of_missed_news(void *context) {
    queue *q = context;
    log_event("warning", "store", "some of the other daemons' changes were missed");
    shelf_clear(&q->shelf);
    q->options.listener.on_doubt(q->options.listener.context);
}

/* Under the lock. */
static void add_live_progress(queue *q, job_record *job) {
    worker *w = queue_worker_at(q, job);
    if (w) worker_update_progress(w, job);
}

static bool recall(queue *q, const char *id, job_record *job, uint64_t *changes) {
    pthread_mutex_lock(&q->lock);
    const recent_job *place = recent_place(q, id);
    *changes = place->changes;
    bool known = !place->deleted && !strcmp(place->job.id, id);
    if (known) {
        *job = place->job;
        add_live_progress(q, job);
    }
    pthread_mutex_unlock(&q->lock);
    return known;
}

bool view_recall(queue *q, const char *id, job_record *job) {
    uint64_t changes;
    return recall(q, id, job, &changes);
}

bool queue_peek(queue *q, const char *id, job_record *job) {
    return !q->is_shared && view_recall(q, id, job);
}

static bool get_shared(queue *q, const char *id, job_record *job, fault *f) {
    bool found = store_get(q->store, id, job, f);
    pthread_mutex_lock(&q->lock);
    if (found) {
        add_live_progress(q, job);
        if (job->status == JOB_RUNNING && !queue_worker_at(q, job)) q->polled_at = clock_seconds();
    } else if (f->kind == FAULT_STORE) {
        const worker *w = queue_worker_on(q, id);
        found = w && worker_job(w, job);
    }
    pthread_mutex_unlock(&q->lock);
    return found;
}

bool queue_get(queue *q, const char *id, job_record *job, fault *f) {
    if (q->is_shared) return get_shared(q, id, job, f);
    uint64_t changes;
    if (recall(q, id, job, &changes)) return true;
    if (!store_get(q->store, id, job, f)) return false;
    pthread_mutex_lock(&q->lock);
    recent_job *place = recent_place(q, job->id);
    /* Or it may be out of date already. */
    if (place->changes == changes) *place = (recent_job){changes, *job};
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

void queue_visit_running(queue *q, void (*visit)(void *context, const job_record *job),
                         void *context) {
    job_record job;
    q->streamed_at = clock_seconds();
    pthread_mutex_lock(&q->lock);
    for (int i = 0; i < q->worker_count; i++) {
        if (worker_job(&q->workers[i], &job)) visit(context, &job);
    }
    for (int i = 0; i < q->running_anywhere_count; i++) {
        const job_record *other = &q->running_anywhere[i];
        int64_t heard = stage_heard(q, other->id);
        bool is_current = heard == 0 || heard == stage_of(other, false);
        if (is_current && !queue_worker_on(q, other->id)) visit(context, other);
    }
    pthread_mutex_unlock(&q->lock);
}

bool queue_measure(queue *q, queue_figures *out, fault *f) {
    pthread_mutex_lock(&q->lock);
    *out = (queue_figures){.run_seconds = q->run_seconds};
    memcpy(out->transitions, q->transitions, sizeof out->transitions);
    for (const worker *w = q->workers; w < q->workers + q->worker_count; w++) {
        out->workers += w->role != SPARE_WORKER;
        if (!w->run || w->is_leaving) continue;
        out->busy_workers += w->role != SPARE_WORKER;
        out->memory_reserved += (size_t)w->reserved;
    }
    pthread_mutex_unlock(&q->lock);
    return store_count(q->store, out->stored, &out->oldest_queued_seconds, f);
}
