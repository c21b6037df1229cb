/* Sends each write to the writer and each read to the readers, and says what the answers mean. */
#include "server/store/store.h"

#include "server/store/feed.h"
#include "server/store/jobs.h"
#include "server/store/readers.h"

#include <sodium.h>
#include <stdlib.h>

struct store {
    store_options options;
    const store_engine *engine;
    database *database;
    writer *writer;
    readers readers;
};

bool fault_schema_too_new(fault *f, int version, int newest) {
    return fault_raise(f, FAULT_STORE, "store_too_new",
                       "the database was written by a newer anneald: its schema is version %d, "
                       "and this program knows versions up to %d",
                       version, newest);
}

static bool begins_with(const char *text, const char *start) {
    return !strncmp(text, start, strlen(start));
}

static const store_engine *engine_for(const char *address, fault *f) {
    if (begins_with(address, "postgresql://") || begins_with(address, "postgres://")) {
        return &postgresql_engine;
    }
    /* Faults show a path, so a mistyped URL must not pass for one. */
    const char *colon = strchr(address, ':');
    bool is_like_url = strstr(address, "://") || begins_with(address, "postgresql:") ||
                       (colon && strchr(colon, '@'));
    bool has_settings = strstr(address, "host=") || strstr(address, "password=");
    if (!is_like_url && !has_settings && strcmp(address, ":memory:") != 0) return &sqlite_engine;
    fault_raise(f, FAULT_STORE, "store_unknown",
                "the database must be the path of a SQLite file, or a postgresql:// URL");
    return NULL;
}

/* A version is only a number. Without this the daemon would start, and then fail every request. */
static bool check_tables(const store *s, fault *f) {
    session probe = {s->engine, s->engine->connect(s->database, false, f)};
    if (!probe.connection) return false;
    jobs_probe_tables(&probe);
    bool fits = sql_collect(&probe, f);
    s->engine->disconnect(probe.connection);
    return fits || fault_raise(f, FAULT_STORE, "store_damaged",
                               "%s; if its tables are not those of its schema version, restore a "
                               "backup or give --db a new database",
                               f->message);
}

store *store_open(const store_options *options, fault *f) {
    store *s = sodium_init() >= 0 ? malloc(sizeof *s) : NULL;
    if (!s) {
        fault_no_memory(f);
        return NULL;
    }
    *s = (store){.options = *options, .engine = engine_for(options->address, f)};
    if (s->engine) s->database = s->engine->open(options->address, f);
    if (s->database && check_tables(s, f))
        s->writer = writer_start(s->engine, s->database, &s->options, f);
    readers_init(&s->readers, s->engine, s->database, s->writer);
    if (s->writer) return s;
    store_close(s);
    return NULL;
}

void store_close(store *s) {
    if (!s) return;
    readers_close(&s->readers);
    writer_stop(s->writer);
    if (s->database) s->engine->close(s->database);
    free(s);
}

bool store_is_shared(const store *s) {
    return s->engine->is_shared;
}

bool store_is_writable(const store *s) {
    return writer_is_healthy(s->writer);
}

static bool find_one(store *s, void (*ask)(session *, void *), job_search *search, fault *f) {
    return readers_run(&s->readers, ask, search, f) && (search->count > 0 || fault_no_job(f));
}

bool store_get(store *s, const char *id, job_record *job, fault *f) {
    return find_one(s, jobs_get, &(job_search){id, job}, f);
}

bool store_next(store *s, const claim_terms *terms, job_record *job, fault *f) {
    return find_one(s, jobs_find_next, &(job_search){terms, job}, f);
}

bool store_find_by_key(store *s, const admission_terms *terms, job_record *job, fault *f) {
    job_search search = {terms, job};
    return find_one(s, jobs_find_by_key, &search, f) &&
           (search.matches ||
            fault_raise(f, FAULT_INVALID, "idempotency_key_reused",
                        "this Idempotency-Key came with a different request; use a new key"));
}

