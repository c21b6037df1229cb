#include "core/model/summit.h"

#include "core/base/linear_algebra.h"
#include "core/model/chance.h"
#include "core/model/integers.h"

enum { MOST_STEPS = 150, MOST_INTEGER_ROUNDS = 8, MOST_PROBES = 300, FEW_PROBES = 64, FITS = 3 };
enum { FEW_DIMENSIONS = 5, MOST_DOUBLINGS = 30 };
static const double TOLERANCE = 1e-3, NEAR = 0.5, FIRST_SCALE = 1e-4, ROUNDING = 1e-13;
/* A top from which a further climb gains this much was no summit. */
static const double FURTHER_GAIN = 0.5;

static int probe_count(int dimension) {
    return dimension > METRIC_MOST_RANK ? FEW_PROBES : (int)fmin(MOST_PROBES, 2 * dimension + 8);
}

summit summit_new(law *l, arena *memory) {
    const model *m = l->model;
    return (summit){.law = l,
                    .top = position_new(m, memory),
                    .probe = position_new(m, memory),
                    .frame = metric_new(m->dimension, memory),
                    .climb = bfgs_new(m, memory),
                    .cloud = cloud_new(m->dimension, probe_count(m->dimension), memory)};
}

void summit_climb(summit *s, const metric *guess, const double *known) {
    law *l = s->law;
    int steps = 0, rounds = 0;
    do {
        bfgs_restart(&s->climb);
        while (steps++ < MOST_STEPS && bfgs_step(&s->climb, l, guess, TOLERANCE, &s->top)) {
            if (law_is_interrupted(l)) return;
            if (known && metric_square_distance(guess, s->top.point, known, l->scratch) < NEAR)
                break;
        }
    } while (rounds++ < MOST_INTEGER_ROUNDS && integers_climb(l, &s->top));
}

/* Fills the cloud with draws from the normal law, and measures how far off that is. */
static void probe(summit *s, rng *r) {
    law *l = s->law;
    int n = l->model->dimension, count = probe_count(n);
    double square_error = 0;
    s->cloud.count = 0;
    for (int k = 0; k < count && !law_is_interrupted(l); k++) {
        position_copy(l->model, &s->probe, &s->top);
        random_normals(r, n, l->scratch);
        double expected = s->top.height - dot_product(n, l->scratch, l->scratch) / 2;
        metric_stretch(&s->frame, l->scratch, l->scratch);
        add_scaled(n, s->probe.point, 1, l->scratch);
        law_gradient(l, &s->probe);
        if (s->probe.height == -INFINITY) continue;
        square_error += (s->probe.height - expected) * (s->probe.height - expected);
        cloud_add(&s->cloud, s->probe.point, s->probe.gradient);
    }
    s->weight_error = s->cloud.count > 0 ? sqrt(square_error / s->cloud.count) : INFINITY;
    cloud_centre(&s->cloud, 0);
}

/* Deep in a funnel a climb ends where doubles do, or where the fit says nothing of the mass. */
static bool is_credible(const summit *s) {
    const metric *fit = &s->frame;
    double narrowest = 1, n = fit->dimension;
    for (int k = 0; k < fit->rank; k++) narrowest = fmin(narrowest, fit->stretches[k]);
    for (int i = 0; i < fit->dimension; i++) {
        if (narrowest * fit->scales[i] < ROUNDING * fabs(s->top.point[i])) return false;
    }
    if (!cloud_spans_the_mass(&s->cloud)) return false;
    if (n <= FEW_DIMENSIONS) return s->weight_error < 100 * (1 + n); /* corners and edges too */
    double *slope = s->law->scratch;
    metric_pull(fit, s->top.gradient, slope);
    return s->weight_error < 5 + n / 3 &&
           dot_product(fit->dimension, slope, slope) < 2 * FURTHER_GAIN;
}

static bool is_level_at(summit *s, int axis, double offset) {
    position_copy(s->law->model, &s->probe, &s->top);
    s->probe.point[axis] += offset;
    law_value(s->law, &s->probe);
    return s->probe.height == s->top.height;
}

/* A level top has no curvature to fit, so its width is paced out. */
static void span_plateau(summit *s) {
    for (int i = 0; i < s->frame.dimension; i++) {
        double *scale = &s->frame.scales[i];
        for (int left = MOST_DOUBLINGS;
             left > 0 && (is_level_at(s, i, 2 * *scale) || is_level_at(s, i, -2 * *scale));
             left--) {
            *scale *= 2;
        }
    }
}

bool summit_measure(summit *s, rng *r) {
    law *l = s->law;
    int n = l->model->dimension;
    s->frame.rank = 0;
    for (int i = 0; i < n; i++) s->frame.scales[i] = FIRST_SCALE * (1 + fabs(s->top.point[i]));
    if (n <= FEW_DIMENSIONS) span_plateau(s);
    /* The first fit is of the curvature at the top; the others are at the scale of the mass. */
    for (int fit = 0; fit < FITS; fit++) {
        probe(s, r);
        if (fit > 0 && s->weight_error < 0.1 * n) break;
        fit_limits limits = {fit ? 16 : 1e16, 4 * s->cloud.count * l->model->gradient_seconds};
        cloud_fit(&s->cloud, limits, &s->frame);
        if (fit < FITS - 1) summit_climb(s, &s->frame, NULL);
    }
    s->log_mass = s->top.height + metric_log_determinant(&s->frame) + n * log(2 * M_PI) / 2;
    double before = s->top.height;
    summit_climb(s, &s->frame, NULL);
    return s->top.height - before < FURTHER_GAIN && isfinite(s->log_mass) && is_credible(s);
}
