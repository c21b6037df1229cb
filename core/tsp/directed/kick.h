/* kick.h: a random change for a descent to repair. Most are a few random moves along candidates;
 * the rest are double bridges, which no such moves make. */
#pragma once

#include "core/base/rng.h"
#include "core/tsp/directed/descent.h"

/* Changes the descent's tour, and wakes the nodes at the cuts. */
void directed_kick(descent *d, rng *random);
