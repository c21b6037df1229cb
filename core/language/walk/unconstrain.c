/* From parameters to unconstrained reals: the inverse of constrain.c. Everything here is
 * constant. */
#include "core/language/walk/walking.h"

#include <float.h>
#include <math.h>

/* A gap of 0 becomes a small one, so that a value on its bound gets a finite point. */
static double log_gap(double gap, double scale) {
    return log(gap > 0 ? gap : 1e-10 * scale);
}

static double free_bounded(const bounds *b, int64_t k, double x) {
    double lower = bound_at(b, BOUND_LOWER, k).factor, upper = bound_at(b, BOUND_UPPER, k).factor;
    if (lower == -INFINITY && upper == INFINITY) {
        return (x - bound_at(b, BOUND_OFFSET, k).factor) / bound_at(b, BOUND_MULTIPLIER, k).factor;
    }
    if (upper == INFINITY) return log_gap(x - lower, fmax(1, fabs(x)));
    if (lower == -INFINITY) return log_gap(upper - x, fmax(1, fabs(x)));
    return log_gap(x - lower, upper - lower) - log_gap(upper - x, upper - lower);
}

static void free_elements(walker *w, const declaration *d, const value *v, const bounds *b) {
    bool integer = d->type.base == BASE_INT;
    for (int64_t k = 0; k < v->count; k++) {
        double x = w->state[k];
        double lower = bound_at(b, BOUND_LOWER, k).factor,
               upper = bound_at(b, BOUND_UPPER, k).factor;
        if (isnan(x)) continue;
        if (!(x >= lower && x <= upper && isfinite(x)) || (integer && x != floor(x))) {
            escape_invalid(w->escape, d->at, "%s is %.15g, but must be %s from %.15g to %.15g",
                           name_of_element(d->name, &v->shape, v->shape.rank, k).text, x,
                           integer ? "an integer" : "a finite number", lower, upper);
        }
        (integer ? w->integers : w->reals)[k] = constant(integer ? x : free_bounded(b, k, x));
    }
}

static void free_vector(constraint_kind kind, const value *v, scalar *u) {
    double earlier = 0;
    for (int64_t k = 0; k < v->count; k++) {
        double x = v->at[k].factor;
        if (kind == CONSTRAINT_SIMPLEX || kind == CONSTRAINT_SUM_TO_ZERO) {
            if (kind == CONSTRAINT_SIMPLEX) x = log_gap(x, 1);
            if (k > 0)
                u[k - 1] = constant((earlier - (double)k * x) / sqrt((double)k * (double)(k + 1)));
            earlier += x;
        } else {
            bool as_given =
                kind == CONSTRAINT_UNIT_VECTOR || (kind == CONSTRAINT_ORDERED && k == 0);
            u[k] = constant(as_given ? x : log_gap(x - earlier, 1));
            earlier = x;
        }
    }
}

static void free_factor(const value *m, bool correlation, scalar *u) {
    int64_t columns = value_columns(m);
    for (int64_t i = 0; i < value_rows(m); i++) {
        double left = 1;
        for (int64_t j = 0; j < i + !correlation && j < columns; j++) {
            double x = m->at[i * columns + j].factor;
            double share = fmax(DBL_EPSILON - 1, fmin(1 - DBL_EPSILON, x / sqrt(left)));
            *u++ = constant(correlation ? atanh(share) : j == i ? log(x) : x);
            left -= x * x;
        }
    }
}

void unconstrain(walker *w, const declaration *d, const value *v, const bounds *b) {
    constraint_kind kind = d->constraint;
    if (kind == CONSTRAINT_BOUNDS || v->count == 0) {
        free_elements(w, d, v, b);
        return;
    }
    int64_t parts = part_count(v), reals = unconstrained_count(w, d, &v->shape) / parts;
    for (int64_t k = 0; k < parts; k++) {
        value part = part_of(v, k);
        bool given = false;
        for (int64_t n = 0; n < part.count; n++) {
            part.at[n] = constant(w->state[k * part.count + n]);
            given |= !isnan(part.at[n].factor);
        }
        if (!given) continue;
        check_constraint(w, d, &part);
        if (part.type.base != BASE_MATRIX) {
            free_vector(kind, &part, w->reals + k * reals);
            continue;
        }
        if (kind == CONSTRAINT_CORR_MATRIX || kind == CONSTRAINT_COV_MATRIX) {
            part = cholesky_factor_of(w, d->name, &part);
        }
        bool correlation = kind == CONSTRAINT_CORR_MATRIX || kind == CONSTRAINT_CHOLESKY_CORR;
        free_factor(&part, correlation, w->reals + k * reals);
    }
}
