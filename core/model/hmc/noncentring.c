#include "core/model/hmc/noncentring.h"

#include "core/base/costs.h"

#include "core/base/linear_algebra.h"

#include <math.h>
#include <string.h>

noncentring noncentring_new(const model *m, arena *memory) {
    double *factors = ARENA_ARRAY(memory, double, 2 * (size_t)m->dimension);
    return (noncentring){factors, factors ? factors + m->dimension : NULL,
                         mass_matrix_new(m->dimension, memory)};
}

void noncentring_copy(noncentring *to, const noncentring *from) {
    memcpy(to->precisions, from->precisions, 2 * sizeof(double) * (size_t)from->metric.dimension);
    mass_matrix_copy(&to->metric, &from->metric);
    to->in_use = from->in_use;
}

void noncentring_serialize(noncentring *r, archive *a) {
    ARCHIVE_VALUE(a, r->in_use);
    ARCHIVE_ARRAY(a, r->precisions, 2 * (size_t)r->metric.dimension);
    mass_matrix_serialize(&r->metric, a);
}

double noncentring_seconds(const model *m) {
    return COST_NONCENTRING + m->facts->effect_seconds + COST_NONCENTRED_COORDINATE * m->dimension;
}

static double find_widths(const noncentring *r, const tempered_density *l) {
    return l->model->loops->find_widths(l->model->dimension, r->precisions, r->weighted_means,
                                        &l->effects);
}

double noncentring_restore(const noncentring *r, tempered_density *l, const double *z,
                           double *point) {
    int n = l->model->dimension;
    evaluator_effects_at_z(l->evaluator, z, point + n, r->precisions, l->effects.rows);
    double log_volume = find_widths(r, l);
    l->model->loops->widen(n, &l->effects, z, point);
    return log_volume;
}

double noncentring_standardize(const noncentring *r, tempered_density *l, const double *point,
                               double *z) {
    int n = l->model->dimension;
    evaluator_effects(l->evaluator, point, l->effects.rows);
    double log_volume = find_widths(r, l);
    for (int i = 0; i < n; i++) z[i] = (point[i] - l->effects.means[i]) / l->effects.widths[i];
    if (l->model->facts->has_nested_effects)
        evaluator_effects_at_z(l->evaluator, z, point + n, r->precisions, l->effects.rows);
    return log_volume;
}

void noncentring_gradient(const noncentring *r, tempered_density *l, const double *point,
                          const double *gradient, double *out) {
    const model *m = l->model;
    m->loops->widths_gradient(m->dimension, r->precisions, r->weighted_means,
                              l->noncentring ? l->jacobian : 1, point, gradient, &l->effects);
    const double *above = evaluator_effects_gradient(l->evaluator, l->effects.rows);
    m->loops->add_widened(m->dimension, &l->effects, gradient, above, out);
}

/* Weighted sums over draws. */
typedef struct {
    double weight, effect, slope, effect_squares, slope_squares, products;
} effect_sums;

/* The three pairs among the effect, the likelihood's slope and the prior's slope. Each draw is
 * weighted by the prior's variance, so that the prior's misfit is alike in all of them. */
typedef struct {
    effect_sums effect_with_slope, prior_with_slope, effect_with_prior;
    int draws;
} partial_sums;

/* A draw has little weight where its multiplier is tiny, since the likelihood is flat there. A
 * prior that is not quite normal leaves gradients that grow as it narrows, which would be mistaken
 * for the likelihood. `wide` avoids those by weighting draws at which the prior is wide, and so is
 * noisier. */
typedef struct {
    effect_sums all, wide;
    effect_sums by_prior; /* with the prior's slope in place of the effect */
    partial_sums partial;
} effect_evidence;

static void add_draw(effect_sums *s, double own, double y, double slope) {
    if (!(own > 0) || !isfinite(own * y * slope)) return;
    double share = own / (s->weight + own), kept = s->weight * share;
    s->weight += own;
    s->effect_squares += kept * (y - s->effect) * (y - s->effect);
    s->slope_squares += kept * (slope - s->slope) * (slope - s->slope);
    s->products += kept * (y - s->effect) * (slope - s->slope);
    s->effect += share * (y - s->effect);
    s->slope += share * (slope - s->slope);
}

static double correlation(const effect_sums *s) {
    return s->products / sqrt(s->effect_squares * s->slope_squares);
}

