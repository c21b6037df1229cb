#include "core/spin/minimize/memetic/recombination.h"

#include "core/base/costs.h"
#include "core/base/union_find.h"
#include "core/spin/minimize/memetic/elimination.h"

#include <math.h>
#include <string.h>

enum { AGREES, DIFFERS, SEEN };
/* The blocks are annealed from random states, briefly since they are few. */
enum { BLOCK_SWEEPS = 30 };
static const double BLOCK_TEMPERATURE = 0.7;

recombination_scratch recombination_scratch_new(int32_t count, arena *memory) {
    return (recombination_scratch){ARENA_ARRAY(memory, int32_t, count + LANE_PADDING),
                                   ARENA_ARRAY(memory, int32_t, count + 1),
                                   ARENA_ARRAY(memory, uint8_t, count)};
}

static lane_bits rotated(lane_bits bits, int places) {
    return bits >> places | bits << (LANES - places);
}

void memetic_uniform_crossover(const ising_graph *g, lane_bits *children, const lane_bits *members,
                               const lane_bits *mates, rng *r) {
    enum { SAMPLED = 128 };
    int places = 1 + rng_below(r, LANES - 1), leads[LANES] = {0};
    for (int32_t i = 0; i < g->count; i += g->count / SAMPLED + 1) {
        lane_bits differing = members[i] ^ rotated(mates[i], places);
        for (int lane = 0; lane < LANES; lane++)
            leads[lane] += 2 * (int)(differing >> lane & 1) - 1;
    }
    lane_bits reversed = 0;
    for (int lane = 0; lane < LANES; lane++) reversed |= (lane_bits)(leads[lane] > 0) << lane;
    for (int32_t i = 0, count = g->count; i < count; i++) {
        lane_bits differing = members[i] ^ rotated(mates[i], places) ^ reversed;
        children[i] = members[i] ^ (differing & (lane_bits)rng_bits(r));
    }
}

/* Flips the component of `first` unless that raises the energy. Returns the entries looked at. */
static int32_t try_component(const ising_graph *g, const recombination_scratch *scratch,
                             lane_bits *states, int lane, int32_t first) {
    static const double SIGNS[SEEN + 1][2] = {[AGREES] = {-1, 1}};
    const int32_t *starts = g->starts, *neighbours = g->neighbours;
    const double *weights = g->weights;
    int32_t *component = scratch->component, size = 0, looks = 0;
    uint8_t *marks = scratch->marks;
    double change = 0;
    marks[component[size++] = first] = SEEN;
    for (int32_t done = 0; done < size; done++) {
        int32_t i = component[done], end = starts[i + 1];
        lane_bits own = states[i];
        double sum = 0;
        looks += end - starts[i];
        for (int32_t at = starts[i]; at < end; at++) {
            int32_t j = neighbours[at], mark = marks[j], is_new = mark & DIFFERS;
            sum += weights[at] * SIGNS[mark][(own ^ states[j]) >> lane & 1];
            component[size] = j;
            size += is_new;
            marks[j] = (uint8_t)(mark + is_new);
        }
        change += sum;
    }
    for (int32_t k = 0; change <= 0 && k < size; k++) states[component[k]] ^= 1u << lane;
    return looks;
}

double memetic_partition_crossover(const rounded_graph *m, const recombination_scratch *scratch,
                                   lane_bits *states, int lane, const lane_bits *others,
                                   int other_lane) {
    int32_t count = m->graph->count, *list = scratch->differences, looks = 0;
    int32_t listed = m->calls->differences(count, states, lane, others, other_lane, false, list);
    if (2 * listed > count)
        listed = m->calls->differences(count, states, lane, others, other_lane, true, list);
    for (int32_t k = 0; k < listed; k++) scratch->marks[list[k]] = DIFFERS;
    for (int32_t k = 0; k < listed; k++) {
        if (scratch->marks[list[k]] == DIFFERS)
            looks += try_component(m->graph, scratch, states, lane, list[k]);
    }
    for (int32_t k = 0; k < listed; k++) scratch->marks[list[k]] = AGREES;
    return COST_LANE_COMPARISON * count + COST_CROSSED_VERTEX * listed + COST_CROSSED_TERM * looks;
}

/* The depth of a breadth-first search from the first vertex. It avoids the last, which has the most
 * edges and so may stand for the fields. */
