/* event.h: one Server-Sent Event about a job. */
#pragma once

#include "core/base/buffer.h"
#include "server/store/record.h"

/* The id of the `done` event, which a browser sends back when it reconnects. */
#define DONE_EVENT_ID "done"

typedef enum { EVENT_STATUS, EVENT_PROGRESS, EVENT_DONE, EVENT_DELETED } event_kind;

typedef struct {
    const job_record *job;
    event_kind kind;
    buffer text; /* written when the first listener is found */
} event;

event status_event(const job_record *job, bool deleted);
/* Into its `text`. */
void write_event(event *e);
