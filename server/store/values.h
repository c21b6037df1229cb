/* values.h: a job's large values, in chunks. One that is longer than a chunk is staged first, a
 * chunk to a commit, so that other commits pass in between. The commit that changes the job then
 * only attaches it, and so all of a write is seen at once or not at all. */
#pragma once

#include "server/store/writer.h"

typedef struct {
    value_set values;
    int64_t staged[VALUE_KINDS]; /* the value's number, or 0 if it is small */
} staging;

/* Stages what is large, then commits the change, whose `apply` calls values_attach. What was not
 * attached in the end is discarded. */
bool values_commit(writer *w, staging *st, change *c, fault *f);

/* The rest run in a session. `job` is a job's number. */

/* Replaces the job's values of the kinds in the set. */
bool values_attach(session *s, const staging *st, int64_t job);
bool values_discard(session *s, int64_t job, value_kind kind);
/* Discards what was being staged when the only daemon stopped. */
bool values_discard_staged(session *s);
/* Deletes a few discarded chunks. Sets *more if there may be others. */
bool values_sweep(session *s, bool *more);
bool values_read(session *s, const char *id, value_kind kind, buffer *out);
