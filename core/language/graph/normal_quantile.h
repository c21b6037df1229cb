/* normal_quantile.h: the rational approximations of Wichura's algorithm AS 241 (1988), good to
 * 1e-16, shared by the scalar and the vector code. Each is a numerator and a denominator, highest
 * power first. */
#pragma once

enum { QUANTILE_TERMS = 8 };
typedef double quantile_ratio[2][QUANTILE_TERMS];

#define QUANTILE_CENTRE 0.425 /* the central ratio holds for |p - 1/2| up to this */

/* In 0.180625 - (p - 1/2)^2; then in r - 1.6 and, past 5, in r - 5, where r = sqrt(-log p). */
extern const quantile_ratio quantile_central, quantile_near, quantile_far;
