#include "tests/fuzz/support/whole_job.h"

#include "server/http/query.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

enum { FIRST_STEPS = 2, FURTHER_STEPS = 30, PATIENCE_MICROSECONDS = 30000 };
enum { MOST_BYTES = 16 << 20, MOST_JOB_THREADS = 4 };

static run *_Atomic runs[2];

static void cancel_runs(int signal_number) {
    (void)signal_number;
    for (int i = 0; i < 2; i++) {
        run *r = runs[i];
        if (r) run_end(r, STOP_CANCELED);
    }
}

/* A job that uses more CPU time than this is canceled; one that goes on anyway is a finding. */
static void cancel_after(long microseconds) {
    sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = cancel_runs, .sa_flags = SA_RESTART},
              NULL);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = microseconds}, NULL);
}

static void require_sound_route(const json_t *result) {
    const json_t *tour = json_object_get(result, "tour"), *legs = json_object_get(result, "legs");
    size_t count = json_array_size(tour);
    char *visited = calloc(count + 1, 1);
    REQUIRE(visited && count > 0);
    double sum = 0, scale = 0;
    for (size_t i = 0; i < count; i++) {
        double stop = json_real_value(json_array_get(tour, i));
        REQUIRE(stop >= 0 && stop < count && !visited[(size_t)stop]++);
        sum += json_real_value(json_array_get(legs, i));
        scale += fabs(json_real_value(json_array_get(legs, i)));
    }
    free(visited);
    const json_t *length = json_object_get(result, "length");
    const json_t *bound = json_object_get(result, "lower_bound");
    REQUIRE(json_is_real(length) && fabs(json_real_value(length) - sum) <= 1e-9 * scale);
    REQUIRE(!json_is_real(bound) || json_real_value(bound) <= sum + 1e-9 * scale);
}

/* The energy is the objective, or minus the objective of a maximum. */
static void require_sound_bound(const json_t *result) {
    double energy = json_real_value(json_object_get(result, "energy"));
    double objective = json_real_value(json_object_get(result, "objective"));
    const json_t *bound = json_object_get(result, "bound");
    if (!json_is_real(bound) || objective == 0) return;
    double lowest =
        (energy > 0) == (objective > 0) ? json_real_value(bound) : -json_real_value(bound);
    REQUIRE(lowest <= energy + 1e-9 * fabs(energy));
}

static void convert_result(const job_plan *plan, const buffer *result) {
    static const char *const FORMATS[] = {"csv", "geojson", "gpx", "tsplib", "svg"};
    for (size_t i = 0; i < sizeof FORMATS / sizeof *FORMATS; i++) {
        fault f;
        const job_format *format = job_result_format(job_plan_facts(plan)->type, FORMATS[i], &f);
        if (!format || !job_plan_suits_format(plan, format, &f)) continue;
        buffer text = {0};
        REQUIRE(job_result_convert(plan, result->data, result->size, format, &text, &f));
        if (strstr(format->media_type, "json")) json_decref(require_json(&text));
        buffer_free(&text);
    }
}

static void convert_draws(const char *type, job_task *task) {
    buffer packed = {0}, json = {0}, csv = {0};
    fault f;
    if (job_task_pack_draws(task, &packed, &f) && packed.size > 0 && packed.size < 1 << 14) {
        REQUIRE(job_draws_convert(&packed, job_draws_format(type, "json", &f), -1, &json, &f));
        REQUIRE(job_draws_convert(&packed, job_draws_format(type, "csv", &f), 0, &csv, &f));
        json_decref(require_json(&json));
    }
    buffer_free(&packed);
    buffer_free(&json);
    buffer_free(&csv);
}

/* Without its measured times; NULL if there is no answer. */
static json_t *checked_result(const job_plan *plan, job_task *task, bool convert) {
    const char *type = job_plan_facts(plan)->type;
    buffer text = {0};
    fault f = {0};
    json_t *result = job_task_write_result(task, &text, &f) ? require_json(&text) : NULL;
    if (!result) require_clear_fault(&f);
    if (!result) REQUIRE(strcmp(f.code, "invalid_plan") != 0); /* the checker against the search */
    if (result && strcmp(type, "tsp") == 0) require_sound_route(result);
    if (result && strcmp(type, "minimize") == 0) require_sound_bound(result);
    if (result && convert) convert_result(plan, &text);
    if (result && convert) convert_draws(type, task);
    json_object_del(result, "elapsed");
    json_object_del(json_object_get(result, "summary"), "computing_times");
    buffer_free(&text);
    return result;
}

static bool take_steps(job_task *task, run *r, int count) {
    for (int i = 0; i < count; i++) {
        fault f = {0};
        if (!job_task_step(task, &f)) {
            require_clear_fault(&f);
            return false;
        }
        if (run_has_ended(r)) break;
    }
    return true;
}

