/* recombination.h: three ways to combine the states in lanes. The last two make a lane at least as
 * low as each of its parents, and return their estimated seconds.
 *
 * Uniform crossover takes each spin from either parent at random. Partition crossover is that of
 * ../partition_crossover.h.
 *
 * Genetic renormalisation is by Houdayer and Martin (1999). Neighbours that have the same relative
 * orientation in all the parents form a block. Flipping whole blocks is a far smaller Ising model,
 * which holds all the parents, and in which single flips move the domain walls that annealing
 * leaves frozen. Elimination solves most of that model, and a short annealing the rest. */
#pragma once

#include "core/spin/minimize/memetic/lane_annealing.h"

typedef struct {
    int32_t *differences, *component;
    uint8_t *marks; /* all 0 between calls */
} recombination_scratch;

/* For graphs of up to `count` vertices. Check the arena afterwards. */
recombination_scratch recombination_scratch_new(int32_t count, arena *memory);
/* Crosses each lane of `members` with another lane of `mates`, or with its reverse if that is
 * nearer. */
void memetic_uniform_crossover(const ising_graph *g, lane_bits *children, const lane_bits *members,
                               const lane_bits *mates, rng *r);
/* Takes from the other state each component that is no worse there, so that ties let a lane drift.
 */
double memetic_partition_crossover(const rounded_graph *m, const recombination_scratch *scratch,
                                   lane_bits *states, int lane, const lane_bits *others,
                                   int other_lane);
/* Whether the graph is as wide as a plane lattice, whose diameter is about the root of its size,
 * and wider than a random graph, whose diameter is about the logarithm. On other graphs the blocks
 * of unrelated parents are either single or huge. */
bool memetic_renormalization_suits(const ising_graph *g, const recombination_scratch *scratch);
/* `lane` is one of the `parents`. It stays as it is if memory runs out. */
double memetic_renormalize(const rounded_graph *m, const recombination_scratch *scratch,
                           lane_bits *states, int lane, lane_bits parents, rng *r);
