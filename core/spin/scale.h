/* scale.h: the temperatures between which a spin problem freezes. */
#pragma once

#include "core/spin/model.h"

typedef struct {
    double hot, cold;
} temperature_range;

temperature_range spin_range_by_biases(const spin_model *m);
