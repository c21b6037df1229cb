/* savings.h: a first plan by savings (Clarke and Wright, 1964). Each job starts on a route of
 * its own. Then the route that ends with i is joined to the one that begins with j, if the rules
 * allow it, in falling order of
 *
 *     saving(i, j) = c(i, end) + c(start, j) - c(i, j).
 *
 * Only neighbours are paired, and a route costs what it would on the cheapest class of vehicle. */
#pragma once

#include "core/vrp/search.h"

/* For a fleet with no shipments, and `links` with every task absent. Optional jobs
 * stay absent. So does everything if the vehicles are too few or the run ends. False when out of
 * memory. */
bool vrp_link_by_savings(const vrp_model *m, run *r, vrp_link *links);
