/* PostgreSQL has no index hints, and plans a prepared statement once, from statistics that in a
 * queue may be long out of date. So sorting is turned off, and each statement is written so that
 * only one index can give its order. */
#include "server/store/job_sql.h"

#include <stdio.h>

static void copy_text(char *to, size_t size, const sql_value *from) {
    if (from->bytes) memcpy(to, from->bytes, from->size < size ? from->size : size - 1);
}

/* SQLite's RETURNING gives a whole number as an integer, even from a REAL column. */
static double real_of(const sql_value *v) {
    return v->type == SQL_REAL ? v->real : v->type == SQL_INTEGER ? (double)v->integer : NAN;
}

void job_sql_read_record(job_record *job, const sql_value *v) {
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
    job->memory = v++->integer;
    job->express = v++->integer;
    job->cancel_requested = v++->integer;
    job->tiny = v++->integer;
    job->attempts = (int)v++->integer;
    job->crashes = (int)v++->integer;
    job->interruptions = (int)v++->integer;
    job->created_at = v++->integer;
    job->started_at = v++->integer;
    job->finished_at = v++->integer;
    job->lease_expires_at = v++->integer;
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
    p->objective = real_of(v++);
    p->bound = real_of(v++);
    job->error.kind = (fault_kind)v++->integer;
    copy_text(job->error_code, sizeof job->error_code, v++);
    copy_text(job->error.message, sizeof job->error.message, v++);
    copy_text(job->error.pointer, sizeof job->error.pointer, v++);
    job->error.line = (int)v++->integer;
    job->error.column = (int)v++->integer;
    copy_text(job->owner, sizeof job->owner, v++);
    copy_text(job->webhook.url, sizeof job->webhook.url, v++);
    job->webhook.due_at = v++->integer;
    job->webhook.attempts = (int)v++->integer;
    copy_text(job->webhook.error, sizeof job->webhook.error, v);
}

static void read_found(void *context, const sql_value *columns) {
    job_search *search = context;
    job_sql_read_record(&search->jobs[search->count++], columns);
}

void job_sql_read_changed(void *context, const sql_value *columns) {
    write_op *c = context;
    c->took_effect = true;
    job_sql_read_record(&c->job, columns);
}

static const void *begin_search(job_search *search) {
    search->count = 0;
    return search->input;
}

void job_sql_probe_tables(session *s) {
    SQL_SEND(s,
             "SELECT " RECORD ", idempotency_key, fingerprint FROM jobs, "
             "(SELECT count FROM job_counts WHERE owner = '') AS counts, "
             "(SELECT job, kind, size, long_value, bytes FROM job_values) AS short_ones, "
             "(SELECT expires_at FROM long_values) AS long_ones, "
             "(SELECT value, start, bytes FROM chunks) AS pieces LIMIT $1",
             sql_integer(0));
}

void job_sql_get(session *s, void *search) {
    const char *id = begin_search(search);
    SQL_ASK(s, "SELECT " RECORD " FROM jobs WHERE id = $1", read_found, search, sql_text(id));
}

static void read_keyed(void *context, const sql_value *columns) {
    job_search *search = context;
    search->matches = columns[0].integer;
    read_found(search, columns + 1);
}

void job_sql_find_by_key(session *s, void *search) {
    const admission_terms *terms = begin_search(search);
    SQL_ASK(s,
            "SELECT CASE WHEN fingerprint = $2 THEN 1 END, " RECORD
            " FROM jobs WHERE idempotency_key = $1 AND owner = $3",
            read_keyed, search, sql_text(terms->idempotency_key), sql_text(terms->fingerprint),
            sql_text_not_null(terms->owner));
}

/* Each combination of filters has an index, whose key joins them into one text. A list of any
 * status merges one range for each. The key begins with the status, so that the changing entries of
 * all owners share a few pages. */
static const char *list_key(const job_filter *filter) {
    if (!filter->owner) return filter->type ? "status || ' ' || type" : "status";
    return filter->type ? "owner <> '' AND status || ' ' || owner || ' ' || type"
                        : "owner <> '' AND status || ' ' || owner";
}

