#include "core/spin/span.h"

#include "core/base/vector.h"

static int32_t anneal(chain *c, int32_t first, int32_t count, double temperature,
                      const float *thresholds) {
    const spin_model *m = c->model;
    const int ends = m->low + 1;
    int8_t *values = c->values;
    double *fields = c->fields;
    /* Half the change of a flip is (middle - value) * field. */
    const double middle = ends / 2.0, limit = temperature / 2;
    int32_t list[SPAN_LENGTH + SPAN_OVERRUN], listed = 0;
    for (int32_t block = 0; block < count; block += BLOCK_FLOATS) {
        unsigned bits = 0;
        _Pragma("GCC unroll 8") for (int k = 0; k < BLOCK_FLOATS; k += VECTOR_DOUBLES) {
            int32_t i = first + block + k;
            f64v half = (middle - vector_from_bytes(&values[i])) * *(f64v *)&fields[i];
            bits |= vector_less_bits(half, limit * vector_from_floats(&thresholds[block + k])) << k;
        }
        listed += vector_list_bits(bits, block, &list[listed]);
    }
    while (listed > 0 && list[listed - 1] >= count) listed--;

    const row_extent *extents = m->extents;
    const int32_t *neighbours = m->neighbours;
    const double *biases = m->biases;
    double energy = c->energy;
    int32_t flips = 0;
    for (int32_t k = 0; k < listed; k++) {
        int32_t i = first + list[k];
        double step = ends - 2 * values[i], change = step * fields[i];
        if (!(change < temperature * thresholds[list[k]])) continue;
        flips++;
        energy += change;
        values[i] = (int8_t)(ends - values[i]);
        if (extents) {
            for (int32_t at = extents[i].start, end = at + extents[i].count; at < end; at++) {
                fields[neighbours[at]] += step * biases[at];
            }
        } else {
            m->dense->add_scaled(fields, biases + (size_t)i * m->padded, step, m->count);
        }
    }
    c->energy = energy;
    return flips;
}

static int32_t differences(const chain *c, const int8_t *other, int32_t *list) {
    const int8_t *values = c->values;
    int32_t listed = 0;
    for (int32_t block = 0, end = c->model->padded; block < end; block += BLOCK_FLOATS) {
        listed += vector_list_bits(vector_unequal_bits(&values[block], &other[block]), block,
                                   &list[listed]);
    }
    return listed;
}

const span_calls SIMD_NAME(spin_spans) = {anneal, differences};
