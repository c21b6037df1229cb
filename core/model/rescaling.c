#include "core/model/rescaling.h"

#include "core/base/linear_algebra.h"
#include "core/model/motion.h"

#include <math.h>
#include <string.h>

rescaling rescaling_new(const model *m, arena *memory) {
    double *factors = ARENA_ARRAY(memory, double, 2 * (size_t)m->dimension);
    return (rescaling){factors, factors ? factors + m->dimension : NULL,
                       metric_new(m->dimension, memory)};
}

void rescaling_copy(rescaling *to, const rescaling *from) {
    memcpy(to->precisions, from->precisions, 2 * sizeof(double) * (size_t)from->frame.dimension);
    metric_copy(&to->frame, &from->frame);
    to->in_use = from->in_use;
}

void rescaling_transfer(rescaling *r, archive *a) {
    ARCHIVE_VALUE(a, r->in_use);
    ARCHIVE_ARRAY(a, r->precisions, 2 * (size_t)r->frame.dimension);
    metric_transfer(&r->frame, a);
}

double rescaling_seconds(const model *m) {
    return 40e-9 + m->facts->effect_seconds + 1e-9 * m->dimension;
}

static double find_laws(const rescaling *r, law *l, const double *point) {
    const model *m = l->model;
    evaluator_effects(l->evaluator, point, l->effects.rows);
    return m->loops->find_widths(m->dimension, r->precisions, r->pulls, &l->effects);
}

double rescaling_to_point(const rescaling *r, law *l, const double *place, double *point) {
    int n = l->model->dimension;
    memcpy(point, place, (size_t)n * sizeof *point);
    double log_volume = find_laws(r, l, point);
    l->model->loops->widen(n, &l->effects, place, point);
    return log_volume;
}

double rescaling_to_place(const rescaling *r, law *l, const double *point, double *place) {
    double log_volume = find_laws(r, l, point);
    for (int i = 0; i < l->model->dimension; i++)
        place[i] = (point[i] - l->effects.means[i]) / l->effects.widths[i];
    return log_volume;
}

void rescaling_pull(const rescaling *r, law *l, const double *point, const double *gradient,
                    double *out) {
    const model *m = l->model;
    m->loops->pull_widths(m->dimension, r->precisions, r->pulls, point, gradient, &l->effects);
    const double *above = evaluator_effects_gradient(l->evaluator, l->effects.rows);
    m->loops->add_widened(m->dimension, &l->effects, gradient, above, out);
}

/* Sums over draws, weighted by the squared multiplier: where that is tiny, the data say nothing. */
typedef struct {
    double weight, effect, slope, effect_squares, slope_squares;
} effect_sums;

static void add_draw(effect_sums *s, double multiplier, double x, double likelihood_gradient) {
    double own = multiplier * multiplier, y = multiplier * x;
    double slope = likelihood_gradient / multiplier;
    if (!(own > 0) || !isfinite(own * y * slope)) return;
    double share = own / (s->weight + own), kept = s->weight * share;
    s->weight += own;
    s->effect_squares += kept * (y - s->effect) * (y - s->effect);
    s->slope_squares += kept * (slope - s->slope) * (slope - s->slope);
    s->effect += share * (y - s->effect);
    s->slope += share * (slope - s->slope);
}

bool rescaling_fit(rescaling *r, law *l, const double *const *draws, int count) {
    int n = l->model->dimension;
    arena memory = {0};
    effect_sums *sums = ARENA_ARRAY(&memory, effect_sums, n);
    if (!sums) return false;
    const double *locations = matrix_row(l->effects.rows, EFFECT_LOCATION, n);
    const double *precisions = matrix_row(l->effects.rows, EFFECT_PRECISION, n);
    const double *multipliers = matrix_row(l->effects.rows, EFFECT_MULTIPLIER, n);
    for (int k = 0; k < count; k++) {
        const double *x = draws[k], *gradient = x + l->model->length;
        evaluator_effects(l->evaluator, x, l->effects.rows);
        for (int i = 0; i < n; i++) {
            add_draw(&sums[i], multipliers[i], x[i],
                     gradient[i] + precisions[i] * (x[i] - locations[i]));
        }
    }
    for (int i = 0; i < n; i++) {
        double precision = sqrt(sums[i].slope_squares / sums[i].effect_squares);
        r->precisions[i] = isfinite(precision) ? precision : 0;
        r->pulls[i] = sums[i].slope + r->precisions[i] * sums[i].effect;
    }
    arena_free(&memory);
    return true;
}
