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

static void release(offer *o) {
    if (!o || atomic_fetch_sub(&o->holders, 1) > 1) return;
    buffer_free(&o->bytes);
    free(o);
}

static void replace(worker *w, value_kind kind, offer *newer) {
    pthread_mutex_lock(&w->queue->lock);
    offer *older = w->offers[kind];
    w->offers[kind] = newer;
    w->wanted &= ~(1U << kind);
    pthread_mutex_unlock(&w->queue->lock);
    release(older);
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

/* The run keeps its trace under a lock of its own, so no one need wait for the worker. */
static bool read_trace(queue *q, const char *id, buffer *out, fault *f) {
    trace t;
    t.count = 0;
    pthread_mutex_lock(&q->lock);
    worker *w = queue_worker_on(q, id);
    if (w) run_copy_trace(w->run, &t);
    pthread_mutex_unlock(&q->lock);
    size_t before = out->size;
    if (t.count == 0 && !store_read(q->store, id, VALUE_TRACE, out, f)) return false;
    if (out->size == before) write_trace(out, &t);
    return true;
}

bool queue_read(queue *q, const job_record *job, value_kind kind, double asked_at, buffer *out,
                bool *coming, fault *f) {
    const char *id = job->id;
    *coming = false;
    if (kind == VALUE_TRACE) return read_trace(q, id, out, f);
    pthread_mutex_lock(&q->lock);
    /* A worker still has its last offer for a moment after the job has ended. */
    worker *w = makers[kind] && job->status == JOB_RUNNING ? queue_worker_on(q, id) : NULL;
    offer *o = w ? w->offers[kind] : NULL;
    if (w && asked_at > (o ? o->fresh_until : 0)) {
        w->wanted |= 1U << kind;
        *coming = true;
        o = NULL;
    }
    if (o) o->holders++;
    pthread_mutex_unlock(&q->lock);
    bool offered = o && o->bytes.size > 0;
    if (offered) buffer_append(out, o->bytes.data, o->bytes.size);
    release(o);
    return offered || *coming || store_read(q->store, id, kind, out, f);
}
