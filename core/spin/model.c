#include "core/spin/model.h"

#include <math.h>
#include <stdlib.h>

enum { LEAST_DENSE = 32, TILE = 8, SAMPLES = 256 };

/* Full rows are faster from about this share of all pairs on. */
static const double DENSE_SHARE = 0.2;
static const double LARGEST_TOTAL = 1e150; /* so that a variance of energies is finite */

static void add_loop(spin_model *m, int32_t i, double bias) {
    if (m->low == 0) {
        m->linear[i] += bias;
    } else {
        careful_add(&m->offset, bias);
    }
}

/* Adds up repeats among the earlier neighbours of row i. `place` may be stale from other rows. */
static void merge_repeats(spin_model *m, int32_t i, int32_t *place) {
    row_extent *row = &m->extents[i];
    int32_t start = row->start, kept = start;
    for (int32_t at = start, end = start + row->earlier; at < end; at++) {
        int32_t j = m->neighbours[at];
        if (place[j] > start) {
            m->biases[place[j] - 1] += m->biases[at];
        } else {
            m->neighbours[kept] = j;
            m->biases[kept] = m->biases[at];
            place[j] = ++kept;
        }
    }
    row->count = row->earlier = kept - start;
}

static void fill_sparse(spin_model *m, const spin_description *d, double scale) {
    m->entries = 2 * d->term_count;
    row_extent *rows = m->extents = ARENA_ARRAY(&m->memory, row_extent, m->count);
    int32_t *neighbours = m->neighbours = ARENA_ARRAY(&m->memory, int32_t, m->entries);
    double *biases = m->biases = ARENA_ARRAY(&m->memory, double, m->entries);
    int32_t *scratch = ARENA_ARRAY(&m->memory, int32_t, m->count);
    m->memory.failed = m->memory.failed || !spin_order_find(&m->order, d, scratch, neighbours);
    if (m->memory.failed) return;

    for (int32_t i = 0, start = 0; i < m->count; i++) {
        rows[i].start = start;
        start += scratch[i];
        scratch[i] = 0;
    }
    const int32_t *places = m->order.places;
    for (size_t k = 0; k < d->term_count; k++) {
        int32_t i = places[d->terms[k].u], j = places[d->terms[k].v], later = i > j ? i : j;
        if (i == j) {
            add_loop(m, i, scale * d->terms[k].bias);
            continue;
        }
        int32_t at = rows[later].start + rows[later].earlier++;
        neighbours[at] = i + j - later;
        biases[at] = scale * d->terms[k].bias;
    }
    for (int32_t i = 0; i < m->count; i++) {
        merge_repeats(m, i, scratch);
        for (int32_t at = rows[i].start, last = at + rows[i].earlier; at < last; at++) {
            row_extent *row = &rows[neighbours[at]];
            int32_t mirror = row->start + row->count++;
            neighbours[mirror] = i;
            biases[mirror] = biases[at];
        }
    }
}

static void fill_dense(spin_model *m, const spin_description *d, double scale) {
    size_t stride = (size_t)m->padded;
    m->dense = SIMD_CHOOSE(dense_rows);
    m->entries = stride * stride;
    m->neighbours = ARENA_ARRAY(&m->memory, int32_t, stride);
    double *matrix = m->biases = ARENA_ARRAY(&m->memory, double, m->entries);
    if (m->memory.failed) return;

    for (int32_t i = 0; i < m->count; i++) m->neighbours[i] = m->order.places[i] = i;
    /* A page that is read before it is written would fault twice. */
    for (size_t at = 0; at < m->entries; at += 512) matrix[at] = 0;
    for (const spin_term *t = d->terms; t != d->terms + d->term_count; t++) {
        if (t->u == t->v) {
            add_loop(m, t->u, scale * t->bias);
        } else {
            matrix[t->u * stride + t->v] += scale * t->bias;
        }
    }
    for (size_t top = 0; top < stride; top += TILE) {
        for (size_t left = 0; left <= top; left += TILE) {
            for (size_t i = top; i < top + TILE; i++) {
                for (size_t j = left; j < left + TILE && j < i; j++) {
                    matrix[j * stride + i] = matrix[i * stride + j] += matrix[j * stride + i];
                }
            }
        }
    }
}

