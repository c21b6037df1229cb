/* Sends each write to the writer, and each read to a connection of its own. */
#include "server/store/store.h"

#include "server/store/jobs.h"

#include <pthread.h>
#include <sodium.h>
#include <stdlib.h>

enum { IDLE_READERS_MAX = 16 };

struct store {
    store_options options;
    const store_engine *engine;
    database *database;
    writer *writer;
    pthread_mutex_t lock; /* guards the idle readers */
    connection *idle[IDLE_READERS_MAX];
    int idle_count;
};

static const store_engine *engine_for(const char *address, fault *f) {
    if (!strstr(address, "://") && strcmp(address, ":memory:") != 0) return &sqlite_engine;
    fault_raise(f, FAULT_STORE, "store_unknown", "the database must be the path of a SQLite file");
    return NULL;
}

store *store_open(const store_options *options, fault *f) {
    store *s = sodium_init() >= 0 ? malloc(sizeof *s) : NULL;
    if (!s) {
        fault_no_memory(f);
        return NULL;
    }
    *s = (store){.options = *options, .lock = PTHREAD_MUTEX_INITIALIZER};
    s->engine = engine_for(options->address, f);
    if (s->engine) s->database = s->engine->open(options->address, f);
    if (s->database) s->writer = writer_start(s->engine, s->database, &s->options, f);
    if (s->writer) return s;
    store_close(s);
    return NULL;
}

void store_close(store *s) {
    if (!s) return;
    while (s->idle_count > 0) s->engine->disconnect(s->idle[--s->idle_count]);
    writer_stop(s->writer);
    if (s->database) s->engine->close(s->database);
    free(s);
}

bool store_is_writable(const store *s) {
    return writer_is_healthy(s->writer);
}

static int64_t lease_milliseconds(const store *s) {
    return (int64_t)(s->options.lease_seconds * 1000);
}

bool store_insert(store *s, job_record *job, const value_set *values, const admission_terms *terms,
                  fault *f) {
    job_write in = {.job = job, .terms = terms, .staging.values = *values};
    change c = {.apply = jobs_insert, .input = &in, .durable = true};
    if (!values_commit(s->writer, &in.staging, &c, f)) return false;
    *job = c.job;
    return true;
}

/* A claim that a power cut undoes leaves the job queued, so it need not be durable. */
bool store_claim(store *s, bool express_only, job_record *job, fault *f) {
    change c = {.apply = jobs_claim, .input = &(claim_terms){express_only, lease_milliseconds(s)}};
    if (!writer_commit(s->writer, &c, f)) return false;
    *job = c.job;
    return true;
}

bool store_update(store *s, const job_record *job, const value_set *values, fault *f) {
    job_write in = {.job = job, .lease_milliseconds = lease_milliseconds(s)};
    if (values) in.staging.values = *values;
    change c = {.apply = jobs_update, .input = &in};
    c.durable = values || job->status != JOB_RUNNING;
    return values_commit(s->writer, &in.staging, &c, f);
}

bool store_take_back(store *s, bool at_start, const char *crashed_id, fault *f) {
    take_back_terms terms = {at_start && !s->engine->is_shared, crashed_id};
    change c = {.apply = jobs_take_back, .input = &terms};
    do {
        if (!writer_commit(s->writer, &c, f)) return false;
    } while (c.news != NEWS_NONE);
    return true;
}

bool store_cancel(store *s, const char *id, job_record *job, fault *f) {
    change c = {.apply = jobs_cancel, .input = id, .durable = true, .frees_space = true};
    if (!writer_commit(s->writer, &c, f)) return false;
    *job = c.job;
    return true;
}

bool store_delete(store *s, const char *id, fault *f) {
    change c = {.apply = jobs_delete, .input = id, .durable = true, .frees_space = true};
    return writer_commit(s->writer, &c, f);
}

static bool begin_reading(store *s, session *reading, fault *f) {
    pthread_mutex_lock(&s->lock);
    connection *c = s->idle_count > 0 ? s->idle[--s->idle_count] : NULL;
    pthread_mutex_unlock(&s->lock);
    if (!c) c = s->engine->connect(s->database, f);
    *reading = (session){.engine = s->engine, .connection = c, .fault = f};
    return c != NULL;
}

/* Passes `worked` through. A connection that has failed is not used again. */
static bool end_reading(store *s, session *reading, bool worked) {
    pthread_mutex_lock(&s->lock);
    bool kept = s->idle_count < IDLE_READERS_MAX && (worked || reading->fault->kind != FAULT_STORE);
    if (kept) s->idle[s->idle_count++] = reading->connection;
    pthread_mutex_unlock(&s->lock);
    if (!kept) s->engine->disconnect(reading->connection);
    return worked;
}

bool store_get(store *s, const char *id, job_record *job, fault *f) {
    session reading;
    return begin_reading(s, &reading, f) && end_reading(s, &reading, jobs_get(&reading, id, job));
}

bool store_find_by_key(store *s, const admission_terms *terms, job_record *job, fault *f) {
    session reading;
    return begin_reading(s, &reading, f) &&
           end_reading(s, &reading, jobs_find_by_key(&reading, terms, job));
}

bool store_read(store *s, const char *id, value_kind kind, buffer *out, fault *f) {
    session reading;
    return begin_reading(s, &reading, f) &&
           end_reading(s, &reading, values_read(&reading, id, kind, out));
}

int store_list(store *s, const job_filter *filter, job_record *jobs, fault *f) {
    session reading;
    if (!begin_reading(s, &reading, f)) return -1;
    int count = jobs_list(&reading, filter, jobs);
    end_reading(s, &reading, count >= 0);
    return count;
}
