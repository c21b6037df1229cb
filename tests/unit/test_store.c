/* The store through its interface alone, so that one suite runs over both engines. For PostgreSQL,
 * run it under tests/api/cluster.py, which names a database that this may empty. */
#include "server/store/store.h"

#include <libpq-fe.h>
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <sqlite3.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#define ANY_SIZE(scope) (&(claim_terms){scope, INT64_MAX, INT64_MAX})

typedef struct {
    char folder[64], path[96];
    const char *url; /* NULL on SQLite */
    store *store;
    int change_count;
} fixture;

static void count_change(void *context, const job_record *job, job_change_kind change) {
    (void)job;
    (void)change;
    ((fixture *)context)->change_count++;
}

static store *reopen(fixture *x, double lease_seconds) {
    store_close(x->store);
    fault f;
    x->store = store_open(
        &(store_options){x->url ? x->url : x->path, lease_seconds, count_change, .context = x}, &f);
    if (!x->store) fail_msg("%s", f.message);
    return x->store;
}

static void empty_database(const char *url) {
    PGconn *link =
        PQconnectdbParams((const char *[]){"dbname", NULL}, (const char *[]){url, NULL}, true);
    PGresult *result =
        PQexec(link, "SET client_min_messages = error; DROP SCHEMA IF EXISTS anneald CASCADE");
    assert_int_equal(PQresultStatus(result), PGRES_COMMAND_OK);
    PQclear(result);
    PQfinish(link);
}

static int set_up(void **state) {
    static fixture x;
    x = (fixture){.folder = "/tmp/anneald-store-XXXXXX", .url = *state};
    if (x.url) empty_database(x.url);
    if (!mkdtemp(x.folder)) return -1;
    snprintf(x.path, sizeof x.path, "%s/jobs.db", x.folder);
    reopen(&x, 60);
    *state = &x;
    return 0;
}

static int tear_down(void **state) {
    fixture *x = *state;
    store_close(x->store);
    return (!x->url && unlink(x->path)) || rmdir(x->folder);
}

static job_record new_job(int priority, bool express) {
    job_record job = {.type = "tsp", .priority = priority, .express = express, .cpus = 1};
    job_id_draw(job.id);
    return job;
}

static bool insert(store *s, job_record *job) {
    fault f;
    return store_insert(s, job, &(value_set){0}, &(admission_terms){.max_queued = 1000}, &f);
}

static job_record add(store *s, int priority, bool express) {
    job_record job = new_job(priority, express);
    assert_true(insert(s, &job));
    return job;
}

static job_record claim(store *s, claim_scope scope) {
    job_record job;
    fault f;
    assert_true(store_claim(s, ANY_SIZE(scope), &job, &f));
    return job;
}

static job_record get(store *s, const char *id) {
    job_record job;
    fault f;
    assert_true(store_get(s, id, &job, &f));
    return job;
}

static buffer pattern(size_t size) {
    buffer b = {0};
    for (uint32_t word = (uint32_t)size; b.size < size; word++) buffer_append(&b, &word, 4);
    b.size = size;
    return b;
}

static void assert_value(store *s, const char *id, value_kind kind, const buffer *expected) {
    buffer read = {0};
    fault f;
    assert_true(store_read(s, id, kind, &read, &f));
    assert_int_equal(read.size, expected->size);
    assert_true(read.size == 0 || !memcmp(read.data, expected->data, read.size));
    buffer_free(&read);
}

static void claims_go_by_priority_then_size_then_age(void **state) {
    store *s = ((fixture *)*state)->store;
    job_record low = add(s, -1, true), small = add(s, 0, true), old = add(s, 0, false),
               young = add(s, 0, false), high = add(s, 7, false), none;
    fault f;
    assert_int_equal(claim(s, CLAIM_ANY).number, high.number);
    assert_int_equal(claim(s, CLAIM_ANY).number, old.number);
    assert_int_equal(claim(s, CLAIM_EXPRESS).number, small.number);
    assert_int_equal(claim(s, CLAIM_EXPRESS).number, low.number);
    assert_false(store_claim(s, ANY_SIZE(CLAIM_EXPRESS), &none, &f));
    assert_int_equal(f.kind, FAULT_NOT_FOUND);
    assert_int_equal(claim(s, CLAIM_ANY).number, young.number);
}

static void an_outcome_reads_back_exactly(void **state) {
    store *s = ((fixture *)*state)->store;
    add(s, 0, false);
    job_record job = claim(s, CLAIM_ANY);
    job.progress = (progress){"x", 1, 0.1 + 0.2, UINT64_C(1) << 60, -3, NAN, 1e-300, 0, .bound = 7};
    fault f;
    fault_in_line(&f, 3, 9, "no tour");
    job_set_error(&job, &f);
    assert_true(store_update(s, &job, NULL, &f));
    job_record read = get(reopen(*state, 60), job.id);
    const progress *p = &read.progress;
    assert_true(p->fraction == 1 && p->elapsed == 0.1 + 0.2 && p->best == -3 && isnan(p->current));
    assert_true(p->bound == 7 && p->temperature == 1e-300 && p->iterations == UINT64_C(1) << 60);
    fault cause = job_get_error(&read);
    assert_true(read.status == JOB_FAILED && read.finished_at >= read.started_at);
    assert_true(cause.kind == FAULT_INVALID && cause.line == 3 && cause.column == 9);
    assert_string_equal(cause.code, "invalid_file");
    assert_string_equal(cause.message, "no tour");
}

