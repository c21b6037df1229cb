#include "core/model/hmc/vector_loops.h"

#include "core/language/machine/vector_math.h"
#include "core/language/program.h"

/* Runs the body for each vector of n elements, a block at a time. There `at` is its first element,
 * `part` its place in the block, and `left` how many elements remain, if that may be too few. */
#define FOR_BLOCK(elements_left, ...)                         \
    FOR_PARTS(part) {                                         \
        int at = block + part * VECTOR_DOUBLES;               \
        int left = (elements_left) - (part * VECTOR_DOUBLES); \
        if (left > 0) __VA_ARGS__                             \
    }
#define FOR_ELEMENTS(n, ...)                                         \
    do {                                                             \
        int block = 0;                                               \
        for (; block + BLOCK_DOUBLES <= (n); block += BLOCK_DOUBLES) \
            FOR_BLOCK(BLOCK_DOUBLES, __VA_ARGS__)                    \
        FOR_BLOCK((n)-block, __VA_ARGS__)                            \
    } while (0)

/* Lanes from `left` on, which is at least 1, are 0. */
VECTOR_INLINE f64v load(const double *x, int left) {
    if (left >= VECTOR_DOUBLES) return *(const f64v *)x;
#if VECTOR_BYTES == 64
    return _mm512_maskz_loadu_pd((1U << left) - 1, x);
#elif VECTOR_BYTES == 32
    return (f64v){x[0], left > 1 ? x[1] : 0, left > 2 ? x[2] : 0};
#else
    return (f64v){x[0]};
#endif
}

VECTOR_INLINE void store(double *x, int left, f64v v) {
    if (left >= VECTOR_DOUBLES) {
        *(f64v *)x = v;
        return;
    }
#if VECTOR_BYTES == 64
    _mm512_mask_storeu_pd(x, (1U << left) - 1, v);
#else
    _Pragma("GCC unroll 3") for (int k = 0; k < VECTOR_DOUBLES - 1; k++) {
        if (k < left) x[k] = v[k];
    }
#endif
}

/* How much of each direction stretching adds to v. */
VECTOR_INLINE void find_shares(const mass_matrix *m, bool inverse, const double *v,
                               double *shares) {
    int n = m->dimension;
    for (int k = 0; k < m->rank; k += 2) {
        int pair[2] = {k, k + 1 < m->rank ? k + 1 : k};
        const double *first = m->directions + (size_t)k * n;
        const double *second = m->directions + (size_t)pair[1] * n;
        f64v sums[2][VECTOR_PARTS] = {0};
        FOR_ELEMENTS(n, {
            f64v x = load(v + at, left);
            sums[0][part] += x * load(first + at, left);
            sums[1][part] += x * load(second + at, left);
        });
        _Pragma("GCC unroll 2") for (int j = 0; j < 2; j++) {
            double factor = inverse ? 1 / m->stretches[pair[j]] : m->stretches[pair[j]];
            shares[pair[j]] = (factor - 1) * block_total(sums[j]);
        }
    }
}

VECTOR_INLINE f64v with_shares(const mass_matrix *m, const double *shares, int at, int left,
                               f64v even) {
    const double *row = m->directions + at;
    size_t n = (size_t)m->dimension;
    f64v odd = {0};
    int k = 0;
    for (; k + 1 < m->rank; k += 2) {
        even += shares[k] * load(row + k * n, left);
        odd += shares[k + 1] * load(row + (k + 1) * n, left);
    }
    if (k < m->rank) even += shares[k] * load(row + k * n, left);
    return even + odd;
}

static void stretch_along(const mass_matrix *metric, bool inverse, double *v) {
    const mass_matrix m = *metric; /* a copy, which the stores cannot be taken to change */
    double shares[MASS_MATRIX_MOST_RANK];
    find_shares(&m, inverse, v, shares);
    FOR_ELEMENTS(m.dimension,
                 { store(v + at, left, with_shares(&m, shares, at, left, load(v + at, left))); });
}

static void drift(const mass_matrix *metric, double kick_step, double step, const double *force,
                  const double *momentum, const double *point, double *new_momentum,
                  double *new_point) {
    const mass_matrix m = *metric;
    double half = kick_step / 2, shares[MASS_MATRIX_MOST_RANK];
    FOR_ELEMENTS(m.dimension, {
        f64v p = load(momentum + at, left) + half * load(force + at, left);
        store(new_momentum + at, left, p);
        if (m.rank == 0) {
            store(new_point + at, left,
                  load(point + at, left) + step * load(m.scales + at, left) * p);
        }
    });
    if (m.rank == 0) return;
    find_shares(&m, false, new_momentum, shares);
    FOR_ELEMENTS(m.dimension, {
        f64v p = with_shares(&m, shares, at, left, load(new_momentum + at, left));
        store(new_point + at, left, load(point + at, left) + step * load(m.scales + at, left) * p);
    });
}

static double kick(const mass_matrix *metric, double step, const double *gradient, double *force,
                   double *momentum) {
    const mass_matrix m = *metric;
    double half = step / 2, shares[MASS_MATRIX_MOST_RANK];
    f64v squares[VECTOR_PARTS] = {0};
    if (m.rank > 0) {
        FOR_ELEMENTS(m.dimension, {
            store(force + at, left, load(m.scales + at, left) * load(gradient + at, left));
        });
        find_shares(&m, false, force, shares);
    }
    FOR_ELEMENTS(m.dimension, {
        f64v f = load(m.scales + at, left) * load(gradient + at, left);
        if (m.rank > 0) f = with_shares(&m, shares, at, left, load(force + at, left));
        f64v p = load(momentum + at, left) + half * f;
        store(force + at, left, f);
        store(momentum + at, left, p);
        squares[part] += p * p;
    });
    return block_total(squares);
}

