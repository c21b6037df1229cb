/* crash.h: when the process crashes in a job's thread, a note names the job for the next start.
 * Signal handlers belong to the process, so this module's state does too. */
#pragma once

#include "server/store/record.h"

enum { WORKERS_MAX = 1024 };

/* Returns the id in the last crash's note, or NULL, and from now on leaves notes at `path`. */
const char *crash_notes_begin(const char *path);
/* Call once that job has been blamed. */
void crash_note_remove(void);

/* Runs `work` on this thread as worker `index`. The threads that it starts count as it does. */
void crash_watch_worker(int index, void (*work)(void *context), void *context);
/* Which job worker `index` is on; "" for none. */
void crash_blame(int index, const char *id);
