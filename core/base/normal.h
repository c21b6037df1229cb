/* normal.h: the inverse of the standard normal distribution function, which libm lacks. */
#pragma once

/* For p from 0 to 1, to about 16 digits: Wichura's algorithm AS 241 (1988). */
double normal_quantile(double p);

/* Its three approximations, for vector code. Highest power first. */
enum { NORMAL_TERMS = 8 };
typedef struct {
    double above[NORMAL_TERMS], below[NORMAL_TERMS];
} normal_rational;
extern const normal_rational normal_centre, normal_near_tail, normal_far_tail;
