/* integers.h: moves of the integer parameters, which evaluate only the terms that depend on them.
 */
#pragma once

#include "core/model/law.h"

/* A uniform value in the range. */
double integer_at_random(integer_range range, rng *r);

/* Moves integers `first` to `end` - 1 in turn, by Metropolis's or Barker's rule or else by Gibbs,
 * and returns how many moves were accepted. The position gets a new value and height, but no
 * gradient. The law's beta may grow by a factor with each move, and may be INFINITY. */
double integers_move(law *l, kernel_kind kernel, int first, int end, double growth, rng *r,
                     position *here);
/* Gives each integer in turn its best value, or in a wide range the best of many at all distances.
 * Returns whether any changed. */
bool integers_climb(law *l, position *here);
