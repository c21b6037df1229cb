#include "core/spin/sample/chain.h"

#include "core/spin/sample/vector_sweep.h"

#include <float.h>

/* Under a table, a sweep has about TABLE_SEGMENTS segments, and the window is TABLE_WINDOW standard
 * deviations of the energy at beta 0. */
enum { TABLE_SEGMENTS = 8, LEAST_FOR_TABLE = 256, SCALAR_EVERY = 64 };
enum { MEMO_BITS = 7 };
static const double TABLE_WINDOW = 4;

void chain_init(chain *c, const spin_model *m, acceptance_rule rule, spin_rngs rngs,
                arena *memory) {
    *c = (chain){.model = m, .rngs = rngs, .draw = SIMD_CHOOSE(thresholds_draw), .rule = rule};
    c->vectors = SIMD_CHOOSE(vector_sweep);
    c->enumerate = SIMD_CHOOSE(enumerate_minimum);
    /* A vector load may start at the last variable. */
    size_t room = (size_t)m->padded + SPIN_PADDING;
    c->values = ARENA_ARRAY(memory, int8_t, room);
    if (!spin_is_ill_scaled(m)) c->fields = ARENA_ARRAY(memory, double, room);
}

void chain_initialize(chain *c, const double *state) {
    spin_values_fill(c->model, c->values, state, &c->rngs.scalar);
    c->next = 0;
    chain_recompute(c);
}

static double energy_from_fields(const chain *c) {
    const spin_model *m = c->model;
    compensated_sum sum = m->offset;
    for (int32_t block = 0; block < m->padded; block += 8) {
        double twice = 0;
        for (int32_t i = block; i < block + 8; i++)
            twice += c->values[i] * (c->fields[i] + m->linear[i]);
        compensated_add(&sum, twice / 2);
    }
    return sum.total + sum.dropped;
}

void chain_recompute(chain *c) {
    const spin_model *m = c->model;
    if (c->fields) {
        spin_fields(m, c->values, c->fields);
        c->energy = energy_from_fields(c);
        /* The slow, compensated sum gains digits only where the terms nearly cancel. */
        bool cancels = 0x1p10 * fabs(c->energy) < m->count * m->max_field;
        if (!cancels || !spin_needs_compensation(m) || m->quantized) return;
    }
    c->energy = spin_energy(m, c->values);
}

void chain_copy(chain *c, const chain *from) {
    size_t count = (size_t)c->model->count;
    memcpy(c->values, from->values, count);
    if (c->fields) memcpy(c->fields, from->fields, count * sizeof *c->fields);
    c->energy = from->energy;
}

void chain_serialize(chain *c, archive *a, int32_t sweep_moves) {
    const spin_model *m = c->model;
    spin_values_serialize(m, c->values, a);
    if (c->fields && !m->exact) ARCHIVE_ARRAY(a, c->fields, m->count);
    if (m->exact && archive_is_restoring(a)) chain_recompute(c);
    ARCHIVE_VALUE(a, c->energy);
    ARCHIVE_VALUE(a, c->next);
    archive_require(a, c->next >= 0 && c->next < sweep_moves);
    chain_serialize_rngs(c, a);
}

void chain_serialize_rngs(chain *c, archive *a) {
    ARCHIVE_VALUE(a, c->rngs);
    ARCHIVE_VALUE(a, c->thresholds_left);
    ARCHIVE_VALUE(a, c->thresholds);
}

/* Minus the log of the acceptance probability, for the last few deltas. Most models have only a few
 * different ones. */
typedef struct {
    double deltas[1 << MEMO_BITS], costs[1 << MEMO_BITS];
} cost_memo;

static void memo_clear(cost_memo *memo) {
    for (int k = 0; k < 1 << MEMO_BITS; k++) memo->deltas[k] = NAN;
}

static double acceptance_cost(cost_memo *memo, acceptance_rule rule, double delta) {
    uint64_t bits;
    memcpy(&bits, &delta, sizeof bits);
    size_t slot = (bits ^ bits >> 32) * 0x9E3779B97F4A7C15 >> (64 - MEMO_BITS);
    if (memo->deltas[slot] != delta) memo->costs[slot] = -log(acceptance_probability(rule, delta));
    memo->deltas[slot] = delta;
    return memo->costs[slot];
}

static uint64_t sweep_scalar(chain *c, weight *w, uint64_t moves) {
    const int32_t count = c->model->count;
    double beta = w->beta;
    int32_t i = c->next;
    uint64_t accepted = 0;
    for (; moves > 0; moves--, i = i + 1 < count ? i + 1 : 0) {
        float threshold = chain_threshold(c);
        double change = chain_delta(c, i);
        double delta = weight_delta(w->table, beta, c->energy, change);
        beta *= w->growth;
        if (!acceptance_has_threshold(c->rule))
            delta = -log(acceptance_probability(c->rule, delta));
        if (delta > threshold) continue;
        accepted++;
        if (!threshold_skips(threshold)) chain_flip(c, i, change);
    }
    c->next = i;
    w->beta = beta;
    return accepted;
}

typedef struct {
    _Alignas(64) float of[SEGMENT_LENGTH + 2 * SEGMENT_OVERRUN];
} segment_thresholds;

static void draw_segment(chain *c, segment_thresholds *thresholds, int32_t count) {
    int32_t drawn = (count + 15) / 16 * 16;
    c->draw(&c->rngs, c->rule, thresholds->of, drawn);
    memset(&thresholds->of[drawn], 0, SEGMENT_OVERRUN * sizeof(float));
}

static uint64_t sweep_vectors(chain *c, double beta, uint64_t moves) {
    segment_thresholds thresholds;
    uint64_t accepted = 0;
    for (int32_t count; moves > 0; moves -= (uint64_t)count) {
        count = segment_length(c, moves);
        draw_segment(c, &thresholds, count);
        accepted += (uint64_t)c->vectors->visit(c, count, beta, thresholds.of);
    }
    return accepted;
}

