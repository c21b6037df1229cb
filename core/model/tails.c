#include "core/model/tails.h"

#include "core/base/linear_algebra.h"
#include "core/model/chance.h"

#include <string.h>

enum { SLANTED_RAYS = 4, MOST_AXES = 1024, AXES_FOR_SAMPLING = 48 };
/* A ray goes in short strides while a transform may still be short of its end, and then in long. */
static const double FIRST = 4, NEAR = 1024, FAR = 1e30, SHORT_STRIDE = 2, LONG_STRIDE = 1e3;
/* The change in the log Jacobian at which a density may fail only because a transform has reached
 * the end of the doubles: by rounding onto a bound, or by overflow. */
static const double ROUNDED = 12, OVERFLOWED = 200;
static const double DECAY = 1e-3, HOPELESS = 80;
/* Lengths of a ridge, in its widths: one worth following, and one that doubles cannot explore. */
static const double SLENDER = 100, ENDLESS = 1e11, RIDGE_STRIDE = 10;

typedef struct {
    law *law;
    const position *origin;
    position *probe;
    const double *direction;
    double spread;    /* the power of the distance by which the ray's surroundings grow */
    double log_width; /* of those at distance 1 */
    double least_log_mass;
} ray;

static void go_to(const ray *along, double distance) {
    const model *m = along->law->model;
    position_copy(m, along->probe, along->origin);
    add_scaled(m->dimension, along->probe->point, distance, along->direction);
    law_value(along->law, along->probe);
}

/* The distance at which the mass for each doubling of it was still not falling; or 0. */
static double endless_at(const ray *along) {
    const evaluation *start = &along->origin->value, *now = &along->probe->value;
    double last = 0, mass = NAN, before = NAN, bend = 0, distance = FIRST;
    while (distance < FAR) {
        go_to(along, distance);
        if (along->probe->height == -INFINITY) {
            if (bend < (now->log_density == -INFINITY ? OVERFLOWED : ROUNDED)) return 0;
            break;
        }
        before = mass;
        mass = along->probe->height + along->log_width + along->spread * log(distance);
        if (mass < along->least_log_mass - HOPELESS) return 0;
        bend = fabs(now->log_jacobian - start->log_jacobian);
        last = distance;
        distance *= distance < NEAR ? SHORT_STRIDE : LONG_STRIDE;
    }
    return mass > before - DECAY && mass > along->least_log_mass ? last : 0;
}

static bool name_runaway(const ray *along, double distance, fault *f) {
    const model *m = along->law->model;
    arena memory = {0};
    double *near = ARENA_ARRAY(&memory, double, m->facts->state_length), *far = along->law->scratch;
    if (!near) return fault_no_memory(f);
    go_to(along, distance);
    evaluator_constrain(along->law->evaluator, along->origin->point, near);
    evaluator_constrain(along->law->evaluator, along->probe->point, far);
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

/* Off the mode itself, where a funnel may have a needle of no width. */
static void choose_origin(law *l, tail_view view, rng *r, position *origin) {
    const model *m = l->model;
    if (view.mode) {
        memcpy(origin->point, view.mode->centre, (size_t)m->length * sizeof(double));
        random_normals(r, m->dimension, l->scratch);
        metric_stretch(&view.mode->frame, l->scratch, l->scratch);
        add_scaled(m->dimension, origin->point, 0.5, l->scratch);
        law_value(l, origin);
        if (origin->height > -INFINITY) return;
    }
    memcpy(origin->point, view.anchor, (size_t)m->length * sizeof(double));
    law_value(l, origin);
}

bool tails_check(law *l, tail_view view, rng *r, position *origin, position *probe, fault *f) {
    int n = l->model->dimension,
        axes = (int)fmin(n, view.whole_integral ? MOST_AXES : AXES_FOR_SAMPLING);
    choose_origin(l, view, r, origin);
    double *direction = origin->gradient;
    double log_volume = view.mode ? metric_log_determinant(&view.mode->frame) : 0;
    ray along = {l, origin, probe, direction, .least_log_mass = -INFINITY};
    if (view.mode && !view.whole_integral) along.least_log_mass = view.least_log_mass;
    for (int k = 0; k < 2 * axes + SLANTED_RAYS && !law_is_interrupted(l); k++) {
        /* Of many axes, the first and the last: that is where the shared parameters are. */
        int axis = k / 2 < axes / 2 ? k / 2 : n - axes + k / 2;
        memset(direction, 0, (size_t)n * sizeof *direction);
        along.spread = axis < n ? 1 : n;
        if (axis < n) {
            direction[axis] = k % 2 ? -1 : 1;
            along.log_width = view.mode ? log_volume - log(view.mode->frame.scales[axis]) : 0;
        } else {
            for (int i = 0; i < n; i++) direction[i] = random_signed(r);
            along.log_width = 0;
        }
        double distance = endless_at(&along);
        if (distance > 0) return name_runaway(&along, distance, f);
    }
    /* A climb stalls inside a thin cone of endless mass, as under separation in a regression. */
    double length = sqrt(dot_product(n, view.climbed, view.climbed));
    if (!(length > 0)) return true;
    for (int i = 0; i < n; i++) direction[i] = view.climbed[i] / length;
    along.spread = 1;
    along.log_width = 0;
    double distance = endless_at(&along);
    return distance == 0 || name_runaway(&along, distance, f);
}

/* Goes out and climbs back onto the ridge. If that is still high and far, aims `direction`, which
 * is never exact, at where the climb ended. */
static bool ridge_reaches(summit *scratch, const mixture_part *mode, double peak, double *direction,
                          double distance) {
    law *l = scratch->law;
    int n = mode->frame.dimension;
    go_to(&(ray){l, &scratch->probe, &scratch->top, direction}, distance);
    law_gradient(l, &scratch->top);
    summit_climb(scratch, &mode->frame, NULL);
    double square = 0;
    for (int i = 0; i < n; i++) {
        direction[i] = scratch->top.point[i] - mode->centre[i];
        square += pow(direction[i] / mode->frame.scales[i], 2);
    }
    if (!(scratch->top.height > peak - 1 && sqrt(square) > fabs(distance) / 4)) return false;
    for (int i = 0; i < n; i++) direction[i] /= copysign(sqrt(square), distance);
    return true;
}

bool ridge_check(summit *scratch, const mixture_part *mode, double peak, fault *f) {
    law *l = scratch->law;
    const metric *frame = &mode->frame;
    int n = frame->dimension, widest = frame->rank - 1;
    if (widest < 1 || frame->stretches[widest] < SLENDER * frame->stretches[0]) return true;
    position *origin = &scratch->probe;
    double *direction = origin->gradient, distance = frame->stretches[widest];
    memcpy(origin->point, mode->centre, (size_t)l->model->length * sizeof(double));
    for (int i = 0; i < n; i++) {
        direction[i] = frame->scales[i] * matrix_row(frame->directions, widest, n)[i];
    }
    do {
        distance *= RIDGE_STRIDE;
        if (!ridge_reaches(scratch, mode, peak, direction, distance)) return true;
    } while (distance < ENDLESS * frame->stretches[0]);
    return !ridge_reaches(scratch, mode, peak, direction, -distance) ||
           name_runaway(&(ray){l, origin, &scratch->top, direction}, distance, f);
}
