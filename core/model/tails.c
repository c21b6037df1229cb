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
/* A needle is followed while its log mass for each stride has fallen by less than NEEDLE_FALL. */
enum { MOST_NEEDLE_AXES = 16, MOST_PACES = 30 };
static const double NEEDLE_STRIDE = 16, NEEDLE_FALL = 3;

typedef struct {
    law *law;
    const position *origin;
    position *probe;
    const double *direction;
    double spread;    /* the power of the distance by which the ray's surroundings grow */
    double log_width; /* of those at distance 1 */
    double least_log_mass;
    bool is_axis;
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
            /* On a slant, one coordinate may run out of doubles while another is still on its way
             * to where the mass falls. */
            if (!along->is_axis) return 0;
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
        along.is_axis = axis < n;
        along.spread = along.is_axis ? 1 : n;
        if (along.is_axis) {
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
    along.is_axis = false;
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

/* Brings the frame's scale for an axis to where the height falls by about a half on the steeper
 * side of the top. Returns its log. */
static double pace_width(summit *s, int axis) {
    double *width = &s->frame.scales[axis];
    for (int tries = 0; tries < MOST_PACES; tries++) {
        double fall = 0;
        for (int side = -1; side <= 1; side += 2) {
            position_copy(s->law->model, &s->probe, &s->top);
            s->probe.point[axis] += side * *width;
            law_value(s->law, &s->probe);
            fall = fmax(fall, s->top.height - s->probe.height);
        }
        *width *= fmin(NEEDLE_STRIDE, fmax(1 / NEEDLE_STRIDE, sqrt(0.5 / fall)));
        if (fall > 0.25 && fall < 1) return log(*width);
    }
    return NAN;
}

/* Holds one coordinate further and further out, climbs in the others, and weighs what is there. */
static bool is_endless_needle(summit *s, int axis, double distance, double floor) {
    int n = s->frame.dimension;
    double most_mass = -INFINITY;
    s->frame.rank = 0;
    for (int i = 0; i < n; i++) s->frame.scales[i] = i != axis;
    while (fabs(distance) < FAR && !law_is_interrupted(s->law)) {
        s->top.point[axis] = distance;
        law_gradient(s->law, &s->top);
        if (s->top.height > -INFINITY) summit_climb(s, &s->frame, NULL);
        if (!(s->top.height > floor)) return false;
        double mass = s->top.height + log(fabs(distance));
        for (int i = 0; i < n; i++) mass += i == axis ? 0 : pace_width(s, i);
        if (!(mass > most_mass - NEEDLE_FALL)) return false;
        most_mass = fmax(most_mass, mass);
        distance *= NEEDLE_STRIDE;
    }
    return fabs(distance) >= FAR;
}

bool needles_check(summit *scratch, tail_view view, double highest, fault *f) {
    law *l = scratch->law;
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