static void values_of_any_size_are_replaced_whole(void **state) {
    store *s = ((fixture *)*state)->store;
    add(s, 0, false);
    job_record job = claim(s, CLAIM_ANY);
    fault f;
    const size_t sizes[] = {1, 2 << 20, (512 << 10) + 1, 0, 512 << 10};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        buffer value = pattern(sizes[i]);
        assert_true(store_update(s, &job, &(value_set){.of[VALUE_CHECKPOINT] = &value}, &f));
        assert_true(store_update(s, &job, NULL, &f));
        assert_value(s, job.id, VALUE_CHECKPOINT, &value);
        buffer_free(&value);
    }
    job.status = JOB_SUCCEEDED;
    assert_true(store_update(s, &job, NULL, &f));
    assert_value(s, job.id, VALUE_CHECKPOINT, &(buffer){0});
}

static void a_worker_that_lost_its_lease_cannot_write(void **state) {
    store *s = ((fixture *)*state)->store;
    fault f;
    add(s, 0, false);
    job_record held = claim(s, CLAIM_ANY);
    s = reopen(*state, -1); /* from here on a lease has run out as soon as it is given */
    add(s, 0, false);
    job_record stale = claim(s, CLAIM_ANY);
    assert_true(store_reclaim(s, false, NULL, &f));
    assert_int_equal(get(s, held.id).status, JOB_RUNNING);
    job_record fresh = claim(s, CLAIM_ANY);
    assert_true(fresh.number == stale.number && fresh.attempts == 2);

    buffer late = pattern(1 << 20), right = pattern(10);
    stale.status = fresh.status = JOB_SUCCEEDED;
    assert_false(store_update(s, &stale, &(value_set){.of[VALUE_RESULT] = &late}, &f));
    assert_int_equal(f.kind, FAULT_CONFLICT);
    assert_true(store_update(s, &fresh, &(value_set){.of[VALUE_RESULT] = &right}, &f));
    assert_false(store_update(s, &fresh, &(value_set){.of[VALUE_RESULT] = &late}, &f));
    assert_value(s, fresh.id, VALUE_RESULT, &right);
    buffer_free(&late);
    buffer_free(&right);
}

static void kills_fail_a_job_in_the_end_but_orderly_stops_never(void **state) {
    store *s = reopen(*state, -1);
    fault f;
    job_record job = add(s, 0, false);
    for (int i = 0; i < INTERRUPTIONS_MAX; i++) {
        job = claim(s, CLAIM_ANY);
        job.status = JOB_QUEUED;
        assert_true(store_update(s, &job, NULL, &f));
        claim(s, CLAIM_ANY);
        assert_true(store_reclaim(s, false, "another job", &f));
    }
    job = get(s, job.id);
    assert_int_equal(job.status, JOB_FAILED);
    assert_string_equal(job.error_code, "interrupted");
}

enum { THREADS = 8, JOBS_EACH = 25 };

typedef struct {
    store *store;
    int64_t claimed[JOBS_EACH];
} racer;

static void *insert_and_claim(void *context) {
    racer *r = context;
    for (int i = 0; i < JOBS_EACH; i++) {
        job_record job = new_job(i % 3, false);
        fault f;
        if (insert(r->store, &job) && store_claim(r->store, ANY_SIZE(CLAIM_ANY), &job, &f)) {
            r->claimed[i] = job.number;
        }
    }
    return NULL;
}

static void threads_never_claim_the_same_job(void **state) {
    fixture *x = *state;
    pthread_t threads[THREADS];
    racer racers[THREADS];
    for (int t = 0; t < THREADS; t++) {
        racers[t] = (racer){.store = x->store};
        assert_int_equal(pthread_create(&threads[t], NULL, insert_and_claim, &racers[t]), 0);
    }
    for (int t = 0; t < THREADS; t++) pthread_join(threads[t], NULL);
    int times_claimed[THREADS * JOBS_EACH + 1] = {0};
    for (int t = 0; t < THREADS; t++) {
        for (int i = 0; i < JOBS_EACH; i++) times_claimed[racers[t].claimed[i]]++;
    }
    for (int n = 1; n <= THREADS * JOBS_EACH; n++) assert_int_equal(times_claimed[n], 1);
    assert_int_equal(x->change_count, 2 * THREADS * JOBS_EACH);
}

