/* Which job a worker takes next, and the memory that is reserved for it.
 *
 * A worker reserves a small share before it claims, which is all that most jobs need. If the next
 * job needs more than is free, the worker becomes the gatherer: no other ordinary worker claims
 * until that job fits, so it is not passed over. Ordinary workers leave some memory to the express
 * worker, unless a job needs that too and runs alone. */
#include "server/queue/state.h"

enum { EXPRESS_PARTS = 16 };
static const double retry_seconds = 0.1;

static int64_t budget_of(const queue *q) {
    return q->options.max_memory ? (int64_t)q->options.max_memory : INT64_MAX / 2;
}

int64_t turns_express_memory(const queue *q) {
    return budget_of(q) / EXPRESS_PARTS;
}

static int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

/* From here to turns_take, all is under the lock. The express worker is the first. */

/* For a worker that has nothing reserved. */
static int64_t available_to(const worker *w) {
    const queue *q = w->queue;
    int64_t free = budget_of(q) - q->reserved, ordinary = q->reserved_by_ordinary;
    if (w->role == ORDINARY_WORKER) {
        if (q->reserved == 0) return INT64_MAX;
        free = least(free, budget_of(q) - turns_express_memory(q) - ordinary);
    } else if (q->gatherer && (ordinary == 0 || w->role == SPARE_WORKER)) {
        return 0;
    }
    return free > 0 ? free : 0;
}

static void prod(worker *w) {
    w->idle = false;
    w->was_prodded = true;
    pthread_cond_signal(&w->wake);
}

void turns_wake_all(queue *q) {
    for (int i = 0; i < q->worker_count && q->workers[i].role != SPARE_WORKER; i++) {
        prod(&q->workers[i]);
    }
}

static void wake_one(queue *q, worker_role first, worker_role last) {
    for (worker *w = q->workers; w < q->workers + q->worker_count && w->role <= last; w++) {
        if (!w->idle || w->role < first) continue;
        prod(w);
        return;
    }
}

void turns_hear_news(queue *q, const job_record *job, bool is_claimable) {
    if (q->gatherer) prod(q->gatherer); /* it may be another job's turn now */
    if (!is_claimable) return;
    q->arrivals++;
    wake_one(q, job->express ? EXPRESS_WORKER : ORDINARY_WORKER,
             job->tiny ? SPARE_WORKER : ORDINARY_WORKER);
}

static void set_reserved(worker *w, int64_t bytes) {
    queue *q = w->queue;
    q->reserved += bytes - w->reserved;
    if (w->role == ORDINARY_WORKER) q->reserved_by_ordinary += bytes - w->reserved;
    w->reserved = bytes;
    worker *express = &q->workers[0], *gatherer = q->gatherer;
    if (gatherer && gatherer->lacks && gatherer->lacks <= available_to(gatherer)) prod(gatherer);
    if (express->lacks && express->lacks <= available_to(express)) prod(express);
}

static void stop_gathering(worker *w) {
    w->lacks = 0;
    if (w->queue->gatherer != w) return;
    w->queue->gatherer = NULL;
    turns_wake_all(w->queue);
}

static bool must_yield(const worker *w) {
    return w->role != EXPRESS_WORKER && w->queue->gatherer && w->queue->gatherer != w;
}

/* Reserves at least `need` bytes, or nothing. The need is 0 until it is known. */
static claim_terms reserve(worker *w, int64_t need) {
    queue *q = w->queue;
    int64_t available = available_to(w), share = turns_express_memory(q) / q->worker_count;
    w->lacks = need > available ? need : 0;
    if (w->lacks && w->role == ORDINARY_WORKER && !q->gatherer) q->gatherer = w;
    if (!w->lacks && !must_yield(w)) {
        set_reserved(w, least(available, need > share ? need : share));
    }
    /* A job past this daemon's limit is left to one with more memory, if there can be one. */
    size_t limit = q->is_shared ? q->options.limits.bytes : 0;
    int64_t largest = limit ? (int64_t)limit : INT64_MAX;
    bool express_only = w->role != ORDINARY_WORKER;
    if (express_only) largest = least(largest, available);
    return (claim_terms){express_only, w->reserved, largest, w->role == SPARE_WORKER};
}

