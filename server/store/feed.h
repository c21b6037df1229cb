/* feed.h: what other daemons have done, in PostgreSQL's own SQL. Each change of a job and each
 * signal leaves a row in job_news, with the id of its transaction. A read takes the rows that the
 * previous read's snapshot could not see. So none is missed, whatever the order of the commits and
 * across a new connection, and NOTIFY need only say when to look. */
#pragma once

#include "server/store/writer.h"

/* Start from {options}. The first read only finds the place to start from. */
typedef struct {
    const store_options *options;
    buffer snapshot, next_snapshot;
    double read_at;
    int64_t rows;
} feed;

/* Calls the options' on_remote_news, on_signal and on_missed_news. */
bool feed_read(feed *fd, session *s, fault *f);
void feed_free(feed *fd);

typedef struct {
    const char *id;
    unsigned signals;
} signal_terms;

void feed_signal(session *s, change *c); /* a change's `apply`, with signal_terms */
