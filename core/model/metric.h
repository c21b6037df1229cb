/* metric.h: a linear map A under which a posterior looks like a standard normal, x = A z.
 *
 * A stretches space along a few orthonormal directions, and then scales each coordinate. With no
 * directions it is a diagonal metric, with as many as coordinates a dense one, and low-rank in
 * between: a product costs in proportion. */
#pragma once

#include "core/base/archive.h"
#include "core/base/arena.h"

enum { METRIC_MOST_RANK = 128 };

typedef struct {
    int dimension, rank;
    double *scales;
    double *directions; /* one to a row */
    double *stretches;
    const struct motion_loops *loops;
} metric;

/* How many directions a metric has room for. */
int metric_most_rank(int dimension);
/* The identity, unless `memory` has failed. */
metric metric_new(int dimension, arena *memory);
void metric_copy(metric *to, const metric *from);
void metric_rescale(metric *m, double factor);
double metric_log_determinant(const metric *m);

/* In each of these, `out` may be the input. */

/* A z: a step in the posterior's units. */
void metric_stretch(const metric *m, const double *z, double *out);
/* The inverse of that. */
void metric_whiten(const metric *m, const double *x, double *out);
/* A' g: the gradient by z, from that by x. */
void metric_pull(const metric *m, const double *gradient, double *out);
/* The inverse of that. */
void metric_push(const metric *m, const double *gradient, double *out);

/* The squared length of a - b in standard deviations. Leaves that difference, whitened, in
 * `out`. */
double metric_square_distance(const metric *m, const double *a, const double *b, double *out);

void metric_transfer(metric *m, archive *a);