static int32_t eccentricity(const ising_graph *g, const recombination_scratch *scratch) {
    int32_t *queue = scratch->component, size = 1, depth = 0;
    uint8_t *marks = scratch->marks;
    marks[queue[0] = 0] = marks[g->count - 1] = SEEN;
    for (int32_t done = 0, layer_end = 1; done < size && size < g->count - 1; done++) {
        if (done == layer_end) depth++, layer_end = size;
        for (int32_t at = g->starts[queue[done]]; at < g->starts[queue[done] + 1]; at++) {
            int32_t j = queue[size] = g->neighbours[at];
            size += marks[j] != SEEN;
            marks[j] = SEEN;
        }
    }
    memset(marks, AGREES, (size_t)g->count);
    return depth;
}

bool memetic_renormalization_suits(const ising_graph *g, const recombination_scratch *scratch) {
    return g->count > 0 &&
           eccentricity(g, scratch) >= fmax(2 * log2(g->count), 0.4 * sqrt(g->count));
}

/* The model of the blocks, in which equal spins stand for the state of one lane. */
typedef struct {
    int32_t *block_of, count, edge_count;
    reduced_graph reduced;
} block_model;

static bool build_blocks(block_model *b, const ising_graph *g, const lane_bits *states, int lane,
                         lane_bits parents, arena *memory) {
    int32_t *block_of = b->block_of = ARENA_ARRAY(memory, int32_t, g->count), listed = 0;
    ising_edge *edges = ARENA_ARRAY(memory, ising_edge, ising_graph_entries(g) / 2 + 1);
    if (memory->failed) return false;
    for (int32_t i = 0; i < g->count; i++) {
        block_of[i] = i;
        for (int32_t at = g->starts[i]; at < g->starts[i + 1] && g->neighbours[at] < i; at++) {
            int32_t j = g->neighbours[at];
            lane_bits cut = (states[i] ^ states[j]) & parents;
            if (cut == 0 || cut == parents) {
                union_find_merge(block_of, i, j);
            } else {
                edges[listed++] = (ising_edge){{i, j}, g->weights[at] * (cut >> lane & 1 ? -1 : 1)};
            }
        }
    }
    for (int32_t i = 0; i < g->count; i++)
        block_of[i] = block_of[i] == i ? b->count++ : block_of[block_of[i]];
    for (ising_edge *e = edges; e < edges + listed; e++)
        *e = (ising_edge){{block_of[e->ends[0]], block_of[e->ends[1]]}, e->weight};
    b->edge_count = listed;
    return elimination_reduce(&b->reduced, b->count, edges, listed, memory);
}

double memetic_renormalize(const rounded_graph *m, const recombination_scratch *scratch,
                           lane_bits *states, int lane, lane_bits parents, rng *r) {
    const ising_graph *g = m->graph;
    SCOPED_ARENA(memory);
    block_model b = {0};
    double seconds = COST_CONTRACTED_TERM * ising_graph_entries(g);
    if (!build_blocks(&b, g, states, lane, parents, &memory)) return seconds;
    const ising_graph *core = &b.reduced.core;
    rounded_graph blocks = lane_annealing_round(core, m->calls, m->thresholds, &memory);
    lane_bits *flips = ARENA_ARRAY(&memory, lane_bits, b.count);
    lane_bits *known = ARENA_ARRAY(&memory, lane_bits, core->count + LANE_PADDING);
    lane_bits *annealed = ARENA_ARRAY(&memory, lane_bits, core->count + LANE_PADDING);
    int8_t *spins = ARENA_ARRAY(&memory, int8_t, b.count);
    if (memory.failed) return seconds;

    for (int32_t i = 0; i < g->count; i++)
        flips[b.block_of[i]] = states[i] ^ -(states[i] >> lane & 1);
    for (int32_t i = 0; i < core->count; i++) {
        known[i] = flips[b.reduced.originals[i]];
        annealed[i] = (lane_bits)rng_bits(r);
    }
    int32_t length = lane_annealing_length(BLOCK_SWEEPS);
    for (int32_t sweep = 0; sweep < length; sweep++)
        lane_annealing_sweep(&blocks, annealed, BLOCK_TEMPERATURE, sweep, BLOCK_SWEEPS, r);
    seconds += COST_REDUCED_EDGE * (b.count + b.edge_count) +
               length * lane_annealing_seconds(core->count, ising_graph_entries(core));
    double energies[LANES];
    ising_graph_energies(core, annealed, energies);
    int best = ising_graph_lowest_lane(energies, ~0u);
    for (int k = 0; k < LANES; k++) {
        if (parents >> k & 1)
            seconds += memetic_partition_crossover(&blocks, scratch, annealed, best, known, k);
    }
    elimination_lift(&b.reduced, annealed, best, spins);
    for (int32_t i = 0; i < g->count; i++)
        states[i] ^= (lane_bits)(spins[b.block_of[i]] > 0) << lane;
    return seconds;
}
