#include "core/language/library/numerics/law.h"

#include "core/base/normal.h"
#include "core/language/library/numerics/gamma.h"

#include <string.h>

double slope_by_differences(double (*f)(const void *context, const double *x), const void *context,
                            const double *x, int count, int which, double width) {
    static const double OFFSETS[] = {-1, 1, -2, 2}, WEIGHTS[] = {-8, 8, 1, -1};
    double moved[MAX_ARITY], step = width / 1024, sum = 0;
    memcpy(moved, x, count * sizeof *x);
    for (int k = 0; k < 4; k++) {
        moved[which] = x[which] + OFFSETS[k] * step;
        sum += WEIGHTS[k] * f(context, moved);
    }
    return sum / (12 * step);
}

static bool is_defined(const law *l, const double *x) {
    for (int k = 1; k <= l->shapes; k++) {
        if (!isfinite(x[k]) || !(l->kind == SHAPE_SIGNED || x[k] > 0)) return false;
    }
    return !isnan(x[0]);
}

/* d odds / dt = density / (P Q). */
static double slope_at(law_point p) {
    double ratio = 1 + exp(-fabs(p.odds));
    return exp(p.log_density + fabs(p.odds)) * ratio * ratio;
}

static double odds_at(const void *context, const double *x) {
    return ((const law *)context)->at(x + 1, x[0]).odds;
}

double law_odds(const law *l, const double *x, double *partials, unsigned wanted) {
    for (int k = 0; k <= l->shapes; k++) partials[k] = 0;
    if (!is_defined(l, x)) return NAN;
    if (isinf(x[0])) return x[0];
    law_point p = l->at(x + 1, x[0]);
    if (!wanted || isinf(p.odds)) return p.odds;
    partials[0] = slope_at(p);
    double sharpness = l->kind == SHAPE_COUNTING ? sqrt(fmax(1, fmin(x[1], x[l->shapes]))) : 1;
    for (int k = 1; k <= l->shapes; k++) {
        double width = l->kind == SHAPE_SIGNED ? 1 + fabs(x[k]) : x[k] / sharpness;
        if (wanted >> k & 1) {
            partials[k] = slope_by_differences(odds_at, l, x, l->shapes + 1, k, width);
        }
    }
    return p.odds;
}

static double solve(const law *l, const double *shape, double odds) {
    enum { MOST_STEPS = 200 };
    const double close = 1e-5; /* the next error is about the cube of this */
    double z = copysign(normal_quantile(1 / (1 + exp(fmin(fabs(odds), 700)))), odds);
    double t = l->guess(shape, odds, z), low = -INFINITY, high = INFINITY;
    for (int k = 0; k < MOST_STEPS; k++) {
        law_point p = l->at(shape, t);
        double miss = p.odds - odds, slope = slope_at(p), step = miss / slope;
        if (isnan(miss)) return NAN;
        double bend = 0.5 * step * (p.score + slope * tanh(p.odds / 2));
        if (fabs(bend) < 0.5) step /= 1 - bend;
        if (fabs(miss) < close && fabs(step) < close) return t - step;
        *(miss > 0 ? &high : &low) = t;
        if (!(fabs(step) < 1 + fabs(t)) || step == 0) step = copysign(1 + fabs(t), miss);
        double next = t - step;
        if (next != t && !(low < next && next < high)) next = (low + high) / 2;
        if (next == t) break;
        t = next;
    }
    return t;
}

double law_inverse(const law *l, const double *x, double *partials, unsigned wanted) {
    for (int k = 0; k <= l->shapes; k++) partials[k] = 0;
    if (!is_defined(l, x)) return NAN;
    if (isinf(x[0])) return x[0];
    double at[MAX_ARITY] = {solve(l, x + 1, x[0])};
    if (wanted) {
        memcpy(at + 1, x + 1, l->shapes * sizeof *x);
        law_odds(l, at, partials, wanted);
        partials[0] = 1 / partials[0];
        for (int k = 1; k <= l->shapes; k++) partials[k] *= -partials[0];
    }
    return at[0];
}
