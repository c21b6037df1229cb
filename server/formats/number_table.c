#include "server/formats/number_table.h"

#include "server/formats/number_text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void end_row(number_table *t) {
    size_t end = t->values.size / sizeof(double);
    buffer_append(&t->ends, &end, sizeof end);
    t->rows++;
}

static bool has_failed(const number_table *t) {
    return t->values.failed || t->ends.failed;
}

static const char *skip_space(const char *at) {
    while (*at <= ' ' && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t')) at++;
    return at;
}

static const char *scan_cell(const char *at, double *value) {
    if (*at != 'n') return number_scan_json(at, value);
    *value = NAN;
    return strncmp(at, "null", 4) == 0 ? at + 4 : NULL;
}

static const char *scan_row(number_table *t, const char *at) {
    enum { BATCH = 256 };
    if (*at != '[') return NULL;
    bool more = *skip_space(at + 1) != ']';
    if (!more) at = skip_space(at + 1);
    while (more) {
        double *batch = (double *)buffer_reserve(&t->values, BATCH * sizeof *batch);
        if (!batch) return NULL;
        size_t count = 0;
        for (; more && count < BATCH; count++) {
            at = scan_cell(skip_space(at + 1), &batch[count]);
            if (!at) return NULL;
            at = skip_space(at);
            more = *at == ',';
        }
        buffer_commit(&t->values, count * sizeof *batch);
    }
    end_row(t);
    return *at == ']' ? skip_space(at + 1) : NULL;
}

const char *number_table_scan(number_table *t, const char *text, const run *watch) {
    fault stopped;
    const char *at = *text == '[' ? text : NULL;
    for (bool more = at; more; more = at && *at == ',') {
        at = watch_allows(watch, &stopped) ? scan_row(t, skip_space(at + 1)) : NULL;
    }
    if (at && *at == ']' && !has_failed(t)) return at + 1;
    number_table_free(t);
    return NULL;
}

static bool add_row(number_table *t, const json_t *row, const char *pointer, fault *f) {
    const char *name = strrchr(pointer, '/') + 1;
    if (!json_is_array(row)) {
        fault_invalid(f, "", "row %zu of %s must be a list of numbers", t->rows, name);
        return fault_point_at(f, "%s/%zu", pointer, t->rows);
    }
    for (size_t i = 0; i < json_array_size(row); i++) {
        const json_t *cell = json_array_get(row, i);
        if (!json_is_number(cell) && !json_is_null(cell)) {
            fault_invalid(f, "", "item %zu in row %zu of %s must be a number%s", i, t->rows, name,
                          json_is_string(cell) ? ", without quotes" : "");
            return fault_point_at(f, "%s/%zu/%zu", pointer, t->rows, i);
        }
        double value = json_is_null(cell) ? NAN : json_number_value(cell);
        buffer_append(&t->values, &value, sizeof value);
    }
    end_row(t);
    return !has_failed(t) || fault_no_memory(f);
}

bool number_table_from_tree(number_table *t, const json_t *rows, const char *pointer, fault *f) {
    while (t->rows < json_array_size(rows)) {
        if (add_row(t, json_array_get(rows, t->rows), pointer, f)) continue;
        number_table_free(t);
        return false;
    }
    return true;
}

double *number_table_release(number_table *t) {
    void *fitted = realloc(t->values.data, t->values.size + 1);
    double *values = fitted ? fitted : (void *)t->values.data;
    t->values = (buffer){0};
    number_table_free(t);
    return values;
}

void number_table_free(number_table *t) {
    buffer_free(&t->values);
    buffer_free(&t->ends);
    t->rows = 0;
}
