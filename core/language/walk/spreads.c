/* Where each parameter's prior is centred and how wide it is, as far as its form says. That is all
 * that effects.c knows of priors, and it need only be roughly right. */
#include "core/language/library/views.h"
#include "core/language/walk/walking.h"

#include <string.h>

/* Those whose last two arguments are a location and a scale. */
static const char *const LOCATION_SCALE[] = {"normal",   "lognormal", "student_t",         "cauchy",
                                             "logistic", "gumbel",    "double_exponential"};

static bool has_location_and_scale(const distribution *family) {
    for (size_t k = 0; k < sizeof LOCATION_SCALE / sizeof *LOCATION_SCALE; k++) {
        if (strcmp(family->name, LOCATION_SCALE[k]) == 0) return true;
    }
    return false;
}

static void note(walker *w, scalar variate, spread found) {
    parameter_element *element = priors_element(w, variate);
    if (!element || !same_scalar(element->x, variate)) return;
    /* Of two such statements, the one with a fixed scale is more likely a measurement. */
    if (element->has_spread && is_constant(found.scale)) return;
    element->has_spread = true;
    element->spread = found;
}

/* Of one element of a vector, from its row of a covariance, of a factor of that, or of a
 * precision. */
static scalar scale_in_row(graph *g, const char *family, const scalar *row, int64_t k) {
    if (strstr(family, "_cholesky")) return graph_sqrt(g, graph_dot(g, row, 1, row, 1, k + 1));
    return graph_sqrt(g, strstr(family, "_prec") ? graph_inverse(g, row[k]) : row[k]);
}

static void note_vectors(walker *w, const char *family, const value *y, const value *mu,
                         const value *matrix) {
    int32_t length = vectors_length(y), count = vectors_count(y);
    if (count == 0 || vectors_count(mu) == 0 || !priors_element(w, y->at[0])) return;
    for (int32_t k = 0; k < length; k++) {
        scalar scale = scale_in_row(w->g, family, matrix->at + (int64_t)k * length, k);
        for (int32_t j = 0; j < count; j++)
            note(w, vectors_at(y, j)[k], (spread){vectors_at(mu, j)[k], scale});
    }
}

/* Under a condition, the arguments may have no meaning where it fails. */
static bool is_wanted(const walker *w) {
    return w->tracks_priors && !w->g->eager && is_constant(w->g->guard);
}

void spreads_note_one(walker *w, const distribution *family, const scalar *x, int count) {
    if (!is_wanted(w) || !priors_element(w, x[0]) || !has_location_and_scale(family)) return;
    note(w, x[0], (spread){x[count - 2], x[count - 1], strcmp(family->name, "lognormal") == 0});
}

void spreads_note(walker *w, const distribution *family, const value *arguments, int count) {
    if (!is_wanted(w) || arguments[0].count == 0) return;
    if (strstr(family->name, "multi_normal") || strstr(family->name, "multi_student_t")) {
        note_vectors(w, family->name, arguments, &arguments[count - 2], &arguments[count - 1]);
        return;
    }
    if (!has_location_and_scale(family)) return;
    for (int i = 1; i < count; i++) {
        if (arguments[i].count == 0) return;
    }
    for (int64_t k = 0; k < arguments[0].count; k++) {
        scalar x[] = {arguments[0].at[k], value_broadcast(&arguments[count - 2], k),
                      value_broadcast(&arguments[count - 1], k)};
        spreads_note_one(w, family, x, 3);
    }
}
