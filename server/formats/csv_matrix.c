/* A square table of distances, with or without names, whole or as one triangle. */
#include "server/formats/csv_layout.h"
#include "server/formats/csv_number.h"

#include <stdlib.h>
#include <strings.h>

typedef struct {
    const csv_layout *layout;
    stop_list *stops;
    fault *fault;
    csv_numbers style;
    bool *has_row;
    size_t rows;
    size_t blanks[2], distances[2]; /* below and above the diagonal */
    fault short_row;                /* the first; it stands unless the table is a triangle */
} matrix_reader;

static bool means_no_road(const char *cell) {
    static const char *const words[] = {"null", "none",     "na", "n/a", "#n/a",  "nan",
                                        "inf",  "infinity", "-",  "x",   "\u221E"};
    if (*cell >= '0' && *cell <= '9') return false;
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        if (strcasecmp(cell, words[i]) == 0) return true;
    }
    return false;
}

static bool read_names(const matrix_reader *r) {
    const csv_layout *l = r->layout;
    for (size_t i = 0; l->header.filled && i < l->size; i++) {
        if (stops_add_id(r->stops, csv_cell(&l->header, l->first_name + i), r->fault)) continue;
        r->fault->line = l->header.line;
        r->fault->column = (int)(l->first_name + i) + 1;
        return false;
    }
    return true;
}

/* Rows with names may come in any order. */
static bool find_stop(matrix_reader *r, const csv_row *row, size_t *stop) {
    const csv_layout *l = r->layout;
    *stop = r->rows++;
    if (!l->has_row_names) {
        if (*stop < l->size) return true;
        return fault_in_line(r->fault, row->line, 0,
                             "a matrix of %zu columns has no room for this row; if these are "
                             "points, add a header with x and y, or lat and lon",
                             l->size);
    }
    const char *name = csv_cell(row, l->first_distance - 1);
    int32_t found = id_list_find(&r->stops->ids, name);
    if (found < 0 && *stop < l->size &&
        strcasecmp(name, id_list_name(&r->stops->ids, (int32_t)*stop)) == 0) {
        found = (int32_t)*stop;
    }
    if (found < 0 || r->has_row[found]) {
        return fault_in_line(r->fault, row->line, (int)l->first_distance, "the row \"%.60s\" %s",
                             name, found < 0 ? "has no column of that name" : "is repeated");
    }
    *stop = (size_t)found;
    r->has_row[found] = true;
    return true;
}

static bool read_row(matrix_reader *r, const csv_row *row) {
    size_t n = r->layout->size, first = r->layout->first_distance, from;
    if (!find_stop(r, row, &from)) return false;
    const csv_layout *l = r->layout;
    size_t notes = l->header.filled ? l->header.filled - l->first_name - n : 0;
    bool is_long = row->filled > first + n + notes, is_short = row->count < first + n;
    if (is_long || (is_short && r->short_row.kind == FAULT_NONE)) {
        fault_in_line(is_long ? r->fault : &r->short_row, row->line, 0,
                      "this row has %zu distances, but the matrix has %zu columns",
                      (is_long ? row->filled : row->count) - first, n);
        if (is_long) return false;
    }
    double *distances = r->stops->problem.matrix + from * n;
    for (size_t to = 0; to < n; to++) {
        const char *cell = csv_cell(row, first + to);
        distances[to] = INFINITY;
        if (to == from) continue;
        r->blanks[to > from] += !*cell;
        if (!*cell || means_no_road(cell)) continue;
        r->distances[to > from]++;
        if (!csv_read_number(&r->style, row, first + to, &distances[to], r->fault)) return false;
    }
    return true;
}

static bool check_all_rows(const matrix_reader *r, int last_line) {
    size_t n = r->layout->size, missing = 0;
    if (r->rows == n) return true;
    while (r->layout->has_row_names ? r->has_row[missing] : missing < r->rows) missing++;
    char name[STOP_NAME_SIZE];
    return fault_in_line(r->fault, last_line, 0,
                         "the matrix has %zu columns but ends after %zu rows, with none for %s", n,
                         r->rows, stops_name(r->stops, (int32_t)missing, name));
}

/* A mileage chart fills one triangle and leaves the other blank. */
static bool complete_triangle(const matrix_reader *r, warnings *w) {
    size_t n = r->layout->size, half = n * (n - 1) / 2;
    bool upper = r->blanks[0] == half && r->distances[1] == half;
    bool lower = r->blanks[1] == half && r->distances[0] == half;
    if (!lower && r->short_row.kind != FAULT_NONE) {
        *r->fault = r->short_row;
        return false;
    }
    if (half == 0 || (!upper && !lower)) return true;
    double *m = r->stops->problem.matrix;
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j < i; j++)
            m[i * n + j] = m[j * n + i] = m[upper ? j * n + i : i * n + j];
    }
    warn_user(w, "mirrored_matrix",
              "half of the matrix is blank, so each distance holds both ways");
    return true;
}

static bool read_rows(matrix_reader *r, const route_file *file) {
    csv_rows rows;
    csv_row row = {0};
    csv_open(&rows, r->layout->data);
    bool ok = true;
    while (ok && csv_next(&rows, &row))
        ok = watch_allows(file->watch, r->fault) && read_row(r, &row);
    if (rows.fault.kind != FAULT_NONE) *r->fault = rows.fault;
    ok = ok && rows.fault.kind == FAULT_NONE && check_all_rows(r, rows.position.lines_read) &&
         complete_triangle(r, file->warnings);
    csv_close(&rows);
    csv_row_free(&row);
    return ok;
}

bool csv_read_matrix(const route_file *file, const csv_layout *layout, char decimal_mark,
                     stop_list *out, fault *f) {
    size_t n = layout->size;
    /* Even a triangle takes a byte for each of its cells, so a short file claims little memory. */
    if (n * (n - 1) / 2 > file->text.size) {
        return fault_in_line(f, layout->data.lines_read + 1, 0,
                             "the file is cut short: a matrix of %zu columns needs as many rows",
                             n);
    }
    matrix_reader r = {layout, out, f, {layout->data, {layout->first_distance}, 1, decimal_mark}};
    r.has_row = calloc(n, sizeof *r.has_row);
    out->problem.count = (int32_t)n;
    out->problem.matrix = malloc(n * n * sizeof *out->problem.matrix);
    bool ok = r.has_row && out->problem.matrix ? read_names(&r) && read_rows(&r, file)
                                               : fault_no_memory(f);
    free(r.has_row);
    return ok;
}
