/* Times each stage of a job in one process, and prints the CPU seconds and peak memory as JSON.
 *
 *     job_stages FILE OUTPUT [KEY=VALUE...]
 *
 * The keys are those of `anneald run`. OUTPUT is a format of results, `draws`, `draws_csv`, or
 * `none` to stop after reading. */
#include "server/cli/commands.h"
#include "server/jobs/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct {
    json_writer report;
    double lap_started;
    fault fault;
} stopwatch;

static double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Passes on whether the stage that has just ended went well. */
static bool lap(stopwatch *w, const char *stage, bool ok) {
    json_write_number(&w->report, stage, cpu_seconds() - w->lap_started);
    w->lap_started = cpu_seconds();
    return ok;
}

/* getrusage would count the process from which this one was forked. */
static bool note_peak_memory(stopwatch *w) {
    const char key[] = "VmHWM:";
    FILE *status = fopen("/proc/self/status", "r");
    for (char line[256]; status && fgets(line, sizeof line, status);) {
        if (strncmp(line, key, strlen(key)) != 0) continue;
        json_write_integer(&w->report, "peak_bytes", 1024 * strtoll(line + strlen(key), NULL, 10));
    }
    w->lap_started = cpu_seconds();
    return status && fclose(status) == 0;
}

static bool read_file(const char *path, buffer *out) {
    enum { CHUNK = 1 << 20 };
    FILE *file = fopen(path, "rb");
    for (char *room; file && !feof(file) && !ferror(file) && (room = buffer_reserve(out, CHUNK));) {
        buffer_commit(out, fread(room, 1, CHUNK, file));
    }
    return file && fclose(file) == 0 && !out->failed;
}

static bool solve(job_task *task, run *r, fault *f) {
    bool ok;
    while ((ok = job_task_step(task, f)) && !run_has_ended(r)) continue;
    return ok;
}

static bool restore(const job_plan *plan, const buffer *checkpoint, fault *f) {
    run *r = run_new();
    job_task *task = r ? job_task_new(plan, r, checkpoint, f) : NULL;
    bool ok = task != NULL;
    job_task_free(task);
    run_free(r);
    return ok;
}

static bool convert(const job_plan *plan, job_task *task, const char *output, const buffer *result,
                    buffer *out, fault *f) {
    const char *type = job_plan_facts(plan)->type;
    if (strncmp(output, "draws", strlen("draws")) != 0) {
        const job_format *format = job_result_format(type, output, f);
        return format && job_result_convert(plan, result->data, result->size, format, out, f);
    }
    const job_format *format = job_draws_format(type, strchr(output, '_') ? "csv" : "json", f);
    buffer packed = {0};
    bool ok = format && job_task_pack_draws(task, &packed, f) &&
              job_draws_convert(&packed, format, -1, out, f);
    buffer_free(&packed);
    return ok;
}

static bool time_task(stopwatch *w, const job_plan *plan, run *r, const char *output) {
    fault *f = &w->fault;
    buffer result = {0}, checkpoint = {0}, text = {0};
    bool is_json = strcmp(output, "json") == 0;
    job_task *task = job_task_new(plan, r, NULL, f);
    bool ok = lap(w, "solve", task && solve(task, r, f)) &&
              lap(w, "result", job_task_write_result(task, &result, f)) &&
              lap(w, "convert", is_json || convert(plan, task, output, &result, &text, f)) &&
              note_peak_memory(w) && lap(w, "save", job_task_save(task, &checkpoint, f)) &&
              lap(w, "restore", restore(plan, &checkpoint, f));
    json_write_integer(&w->report, "iterations", (int64_t)run_iterations(r));
    json_write_integer(&w->report, "checkpoint_bytes", (int64_t)checkpoint.size);
    job_task_free(task);
    buffer_free(&result);
    buffer_free(&checkpoint);
    buffer_free(&text);
    return ok;
}

static bool time_job(stopwatch *w, const job_source *source, const char *output) {
    run *r = run_new();
    w->lap_started = cpu_seconds();
    job_plan *plan = r ? job_plan_new(source, r, &w->fault) : NULL;
    bool ok = lap(w, "read", plan) &&
              (strcmp(output, "none") == 0 ? note_peak_memory(w) : time_task(w, plan, r, output));
    job_plan_free(plan);
    run_free(r);
    return ok;
}

static int time_stages(int count, char **words) {
    enum { FIRST_KEY = 3, MOST_KEYS = 32 };
    job_parameter parameters[MOST_KEYS];
    buffer body = {0}, report = {0};
    bool ok = count >= FIRST_KEY && count <= FIRST_KEY + MOST_KEYS && read_file(words[1], &body);
    for (int i = FIRST_KEY; ok && i < count; i++) {
        char *value = words[i], *key = strsep(&value, "=");
        parameters[i - FIRST_KEY] = (job_parameter){key, value};
    }
    jobs_init();
    stopwatch w = {{&report}, .fault.message = "usage: job_stages FILE OUTPUT [KEY=VALUE...]"};
    job_source source = {body.data, body.size, parameters, (size_t)(count - FIRST_KEY), 1, 1};
    json_write_object(&w.report, NULL);
    ok = ok && time_job(&w, &source, words[2]);
    json_write_object_end(&w.report);
    fprintf(ok ? stdout : stderr, "%s\n", ok ? report.data : w.fault.message);
    buffer_free(&body);
    buffer_free(&report);
    return !ok;
}

int main(int count, char **words) {
    return command_run_in_process(time_stages, count, words);
}
