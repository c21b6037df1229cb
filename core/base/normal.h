/* normal.h: the inverse of the standard normal distribution function, which libm lacks. */
#pragma once

/* For p from 0 to 1, to about 16 digits: Wichura's algorithm AS 241 (1988). */
double normal_quantile(double p);
