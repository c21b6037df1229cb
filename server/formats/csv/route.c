#include "server/formats/csv/layout.h"

#include "server/formats/csv/margins.h"
#include "server/formats/csv/number.h"
#include "server/formats/number.h"
#include "server/formats/routes/other_problems.h"
#include "server/formats/routes/preview.h"
#include "server/formats/words.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    const route_file *file;
    const csv_layout *layout;
    stop_list *stops;
    fault *fault;
    csv_numbers style; /* its columns are those of x, y and z, or of lon and lat */
    bool in_degrees;
    bool needs_wkt; /* the heading does not say in which order a bare pair would be */
    size_t width;
    bool id_is_label;
    bool *checked; /* for each column of the header: it is used, or known to be no constraint */
    point3 sum;    /* of the stops so far */
    fault footer;  /* of a total without coordinates; reported unless that row is the last */
} point_reader;

/* A comment, or the header again where two files were joined. */
static bool is_no_stop(const point_reader *r, const csv_row *row) {
    const csv_row *header = &r->layout->header;
    size_t x = r->style.columns[0], y = r->style.columns[1];
    if (*csv_cell(row, 0) == '#') {
        return x == 0 ? csv_cell(row, 0)[1] == ' ' || row->filled == 1
                      : !*csv_cell(row, x) && !*csv_cell(row, y) && csv_cell(row, 0)[1] == ' ';
    }
    return header->filled && strcmp(csv_cell(row, y), csv_cell(header, y)) == 0;
}

/* "POINT (lon lat)", as GIS programs write it, or "lat, lon", as maps show it. */
static bool parse_joint_cell(const char *cell, bool needs_wkt, point3 *point) {
    bool is_wkt = strncasecmp(cell, "POINT", strlen("POINT")) == 0;
    if (needs_wkt && !is_wkt) return false;
    const char *at = cell + (is_wkt ? strlen("POINT") : 0);
    at = number_scan(at + strspn(at, " ("), is_wkt ? &point->x : &point->y);
    if (!at || *at != (is_wkt ? ' ' : ',')) return false;
    at = number_scan(at + 1 + strspn(at + 1, " "), is_wkt ? &point->y : &point->x);
    return at && at[strspn(at, " )")] == '\0';
}

/* As in 33.9,S,151.2,E, where the letters have columns of their own. */
static void apply_hemispheres(const csv_row *row, size_t lon, size_t lat, point3 *point) {
    const char *across = csv_cell(row, lon + 1), *up = csv_cell(row, lat + 1);
    if (!*up || up[1] || !strchr("NS", *up) || !*across || across[1] || !strchr("EW", *across))
        return;
    if (*up == 'S') point->y = -fabs(point->y);
    if (*across == 'W') point->x = -fabs(point->x);
}

static bool read_point(point_reader *r, const csv_row *row, point3 *point) {
    const size_t *column = r->style.columns;
    if (r->layout->columns.joint) {
        const char *cell = csv_cell(row, column[0]);
        return parse_joint_cell(cell, r->needs_wkt, point) ||
               fault_in_line(r->fault, row->line, (int)column[0] + 1,
                             "\"%.60s\" is %s \"POINT (lon lat)\"", cell,
                             r->needs_wkt ? "not" : "neither \"lat, lon\" nor");
    }
    if (r->in_degrees) {
        bool ok = csv_read_degrees(row, column[1], "NS", &point->y, r->fault) &&
                  csv_read_degrees(row, column[0], "EW", &point->x, r->fault);
        apply_hemispheres(row, column[0], column[1], point);
        return ok;
    }
    return csv_read_number(&r->style, row, column[0], &point->x, r->fault) &&
           csv_read_number(&r->style, row, column[1], &point->y, r->fault) &&
           (!r->stops->has_height ||
            csv_read_number(&r->style, row, column[2], &point->z, r->fault));
}

/* A spreadsheet's row of sums or means. A stop may be called Total too, so the numbers must agree.
 */
