/* crash.h: when the process crashes in a job's thread, the job is blamed: by a note for the next
 * start, or by another thread while the crashed one waits.
 * Signal handlers belong to the process, so this module's state does too. */
#pragma once

#include "server/store/record.h"

/* The express worker and the spare ones come on top of the ordinary. */
enum { WORKERS_MAX = 1024, SPARE_WORKERS = 24, ALL_WORKERS_MAX = 1 + WORKERS_MAX + SPARE_WORKERS };

/* Returns the id in the last crash's note, or NULL, and from now on leaves notes at `path`. */
const char *crash_notes_begin(const char *path);
/* Call once that job has been blamed. */
void crash_note_remove(void);

/* In place of notes: a crash rings this eventfd, and waits a little for crash_reported. */
void crash_reports_begin(int bell);
/* The index of the worker that has crashed, or -1. */
int crash_to_report(void);
void crash_reported(void);

/* Runs `work` on this thread as worker `index`. The threads that it starts count as it does. */
void crash_watch_worker(int index, void (*work)(void *context), void *context);
/* Which job worker `index` is on; "" for none. */
void crash_blame(int index, const char *id);
