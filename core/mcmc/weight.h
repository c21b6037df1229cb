/* weight.h: the law that one replica moves under. At inverse temperature beta it is proportional to
 *
 *     base(x)^share * exp(-beta * E(x)),    share = max(0, 1 - beta / base_fades_at).
 *
 * A uniform base drops out, so a discrete target reads only beta. For a continuous target this is
 * the path q^(1 - b) * p^b from its fitted base q at beta = 0 to the law p that the user asked for
 * at `base_fades_at`; from there on it is the user's law at a lower temperature. Both base and law
 * are densities over the user's variables, so the Jacobian of a transform is never tempered.
 *
 * E may be INFINITY. Such a state has no weight at any beta above 0, and the base's at 0. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

/* A weight exp(-cost(E)) in place of exp(-beta * E): straight lines between evenly spaced knots,
 * over the ensemble's `levels`. On a continuous target the weight is base(x) * exp(-cost(V)), for
 * the level V = E + log base(x) / beta, so that a cost of beta * V gives the law at beta. A level
 * past the last knot, INFINITY too, counts as that knot's. */
typedef struct {
    double first_energy, knots_per_energy;
    int knots; /* at least 2 */
    double *costs;
} energy_table;

typedef struct {
    double beta; /* from 0 to INFINITY, which only minimising uses: no move uphill is taken */
    /* A ramp: move k of a call of `advance` is made at beta * growth^k. It is 1 unless the kernel
     * is one of `ramp_kernels`. A vector kernel may hold beta for the moves that it makes at
     * once. */
    double growth;
    /* If not NULL, it stands in for beta. Only for `table_kernels`. */
    const energy_table *table;
    /* Which of its chain's tunings to use, below the setup's `rungs`. */
    int rung;
    /* While `warmup_left` is above 0 the kernel learns into that tuning; at 0 it must only read it.
     * They count the chain's sweeps, whichever rungs those were on. A warm-up may be followed by
     * another. Minimising is one endless warm-up. */
    int64_t warmup_done, warmup_left;
} weight;

/* The knot that begins the line for a place, which is counted in knots. */
static inline int energy_table_knot(const energy_table *t, double place) {
    return place < 1 ? 0 : place < t->knots - 2 ? (int)place : t->knots - 2;
}

static inline double energy_table_cost(const energy_table *t, double energy) {
    if (!(energy < INFINITY)) return INFINITY;
    double place = (energy - t->first_energy) * t->knots_per_energy;
    int knot = energy_table_knot(t, place);
    return t->costs[knot] + (place - knot) * (t->costs[knot + 1] - t->costs[knot]);
}

/* What acceptance.h calls the rise, for a move from a finite `energy` to `energy + change` on a
 * discrete target. `beta` is passed apart from the weight so that a ramp can keep it in a
 * register. */
static inline double weight_rise(const energy_table *table, double beta, double energy,
                                 double change) {
    if (table) return energy_table_cost(table, energy + change) - energy_table_cost(table, energy);
    return change == 0 || beta == 0 ? 0 : beta * change;
}

/* The power of the base. `base_fades_at` is 0 where there is no path to the base. */
static inline double weight_base_share(double beta, double base_fades_at) {
    return beta < base_fades_at ? 1 - beta / base_fades_at : 0;
}
