#include "core/spin/scale.h"

#include <math.h>

enum { SAMPLED_ROWS = 64 };

temperature_range spin_range_by_biases(const spin_model *m) {
    double squares = 0, rows = 0, half_gap = spin_half_gap(m);
    for (int32_t i = 0; i < m->count; i += m->count / SAMPLED_ROWS | 1, rows++) {
        spin_row row = spin_row_of(m, i);
        for (int32_t k = 0; k < row.count; k++) squares += pow(row.biases[k] / m->largest, 2);
    }
    double typical = m->largest * half_gap * half_gap * sqrt(squares / fmax(rows, 1));
    if (typical == 0) typical = m->largest;
    return (temperature_range){typical * 0.8, typical * 0.16};
}
