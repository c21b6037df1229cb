#include "core/spin/minimize/memetic/ising_graph.h"

#include <math.h>
#include <stdbool.h>

/* Adds up the weights by the pattern in which each group of 8 lanes cuts the edge, so that an edge
 * takes 4 additions and not 32. */
void ising_graph_energies(const ising_graph *g, const lane_bits *states, double energies[LANES]) {
    enum { GROUP = 8, GROUPS = LANES / GROUP, PATTERNS = 1 << GROUP };
    double by_pattern[GROUPS][PATTERNS] = {0};
    for (int32_t i = 0, at = 0; i < g->count; at = g->starts[++i]) {
        for (; at < g->starts[i + 1] && g->neighbours[at] < i; at++) {
            lane_bits cut = states[i] ^ states[g->neighbours[at]];
            double weight = g->weights[at];
            _Pragma("GCC unroll 4") for (int group = 0; group < GROUPS; group++) {
                by_pattern[group][cut >> group * GROUP & (PATTERNS - 1)] += weight;
            }
        }
    }
    for (int lane = LANES - 1; lane >= 0; lane--) {
        double *sums = by_pattern[lane / GROUP], cut = 0;
        for (int half = 1 << lane % GROUP, k = 0; k < half; k++) {
            cut += sums[half + k];
            sums[k] += sums[half + k];
        }
        energies[lane] = -2 * cut;
    }
}

void ising_graph_descend(const ising_graph *g, lane_bits *states, int lane) {
    for (int32_t i = 0, quiet = 0; quiet < g->count; i = i + 1 < g->count ? i + 1 : 0) {
        double energy = 0, size = 0;
        for (int32_t at = g->starts[i]; at < g->starts[i + 1]; at++) {
            int is_cut = (int)((states[i] ^ states[g->neighbours[at]]) >> lane & 1);
            energy += g->weights[at] * (1 - 2 * is_cut);
            size += fabs(g->weights[at]);
        }
        bool flips = energy > 0x1p-44 * size;
        if (flips) states[i] ^= 1u << lane;
        quiet = flips ? 0 : quiet + 1;
    }
}

void ising_graph_copy_lane(const ising_graph *g, lane_bits *to, int lane, const lane_bits *from,
                           int from_lane) {
    for (int32_t i = 0, count = g->count; i < count; i++)
        to[i] = (to[i] & ~(1u << lane)) | (from[i] >> from_lane & 1) << lane;
}

int ising_graph_lowest_lane(const double energies[LANES], lane_bits among) {
    int best = __builtin_ctz(among);
    for (int lane = best + 1; lane < LANES; lane++) {
        if (among >> lane & 1 && energies[lane] < energies[best]) best = lane;
    }
    return best;
}
