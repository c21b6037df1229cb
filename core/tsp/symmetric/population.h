/* population.h: local optima that improve one another by crossover while a temperature falls. While
 * it is high, a member takes only what gains much for the variety that it costs, so the population
 * keeps its choices open. The champion stands apart and takes whatever gains at all, so there is a
 * good route at any moment.
 *
 * Each member's work has its own random stream, and the costs must not change meanwhile. */
#pragma once

#include "core/tsp/symmetric/crew.h"
#include "core/tsp/symmetric/crossover.h"

typedef struct {
    ring ring;
    double cost;
} member;

typedef struct {
    arena memory;
    crew *crew;
    uint64_t seed;
    int32_t capacity;
    member champion, *members;
    int32_t *line; /* each member mates with the next in it */
    census census;
    struct bench *benches; /* one for each thread */
    struct {
        int32_t size, challenged; /* founded so far, and those of them that the champion has met */
        int32_t bred, generation;
        uint64_t streams, repair_steps;
        uint64_t children, taken; /* in this generation */
        uint64_t taken_before;    /* in the last, and their share of its children */
        double acceptance_rate;
    } state;
} population;

enum { MOST_MEMBERS = 400 };

/* What it will hold for each node. */
size_t ring_population_bytes(int32_t members, int threads);
/* Starts with a champion and room for members. All that return a bool fail when out of memory. */
bool ring_population_begin(population *p, crew *c, uint64_t seed, int32_t capacity,
                           const int32_t *order);
void ring_population_free(population *p);

/* Each does a step's worth of work. Breeding needs an even number of members, and ends the
 * founding. A founder and a child each count as an iteration. */
bool ring_population_found(population *p);
void ring_population_breed(population *p, double temperature);
/* The champion meets any member that has become better than it. */
void ring_population_crown(population *p);

/* Restores into a population just begun with the same capacity. */
void ring_population_transfer(population *p, archive *a);
