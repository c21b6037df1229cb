#include "core/model/explore/propriety.h"

#include "core/base/linear_algebra.h"
#include "core/model/random.h"

#include <float.h>
#include <string.h>

enum { SLANTED_RAYS = 4, MOST_AXES = 1024, AXES_FOR_SAMPLING = 48 };
/* Distances along a ray grow slowly until NEAR, where transforms have saturated, and then fast. */
static const double FIRST = 4, NEAR = 1024, FAR = 1e30, SHORT_STRIDE = 2, LONG_STRIDE = 1e3;
/* Past these changes in the log Jacobian, a density may be undefined only because a transform has
 * rounded onto its bound, or has overflowed. */
static const double ROUNDED = 12, OVERFLOWED = 200;
static const double DECAY = 1e-3, HOPELESS = 80;
/* Lengths of a ridge, in its widths: one worth following, and one that doubles cannot explore. */
static const double SLENDER = 100, ENDLESS = 1e11, RIDGE_STRIDE = 10;
/* A needle, a ridge that narrows along an axis, is followed while its log mass for each stride has
 * fallen by less than NEEDLE_FALL. */
enum { MOST_NEEDLE_AXES = 16, MOST_WIDTH_TRIES = 30 };
static const double NEEDLE_STRIDE = 16, NEEDLE_FALL = 3;

typedef struct {
    tempered_density *density;
    const position *origin;
    position *probe;
    const double *direction;
    double spread;    /* the volume around the ray grows as distance^spread */
    double log_width; /* of that volume at distance 1 */
    double least_log_mass;
    bool is_axis;
} ray;

static void go_to(const ray *along, double distance) {
    const model *m = along->density->model;
    position_copy(m, along->probe, along->origin);
    add_scaled(m->dimension, along->probe->point, distance, along->direction);
    density_value(along->density, along->probe);
}

/* The last distance tried, if the mass per doubling of distance is not falling there; else 0. */
static double divergent_at(const ray *along) {
    const evaluation *start = &along->origin->value, *now = &along->probe->value;
    double last = 0, mass = NAN, before = NAN, jacobian_change = 0, distance = FIRST;
    while (distance < FAR) {
        if (density_is_interrupted(along->density)) return 0;
        go_to(along, distance);
        if (along->probe->log_prob == -INFINITY) {
            /* On a slanted ray, one coordinate may overflow before another has reached the region
             * where the mass decays. */
            if (!along->is_axis) return 0;
            if (jacobian_change < (now->log_density == -INFINITY ? OVERFLOWED : ROUNDED)) return 0;
            break;
        }
        before = mass;
        mass = along->probe->log_prob + along->log_width + along->spread * log(distance);
        if (mass < along->least_log_mass - HOPELESS) return 0;
        /* So far down, rounding hides any decay, as when a huge covariance is factored. */
        if (mass < along->origin->log_prob - DECAY / DBL_EPSILON) return 0;
        jacobian_change = fabs(now->log_jacobian - start->log_jacobian);
        last = distance;
        distance *= distance < NEAR ? SHORT_STRIDE : LONG_STRIDE;
    }
    return mass > before - DECAY && mass > along->least_log_mass ? last : 0;
}

static bool name_runaway(const ray *along, double distance, fault *f) {
    const model *m = along->density->model;
    arena memory = {0};
    double *near = ARENA_ARRAY(&memory, double, m->facts->state_length),
           *far = along->density->scratch;
    if (!near) return fault_no_memory(f);
    go_to(along, distance);
    evaluator_constrain(along->density->evaluator, along->origin->point, near);
    evaluator_constrain(along->density->evaluator, along->probe->point, far);
    int furthest = 0;
    for (int i = 1; i < m->facts->state_length; i++) {
        if (fabs(far[i] - near[i]) > fabs(far[furthest] - near[furthest])) furthest = i;
    }
    arena_free(&memory);
    return fault_raise(f, FAULT_FAILED, "improper_density",
                       "the density has no finite integral: its mass does not run out as %s goes "
                       "to %.3g; give that a proper prior, or bounds",
                       m->target.quantity_names[furthest], far[furthest]);
}