/* Tests the whole trajectory, then `a` with the next point, then `b` with the one before. */
VECTOR_INLINE bool has_no_u_turn(int n, momenta a, momenta b, double *sum, int tests) {
    f64v along[6][VECTOR_PARTS] = {0};
    FOR_ELEMENTS(n, {
        f64v a_sum = load(a.sum + at, left), b_sum = load(b.sum + at, left), both = a_sum + b_sum;
        f64v a_first = load(a.first + at, left), b_last = load(b.last + at, left);
        along[0][part] += both * a_first;
        along[1][part] += both * b_last;
        if (tests > 2) {
            f64v a_last = load(a.last + at, left), b_first = load(b.first + at, left);
            along[2][part] += (a_sum + b_first) * a_first;
            along[3][part] += (a_sum + b_first) * b_first;
            along[4][part] += (b_sum + a_last) * a_last;
            along[5][part] += (b_sum + a_last) * b_last;
        }
        store(sum + at, left, both);
    });
    bool onward = true;
    _Pragma("GCC unroll 6") for (int k = 0; k < tests; k++) onward &= block_total(along[k]) > 0;
    return onward;
}

static bool join(int n, const momenta *a, const momenta *b, double *sum) {
    return a->first == a->last ? has_no_u_turn(n, *a, *b, sum, 2)
                               : has_no_u_turn(n, *a, *b, sum, 6);
}

static bool is_finite(int n, const double *x) {
    i64v odd = {0};
    FOR_ELEMENTS(n, { odd |= ~(magnitude(load(x + at, left)) < INFINITY); });
    return !vector_any((i32v)odd);
}

/* The logarithm is taken once, of the product of the mantissas. */
static double find_widths(int n, const double *precisions, const double *weighted_means,
                          const effect_moments *effects) {
    const effect_moments to = *effects;
    const double *prior_weighted_means = to.rows + (size_t)EFFECT_WEIGHTED_MEAN * n;
    const double *priors = to.rows + (size_t)EFFECT_PRECISION * n;
    const double *multipliers = to.rows + (size_t)EFFECT_MULTIPLIER * n;
    f64v products[VECTOR_PARTS], logs[VECTOR_PARTS];
    i64v exponents[VECTOR_PARTS] = {0};
    FOR_PARTS(part) products[part] = splat(1);
    FOR_ELEMENTS(n, {
        f64v prior = load(priors + at, left), k = load(multipliers + at, left);
        f64v variance = 1 / (prior + load(precisions + at, left) * k * k);
        f64v width = root_of(variance);
        f64v weighted_mean =
            load(prior_weighted_means + at, left) + k * load(weighted_means + at, left);
        store(to.means + at, left, weighted_mean * variance);
        store(to.widths + at, left, width);
        f64v product = products[part] * choose(first_lanes(left), width, splat(1));
        exponents[part] += (i64v)((u64v)product >> 52) - 1023;
        products[part] = (f64v)(((u64v)product << 12 >> 12) | (u64v)splat(1));
    });
    FOR_PARTS(part) {
        logs[part] =
            log_of(products[part]) + M_LN2 * __builtin_convertvector(exponents[part], f64v);
    }
    return block_total(logs);
}

VECTOR_INLINE void multiply_add(int n, const double *base, const double *a, const double *b,
                                double *out) {
    FOR_ELEMENTS(n, {
        store(out + at, left, load(base + at, left) + load(a + at, left) * load(b + at, left));
    });
}

static void widen(int n, const effect_moments *effects, const double *z, double *point) {
    multiply_add(n, effects->means, effects->widths, z, point);
}

static void add_widened(int n, const effect_moments *effects, const double *gradient,
                        const double *base, double *out) {
    multiply_add(n, base, effects->widths, gradient, out);
}

static void widths_gradient(int n, const double *precisions, const double *weighted_means,
                            double power, const double *point, const double *gradient,
                            const effect_moments *effects) {
    const effect_moments from = *effects;
    double *prior_weighted_means = from.rows + (size_t)EFFECT_WEIGHTED_MEAN * n;
    double *priors = from.rows + (size_t)EFFECT_PRECISION * n;
    double *multipliers = from.rows + (size_t)EFFECT_MULTIPLIER * n;
    FOR_ELEMENTS(n, {
        f64v width = load(from.widths + at, left), variance = width * width;
        f64v by_weighted_mean = load(gradient + at, left) * variance;
        f64v ends = load(from.means + at, left) + load(point + at, left);
        f64v by_precision = -0.5 * (by_weighted_mean * ends + power * variance);
        f64v k = load(multipliers + at, left);
        store(prior_weighted_means + at, left, by_weighted_mean);
        store(priors + at, left, by_precision);
        store(multipliers + at, left,
              by_weighted_mean * load(weighted_means + at, left) +
                  2 * load(precisions + at, left) * k * by_precision);
    });
}

const hmc_loops SIMD_NAME(vector_loops) = {
    stretch_along, drift, kick, join, is_finite, find_widths, widen, widths_gradient, add_widened};