static bool is_summary(const point_reader *r, const csv_row *row, point3 point) {
    int32_t count = r->stops->problem.count;
    if (count < 2) return false;
    if (csv_is_sum(point.x, r->sum.x) && csv_is_sum(point.y, r->sum.y))
        return csv_summary_in(row, true);
    return csv_is_sum(point.x, r->sum.x / count) && csv_is_sum(point.y, r->sum.y / count) &&
           csv_summary_named(csv_cell(row, csv_first_filled(row)), false) == SUMMARY_MEAN;
}

static bool has_units(const point_reader *r, const csv_row *row) {
    const size_t *column = r->style.columns;
    return r->stops->problem.count == 0 &&
           (csv_has_only_units(row) ||
            (csv_is_unit(csv_cell(row, column[0])) && csv_is_unit(csv_cell(row, column[1]))));
}

static bool check_units(const point_reader *r, const csv_row *row) {
    const size_t *column = r->style.columns;
    if (!r->in_degrees) return csv_check_units(row, column, r->style.column_count, r->fault);
    return !words_contain(csv_cell(row, column[1]), " rad radian radians ") ||
           fault_in_line(r->fault, row->line, (int)column[1] + 1,
                         "latitudes and longitudes must be in degrees, not radians");
}

/* Each column is judged by its first cell with a digit. */
static bool check_unused_columns(const point_reader *r, const csv_row *row) {
    const csv_row *header = &r->layout->header;
    for (size_t column = 0; column < header->filled && column < row->filled; column++) {
        if (r->checked[column] || !strpbrk(csv_cell(row, column), "0123456789")) continue;
        r->checked[column] = true;
        if (!route_check_unused_field(r->file, csv_cell(header, column), csv_cell(row, column),
                                      r->fault))
            return csv_locate_fault(r->fault, header, column);
    }
    return true;
}

static column_content content_of(const csv_columns *columns, size_t column) {
    for (int role = COLUMN_X; role < COLUMN_FROM; role++) {
        if (columns->of[role] == column) return HOLDS_COORDINATE;
    }
    return columns->of[COLUMN_ID] == column ? HOLDS_ID : HOLDS_OTHER;
}

/* Widens the table to hold a row, whose last cells may have no headings. */
static bool keep_columns(const point_reader *r, const csv_row *row) {
    stop_table *t = r->file->table;
    for (size_t column = (size_t)t->column_count; column < row->filled; column++) {
        if (!stop_table_add_column(t, csv_cell(&r->layout->header, column),
                                   content_of(&r->layout->columns, column), r->fault))
            return csv_locate_fault(r->fault, row, column);
    }
    return true;
}

static bool keep_units(const point_reader *r, const csv_row *row) {
    if (!keep_columns(r, row)) return false;
    for (size_t column = 0; column < row->filled; column++)
        stop_table_set_unit(r->file->table, (int)column, csv_cell(row, column));
    return true;
}

static bool keep_cells(const point_reader *r, const csv_row *row) {
    for (size_t column = 0; column < row->filled; column++)
        stop_table_add_cell(r->file->table, csv_cell(row, column));
    return keep_columns(r, row) && stop_table_end_row(r->file->table, row->line, r->fault);
}

static bool read_id(point_reader *r, const csv_row *row) {
    size_t column = r->layout->columns.of[COLUMN_ID];
    if (column == NO_COLUMN) return true;
    const char *id = csv_cell(row, column);
    r->id_is_label |= r->stops->problem.count == 1 && !*id; /* a column that was never filled in */
    bool named = r->id_is_label ? route_file_add_label(r->file, r->stops, id, r->fault)
                                : stops_add_id(r->stops, id, r->fault);
    return named || csv_locate_fault(r->fault, row, column);
}

static bool has_no_place(const point_reader *r, const csv_row *row) {
    return !*csv_cell(row, r->style.columns[0]) && !*csv_cell(row, r->style.columns[1]);
}

