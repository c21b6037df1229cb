/* evolution.h: one population's life, from its founding until it stalls, a step at a time.
 * Each member's work has its own random stream, so the threads do not change the outcome. */
#pragma once

#include "core/tsp/directed/population.h"

typedef struct {
    population population;
    const directed_graph *graph;
    workshop *workshops; /* one for each thread */
    run *run;
    uint64_t seed;
    struct {
        uint64_t streams; /* random streams used so far */
        int32_t founded, bred;
        int32_t generation, idle_generations;
        double best_length, total_length;
    } state;
} evolution;

/* Starts again with a new population. False when out of memory. */
bool evolution_begin(evolution *e, int32_t size);
/* Counts each founder and each child as an iteration. Returns false once it has stalled. */
bool evolution_step(evolution *e);
/* NULL while there is no member. */
const int32_t *evolution_best(const evolution *e);
/* Puts a tour in place of the longest member of a stalled population, which then goes on. */
void evolution_admit(evolution *e, const int32_t *next);
void evolution_transfer(evolution *e, archive *a);

enum { POPULATION_MAX = 1000 };
