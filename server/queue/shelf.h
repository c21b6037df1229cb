/* shelf.h: the plans that were built at submission, kept for the workers within a budget of bytes.
 * A plan that is not here is built again from the store. Any thread may call. */
#pragma once

#include "server/jobs/job.h"
#include "server/store/record.h"

#include <pthread.h>

enum { SHELF_PLACES = 256 };

typedef struct {
    pthread_mutex_t lock;
    size_t bytes, room;
    struct {
        char id[JOB_ID_SIZE];
        job_plan *plan;
    } places[SHELF_PLACES];
} shelf;

/* It holds at most `room` bytes, and never more than 256 MiB. */
void shelf_init(shelf *s, size_t room);
/* Takes the plan over, and frees it if there is no room. */
void shelf_put(shelf *s, const char *id, job_plan *plan);
/* The caller's to free; NULL if it is not here. */
job_plan *shelf_take(shelf *s, const char *id);
void shelf_clear(shelf *s);
