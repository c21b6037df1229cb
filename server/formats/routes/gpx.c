#include "server/formats/routes/files.h"

#include "server/formats/routes/xml.h"

#include <ctype.h>
#include <expat.h>
#include <strings.h>

/* The kinds of point in order of preference, each with its depth below the root. */
static const char *const point_elements[] = {"wpt", "rtept", "trkpt"};
/* A point's texts that are kept, and their headings in a table. */
static const char *const text_elements[] = {"name", "desc", "cmt", "type"};
static const char *const text_headings[] = {"name", "description", "comment", "category"};
enum { POINT_KINDS = 3, TEXT_KINDS = 4 };

typedef struct {
    const route_file *file;
    stop_list *stops;
    fault *fault;
    XML_Parser parser;
    int skipped_lines;
    int kind; /* of the points that this pass reads */
    bool has_kind[POINT_KINDS], failed;
    int depth;
    int line; /* of the open point; 0 outside one */
    buffer texts[TEXT_KINDS], *open_text;
} gpx_reader;

static int current_line(const gpx_reader *r) {
    return (int)XML_GetCurrentLineNumber(r->parser) + r->skipped_lines;
}

/* Gives the fault that was just raised its line, and ends the parse. */
static void give_up(gpx_reader *r) {
    r->fault->line = r->line ? r->line : current_line(r);
    r->failed = true;
    XML_StopParser(r->parser, XML_FALSE);
}

static bool is_named(const char *element, const char *name) {
    const char *colon = strrchr(element, ':');
    return strcasecmp(colon ? colon + 1 : element, name) == 0;
}

static const char *skip_space(const char *at) {
    return at + strspn(at, " \t\r\n");
}

static bool read_degrees(const char **attributes, const char *name, double *value, fault *f) {
    while (*attributes && !is_named(*attributes, name)) attributes += 2;
    if (!*attributes) return fault_invalid(f, "", "this point has no %s", name);
    const char *end = number_scan(skip_space(attributes[1]), value);
    return (end && !*skip_space(end)) ||
           fault_invalid(f, "", "%s \"%.40s\" is not a number of degrees, such as 52.5251", name,
                         attributes[1]);
}

static bool open_point(gpx_reader *r, const char **attributes) {
    point3 point = {0};
    r->line = current_line(r);
    for (int i = 0; i < TEXT_KINDS; i++) r->texts[i].size = 0;
    return watch_allows(r->file->watch, r->fault) &&
           read_degrees(attributes, "lat", &point.y, r->fault) &&
           read_degrees(attributes, "lon", &point.x, r->fault) &&
           stops_add_point(r->stops, point, r->fault);
}

static const char *trimmed(buffer *text) {
    while (text->size && isspace((unsigned char)text->data[text->size - 1])) text->size--;
    if (text->size == 0) return "";
    text->data[text->size] = '\0';
    return skip_space(text->data);
}

static bool close_point(gpx_reader *r) {
    stop_table *table = r->file->table;
    for (int i = 0; i < TEXT_KINDS; i++) {
        if (r->texts[i].failed) return fault_no_memory(r->fault);
        if (table) stop_table_add_cell(table, trimmed(&r->texts[i]));
    }
    return route_file_add_label(r->file, r->stops, trimmed(&r->texts[0]), r->fault) &&
           (!table || stop_table_end_row(table, r->line, r->fault));
}

static void start_element(void *context, const char *element, const char **attributes) {
    gpx_reader *r = context;
    int depth = r->depth++;
    if (r->failed) return;
    if (depth == 0 && !is_named(element, "gpx")) {
        fault_invalid(r->fault, "", "this is not GPX: it begins with <%.40s>", element);
        give_up(r);
    } else if (r->line) {
        for (int i = 0; i < TEXT_KINDS && depth == r->kind + 2; i++) {
            if (is_named(element, text_elements[i])) r->open_text = &r->texts[i];
        }
    } else if (depth >= 1 && depth <= POINT_KINDS && is_named(element, point_elements[depth - 1])) {
        r->has_kind[depth - 1] = true;
        if (depth - 1 == r->kind && !open_point(r, attributes)) give_up(r);
    }
}

static void end_element(void *context, const char *element) {
    (void)element;
    gpx_reader *r = context;
    r->depth--;
    if (r->depth == r->kind + 2) r->open_text = NULL;
    if (r->failed || !r->line || r->depth != r->kind + 1) return;
    if (!close_point(r)) give_up(r);
    r->line = 0;
}

static void take_text(void *context, const char *text, int size) {
    gpx_reader *r = context;
    if (r->open_text) buffer_append(r->open_text, text, (size_t)size);
}

/* GPX has no DTD, and the entities of one could make a small file very large. */
static void start_doctype(void *context, const char *name, const char *system_id,
                          const char *public_id, int has_declarations) {
    (void)name, (void)system_id, (void)public_id;
    gpx_reader *r = context;
    if (!has_declarations) return;
    fault_invalid(r->fault, "", "a GPX file declares no entities; remove its DOCTYPE");
    give_up(r);
}