static bool read_stop(void *reader, const csv_row *row, fault *f) {
    point_reader *r = reader;
    if (is_no_stop(r, row)) return true;
    if (has_units(r, row)) return check_units(r, row) && (!r->file->table || keep_units(r, row));
    if (r->footer.kind != FAULT_NONE) {
        *f = r->footer;
        return false;
    }
    if (r->width == 0) r->width = row->filled;
    if (!csv_check_width(r->layout, row, r->width, f)) return false;
    point3 point = {0};
    if (!read_point(r, row, &point)) {
        r->footer = *f;
        return has_no_place(r, row) && csv_summary_in(row, false);
    }
    if (is_summary(r, row, point)) {
        csv_warn_of_summary(r->file->warnings, row->line);
        return true;
    }
    r->sum = (point3){r->sum.x + point.x, r->sum.y + point.y, 0};
    if (stops_add_point(r->stops, point, r->fault))
        return read_id(r, row) && (r->file->table ? keep_cells : check_unused_columns)(r, row);
    return csv_locate_fault(r->fault, row, r->style.columns[fabs(point.y) > 90]);
}

static bool read_points(const route_file *file, const csv_layout *layout, char decimal_mark,
                        stop_list *out, fault *f) {
    const size_t *of = layout->columns.of;
    point_reader r = {file,
                      layout,
                      out,
                      f,
                      .in_degrees = of[COLUMN_LAT] != NO_COLUMN,
                      .width = layout->header.count,
                      .id_is_label = layout->columns.id_is_label};
    out->on_globe |= r.in_degrees;
    out->has_height = of[COLUMN_Z] != NO_COLUMN && !out->on_globe;
    r.style = (csv_numbers){layout->data,
                            {of[r.in_degrees ? COLUMN_LON : COLUMN_X],
                             of[r.in_degrees ? COLUMN_LAT : COLUMN_Y], of[COLUMN_Z]},
                            2 + out->has_height,
                            decimal_mark};
    r.needs_wkt = words_contain(csv_cell(&layout->header, r.style.columns[0]), " wkt geometry ");
    r.checked = calloc(layout->header.filled + 1, sizeof *r.checked);
    if (!r.checked) return fault_no_memory(f);
    for (int role = 0; role < COLUMN_FROM; role++) {
        if (of[role] < layout->header.filled) r.checked[of[role]] = true;
    }
    if (file->table) {
        file->table->header_line = layout->header.line;
        file->table->delimiter = layout->data.delimiter;
    }
    bool ok = check_units(&r, &layout->header) &&
              (!file->table || keep_columns(&r, &layout->header)) &&
              csv_read_rows(file, layout, read_stop, &r, f);
    free(r.checked);
    if (!ok) return false;
    for (size_t i = 0; i < layout->header.filled && !file->table; i++)
        route_note_unused_field(file, csv_cell(&layout->header, i));
    if (r.footer.kind != FAULT_NONE) csv_warn_of_summary(file->warnings, r.footer.line);
    return out->problem.count > 0 ||
           fault_in_line(f, layout->header.line, 0, "there are no stops under the header");
}

static bool read_layout(const route_file *file, const csv_layout *layout,
                        const csv_choices *choices, stop_list *out, fault *f) {
    if (choices->ways != WAYS_UNSAID && layout->kind != LAYOUT_LEGS) {
        return fault_invalid(f, "/both_ways",
                             "both_ways would be ignored: the file is no list of legs");
    }
    if (file->table && layout->kind != LAYOUT_POINTS) {
        return fault_in_line(f, layout->header.line, 0,
                             "a fleet's sheet needs a row for each stop, with lat and lon or x and "
                             "y; send travel times in JSON, as matrices");
    }
    if (layout->kind != LAYOUT_MATRIX && layout->header.filled) {
        if (!csv_check_columns(&layout->header, choices->columns, &layout->columns, f))
            return false;
        if (layout->kind == LAYOUT_LEGS) return csv_read_legs(file, layout, choices, out, f);
        return read_points(file, layout, choices->decimal_mark, out, f);
    }
    for (int role = 0; role < COLUMN_ROLES; role++) {
        if (!choices->columns[role]) continue;
        fault_invalid(f, "", "%s would be ignored: the file %s", csv_column_options[role],
                      layout->kind == LAYOUT_MATRIX ? "is a matrix" : "has no such header");
        return fault_point_at(f, "/%s", csv_column_options[role]);
    }
    if (layout->kind == LAYOUT_MATRIX) {
        return csv_read_matrix(file, layout, choices->decimal_mark, out, f);
    }
    warn_user(file->warnings, "no_header",
              "the file has no header, so its columns are taken as %s%s",
              layout->columns.of[COLUMN_ID] == NO_COLUMN ? "" : "id, ",
              out->on_globe                               ? "lon, lat"
              : layout->columns.of[COLUMN_Z] == NO_COLUMN ? "x, y"
                                                          : "x, y, z");
    return read_points(file, layout, choices->decimal_mark, out, f);
}

