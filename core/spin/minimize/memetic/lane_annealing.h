/* lane_annealing.h: Metropolis sweeps of 32 states at once, in 16-bit integers.
 *
 * Each vertex measures temperature in units of the norm of its own row, sqrt(sum_j w_ij^2). So hubs
 * freeze no sooner than other vertices do, and every row is rounded to the same relative precision.
 * That samples no distribution, but it is a better search. */
#pragma once

#include "core/base/arena.h"
#include "core/base/rng.h"
#include "core/base/simd.h"
#include "core/spin/minimize/memetic/ising_graph.h"

enum { LANE_OFFSET_BITS = 11, LANE_THRESHOLD_ONE = 1 << 12 };

/* Exponential variates, in fixed point. A visit reads 32 of them from a random offset. */
typedef struct {
    uint16_t items[(1 << LANE_OFFSET_BITS) + LANES];
} lane_thresholds;

/* A 16-bit number twice over, since 32 bits are the least that a load can broadcast. */
typedef uint32_t short_pair;

typedef struct rounded_graph rounded_graph;

typedef struct {
    /* A threshold times `heat` / 2^16, plus `least`, is the field that a flip must stay below. */
    void (*sweep)(const rounded_graph *m, lane_bits *states, uint16_t heat, int16_t least,
                  uint32_t seed);
    /* Lists the vertices at which bit `lane` of `states` and bit `other_lane` of `others` differ,
     * or if `reversed` agree. Returns how many. The list needs room for LANE_PADDING more. */
    int32_t (*differences)(int32_t count, const lane_bits *states, int lane,
                           const lane_bits *others, int other_lane, bool reversed, int32_t *list);
} lane_calls;

SIMD_DECLARE(const lane_calls, lane_annealing_kernels);

struct rounded_graph {
    const ising_graph *graph;
    const lane_calls *calls;
    const lane_thresholds *thresholds;
    int32_t swept;          /* the rows after these are too long for 16 bits, and never flip */
    short_pair *increments; /* what each neighbour adds to the field when its bit is set */
    short_pair *bases;      /* the field when no neighbour's is */
};

void lane_annealing_draw(lane_thresholds *t, rng *r);
/* Borrows the graph and the thresholds. Check the arena afterwards. */
rounded_graph lane_annealing_round(const ising_graph *g, const lane_calls *calls,
                                   const lane_thresholds *thresholds, arena *memory);
/* The sweeps of annealing from `temperature`, including those that end it at 0. */
int32_t lane_annealing_length(int32_t sweeps);
/* Makes sweep number `sweep` of those. */
void lane_annealing_sweep(const rounded_graph *m, lane_bits *states, double temperature,
                          int32_t sweep, int32_t sweeps, rng *r);
/* The estimated time of one sweep. */
double lane_annealing_seconds(double count, double entries);
