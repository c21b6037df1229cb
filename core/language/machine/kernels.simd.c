#include "core/language/machine/kernels.h"

#include "core/language/machine/vector_math.h"

/* Reads a strand a vector at a time. */
typedef struct {
    const f64v *at;
    int64_t step;
} reader;

VECTOR_INLINE reader reader_of(strand s, f64v *repeated) {
    if (s.varies) return (reader){(const f64v *)s.at, 1};
    *repeated = splat(*s.at);
    return (reader){repeated, 0};
}

VECTOR_INLINE f64v next(reader *r) {
    f64v x = *r->at;
    r->at += r->step;
    return x;
}

/* `d` is where the partials go; `wanted` is known when it is inlined. */
typedef f64v lane_function(const f64v *x, f64v *d, bool wanted);

VECTOR_INLINE void map_lanes(lane_function *f, int arity, int64_t count, const strand *in,
                             double *out, double *const *partials, bool wanted) {
    f64v repeated[3], x[3], d[3];
    reader readers[3];
    double *kept[3];
    _Pragma("GCC unroll 3") for (int k = 0; k < arity; k++) {
        readers[k] = reader_of(in[k], &repeated[k]);
        kept[k] = wanted ? partials[k] : NULL;
    }
    for (int64_t i = 0; i < count; i += VECTOR_DOUBLES) {
        _Pragma("GCC unroll 3") for (int k = 0; k < arity; k++) x[k] = next(&readers[k]);
        *(f64v *)&out[i] = f(x, d, wanted);
        _Pragma("GCC unroll 3") for (int k = 0; k < arity; k++) {
            if (wanted && kept[k]) *(f64v *)&kept[k][i] = d[k];
        }
    }
}

#define LANE_HEAD(name)                                                             \
    VECTOR_INLINE f64v name##_lanes(const f64v *x, f64v *d __attribute__((unused)), \
                                    bool wanted __attribute__((unused)))

