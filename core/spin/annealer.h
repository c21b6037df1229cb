/* annealer.h: one replica of a search, with vectors across its variables. */
#pragma once

#include "core/spin/recombine.h"
#include "core/spin/refit.h"

/* Each span reads its thresholds from a random place in a pool, of which it renews a few. */
enum { ANNEALER_POOL = 2048 };

/* The moves of a pass. All but the first have a temperature of their own, which falls from what
 * such a move typically costs. */
typedef enum { TACTIC_FLIPS, TACTIC_COMPOUNDS, TACTIC_REFITS } tactic_kind;

typedef struct {
    tactic_kind kind;
    double scale;
    double seconds; /* that they get in place of one flip */
} tactic;

typedef struct {
    chain chain; /* which may be on a stand-in for the problem */
    int8_t *lowest;
    recombiner recombiner;
    struct {
        float pool[ANNEALER_POOL + SPAN_LENGTH + SPAN_OVERRUN];
        uint32_t renewals;
        uint64_t since_recount, since_counted; /* moves */
        int32_t quiet;                         /* visits of a descent since its last flip */
        double seconds;                        /* that are yet to be spent on the tactic */
        refitter refitter;
    } at;
} annealer;

/* Check the arena afterwards. */
void annealer_init(annealer *a, const spin_model *m, const ensemble_setup *setup, int index,
                   arena *memory);
/* Puts the chain on a model with the same order, and works out its fields and energy there. */
void annealer_move_to(annealer *a, const spin_model *m);
/* The moves from here to the end of the sweep, but no more than `most`. */
int32_t annealer_stretch(const annealer *a, uint64_t most);
/* Makes such a stretch of moves, `done` of the way through a pass. Returns how many it took. */
int32_t annealer_anneal(annealer *a, const tactic *t, weight *w, double done, int32_t moves);
void annealer_descend(annealer *a, int32_t moves);
/* When restoring, the chain must already be on the right model. */
void annealer_transfer(annealer *a, archive *bytes);
