/* shortage.h: whether this thread, or a team that it led, has been refused memory.
 *
 * Code with no way to report that goes on as best it can: it skips a refinement, or takes a point
 * for impossible. Its answer must then not be used, so whoever set it to work asks here. Arenas,
 * buffers and escapes make the note themselves. */
#pragma once

#include "core/base/fault.h"

void shortage_note(void);
/* Whether there has been one since the last call. */
bool shortage_take(void);
/* Takes it too. If there was one, that replaces any fault, since it may have been the cause. */
bool shortage_was_none(fault *f);