#define NEWEST_FIRST "ORDER BY number DESC LIMIT $2"
#define LISTED_RANGE "SELECT " RECORD " FROM jobs WHERE %s = $%d AND number < $1 "

void job_sql_list(session *s, void *search) {
    const job_filter *filter = begin_search(search);
    sql_value parameters[2 + JOB_STATUSES] = {sql_integer(filter->before),
                                              sql_integer(filter->limit)};
    sql_query query = {.parameters = parameters, 2, read_found, search};
    bool any_status = filter->status == JOB_STATUSES;
    if (any_status && !filter->type && !filter->owner) {
        /* The first condition is that of jobs_by_number, which no other statement may use. */
        query.text = "SELECT " RECORD " FROM jobs WHERE number > 0 AND number < $1 " NEWEST_FIRST;
        s->engine->send(s->connection, &query);
        return;
    }
    /* PostgreSQL merges only ranges that state their own order, and SQLite only those that do not.
     */
    const char *range =
        s->engine->is_shared && any_status ? "(" LISTED_RANGE NEWEST_FIRST ") " : LISTED_RANGE;
    char keys[JOB_STATUSES][2 * OWNER_SIZE], text[JOB_STATUSES * STATEMENT_SIZE], *end = text;
    for (job_status status = 0; status < JOB_STATUSES; status++) {
        if (!any_status && status != filter->status) continue;
        char *key = stpcpy(keys[status], job_status_name(status));
        if (filter->owner) key += sprintf(key, " %.*s", OWNER_SIZE - 1, filter->owner);
        if (filter->type) sprintf(key, " %.32s", filter->type);
        parameters[query.parameter_count++] = sql_text(keys[status]);
        if (end > text) end = stpcpy(end, "UNION ALL ");
        end += sprintf(end, range, list_key(filter), query.parameter_count);
    }
    stpcpy(end, NEWEST_FIRST);
    query.text = text;
    s->engine->send(s->connection, &query);
}

void job_sql_find_expired(session *s, void *search) {
    const bool *every_lease = begin_search(search);
    SQL_ASK(s,
            "SELECT " RECORD " FROM jobs WHERE status = 'running' "
            "AND ($1 = 1 OR lease_expires_at < now_ms()) ORDER BY number LIMIT $2",
            read_found, search, sql_integer(*every_lease), sql_integer(JOB_BATCH_SIZE));
}

void job_sql_find_old(session *s, void *search) {
    const int64_t *milliseconds = begin_search(search);
    SQL_ASK(s,
            "SELECT " RECORD " FROM jobs WHERE finished_at < now_ms() - $1 "
            "AND webhook_due_at IS NULL "
            "ORDER BY finished_at LIMIT $2",
            read_found, search, sql_integer(*milliseconds), sql_integer(JOB_BATCH_SIZE));
}

/* The id of the first job of the next owner after $2, or else of the first owner. $1 is the largest
 * job to consider. With `express = 1`, jobs_in_turn could give the express order too. */
#define NEXT_ID(condition, order)                                                           \
    "coalesce((SELECT id FROM jobs WHERE status = 'queued' AND owner > $2 AND " condition   \
    " ORDER BY owner, " order " LIMIT 1 %s), "                                              \
    "(SELECT id FROM jobs WHERE status = 'queued' AND " condition " ORDER BY owner, " order \
    " LIMIT 1 %s))"
#define NEXT_ORDINARY_ID NEXT_ID("memory <= $1", "priority DESC, express, number")
#define NEXT_SMALL_ID(flag) \
    NEXT_ID(flag " > 0 AND (memory <= $1 OR cancel_requested = 0)", "priority DESC, number")
#define NEXT_EXPRESS_ID NEXT_SMALL_ID("express")
#define NEXT_TINY_ID NEXT_SMALL_ID("tiny")
#define WITH_NEXT_ID(terms, before, after)                             \
    ((terms)->scope == CLAIM_ANY       ? before NEXT_ORDINARY_ID after \
     : (terms)->scope == CLAIM_EXPRESS ? before NEXT_EXPRESS_ID after  \
                                       : before NEXT_TINY_ID after)

