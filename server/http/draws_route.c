/* The handler that shows a job's draws. */
#include "server/http/routes.h"

#include <string.h>

/* How long a request waits for a worker that is in a long step. */
static const double patience = 2;

static const job_format *format_asked_for(exchange *x, job_record *job, fault *f) {
    const char *name = x->query.text[QUERY_FORMAT];
    if (!queue_get(x->service->queue, x->id, job, f)) return NULL;
    return job_draws_format(job->type, name ? name : "json", f);
}

/* Turns the packed draws, which are in the reply, into text. */
static bool convert_draws(exchange *x, fault *f) {
    job_record job;
    const job_format *format = format_asked_for(x, &job, f);
    if (!format) return false;
    int chain = x->query.text[QUERY_CHAIN] ? (int)x->query.number[QUERY_CHAIN] : -1;
    buffer packed = x->reply;
    x->reply = (buffer){0};
    bool converted = job_draws_convert(&packed, format, chain, &x->reply, f);
    buffer_free(&packed);
    if (converted && strcmp(format->name, "json") != 0) {
        reply_header(x, "Content-Disposition", "inline; filename=\"%s-%d.%s\"", x->id,
                     chain < 0 ? 0 : chain, format->extension);
    }
    return converted && reply_with(x, 200, format->media_type);
}

bool show_draws(exchange *x, fault *f) {
    job_record job;
    watcher_prepare(&x->watcher);
    if (!format_asked_for(x, &job, f)) return false;
    bool coming;
    double asked_at = x->watcher.expired ? 0 : x->asked_at;
    if (!queue_read(x->service->queue, &job, VALUE_DRAWS, asked_at, &x->reply, &coming, f)) {
        return false;
    }
    if (coming) return exchange_wait(x, show_draws, ON_VALUE, x->asked_at + patience);
    if (x->reply.failed) return fault_no_memory(f);
    if (x->reply.size >= LARGE_BYTES) return exchange_go_on(x, convert_draws, ON_CONVERTER);
    if (x->reply.size > 0) return convert_draws(x, f);
    if (job_has_ended(&job)) {
        return fault_raise(f, FAULT_CONFLICT, "no_result", "the job ended with no draws kept");
    }
    return fault_raise(f, FAULT_CONFLICT, "not_ready", "the job is %s and has no draws yet",
                       job_status_name(job.status));
}
