/* kick.h: a double bridge among nodes close to each other: a change that no sequence of repair
 * steps simply takes back. */
#pragma once

#include "core/base/rng.h"
#include "core/tsp/symmetric/repair.h"

/* Kicks the ring and puts the nodes concerned in line. Returns the rise in cost, or NAN if it found
 * no four edges to cut and did nothing. */
double kick(repairer *r, rng *random);
