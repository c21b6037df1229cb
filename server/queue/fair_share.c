/* The store gives owners turns, one job each. That alone would let an owner of long jobs collect
 * every worker, as each is freed. So the turn passes over an owner who has more of this daemon's
 * workers than another who is waiting. */
#include "server/queue/state.h"

#include <limits.h>

/* A job that has run for this long is a long one, whatever its estimate. */
static const double long_after_seconds = 1;

/* With NULL, those of all owners. */
static int long_jobs_running(queue *q, const char *owner) {
    int count = 0;
    pthread_mutex_lock(&q->lock);
    for (const worker *w = q->workers; w < q->workers + q->worker_count; w++) {
        if (!w->run || w->is_leaving) continue;
        if (w->job.express && run_elapsed(w->run) < long_after_seconds) continue;
        count += job_belongs_to(&w->job, owner);
    }
    pthread_mutex_unlock(&q->lock);
    return count;
}

void fair_share_choose_turn(queue *q, claim_terms *terms) {
    if (terms->scope != CLAIM_ANY) return;
    int running = long_jobs_running(q, NULL), fewest = INT_MAX;
    claim_terms probe = *terms;
    char first[OWNER_SIZE];
    job_record next;
    fault f;
    /* Of this many owners, one has no job here. */
    int steps = running > 0 ? running + 1 : 0;
    for (int i = 0; i < steps && fewest > 0 && store_next(q->store, &probe, &next, &f); i++) {
        if (i == 0) memcpy(first, next.owner, OWNER_SIZE);
        if (i > 0 && job_belongs_to(&next, first)) break;
        int held = long_jobs_running(q, next.owner);
        if (held < fewest) {
            fewest = held;
            *terms = probe;
        }
        probe.skips_turns = true;
        memcpy(probe.after_owner, next.owner, OWNER_SIZE);
    }
}