static bool refuse_syntax(const gpx_reader *r) {
    enum XML_Error error = XML_GetErrorCode(r->parser);
    if (error == XML_ERROR_NO_MEMORY) return fault_no_memory(r->fault);
    bool is_token = error == XML_ERROR_INVALID_TOKEN;
    return fault_in_line(r->fault, current_line(r), (int)XML_GetCurrentColumnNumber(r->parser) + 1,
                         "not valid XML: %s%s", XML_ErrorString(error),
                         error == XML_ERROR_UNKNOWN_ENCODING ||
                                 (is_token && !text_is_utf8(r->file->text.data))
                             ? "; name the file's encoding, as in encoding=windows-1252"
                         : is_token ? "; an & in a text must be written &amp;"
                                    : "");
}

static bool parse(gpx_reader *r) {
    enum { CHUNK = 1 << 24 };
    text_span text = r->file->text;
    const char *at = skip_space(text.data), *end = text.data + text.size;
    fault start;
    text_locate_fault(&start, text.data, at);
    r->skipped_lines = start.line - 1;
    /* Text that was converted to UTF-8 still declares its old encoding. */
    r->parser = XML_ParserCreate(text_is_utf8(at) ? "UTF-8" : NULL);
    if (!r->parser) return fault_no_memory(r->fault);
    XML_SetUserData(r->parser, r);
    XML_SetElementHandler(r->parser, start_element, end_element);
    XML_SetCharacterDataHandler(r->parser, take_text);
    XML_SetStartDoctypeDeclHandler(r->parser, start_doctype);
    bool ok = true;
    for (bool last = false; ok && !last;) {
        last = end - at <= CHUNK;
        int size = last ? (int)(end - at) : CHUNK;
        ok = XML_Parse(r->parser, at, size, last) == XML_STATUS_OK;
        at += size;
    }
    if (!ok && !r->failed) refuse_syntax(r);
    XML_ParserFree(r->parser);
    return ok;
}

bool gpx_read_stops(const route_file *file, stop_list *out, fault *f) {
    gpx_reader r = {file, out, f};
    out->on_globe = true;
    bool ok = true;
    for (int i = 0; i < TEXT_KINDS && file->table && ok; i++)
        ok = stop_table_add_column(file->table, text_headings[i], i ? HOLDS_OTHER : HOLDS_ID, f);
    ok = ok && parse(&r);
    if (ok && !r.has_kind[0]) {
        r.kind = r.has_kind[1] ? 1 : 2;
        ok = r.has_kind[r.kind] ? parse(&r) : fault_in_line(f, 1, 0, "the file has no waypoints");
    } else if (ok && (r.has_kind[1] || r.has_kind[2])) {
        warn_user(file->warnings, "lines_ignored",
                  "only the waypoints are stops, not the routes or tracks");
    }
    for (int i = 0; i < TEXT_KINDS; i++) buffer_free(&r.texts[i]);
    return ok;
}

static void append_between(buffer *out, const char *before, const char *text, const char *after) {
    buffer_append_text(out, before);
    buffer_append_text(out, text);
    buffer_append_text(out, after);
}

static void write_text(buffer *out, const char *element, const char *text) {
    if (!text || !*text) return;
    append_between(out, "<", element, ">");
    xml_append_text(out, text, INT32_MAX);
    append_between(out, "</", element, ">");
}

/* XML Schema's decimals have no exponent. */
static void write_degrees(buffer *out, const char *name, double degrees) {
    char text[NUMBER_TEXT_SIZE];
    number_print(degrees, text);
    if (strchr(text, 'e')) snprintf(text, sizeof text, "%.12f", degrees);
    append_between(out, " ", name, "=");
    append_between(out, "\"", text, "\"");
}

void gpx_begin(buffer *out) {
    buffer_append_text(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<gpx version=\"1.1\" "
                            "creator=\"anneald\" xmlns=\"http://www.topografix.com/GPX/1/1\">\n");
}

void gpx_write_point(buffer *out, const char *element, point3 at, const char *name,
                     const char *description) {
    append_between(out, "<", element, "");
    write_degrees(out, "lat", at.y);
    write_degrees(out, "lon", at.x == 180 ? -180 : at.x); /* GPX's longitudes end before 180 */
    buffer_append_text(out, ">");
    write_text(out, "name", name);
    write_text(out, "desc", description);
    append_between(out, "</", element, ">\n");
}

void gpx_begin_route(buffer *out, const char *name) {
    buffer_append_text(out, "<rte>");
    write_text(out, "name", name);
    buffer_append_text(out, "\n");
}

void gpx_end_route(buffer *out) {
    buffer_append_text(out, "</rte>\n");
}

void gpx_end(buffer *out) {
    buffer_append_text(out, "</gpx>\n");
}

static void write_stops(buffer *out, const char *element, route_view route, int32_t count) {
    char digits[NUMBER_TEXT_SIZE];
    for (int32_t i = 0; i < count; i++) {
        int32_t stop = route_stop(route, i);
        gpx_write_point(out, element, stops_map_position(route.stops, stop),
                        stops_label(route.stops, stop, digits), NULL);
    }
}

void gpx_write_route(route_view route, buffer *out) {
    gpx_begin(out);
    write_stops(out, "wpt", route, route.stops->problem.count);
    gpx_begin_route(out, "route");
    write_stops(out, "rtept", route, route_leg_count(route) + 1);
    gpx_end_route(out);
    gpx_end(out);
}
