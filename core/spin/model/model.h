/* model.h: E(x) = offset + sum_i h_i x_i + sum_{i<j} J_ij x_i x_j, as the kernels read it. Both h
 * and J are called biases. Values stay 0/1 or +-1 as given, so a huge bias on a variable that is 0
 * costs no precision. Variables are indexed by their place in `order`; states use the user's
 * order. */
#pragma once

#include "core/base/archive.h"
#include "core/base/arena.h"
#include "core/base/costs.h"
#include "core/base/rng.h"
#include "core/base/simd.h"
#include "core/spin/model/coloring.h"

/* Arrays over the variables are padded with zeros to a multiple of this. */
enum { SPIN_PADDING = 64 };

/* Biases count as exact if they are multiples of this. */
#define SPIN_GRAIN (1.0 / 16)

/* A compensated sum, by the TwoSum algorithm: `dropped` accumulates the rounding errors. */
typedef struct {
    double total, dropped;
} compensated_sum;

typedef struct {
    int32_t start, earlier, count;
} row_extent;

typedef struct {
    /* Arithmetic on dense rows, which are padded to a multiple of 8 items. */
    double (*dot)(const double *row, const int8_t *values, int32_t count);
    void (*add_scaled)(double *sums, const double *row, double factor, int32_t count);
} dense_calls;

SIMD_DECLARE(const dense_calls, spin_dense_rows);

typedef struct quantized_couplings quantized_couplings;

typedef struct {
    int32_t count, padded;
    int low; /* the value that is not 1 */
    compensated_sum offset;
    spin_coloring order;
    double *linear;
    /* Sparse rows have `extents`. Dense ones are `padded` long and share a list of neighbours. */
    row_extent *extents;
    int32_t *neighbours;
    double *biases;
    size_t entries; /* of `biases` */
    const dense_calls *dense;
    const quantized_couplings *quantized; /* if not NULL, it replaces the rows */

    double positive, negative;          /* the sums of all biases of each sign */
    double linear_size, quadratic_size; /* the sums of |h| and of |J| */
    double largest, small;              /* the largest |bias|, and a typical small one; 1 if none */
    double max_field;                   /* a bound on any |local field| */
    bool exact;                         /* no sum of biases is ever rounded */
    arena memory;
} spin_model;

/* The couplings of one variable. The first `earlier` of them are with lower variables. */
typedef struct {
    const int32_t *neighbours;
    const double *biases;
    int32_t earlier, count;
} spin_row;

/* How many pairs are coupled, at most. */
size_t spin_coupling_count(const spin_model *m);
/* Computed from scratch, and accurate to rounding even if the biases differ widely in size. */
double spin_energy(const spin_model *m, const int8_t *values);
/* The local field dE/dx_i = h_i + sum_j J_ij x_j. */
double spin_field(const spin_model *m, const int8_t *values, int32_t i);
/* All local fields. Not for an ill-scaled model. */
void spin_fields(const spin_model *m, const int8_t *values, double *fields);
/* The external field in the +-1 form: the local field with all others at their midpoint. */
double spin_external_field(const spin_model *m, int32_t i);
double spin_magnetization(const spin_model *m, const int8_t *values);
/* Copies a state, or draws one uniformly for NULL. */
void spin_values_fill(const spin_model *m, int8_t *values, const double *state, rng *r);
/* The values of state number `index`, whose bit i is the user's variable i. */
void spin_values_at(const spin_model *m, int64_t index, int8_t *values);
void spin_values_read(const spin_model *m, const int8_t *values, double *state);
/* Saves or restores values, and requires that the restored ones are in range. */
void spin_values_serialize(const spin_model *m, int8_t *values, archive *a);

/* Writes a state that satisfies every coupling, with each component oriented as its fields prefer.
 * If the model is frustrated or memory runs out, returns false and leaves the values at 0. */
bool spin_satisfy_couplings(const spin_model *m, int8_t *values);
bool spin_is_frustrated(const spin_model *m);

static inline void compensated_add(compensated_sum *s, double x) {
    double total = s->total + x, taken = total - s->total;
    s->dropped += (s->total - (total - taken)) + (x - taken);
    s->total = total;
}

static inline spin_row spin_row_of(const spin_model *m, int32_t i) {
    if (m->dense) return (spin_row){m->neighbours, m->biases + (size_t)i * m->padded, i, m->count};
    row_extent at = m->extents[i];
    return (spin_row){m->neighbours + at.start, m->biases + at.start, at.earlier, at.count};
}

/* Whether rounding errors from the largest biases could swamp the small ones in a running sum. */
static inline bool spin_is_ill_scaled(const spin_model *m) {
    return !m->exact && m->largest > 0x1p28 * m->small;
}

/* Whether an uncompensated sum of a row would be too inaccurate for an energy. */
static inline bool spin_needs_compensation(const spin_model *m) {
    return !m->exact && m->largest > 0x1p10 * m->small;
}

/* Whether every variable is coloured, and the classes are long enough for vectors. */
static inline bool spin_has_long_classes(const spin_model *m) {
    int classes = m->order.class_count;
    return classes > 0 && m->order.class_ends[classes - 1] == m->count && m->count >= 4 * classes;
}

/* Whether flipping every variable leaves the energy as it is. */
static inline bool spin_is_symmetric(const spin_model *m) {
    return m->low == -1 && m->linear_size == 0;
}

static inline double spin_mean_degree(const spin_model *m) {
    return m->dense ? m->count : (double)m->entries / (m->count + !m->count);
}

/* The estimated time of one attempted flip in one chain. */
static inline double spin_visit_seconds(const spin_model *m) {
    double share = spin_is_ill_scaled(m) ? 15 : m->dense ? 0.2 : 1;
    return (spin_has_long_classes(m) ? COST_VECTOR_VISIT : COST_SCALAR_VISIT) +
           COST_VISIT_TERM * share * spin_mean_degree(m);
}

/* What a flip adds to a value. */
static inline int spin_step(const spin_model *m, int value) {
    return m->low + 1 - 2 * value;
}

/* Half the gap between the two values. In the +-1 form, a coupling is a bias times its square. */
static inline double spin_half_gap(const spin_model *m) {
    return (1 - m->low) / 2.0;
}