static double larger(double a, double b) {
    return a > b ? a : b;
}

/* Takes biases into the sums, the largest and `exact`. */
static void survey(spin_model *m, const double *biases, int32_t count) {
    static const double ROUNDS_TO_GRAIN = 0x1.8p52 * SPIN_GRAIN;
    double positive = 0, negative = 0, largest = m->largest, off_grain = 0;
    for (int32_t k = 0; k < count; k++) {
        positive += (biases[k] + fabs(biases[k])) / 2;
        negative += (biases[k] - fabs(biases[k])) / 2;
        largest = larger(largest, fabs(biases[k]));
        off_grain += fabs(biases[k] + ROUNDS_TO_GRAIN - ROUNDS_TO_GRAIN - biases[k]);
    }
    m->positive += positive;
    m->negative += negative;
    m->largest = largest;
    m->exact &= off_grain == 0;
}

/* About the 5th percentile in size of evenly spaced biases that are not 0; INFINITY if all are. */
static double small_among(const double *biases, size_t count) {
    enum { RANK = SAMPLES / 20 };
    double least[RANK + 1];
    int seen = 0;
    for (int k = 0; k <= RANK; k++) least[k] = INFINITY;
    for (size_t at = 0, stride = count / SAMPLES | 1; at < count; at += stride) {
        double size = fabs(biases[at]);
        if (size == 0) continue;
        seen++;
        int k = RANK;
        for (; k > 0 && least[k - 1] > size; k--) least[k] = least[k - 1];
        least[k] = size;
    }
    return least[seen / 20 < RANK ? seen / 20 : RANK - 1];
}

static void take_measures(spin_model *m) {
    m->exact = true;
    survey(m, m->linear, m->count);
    m->linear_size = m->positive - m->negative;
    int32_t degree = 0;
    for (int32_t i = 0; i < m->count; i++) {
        spin_row row = spin_row_of(m, i);
        survey(m, row.biases, row.earlier);
        if (row.count > degree) degree = row.count;
    }
    double total = m->positive - m->negative, offset = m->offset.total;
    m->quadratic_size = total - m->linear_size;
    m->exact &= m->offset.dropped == 0;
    m->exact &= total + fabs(offset) < 0x1p50 * SPIN_GRAIN && fmod(offset, SPIN_GRAIN) == 0;
    if (m->largest == 0) m->largest = 1;
    m->widest_field = fmin(total, (degree + 1) * m->largest);
    m->small = fmin(small_among(m->linear, (size_t)m->count), small_among(m->biases, m->entries));
    m->small = fmin(m->small, m->largest);
}

/* Makes the energy of an empty cut exactly 0. */
static void offset_cut(spin_model *m) {
    m->offset = (careful_sum){m->exact ? -m->positive - m->negative : 0, 0};
    for (int32_t i = 0; !m->exact && i < m->count; i++) {
        spin_row row = spin_row_of(m, i);
        for (int32_t k = 0; k < row.earlier; k++) careful_add(&m->offset, -row.biases[k]);
    }
}

bool spin_model_build(spin_model *m, const spin_description *d, bool as_cut, fault *f) {
    *m = (spin_model){.count = d->count, .low = d->values == SPIN_ZERO_ONE ? 0 : -1};
    if (d->count > SPIN_MAX_VARIABLES || d->term_count > SPIN_MAX_TERMS) {
        return fault_raise(f, FAULT_TOO_LARGE, "too_large",
                           "at most %d variables and %d quadratic terms are taken",
                           SPIN_MAX_VARIABLES, SPIN_MAX_TERMS);
    }
    m->padded = (d->count + SPIN_PADDING - 1) / SPIN_PADDING * SPIN_PADDING;
    m->offset.total = d->offset;
    m->linear = ARENA_ARRAY(&m->memory, double, m->padded);
    m->order.variables = ARENA_ARRAY(&m->memory, int32_t, m->count);
    m->order.places = ARENA_ARRAY(&m->memory, int32_t, m->count);

    double pairs = (double)d->count * d->count / 2;
    bool dense = d->count >= LEAST_DENSE && (double)d->term_count >= DENSE_SHARE * pairs;
    (dense ? fill_dense : fill_sparse)(m, d, as_cut ? 0.5 : 1);
    if (m->memory.failed) return fault_no_memory(f);
    for (int32_t i = 0; i < d->count; i++) {
        m->order.variables[m->order.places[i]] = i;
        if (d->linear) m->linear[m->order.places[i]] += d->linear[i];
    }
    take_measures(m);
    if (as_cut) offset_cut(m);
    if (!(m->positive - m->negative + fabs(m->offset.total) <= LARGEST_TOTAL)) {
        return fault_invalid(f, "", "the biases and the offset must add up to at most %g in size",
                             LARGEST_TOTAL);
    }
    return true;
}