static bool was_canceled(void) {
    return run_stop_reason(runs[0]) == STOP_CANCELED || run_stop_reason(runs[1]) == STOP_CANCELED;
}

static void require_same(const json_t *first, const json_t *second) {
    if (first == second || json_equal(first, second)) return;
    json_dumpf(first, stderr, 0);
    fputc('\n', stderr);
    json_dumpf(second, stderr, 0);
    fputc('\n', stderr);
    report_finding("a restored task gives the same result", __FILE__, __LINE__);
}

/* A job may be canceled at any moment, even before its first step after a restart. */
static void try_canceled(const job_plan *plan, const buffer *checkpoint) {
    fault f;
    run *r = run_new();
    job_task *task = job_task_new(plan, r, checkpoint, &f);
    run_end(r, STOP_CANCELED);
    if (task && take_steps(task, r, 1)) json_decref(checked_result(plan, task, false));
    job_task_free(task);
    run_free(r);
}

/* A task that goes on from a checkpoint must end like the one that saved it. */
static void compare_with_restored(const job_plan *plan, job_task *task) {
    buffer checkpoint = {0};
    fault f;
    job_task *restored =
        job_task_save(task, &checkpoint, &f) ? job_task_new(plan, runs[1], &checkpoint, &f) : NULL;
    if (restored && take_steps(task, runs[0], FURTHER_STEPS) &&
        take_steps(restored, runs[1], run_has_ended(runs[0]) ? INT32_MAX : FIRST_STEPS)) {
        json_t *first = checked_result(plan, task, false);
        json_t *second = checked_result(plan, restored, false);
        bool may_differ =
            !run_has_ended(runs[0]) || was_canceled() || run_budget(runs[0])->time_limit > 0;
        if (!may_differ) require_same(first, second);
        json_decref(first);
        json_decref(second);
    }
    job_task_free(restored);
    try_canceled(plan, &checkpoint);
    buffer_free(&checkpoint);
}

static void try_plan(const job_plan *plan) {
    const job_facts *facts = job_plan_facts(plan);
    buffer text = {0};
    job_plan_write_settings(plan, &(json_writer){.out = &text}, NULL);
    json_t *settings = require_json(&text);
    bool is_small = facts->plan_bytes + facts->solver_bytes < MOST_BYTES &&
                    json_real_value(json_object_get(settings, "threads")) <= MOST_JOB_THREADS;
    json_decref(settings);
    buffer_free(&text);
    REQUIRE(facts->seconds >= 0);
    if (!is_small) return;
    fault f = {0};
    job_task *task = job_task_new(plan, runs[0], NULL, &f);
    if (!task) require_clear_fault(&f);
    if (task && take_steps(task, runs[0], FIRST_STEPS + (int)(facts->seed % 8))) {
        json_decref(checked_result(plan, task, true));
        if (!run_has_ended(runs[0])) compare_with_restored(plan, task);
    }
    job_task_free(task);
}

static bool read_query(char *text, query *q, fault *f) {
    unsigned accepted = TAKES(QUERY_WAIT) | TAKES(QUERY_DRY_RUN) | TAKES(QUERY_JOB_OPTIONS);
    for (char *value; (value = strsep(&text, "&"));) {
        char *key = strsep(&value, "=");
        if (*key && !query_add(q, accepted, key, value ? value : "", f)) return false;
    }
    return true;
}

void try_job(char *query_text, const void *body, size_t size) {
    char *text = text_copy(body, size);
    query q = {0};
    fault f = {0};
    job_plan *plan = NULL;
    run *first = run_new(), *second = run_new();
    runs[0] = first;
    runs[1] = second;
    cancel_after(PATIENCE_MICROSECONDS);
    if (read_query(query_text, &q, &f)) {
        const job_parameter *options = (const job_parameter *)q.job_options.data;
        job_source source = {text, size, options, q.job_options.size / sizeof *options, 1, 1};
        source.preview = json_object();
        plan = job_plan_new(&source, first, &f);
        json_decref(source.preview);
    }
    free(text);
    buffer_free(&q.job_options);
    if (!plan) require_clear_fault(&f);
    if (plan) try_plan(plan);
    cancel_after(0);
    runs[0] = NULL;
    runs[1] = NULL;
    job_plan_free(plan);
    run_free(first);
    run_free(second);
}

void try_submission(const uint8_t *bytes, size_t size) {
    const uint8_t *end = memchr(bytes, '\n', size);
    if (!end) return;
    char *query_text = text_copy(bytes, (size_t)(end - bytes));
    try_job(query_text, end + 1, size - (size_t)(end + 1 - bytes));
    free(query_text);
}
