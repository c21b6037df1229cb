/* The times in a dispatcher's sheet: its style of clock, the shift and each row's windows. */
#include "server/formats/fleets/sheet_reader.h"

#include <stdlib.h>

static bool scan_cell(sheet_reader *r, int32_t row, sheet_role role, int i) {
    static const window_edge edges[] = {
        [SHEET_WINDOW] = EDGE_BOTH, [SHEET_EARLIEST] = EDGE_EARLIEST, [SHEET_LATEST] = EDGE_LATEST};
    row_windows *w = &r->windows;
    if (i >= r->columns.count[role]) return true;
    int column = r->columns.of[role][i];
    typed_window found[MOST_CELL_WINDOWS];
    int count = clock_scan(sheet_cell(r, row, column), edges[role], found);
    if (count < 0 || w->count + count > MOST_ROW_WINDOWS)
        return sheet_refuse_cell(
            r, row, column, "is not a time such as 9:30 or a window such as 9:00-12:30", (int)role);
    for (int k = 0; k < count; k++) {
        w->columns[w->count] = column;
        w->typed[w->count++] = found[k];
    }
    return true;
}

/* The k-th earliest time goes with the k-th latest. */
static bool scan_windows(sheet_reader *r, int32_t row) {
    row_windows *w = &r->windows;
    w->count = 0;
    for (int i = 0; i < MOST_SHEET_LOADS; i++) {
        if (!scan_cell(r, row, SHEET_WINDOW, i)) return false;
        int first = w->count;
        if (!scan_cell(r, row, SHEET_EARLIEST, i)) return false;
        int starts = w->count - first;
        if (!scan_cell(r, row, SHEET_LATEST, i)) return false;
        if (starts == 0 || w->count == first + starts) continue;
        if (w->count != first + 2 * starts)
            return sheet_refuse_cell(r, row, w->columns[w->count - 1],
                                     "does not have one time for each earliest time", -1);
        w->count -= starts;
        for (int k = first; k < w->count; k++) {
            w->typed[k].to = w->typed[k + starts].to;
            w->columns[k] = w->columns[k + starts];
        }
    }
    return true;
}

static bool resolve(const sheet_reader *r, const clock_style *style, const typed_window *w,
                    double out[2]) {
    if (r->out->on_clock) return clock_resolve(style, w, out);
    out[0] = w->from.kind ? w->from.value : 0;
    out[1] = w->to.kind ? w->to.value : INFINITY;
    return out[0] <= out[1];
}

/* A heading such as "Earliest (min)" settles what large numbers count. */
static clock_unit unit_in_headings(const sheet_reader *r) {
    for (int role = 0; role <= SHEET_LATEST && r->clock.largest > 48; role++) {
        if (!r->columns.count[role]) continue;
        const char *unit = stop_table_unit(r->table, r->columns.of[role][0]);
        double seconds = quantity_time_unit_in(
            *unit ? unit : stop_table_heading(r->table, r->columns.of[role][0]));
        if (seconds == 1 || seconds == 60) return seconds == 1 ? IN_SECONDS : IN_MINUTES;
    }
    return IN_UNKNOWN;
}

static bool refuse_shift(const sheet_reader *r, const char *why) {
    return fault_invalid(r->fault, "/shift", "shift \"%.60s\" %s", r->choices->shift, why);
}

/* The shift is typed apart from the sheet, so only its large numbers are in the sheet's unit. */
static bool read_shift(sheet_reader *r, const typed_window *shift) {
    clock_style own = clock_style_new();
    clock_note(&own, shift);
    if (own.largest > 48 && r->clock.largest > 48 && r->clock.unit != IN_DAYS)
        own.unit = r->clock.unit;
    if (r->out->on_clock && clock_settle(&own))
        return refuse_shift(r, "is ambiguous; write it as 08:00-17:00");
    own.origin = r->clock.origin;
    own.date_order = r->clock.date_order;
    return resolve(r, &own, shift, r->shift) || refuse_shift(r, "ends before it starts");
}

