/* whole_job.h: takes a submission as far as it goes: its plan, a few steps, its result in every
 * format, its draws, a checkpoint, and a second task restored from that. */
#pragma once

#include "tests/fuzz/support/target.h"

/* The input's first line is the query, not percent-encoded, and the rest is the body. */
void try_submission(const uint8_t *bytes, size_t size);
/* Splits `query_text` in place. */
void try_job(char *query_text, const void *body, size_t size);
