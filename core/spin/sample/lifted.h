/* lifted.h: lifted, irreversible Metropolis (Turitsyn, Chertkov and Vucelja, 2011). The state gains
 * a direction, in which the magnetisation must change. A move picks one of the m of n variables
 * that can flip that way, and accepts with probability min(1, exp(-beta dE) m / (n - m + 1)). A
 * rejection reverses the direction. Ours also reverses with probability 1 / (n + 1), to be
 * aperiodic. */
#pragma once

#include "core/spin/sample/chain.h"

typedef struct {
    _Alignas(64) int32_t *order; /* the variables at their low value, then the others */
    int32_t low_count;
    bool heading_down;
    const double *corrections; /* from lifted_corrections */
} lifted_state;

/* lifted_correction for each number of movable variables, or NULL. For 0 it is infinite. */
const double *lifted_corrections(int32_t count, arena *memory);
/* Call whenever the chain has been initialised. */
void lifted_reset(lifted_state *l, chain *c);
/* Returns how many moves were accepted. Multiplies w->beta by w->growth after each. */
uint64_t lifted_moves(lifted_state *l, chain *c, weight *w, uint64_t moves);
void lifted_serialize(lifted_state *l, const chain *c, archive *a);

/* Minus the log of the Hastings factor m / (n - m + 1). */
static inline double lifted_correction(int32_t count, int32_t movable) {
    return log((double)(count - movable + 1) / movable);
}

static inline double lifted_turn_probability(int32_t count) {
    return 1.0 / (count + 1);
}
