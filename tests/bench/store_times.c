/* Times the store's operations on the database at argv[1], which stores.py has filled. Prints a
 * line for each: its median seconds, and its name. */
#include "core/base/clock.h"
#include "server/store/store.h"

#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 101, PAGE = 50, EXPIRY_ROUNDS = 3 };

static store *jobs;
static fault trouble;

static bool list(const void *filter) {
    job_record page[PAGE];
    return store_list(jobs, filter, page, &trouble) >= 0;
}

static bool admit(const void *unused) {
    (void)unused;
    job_record job = {.type = "tsp", .cpus = 1, .express = true, .priority = -1};
    job_id_draw(job.id);
    value_set values = {.of[VALUE_REQUEST] = &(buffer){.data = "{}", .size = 2}};
    return store_insert(jobs, &job, &values, &(admission_terms){job.id, "", INT64_MAX, "user7"},
                        &trouble);
}

static bool claim(const void *terms) {
    job_record job;
    return store_claim(jobs, terms, &job, &trouble);
}

static bool count(const void *unused) {
    (void)unused;
    int64_t counts[JOB_STATUSES];
    double oldest;
    return store_count(jobs, counts, &oldest, &trouble);
}

static bool expire(const void *seconds) {
    bool more;
    return store_expire(jobs, *(const double *)seconds, &more, &trouble);
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void report(const char *name, bool (*operation)(const void *), const void *input,
                   int rounds) {
    double seconds[ROUNDS];
    for (int i = 0; i < rounds; i++) {
        double started = clock_seconds();
        if (!operation(input)) {
            fprintf(stderr, "%s: %s\n", name, trouble.message);
            exit(EXIT_FAILURE);
        }
        seconds[i] = clock_seconds() - started;
    }
    qsort(seconds, (size_t)rounds, sizeof *seconds, ascending);
    printf("%g %s\n", seconds[rounds / 2], name);
}

static void report_list(const char *name, job_status status, const char *type, int64_t before) {
    report(name, list, &(job_filter){status, type, before, PAGE}, ROUNDS);
}

static void report_all(void) {
    report_list("list 50", JOB_STATUSES, NULL, INT64_MAX);
    report_list("list 50 from a cursor", JOB_STATUSES, NULL, 500);
    report_list("list 50 of a common status", JOB_QUEUED, NULL, INT64_MAX);
    report_list("list 50 of a rare status", JOB_FAILED, NULL, INT64_MAX);
    report_list("list 50 of a rare type", JOB_STATUSES, "chain", INT64_MAX);
    report_list("list a common type and status that no job has together", JOB_QUEUED, "sample",
                INT64_MAX);
    report("list 50 of an owner", list, &(job_filter){JOB_STATUSES, NULL, INT64_MAX, PAGE, "user7"},
           ROUNDS);
    report("list an owner's jobs of a rare type", list,
           &(job_filter){JOB_STATUSES, "chain", INT64_MAX, PAGE, "user7"}, ROUNDS);
    report("count by status", count, NULL, ROUNDS);
    report("admit", admit, NULL, ROUNDS);
    report("claim", claim, &(claim_terms){CLAIM_ANY, INT64_MAX, INT64_MAX}, ROUNDS);
    report("claim a small job from behind long ones", claim,
           &(claim_terms){CLAIM_EXPRESS, INT64_MAX, INT64_MAX}, ROUNDS);
    report("retention, with nothing due", expire, &(double){1e10}, ROUNDS);
    report("retention, 128 jobs", expire, &(double){1}, EXPIRY_ROUNDS);
}

int main(int argc, char **argv) {
    if (argc != 2) return EXIT_FAILURE;
    jobs = store_open(&(store_options){.address = argv[1], .lease_seconds = 60}, &trouble);
    if (!jobs) {
        fprintf(stderr, "%s\n", trouble.message);
        return EXIT_FAILURE;
    }
    report_all();
    store_close(jobs);
    return EXIT_SUCCESS;
}