/* Defines the kernel map_NAME; the body of its function of one vector follows. */
#define KERNEL(name, arity, has_partials)                                           \
    LANE_HEAD(name);                                                                \
    static void map_##name(int64_t count, const strand *in, double *out,            \
                           double *const *partials) {                               \
        if ((has_partials) && partials) {                                           \
            map_lanes(name##_lanes, arity, count, in, out, partials, has_partials); \
        } else {                                                                    \
            map_lanes(name##_lanes, arity, count, in, out, partials, false);        \
        }                                                                           \
    }                                                                               \
    LANE_HEAD(name)

KERNEL(multiply, 2, false) {
    return x[0] * x[1];
}

KERNEL(square, 1, false) {
    return x[0] * x[0];
}

KERNEL(exp, 1, false) {
    return exp_of(x[0]);
}

KERNEL(divide, 2, true) {
    f64v quotient = x[0] / x[1];
    d[0] = 1 / x[1];
    d[1] = -quotient * d[0];
    return quotient;
}

KERNEL(inverse, 1, true) {
    f64v inverse = 1 / x[0];
    d[0] = -inverse * inverse;
    return inverse;
}

KERNEL(sqrt, 1, true) {
    f64v root = root_of(x[0]);
    d[0] = only_where(root != 0, 0.5 / root);
    return root;
}

KERNEL(log, 1, true) {
    d[0] = 1 / x[0];
    return log_of(x[0]);
}

KERNEL(log1p, 1, true) {
    d[0] = 1 / (1 + x[0]);
    return log1p_of(x[0]);
}

/* These three take exp(-|x|) in a pass of its own, and find it in x[arity]. The processor overlaps
 * two short chains of operations far better than one long one. */
#define DECAY_KERNEL(name, arity)                                        \
    LANE_HEAD(name);                                                     \
    static void map_##name(int64_t count, const strand *in, double *out, \
                           double *const *partials) {                    \
        map_after_decay(name##_lanes, arity, count, in, out, partials);  \
    }                                                                    \
    LANE_HEAD(name)

LANE_HEAD(decay) {
    return decay_of(x[0]);
}

LANE_HEAD(decay_between) {
    return decay_of(only_where(x[0] != x[1], x[0] - x[1]));
}

VECTOR_INLINE void map_after_decay(lane_function *f, int arity, int64_t count, const strand *in,
                                   double *out, double *const *partials) {
    map_lanes(arity == 1 ? decay_lanes : decay_between_lanes, arity, count, in, out, NULL, false);
    strand decays = {out, true}, all[] = {in[0], arity == 1 ? decays : in[1], decays};
    if (partials) {
        map_lanes(f, arity + 1, count, all, out,
                  (double *[]){partials[0], arity == 1 ? NULL : partials[1], NULL}, true);
    } else {
        map_lanes(f, arity + 1, count, all, out, NULL, false);
    }
}

DECAY_KERNEL(softplus, 1) {
    f64v small = x[1];
    d[0] = choose(x[0] > 0, splat(1), small) / (1 + small);
    return larger(splat(0), x[0]) + log1p_of_fraction(small);
}

DECAY_KERNEL(inv_logit, 1) {
    f64v small = x[1], large = 1 / (1 + small);
    d[0] = small * large * large;
    return choose(x[0] > 0, large, small * large);
}

DECAY_KERNEL(log_sum_exp, 2) {
    i64v second = x[1] > x[0];
    f64v small = choose(x[2] < 1e-306, splat(0), x[2]); /* a term of -inf has no derivative */
    f64v large_share = 1 / (1 + small), small_share = small * large_share;
    d[0] = choose(second, small_share, large_share);
    d[1] = choose(second, large_share, small_share);
    return larger(x[1], x[0]) + log1p_of_fraction(small);
}

KERNEL(abs, 1, true) {
    d[0] = only_where(x[0] > 0, splat(1)) - only_where(x[0] < 0, splat(1));
    return magnitude(x[0]);
}

KERNEL(lgamma, 1, true) {
    f64v slope = {0}, result = log_gamma_of(x[0], wanted ? &slope : NULL);
    for (unsigned odd = vector_less_bits(x[0], splat(0)); odd; odd &= odd - 1) {
        int lane = __builtin_ctz(odd);
        result[lane] = log_gamma(x[0][lane]);
        if (wanted) slope[lane] = digamma(x[0][lane]);
    }
    d[0] = slope;
    return result;
}

KERNEL(normal_quantile, 1, true) {
    f64v z = normal_quantile_of(x[0]), edge = smaller(x[0], 1 - x[0]);
    for (unsigned far = vector_less_bits(edge, splat(NORMAL_FAR_BELOW)); far; far &= far - 1) {
        z[__builtin_ctz(far)] = normal_quantile(x[0][__builtin_ctz(far)]);
    }
    d[0] = sqrt(2 * M_PI) * exp_of(0.5 * z * z);
    return z;
}

KERNEL(less, 2, false) {
    return only_where(x[0] < x[1], splat(1));
}

KERNEL(less_equal, 2, false) {
    return only_where(x[0] <= x[1], splat(1));
}

KERNEL(equal, 2, false) {
    return only_where(x[0] == x[1], splat(1));
}

KERNEL(select, 3, true) {
    d[0] = splat(0);
    d[1] = only_where(x[0] != 0, splat(1));
    d[2] = 1 - d[1];
    return choose(x[0] != 0, x[1], x[2]);
}

/* A mask of the first `count` lanes, from -LANES to LANES. */
VECTOR_INLINE i64v first_lanes(int64_t count) {
    static const int64_t RAMP[3 * LANES] = {-1, -1, -1, -1, -1, -1, -1, -1};
    return *(const i64v *)&RAMP[LANES - count];
}

VECTOR_INLINE f64v product(f64v a, f64v b) {
    return only_where(a != 0, a * b);
}

static void multiply_add(int64_t count, double *out, strand base, strand a, strand b,
                         double scale) {
    f64v repeated[3];
    reader bases = reader_of(base, &repeated[0]), as = reader_of(a, &repeated[1]),
           bs = reader_of(b, &repeated[2]);
    int64_t i = 0;
    for (; i + VECTOR_DOUBLES <= count; i += VECTOR_DOUBLES) {
        *(f64v *)&out[i] = next(&bases) + product(next(&as), next(&bs) * scale);
    }
    if (i == count) return;
    f64v last = product(next(&as), next(&bs) * scale);
    *(f64v *)&out[i] = next(&bases) + only_where(first_lanes(count - i), last);
}

/* In the same order on every path. */
VECTOR_INLINE double block_total(const f64v *block) {
    const double *x = (const double *)block;
    return ((x[0] + x[4]) + (x[2] + x[6])) + ((x[1] + x[5]) + (x[3] + x[7]));
}

static double dot(int64_t count, strand a, strand b) {
    f64v repeated[2], even[VECTOR_PARTS] = {0}, odd[VECTOR_PARTS] = {0};
    reader as = reader_of(a, &repeated[0]), bs = reader_of(b, &repeated[1]);
    for (; count >= 2 * LANES; count -= 2 * LANES) {
        FOR_PARTS(part) even[part] += product(next(&as), next(&bs));
        FOR_PARTS(part) odd[part] += product(next(&as), next(&bs));
    }
    for (; count > 0; count -= LANES) {
        FOR_PARTS(part) {
            i64v mask = first_lanes((count < LANES ? count : LANES) - part * VECTOR_DOUBLES);
            even[part] += only_where(mask, product(next(&as), next(&bs)));
        }
    }
    FOR_PARTS(part) even[part] += odd[part];
    return block_total(even);
}

enum { PANEL_VECTORS = PANEL_ROWS / VECTOR_DOUBLES };

#define FOR_VECTORS(k, count) \
    _Pragma("GCC unroll 16") for (int k = 0; (k) < (count); (k)++) // NOLINT

VECTOR_INLINE void panel_times(int vectors, int64_t columns, const f64v *panel, const double *x,
                               double bias, f64v *out, bool finite) {
    f64v sums[PANEL_VECTORS];
    FOR_VECTORS(k, vectors) sums[k] = splat(bias);
    for (int64_t column = 0; column < columns; column++, panel += vectors) {
        f64v factor = splat(x[column]);
        FOR_VECTORS(k, vectors) {
            if (finite) sums[k] += panel[k] * factor;
            if (!finite) sums[k] += product(panel[k], factor);
        }
    }
    FOR_VECTORS(k, vectors) out[k] = sums[k];
}

VECTOR_INLINE void panels_times(int64_t rows, int64_t columns, const double *matrix,
                                const double *x, double bias, double *out, bool finite) {
    int64_t row = 0;
    for (; row + PANEL_ROWS <= rows; row += PANEL_ROWS) {
        panel_times(PANEL_VECTORS, columns, (const f64v *)&matrix[row * columns], x, bias,
                    (f64v *)&out[row], finite);
    }
    for (; row < rows; row += LANES) {
        panel_times(VECTOR_PARTS, columns, (const f64v *)&matrix[row * columns], x, bias,
                    (f64v *)&out[row], finite);
    }
}

static void matrix_times(int64_t rows, int64_t columns, const double *matrix, const double *x,
                         double bias, double *out) {
    bool finite = true;
    for (int64_t column = 0; column < columns; column++) finite &= fabs(x[column]) <= DBL_MAX;
    if (finite) {
        panels_times(rows, columns, matrix, x, bias, out, true);
    } else {
        panels_times(rows, columns, matrix, x, bias, out, false);
    }
}

VECTOR_INLINE void times_panel(int vectors, int64_t columns, const f64v *panel, const f64v *y,
                               f64v *totals, bool first) {
    f64v weights[PANEL_VECTORS];
    FOR_VECTORS(k, vectors) weights[k] = y[k];
    for (int64_t column = 0; column < columns; column++, panel += vectors, totals += VECTOR_PARTS) {
        f64v sums[VECTOR_PARTS];
        FOR_PARTS(part) sums[part] = panel[part] * weights[part];
        FOR_VECTORS(k, vectors - VECTOR_PARTS) {
            sums[k % VECTOR_PARTS] += panel[k + VECTOR_PARTS] * weights[k + VECTOR_PARTS];
        }
        FOR_PARTS(part) {
            if (!first) sums[part] += totals[part];
            totals[part] = sums[part];
        }
    }
}

static void times_matrix(int64_t rows, int64_t columns, const double *matrix, const double *y,
                         double *totals) {
    int64_t row = 0;
    for (; row + PANEL_ROWS <= rows; row += PANEL_ROWS) {
        times_panel(PANEL_VECTORS, columns, (const f64v *)&matrix[row * columns],
                    (const f64v *)&y[row], (f64v *)totals, row == 0);
    }
    for (; row < rows; row += LANES) {
        times_panel(VECTOR_PARTS, columns, (const f64v *)&matrix[row * columns],
                    (const f64v *)&y[row], (f64v *)totals, row == 0);
    }
    for (int64_t column = 0; column < columns; column++) {
        totals[column] = block_total((const f64v *)&totals[column * LANES]);
    }
}

const kernel_table SIMD_NAME(kernels) = {
    .maps = {[OP_MULTIPLY] = map_multiply,
             [OP_DIVIDE] = map_divide,
             [OP_SQUARE] = map_square,
             [OP_INVERSE] = map_inverse,
             [OP_SQRT] = map_sqrt,
             [OP_EXP] = map_exp,
             [OP_LOG] = map_log,
             [OP_LOG1P] = map_log1p,
             [OP_SOFTPLUS] = map_softplus,
             [OP_INV_LOGIT] = map_inv_logit,
             [OP_LOG_SUM_EXP] = map_log_sum_exp,
             [OP_ABS] = map_abs,
             [OP_LGAMMA] = map_lgamma,
             [OP_NORMAL_QUANTILE] = map_normal_quantile,
             [OP_LESS] = map_less,
             [OP_LESS_EQUAL] = map_less_equal,
             [OP_EQUAL] = map_equal,
             [OP_SELECT] = map_select},
    .multiply_add = multiply_add,
    .dot = dot,
    .matrix_times = matrix_times,
    .times_matrix = times_matrix,
};
