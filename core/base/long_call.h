/* long_call.h: a library call that cannot be interrupted, made so that a run can still end at once.
 *
 * The call goes on a thread of its own. If the run ends first, it is left behind to finish unseen,
 * so it must touch nothing but its context. No new call starts while one is left behind, so these
 * cannot pile up. */
#pragma once

#include "core/base/run.h"

typedef struct {
    void (*work)(void *context, int piece);
    void (*release)(void *context);
    void *context;
    int pieces;     /* they run side by side if the run has the threads */
    double seconds; /* of a piece, roughly; a short one needs no thread */
} long_call;

/* False if the run ended first. The context is then released, now or later. */
bool long_call_make(run *r, long_call call);

/* While this holds, exit waits, as it would take the library apart under the call. _Exit does not.
 */
bool long_call_is_left_behind(void);
