/* A plan under way: its steps, its results and its checkpoints. */
#include "server/jobs/cost.h"

#include "core/base/shortage.h"
#include "server/jobs/plan.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

struct job_task {
    const job_plan *plan;
    run *run;
    void *solver;
};

/* A checkpoint is this, the solver's bytes, and the run's. */
typedef struct {
    uint32_t checksum; /* of all that follows it */
    uint32_t version;
    uint64_t identity; /* of the settings, which hold the type, the seed and the threads */
    uint64_t solver_size;
} checkpoint_header;

static uint32_t checksum_of(const char *bytes, size_t size) {
    return (uint32_t)crc32_z(0, (const unsigned char *)bytes, size);
}

static uint32_t checkpoint_checksum(const char *checkpoint, size_t size) {
    return checksum_of(checkpoint + sizeof(uint32_t), size - sizeof(uint32_t));
}

static uint64_t identity_of(const job_plan *plan) {
    buffer text = {0};
    job_plan_write_settings(plan, &(json_writer){.out = &text}, NULL);
    uint64_t identity = checksum_of(text.data, text.size);
    buffer_free(&text);
    return identity;
}

static bool is_usable(const job_plan *plan, const buffer *checkpoint, checkpoint_header *header) {
    if (!checkpoint || checkpoint->size < sizeof *header) return false;
    memcpy(header, checkpoint->data, sizeof *header);
    return header->version == CHECKPOINT_VERSION && header->identity == identity_of(plan) &&
           header->solver_size <= checkpoint->size - sizeof *header &&
           header->checksum == checkpoint_checksum(checkpoint->data, checkpoint->size);
}

/* The run comes last, so that it is untouched unless all is well. */
static bool restore(job_task *task, const buffer *checkpoint, const checkpoint_header *header) {
    const char *bytes = checkpoint->data + sizeof *header;
    archive a = archive_restoring(bytes, header->solver_size);
    task->plan->type->transfer(task->solver, &a);
    if (!archive_require(&a, a.left == 0)) return false;
    a = archive_restoring(a.in, checkpoint->size - sizeof *header - header->solver_size);
    run_transfer(task->run, &a);
    return !a.failed;
}

job_task *job_task_new(const job_plan *plan, run *r, const buffer *checkpoint, fault *f) {
    shortage_take();
    job_task *task = malloc(sizeof *task);
    if (!task || !run_set_budget(r, plan->budget)) {
        free(task);
        fault_no_memory(f);
        return NULL;
    }
    run_backdate(r, plan->building_seconds);
    const job_type *type = plan->type;
    *task = (job_task){plan, r, type->create(plan->problem, r, f)};
    checkpoint_header header;
    if (task->solver && is_usable(plan, checkpoint, &header) &&
        !restore(task, checkpoint, &header)) {
        type->destroy(task->solver);
        task->solver = type->create(plan->problem, r, f);
    }
    if (shortage_was_none(f) && task->solver) return task;
    if (task->solver) type->destroy(task->solver);
    free(task);
    return NULL;
}

/* Whether the job has no time_limit of its own to stop it before the operator's does. */
static bool meets_most_seconds(const job_plan *plan) {
    double own = plan->budget.time_limit;
    return plan->most_seconds > 0 && (own == 0 || own > plan->most_seconds);
}

bool job_task_step(job_task *task, fault *f) {
    const job_plan *plan = task->plan;
    /* Before the step, so that the solver sees the end and rounds off as at any time limit. */
    if (meets_most_seconds(plan) && run_elapsed(task->run) >= plan->most_seconds) {
        run_end(task->run, STOP_TIME_LIMIT);
    }
    shortage_take();
    bool stepped = plan->type->step(task->solver, f);
    return shortage_was_none(f) && stepped;
}

static void write_common_fields(const job_result *result, stop_reason reason, const run *r) {
    json_writer *w = result->writer;
    write_bool(w, "final", result->final);
    write_string(w, "stop_reason", stop_reason_names[reason]);
    write_number(w, "elapsed", run_elapsed(r));
    write_integer(w, "iterations", (int64_t)run_iterations(r));
    write_tree(w, "settings", result->settings);
    write_array(w, "warnings");
    for (int i = 0; i < result->warnings.count; i++) {
        write_object(w, NULL);
        write_string(w, "code", result->warnings.items[i].code);
        write_string(w, "message", result->warnings.items[i].message);
        write_object_end(w);
    }
    write_array_end(w);
}

bool job_task_write_result(job_task *task, buffer *out, fault *f) {
    const job_plan *plan = task->plan;
    stop_reason reason = run_stop_reason(task->run);
    json_writer w = {.out = out};
    shortage_take();
    job_result result = {&w, reason != STOP_NONE, json_copy(plan->settings), plan->warnings,
                         plan->problem};
    if (!result.settings) return fault_no_memory(f);
    if (reason == STOP_TIME_LIMIT && meets_most_seconds(plan)) {
        warn_user(&result.warnings, "max_job_time",
                  "the job was stopped after the %s that ANNEALD_MAX_JOB_TIME allows",
                  amount_of_seconds(plan->most_seconds).text);
    }
    write_object(&w, NULL);
    bool ok = plan->type->write_result(task->solver, &result, f);
    if (ok) {
        write_common_fields(&result, reason, task->run);
        write_object_end(&w);
    } else if (f->kind == FAULT_FAILED && !result.final) {
        fault_raise(f, FAULT_CONFLICT, "not_ready", "there is no answer yet: %s", f->message);
    }
    json_decref(result.settings);
    return shortage_was_none(f) && ok && (!out->failed || fault_no_memory(f));
}

bool job_task_pack_draws(job_task *task, buffer *out, fault *f) {
    const job_plan *plan = task->plan;
    if (plan->type->pack_draws) {
        plan->type->pack_draws(plan->problem, task->solver, run_elapsed(task->run), out);
    }
    return !out->failed || fault_no_memory(f);
}

bool job_task_save(job_task *task, buffer *out, fault *f) {
    size_t start = out->size;
    shortage_take();
    checkpoint_header header = {.version = CHECKPOINT_VERSION, .identity = identity_of(task->plan)};
    archive a = archive_saving(out);
    ARCHIVE_VALUE(&a, header);
    task->plan->type->transfer(task->solver, &a);
    header.solver_size = out->size - start - sizeof header;
    run_transfer(task->run, &a);
    if (shortage_take() || a.failed) return fault_no_memory(f);
    char *checkpoint = out->data + start;
    memcpy(checkpoint, &header, sizeof header);
    header.checksum = checkpoint_checksum(checkpoint, out->size - start);
    memcpy(checkpoint, &header, sizeof header);
    return true;
}

void job_task_free(job_task *task) {
    if (!task) return;
    task->plan->type->destroy(task->solver);
    free(task);
}
