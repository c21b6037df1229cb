/* crossover.h: Nagata's edge assembly crossover, many times over between two rings.
 *
 * The edges in which they differ fall into cycles that alternate between the two. A child is the
 * first ring with the other's edges along one such cycle, patched into one ring again. Each child
 * in turn replaces the ring if it gains more than the temperature times the entropy that it costs
 * the population. */
#pragma once

#include "core/base/rng.h"
#include "core/tsp/symmetric/census.h"
#include "core/tsp/symmetric/splice.h"

/* One thread's scratch space. */
typedef struct {
    splice *splice;
    struct unshared *unshared;
    int32_t *starts, *walk;
} breeder;

typedef struct {
    const ring *mate;
    const census *census; /* NULL to take every child that gains */
    double temperature;   /* in typical edges at the place */
    rng random;
    uint64_t most_children;

    uint64_t children, taken;
    double gain;
} mating;

/* Check the arena for failure. */
breeder breeder_new(const costs *c, arena *memory);
/* Changes the repairer's ring, and puts the nodes concerned in line. */
void crossover(const breeder *b, repairer *r, mating *m, run *watch);
