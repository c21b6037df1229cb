/* The stops of a route from the JSON lists `points` and `matrix`. */
#include "server/jobs/tsp_stops.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { POINTER_SIZE = 96 };

static bool add_pair(stop_list *s, const double *row, size_t width, fault *f) {
    if (width < 2 || width > 3 || (s->on_globe && width == 3)) {
        return fault_invalid(f, "", "a point is %s, not %zu number%s",
                             s->on_globe ? "[lon, lat] for haversine" : "[x, y] or [x, y, z]",
                             width, width == 1 ? "" : "s");
    }
    if (s->problem.count == 0) s->has_height = width == 3;
    if (s->has_height != (width == 3)) {
        return fault_invalid(f, "", "it has %zu coordinates, unlike the first point", width);
    }
    tsp_point point = {row[0], row[1], width == 3 ? row[2] : 0};
    if (!isnan(point.x) && !isnan(point.y) && !isnan(point.z)) return stops_add_point(s, point, f);
    return fault_invalid(f, "", "a coordinate must be a number, not null");
}

/* Adds the row to a fault that was raised for one point. */
static bool blame_point(fault *f, const char *pointer, size_t row) {
    if (f->kind != FAULT_INVALID) return false;
    fault raised = *f;
    fault_raise(f, f->kind, f->code, "points[%zu]: %s", row, raised.message);
    return fault_point_at(f, "%s/%zu%s", pointer, row, raised.pointer);
}

static bool read_pairs(const number_table *rows, const char *pointer, stop_list *s, fault *f) {
    for (size_t i = 0; i < rows->rows; i++) {
        if (!add_pair(s, number_table_row(rows, i), number_table_width(rows, i), f)) {
            return blame_point(f, pointer, i);
        }
    }
    return true;
}

/* Which fields a point has, as bits in the order of tsp_point_fields. */
enum { HAS_ID = 1, HAS_X = 2, HAS_Y = 4, HAS_Z = 8, HAS_LAT = 16, HAS_LON = 32, FIELD_COUNT = 6 };

static unsigned fields_of(const json_t *point, const json_t *values[FIELD_COUNT]) {
    unsigned present = 0;
    for (int i = 0; i < FIELD_COUNT; i++) {
        values[i] = json_object_get(point, tsp_point_fields[i].name);
        if (values[i]) present |= 1U << i;
    }
    return present;
}

static bool check_first_point(unsigned present, bool beside_matrix, stop_list *s, fault *f) {
    unsigned place = present & ~(unsigned)HAS_ID;
    s->has_height = place & HAS_Z;
    if (s->has_height && s->on_globe) return fault_invalid(f, "/z", "haversine takes no z");
    s->on_globe |= place == (HAS_LAT | HAS_LON);
    if ((place & ~(unsigned)HAS_Z) == (HAS_X | HAS_Y) || place == (HAS_LAT | HAS_LON)) return true;
    if (beside_matrix && present == HAS_ID) return true;
    return fault_invalid(f, "", "a point needs x and y (and z in 3D), or else lat and lon");
}

/* A point's fields; `numbers` is in the order of tsp_point_fields. */
typedef struct {
    const char *id;
    double numbers[FIELD_COUNT];
} point_values;

static bool add_values(const point_values *v, unsigned present, stop_list *s, fault *f) {
    if (v->id && !stops_add_id(s, v->id, f)) return fault_point_at(f, "/id");
    if (present == HAS_ID) return true;
    bool degrees = present & HAS_LAT;
    tsp_point at = {v->numbers[degrees ? 5 : 1], v->numbers[degrees ? 4 : 2], v->numbers[3]};
    if (stops_add_point(s, at, f)) return true;
    return degrees && fault_point_at(f, "/%s", fabs(at.y) > 90 ? "lat" : "lon");
}

