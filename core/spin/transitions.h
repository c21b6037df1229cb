/* transitions.h: a small spin problem as a numbered chain. Bit i of a number is variable i. */
#pragma once

#include "core/mcmc/target.h"

enum { SPIN_MOST_LISTED = 40 }; /* variables */

/* As target_type has them. At a random site, the Metropolis rule needs no rests. */
void spin_state_at(const target *t, int64_t index, double *state);
bool spin_list_transitions(const target *t, kernel_kind kernel, double beta, int64_t from,
                           transition_sink *sink, void *context);
