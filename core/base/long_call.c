#include "core/base/long_call.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

static const double SHORT_SECONDS = 0.005;
enum { POLL_NANOSECONDS = 2000000, SECOND = 1000000000 };

typedef struct {
    long_call call;
    int claimed, threads; /* pieces; and the threads that are still at them */
    bool abandoned;
} shared_call;

/* Guards all calls, and the count of those left behind. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t thread_ended = PTHREAD_COND_INITIALIZER;
static int left_behind;

static void *take_pieces(void *argument) {
    shared_call *c = argument;
    pthread_mutex_lock(&lock);
    while (c->claimed < c->call.pieces && !c->abandoned) {
        int piece = c->claimed++;
        pthread_mutex_unlock(&lock);
        c->call.work(c->call.context, piece);
        pthread_mutex_lock(&lock);
    }
    if (--c->threads == 0 && c->abandoned) {
        c->call.release(c->call.context);
        free(c);
        left_behind--;
    }
    pthread_cond_broadcast(&thread_ended);
    pthread_mutex_unlock(&lock);
    return NULL;
}

/* With the lock held. False if the run ends first. */
static bool wait_for_zero(run *r, const int *count) {
    while (*count > 0 && !run_has_ended(r)) {
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_sec += (until.tv_nsec + POLL_NANOSECONDS) / SECOND;
        until.tv_nsec = (until.tv_nsec + POLL_NANOSECONDS) % SECOND;
        pthread_cond_timedwait(&thread_ended, &lock, &until);
    }
    return *count == 0;
}

static void wait_at_exit(void) {
    pthread_mutex_lock(&lock);
    while (left_behind > 0) pthread_cond_wait(&thread_ended, &lock);
    pthread_mutex_unlock(&lock);
}

static bool start_threads(shared_call *c, int most) {
    static bool exit_waits;
    if (!exit_waits) exit_waits = atexit(wait_at_exit) == 0;
    for (pthread_t thread; c->threads < most && c->threads < c->call.pieces; c->threads++) {
        if (pthread_create(&thread, NULL, take_pieces, c) != 0) break;
        pthread_detach(thread);
    }
    return c->threads > 0;
}

/* Also for when no thread can be had. */
static bool call_here(run *r, long_call call) {
    int piece = 0;
    for (; piece < call.pieces && !run_has_ended(r); piece++) call.work(call.context, piece);
    if (piece < call.pieces) call.release(call.context);
    return piece == call.pieces;
}

bool long_call_make(run *r, long_call call) {
    shared_call *c = call.seconds > SHORT_SECONDS ? malloc(sizeof *c) : NULL;
    if (!c) return call_here(r, call);
    *c = (shared_call){call};
    pthread_mutex_lock(&lock);
    bool started = wait_for_zero(r, &left_behind) && start_threads(c, run_budget(r)->threads);
    bool abandoned = c->abandoned = started && !wait_for_zero(r, &c->threads);
    left_behind += abandoned;
    pthread_mutex_unlock(&lock);
    if (abandoned) return false;
    free(c);
    return started || call_here(r, call);
}

bool long_call_is_left_behind(void) {
    pthread_mutex_lock(&lock);
    bool any = left_behind > 0;
    pthread_mutex_unlock(&lock);
    return any;
}