/* As CSV, its keywords would be skipped as a title, which would lose its metric and constraints. */
static bool is_tsplib(text_span text) {
    enum { HEAD = 4096 };
    size_t size = text.size < HEAD ? text.size : HEAD;
    return memmem(text.data, size, "DIMENSION", strlen("DIMENSION")) &&
           memmem(text.data, size, "_SECTION", strlen("_SECTION"));
}

static void preview_layout(json_t *preview, const csv_layout *layout) {
    if (layout->kind == LAYOUT_UNKNOWN && layout->refused_header.at) {
        preview_set_csv(preview, NULL, layout->refused_header);
    } else if (layout->data.at) {
        preview_set_csv(preview, &layout->header, layout->data);
    }
    if (layout->kind == LAYOUT_UNKNOWN) return;
    static const char *const names[] = {
        [LAYOUT_POINTS] = "points", [LAYOUT_LEGS] = "legs", [LAYOUT_MATRIX] = "matrix"};
    if (preview) json_object_set_new(preview, "layout", json_string(names[layout->kind]));
    /* Points with no header set only their own roles. */
    int roles = layout->kind == LAYOUT_LEGS     ? COLUMN_ROLES
                : layout->kind == LAYOUT_POINTS ? COLUMN_FROM
                                                : 0;
    for (int role = 0; role < roles; role++) {
        bool in_degrees = role == COLUMN_LAT || role == COLUMN_LON;
        if (layout->columns.of[role] == NO_COLUMN) continue;
        preview_add_column(preview, csv_column_options[role], layout->columns.of[role],
                           in_degrees ? "degrees" : NULL);
    }
}

bool csv_read_stops(const route_file *file, const csv_choices *choices, stop_list *out, fault *f) {
    if (is_tsplib(file->text))
        return fault_invalid(f, "/format", "this is a TSPLIB file; use format=%s",
                             file->table ? "vrplib" : "tsplib");
    csv_layout layout = {0};
    bool ok = csv_find_layout(file->text, choices, &layout, f) &&
              read_layout(file, &layout, choices, out, f);
    preview_layout(file->preview, &layout);
    csv_row_free(&layout.header);
    return ok;
}

static void append_cell(buffer *out, double value) {
    buffer_append_text(out, ",");
    if (!isnan(value)) number_append(out, value);
}

void csv_write_route(route_view route, buffer *out) {
    const stop_list *s = route.stops;
    bool geographic = stops_are_geographic(s);
    const char *axes = geographic ? ",lat,lon" : s->has_height ? ",x,y,z" : ",x,y";
    buffer_printf(out, "order,index%s%s,leg,cumulative\r\n", s->ids.count ? ",id" : "",
                  s->problem.points ? axes : "");
    double so_far = 0;
    for (int32_t i = 0; i < s->problem.count; i++) {
        int32_t stop = route.order[i];
        number_append_integer(out, i);
        append_cell(out, stop);
        if (s->ids.count) {
            buffer_append_text(out, ",");
            csv_append_text(out, route_id(route, i));
        }
        if (s->problem.points) {
            point3 at = stops_position(s, stop);
            append_cell(out, geographic ? at.y : at.x);
            append_cell(out, geographic ? at.x : at.y);
            if (s->has_height) append_cell(out, at.z);
        }
        double leg = i < route_leg_count(route) ? route_leg(route, i) : NAN;
        append_cell(out, leg);
        append_cell(out, so_far);
        buffer_append_text(out, "\r\n");
        so_far += leg;
    }
}
