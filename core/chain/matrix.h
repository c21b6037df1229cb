/* matrix.h: the transition matrix of a finite chain, by rows. A row lists the states that one step
 * can lead to, each once and in rising order, with chances above 0 that sum to 1.
 *
 * Nothing in this folder subtracts a chance from 1: the chance of leaving a state is the sum of
 * the moves that do. That keeps the digits of a chain whose parts are all but cut off. */
#pragma once

#include "core/base/run.h"
#include "core/mcmc/target.h"

enum { CHAIN_MOST_STATES = 1 << 23 };

typedef struct {
    int32_t count;
    size_t *starts; /* of each row in the two below, and then their end; all three from malloc */
    int32_t *to;
    double *chance;
} chain_matrix;

#define FOR_MOVES(move, m, from) \
    for (size_t move = (m)->starts[from]; (move) < (m)->starts[(from) + 1]; (move)++)

typedef struct {
    int32_t from, to;
    double chance;
} chain_move;

/* The two below do not check the rows' sums. They are false when out of memory, and *out is to be
 * freed either way. */

/* Takes over `rows`, which is from malloc. */
bool chain_matrix_from_rows(double *rows, int32_t count, chain_matrix *out);
/* Moves may come in any order, and repeats add up. */
bool chain_matrix_from_moves(const chain_move *moves, size_t move_count, int32_t count,
                             chain_matrix *out);
void chain_matrix_free(chain_matrix *m);

static inline size_t chain_matrix_size(const chain_matrix *m) {
    return m->starts[m->count];
}
size_t chain_matrix_bytes(double count, double size);
double chain_matrix_at(const chain_matrix *m, int32_t from, int32_t to);
/* Fills count x count zeroed numbers. */
void chain_matrix_spread(const chain_matrix *m, double *rows);
/* next = law * P */
void chain_matrix_step_law(const chain_matrix *m, const double *law, double *next);
/* next = P * values: their mean one step on. */
void chain_matrix_step_values(const chain_matrix *m, const double *values, double *next);

/* One move of a kernel on a target. A lifted chain has two states for each of the target's. */
typedef struct {
    const target *target;
    kernel_kind kernel;
    double beta;
} chain_kernel;

static inline int64_t chain_kernel_states(const chain_kernel *k) {
    return k->target->state_count * (k->kernel == KERNEL_LIFTED ? 2 : 1);
}
/* Roughly how many moves its matrix has; -1 if it has no fixed one. */
double chain_kernel_moves(const chain_kernel *k);
/* False when out of memory or when the run has ended. Free *out either way. */
bool chain_matrix_from_kernel(const chain_kernel *k, run *r, chain_matrix *out);