bool store_read(store *s, const char *id, value_kind kind, buffer *out, fault *f) {
    value_read read = {id, kind, out};
    return readers_run(&s->readers, values_read, &read, f) && values_end_read(&read, f);
}

int store_list(store *s, const job_filter *filter, job_record *jobs, fault *f) {
    job_search search = {filter, jobs};
    return readers_run(&s->readers, jobs_list, &search, f) ? search.count : -1;
}

bool store_count(store *s, int64_t counts[JOB_STATUSES], double *oldest_seconds, fault *f) {
    job_census census = {.counts = counts};
    bool read = readers_run(&s->readers, jobs_count, &census, f);
    *oldest_seconds = fmax(0, (double)census.oldest_milliseconds / 1000);
    return read;
}

static int64_t lease_milliseconds(const store *s) {
    return (int64_t)(s->options.lease_seconds * 1000);
}

/* The job may be there from an earlier try, or its key be taken, or else the queue is full. */
static bool explain_refusal(store *s, const change *c, job_record *job, fault *f) {
    const job_write *in = c->input;
    fault_no_job(f);
    if (c->was_repeated && store_get(s, in->job->id, job, f)) return true;
    if (f->kind == FAULT_NOT_FOUND && in->terms->idempotency_key &&
        store_find_by_key(s, in->terms, job, f)) {
        return true;
    }
    return f->kind == FAULT_NOT_FOUND &&
           fault_raise(f, FAULT_BUSY, "queue_full",
                       "the queue is full, with %lld jobs waiting; try again when some have run",
                       (long long)in->terms->max_queued);
}

bool store_insert(store *s, job_record *job, const value_set *values, const admission_terms *terms,
                  fault *f) {
    job_write in = {.job = job, .values = *values, .terms = terms};
    change c = {.apply = jobs_insert, .input = &in, .durable = true};
    if (!values_commit(s->writer, &in, &c, f)) return false;
    if (!c.took_effect && !explain_refusal(s, &c, &c.job, f)) return false;
    *job = c.job;
    return true;
}

/* A claim that a power cut undoes leaves the job queued. So it need be durable only where the
 * daemon could outlive the database, and go on under a lease that is given out again. */
bool store_claim(store *s, const claim_terms *terms, job_record *job, fault *f) {
    change c = {jobs_claim, &(job_claim){terms, lease_milliseconds(s)}, store_is_shared(s)};
    if (!writer_commit(s->writer, &c, 1, f)) return false;
    *job = c.job;
    return c.took_effect || fault_no_job(f);
}

/* Takes the values away that the job's new state leaves out of date. */
static job_write write_of(const store *s, const job_record *job, const value_set *values) {
    static const buffer nothing = {0};
    job_write in = {job, INT64_MAX, .lease_milliseconds = lease_milliseconds(s)};
    if (values) in.values = *values;
    const buffer **of = in.values.of;
    if (store_is_shared(s) && (job->status != JOB_RUNNING || of[VALUE_CHECKPOINT])) {
        of[VALUE_LIVE_RESULT] = of[VALUE_LIVE_TRACE] = of[VALUE_LIVE_DRAWS] = &nothing;
    }
    if (job_has_ended(job)) of[VALUE_CHECKPOINT] = &nothing;
    if (job->status == JOB_FAILED) of[VALUE_RESULT] = &nothing;
    return in;
}

static bool update(store *s, job_write *in, fault *f) {
    change c = {.apply = jobs_update, .input = in};
    c.durable = in->job->status != JOB_RUNNING || in->values.of[VALUE_CHECKPOINT];
    return values_commit(s->writer, in, &c, f) &&
           (c.took_effect || fault_raise(f, FAULT_CONFLICT, "lease_lost",
                                         "the job was deleted or given to another worker"));
}

bool store_update(store *s, const job_record *job, const value_set *values, fault *f) {
    job_write in = write_of(s, job, values);
    return update(s, &in, f);
}

