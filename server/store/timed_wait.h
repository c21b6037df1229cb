/* timed_wait.h: condition variables that wait by clock_seconds, which no one can set back. */
#pragma once

#include "core/base/clock.h"

#include <pthread.h>
#include <stdbool.h>

static inline void timed_condition_init(pthread_cond_t *condition) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

/* May return early, as any wait may. Returns whether there is time left. */
static inline bool wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, double deadline) {
    struct timespec at = {.tv_sec = (time_t)deadline};
    at.tv_nsec = (long)((deadline - (double)at.tv_sec) * 1e9);
    pthread_cond_timedwait(condition, lock, &at);
    return clock_seconds() < deadline;
}
