#include "core/spin/model/model.h"

#include "core/base/oom_flag.h"
#include "core/spin/model/quantized.h"

#include <stdlib.h>
#include <string.h>

static inline double row_dot(const spin_model *m, spin_row row, int32_t count,
                             const int8_t *values) {
    if (m->dense) return m->dense->dot(row.biases, values, count);
    double sum = 0;
    for (int32_t k = 0; k < count; k++) sum += row.biases[k] * values[row.neighbours[k]];
    return sum;
}

size_t spin_coupling_count(const spin_model *m) {
    return m->quantized ? m->quantized->source.term_count : m->entries / 2;
}

static inline double energy_by_rows(const spin_model *m, const int8_t *values, bool term_by_term) {
    compensated_sum sum = m->offset;
    for (int32_t i = 0; i < m->count; i++) {
        if (values[i] == 0) continue;
        spin_row row = spin_row_of(m, i);
        double own = m->linear[i];
        if (term_by_term) {
            for (int32_t k = 0; k < row.earlier; k++) {
                compensated_add(&sum, row.biases[k] * (values[i] * values[row.neighbours[k]]));
            }
        } else {
            own += row_dot(m, row, row.earlier, values);
        }
        compensated_add(&sum, own * values[i]);
    }
    return sum.total + sum.dropped;
}

double spin_energy(const spin_model *m, const int8_t *values) {
    if (m->quantized) return quantized_true_energy(m, values);
    if (spin_needs_compensation(m)) return energy_by_rows(m, values, true);
    /* Where large terms cancel, even biases that are too rare to count as `small` matter. */
    double energy = energy_by_rows(m, values, false);
    bool cancels = !m->exact && 0x1p12 * fabs(energy) < m->positive - m->negative;
    return cancels ? energy_by_rows(m, values, true) : energy;
}

void spin_fields(const spin_model *m, const int8_t *values, double *fields) {
    if (m->quantized) {
        quantized_fields(m, values, fields);
        return;
    }
    for (int32_t i = 0; i < m->count; i++) {
        spin_row row = spin_row_of(m, i);
        fields[i] = m->linear[i] + row_dot(m, row, row.count, values);
    }
}

double spin_field(const spin_model *m, const int8_t *values, int32_t i) {
    spin_row row = spin_row_of(m, i);
    if (!spin_is_ill_scaled(m)) return m->linear[i] + row_dot(m, row, row.count, values);
    compensated_sum sum = {m->linear[i], 0};
    for (int32_t k = 0; k < row.count; k++) {
        compensated_add(&sum, row.biases[k] * values[row.neighbours[k]]);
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

void spin_values_at(const spin_model *m, int64_t index, int8_t *values) {
    for (int32_t i = 0; i < m->count; i++)
        values[m->order.places[i]] = (int8_t)(index >> i & 1 ? 1 : m->low);
}

void spin_values_read(const spin_model *m, const int8_t *values, double *state) {
    for (int32_t i = 0; i < m->count; i++) state[i] = values[m->order.places[i]];
}

void spin_values_serialize(const spin_model *m, int8_t *values, archive *a) {
    ARCHIVE_ARRAY(a, values, m->count);
    for (int32_t i = 0; archive_is_restoring(a) && i < m->count; i++) {
        archive_require(a, values[i] >= m->low && values[i] <= 1);
    }
}

double spin_external_field(const spin_model *m, int32_t i) {
    double field = m->linear[i];
    spin_row row = spin_row_of(m, i);
    for (int32_t k = 0; m->low == 0 && k < row.count; k++) field += row.biases[k] / 2;
    return field;
}

/* Signs the component of `first` so as to satisfy every coupling. False if it is frustrated. */
static bool sign_part(const spin_model *m, int32_t first, int8_t *signs, int32_t *part) {
    int32_t size = 0;
    double field_energy = 0;
    signs[part[size++] = first] = 1;
    for (int32_t done = 0; done < size; done++) {
        int32_t i = part[done];
        spin_row row = spin_row_of(m, i);
        for (int32_t k = 0; k < row.count; k++) {
            int32_t j = row.neighbours[k];
            int8_t wanted = (int8_t)(row.biases[k] < 0 ? signs[i] : -signs[i]);
            if (row.biases[k] == 0 || signs[j] == wanted) continue;
            if (signs[j] != 0) return false;
            signs[part[size++] = j] = wanted;
        }
        field_energy += signs[i] * spin_external_field(m, i);
    }
    for (int32_t k = 0; field_energy > 0 && k < size; k++) signs[part[k]] = (int8_t)-signs[part[k]];
    return true;
}

bool spin_satisfy_couplings(const spin_model *m, int8_t *values) {
    int32_t *part = malloc(((size_t)m->count + 1) * sizeof *part);
    bool satisfied = part != NULL;
    if (!part) oom_flag_set();
    memset(values, 0, (size_t)m->count);
    /* The last variables have the highest degree, so frustration shows soonest from there. */
    for (int32_t i = m->count - 1; satisfied && i >= 0; i--) {
        if (values[i] == 0) satisfied = sign_part(m, i, values, part);
    }
    free(part);
    if (!satisfied) memset(values, 0, (size_t)m->count);
    for (int32_t i = 0; satisfied && i < m->count; i++)
        values[i] = (int8_t)(values[i] > 0 ? 1 : m->low);
    return satisfied;
}

bool spin_is_frustrated(const spin_model *m) {
    SCOPED_ARENA(memory);
    int8_t *values = ARENA_ARRAY(&memory, int8_t, m->count);
    return !values || !spin_satisfy_couplings(m, values);
}
