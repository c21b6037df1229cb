/* weight.h: the distribution that one replica samples. At inverse temperature beta it is
 * proportional to
 *
 *     base(x)^share * exp(-beta * E(x)),    share = max(0, 1 - beta / base_fades_at).
 *
 * A uniform base drops out, so a discrete target reads only beta. For a continuous target this
 * is the geometric path q^(1 - b) * p^b from the reference q at beta = 0 to the user's
 * distribution p at `base_fades_at`; beyond that it is p at a lower temperature. Both q and p
 * are densities over the user's variables, so the Jacobian of a transform is never tempered.
 *
 * E may be INFINITY. Such a state has weight 0 at any beta above 0, and the base's weight at 0. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

/* A multicanonical weight exp(-cost(E)) in place of exp(-beta * E). The cost is piecewise linear
 * between knots over the ensemble's `levels`. On a continuous target the weight is
 * base(x) * exp(-cost(V)), with V = E + log base(x) / beta, so that cost(V) = beta * V gives the
 * target at beta. The driver treats a V past the last knot as that knot's. */
typedef struct {
    double first_energy, knots_per_energy;
    int knots; /* at least 2 */
    double *costs;
    /* If not 0, knots are evenly spaced for twice this many, and then their spacing doubles after
     * each this many, as that of floating-point numbers does. Only for a discrete target. */
    int knots_per_doubling;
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
    /* The kernel adapts that tuning while `warmup_left` is above 0, and must not change it at 0.
     * Both count the chain's sweeps, on whichever rungs. One warm-up may be followed by another.
     * Minimising adapts without end. */
    int64_t warmup_done, warmup_left;
} weight;

/* An energy's position in units of knots. */
static inline double energy_table_offset(const energy_table *t, double energy) {
    double offset = (energy - t->first_energy) * t->knots_per_energy, span = t->knots_per_doubling;
    if (span == 0 || offset < 2 * span) return offset;
    int exponent;
    double fraction = frexp(offset / span, &exponent);
    return span * (exponent - 1 + 2 * fraction);
}

/* The knot at the start of the segment that holds `offset`, a position in units of knots. */
static inline int energy_table_knot(const energy_table *t, double offset) {
    return offset < 1 ? 0 : offset < t->knots - 2 ? (int)offset : t->knots - 2;
}

static inline double energy_table_cost(const energy_table *t, double energy) {
    if (!(energy < INFINITY)) return INFINITY;
    double offset = energy_table_offset(t, energy);
    int knot = energy_table_knot(t, offset);
    return t->costs[knot] + (offset - knot) * (t->costs[knot + 1] - t->costs[knot]);
}

/* Minus the log acceptance ratio (the `delta` of acceptance.h) of a move from a finite `energy`
 * to `energy + change` on a discrete target. `beta` is passed separately so that a ramp can keep
 * it in a register. */
static inline double weight_delta(const energy_table *table, double beta, double energy,
                                  double change) {
    if (table) return energy_table_cost(table, energy + change) - energy_table_cost(table, energy);
    return change == 0 || beta == 0 ? 0 : beta * change;
}

/* The power of the base. `base_fades_at` is 0 where there is no path to the base. */
static inline double weight_base_share(double beta, double base_fades_at) {
    return beta < base_fades_at ? 1 - beta / base_fades_at : 0;
}
