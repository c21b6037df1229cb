/* tilt.h: a learned importance law. Each uniform of a draw is seen as a standard normal score, and
 * the tilt is a mixture of normal laws, with independent coordinates, for those scores. So it suits
 * any variable that is drawn by inversion, and needs no density of it. */
#pragma once

#include "core/base/archive.h"
#include "core/montecarlo/draw_kernels.h"
#include "core/montecarlo/stage.h"

/* Each cluster gives a narrow and a wide part. The original law is one more, and bounds the
 * weights. */
enum { TILT_CLUSTERS = 4, TILT_PARTS = 2 * TILT_CLUSTERS + 1 };

typedef struct {
    int dimension;
    int count; /* of parts; 0 leaves the law as it is */
    double shares[TILT_PARTS];
    double *means, *sds; /* [part][coordinate] */
} tilt;

/* Check `memory` for failure before using it. */
tilt tilt_new(int dimension, arena *memory);
void tilt_transfer(tilt *t, archive *a);

/* Turns rows of standard scores into the tilt's. The row `choices` has uniforms to pick parts. */
void tilt_move(const tilt *t, const double *choices, double *scores);
/* The log of the standard density over the tilt's, for each lane. */
void tilt_log_weights(const tilt *t, const draw_kernel_table *kernels, const double *scores,
                      double *out);

/* Fits it to `count` points, [point][coordinate], that are worth `worth` independent ones.
 * False when out of memory. */
bool tilt_fit(tilt *t, const double *points, int count, double worth);
