/* What comes back from a damaged database. The first byte of an input picks a job, and the rest
 * says how to damage its checkpoint and its packed draws: a cut, then places and new bytes. */
#include "server/jobs/job.h"
#include "tests/fuzz/support/target.h"

#include <stdlib.h>
#include <string.h>

static const char *const REQUESTS[] = {
    "{\"type\": \"sample\", \"draws\": 4, \"chains\": 2, \"save_states\": true,"
    " \"target\": {\"kind\": \"lattice\", \"size\": [2, 2]}}",
    "{\"type\": \"sample\", \"draws\": 2, \"chains\": 1, \"warmup\": 5, \"target\": {\"kind\":"
    " \"stan\", \"program\": \"parameters { matrix[2, 2] m; real s; }"
    " model { to_vector(m) ~ normal(0, 1); s ~ normal(0, 1); }\"}}",
    "{\"type\": \"integrate\", \"integrand\": \"u\", \"variables\": {\"u\": \"uniform(0, 1)\"},"
    " \"draws\": 100, \"saved_draws\": 5}",
};
enum { JOBS = sizeof REQUESTS / sizeof *REQUESTS };

typedef struct {
    job_plan *plan;
    buffer checkpoint, draws;
} saved_job;

static const saved_job *saved(int index) {
    static saved_job jobs[JOBS];
    saved_job *job = &jobs[index];
    if (job->plan) return job;
    fault f;
    run *r = run_new();
    job_source source = {REQUESTS[index], strlen(REQUESTS[index]), .cpus = 1};
    REQUIRE(job->plan = job_plan_new(&source, NULL, &f));
    job_task *task = job_task_new(job->plan, r, NULL, &f);
    while (!run_has_ended(r)) REQUIRE(job_task_step(task, &f));
    REQUIRE(job_task_save(task, &job->checkpoint, &f) && run_iterations(r) > 0);
    REQUIRE(job_task_pack_draws(task, &job->draws, &f) && job->draws.size > 0);
    job_task_free(task);
    run_free(r);
    return job;
}

static buffer damaged(const buffer *whole, const uint8_t *damage, size_t size) {
    size_t cut = damage[0] >= 128 ? (size_t)(damage[0] - 127) * whole->size / 128 : 0;
    buffer copy = {text_copy(whole->data, whole->size - cut), whole->size - cut};
    for (size_t i = 1; i + 2 < size && copy.size > 0; i += 3) {
        copy.data[(size_t)(damage[i] << 8 | damage[i + 1]) % copy.size] = (char)damage[i + 2];
    }
    return copy;
}

/* The job goes on from a whole checkpoint, and from no other. */
static void try_checkpoint(const saved_job *job, const buffer *checkpoint) {
    bool is_whole = checkpoint->size == job->checkpoint.size &&
                    memcmp(checkpoint->data, job->checkpoint.data, checkpoint->size) == 0;
    fault f;
    run *r = run_new();
    job_task *task = job_task_new(job->plan, r, checkpoint, &f);
    REQUIRE(task && (run_iterations(r) > 0) == is_whole);
    job_task_free(task);
    run_free(r);
}

static void try_draws(const buffer *packed, const char *format, int chain) {
    buffer text = {0};
    fault f = {0};
    if (!job_draws_convert(packed, job_draws_format("sample", format, &f), chain, &text, &f)) {
        require_clear_fault(&f);
    } else if (strcmp(format, "json") == 0) {
        json_t *tree = json_loadb(text.data, text.size, JSON_DECODE_INT_AS_REAL, NULL);
        REQUIRE(tree);
        json_decref(tree);
    }
    buffer_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    if (size < 2) return 0;
    const saved_job *job = saved(bytes[0] % JOBS);
    buffer checkpoint = damaged(&job->checkpoint, bytes + 1, size - 1);
    buffer draws = damaged(&job->draws, bytes + 1, size - 1);
    try_checkpoint(job, &checkpoint);
    try_draws(&draws, "json", -1);
    try_draws(&draws, "csv", bytes[0] / JOBS % 3);
    buffer_free(&checkpoint);
    buffer_free(&draws);
    return 0;
}
