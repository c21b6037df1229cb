/* tails.h: looks along rays for mass that never runs out, which no chain could be trusted to show.
 * It can prove a density improper, as far as doubles go, but not proper. */
#pragma once

#include "core/model/summit.h"

typedef struct {
    const double *anchor;     /* a point inside the support */
    const mixture_part *mode; /* or NULL */
    const double *climbed;    /* where the highest climb ended */
    double least_log_mass;    /* a tail with less than this, as far as doubles go, is let be */
    bool whole_integral;      /* unless it is that which is asked for */
} tail_view;

/* Fails with the name of a variable that runs away. The positions are scratch. */
bool tails_check(law *l, tail_view view, rng *r, position *origin, position *probe, fault *f);
/* Fails likewise if the mode lies on a level ridge, as when only a sum of parameters matters. */
bool ridge_check(summit *scratch, const mixture_part *mode, double peak, fault *f);
/* And if a ridge runs out along an axis, and narrows too slowly: exp(-x^2 y^2) has two. `highest`
 * is the height at `climbed`. */
bool needles_check(summit *scratch, tail_view view, double highest, fault *f);
