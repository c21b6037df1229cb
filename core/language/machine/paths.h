/* paths.h: a recurrence of sums and log_sum_exp, such as the forward algorithm of a hidden Markov
 * model when it is written as a loop. Each element is
 *
 *     y = log(exp(y' + w') + exp(y'' + w''))
 *
 * for two earlier elements and their weights, which is a sum over the paths that end there. Step by
 * step, each exp and log would wait for the last. So y is kept as m + log s, where m is the weight
 * of the heaviest path, as in Viterbi's (1967) algorithm. The recurrence for m needs only sums and
 * comparisons, that for s is linear, and the exp between them and the log after are vectorised. */
#pragma once

#include "core/language/machine/codegen.h"

/* Generates the code for a stage of the schedule, unless it is no such recurrence. */
bool paths_build(builder *b, const int32_t *ids, int32_t count);
void paths_run(const instruction *i, const machine_state *s);
void paths_reverse(const instruction *i, const machine_state *s);