static void add_partial(partial_sums *s, double own, double y, double slope, double of_prior) {
    add_draw(&s->effect_with_slope, own, y, slope);
    add_draw(&s->prior_with_slope, own, of_prior, slope);
    add_draw(&s->effect_with_prior, own, y, of_prior);
    s->draws++;
}

/* Whether the slope falls as the effect rises, beyond what the prior's slope explains: whether
 * their partial correlation is clear of its standard error, 1 / sqrt(draws). A misfit prior that
 * was taken for data would centre the effect beyond its widest draw, where chains then seldom go.
 */
static bool shows_data(const partial_sums *s) {
    static const double STANDARD_ERRORS = 4;
    double slope = correlation(&s->prior_with_slope), effect = correlation(&s->effect_with_prior);
    double partial = (correlation(&s->effect_with_slope) - slope * effect) /
                     sqrt((1 - slope * slope) * (1 - effect * effect));
    return -partial * sqrt(s->draws) > STANDARD_ERRORS;
}

/* The likelihood reaches an upper effect through those below it, so its gradient is taken with
 * their z held fixed. `scratch` has room for three points. */
static void add_point(const noncentring *r, tempered_density *l, const double *x, double beta,
                      effect_evidence *seen, double *scratch) {
    int n = l->model->dimension;
    const double *gradient = x + l->model->length, *widths = l->effects.widths;
    const double *weighted_means = matrix_row(l->effects.rows, EFFECT_WEIGHTED_MEAN, n);
    const double *precisions = matrix_row(l->effects.rows, EFFECT_PRECISION, n);
    double *slopes = scratch, *of_prior = scratch + n, *multipliers = of_prior + n;
    noncentring_standardize(r, l, x, slopes);
    memcpy(multipliers, matrix_row(l->effects.rows, EFFECT_MULTIPLIER, n), n * sizeof *x);
    for (int i = 0; i < n; i++) of_prior[i] = weighted_means[i] - precisions[i] * x[i];
    if (l->model->facts->has_nested_effects) {
        noncentring_gradient(r, l, x, gradient, slopes);
        for (int i = 0; i < n; i++) slopes[i] /= widths[i];
        gradient = slopes;
    }
    for (int i = 0; i < n; i++) {
        double k = multipliers[i], slope = (gradient[i] / beta - of_prior[i]) / k;
        double variance = k * widths[i] * k * widths[i];
        add_draw(&seen[i].all, k * k, k * x[i], slope);
        add_draw(&seen[i].by_prior, k * k, of_prior[i] / k, slope);
        add_draw(&seen[i].wide, variance * variance, k * x[i], slope);
        add_partial(&seen[i].partial, k * k / precisions[i], k * x[i], slope, of_prior[i] / k);
    }
}

static void fit_factor(const effect_evidence *seen, double *precision, double *weighted_mean) {
    static const double PRIOR_EXCESS = 3, OPPOSED = -0.7;
    const effect_sums *s = &seen->all, *wide = &seen->wide;
    *precision = sqrt(s->slope_squares / s->effect_squares);
    /* A likelihood's gradient falls as the effect rises; that of a heavy-tailed prior rises. */
    if (*precision > PRIOR_EXCESS * sqrt(wide->slope_squares / wide->effect_squares) ||
        correlation(&seen->by_prior) < OPPOSED) {
        s = wide;
        *precision = shows_data(&seen->partial) ? -s->products / s->effect_squares : 0;
    }
    bool has_data = *precision > 0 && *precision < INFINITY;
    *precision = has_data ? *precision : 0;
    *weighted_mean = has_data ? s->slope + *precision * s->effect : 0;
}

bool noncentring_fit(noncentring *r, tempered_density *l, double beta, const double *const *draws,
                     int count) {
    enum { NESTED_ROUNDS = 3 }; /* each settles one more level, from below */
    int n = l->model->dimension;
    SCOPED_ARENA(memory);
    effect_evidence *seen = ARENA_ARRAY(&memory, effect_evidence, n);
    double *scratch = ARENA_ARRAY(&memory, double, 3 * (size_t)n);
    if (memory.failed) return false;
    for (int left = l->model->facts->has_nested_effects ? NESTED_ROUNDS : 1; left > 0; left--) {
        memset(seen, 0, n * sizeof *seen);
        for (int k = 0; k < count; k++) add_point(r, l, draws[k], beta, seen, scratch);
        for (int i = 0; i < n; i++) fit_factor(&seen[i], &r->precisions[i], &r->weighted_means[i]);
    }
    return true;
}