static inline double row_dot(const spin_model *m, spin_row row, int32_t count,
                             const int8_t *values) {
    if (m->dense) return m->dense->dot(row.biases, values, count);
    double sum = 0;
    for (int32_t k = 0; k < count; k++) sum += row.biases[k] * values[row.neighbours[k]];
    return sum;
}

double spin_energy(const spin_model *m, const int8_t *values) {
    bool term_by_term = !m->exact && m->largest > 0x1p10 * m->small;
    careful_sum sum = m->offset;
    for (int32_t i = 0; i < m->count; i++) {
        if (values[i] == 0) continue;
        spin_row row = spin_row_of(m, i);
        double own = m->linear[i];
        if (term_by_term) {
            for (int32_t k = 0; k < row.earlier; k++) {
                careful_add(&sum, row.biases[k] * (values[i] * values[row.neighbours[k]]));
            }
        } else {
            own += row_dot(m, row, row.earlier, values);
        }
        careful_add(&sum, own * values[i]);
    }
    return sum.total + sum.dropped;
}

void spin_fields(const spin_model *m, const int8_t *values, double *fields) {
    for (int32_t i = 0; i < m->count; i++) {
        spin_row row = spin_row_of(m, i);
        fields[i] = m->linear[i] + row_dot(m, row, row.count, values);
    }
}

double spin_field(const spin_model *m, const int8_t *values, int32_t i) {
    spin_row row = spin_row_of(m, i);
    if (!spin_is_ill_scaled(m)) return m->linear[i] + row_dot(m, row, row.count, values);
    careful_sum sum = {m->linear[i], 0};
    for (int32_t k = 0; k < row.count; k++) {
        careful_add(&sum, row.biases[k] * values[row.neighbours[k]]);
    }
    return sum.total + sum.dropped;
}

double spin_magnetization(const spin_model *m, const int8_t *values) {
    int32_t sum = 0;
    for (int32_t block = 0; block < m->padded; block += SPIN_PADDING) {
        for (int k = 0; k < SPIN_PADDING; k++) sum += values[block + k];
    }
    return sum;
}

void spin_values_fill(const spin_model *m, int8_t *values, const double *state, rng *r) {
    uint64_t bits = 0;
    const int32_t *places = m->order.places;
    int count = m->count, low = m->low;
    for (int32_t i = 0; i < count; i++, bits >>= 1) {
        if (!state && i % 64 == 0) bits = rng_bits(r);
        int is_one = state ? state[i] == 1 : (int)(bits & 1);
        values[places[i]] = (int8_t)(low + is_one * (1 - low));
    }
}

void spin_values_read(const spin_model *m, const int8_t *values, double *state) {
    for (int32_t i = 0; i < m->count; i++) state[i] = values[m->order.places[i]];
}

void spin_values_transfer(const spin_model *m, int8_t *values, archive *a) {
    ARCHIVE_ARRAY(a, values, m->count);
    for (int32_t i = 0; archive_is_restoring(a) && i < m->count; i++) {
        archive_require(a, values[i] >= m->low && values[i] <= 1);
    }
}

double spin_outer_field(const spin_model *m, int32_t i) {
    double field = m->linear[i];
    spin_row row = spin_row_of(m, i);
    for (int32_t k = 0; m->low == 0 && k < row.count; k++) field += row.biases[k] / 2;
    return field;
}
