/* ising_graph.h: E(s) = sum over edges of w_ij s_i s_j, with 32 states side by side. There are no
 * fields, so a state and its reverse have the same energy. */
#pragma once

#include <stdint.h>

enum { LANES = 32 };

/* Bit k is the vertex's spin in lane k. An array of these has room for LANE_PADDING more. */
typedef uint32_t lane_bits;
enum { LANE_PADDING = 16 };

/* Each edge is in the rows of both its ends, and a row has its lower neighbours first. No edge is
 * repeated, and none has weight 0. */
typedef struct {
    int32_t count;
    int32_t *starts; /* of each row, and then the end of the last */
    int32_t *neighbours;
    double *weights;
} ising_graph;

/* The energy of each lane, less that of equal spins. */
void ising_graph_energies(const ising_graph *g, const lane_bits *states, double energies[LANES]);
/* Flips single spins of one lane until none lowers its energy. */
void ising_graph_descend(const ising_graph *g, lane_bits *states, int lane);
void ising_graph_copy_lane(const ising_graph *g, lane_bits *to, int lane, const lane_bits *from,
                           int from_lane);
/* The first lane of the least energy, among a set that is not empty. */
int ising_graph_lowest_lane(const double energies[LANES], lane_bits among);

static inline int32_t ising_graph_entries(const ising_graph *g) {
    return g->starts[g->count];
}