static void wait_for_news(worker *w, uint64_t arrivals_seen) {
    queue *q = w->queue;
    w->idle = !w->was_prodded && (q->arrivals == arrivals_seen || w->role == SPARE_WORKER);
    while (w->idle && !q->stopping) pthread_cond_wait(&w->wake, &q->lock);
}

typedef enum { CLAIMED, NEEDS_MORE, NONE_WAITS, STORE_FAILED } claim_outcome;

static claim_outcome try_to_claim(queue *q, const claim_terms *terms, job_record *job) {
    fault f = {.kind = FAULT_NOT_FOUND};
    if (terms->room > 0 && store_claim(q->store, terms, job, &f)) return CLAIMED;
    /* One that would fit has only just come, or another daemon is claiming it. */
    if (f.kind == FAULT_NOT_FOUND && !terms->if_tiny && store_next(q->store, terms, job, &f)) {
        return job->memory > terms->room ? NEEDS_MORE : NONE_WAITS;
    }
    return f.kind == FAULT_NOT_FOUND ? NONE_WAITS : STORE_FAILED;
}

bool turns_take(worker *w, job_record *job) {
    queue *q = w->queue;
    int64_t need = 0;
    claim_outcome outcome = NONE_WAITS;
    pthread_mutex_lock(&q->lock);
    set_reserved(w, 0);
    for (bool was_woken = false; outcome != CLAIMED;) {
        while (!q->may_claim && !q->stopping) pthread_cond_wait(&q->changed, &q->lock);
        if (q->stopping) break;
        uint64_t arrivals_seen = q->arrivals;
        claim_terms terms = reserve(w, need);
        w->was_prodded = false;
        bool looks = !must_yield(w);
        pthread_mutex_unlock(&q->lock);
        outcome = looks ? try_to_claim(q, &terms, job) : NONE_WAITS;
        if (outcome == STORE_FAILED) queue_pause(q, retry_seconds);
        pthread_mutex_lock(&q->lock);
        if (outcome != NEEDS_MORE) stop_gathering(w);
        set_reserved(w, outcome == CLAIMED ? job->memory : 0);
        /* A tiny job that was waiting already is unlikely to be the only one. */
        if (outcome == CLAIMED && job->tiny && !was_woken) wake_one(q, SPARE_WORKER, SPARE_WORKER);
        int64_t earlier_need = need;
        need = outcome == NEEDS_MORE ? job->memory : 0;
        if (outcome == NONE_WAITS || (outcome == NEEDS_MORE && need == earlier_need)) {
            /* Whoever took this worker's job may have been woken for a longer one. */
            if (was_woken && w->role != ORDINARY_WORKER)
                wake_one(q, EXPRESS_WORKER, ORDINARY_WORKER);
            wait_for_news(w, arrivals_seen);
            was_woken = true;
        }
    }
    pthread_mutex_unlock(&q->lock);
    return outcome == CLAIMED;
}

int64_t turns_lend(queue *q, bool *is_all) {
    pthread_mutex_lock(&q->lock);
    int64_t express = turns_express_memory(q), bytes = budget_of(q) - express - q->reserved;
    if (bytes < 0) bytes = 0;
    *is_all = q->reserved <= express;
    q->reserved += bytes;
    q->reserved_by_ordinary += bytes;
    pthread_mutex_unlock(&q->lock);
    return bytes;
}

void turns_repay(queue *q, int64_t bytes) {
    pthread_mutex_lock(&q->lock);
    q->reserved -= bytes;
    q->reserved_by_ordinary -= bytes;
    turns_wake_all(q);
    pthread_mutex_unlock(&q->lock);
}