/* Away from the mode itself, where a funnel may have a spike of no width. */
static void choose_origin(tempered_density *l, propriety_context view, rng *r, position *origin) {
    const model *m = l->model;
    if (view.mode && !view.from_anchor) {
        memcpy(origin->point, view.mode->centre, (size_t)m->length * sizeof(double));
        random_normals(r, m->dimension, l->scratch);
        mass_matrix_stretch(&view.mode->metric, l->scratch, l->scratch);
        add_scaled(m->dimension, origin->point, 0.5, l->scratch);
        density_value(l, origin);
        if (origin->log_prob > -INFINITY) return;
    }
    memcpy(origin->point, view.anchor, (size_t)m->length * sizeof(double));
    density_value(l, origin);
}

bool propriety_check_rays(tempered_density *l, propriety_context view, rng *r, position *origin,
                          position *probe, fault *f) {
    int n = l->model->dimension,
        axes = (int)fmin(n, view.whole_integral ? MOST_AXES : AXES_FOR_SAMPLING);
    choose_origin(l, view, r, origin);
    double *direction = origin->gradient;
    double log_volume = view.mode ? mass_matrix_log_determinant(&view.mode->metric) : 0;
    ray along = {l, origin, probe, direction, .least_log_mass = -INFINITY};
    if (view.mode && !view.whole_integral) along.least_log_mass = view.least_log_mass;
    for (int k = 0; k < 2 * axes + SLANTED_RAYS && !density_is_interrupted(l); k++) {
        /* Of many axes, the first and the last: that is where the shared parameters are. */
        int axis = k / 2 < axes / 2 ? k / 2 : n - axes + k / 2;
        memset(direction, 0, (size_t)n * sizeof *direction);
        along.is_axis = axis < n;
        along.spread = along.is_axis ? 1 : n;
        if (along.is_axis) {
            direction[axis] = k % 2 ? -1 : 1;
            along.log_width = view.mode ? log_volume - log(view.mode->metric.scales[axis]) : 0;
        } else {
            for (int i = 0; i < n; i++) direction[i] = random_signed(r);
            along.log_width = 0;
        }
        double distance = divergent_at(&along);
        if (distance > 0) return name_runaway(&along, distance, f);
    }
    /* A climb stalls inside a thin cone of infinite mass, as under separation in a regression. */
    double length = sqrt(dot_product(n, view.climbed, view.climbed));
    if (!(length > 0)) return true;
    for (int i = 0; i < n; i++) direction[i] = view.climbed[i] / length;
    along.is_axis = false;
    along.spread = 1;
    along.log_width = 0;
    double distance = divergent_at(&along);
    return distance == 0 || name_runaway(&along, distance, f);
}

/* Goes out and climbs back onto the ridge. If that is still high and far, aims `direction`, which
 * is never exact, at where the climb ended. */
static bool ridge_reaches(laplace_fit *scratch, const mixture_part *mode, double peak,
                          double *direction, double distance) {
    tempered_density *l = scratch->density;
    int n = mode->metric.dimension;
    go_to(&(ray){l, &scratch->probe, &scratch->top, direction}, distance);
    density_gradient(l, &scratch->top);
    laplace_climb(scratch, &mode->metric, NULL);
    double square = 0;
    for (int i = 0; i < n; i++) {
        direction[i] = scratch->top.point[i] - mode->centre[i];
        square += pow(direction[i] / mode->metric.scales[i], 2);
    }
    if (!(scratch->top.log_prob > peak - 1 && sqrt(square) > fabs(distance) / 4)) return false;
    for (int i = 0; i < n; i++) direction[i] /= copysign(sqrt(square), distance);
    return true;
}

