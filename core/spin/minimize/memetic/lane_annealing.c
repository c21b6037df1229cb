#include "core/spin/minimize/memetic/lane_annealing.h"

#include "core/base/costs.h"

#include <math.h>

/* A row's norm in units. A row of LONGEST_ROW then sums to less than 2^15, rounding included. */
enum { NORM_UNITS = 512, LONGEST_ROW = 3000, QUENCH_SWEEPS = 2 };
/* Below this temperature hardly a spin flips uphill. */
static const double FROZEN = 0.12;

void lane_annealing_draw(lane_thresholds *t, rng *r) {
    for (size_t k = 0; k < sizeof t->items / sizeof *t->items; k++)
        t->items[k] = (uint16_t)fmin(UINT16_MAX, -log(rng_uniform(r)) * LANE_THRESHOLD_ONE);
}

static short_pair pair_of(int32_t number) {
    return (uint16_t)number * 0x10001u;
}

static void round_row(rounded_graph *m, int32_t i) {
    const ising_graph *g = m->graph;
    int32_t start = g->starts[i], end = g->starts[i + 1], sum = 0;
    double squares = 0;
    for (int32_t at = start; at < end; at++) squares += g->weights[at] * g->weights[at];
    double scale = isnormal(squares) ? NORM_UNITS / sqrt(squares) : 0;
    for (int32_t at = start; at < end; at++) {
        int32_t units = (int32_t)(scale * g->weights[at] + copysign(0.5, g->weights[at]));
        m->increments[at] = pair_of(2 * units);
        sum += units;
    }
    m->bases[i] = pair_of(-sum);
}

rounded_graph lane_annealing_round(const ising_graph *g, const lane_calls *calls,
                                   const lane_thresholds *thresholds, arena *memory) {
    rounded_graph m = {g, calls, thresholds,
                       .increments = ARENA_ARRAY(memory, short_pair, ising_graph_entries(g)),
                       .bases = ARENA_ARRAY(memory, short_pair, g->count)};
    while (!memory->failed && m.swept < g->count &&
           g->starts[m.swept + 1] - g->starts[m.swept] <= LONGEST_ROW) {
        round_row(&m, m.swept++);
    }
    return m;
}

int32_t lane_annealing_length(int32_t sweeps) {
    return sweeps + QUENCH_SWEEPS;
}

void lane_annealing_sweep(const rounded_graph *m, lane_bits *states, double temperature,
                          int32_t sweep, int32_t sweeps, rng *r) {
    double now = sweep < sweeps ? temperature + (FROZEN - temperature) * sweep / sweeps : 0;
    /* A flip costs twice its field. Flips that cost nothing are made in all sweeps but the last. */
    double heat = now / 2 * NORM_UNITS * 0x1p16 / LANE_THRESHOLD_ONE;
    m->calls->sweep(m, states, (uint16_t)heat, sweep + 1 < lane_annealing_length(sweeps),
                    (uint32_t)rng_bits(r));
}

double lane_annealing_seconds(double count, double entries) {
    return COST_SPIN_SWEEP + COST_LANE_VISIT * count + COST_LANE_TERM * entries;
}
