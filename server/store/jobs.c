#include "server/store/jobs.h"

#include <stdio.h>

/* In the order in which read_record takes them. */
#define RECORD                                                                                    \
    "number, id, type, name, status, seed, priority, cpus, express, cancel_requested, attempts, " \
    "crashes, interruptions, created_at, started_at, finished_at, phase, fraction, elapsed, "     \
    "iterations, best, current_value, temperature, acceptance_rate, standard_error, "             \
    "error_kind, error_code, error_message, error_pointer, error_line, error_column"

enum { STATEMENT_SIZE = 1024 };

static void copy_text(char *to, size_t size, const sql_value *from) {
    if (from->bytes) memcpy(to, from->bytes, from->size < size ? from->size : size - 1);
}

/* SQLite's RETURNING gives a whole number as an integer, even from a REAL column. */
static double real_of(const sql_value *v) {
    return v->type == SQL_REAL ? v->real : v->type == SQL_INTEGER ? (double)v->integer : NAN;
}

static void read_record(void *context, const sql_value *v) {
    job_record *job = context;
    memset(job, 0, sizeof *job);
    char status[16] = "";
    job->number = v++->integer;
    copy_text(job->id, sizeof job->id, v++);
    copy_text(job->type, sizeof job->type, v++);
    copy_text(job->name, sizeof job->name, v++);
    copy_text(status, sizeof status, v++);
    job->status = job_status_named(status) < JOB_STATUSES ? job_status_named(status) : JOB_FAILED;
    job->seed = v++->integer;
    job->priority = (int)v++->integer;
    job->cpus = (int)v++->integer;
    job->express = v++->integer;
    job->cancel_requested = v++->integer;
    job->attempts = (int)v++->integer;
    job->crashes = (int)v++->integer;
    job->interruptions = (int)v++->integer;
    job->created_at = v++->integer;
    job->started_at = v++->integer;
    job->finished_at = v++->integer;
    progress *p = &job->progress;
    copy_text(p->phase, sizeof p->phase, v++);
    p->fraction = real_of(v++);
    p->elapsed = real_of(v++);
    p->iterations = (uint64_t)v++->integer;
    p->best = real_of(v++);
    p->current = real_of(v++);
    p->temperature = real_of(v++);
    p->acceptance_rate = real_of(v++);
    p->standard_error = real_of(v++);
    job->error.kind = (fault_kind)v++->integer;
    copy_text(job->error_code, sizeof job->error_code, v++);
    copy_text(job->error.message, sizeof job->error.message, v++);
    copy_text(job->error.pointer, sizeof job->error.pointer, v++);
    job->error.line = (int)v++->integer;
    job->error.column = (int)v->integer;
}

static void read_next_record(void *context, const sql_value *columns) {
    job_record **next = context;
    read_record((*next)++, columns);
}

static bool found_one(session *s, int rows) {
    return rows > 0 || (rows == 0 && fault_no_job(s->fault));
}

bool jobs_get(session *s, const char *id, job_record *job) {
    return found_one(s, SQL_ROWS(s, "SELECT " RECORD " FROM jobs WHERE id = $1", read_record, job,
                                 sql_text(id)));
}

typedef struct {
    const char *fingerprint;
    job_record *job;
    bool matches;
} key_lookup;

static void read_keyed_record(void *context, const sql_value *columns) {
    key_lookup *lookup = context;
    lookup->matches = columns[0].bytes && !strcmp(columns[0].bytes, lookup->fingerprint);
    read_record(lookup->job, columns + 1);
}

bool jobs_find_by_key(session *s, const admission_terms *terms, job_record *job) {
    key_lookup lookup = {.fingerprint = terms->fingerprint, .job = job};
    int rows = SQL_ROWS(s, "SELECT fingerprint, " RECORD " FROM jobs WHERE idempotency_key = $1",
                        read_keyed_record, &lookup, sql_text(terms->idempotency_key));
    if (!found_one(s, rows)) return false;
    return lookup.matches ||
           fault_raise(s->fault, FAULT_INVALID, "idempotency_key_reused",
                       "this Idempotency-Key came with a different request; use a new key");
}

