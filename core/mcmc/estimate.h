/* estimate.h: what a solver with no limits will take on one thread, roughly. */
#pragma once

#include <stddef.h>

typedef struct {
    double seconds;
    size_t bytes;
    int useful_threads;
} solver_estimate;