bool sheet_times_settle_clock(sheet_reader *r) {
    typed_window shift[MOST_CELL_WINDOWS] = {0};
    if (r->choices->shift && (clock_scan(r->choices->shift, EDGE_EARLIEST, shift) != 1))
        return refuse_shift(r, "is not one span of time, such as 08:00-17:00");
    r->clock = clock_style_new();
    for (int32_t row = 0; row < r->table->row_count; row++) {
        if (!watch_allows(r->source->file.watch, r->fault) || !scan_windows(r, row)) return false;
        for (int i = 0; i < r->windows.count; i++) clock_note(&r->clock, &r->windows.typed[i]);
    }
    if (shift->from.has_date) clock_note(&r->clock, shift);
    bool has_clock_times = r->clock.has_clock_times || shift->from.kind == TIME_OF_DAY ||
                           shift->to.kind == TIME_OF_DAY || r->choices->time_unit >= 0;
    r->out->on_clock = r->out->stops.on_globe || has_clock_times;
    if (!r->out->stops.on_globe && has_clock_times) {
        warn_user(r->source->file.warnings, "plane_speed",
                  "the stops are in a plane, where a unit of distance takes one second");
    }
    r->clock.unit =
        r->choices->time_unit >= 0 ? (clock_unit)r->choices->time_unit : unit_in_headings(r);
    const char *doubt = r->out->on_clock ? clock_settle(&r->clock) : NULL;
    if (doubt) return fault_in_line(r->fault, r->table->header_line, 0, "%s", doubt);
    if (!read_shift(r, shift)) return false;
    r->shift[0] = fmax(r->shift[0], shift->from.kind ? 0 : r->clock.origin);
    return true;
}

static int compare_windows(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* On a day shift, 2-4 is in the afternoon, and on a night shift, 01:00 is in the next day. Returns
 * NULL, or why the window is ambiguous. */
static const char *move_into_shift(const sheet_reader *r, const typed_window *typed,
                                   double window[2]) {
    if (!r->out->on_clock || typed->from.has_date || typed->to.has_date) return NULL;
    bool may_be_afternoon = clock_may_be_afternoon(&r->clock, typed);
    if (may_be_afternoon && !r->choices->shift)
        return "could be at night or in the afternoon; write 2pm or 02:00, or add shift=";
    double first = fmax(window[0], r->clock.origin), last = window[typed->to.kind ? 1 : 0];
    if (last >= r->shift[0]) return NULL;
    double later = SECONDS_A_DAY / 2.0;
    if (!may_be_afternoon || last + later < r->shift[0]) {
        later = SECONDS_A_DAY;
        if (first + later >= r->shift[1] || r->shift[1] == INFINITY) return NULL;
    }
    if (typed->from.kind) window[0] += later;
    window[1] += later;
    return NULL;
}

/* A stop may be served in any one of its windows. Where two overlap, both may have been meant to
 * hold, as with opening hours and a slot, or "morning, after 9". Returns NULL, or that doubt. */
static const char *doubt_overlap(const sheet_reader *r, double windows[][2], int last) {
    const row_windows *w = &r->windows;
    const double *a = windows[last];
    for (int i = 0; i < last; i++) {
        const double *b = windows[i];
        if (a[0] >= b[1] || b[0] >= a[1] || (a[0] == b[0] && a[1] == b[1])) continue;
        const bool *is_chosen = r->columns.is_chosen;
        if (w->columns[i] != w->columns[last] &&
            !(is_chosen[w->columns[i]] && is_chosen[w->columns[last]]))
            return "overlaps the window in another column; give window_column=, earliest_column= "
                   "and latest_column= a heading or none";
        if (w->columns[i] == w->columns[last] && (a[1] == INFINITY || b[1] == INFINITY))
            return "has windows that overlap; write one window as 9:00-12:30";
    }
    return NULL;
}

int sheet_times_read_windows(sheet_reader *r, int32_t row, double out[MOST_ROW_WINDOWS][2]) {
    const row_windows *w = &r->windows;
    if (!scan_windows(r, row)) return -1;
    for (int i = 0; i < w->count; i++) {
        const char *why = resolve(r, &r->clock, &w->typed[i], out[i])
                              ? move_into_shift(r, &w->typed[i], out[i])
                              : "makes a window that ends before it starts";
        if (!why) why = doubt_overlap(r, out, i);
        if (why) {
            sheet_refuse_cell(r, row, w->columns[i], why, -1);
            return -1;
        }
    }
    qsort(out, (size_t)w->count, sizeof *out, compare_windows);
    int count = 0;
    for (int i = 0; i < w->count; i++) {
        if (count && out[i][0] <= out[count - 1][1]) {
            out[count - 1][1] = fmax(out[count - 1][1], out[i][1]);
        } else {
            memmove(out[count++], out[i], sizeof *out);
        }
    }
    return count;
}