/* `expected` is what the first point has. */
static bool add_object(json_t *point, bool first, unsigned *expected, bool beside_matrix,
                       stop_list *s, fault *f) {
    if (!json_is_object(point)) return fault_invalid(f, "", "it must be an object, like the first");
    if (!options_check(tsp_point_fields, point, "", f)) return false;
    const json_t *values[FIELD_COUNT];
    unsigned present = fields_of(point, values);
    if (first) *expected = present;
    if (first && !check_first_point(present, beside_matrix, s, f)) return false;
    if (present != *expected) {
        int odd = __builtin_ctz(present ^ *expected);
        return fault_invalid(f, "", "it has %s%s, unlike the first point", values[odd] ? "" : "no ",
                             tsp_point_fields[odd].name);
    }
    point_values v = {json_string_value(values[0])};
    for (int i = 1; i < FIELD_COUNT; i++) v.numbers[i] = json_number_value(values[i]);
    return add_values(&v, present, s, f);
}

/* The points after `first`, which has been checked and has the same keys and types. */
static bool read_like_objects(const job_request *request, const number_table *rows, json_t *first,
                              unsigned present, const char *pointer, stop_list *s, fault *f) {
    int field_of[FIELD_COUNT] = {0}, count = 0;
    const char *key;
    json_t *value;
    json_object_foreach(first, key, value) {
        while (strcmp(tsp_point_fields[field_of[count]].name, key) != 0) field_of[count]++;
        count++;
    }
    for (size_t row = 1; row < rows->rows; row++) {
        if (!watch_allows(request->watch, f)) return false;
        point_values v = {0};
        for (int i = 0; i < count; i++) v.numbers[field_of[i]] = number_table_row(rows, row)[i];
        v.id = number_table_text(rows, v.numbers[0]);
        if (!add_values(&v, present, s, f)) return blame_point(f, pointer, row);
    }
    return true;
}

static bool read_objects(const job_request *request, const json_t *list, const char *pointer,
                         bool beside_matrix, stop_list *s, fault *f) {
    unsigned expected = 0;
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (!watch_allows(request->watch, f)) return false;
        if (!add_object(json_array_get(list, i), i == 0, &expected, beside_matrix, s, f)) {
            return blame_point(f, pointer, i);
        }
    }
    const number_table *rest = json_document_objects(&request->document, list);
    return !rest ||
           read_like_objects(request, rest, json_array_get(list, 0), expected, pointer, s, f);
}

static bool read_points(job_request *request, const json_t *list, const char *pointer,
                        bool beside_matrix, stop_list *s, fault *f) {
    if (json_is_object(json_array_get(list, 0))) {
        return read_objects(request, list, pointer, beside_matrix, s, f);
    }
    number_table rows;
    bool ok =
        request_take_table(request, list, pointer, &rows, f) && read_pairs(&rows, pointer, s, f);
    number_table_free(&rows);
    if (!ok || s->problem.count > 0) return ok;
    return fault_invalid(f, pointer, "points is empty; a route needs at least one stop");
}

bool tsp_stops_from_lists(job_request *request, json_t *fields, const char *pointer, stop_list *out,
                          fault *f) {
    const json_t *points = json_object_get(fields, "points");
    const json_t *matrix = json_object_get(fields, "matrix");
    char points_at[POINTER_SIZE], matrix_at[POINTER_SIZE];
    snprintf(points_at, sizeof points_at, "%s/points", pointer);
    snprintf(matrix_at, sizeof matrix_at, "%s/matrix", pointer);
    if (points && !read_points(request, points, points_at, matrix != NULL, out, f)) return false;
    if (!matrix) return true;

    int32_t listed = out->problem.points ? out->problem.count : out->ids.count;
    number_table rows;
    bool ok = request_take_table(request, matrix, matrix_at, &rows, f) &&
              stops_take_matrix(out, &rows, matrix_at, f);
    number_table_free(&rows);
    if (!ok || !points || listed == out->problem.count) return ok;
    return fault_invalid(f, points_at, "points has %d stops, but matrix has %d", listed,
                         out->problem.count);
}
