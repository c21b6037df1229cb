/* scouts.h: a look at what the draws will not see. A sample cannot show a tail that it has never
 * reached, so before the run some thousands of points are drawn from a much wider law. Their
 * weights make them an estimate of how much mean and variance lie beyond any range of values. */
#pragma once

#include "core/montecarlo/sampler.h"

enum { SCOUT_BLOCKS = 8, SCOUTS = SCOUT_BLOCKS * DRAW_LANES };

/* Fills the sampler's scores from the wide law, and writes for each lane the log of the standard
 * density over the wide one. */
void scouts_scatter(sampler *s, double *log_weights);

/* Values as the run would get them, and the logs of their weights under its law. */
typedef struct {
    double values[SCOUTS], log_weights[SCOUTS];
} scout_party;

/* Plain data. */
typedef struct {
    scout_party tails;    /* whole draws, from uniforms near 0 and 1 */
    scout_party original; /* with importance: single points, by the variables' own laws */
    /* A point that counts and that an importance law cannot give, if `variable` is not -1. */
    struct {
        int variable, term;
        double at;
    } gap;
} scout_report;

/* The sampler has been started, and its tuning is final. */
bool scouts_survey(sampler *s, scout_report *report);

/* The median of the draws that were not stretched; 0 if none has a value. */
double scouts_median(const scout_report *report);

typedef struct {
    double mean, variance; /* of the distance from the centre, in units */
} unseen;

/* What values further than `reach` from the centre add. */
unseen scouts_beyond(const scout_party *party, double centre, double reach, double unit);
