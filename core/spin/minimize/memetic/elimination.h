/* elimination.h: exact reduction of an Ising model by eliminating vertices of degree 3 or less.
 *
 * At its better value, a spin with neighbours a, b and c adds -|w_a s_a + w_b s_b + w_c s_c| to the
 * energy. That is an even function of three spins, so it is a constant plus a coupling for each
 * pair: the star-triangle transformation at zero temperature. Repeating it solves trees and
 * series-parallel graphs outright, and leaves the core of any other graph. */
#pragma once

#include "core/base/arena.h"
#include "core/spin/minimize/memetic/ising_graph.h"

/* Edges may repeat, but are no loops. */
typedef struct {
    int32_t ends[2];
    double weight;
} ising_edge;

typedef struct eliminated_vertex eliminated_vertex;

typedef struct {
    ising_graph core;   /* its vertices are in order of degree */
    int32_t *originals; /* of the core's vertices */
    eliminated_vertex *eliminated;
    int32_t eliminated_count;
} reduced_graph;

/* Takes linear time, and overwrites the edges. False when out of memory. */
bool elimination_reduce(reduced_graph *r, int32_t count, ising_edge *edges, int32_t edge_count,
                        arena *memory);
/* Writes the best +-1 spins of the whole graph, given those of the core in one lane. */
void elimination_lift(const reduced_graph *r, const lane_bits *states, int lane, int8_t *spins);
