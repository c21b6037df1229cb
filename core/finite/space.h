/* space.h: a finite target from the inside: what its proposals offer, and the odds of each move.
 * The running chain and the exact matrix are both made from these. */
#pragma once

#include "core/base/rng.h"
#include "core/finite/finite.h"
#include "core/mcmc/ensemble.h"

enum { OFF_THE_PATH = -1 };

typedef struct {
    target target;
    arena memory;
    int32_t count;
    double *energies; /* all 0 for a chain that is run as given */
    finite_proposal proposal;
    double *matrix, *running_rows; /* the second holds each row's running sums */
    int32_t support_count;
    int32_t *support;  /* the states with weight, which the base is uniform on */
    double lowest_gap; /* between the two lowest energies; 0 if there is only one */
    bool proposal_connects, steps_connect;
} finite_space;

/* The state one up or down, or OFF_THE_PATH. */
static inline int32_t finite_step(const finite_space *s, int32_t from, bool down) {
    int32_t to = down ? from - 1 : from + 1;
    if (to >= 0 && to < s->count) return to;
    return s->proposal == PROPOSAL_RING ? (to + s->count) % s->count : OFF_THE_PATH;
}

/* A proposal is a choice among this many offers. */
static inline int32_t finite_offer_count(const finite_space *s) {
    return s->proposal == PROPOSAL_PATH || s->proposal == PROPOSAL_RING ? 2 : s->count;
}

static inline int32_t finite_offered_state(const finite_space *s, int32_t from, int32_t offer) {
    bool steps = s->proposal == PROPOSAL_PATH || s->proposal == PROPOSAL_RING;
    return steps ? finite_step(s, from, offer) : offer;
}

static inline double finite_offer_chance(const finite_space *s, int32_t from, int32_t offer) {
    if (s->matrix) return s->matrix[(size_t)from * (size_t)s->count + (size_t)offer];
    return 1.0 / finite_offer_count(s);
}

/* The rise, as acceptance.h has it, without any Hastings correction. A chain that was put on a
 * state of no weight takes any way out. */
static inline double finite_rise(const finite_space *s, const energy_table *table, double beta,
                                 int32_t from, int32_t to) {
    if (to == OFF_THE_PATH) return INFINITY;
    if (s->energies[from] == INFINITY) return -INFINITY;
    if (s->energies[to] == INFINITY) return INFINITY;
    return weight_rise(table, beta, s->energies[from], s->energies[to] - s->energies[from]);
}

/* The same for a move that the proposal made, with its correction. */
static inline double finite_hastings_rise(const finite_space *s, const energy_table *table,
                                          double beta, int32_t from, int32_t to) {
    if (s->target.fixed_law) return -INFINITY;
    double rise = finite_rise(s, table, beta, from, to);
    if (!s->matrix || isinf(rise)) return rise;
    return rise + log(finite_offer_chance(s, from, to) / finite_offer_chance(s, to, from));
}

/* Running sums of the weights of the states in `support`: the law that Gibbs draws from. */
void finite_running_weights(const finite_space *s, const energy_table *table, double beta,
                            double *sums);

extern const ensemble_type finite_ensembles;