static void a_key_is_honoured_even_when_the_queue_is_full(void **state) {
    store *s = ((fixture *)*state)->store;
    job_record first = new_job(0, false), second = new_job(0, false);
    value_set none = {0};
    fault f;
    assert_true(store_insert(s, &first, &none, &(admission_terms){"key", "a", 1}, &f));
    assert_false(store_insert(s, &second, &none, &(admission_terms){"other", "a", 1}, &f));
    assert_int_equal(f.kind, FAULT_BUSY);
    assert_false(store_insert(s, &second, &none, &(admission_terms){"key", "b", 1}, &f));
    assert_int_equal(f.kind, FAULT_INVALID);
    assert_true(store_insert(s, &second, &none, &(admission_terms){"key", "a", 1}, &f));
    assert_string_equal(second.id, first.id);
}

static void a_job_that_does_not_fit_keeps_its_turn(void **state) {
    store *s = ((fixture *)*state)->store;
    job_record large = new_job(0, false), job;
    large.memory = 100;
    assert_true(insert(s, &large));
    job_record small = add(s, 0, false);
    fault f;
    claim_terms terms = {.room = 99, .largest = 100};
    assert_false(store_claim(s, &terms, &job, &f));
    assert_true(store_next(s, &terms, &job, &f));
    assert_true(job.number == large.number && job.memory == 100);
    terms.largest = 99;
    assert_true(store_claim(s, &terms, &job, &f));
    assert_int_equal(job.number, small.number);
}

static void any_bytes_may_be_in_a_name_or_an_error(void **state) {
    store *s = ((fixture *)*state)->store;
    const char *odd = "\\x \xff'\xc3";
    job_record job = new_job(0, false);
    snprintf(job.name, sizeof job.name, "%s", odd);
    fault f;
    assert_true(store_insert(s, &job, &(value_set){0}, &(admission_terms){odd, "a", 1}, &f));
    job = claim(s, CLAIM_ANY);
    fault_invalid(&f, odd, "%s", odd);
    job_set_error(&job, &f);
    assert_true(store_update(s, &job, NULL, &f));
    assert_true(store_find_by_key(s, &(admission_terms){odd, "a"}, &job, &f));
    assert_string_equal(job.name, odd);
    assert_string_equal(job.error.message, odd);
}

static void counts_follow_every_change_and_only_ended_jobs_expire(void **state) {
    store *s = ((fixture *)*state)->store;
    fault f;
    job_record job;
    for (int i = 0; i < 140; i++) {
        job_record added = add(s, 0, false);
        if (i >= 5) assert_true(store_cancel(s, added.id, &job, &f));
    }
    s = reopen(*state, 60);
    claim(s, CLAIM_ANY);
    assert_true(store_delete(s, claim(s, CLAIM_ANY).id, &f));
    int64_t counts[JOB_STATUSES];
    double oldest;
    bool more;
    assert_true(store_expire(s, 3600, &more, &f) && !more);
    assert_true(store_count(s, counts, &oldest, &f) && oldest > 0);
    assert_memory_equal(counts, ((int64_t[]){3, 1, 0, 0, 135}), sizeof counts);
    assert_true(store_expire(s, -1, &more, &f) && more);
    assert_true(store_expire(s, -1, &more, &f) && !more);
    assert_true(store_count(s, counts, &oldest, &f));
    assert_memory_equal(counts, ((int64_t[]){3, 1, 0, 0, 0}), sizeof counts);
}

/* Takes the place of the library's function, so that a test can simulate an old SQLite. */
static int sqlite_version = SQLITE_VERSION_NUMBER;
int sqlite3_libversion_number(void) {
    return sqlite_version;
}

static void an_old_sqlite_is_refused_by_name(void **state) {
    (void)state;
    fault f;
    sqlite_version = 3034001;
    store *s = store_open(&(store_options){"unused.db"}, &f);
    sqlite_version = SQLITE_VERSION_NUMBER;
    assert_null(s);
    assert_string_equal(f.code, "store_too_old");
    assert_non_null(strstr(f.message, "SQLite 3.35"));
}

#define STORE_TEST(name) cmocka_unit_test_prestate_setup_teardown(name, set_up, tear_down, url)

int main(void) {
    char *url = getenv("ANNEALD_TEST_POSTGRESQL");
    const struct CMUnitTest tests[] = {
        STORE_TEST(claims_go_by_priority_then_size_then_age),
        STORE_TEST(an_outcome_reads_back_exactly),
        STORE_TEST(values_of_any_size_are_replaced_whole),
        STORE_TEST(a_worker_that_lost_its_lease_cannot_write),
        STORE_TEST(kills_fail_a_job_in_the_end_but_orderly_stops_never),
        STORE_TEST(threads_never_claim_the_same_job),
        STORE_TEST(a_job_that_does_not_fit_keeps_its_turn),
        STORE_TEST(any_bytes_may_be_in_a_name_or_an_error),
        STORE_TEST(counts_follow_every_change_and_only_ended_jobs_expire),
        STORE_TEST(a_key_is_honoured_even_when_the_queue_is_full),
        cmocka_unit_test(an_old_sqlite_is_refused_by_name),
    };
    return cmocka_run_group_tests_name(url ? "PostgreSQL" : "SQLite", tests, NULL, NULL);
}