/* How many of `wanted` moves the next call can make within one colour class. */
static int32_t class_segment_length(const chain *c, uint64_t wanted) {
    const int32_t *end = c->model->order.class_ends;
    while (*end <= c->next) end++;
    int32_t count = segment_length(c, wanted);
    return count < *end - c->next ? count : *end - c->next;
}

static void flip_segment(chain *c, int32_t count, const int32_t *list, int32_t listed) {
    c->vectors->flip(c, c->next, list, listed);
    c->next = c->next + count < c->model->count ? c->next + count : 0;
}

/* For a rule with no threshold. It accepts no flip that Metropolis's rule would refuse, so the
 * vectors find those that need a closer look. */
static uint64_t sweep_screened(chain *c, double beta, uint64_t moves) {
    segment_thresholds thresholds, unskipped;
    segment_flips flips;
    cost_memo memo;
    memo_clear(&memo);
    uint64_t accepted = 0;
    for (int32_t count; moves > 0; moves -= (uint64_t)count) {
        count = class_segment_length(c, moves);
        draw_segment(c, &thresholds, count);
        for (int32_t block = 0; block < count; block += SEGMENT_OVERRUN) {
            for (int k = 0; k < SEGMENT_OVERRUN; k++)
                unskipped.of[block + k] = threshold_unskipped(thresholds.of[block + k]);
        }
        c->vectors->propose(c, count, beta, unskipped.of, &flips);
        int32_t kept = 0;
        for (int32_t k = 0; k < flips.listed; k++) {
            int32_t i = flips.list[kept] = flips.list[k];
            double delta = beta * chain_delta(c, c->next + i);
            bool taken = acceptance_cost(&memo, c->rule, delta) <= thresholds.of[i];
            accepted += taken;
            kept += taken & !threshold_skips(thresholds.of[i]);
        }
        flip_segment(c, count, flips.list, kept);
    }
    return accepted;
}

double chain_table_window(const spin_model *m) {
    if (m->count < LEAST_FOR_TABLE || !spin_has_long_classes(m) || spin_is_ill_scaled(m)) return 0;
    double half = spin_half_gap(m), variance = 0; /* of the energy of a random state */
    for (int32_t i = 0; i < m->count; i++) {
        spin_row row = spin_row_of(m, i);
        variance += pow(half * spin_external_field(m, i), 2);
        for (int32_t k = 0; k < row.earlier; k++) variance += pow(half * half * row.biases[k], 2);
    }
    return TABLE_WINDOW * sqrt(variance);
}

/* Flips within a colour class commute, so jointly they obey detailed balance at beta = slope. */
static uint64_t move_segment(chain *c, const energy_table *table, double window, int32_t count) {
    double low = c->energy - window * rng_uniform(&c->rngs.scalar), high = low + window;
    double slope = (energy_table_cost(table, high) - energy_table_cost(table, low)) / window;
    segment_thresholds thresholds;
    segment_flips flips;
    draw_segment(c, &thresholds, count);
    c->vectors->propose(c, count, slope, thresholds.of, &flips);
    double energy = c->energy + flips.change;
    double delta = weight_delta(table, 0, c->energy, flips.change) - slope * flips.change;
    bool taken = energy >= low && energy <= high &&
                 acceptance_test(ACCEPT_METROPOLIS, delta, &c->rngs.scalar);
    flip_segment(c, count, flips.list, taken ? flips.listed : 0);
    return taken ? (uint64_t)flips.accepted : 0;
}

uint64_t chain_sweep_table(chain *c, weight *w, double window, uint64_t moves) {
    const spin_model *m = c->model;
    const uint64_t longest = (uint64_t)m->count / TABLE_SEGMENTS / 16 * 16;
    uint64_t accepted = 0;
    for (int32_t count; moves > 0; moves -= (uint64_t)count) {
        count = class_segment_length(c, moves < longest ? moves : longest);
        /* An occasional scalar segment allows flips that are larger than the window. */
        accepted += rng_below(&c->rngs.scalar, SCALAR_EVERY) == 0
                        ? sweep_scalar(c, w, (uint64_t)count)
                        : move_segment(c, w->table, window, count);
    }
    return accepted;
}

uint64_t chain_sweep(chain *c, weight *w, uint64_t moves) {
    if (!c->fields || w->table || w->growth != 1 || !spin_has_long_classes(c->model))
        return sweep_scalar(c, w, moves);
    return (acceptance_has_threshold(c->rule) ? sweep_vectors : sweep_screened)(c, w->beta, moves);
}

/* A tiny decrease may be rounding error in a cached field, and could make the descent cycle. */
static bool is_downhill(const chain *c, int32_t i, double change) {
    const spin_model *m = c->model;
    if (change >= 0) return false;
    if (m->exact || !c->fields || change < -0x1p-30 * m->max_field) return true;
    spin_row row = spin_row_of(m, i);
    double size = fabs(m->linear[i]);
    for (int32_t k = 0; k < row.count; k++) size += fabs(row.biases[k]);
    return spin_step(m, c->values[i]) * spin_field(m, c->values, i) < -4 * DBL_EPSILON * size;
}

void chain_descend(chain *c, uint64_t moves, int32_t *quiet) {
    int32_t i = c->next, count = c->model->count, since = *quiet;
    for (; moves > 0; moves--, i = i + 1 < count ? i + 1 : 0) {
        double change = chain_delta(c, i);
        since++;
        if (!is_downhill(c, i, change)) continue;
        chain_flip(c, i, change);
        since = 1;
    }
    c->next = i;
    *quiet = since;
}