bool propriety_check_ridge(laplace_fit *scratch, const mixture_part *mode, double peak, fault *f) {
    tempered_density *l = scratch->density;
    const mass_matrix *metric = &mode->metric;
    int n = metric->dimension, widest = metric->rank - 1;
    if (widest < 1 || metric->stretches[widest] < SLENDER * metric->stretches[0]) return true;
    position *origin = &scratch->probe;
    double *direction = origin->gradient, distance = metric->stretches[widest];
    memcpy(origin->point, mode->centre, (size_t)l->model->length * sizeof(double));
    for (int i = 0; i < n; i++) {
        direction[i] = metric->scales[i] * matrix_row(metric->directions, widest, n)[i];
    }
    do {
        distance *= RIDGE_STRIDE;
        if (!ridge_reaches(scratch, mode, peak, direction, distance)) return true;
    } while (distance < ENDLESS * metric->stretches[0]);
    return !ridge_reaches(scratch, mode, peak, direction, -distance) ||
           name_runaway(&(ray){l, origin, &scratch->top, direction}, distance, f);
}

/* Brings the metric's scale for an axis to where the log density falls by about a half on the
 * steeper side of the top. Returns its log. */
static double measure_width(laplace_fit *s, int axis) {
    double *width = &s->metric.scales[axis];
    for (int tries = 0; tries < MOST_WIDTH_TRIES && !density_is_interrupted(s->density); tries++) {
        double fall = 0;
        for (int side = -1; side <= 1; side += 2) {
            position_copy(s->density->model, &s->probe, &s->top);
            s->probe.point[axis] += side * *width;
            density_value(s->density, &s->probe);
            fall = fmax(fall, s->top.log_prob - s->probe.log_prob);
        }
        *width *= fmin(NEEDLE_STRIDE, fmax(1 / NEEDLE_STRIDE, sqrt(0.5 / fall)));
        if (fall > 0.25 && fall < 1) return log(*width);
    }
    return NAN;
}

/* Holds one coordinate further and further out, climbs in the others, and weighs what is there. */
static bool is_endless_needle(laplace_fit *s, int axis, double distance, double floor) {
    int n = s->metric.dimension;
    double most_mass = -INFINITY;
    s->metric.rank = 0;
    for (int i = 0; i < n; i++) s->metric.scales[i] = i != axis;
    while (fabs(distance) < FAR && !density_is_interrupted(s->density)) {
        s->top.point[axis] = distance;
        density_gradient(s->density, &s->top);
        if (s->top.log_prob > -INFINITY) laplace_climb(s, &s->metric, NULL);
        if (!(s->top.log_prob > floor)) return false;
        double mass = s->top.log_prob + log(fabs(distance));
        for (int i = 0; i < n; i++) mass += i == axis ? 0 : measure_width(s, i);
        if (!(mass > most_mass - NEEDLE_FALL)) return false;
        most_mass = fmax(most_mass, mass);
        distance *= NEEDLE_STRIDE;
    }
    return fabs(distance) >= FAR;
}

bool propriety_check_spikes(laplace_fit *scratch, propriety_context view, double highest,
                            fault *f) {
    tempered_density *l = scratch->density;
    int n = l->model->dimension;
    for (int k = 0; n > 1 && n <= MOST_NEEDLE_AXES && k < 2 * n; k++) {
        memcpy(scratch->top.point, view.anchor, (size_t)l->model->length * sizeof(double));
        memcpy(scratch->top.point, view.climbed, (size_t)n * sizeof(double));
        double start =
            (k % 2 ? -NEEDLE_STRIDE : NEEDLE_STRIDE) * (FIRST + fabs(view.climbed[k / 2]));
        if (!is_endless_needle(scratch, k / 2, start, highest - HOPELESS / 4)) continue;
        double *direction = memset(scratch->top.gradient, 0, (size_t)n * sizeof(double));
        direction[k / 2] = scratch->top.point[k / 2];
        scratch->top.point[k / 2] = 0;
        return name_runaway(&(ray){l, &scratch->top, &scratch->probe, direction}, 1, f);
    }
    return true;
}
