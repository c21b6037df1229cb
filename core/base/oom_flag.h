/* oom_flag.h: a thread-local flag that records a failed allocation.
 *
 * Code that cannot return an error sets the flag and carries on, for example by skipping a
 * refinement. Its answer must not be used, so the job layer checks the flag after each step.
 * Any allocation under a memory account sets it, as do arenas, buffers and the language's error
 * exits. team_for passes it from the members to the caller. */
#pragma once

#include "core/base/fault.h"

void oom_flag_set(void);
/* Returns the flag and clears it. */
bool oom_flag_take(void);
/* Clears the flag. If it was set, returns false and replaces any fault, which it may have
 * caused. */
bool oom_flag_check(fault *f);
