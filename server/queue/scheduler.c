/* The scheduler: which job a worker takes next, and the memory that is reserved for it.
 *
 * A worker reserves a small share of memory before it claims, which is enough for most jobs. If the
 * next job needs more than is free, the worker becomes the `head_of_line`: no other ordinary worker
 * claims until that job fits, so a large job cannot starve. Small jobs always have a sixteenth of
 * the memory, even beside a job that needs more than the rest, and so runs with no other long one.
 * A reservation starts at the job's estimate, and grows with what the job really holds. */
#include "server/queue/state.h"

#include <stdlib.h>
#include <sys/param.h>

enum { EXPRESS_PARTS = 16 };
static const double retry_seconds = 0.1;

static int64_t budget_of(const queue *q) {
    return q->options.max_memory ? (int64_t)q->options.max_memory : INT64_MAX / 2;
}

int64_t scheduler_express_memory(const queue *q) {
    return budget_of(q) / EXPRESS_PARTS;
}

/* The functions from here to scheduler_take run under the lock. */

/* The most that the worker may have reserved, with what it has now. */
static int64_t available_to(const worker *w) {
    const queue *q = w->queue;
    int64_t for_small = scheduler_express_memory(q);
    int64_t ordinary = q->reserved_by_ordinary, small = q->reserved - ordinary;
    if (w->role == ORDINARY_WORKER) {
        ordinary -= w->reserved;
        if (ordinary == 0 && small <= for_small) return INT64_MAX;
        return MAX(0, budget_of(q) - ordinary - MAX(small, for_small));
    }
    if (!q->head_of_line) for_small = MAX(for_small, budget_of(q) - ordinary);
    return MAX(0, for_small - (small - w->reserved));
}

static void wake_worker(worker *w) {
    w->idle = false;
    w->wake_pending = true;
    pthread_cond_signal(&w->wake);
}

void scheduler_wake_all(queue *q) {
    for (worker *w = q->workers; w < q->workers + q->worker_count; w++) {
        if (w->role != SPARE_WORKER) wake_worker(w);
    }
}

/* An idle worker in the first role from `first` to `last` that has one, or NULL. */
static worker *find_idle(queue *q, worker_role first, worker_role last) {
    worker *found = NULL;
    for (worker *w = q->workers; w < q->workers + q->worker_count; w++) {
        if (!w->idle || w->role < first || w->role > last) continue;
        if (w->role == first) return w;
        if (!found || w->role < found->role) found = w;
    }
    return found;
}

static void wake_one(queue *q, worker_role first, worker_role last) {
    worker *w = find_idle(q, first, last);
    if (w) wake_worker(w);
}

bool scheduler_exchange_role(worker *w, worker_role role) {
    queue *q = w->queue;
    /* Behind a head of line, idle ordinary workers are waiting for memory. */
    worker *other = role == ORDINARY_WORKER && q->head_of_line ? NULL : find_idle(q, role, role);
    if (!other) return false;
    other->role = w->role;
    w->role = role;
    if (role == ORDINARY_WORKER) q->reserved_by_ordinary += w->reserved;
    if (other->role == EXPRESS_WORKER) q->express = other;
    wake_worker(other);
    return true;
}

void scheduler_on_change(queue *q, const job_record *job, bool is_claimable) {
    if (q->head_of_line) wake_worker(q->head_of_line); /* another job may be first in line */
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
    worker *express = q->express, *head_of_line = q->head_of_line;
    if (head_of_line && head_of_line->needed && head_of_line->needed <= available_to(head_of_line))
        wake_worker(head_of_line);
    if (express->needed && express->needed <= available_to(express)) wake_worker(express);
}

static void leave_head_of_line(worker *w) {
    w->needed = 0;
    if (w->queue->head_of_line != w) return;
    w->queue->head_of_line = NULL;
    scheduler_wake_all(w->queue);
}

static bool must_yield(const worker *w) {
    return w->role != EXPRESS_WORKER && w->queue->head_of_line && w->queue->head_of_line != w;
}

/* Reserves at least `need` bytes, or nothing. The need is 0 until it is known. */
static claim_terms reserve(worker *w, int64_t need) {
    queue *q = w->queue;
    int64_t available = available_to(w), share = scheduler_express_memory(q) / q->worker_count;
    w->needed = need > available ? need : 0;
    if (w->needed && w->role == ORDINARY_WORKER && !q->head_of_line) q->head_of_line = w;
    if (!w->needed && !must_yield(w)) {
        set_reserved(w, MIN(available, need > share ? need : share));
    }
    /* On a shared database, a job over this daemon's limit is left to a daemon with more memory. */
    size_t limit = q->is_shared ? q->options.limits.bytes : 0;
    int64_t largest = limit ? (int64_t)limit : INT64_MAX;
    static const claim_scope scopes[] = {[EXPRESS_WORKER] = CLAIM_EXPRESS,
                                         [ORDINARY_WORKER] = CLAIM_ANY,
                                         [SPARE_WORKER] = CLAIM_TINY};
    if (w->role != ORDINARY_WORKER) largest = MIN(largest, available);
    return (claim_terms){scopes[w->role], w->reserved, largest};
}

