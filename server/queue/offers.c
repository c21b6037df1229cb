/* The values of a running job, which only its worker can make. */
#include "server/queue/job_json.h"
#include "server/queue/state.h"

#include <stdlib.h>

/* A value is reused for this many times as long as it took to make, so that watching a job costs
 * it at most 2% of its time for each kind. */
static const double reuse_factor = 100;

static bool (*const makers[VALUE_KINDS])(job_task *task, buffer *out, fault *f) = {
    [VALUE_RESULT] = job_task_write_result,
    [VALUE_DRAWS] = job_task_pack_draws,
};

void offers_release(offer *o) {
    if (!o || atomic_fetch_sub(&o->holders, 1) > 1) return;
    buffer_free(&o->bytes);
    free(o);
}

static void replace(worker *w, value_kind kind, offer *newer) {
    pthread_mutex_lock(&w->queue->lock);
    offer *older = w->offers[kind];
    w->offers[kind] = newer;
    w->wanted &= ~(1U << kind);
    if (w->asked_from_afar[kind] > 0) relay_wake(w->queue);
    pthread_mutex_unlock(&w->queue->lock);
    offers_release(older);
}

const buffer *offers_publish(worker *w, value_kind kind, buffer *bytes, double fresh_until) {
    offer *o = malloc(sizeof *o);
    if (!o) return NULL;
    *o = (offer){.holders = 1, .fresh_until = fresh_until, .bytes = *bytes};
    *bytes = (buffer){0};
    replace(w, kind, o);
    const queue_listener *listener = &w->queue->options.listener;
    listener->on_value(listener->context, w->job.id);
    return &o->bytes;
}

void offers_serve(worker *w, job_task *task) {
    for (value_kind kind = 0; kind < VALUE_KINDS; kind++) {
        if (!makers[kind] || !(w->wanted & 1U << kind)) continue;
        double started = clock_seconds();
        buffer bytes = {0};
        fault none_yet;
        if (!makers[kind](task, &bytes, &none_yet) || bytes.failed) buffer_free(&bytes);
        double now = clock_seconds();
        /* If the run has ended meanwhile, the value calls itself final before it is stored. */
        if (run_stop_reason(w->run) == STOP_NONE) {
            offers_publish(w, kind, &bytes, now + reuse_factor * (now - started));
        }
        buffer_free(&bytes);
    }
}

void offers_withdraw(worker *w) {
    for (value_kind kind = 0; kind < VALUE_KINDS; kind++) {
        if (w->offers[kind] || w->wanted) replace(w, kind, NULL);
    }
}

void write_trace_of(run *r, buffer *out) {
    trace t;
    run_copy_trace(r, &t);
    write_trace(out, &t);
}

offer *offers_hold(worker *w, value_kind kind, double asked_at, bool *coming) {
    offer *o = w->offers[kind];
    *coming = asked_at > (o ? o->fresh_until : 0);
    if (*coming) w->wanted |= 1U << kind;
    if (*coming || !o) return NULL;
    o->holders++;
    return o;
}

/* The run keeps its trace under a lock of its own, so no one need wait for the worker. */
void offers_write_trace(queue *q, const char *id, buffer *out) {
    trace t;
    t.count = 0;
    pthread_mutex_lock(&q->lock);
    worker *w = queue_worker_on(q, id);
    if (w) run_copy_trace(w->run, &t);
    pthread_mutex_unlock(&q->lock);
    if (t.count > 0) write_trace(out, &t);
}

/* Appends nothing if the worker has nothing to show. */
static bool read_live(queue *q, const job_record *job, value_kind kind, double asked_at,
                      buffer *out, bool *coming, fault *f) {
    pthread_mutex_lock(&q->lock);
    worker *w = queue_worker_at(q, job);
    offer *o = w && makers[kind] ? offers_hold(w, kind, asked_at, coming) : NULL;
    pthread_mutex_unlock(&q->lock);
    if (!w) return !q->is_shared || relay_read(q, job->id, kind, asked_at, out, coming, f);
    if (kind == VALUE_TRACE) offers_write_trace(q, job->id, out);
    if (o && o->bytes.size > 0) buffer_append(out, o->bytes.data, o->bytes.size);
    offers_release(o);
    return true;
}

bool queue_read(queue *q, const job_record *job, value_kind kind, double asked_at, buffer *out,
                bool *coming, fault *f) {
    size_t before = out->size;
    *coming = false;
    if (job->status == JOB_RUNNING && !read_live(q, job, kind, asked_at, out, coming, f)) {
        return false;
    }
    if (*coming || out->size > before) return true;
    if (!store_read(q->store, job->id, kind, out, f)) return false;
    static const trace no_points;
    if (kind == VALUE_TRACE && out->size == before) write_trace(out, &no_points);
    return true;
}