int jobs_list(session *s, const job_filter *filter, job_record *jobs) {
    /* A statement for each combination of filters, so that each walks an index of its own. */
    bool by_status = filter->status != JOB_STATUSES;
    char text[STATEMENT_SIZE];
    snprintf(text, sizeof text,
             "SELECT " RECORD " FROM jobs WHERE number < $1%s%s ORDER BY number DESC LIMIT $2",
             by_status ? " AND status = $3" : "", filter->type ? " AND type = $4" : "");
    return SQL_ROWS(
        s, text, read_next_record, &jobs, sql_integer(filter->before), sql_integer(filter->limit),
        sql_text(by_status ? job_status_name(filter->status) : NULL), sql_text(filter->type));
}

static bool has_room_in_queue(session *s, int64_t max_queued) {
    int64_t queued = 0;
    if (SQL_ROWS(s, "SELECT count FROM job_counts WHERE status = $1", sql_read_integer, &queued,
                 sql_text(job_status_name(JOB_QUEUED))) < 0) {
        return false;
    }
    return queued < max_queued ||
           fault_raise(s->fault, FAULT_BUSY, "queue_full",
                       "the queue is full, with %lld jobs waiting; try again when some have run",
                       (long long)queued);
}

bool jobs_insert(session *s, change *c) {
    const job_write *in = c->input;
    const job_record *job = in->job;
    if (in->terms->idempotency_key) {
        if (jobs_find_by_key(s, in->terms, &c->job)) return true;
        if (s->fault->kind != FAULT_NOT_FOUND) return false;
    }
    c->news = NEWS_STATUS;
    return has_room_in_queue(s, in->terms->max_queued) &&
           SQL_ROWS(s,
                    "INSERT INTO jobs (id, type, name, seed, priority, cpus, express, "
                    "idempotency_key, fingerprint, created_at) "
                    "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, now_ms()) RETURNING " RECORD,
                    read_record, &c->job, sql_text(job->id), sql_text(job->type),
                    sql_text(job->name), sql_integer(job->seed), sql_integer(job->priority),
                    sql_integer(job->cpus), sql_integer(job->express),
                    sql_text(in->terms->idempotency_key), sql_text(in->terms->fingerprint)) > 0 &&
           values_attach(s, &in->staging, c->job.number);
}

bool jobs_claim(session *s, change *c) {
    const claim_terms *in = c->input;
    char text[STATEMENT_SIZE];
    snprintf(text, sizeof text,
             "UPDATE jobs SET status = 'running', attempts = attempts + 1, "
             "started_at = coalesce(started_at, now_ms()), lease_expires_at = now_ms() + $1, "
             "phase = 'reading' WHERE number = (SELECT number FROM jobs WHERE status = 'queued'%s "
             "ORDER BY priority DESC, number LIMIT 1 %s) RETURNING " RECORD,
             in->express_only ? " AND express = 1" : "", s->engine->skip_locked);
    c->news = NEWS_STATUS;
    return found_one(s,
                     SQL_ROWS(s, text, read_record, &c->job, sql_integer(in->lease_milliseconds)));
}

bool jobs_update(session *s, change *c) {
    const job_write *in = c->input;
    const job_record *job = in->job;
    const progress *p = &job->progress;
    int rows = SQL_ROWS(
        s,
        "UPDATE jobs SET status = $3, lease_expires_at = now_ms() + $4, "
        "finished_at = CASE WHEN $5 = 1 THEN now_ms() END, crashes = $6, interruptions = $7, "
        "phase = coalesce($8, phase), fraction = coalesce($9, fraction), elapsed = $10, "
        "iterations = $11, best = $12, current_value = $13, temperature = $14, "
        "acceptance_rate = $15, error_kind = $16, error_code = $17, error_message = $18, "
        "error_pointer = $19, error_line = $20, error_column = $21, standard_error = $22 "
        "WHERE id = $1 AND attempts = $2 AND status = 'running' RETURNING " RECORD,
        read_record, &c->job, sql_text(job->id), sql_integer(job->attempts),
        sql_text(job_status_name(job->status)), sql_integer(in->lease_milliseconds),
        sql_integer(job_has_ended(job)), sql_integer(job->crashes), sql_integer(job->interruptions),
        sql_text(job->status == JOB_QUEUED ? "queued" : p->phase), sql_real(p->fraction),
        sql_real(p->elapsed), sql_integer((int64_t)p->iterations), sql_real(p->best),
        sql_real(p->current), sql_real(p->temperature), sql_real(p->acceptance_rate),
        sql_integer(job->error.kind), sql_text(job->error_code), sql_text(job->error.message),
        sql_text(job->error.pointer), sql_integer(job->error.line), sql_integer(job->error.column),
        sql_real(p->standard_error));
    if (rows == 0) {
        fault_raise(s->fault, FAULT_CONFLICT, "lease_lost",
                    "the job was deleted or given to another worker");
    }
    if (rows <= 0) return false;
    if (job->status != JOB_RUNNING) c->news = NEWS_STATUS;
    return values_attach(s, &in->staging, c->job.number) &&
           (!job_has_ended(job) || values_discard(s, c->job.number, VALUE_CHECKPOINT)) &&
           (job->status != JOB_FAILED || values_discard(s, c->job.number, VALUE_RESULT));
}

