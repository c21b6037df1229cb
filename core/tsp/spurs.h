/* spurs.h: the part of a symmetric matrix's entries that belongs to one stop alone, such as a dead
 * end that leads to it, or a time of service. Every closed tour pays it twice. Left in, it makes
 * the stops with short spurs everyone's nearest neighbours, wherever they lie. */
#pragma once

#include "core/tsp/problem.h"

/* Each stop has `width` neighbours, padded with -1, and `least` is the matrix's least entry. */

/* Lowers each spur to half the least detour that its stop adds between two of its neighbours. */
void measure_spurs(const tsp_problem *p, const int32_t *neighbours, int width, double least,
                   double *spur);
bool spurs_matter(const tsp_problem *p, const int32_t *neighbours, int width, double least,
                  const double *spur);