static void wait_for_arrival(worker *w, uint64_t arrivals_seen) {
    queue *q = w->queue;
    w->idle = !w->wake_pending && (q->arrivals == arrivals_seen || w->role == SPARE_WORKER);
    while (w->idle && !q->stopping) pthread_cond_wait(&w->wake, &q->lock);
}

typedef enum { CLAIMED, NEEDS_MORE, QUEUE_EMPTY, STORE_FAILED } claim_outcome;

static claim_outcome try_to_claim(queue *q, const claim_terms *terms, job_record *job) {
    fault f = {.kind = FAULT_NOT_FOUND};
    if (terms->room > 0 && store_claim(q->store, terms, job, &f)) return CLAIMED;
    /* If the next job fits, it has only just arrived, or another daemon is claiming it. */
    if (f.kind == FAULT_NOT_FOUND && terms->scope != CLAIM_TINY &&
        store_next(q->store, terms, job, &f)) {
        return job->memory > terms->room ? NEEDS_MORE : QUEUE_EMPTY;
    }
    return f.kind == FAULT_NOT_FOUND ? QUEUE_EMPTY : STORE_FAILED;
}

bool scheduler_take(worker *w, job_record *job) {
    queue *q = w->queue;
    int64_t need = 0;
    claim_outcome outcome = QUEUE_EMPTY;
    pthread_mutex_lock(&q->lock);
    set_reserved(w, 0);
    for (bool was_woken = false; outcome != CLAIMED;) {
        while (!q->may_claim && !q->stopping) pthread_cond_wait(&q->changed, &q->lock);
        if (q->stopping) break;
        uint64_t arrivals_seen = q->arrivals;
        claim_terms terms = reserve(w, need);
        w->wake_pending = false;
        bool may_try = !must_yield(w);
        pthread_mutex_unlock(&q->lock);
        if (may_try) fair_share_choose_turn(q, &terms);
        outcome = may_try ? try_to_claim(q, &terms, job) : QUEUE_EMPTY;
        if (outcome == STORE_FAILED) queue_pause(q, retry_seconds);
        pthread_mutex_lock(&q->lock);
        if (outcome != NEEDS_MORE) leave_head_of_line(w);
        set_reserved(w, outcome == CLAIMED ? job->memory : 0);
        /* If a tiny job was already waiting, there are probably more. */
        if (outcome == CLAIMED && job->tiny && !was_woken) wake_one(q, SPARE_WORKER, SPARE_WORKER);
        int64_t earlier_need = need;
        need = outcome == NEEDS_MORE ? job->memory : 0;
        if (outcome == QUEUE_EMPTY || (outcome == NEEDS_MORE && need == earlier_need)) {
            /* The worker that took this one's job may have been woken for a longer job. */
            if (was_woken && w->role != ORDINARY_WORKER)
                wake_one(q, EXPRESS_WORKER, ORDINARY_WORKER);
            wait_for_arrival(w, arrivals_seen);
            was_woken = true;
        }
    }
    pthread_mutex_unlock(&q->lock);
    return outcome == CLAIMED;
}

int64_t scheduler_extend(worker *w, int64_t needed) {
    const int64_t least_step = 256 << 10;
    pthread_mutex_lock(&w->queue->lock);
    int64_t available = available_to(w);
    if (needed > w->reserved && needed <= available)
        set_reserved(w, MIN(available, needed + MAX(needed / 8, least_step)));
    int64_t granted = needed <= w->reserved ? w->reserved : 0;
    pthread_mutex_unlock(&w->queue->lock);
    return granted;
}

int64_t scheduler_lend(queue *q, bool *is_all) {
    pthread_mutex_lock(&q->lock);
    int64_t express = scheduler_express_memory(q), bytes = budget_of(q) - express - q->reserved;
    if (bytes < 0) bytes = 0;
    *is_all = q->reserved <= express;
    q->reserved += bytes;
    q->reserved_by_ordinary += bytes;
    pthread_mutex_unlock(&q->lock);
    return bytes;
}

void scheduler_repay(queue *q, int64_t bytes) {
    pthread_mutex_lock(&q->lock);
    q->reserved -= bytes;
    q->reserved_by_ordinary -= bytes;
    scheduler_wake_all(q);
    pthread_mutex_unlock(&q->lock);
}

void scheduler_free_run(worker *w, run *r) {
    abandoned_run *a = run_is_shared(r) ? malloc(sizeof *a) : NULL;
    if (!a) {
        run_free(r);
        return;
    }
    queue *q = w->queue;
    pthread_mutex_lock(&q->lock);
    *a = (abandoned_run){q->abandoned, r, w->reserved};
    q->abandoned = a;
    q->reserved += a->bytes;
    q->reserved_by_ordinary += a->bytes;
    pthread_mutex_unlock(&q->lock);
}

void scheduler_reap_abandoned(queue *q) {
    int64_t freed = 0;
    pthread_mutex_lock(&q->lock);
    for (abandoned_run **link = &q->abandoned, *a; (a = *link);) {
        if (run_is_shared(a->run) && !q->stopping) {
            link = &a->next;
            continue;
        }
        *link = a->next;
        freed += a->bytes;
        run_free(a->run);
        free(a);
    }
    pthread_mutex_unlock(&q->lock);
    if (freed > 0) scheduler_repay(q, freed);
}