static void judge_lost_lease(job_record *job, const char *crashed_id) {
    fault cause;
    job->status = JOB_QUEUED;
    if (crashed_id && !strcmp(job->id, crashed_id) && ++job->crashes >= CRASHES_MAX) {
        fault_raise(&cause, FAULT_STOPPED, "crashed",
                    "the daemon crashed while running this job, in %d attempts", job->crashes);
        record_fail(job, &cause);
    } else if (++job->interruptions >= INTERRUPTIONS_MAX) {
        fault_raise(&cause, FAULT_STOPPED, "interrupted",
                    "the daemon was killed %d times in a row before this job reached a checkpoint; "
                    "the job may need more memory than the daemon has",
                    job->interruptions);
        record_fail(job, &cause);
    }
}

bool jobs_take_back(session *s, change *c) {
    const take_back_terms *in = c->input;
    char text[STATEMENT_SIZE];
    snprintf(text, sizeof text,
             "SELECT " RECORD " FROM jobs WHERE status = 'running' "
             "AND ($1 = 1 OR lease_expires_at < now_ms()) LIMIT 1 %s",
             s->engine->skip_locked);
    job_record job;
    int rows = SQL_ROWS(s, text, read_record, &job, sql_integer(in->every_lease));
    if (rows <= 0) return rows == 0 && (!in->every_lease || values_discard_staged(s));
    judge_lost_lease(&job, in->crashed_id);
    change update = {.input = &(job_write){.job = &job}};
    if (!jobs_update(s, &update)) return false;
    c->job = update.job;
    c->news = update.news;
    return true;
}

bool jobs_cancel(session *s, change *c) {
    sql_value id = sql_text(c->input);
    c->news = NEWS_STATUS;
    int rows = SQL_ROWS(s,
                        "UPDATE jobs SET status = 'canceled', finished_at = now_ms() "
                        "WHERE id = $1 AND status = 'queued' AND NOT EXISTS (SELECT 1 FROM "
                        "job_values WHERE job = jobs.number AND kind = 'checkpoint') "
                        "RETURNING " RECORD,
                        read_record, &c->job, id);
    if (rows != 0) return rows > 0;
    /* All that is left of its work is to write its result, so it need not wait its turn. */
    c->news = NEWS_CANCEL_REQUESTED;
    rows = SQL_ROWS(s,
                    "UPDATE jobs SET cancel_requested = 1, express = 1 "
                    "WHERE id = $1 AND finished_at IS NULL RETURNING " RECORD,
                    read_record, &c->job, id);
    if (rows != 0) return rows > 0;
    c->news = NEWS_NONE;
    return jobs_get(s, c->input, &c->job);
}

bool jobs_delete(session *s, change *c) {
    c->news = NEWS_DELETED;
    bool deleted = found_one(s, SQL_ROWS(s, "DELETE FROM jobs WHERE id = $1 RETURNING " RECORD,
                                         read_record, &c->job, sql_text(c->input)));
    for (value_kind kind = 0; kind < VALUE_KINDS && deleted; kind++) {
        deleted = values_discard(s, c->job.number, kind);
    }
    return deleted;
}
