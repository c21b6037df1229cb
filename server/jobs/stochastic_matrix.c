#include "server/jobs/stochastic_matrix.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Enough for a few entries rounded to four places. */
static const double ROUNDING = 5e-4;

bool is_about_one(double sum) {
    return fabs(sum - 1) <= ROUNDING;
}

bool fault_row_sum(fault *f, const char *row, double sum, bool columns_sum_to_one) {
    return fault_invalid(f, "", "%s sums to %.7g, but each must sum to 1%s", row, sum,
                         columns_sum_to_one
                             ? "; its columns do, so transpose it: a row is the state moved from"
                             : "");
}

static const char *name_at(const char *pointer) {
    return strrchr(pointer, '/') + 1;
}

bool check_square_table(const number_table *t, const char *pointer, fault *f) {
    for (size_t i = 0; i < t->rows; i++) {
        if (number_table_width(t, i) != t->rows) {
            fault_invalid(f, "", "%s must be square: it has %zu rows, but row %zu has %zu numbers",
                          name_at(pointer), t->rows, i, number_table_width(t, i));
            return fault_point_at(f, "%s/%zu", pointer, i);
        }
        const double *row = number_table_row(t, i);
        for (size_t j = 0; j < t->rows; j++) {
            if (!isnan(row[j])) continue;
            fault_invalid(f, "", "%s[%zu][%zu] must be a number, not null", name_at(pointer), i, j);
            return fault_point_at(f, "%s/%zu/%zu", pointer, i, j);
        }
    }
    return true;
}

static double sum_of(const double *values, size_t count, size_t step) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) sum += values[i * step];
    return sum;
}

static bool columns_sum_to_one(const double *matrix, size_t n) {
    for (size_t j = 0; j < n; j++) {
        if (!is_about_one(sum_of(matrix + j, n, n))) return false;
    }
    return true;
}

static bool rescale_rows(double *matrix, size_t n, const char *pointer, fault *f) {
    for (size_t i = 0; i < n; i++) {
        double *row = matrix + i * n, sum = sum_of(row, n, 1);
        for (size_t j = 0; j < n; j++) {
            if (row[j] >= 0) continue;
            fault_invalid(f, "", "%s[%zu][%zu] is %g, but a probability cannot be negative",
                          name_at(pointer), i, j, row[j]);
            return fault_point_at(f, "%s/%zu/%zu", pointer, i, j);
        }
        if (!is_about_one(sum)) {
            char name[64];
            snprintf(name, sizeof name, "row %zu of %s", i, name_at(pointer));
            fault_row_sum(f, name, sum, columns_sum_to_one(matrix, n));
            return fault_point_at(f, "%s/%zu", pointer, i);
        }
        for (size_t j = 0; j < n; j++) row[j] /= sum;
    }
    return true;
}

double *stochastic_matrix_read(job_request *request, const json_t *list, const char *pointer,
                               int32_t *size, fault *f) {
    number_table table;
    if (!request_take_table(request, list, pointer, &table, f)) return NULL;
    size_t n = table.rows;
    bool ok = n > 0 ? check_square_table(&table, pointer, f)
                    : fault_invalid(f, pointer, "%s needs at least one row", name_at(pointer));
    double *matrix = number_table_release(&table);
    *size = (int32_t)n;
    if (ok && rescale_rows(matrix, n, pointer, f)) return matrix;
    free(matrix);
    return NULL;
}