static sql_value owner_before_turn(const job_claim *in, char copy[OWNER_SIZE]) {
    if (in->terms->skips_turns) return sql_text_not_null(in->terms->after_owner);
    pthread_mutex_lock(&in->turns->lock);
    memcpy(copy, in->turns->last[in->terms->scope], OWNER_SIZE);
    pthread_mutex_unlock(&in->turns->lock);
    return sql_text_not_null(copy);
}

void job_sql_find_next(session *s, void *search) {
    const job_claim *in = begin_search(search);
    char text[STATEMENT_SIZE], after[OWNER_SIZE];
    snprintf(text, sizeof text,
             WITH_NEXT_ID(in->terms, "SELECT " RECORD " FROM jobs WHERE id = ", ""), "", "");
    SQL_ASK(s, text, read_found, search, sql_integer(in->terms->largest),
            owner_before_turn(in, after));
}

/* The rows come in order of their owners. */
static void read_count(void *context, const sql_value *columns) {
    buffer *all = ((job_totals *)context)->by_owner;
    owner_counts next = {0};
    copy_text(next.owner, sizeof next.owner, &columns[0]);
    if (!all->size || strcmp(((owner_counts *)(all->data + all->size))[-1].owner, next.owner) != 0)
        buffer_append(all, &next, sizeof next);
    job_status status = job_status_named(columns[1].bytes ? columns[1].bytes : "");
    if (all->failed || status == JOB_STATUSES) return;
    ((owner_counts *)(all->data + all->size))[-1].counts[status] = columns[2].integer;
}

static void read_oldest(void *context, const sql_value *columns) {
    ((job_totals *)context)->oldest_milliseconds = columns[0].integer;
}

void job_sql_count(session *s, void *context) {
    job_totals *totals = context;
    totals->by_owner->size = 0;
    if (totals->owner) {
        SQL_ASK(s, "SELECT owner, status, count FROM job_counts WHERE owner = $1", read_count,
                totals, sql_text(totals->owner));
        return;
    }
    const char *all = "SELECT owner, status, count FROM job_counts ORDER BY owner";
    s->engine->send(s->connection, &(sql_query){all, .read = read_count, .context = totals});
    SQL_ASK(s, "SELECT now_ms() - created_at FROM jobs WHERE status = $1 ORDER BY number LIMIT 1",
            read_oldest, totals, sql_text(job_status_name(JOB_QUEUED)));
}

void job_sql_insert(session *s, write_op *c) {
    const job_write *in = c->input;
    const job_record *job = in->job;
    const char *url = job->webhook.url;
    const sql_value none = {.type = SQL_NULL};
    c->reports = CHANGE_STATUS;
    SQL_ASK(
        s,
        "INSERT INTO jobs (id, type, name, seed, priority, cpus, memory, express, "
        "tiny, idempotency_key, fingerprint, created_at, owner, webhook, webhook_receiver, "
        "webhook_due_at, webhook_attempts) "
        "SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, now_ms(), $13, $14, CAST($15 AS "
        "bigint), "
        "CASE WHEN $15 IS NOT NULL THEN now_ms() END, 0 "
        "WHERE coalesce((SELECT count FROM job_counts WHERE owner = $13 AND status = 'queued'), "
        "0) < $12 "
        "ON CONFLICT DO NOTHING RETURNING " RECORD,
        job_sql_read_changed, c, sql_text(job->id), sql_text(job->type), sql_text(job->name),
        sql_integer(job->seed), sql_integer(job->priority), sql_integer(job->cpus),
        sql_integer(job->memory), sql_integer(job->express), sql_integer(job->tiny),
        sql_text(in->terms->idempotency_key), sql_text(in->terms->fingerprint),
        sql_integer(in->terms->max_queued), sql_text_not_null(in->terms->owner), sql_text(url),
        *url ? sql_integer(webhook_receiver(in->terms->owner, url)) : none);
    values_attach(s, in);
}

static void read_claimed(void *context, const sql_value *columns) {
    write_op *c = context;
    const job_claim *in = c->input;
    job_sql_read_changed(c, columns);
    pthread_mutex_lock(&in->turns->lock);
    memcpy(in->turns->last[in->terms->scope], c->job.owner, OWNER_SIZE);
    pthread_mutex_unlock(&in->turns->lock);
}