bool store_renew(store *s, const job_record *jobs, int count, bool *must_stop, fault *f) {
    if (count == 0) return true;
    job_write *writes = calloc((size_t)count, sizeof *writes);
    change *changes = calloc((size_t)count, sizeof *changes);
    bool renewed = writes && changes;
    if (!renewed) fault_no_memory(f);
    for (int i = 0; i < count && renewed; i++) {
        writes[i] = write_of(s, &jobs[i], NULL);
        changes[i] = (change){.apply = jobs_update, .input = &writes[i]};
    }
    renewed = renewed && writer_commit(s->writer, changes, count, f);
    for (int i = 0; i < count && renewed; i++) {
        must_stop[i] = !changes[i].took_effect || changes[i].job.cancel_requested;
    }
    free(writes);
    free(changes);
    return renewed;
}

static void judge_lost_lease(job_record *job, bool crashed) {
    fault cause;
    job->status = JOB_QUEUED;
    if (crashed && ++job->crashes >= CRASHES_MAX) {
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

/* It is no failure if the lease has been renewed past `held_until`, or has ended. */
static bool end_lease(store *s, job_record job, bool crashed, int64_t held_until, fault *f) {
    judge_lost_lease(&job, crashed);
    job_write in = write_of(s, &job, NULL);
    in.held_until = held_until;
    return update(s, &in, f) || f->kind == FAULT_CONFLICT;
}

bool store_blame(store *s, const job_record *job, fault *f) {
    return end_lease(s, *job, true, INT64_MAX, f);
}

bool store_take_back(store *s, bool every_lease, const char *crashed_id, fault *f) {
    job_search search = {&every_lease, malloc(JOBS_AT_ONCE * sizeof(job_record)), JOBS_AT_ONCE};
    if (!search.jobs) return fault_no_memory(f);
    change discard = {.apply = values_discard_staged, .leaves_garbage = true};
    bool ok = !every_lease || writer_commit(s->writer, &discard, 1, f);
    while (ok && search.count == JOBS_AT_ONCE) {
        ok = readers_run(&s->readers, jobs_find_lapsed, &search, f);
        for (const job_record *job = search.jobs; ok && job < search.jobs + search.count; job++) {
            bool crashed = crashed_id && !strcmp(job->id, crashed_id);
            ok = end_lease(s, *job, crashed, job->lease_expires_at, f);
        }
    }
    free(search.jobs);
    return ok;
}

bool store_cancel(store *s, const char *id, job_record *job, fault *f) {
    change c = {.apply = jobs_cancel, .input = id, .durable = true, .frees_space = true};
    if (!writer_commit(s->writer, &c, 1, f)) return false;
    if (!c.took_effect) return store_get(s, id, job, f);
    *job = c.job;
    return true;
}

static change deletion(const char *id) {
    return (change){jobs_delete, id, .durable = true, .frees_space = true, .leaves_garbage = true};
}

bool store_delete(store *s, const char *id, fault *f) {
    change c = deletion(id);
    return writer_commit(s->writer, &c, 1, f) &&
           (c.took_effect || c.was_repeated || fault_no_job(f));
}

bool store_expire(store *s, double seconds, bool *more, fault *f) {
    struct {
        job_record jobs[JOBS_AT_ONCE];
        change changes[JOBS_AT_ONCE];
    } *old = malloc(sizeof *old);
    if (!old) return fault_no_memory(f);
    job_search search = {&(int64_t){(int64_t)(seconds * 1000)}, old->jobs};
    bool ok = readers_run(&s->readers, jobs_find_old, &search, f);
    for (int i = 0; i < search.count; i++) old->changes[i] = deletion(old->jobs[i].id);
    ok = ok && writer_commit(s->writer, old->changes, search.count, f);
    *more = ok && search.count == JOBS_AT_ONCE;
    free(old);
    return ok;
}

bool store_signal(store *s, const char *id, unsigned signals, fault *f) {
    change c = {.apply = feed_signal, .input = &(signal_terms){id, signals}};
    return !store_is_shared(s) || writer_commit(s->writer, &c, 1, f);
}
