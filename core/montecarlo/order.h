/* order.h: for qsort and bsearch, on items that begin with a double that is not NAN. */
#pragma once

static inline int compare_numbers(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}