void job_sql_claim(session *s, write_op *c) {
    const job_claim *in = c->input;
    char text[STATEMENT_SIZE], after[OWNER_SIZE];
    snprintf(text, sizeof text,
             WITH_NEXT_ID(in->terms,
                          "UPDATE jobs SET status = 'running', attempts = attempts + 1, "
                          "started_at = coalesce(started_at, now_ms()), "
                          "lease_expires_at = now_ms() + $3, phase = 'reading' WHERE id = ",
                          " AND memory <= $4 RETURNING " RECORD),
             sql_locking(s, true), sql_locking(s, true));
    c->reports = CHANGE_STATUS;
    SQL_ASK(s, text, read_claimed, c, sql_integer(in->terms->largest), owner_before_turn(in, after),
            sql_integer(in->lease_milliseconds), sql_integer(in->terms->room));
}

void job_sql_update(session *s, write_op *c) {
    const job_write *in = c->input;
    const job_record *job = in->job;
    const progress *p = &job->progress;
    c->reports = job->status == JOB_RUNNING ? CHANGE_NONE : CHANGE_STATUS;
    values_attach(s, in); /* first, as the update may end the lease */
    SQL_ASK(s,
            "UPDATE jobs SET status = $4, "
            "lease_expires_at = CASE WHEN $4 = 'running' THEN now_ms() + $5 END, "
            "finished_at = CASE WHEN $6 = 1 THEN now_ms() END, crashes = $7, interruptions = $8, "
            "phase = coalesce($9, phase), fraction = coalesce($10, fraction), elapsed = $11, "
            "iterations = $12, best = $13, current_value = $14, temperature = $15, "
            "acceptance_rate = $16, standard_error = $17, error_kind = $18, error_code = $19, "
            "error_message = $20, error_pointer = $21, error_line = $22, error_column = $23, "
            "objective = $24, bound = $25, memory = $26, tiny = tiny * $27, "
            "express = CASE WHEN cancel_requested = 1 THEN 1 ELSE $27 END "
            "WHERE " JOB_IS_HELD " RETURNING " RECORD,
            job_sql_read_changed, c, HOLDER_OF(in), sql_text(job_status_name(job->status)),
            sql_integer(in->lease_milliseconds), sql_integer(job_has_ended(job)),
            sql_integer(job->crashes), sql_integer(job->interruptions),
            sql_text(job->status == JOB_QUEUED ? "queued" : p->phase), sql_real(p->fraction),
            sql_real(p->elapsed), sql_integer((int64_t)p->iterations), sql_real(p->best),
            sql_real(p->current), sql_real(p->temperature), sql_real(p->acceptance_rate),
            sql_real(p->standard_error), sql_integer(job->error.kind), sql_text(job->error_code),
            sql_text(job->error.message), sql_text(job->error.pointer),
            sql_integer(job->error.line), sql_integer(job->error.column), sql_real(p->objective),
            sql_real(p->bound), sql_integer(job->memory), sql_integer(job->express));
}

static void read_canceled(void *context, const sql_value *columns) {
    write_op *c = context;
    job_sql_read_changed(c, columns);
    c->reports = job_has_ended(&c->job) ? CHANGE_STATUS : CHANGE_CANCEL_REQUESTED;
}

void job_sql_cancel(session *s, write_op *c) {
    SQL_ASK(s,
            "UPDATE jobs SET status = 'canceled', finished_at = now_ms() "
            "WHERE id = $1 AND lease_expires_at IS NULL AND finished_at IS NULL AND "
            "(SELECT size FROM job_values WHERE job = number AND kind = 'checkpoint') IS NULL "
            "RETURNING " RECORD,
            read_canceled, c, sql_text(c->input));
    /* The job has only to write its result, so it moves to the express queue. */
    SQL_ASK(s,
            "UPDATE jobs SET cancel_requested = 1, express = 1 "
            "WHERE id = $1 AND finished_at IS NULL RETURNING " RECORD,
            read_canceled, c, sql_text(c->input));
}

void job_sql_delete(session *s, write_op *c) {
    c->reports = CHANGE_DELETED;
    SQL_ASK(s, "DELETE FROM jobs WHERE id = $1 RETURNING " RECORD, job_sql_read_changed, c,
            sql_text(c->input));
}
