/* cloud.h: points with their gradients, and the metric that they call for.
 *
 * The metric is the geometric mean of the covariance of the points and the inverse of that of the
 * gradients, which brings the posterior nearest to a standard normal in Fisher divergence. For a
 * normal posterior it is exact from a few more points than dimensions, wherever they lie. */
#pragma once

#include "core/model/metric.h"

typedef struct {
    int dimension, count;
    double *points, *gradients; /* one to a row */
} cloud;

cloud cloud_new(int dimension, int capacity, arena *memory);
void cloud_add(cloud *c, const double *point, const double *gradient);
/* Takes their means from the rows from `first` on. All rows must be centred so before a fit. */
void cloud_centre(cloud *c, int first);

typedef struct {
    /* The most by which a variance may exceed that of the points. The gradients tell of ground that
     * was not covered, but nothing of the edges of the support. */
    double most_growth;
    double seconds; /* to spend, roughly: more buys more directions */
} fit_limits;

/* Keeps only those directions that stand out from the noise of the estimate, so a metric is as near
 * to diagonal as the posterior allows. Out of memory, it is diagonal. */
void cloud_fit(const cloud *c, fit_limits limits, metric *m);
/* Whether the points are spread over a standard deviation or so of each coordinate, as far as the
 * gradients tell. */
bool cloud_spans_the_mass(const cloud *c);
/* The most, over coordinates, by which the variance exceeds that at which the metric feels the
 * coordinate to be held. It is 1 for a normal law under its own metric, and about the number of
 * draws that the scale of a funnel takes to forget its value. `scratch` has room for two points. */
double cloud_stiffness(const cloud *c, const metric *m, double *scratch);
/* How ill a metric suits, whatever its overall size: one over the correlation of the whitened
 * points with minus their gradients. That is 1 only if the posterior is a standard normal under
 * it. */
double cloud_misfit(const cloud *c, const metric *m, double *scratch);
