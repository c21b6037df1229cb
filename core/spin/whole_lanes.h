/* whole_lanes.h: Metropolis flips on 32 replicas at once, where every field is a small multiple of
 * one unit, as on a lattice or in a +-J glass. A flip then has one of a few chances, so it needs no
 * logarithm and only 16 random bits; where those leave it open, it gets more. */
#pragma once

#include "core/spin/model.h"
#include "core/spin/thresholds.h"

enum { WHOLE_LANES = 32, MOST_LEVELS = 16, WHOLE_BATCH = 256 };

typedef int16_t whole_values[WHOLE_LANES];

typedef struct {
    const spin_model *model;
    double unit;
    int levels, spacing; /* a field that opposes a flip is 1 to `levels` times `spacing` units */
    double typical_change;
    int16_t *linear, *biases; /* in units */
} whole_model;

/* What each lane's temperature comes to. Start from {0}. */
typedef struct {
    /* For each level from 0, the chance of a flip in whole parts of 2^-13, and at most all but
     * 1. */
    whole_values bars[MOST_LEVELS + 1];
    whole_values rests; /* visits in 8: see thresholds.h */
    double first_chances[WHOLE_LANES];
} whole_chances;

typedef struct {
    whole_values change, steps, accepted; /* the first two over the gap between the values */
} whole_tally;

/* False if the model is not of this kind. */
bool whole_model_plan(whole_model *w, const spin_model *m);
/* Adds the biases to a plan. Check the arena afterwards. */
void whole_model_fill(whole_model *w, arena *memory);
/* At beta 0, a sweep is a fresh draw. */
void whole_chances_set(whole_chances *c, const whole_model *w, int lane, double beta);
/* Settles a flip whose 13 bits were equal to its bar. */
bool whole_tie_passes(const whole_chances *c, const whole_model *w, int lane, int opposing, rng *r);

/* Visits `count` variables from `first` on, at most WHOLE_BATCH. */
typedef void whole_visitor(const whole_model *w, whole_values *values, int32_t first, int32_t count,
                           const whole_chances *chances, spin_chance *chance, whole_tally *tally);
SIMD_DECLARE(whole_visitor, whole_visit);
